"""What AWS says of the managed rule groups that rules name. No failure here stops a write."""

from saltinfra.core.errors import InfraError
from saltinfra.core.messages import did_you_mean, some
from saltinfra.core.plan import Obj
from saltinfra.waf.v2.session import WafV2Session

MANAGED = "ManagedRuleGroupStatement"
# The answers to DescribeManagedRuleGroup that are about the group, and not about the caller or the moment.
NOT_OFFERED = {
    *("WAFNonexistentItemException", "WAFInvalidParameterException", "WAFInvalidResourceException"),
    "WAFExpiredManagedRuleGroupVersionException",
}


def rule_names(service: WafV2Session, statement: Obj) -> list[str]:
    """The rules in the statement's version of its group. Without a version, that is the default one."""
    members = {"VendorName": statement["VendorName"], "Name": statement["Name"], "Scope": service.scope}
    members |= {"VersionName": statement["Version"]} if "Version" in statement else {}
    group = service.cached(
        ("managed group", *members.values()),
        lambda: service.adviser.call("DescribeManagedRuleGroup", **members),
    )
    return [rule["Name"] for rule in group.get("Rules", ())]


def what_is_unknown(service: WafV2Session, statement: Obj) -> str | None:
    """Which of the vendor, the group and the version AWS does not list. None if it lists all, or fails to."""
    try:
        return _unknown_group(service, statement) or _unknown_version(service, statement)
    except InfraError:  # the caller has AWS's refusal to report
        return None


def _unknown_group(service: WafV2Session, statement: Obj) -> str | None:
    vendor, name = statement["VendorName"], statement["Name"]
    groups = service.cached(
        "managed groups",
        lambda: service.adviser.pages(
            "ListAvailableManagedRuleGroups", "ManagedRuleGroups", Scope=service.scope
        ),
    )
    if names := [group["Name"] for group in groups if group["VendorName"] == vendor]:
        return (
            None if name in names else f"`{vendor}` has no managed group `{name}`{did_you_mean(name, names)}"
        )
    owners = [group["VendorName"] for group in groups if group["Name"] == name]
    hint = did_you_mean(owners[0] if owners else vendor, {group["VendorName"] for group in groups})
    return f"this account has no managed groups from `{vendor}`{hint or '; a seller takes a subscription'}"


def _unknown_version(service: WafV2Session, statement: Obj) -> str | None:
    if not (version := statement.get("Version")):
        return None
    group = {"VendorName": statement["VendorName"], "Name": statement["Name"], "Scope": service.scope}
    listed = service.adviser.pages("ListAvailableManagedRuleGroupVersions", "Versions", **group)
    if version in (offered := [it["Name"] for it in listed]):
        return None
    if not offered:
        return f"`{group['Name']}` has no versions; leave `version` out"
    hint = did_you_mean(version, offered) or did_you_mean(f"Version_{version}", offered)
    return f"`{group['Name']}` offers no version `{version}`, only {some(offered, 20)}{hint}"
