"""`make demo`: a tour through real `salt-call`. It fails if any step does not do what its title says."""

import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml

from sandbox.process import ROOT
from sandbox.site import Site, highstate, site
from sandbox.traffic import HAPROXY, HEALTH_PATH, VIP_PORT, App, Clients, loopback_network


def say(title: str) -> None:
    print(f"\n{'=' * 100}\n{title}\n{'=' * 100}", flush=True)


def example(*names: str) -> str:
    return "\n".join((ROOT / "examples" / f"{name}.yaml").read_text() for name in names)


def salt_call(site: Site, *words: str, writes: bool = False, code: int = 0, is_shown: bool = True) -> str:
    print(f"$ salt-call {shlex.join(words)}", flush=True)
    site.tap.clear()
    minion = site.minion
    done = subprocess.run(
        minion.command(*words),
        env=minion.environ,
        cwd=minion.folder,
        stdout=subprocess.PIPE,
        encoding="utf-8",
    )
    is_as_expected = (done.returncode, bool(site.tap.writes)) == (code, writes)
    if is_shown or not is_as_expected:
        print(done.stdout)
    print(f"The servers saw {len(site.tap.requests)} requests, {len(site.tap.writes)} of them writes.\n")
    if not is_as_expected:
        sys.exit(f"That step should have exited with {code}, after {'some' if writes else 'no'} writes.")
    return done.stdout


def edited(pillar: str, *edits: tuple[str, str]) -> str:
    for old, new in edits:
        assert pillar.count(old) == 1, old
        pillar = pillar.replace(old, new)
    return pillar


def expect(what: str, held: object, wanted: object) -> None:
    print(f"{what}: {held}")
    if held != wanted:
        sys.exit(f"That should be {wanted}.")


def review_and_apply(site: Site) -> None:
    def gateway_of_apps() -> tuple[int, str]:
        (subnet,) = (subnet for subnet in site.maas.get("subnets/") if subnet["name"] == "apps")
        return subnet["id"], subnet["gateway_ip"]

    pillar = (ROOT / "pillar.example").read_text()
    site.minion.set_pillar(pillar)
    say("Build the site of pillar.example: a network in MAAS, a load balancer and a firewall")
    salt_call(site, "infra.apply", writes=True)

    say("Edit the pillar: another gateway, one member less, one more office. Plan that, and save the plan")
    site.minion.set_pillar(
        edited(
            pillar,
            ("gateway_ip: 10.30.0.1", "gateway_ip: 10.30.0.2"),
            ("weight: 5}", "absent: true}"),
            ("198.51.100.7]", "198.51.100.7, 203.0.113.0/24]"),
        )
    )
    salt_call(site, "infra.plan", "save=site.plan")

    say("Meanwhile someone changes the gateway in MAAS, behind Salt's back. The saved plan is refused")
    site.maas.put(f"subnets/{gateway_of_apps()[0]}/", gateway_ip="10.30.0.99")
    salt_call(site, "infra.apply", "plan=site.plan", code=1)

    say("Plan again, and apply that plan")
    salt_call(site, "infra.plan", "save=site.plan")
    salt_call(site, "infra.apply", "plan=site.plan", writes=True)
    expect("The gateway in MAAS", gateway_of_apps()[1], "10.30.0.2")

    say("The next plan is empty")
    salt_call(site, "infra.plan")


def linked_services(site: Site) -> None:
    def members() -> list[str]:
        (pool,) = site.project.get("pools", name="web")
        return sorted(member["name"] for member in site.project.get(f"pools/{pool['id']}/members"))

    pillar = example("fleet", "address_pool", "linked")
    site.minion.set_pillar(pillar)
    say("One plan deploys three machines, balances them, and admits the address pool at the firewall")
    salt_call(site, "infra.plan", "save=fleet.plan")
    salt_call(site, "infra.apply", "plan=fleet.plan", writes=True)
    expect("Members", members(), ["web01", "web02", "web03"])

    say("Release a machine, which takes `force`. The plan shows that it is drained, and leaves the pool")
    released = "{{ 'status: ready\\n        force: true' if n == 3 else 'status: deployed' }}"
    highstate(site.minion, edited(pillar, ("status: deployed", released)), "site")
    salt_call(site, "infra.plan")
    say("In a highstate, the state `infra.managed` does what `infra.apply` does")
    site.minion.write_sls("site", "site: infra.managed")
    salt_call(site, "state.apply", "--state-output=terse_id", "--state-verbose=False", writes=True)
    expect("Members", members(), ["web01", "web02"])


