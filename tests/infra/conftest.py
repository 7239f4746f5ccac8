import copy

import pytest


class Site:
    """`infra.*` against the MAAS simulator and the AWS simulator."""

    def __init__(self, salt, maas, aws, file):
        self.salt, self.maas, self.aws, self.file = salt, maas, aws, str(file)
        salt.config = {"maas": dict(maas.settings), "wafv2": dict(aws.settings)}

    def call(self, function, pillar=None, /, **kwargs):
        """The taps then hold this call's requests alone. Without `pillar`, the last one stands."""
        if pillar is not None:
            self.salt.pillar = copy.deepcopy(pillar)
        self.maas.tap.requests.clear()
        self.aws.tap.requests.clear()
        return self.salt.call(f"infra.{function}", **kwargs)

    @property
    def writes(self):
        return [*self.maas.tap.writes, *self.aws.tap.writes]

    def converge(self, pillar, **kwargs):
        report = self.call("apply", pillar, **kwargs)
        assert report["errors"] == []
        return report

    def save(self, pillar, **kwargs):
        report = self.call("plan", pillar, save=self.file, **kwargs)
        assert (report["errors"], self.writes) == ([], [])
        return report

    def apply_saved(self, pillar=None, **kwargs):
        return self.call("apply", pillar, plan=self.file, **kwargs)

    def refused(self, pillar=None):
        """The saved plan is refused before any write. Returns why, by path."""
        report = self.apply_saved(pillar)
        assert (report["result"], report["changes"], self.writes) == (False, [], [])
        return {it["path"]: it["why"] for it in report.get("differences", ())} or report["comment"]

    def addresses(self, name):
        client = self.aws.client()
        (found,) = (it for it in client.list_ip_sets(Scope="REGIONAL")["IPSets"] if it["Name"] == name)
        return sorted(client.get_ip_set(Name=name, Id=found["Id"], Scope="REGIONAL")["IPSet"]["Addresses"])


@pytest.fixture
def site(salt, maas, strict_aws, tmp_path):
    return Site(salt, maas, strict_aws, tmp_path / "site.plan")
