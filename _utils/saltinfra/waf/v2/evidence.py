"""All that AWS will say about one address. A read that fails leaves a gap, and the others go on."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import Any, NamedTuple, TypeVar

from netaddr import IPNetwork

from saltinfra.core.errors import InfraError
from saltinfra.core.plan import Obj
from saltinfra.waf.v2.blocks import Block, blocks_of
from saltinfra.waf.v2.ip_set_spec import stored
from saltinfra.waf.v2.ip_sets import IpSets
from saltinfra.waf.v2.matching import Rule, matches, own_rules, rules_in_turn, set_uses
from saltinfra.waf.v2.samples import MOST_SAMPLES, read_samples
from saltinfra.waf.v2.session import WafV2Session
from saltinfra.waf.v2.web_acls import WebAcls

K = TypeVar("K", bound=Hashable)
R = TypeVar("R")
LISTED_KEY_TYPES = ("IP", "FORWARDED_IP")  # for any other, AWS does not say whom a rate rule limits


class Place(NamedTuple):
    """A rule of a web ACL, or its default action."""

    acl: str
    name: str

    def __str__(self) -> str:
        return f"{self.acl}/{self.name}"


def name_in(arn: object) -> str:
    """The name within the ARN of a set or a group; anything else as text."""
    return str(arn).split("/")[-2] if str(arn).startswith("arn:") else str(arn)


class Evidence:
    """ACLs go by name, and sets and groups by ARN. What could not be read is left out, and is in `gaps`."""

    def __init__(self, service: WafV2Session, address: str, web_acl: str | None, minutes: int) -> None:
        self.service, self.address, self.minutes = service, address, minutes
        self._networks = {str(network) for network in (*IPNetwork(address).supernet(), IPNetwork(address))}
        self.gaps: dict[tuple[str, str], list[str]] = defaultdict(list)  # names, by what is unread and why

        listings = {"web ACLs": service.kind(WebAcls).listing, "IP sets": service.kind(IpSets).listing}
        listed = self._read("the list of", listings, needs_server=True)
        self.acl_names = [summary["Name"] for summary in listed.get("web ACLs", ())]
        self.acls = self._read_acls(listed.get("web ACLs", []), web_acl)
        groups = self._read_groups()
        self.rules = {name: list(rules_in_turn(acl, groups)) for name, acl in self.acls.items()}
        sets = self._read_sets(listed.get("IP sets", []))
        self.holding = {arn: found for arn, obj in sets.items() if (found := self._covering(obj))}
        self.in_set = {arn: arn in self.holding for arn in sets}
        self.blocks: dict[str, list[Block]] = self._read(
            "the end and reason of blocks in",
            {arn: partial(blocks_of, service, sets[arn]) for arn in self.holding},
        )
        self.is_limited = self._read_rate_keys()
        self.samples = self._read_samples()

        unread = {what for what, _ in self.gaps} | (listings.keys() - listed.keys())
        self.lacks_sets = bool(unread & {"IP sets", "the IP set"})
        self.lacks_rules = bool(unread & {"web ACLs", "the web ACL", "the rule group"})
        self.lacks_samples = bool(unread & {"web ACLs", "the web ACL", "the samples of"})

    def each_rule(self) -> list[tuple[Place, Rule]]:
        return [(Place(acl, rule.label), rule) for acl, rules in self.rules.items() for rule in rules]

    def rate_rules(self) -> dict[Place, Rule]:
        """Those whose scope-down statement does not rule the address out, as a client or behind a proxy."""
        return {
            place: rule
            for place, rule in self.each_rule()
            if rule.rate and (rule.headers or matches(rule.statement, self.in_set) is not False)
        }

    def visibilities(self, acl: str) -> dict[str, Obj]:
        """The VisibilityConfig of each of the ACL's own rules, and of its default action."""
        named = {rule["Name"]: rule for rule in own_rules(self.acls[acl])} | {"(default)": self.acls[acl]}
        return {name: obj["VisibilityConfig"] for name, obj in named.items()}

    def _read(self, what: str, reads: Mapping[K, Callable[[], R]], needs_server: bool = False) -> dict[K, R]:
        """In parallel. With `needs_server`, wrong credentials or an unreachable AWS are raised."""

        def attempt(read: Callable[[], R]) -> R | InfraError:
            try:
                return read()
            except InfraError as error:
                if error.fatal and needs_server:
                    raise
                return error

        found = {}
        for key, result in zip(reads, self.service.each(attempt, reads.values()), strict=True):
            if isinstance(result, InfraError):
                # After its code, a refusal names the resource, which would make a line of each.
                why = str(result).partition(": ")[0] if result.code else str(result)
                self.gaps[what, why].append(name_in(key))
            else:
                found[key] = result
        return found

    def _covering(self, obj: Obj) -> list[str]:
        return sorted(self._networks & stored(obj))

    def _read_acls(self, summaries: list[Obj], only: str | None) -> dict[str, Obj]:
        load = self.service.kind(WebAcls).load
        chosen = [summary for summary in summaries if only in (None, summary["Name"])]
        return self._read("the web ACL", {summary["Name"]: partial(load, summary) for summary in chosen})

    def _read_groups(self) -> dict[str, Obj]:
        """By ARN, which also reaches a group that another account has shared."""

        def read(arn: str) -> Any:
            return self.service.client.call("GetRuleGroup", ARN=arn)["RuleGroup"]

        statements = [rule["Statement"] for acl in self.acls.values() for rule in own_rules(acl)]
        references = filter(None, (it.get("RuleGroupReferenceStatement") for it in statements))
        return self._read("the rule group", {it["ARN"]: partial(read, it["ARN"]) for it in references})

    def _read_sets(self, summaries: list[Obj]) -> dict[str, Obj]:
        """Those that rules use are read even if the sets could not be listed."""
        arns = {summary["ARN"] for summary in summaries}
        arns |= {use.arn for _, rule in self.each_rule() for use in set_uses(rule.statement)}
        load = self.service.kind(IpSets).load
        named = [{"ARN": arn, "Name": name_in(arn), "Id": arn.split("/")[-1]} for arn in sorted(arns)]
        return self._read("the IP set", {it["ARN"]: partial(load, it) for it in named})

    def _read_rate_keys(self) -> dict[Place, bool]:
        def is_limited(acl: Obj, rule: Rule) -> bool:
            reply = self.service.client.call(
                "GetRateBasedStatementManagedKeys",
                Scope=self.service.scope,
                WebACLName=acl["Name"],
                WebACLId=acl["Id"],
                RuleName=rule.name,
                **({"RuleGroupRuleName": rule.within} if rule.within else {}),
            )
            return any(self._covering(reply.get(f"ManagedKeysIPV{version}", {})) for version in (4, 6))

        reads = {
            place: partial(is_limited, self.acls[place.acl], rule)
            for place, rule in self.rate_rules().items()
            if rule.rate["AggregateKeyType"] in LISTED_KEY_TYPES
        }
        return self._read("the addresses limited by", reads)

    def _read_samples(self) -> dict[Place, Obj]:
        """AWS keeps them by metric, which several rules may share."""

        def place(acl: str, metric: str) -> Place:
            rules = (name for name, it in self.visibilities(acl).items() if it["MetricName"] == metric)
            return Place(acl, " or ".join(rules))

        reads = {
            place(name, visibility["MetricName"]): partial(
                read_samples, self.service, acl, visibility["MetricName"], self.minutes, MOST_SAMPLES
            )
            for name, acl in self.acls.items()
            for visibility in self.visibilities(name).values()
            if visibility["SampledRequestsEnabled"]
        }
        return self._read("the samples of", reads)
