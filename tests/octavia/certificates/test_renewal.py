"""Certificates on the real Barbican, which the real Octavia reads them from."""

import json
import re
from math import inf

import pytest

from sandbox import tap
from sandbox.certificates import Issued
from sandbox.server import Reply
from tests.boundary.test_events import ON, bus  # noqa: F401
from tests.fixtures.holdings.look import holdings
from tests.fixtures.holdings.naming import Audit
from tests.octavia.trees import POOL, is_write, member, named, only, settle, site, writes

pytestmark = pytest.mark.usefixtures("simulated_clock")

CA = Issued("Root")
OLD, NEW, THIRD = (Issued("shop.example", CA) for _ in range(3))
HTTPS = {"protocol": "TERMINATED_HTTPS", "protocol_port": 443}
PATH = "octavia:certificates:shop"
FORBIDDEN = Reply.of_json(403, {"description": "Quota reached"})


def served(issued, **keys):
    listeners = {"https": HTTPS | {"default_certificate": "shop"} | keys}
    return {"certificates": {"shop": issued.entry}} | site(listeners=listeners)


def refs(project):
    return [secret["secret_ref"] for secret in project.secrets()]


def to_barbican(request):
    return request.path.startswith("/v1/secrets")


def test_every_use_is_renewed_and_then_all_is_deleted(octavia, project):
    def tree(issued, authority):
        certificates = {"shop": issued.entry, "blog": blog.entry, "ca": {"certificate": authority.pem}}
        listener = {"default_certificate": "shop", "sni_certificates": ["shop", "blog"]}
        listener |= {"client_ca_certificate": "ca", "client_authentication": "OPTIONAL"}
        pool = {"client_certificate": "shop", "ca_certificate": "ca"}
        return {"certificates": certificates} | site(
            listeners={"https": HTTPS | listener}, pools={"web": POOL | pool}
        )

    def check():
        held = {secret["name"].split(":")[1]: secret["secret_ref"] for secret in project.secrets()}
        listener, pool = only(project, "listeners"), only(project, "pools")
        assert len(refs(project)) == 3
        assert listener["default_tls_container_ref"] == pool["tls_container_ref"] == held["shop"]
        assert listener["client_ca_tls_container_ref"] == pool["ca_tls_container_ref"] == held["ca"]
        assert set(listener["sni_container_refs"]) == {held["shop"], held["blog"]}
        return held

    blog = Issued("blog.example", CA)
    octavia.converge(tree(OLD, CA))
    assert writes(project) == [*["POST secrets"] * 3, "POST loadbalancers"]
    before = check()
    octavia.converge(tree(NEW, Issued("Root")))
    assert [it.split()[0] for it in writes(project)] == ["POST", "POST", "PUT", "PUT", "DELETE", "DELETE"]
    assert [name for name, ref in check().items() if ref == before[name]] == ["blog"]

    exported = octavia.call("export")["octavia"]
    assert list(exported) == ["loadbalancers"]
    assert not any(map(to_barbican, project.tap.requests))
    octavia.unchanged(exported)
    assert not any(map(to_barbican, project.tap.requests))

    assert (
        "used by the listener `https`" in octavia.refused({"certificates": {"shop": {"absent": True}}})[PATH]
    )
    foreign = [project.store_secret(name, "x") for name in ("shop", "salt-certificate:shop")]
    gone = {"certificates": {"shop": {"absent": True}}, "prune": ["certificates"]}
    octavia.converge(gone | site(absent=True, cascade=True))
    assert refs(project) == foreign


def test_a_renewal_that_stops_at_any_write_is_finished(octavia, project):
    """From the stop on, no request gets through, as after a kill. Then each reply is lost once."""
    octavia.converge(served(OLD))
    for done in (1, 2):
        tree = served(Issued("shop.example", CA))
        project.tap.clear()
        project.tap.inject(tap.answer(FORBIDDEN), lambda _, n=done: len(project.tap.writes) > n, times=inf)
        assert octavia.apply(tree)["errors"]
        project.tap.clear()
        assert len(refs(project)) == 2
        assert only(project, "listeners")["default_tls_container_ref"] == refs(project)[done - 1]
        octavia.converge(tree)
        assert writes(project) == ["POST secrets", "PUT listeners", "DELETE secrets"][done:]
        assert refs(project) == [only(project, "listeners")["default_tls_container_ref"]]
    project.tap.inject(tap.lose_reply, is_write, times=3)
    report = octavia.apply(served(NEW))
    assert (report["errors"], len(report["changes"])) == ([], 3)
    assert writes(project) == ["POST secrets", "PUT listeners", "DELETE secrets"]
    assert refs(project) == [only(project, "listeners")["default_tls_container_ref"]]


