"""Why an address is blocked, in a few lines for someone on call."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timezone
from typing import Annotated, Any, NamedTuple

from netaddr import IPAddress
from pydantic import BeforeValidator

from saltinfra.core import values
from saltinfra.core.errors import InfraError
from saltinfra.core.messages import did_you_mean, printable, shortened, some
from saltinfra.core.plan import Obj
from saltinfra.waf.v2.evidence import LISTED_KEY_TYPES, Evidence, Place, name_in
from saltinfra.waf.v2.matching import GROUP_DECIDES, Match, Rule, action_in, matches, set_uses
from saltinfra.waf.v2.samples import Minutes
from saltinfra.waf.v2.session import WafV2Session

MOST_SAMPLE_LINES = 10


def _one_address(value: Any) -> str:
    """Also as a set writes it, with /32 or /128, and as a dual-stack server logs it, after `::ffff:`."""
    if isinstance(value, str):
        value = value.strip().removesuffix("/128" if ":" in value else "/32")
    address = IPAddress(values.address(value))
    return str(address.ipv4() if address.is_ipv4_mapped() else address)


def why_blocked(
    service: WafV2Session,
    address: Annotated[str, BeforeValidator(_one_address)],
    web_acl: str | None,
    minutes: Minutes,
) -> dict[str, list[str]]:
    """The keys are in alphabetical order, as Salt prints them."""
    evidence = Evidence(service, address, web_acl, minutes)
    known = evidence.acl_names
    if web_acl and known and web_acl not in known:
        raise InfraError(f"there is no web ACL `{web_acl}`{did_you_mean(web_acl, known)}")
    findings = {
        acl: [_finding(evidence, acl, rule) for rule in rules] for acl, rules in evidence.rules.items()
    }
    verdicts = [_verdict(evidence.acls[acl], found) for acl, found in findings.items()]
    period = "minute" if minutes == 1 else f"{minutes} minutes"
    no_sample = f"No sample of the last {period} is from this address."
    sections = {
        "answer": verdicts or ["No web ACL was read; see `unknown`."],
        "ip_sets": list(_set_lines(evidence))
        or [_nothing(f"No IP set holds {address}.", "IP sets", bool(evidence.in_set), evidence.lacks_sets)],
        "rules": [line for acl, found in findings.items() for line in _rule_lines(acl, found)]
        or [
            _nothing("No rule singles out this address.", "rules", bool(evidence.acls), evidence.lacks_rules)
        ],
        "samples": _sample_lines(evidence)
        or [_nothing(no_sample, "samples", bool(evidence.samples), evidence.lacks_samples)],
        "unknown": list(_unknowns(evidence)),
    }
    # A client chooses its request's path, so nothing here may reach a terminal as it is.
    return {key: list(map(printable, lines)) for key, lines in sections.items()}


def _nothing(sentence: str, things: str, has_any: bool, has_gaps: bool) -> str:
    """The line of a section that found nothing, which proves little if little was read."""
    unread = f"{things} could not be read; see `unknown`."
    if has_gaps:
        return f"{sentence} But some {unread}" if has_any else f"The {unread}"
    return sentence if has_any else f"There are no {things} to read; see `unknown`."


# Rules.


class Finding(NamedTuple):
    rule: Rule
    match: Match
    headers: list[str]  # `match` holds if these name the address
    reasons: list[str]  # empty unless the rule singles out the address

    @property
    def is_certain(self) -> bool:
        return bool(self.match) and not self.headers

    @property
    def is_possible(self) -> bool:
        """A header may name another address, or none that is valid."""
        return self.match is not False or bool(self.headers)

    @property
    def ends_every_request(self) -> bool:
        """CAPTCHA and Challenge let a request with a valid token go on."""
        return self.is_certain and self.rule.action in ("allow", "block")


def _finding(evidence: Evidence, acl: str, rule: Rule) -> Finding:
    is_limited = evidence.is_limited.get(Place(acl, rule.label))
    match = matches(rule.statement, evidence.in_set, is_limited)
    headers = [] if match else rule.headers
    if headers:
        match = matches(rule.statement, evidence.in_set, is_limited, is_forwarded=True)
    uses = list(set_uses(rule.statement))
    reasons = [f"it is in the set {name_in(use.arn)}" for use in uses if evidence.in_set.get(use.arn)]
    # To be missing from a set matters where that makes a rule match, or keeps one from allowing.
    reasons += [
        f"it is not in the set {name_in(use.arn)}"
        for use in uses
        if evidence.in_set.get(use.arn) is False
        and (match is not False if use.is_negated else rule.action == "allow" and not match)
    ]
    if is_limited:
        seconds = rule.rate.get("EvaluationWindowSec", 300)
        reasons.append(f"it is now over the limit of {rule.rate['Limit']} requests in {seconds} s")
    return Finding(rule, match, headers, list(dict.fromkeys(reasons)))


def _verdict(acl: Obj, findings: list[Finding]) -> str:
    """What ends the address's requests at the latest, and which earlier rules could decide otherwise."""
    last = next((finding for finding in findings if finding.ends_every_request), None)
    action = last.rule.action if last else action_in(acl["DefaultAction"])
    earlier = findings[: findings.index(last)] if last else findings
    possible = [it for it in earlier if it.is_possible and it.rule.action != "count"]
    possible.sort(key=lambda it: not it.reasons)
    if action == "block":
        verb, others = "allowed", [it.rule.label for it in possible if it.rule.may_allow]
    else:
        verb, others = "stopped", [it.rule.label for it in possible if it.rule.action != "allow"]
    by = f"the rule {last.rule.label}" if last else "default"
    unless = f", unless {verb} first by {some(others)}" if others else ""
    return f"{acl['Name']}: {'BLOCKED' if action == 'block' else 'allowed'} by {by}{unless}"