def rack_from_a_sheet(site: Site) -> None:
    pillar = example("rack")
    site.minion.set_pillar(pillar)
    shutil.copy(ROOT / "examples" / "rack.csv", site.minion.states)
    say("Build a rack from a spreadsheet. Disks and NICs are picked by what they are, not by their names")
    salt_call(site, "infra.apply", writes=True)
    rack = site.maas.get("machines/", hostname=["a3-01", "a3-02", "a3-03"])
    expect("Statuses", [machine["status_name"] for machine in rack], ["Deployed"] * 3)

    say("Another `revision` marks the machines for reinstalling, which no apply does")
    site.minion.set_pillar(edited(pillar, ("revision: first", "revision: second")))
    salt_call(site, "infra.apply")


def classic_to_v2(site: Site) -> None:
    site.minion.set_pillar(example("waf_classic"))
    say("Build a WAF Classic ACL, translate it to a WAFv2 pillar, and plan that")
    salt_call(site, "infra.apply", writes=True)
    translated = yaml.safe_load(salt_call(site, "waf_classic.export_v2", "--out=yaml", is_shown=False))
    site.minion.set_pillar({"wafv2": translated["local"]["wafv2"]})
    salt_call(site, "infra.plan")


def switch_under_traffic(site: Site) -> None:
    say("Switch a listener from the pool `blue` to `green`, which has `min_healthy: 1`, under ten clients")
    if not HAPROXY:
        print("This part is left out: haproxy is not installed, so no traffic can flow.")
        return
    network = loopback_network()
    site.cloud.neutron.add_subnet("loopback", network)
    blue_address, green_address, vip = (network.replace("0/24", host) for host in ("1", "2", "250"))
    blue, green = App("blue", blue_address), App("green", green_address)

    def send_to(name: str, **gate: int) -> None:
        pool: dict[str, Any] = {"protocol": "HTTP", "lb_algorithm": "ROUND_ROBIN"}
        pools = {app.name: pool | {"members": {f"{app.name}1": app.member}} for app in (blue, green)}
        monitor = {"type": "HTTP", "url_path": HEALTH_PATH}
        timing = dict.fromkeys(["delay", "timeout", "max_retries", "max_retries_down"], 1)
        pools["green"] |= {"healthmonitor": monitor | timing, "min_healthy": 1, **gate}
        listeners = {"http": {"protocol": "HTTP", "protocol_port": VIP_PORT, "default_pool": name}}
        store = {"vip_subnet": "loopback", "vip_address": vip, "listeners": listeners, "pools": pools}
        site.minion.set_pillar({"octavia": {"loadbalancers": {"store": store}}})

    def served_by(clients: Clients) -> list[str]:
        return sorted({answer.by for answer in clients.await_round()})

    with ExitStack() as running:
        running.callback(blue.start().stop)
        running.callback(green.stop)
        send_to("blue")
        salt_call(site, "infra.apply", writes=True, is_shown=False)
        clients = running.enter_context(Clients(vip))
        say("Green's application is not running. The switch is refused, and blue keeps the traffic")
        send_to("green", healthy_timeout=1)
        salt_call(site, "infra.apply", writes=True, code=1)
        expect("Served by", served_by(clients), ["blue"])

        say("Start green's application, and apply again")
        green.start()
        send_to("green", steady=2)
        salt_call(site, "infra.apply", writes=True)
        expect("Served by", served_by(clients), ["green"])
    expect(f"Failures among {len(clients.answers)} requests", len(clients.failed), 0)


def main() -> None:
    print("Starting the MAAS simulator, Keystone, Octavia and moto ...", flush=True)
    with TemporaryDirectory(prefix="saltext-infra-") as folder, site(Path(folder)) as running:
        for scene in (
            review_and_apply,
            linked_services,
            rack_from_a_sheet,
            classic_to_v2,
            switch_under_traffic,
        ):
            scene(running)
    say("Done. `make sandbox` leaves the servers up for you to try.")


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit("Interrupted; the servers are stopped.")