def test_an_old_version_stays_while_anything_uses_it(octavia, project):
    octavia.converge(served(OLD))
    (old,) = refs(project)

    def rival():
        settle(project)
        pool = {"name": "theirs", "loadbalancer_id": only(project, "loadbalancers")["id"]}
        project.post("pools", {"pool": POOL | pool | {"tls_container_ref": old}})
        settle(project)

    # It comes after the plan was made.
    project.tap.inject(tap.before(rival), lambda request: request.method == "POST" and to_barbican(request))
    assert "now used by the pool `theirs`" in octavia.errors(octavia.apply(served(NEW))).popitem()[1]
    assert "used by the pool `theirs`" in octavia.unchanged(served(NEW))["warnings"][0]["comment"]
    assert refs(project)[0] == old
    tree = served(NEW)
    tree["loadbalancers"]["site"]["pools"] = {"theirs": {"absent": True}}
    octavia.converge(tree)
    assert writes(project) == ["DELETE pools", "DELETE secrets"]


def test_a_region_leaves_alone_what_another_stored_in_the_same_barbican(octavia, project):
    """No listener shows that the first secret is in use, as none of another region would."""
    octavia.converge({"certificates": {"shop": OLD.entry, "blog": OLD.entry}})
    theirs = refs(project)
    elsewhere = {"endpoint_override": project.direct.octavia, "prune": ["certificates"]}
    for issued in OLD, NEW:
        octavia.converge(elsewhere | {"certificates": {"shop": issued.entry}})
        assert refs(project)[:-1] == theirs
    octavia.converge(elsewhere | {"certificates": {"shop": {"absent": True}}})
    assert refs(project) == theirs


def test_another_run_renews_it_at_the_same_moment(octavia, project):
    octavia.converge(served(OLD))
    (old,) = refs(project)

    def rival():
        secrets = f"{project.direct.barbican}/v1/secrets"
        theirs = project._send("POST", secrets, project.tap.writes[0].json)["secret_ref"]
        listener = only(project, "listeners")["id"]
        project.put(f"listeners/{listener}", {"listener": {"default_tls_container_ref": theirs}})
        settle(project)
        project._send("DELETE", f"{secrets}/{old.rpartition('/')[2]}", None)

    project.tap.inject(tap.before(rival), is_write)
    assert octavia.apply(served(NEW))["errors"] == []
    assert only(project, "listeners")["default_tls_container_ref"] in refs(project)
    octavia.converge(served(NEW))
    assert refs(project) == [only(project, "listeners")["default_tls_container_ref"]]


def test_the_audit_notices_a_secret_that_the_report_leaves_out(octavia, cloud):
    octavia.apply({"certificates": {"shop": OLD.entry}})
    before = holdings(cloud)
    report = octavia.apply({"certificates": {"shop": NEW.entry}})
    upload, deletion = report["changes"]
    for kept, missed in (upload, "deleted"), (deletion, "created"):
        (unreported,) = Audit(before, holdings(cloud), report | {"changes": [kept]}).unreported
        assert unreported.endswith(missed)


def test_events_hold_no_key(octavia, project, salt, bus):  # noqa: F811
    salt.config |= ON
    octavia.apply(served(OLD))
    project.tap.inject(tap.answer(Reply.of_json(400, {"description": NEW.key_pem})), is_write)
    octavia.apply(served(NEW))
    assert [(it["change_count"], it["result"]) for it in bus.of("finished")] == [(3, True), (0, False)]
    payloads = [request.json["payload"] for request in project.tap.writes]
    keys = [line for issued in (OLD, NEW) for line in issued.key_pem.splitlines()[1:-1]]
    assert [it for it in [*keys, *re.findall(".{60}", *payloads)] if it in json.dumps(bus.sent)] == []


def test_a_key_that_is_pasted_in_place_of_a_name_is_not_echoed(octavia):
    pasted = OLD.pem + OLD.key_pem
    for result in (
        octavia.state("listener_present", "https", loadbalancer="site", sni_certificates=[pasted], test=True),
        octavia.state("pool_present", "web", listener="https", client_certificate=pasted, test=True),
    ):
        assert OLD.key_pem.splitlines()[1] not in json.dumps(result)
        assert "(hidden)" in json.dumps(result) or "holds PEM" in json.dumps(result)


