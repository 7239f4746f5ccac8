import copy

import pytest
import yaml
from botocore import xform_name

from sandbox.process import ROOT

EXAMPLE = yaml.safe_load((ROOT / "examples" / "waf_classic.yaml").read_text())["waf_classic"]


class Account:
    """The simulator as another client sees it, through plain botocore."""

    def __init__(self, aws, service):
        self.waf = aws.client(service)

    def call(self, operation, **members):
        return getattr(self.waf, xform_name(operation))(**members)

    def write(self, operation, **members):
        return self.call(operation, ChangeToken=self.call("GetChangeToken")["ChangeToken"], **members)

    def create(self, api, name, **members):
        member = api.removeprefix("RateBased")
        return self.write(f"Create{api}", Name=name, **members)[member][f"{member}Id"]

    def add_networks(self, id, *networks):
        descriptors = [{"Type": "IPV6" if ":" in it else "IPV4", "Value": it} for it in networks]
        self.write(
            "UpdateIPSet",
            IPSetId=id,
            Updates=[{"Action": "INSERT", "IPSetDescriptor": it} for it in descriptors],
        )

    def summaries(self, api):
        return self.call(f"List{api}s", Limit=100)[f"{api.removeprefix('RateBased')}s"]

    def names(self, api):
        return sorted(summary["Name"] for summary in self.summaries(api))

    def id(self, api, name):
        (found,) = (summary for summary in self.summaries(api) if summary["Name"] == name)
        return found[f"{api.removeprefix('RateBased')}Id"]

    def get(self, api, name):
        member = api.removeprefix("RateBased")
        return self.call(f"Get{api}", **{f"{member}Id": self.id(api, name)})[member]

    def networks(self, name):
        return sorted(it["Value"] for it in self.get("IPSet", name)["IPSetDescriptors"])

    def priorities(self, acl):
        names = {it["RuleId"]: it["Name"] for api in ("Rule", "RateBasedRule") for it in self.summaries(api)}
        return {
            names.get(it["RuleId"], it["RuleId"]): it["Priority"] for it in self.get("WebACL", acl)["Rules"]
        }


@pytest.fixture
def example():
    return copy.deepcopy(EXAMPLE)


@pytest.fixture
def connect(runs, strict_aws, simulated_clock, one_session):
    """Gives runs against the simulator's global or regional API, in simulated time."""
    strict_aws.sim.clock = simulated_clock

    def connected(regional=False, region="us-east-1"):
        waf = runs("waf_classic", "waf_classic", strict_aws)
        waf.salt.config["waf_classic"] |= {"regional": regional, "region": region}
        waf.sim, waf.aws = strict_aws.sim, Account(strict_aws, "waf-regional" if regional else "waf")
        waf.written = lambda: [request.action for request in waf.tap.writes]
        return waf

    return connected


@pytest.fixture
def waf(connect):
    return connect()


@pytest.fixture
def regional(connect):
    return connect(regional=True)
