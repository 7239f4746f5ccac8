"""A plan that was saved in format version 1 still opens and applies."""

from pathlib import Path

from tests.released import snapshot

SAMPLE = Path(__file__).with_name("saved_plan_v1.json")


def test_version_1(salt, make_maas, strict_aws, simulated_clock, tmp_path):
    maas = make_maas(clock=simulated_clock)
    maas.post("zones/", name="old")
    salt.config, salt.pillar = (
        {"maas": maas.settings, "wafv2": strict_aws.settings},
        snapshot.data("saved_plan_v1.yaml"),
    )
    text = SAMPLE.read_text()
    for placeholder, url in (
        ("http://maas.example.org/MAAS", maas.url),
        ("http://aws.example.org", strict_aws.settings["endpoint_url"]),
    ):
        text = text.replace(placeholder, url)
    (file := tmp_path / "site.plan").write_text(text)

    shown = salt.call("infra.show", str(file))
    assert ("maas:region:zones:old", "delete") in [(it["path"], it["action"]) for it in shown["changes"]]
    assert salt.call("infra.apply", plan=str(file))["errors"] == []
    assert [it["name"] for it in maas.get("zones/")] == ["default"]
    assert [it["status_name"] for it in maas.get("machines/")] == ["Deployed"]
    assert [it["Name"] for it in strict_aws.client().list_ip_sets(Scope="REGIONAL")["IPSets"]] == ["office"]
