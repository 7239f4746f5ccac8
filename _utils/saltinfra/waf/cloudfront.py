"""What both WAF services ask of CloudFront."""

from saltinfra.core.plan import Obj
from saltinfra.waf.client import AwsClient


def distributions(cloudfront: AwsClient, acl: str) -> list[str]:
    """The ARNs of those that an ACL protects. `acl` is a v2 ARN or a Classic id."""
    found: list[str] = []
    marker: Obj = {}
    while True:
        page = cloudfront.call("ListDistributionsByWebACLId", WebACLId=acl, **marker)["DistributionList"]
        found += [distribution["ARN"] for distribution in page.get("Items", ())]
        if not page["IsTruncated"]:
            return found
        marker = {"Marker": page["NextMarker"]}