def test_a_failure_costs_neither_the_old_certificate_nor_other_work(octavia, project, cloud):
    octavia.converge(served(OLD))
    (old,) = refs(project)
    expired = Issued("shop.example", CA, days=-1)
    assert "expired on" in octavia.refused(served(expired, protocol_port=8443, replace=True))[PATH]
    unfit = {"certificates": {"shop": NEW.entry | {"private_key": OLD.key_pem}}}
    assert "does not fit" in octavia.refused(served(NEW) | unfit)[PATH]
    assert "did you mean" in str(octavia.refused(served(OLD, default_certificate="shopp")))
    by_id = served(NEW, default_certificate=old.rpartition("/")[2])
    assert "write `shop`" in str(octavia.plan(by_id)["errors"])
    assert "without a key" in str(octavia.refused(served(OLD, client_ca_certificate="shop")))

    # The upload fails, and its refusal quotes it.
    def quote(_):
        return Reply.of_json(400, {"description": project.tap.writes[-1].body.decode()})

    project.tap.inject(quote, is_write)
    report = octavia.apply(served(NEW, protocol_port=8443, replace=True))
    assert writes(project) == ["POST secrets"]
    assert project.tap.writes[0].json["payload"][100:130] not in json.dumps(report)

    tree = served(expired)
    tree["loadbalancers"]["site"]["pools"] = {"web": POOL | {"members": {"m": member(1)}}}
    assert octavia.apply(tree)["errors"]
    assert list(named(project, "pools")) == ["web"]

    cloud.fail_next()
    assert octavia.apply(served(NEW))["errors"]
    assert old in refs(project)
    octavia.converge(served(OLD))
    assert refs(project) == [only(project, "listeners")["default_tls_container_ref"]]


def test_without_barbican_only_what_needs_it_fails(octavia, project):
    project.tap.inject(tap.hang_up, to_barbican, times=inf)
    tree = served(OLD)
    tree["loadbalancers"] |= {"plain": site()["loadbalancers"]["site"]}
    assert "/v1/secrets" in octavia.errors(octavia.apply(tree))["octavia:certificates"]
    assert list(named(project, "loadbalancers")) == ["plain"]


def test_single_calls_and_only(octavia, project):
    octavia.call("create_certificate", "50% a:b", **OLD.entry)
    octavia.converge(site(listeners={"https": HTTPS | {"default_certificate": "50% a:b"}}))
    tree = {"certificates": {"50% a:b": NEW.entry}}
    tree |= site(listeners={"https": {"default_certificate": "50% a:b"}})
    octavia.unchanged(tree, only="octavia:loadbalancers")
    octavia.converge(tree, only="octavia:certificates")
    assert writes(project) == ["POST secrets"]
    assert len(octavia.call("list_certificates")[0]["old_versions"]) == 1
    octavia.call("update_listener", "https", loadbalancer="site", default_certificate="50% a:b")
    octavia.call("update_certificate", "50% a:b", **NEW.entry)
    (held,) = octavia.call("list_certificates")
    assert held["old_versions"] == []
    assert refs(project) == [held["secret_ref"]] == [only(project, "listeners")["default_tls_container_ref"]]


def test_a_saved_plan_binds_the_certificate_and_no_key_shows(minion, project, tmp_path):
    def run(function, *args, **options):
        result = minion.call(function, *args, "--log-level=debug", **options)
        seen.extend([result.stdout, result.stderr])
        return result

    def save(issued):
        (minion.states / "shop.pem").write_text(issued.pem + CA.pem + issued.key_pem)

    seen, plan = [], tmp_path / "plan.json"
    minion.configure(octavia=project.settings)
    minion.set_pillar(
        {"octavia": served(OLD) | {"certificates": {"shop": {"certificate": "salt://shop.pem"}}}}
    )
    save(OLD)
    assert run("state.apply", "octavia").code == 0
    save(NEW)
    assert run("infra.plan", save=str(plan)).code == 0
    save(THIRD)
    project.tap.clear()
    assert "no longer fits the saved plan" in run("infra.apply", plan=str(plan)).stdout
    assert project.tap.writes == []
    save(NEW)
    project.tap.inject(tap.answer(FORBIDDEN), is_write, skip=1)
    assert run("infra.apply", plan=str(plan)).code != 0
    assert run("infra.apply", plan=str(plan)).code == 0, seen[-2]
    assert refs(project) == [only(project, "listeners")["default_tls_container_ref"]]
    everything = "".join([*seen, plan.read_text()])
    payloads = [request.json["payload"] for request in project.tap.writes if request.method == "POST"]
    keys = [line for issued in (OLD, NEW, THIRD) for line in issued.key_pem.splitlines()[1:-1]]
    assert [part for part in [*keys, *re.findall(".{60}", *payloads)] if part in everything] == []
