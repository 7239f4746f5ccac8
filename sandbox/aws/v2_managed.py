"""The managed rule groups on offer.

Names and capacities are AWS's. The versions are made up, and only two groups have rules, a few of AWS's each.
AWS does not document which error an unknown version gets; here it is that of an unknown group.
"""

from dataclasses import dataclass, field

from sandbox.aws.v2_capacity import MANAGED_GROUPS
from sandbox.aws.wire import Json, Refusal, nonexistent, page

UNVERSIONED = ("AWSManagedRulesAmazonIpReputationList", "AWSManagedRulesAnonymousIpList")
RULES = {
    "AWSManagedRulesCommonRuleSet": [
        "NoUserAgent_HEADER",
        "SizeRestrictions_BODY",
        "CrossSiteScripting_BODY",
    ],
    "AWSManagedRulesAnonymousIpList": ["AnonymousIPList", "HostingProviderIPList"],
}


@dataclass
class ManagedGroup:
    capacity: int
    rules: list[str] = field(default_factory=list)  # of the default version
    versions: dict[str, list[str]] = field(
        default_factory=dict
    )  # the rules of each; the first is the default
    expired: set[str] = field(default_factory=set)

    def rules_of(self, version: str | None) -> list[str]:
        if version in self.expired:
            raise Refusal("WAFExpiredManagedRuleGroupVersionException", "The version has expired.")
        if version and version not in self.versions:
            raise nonexistent()
        return self.versions[version] if version else self.rules


class Catalogue(dict[tuple[str, str], ManagedGroup]):
    """By vendor and name."""

    def __init__(self) -> None:
        for (vendor, name), capacity in MANAGED_GROUPS.items():
            rules = RULES.get(name, [])
            versions = () if name in UNVERSIONED else ("Version_1.0", "Version_1.1")
            self[vendor, name] = ManagedGroup(capacity, list(rules), {it: list(rules) for it in versions})

    def capacity(self, statement: Json) -> int:
        """As on AWS, an override that names no rule of the group is accepted."""
        group = self._named(statement)
        group.rules_of(statement.get("Version"))
        return group.capacity

    def describe(self, params: Json) -> Json:
        group, version = self._named(params), params.get("VersionName")
        return {
            "Capacity": group.capacity,
            "Rules": [{"Name": name, "Action": {"Block": {}}} for name in group.rules_of(version)],
        } | ({"VersionName": version} if version else {})

    def list_versions(self, params: Json) -> Json:
        group = self._named(params)
        offered = {name: {"Name": name} for name in group.versions if name not in group.expired}
        default = {"CurrentDefaultVersion": next(iter(offered))} if offered else {}
        return page(offered, params, "Versions") | default

    def _named(self, params: Json) -> ManagedGroup:
        if (key := (params["VendorName"], params["Name"])) not in self:
            raise nonexistent()
        return self[key]