def _rule_lines(acl: str, findings: list[Finding]) -> Iterator[str]:
    ended_by = None
    for finding in findings:
        rule = finding.rule
        if finding.reasons:
            action = "rule group" if rule.action == GROUP_DECIDES else rule.action
            if rule.action != rule.own_action:
                action += f", overriding {rule.own_action or 'the group'}"
            outcome = {True: "matches", False: "does not match", None: "may match"}[finding.match]
            if finding.headers:
                outcome += f" if {some(finding.headers)} names it"
            unreached = f"; never reached, as {ended_by} comes first" if ended_by else ""
            yield f"{acl}/{rule.label} ({action}) {outcome}: {', and '.join(finding.reasons)}{unreached}"
        if finding.ends_every_request:
            ended_by = ended_by or rule.label


# Sets.


def _set_lines(evidence: Evidence) -> Iterator[str]:
    used = {use.arn for _, rule in evidence.each_rule() for use in set_uses(rule.statement)}
    for arn, networks in evidence.holding.items():
        for network in networks:
            line = f"{name_in(arn)} holds {network}"
            if blocks := [block for block in evidence.blocks.get(arn, ()) if block.network == network]:
                last = max(blocks, key=lambda block: block.end)
                line += f" until {_time(last.end)}" + (f" ({last.reason})" if last.reason else "")
                line += "; that has passed, so run wafv2.expire_addresses" if last.has_ended else ""
            elif arn in evidence.blocks:
                line += ", with no end"
            yield line + ("" if arn in used else "; no web ACL that was read uses this set")


def _time(moment: datetime) -> str:
    return f"{moment.astimezone(timezone.utc):%Y-%m-%d %H:%M:%S} UTC"


# Samples.


def _sample_lines(evidence: Evidence) -> list[str]:
    """One line for each rule and action: those that stopped requests first, and then the latest first."""
    headers = {"x-forwarded-for"} | {
        name.lower() for _, rule in evidence.each_rule() for name in rule.headers
    }
    alike = defaultdict(list)
    for place, reply in evidence.samples.items():
        for sample in reply.get("SampledRequests", ()):
            if (source := _source(sample["Request"], evidence.address, headers)) is not None:
                inner = sample.get("RuleNameWithinRuleGroup", "").rpartition("#")[2]
                rule = "/".join(filter(None, (*place, inner)))
                alike[sample.get("Action", "matched"), rule, source].append(sample)
    lines = []
    for (action, rule, source), samples in alike.items():
        last = max(samples, key=_seconds)
        path = shortened(last["Request"].get("URI", "").partition("?")[0], 60)
        when = f" at {_time(last['Timestamp'])}" if "Timestamp" in last else ""
        line = (
            f"{len(samples)} x {action} by {rule}{source}, last{when}: {last['Request'].get('Method')} {path}"
        )
        lines.append((action == "ALLOW" or "COUNT" in action, -_seconds(last), line))
    shown = [line for *_, line in sorted(lines)[:MOST_SAMPLE_LINES]]
    more = len(lines) - len(shown)
    return shown + ([f"and {more} more; see wafv2.sampled_requests"] if more else [])


def _seconds(sample: Obj) -> float:
    return sample["Timestamp"].timestamp() if "Timestamp" in sample else 0


def _source(request: Obj, address: str, headers: set[str]) -> str | None:
    """Empty for a request from the address, a remark for one forwarded for it, and None for any other."""
    if _is_same(request.get("ClientIP", ""), address):
        return ""
    for header in request.get("Headers", ()):
        name, listed = header.get("Name", ""), header.get("Value", "").split(",")
        if name.lower() in headers and any(_is_same(text, address) for text in listed):
            return f" (named in {name.lower()})"
    return None


def _is_same(text: str, address: str) -> bool:
    with suppress(ValueError):
        return _one_address(text) == address
    return False


# What cannot be known.


def _unknowns(evidence: Evidence) -> Iterator[str]:
    for (what, why), names in evidence.gaps.items():
        yield f"Could not read {what} {some(names)}: {why}."
    rates = evidence.rate_rules()
    if keyed := [place for place, it in rates.items() if it.rate["AggregateKeyType"] not in LISTED_KEY_TYPES]:
        yield f"AWS does not say whom a rate rule limits unless it counts by address alone: {some(keyed)}."
    if managed := [
        place for place, it in evidence.each_rule() if "ManagedRuleGroupStatement" in it.statement
    ]:
        yield f"Managed groups do not show their own lists of addresses: {some(managed)}."
    if proxied := [place for place, it in evidence.each_rule() if it.headers]:
        yield f"Behind a proxy, only these rules see the address; others see the proxy's: {some(proxied)}."
    if unsampled := [
        Place(acl, name)
        for acl in evidence.acls
        for name, visibility in evidence.visibilities(acl).items()
        if not visibility["SampledRequestsEnabled"]
    ]:
        yield f"Sampling is off for {some(unsampled)}."
    if busy := [
        f"{place} ({len(reply.get('SampledRequests', ()))} of {reply['PopulationSize']:,})"
        for place, reply in evidence.samples.items()
        if reply.get("PopulationSize", 0) > len(reply.get("SampledRequests", ()))
    ]:
        yield f"Only some requests were sampled for {some(busy)}; fewer `minutes` give later ones."
    yield "Samples are partial and last three hours. Only the ACL's log has every request."
    service = evidence.service
    other = "CLOUDFRONT" if service.is_regional else "REGIONAL"
    yield f"Only {service.scope} in {service.client.region} was read; {other} takes another `profile`."
