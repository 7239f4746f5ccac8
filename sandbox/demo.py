"""`make demo`: a tour through real `salt-call`. It fails if any step does not do what its title says."""

import shlex
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from sandbox import aws
from sandbox.process import ROOT
from sandbox.site import Site, highstate, site

TERSE, CHANGES = "--state-output=terse_id", "--state-verbose=False"


def say(title: str) -> None:
    print(f"\n{'=' * 100}\n{title}\n{'=' * 100}", flush=True)


def example(*names: str) -> str:
    return "\n".join((ROOT / "examples" / f"{name}.yaml").read_text() for name in names)


def salt_call(site: Site, *words: str, writes: bool) -> str:
    print(f"$ salt-call {shlex.join(words)}", flush=True)
    site.tap.clear()
    done = subprocess.run(
        site.minion.command(*words), env=site.minion.environ, stdout=subprocess.PIPE, encoding="utf-8"
    )
    print(done.stdout)
    print(f"The servers saw {len(site.tap.requests)} requests, {len(site.tap.writes)} of them writes.")
    if done.returncode or bool(site.tap.writes) != writes:
        sys.exit(f"That step should have succeeded, with {'some' if writes else 'no'} writes.")
    return done.stdout


def expect(what: str, held: object, wanted: object) -> None:
    print(f"{what}: {held}")
    if held != wanted:
        sys.exit(f"That should be {wanted}.")


def converge_and_repair(site: Site) -> None:
    highstate(site.minion, (ROOT / "pillar.example").read_text(), "maas", "octavia", "wafv2")
    say("Preview pillar.example")
    salt_call(site, "state.apply", "test=True", writes=False)
    say("Apply it")
    salt_call(site, "state.apply", TERSE, writes=True)
    say("Apply it again: nothing changes")
    salt_call(site, "state.apply", TERSE, writes=False)

    say("Behind Salt's back, change a gateway, a member's weight and an IP set; Salt repairs all three")
    subnet = next(subnet for subnet in site.maas.get("subnets/") if subnet["name"] == "apps")
    site.maas.put(f"subnets/{subnet['id']}/", gateway_ip="10.30.0.99")
    (pool,) = site.project.get("pools")
    (member,) = site.project.get(f"pools/{pool['id']}/members", name="app2")
    site.project.put(f"pools/{pool['id']}/members/{member['id']}", {"member": {"weight": 1}})
    site.project.settle(pool["loadbalancers"][0]["id"])
    waf = aws.client(site.moto_url)
    (office,) = waf.list_ip_sets(Scope="REGIONAL")["IPSets"]
    found_by = {key: office[key] for key in ("Name", "Id", "LockToken")}
    waf.update_ip_set(Scope="REGIONAL", Addresses=["192.0.2.0/24", "203.0.113.66/32"], **found_by)
    salt_call(site, "state.apply", CHANGES, writes=True)
    salt_call(site, "state.apply", TERSE, writes=False)


def machine_life(site: Site) -> None:
    highstate(site.minion, example("maas"), "maas")
    say("One run enlists a machine, commissions it, builds its network and disks, and deploys it")
    salt_call(site, "state.apply", CHANGES, writes=True)
    expect("web01", site.maas.machine("web01").status.label, "Deployed")
    salt_call(site, "state.apply", TERSE, writes=False)
    say("Release it, which takes `force`; then delete it")
    release = ("maasng.machine_present", "web01", "status=ready", "force=True")
    salt_call(site, "state.single", *release, writes=True)
    salt_call(site, "state.single", "maasng.machine_absent", "web01", TERSE, writes=True)
    expect("Machines left", len(site.maas.get("machines/")), 0)


def address_pool(site: Site) -> None:
    highstate(site.minion, example("address_pool"), "maas.address_pool")
    say("Reserve an address pool, and read it back through the ext_pillar")
    salt_call(site, "state.apply", writes=True)
    site.minion.configure(ext_pillar=[{"maas_address_pool": {}}])
    salt_call(site, "config.get", "maas_addresses", writes=False)
    site.minion.configure(ext_pillar=[])


def classic_to_v2(site: Site) -> None:
    highstate(site.minion, example("waf_classic"), "waf_classic")
    say("Build a WAF Classic ACL, and wait for its change tokens")
    salt_call(site, "state.apply", TERSE, writes=True)
    say("Translate it to WAFv2, and preview the result")
    translated = yaml.safe_load(salt_call(site, "waf_classic.export_v2", "--out=yaml", writes=False))
    site.minion.set_pillar({"wafv2": translated["local"]["wafv2"]})
    salt_call(site, "state.apply", "wafv2", "test=True", TERSE, writes=False)


def linked_services(site: Site) -> None:
    def members() -> list[str]:
        (pool,) = site.project.get("pools", name="web")
        return sorted(member["name"] for member in site.project.get(f"pools/{pool['id']}/members"))

    pillar = example("fleet", "address_pool", "linked")
    highstate(site.minion, pillar, "maas", "maas.address_pool", "octavia", "wafv2")
    say("One highstate deploys three machines, balances them, and admits the address pool at the firewall")
    salt_call(site, "state.apply", TERSE, writes=True)
    expect("Members", members(), ["web01", "web02", "web03"])
    say("A machine that is released leaves the pool")
    release = ("maasng.machine_present", "web03", "status=ready", "force=True")
    salt_call(site, "state.single", *release, TERSE, writes=True)
    salt_call(site, "state.apply", "octavia", writes=True)
    expect("Members", members(), ["web01", "web02"])


def main() -> None:
    print("Starting the MAAS simulator, Keystone, Octavia and moto ...", flush=True)
    with TemporaryDirectory(prefix="saltext-infra-") as folder, site(Path(folder)) as running:
        for scene in (converge_and_repair, machine_life, address_pool, classic_to_v2, linked_services):
            scene(running)
    say("Done. `make sandbox` leaves the servers up for you to try.")


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit("Interrupted; the servers are stopped.")
