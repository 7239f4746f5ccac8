import json

import pytest

from sandbox.openstack import NETWORK_ID, SUBNET_ID, ApiError
from sandbox.openstack.project import send


def create(project, **fields):
    return project.post("loadbalancers", {"loadbalancer": {"vip_subnet_id": SUBNET_ID, **fields}})


def log_in(project):
    """A token, and the catalog's public URLs."""
    auth = project.settings["auth"]
    user = {"id": project.user_id, "password": auth["password"]}
    identity = {"methods": ["password"], "password": {"user": user}}
    body = {"auth": {"identity": identity, "scope": {"project": {"id": project.id}}}}
    reply = send("POST", f"{auth['auth_url']}/auth/tokens", body)
    urls = {
        service["type"]: endpoint["url"]
        for service in json.loads(reply.body)["token"]["catalog"]
        for endpoint in service["endpoints"]
        if endpoint["interface"] == "public"
    }
    return reply.headers["x-subject-token"], urls


def test_the_tap_sees_the_client_alone_and_links_lead_back_to_it(cloud, project):
    cloud.add_bare_load_balancers(project, 3)
    cloud.set_page_size(2)
    token, urls = log_in(project)
    page = json.loads(send("GET", f"{urls['load-balancer']}/v2/lbaas/loadbalancers", token=token).body)
    assert len(page["loadbalancers"]) == 2
    assert page["loadbalancers_links"][0]["href"].startswith(cloud.urls.octavia)
    assert len(project.get("loadbalancers")) == 3
    assert [request.path for request in project.tap.requests] == [
        "/v3/auth/tokens",
        "/v2/lbaas/loadbalancers",
    ]
    assert cloud.new_project().get("loadbalancers") == []


@pytest.mark.parametrize("end", ["revoked", "expired"])
def test_a_token_can_be_ended(cloud, project, end):
    if end == "expired":
        cloud.set_token_lifetime(0)
    token, urls = log_in(project)
    pools = f"{urls['load-balancer']}/v2/lbaas/pools"
    if end == "revoked":
        assert send("GET", pools, token=token).status == 200
        cloud.revoke_tokens()
    with pytest.raises(ApiError, match=": 401 "):
        send("GET", pools, token=token)
    cloud.reset()
    assert send("GET", pools, token=log_in(project)[0]).status == 200


def test_jobs_can_be_held_and_failed(cloud, project):
    cloud.delay_jobs(600)
    balancer = create(project, pools=[{"name": "web", "protocol": "HTTP", "lb_algorithm": "ROUND_ROBIN"}])
    with pytest.raises(TimeoutError, match="PENDING_CREATE"):
        project.settle(balancer["id"], timeout=1)
    cloud.delay_jobs(0)
    assert project.settle(balancer["id"]) == "ACTIVE"

    members = f"pools/{balancer['pools'][0]['id']}/members"
    cloud.fail_next()
    member = project.post(members, {"member": {"address": "10.0.1.1", "protocol_port": 80}})
    assert project.settle(balancer["id"]) == "ACTIVE"
    cloud.set_status(member["id"], operating="DRAINING")
    held = project.get(f"{members}/{member['id']}")
    assert (held["provisioning_status"], held["operating_status"]) == ("ERROR", "DRAINING")

    cloud.fail_next()
    project.put(f"loadbalancers/{balancer['id']}", {"loadbalancer": {"name": "renamed"}})
    assert project.settle(balancer["id"]) == "ERROR"

    cloud.fail_next()
    assert project.settle(create(project)["id"]) == "ERROR"


def test_a_vip_has_a_port_in_neutron_until_it_is_deleted(cloud, project):
    floating = cloud.neutron.add_floating_ip("203.0.113.7")
    balancer = create(project)
    assert (project.settle(balancer["id"]), balancer["vip_network_id"]) == ("ACTIVE", NETWORK_ID)
    body = {"floatingip": {"port_id": balancer["vip_port_id"]}}
    send("PUT", f"{cloud.urls.neutron}/v2.0/floatingips/{floating['id']}", body, "any")
    assert floating["fixed_ip_address"] == balancer["vip_address"]
    project.delete(f"loadbalancers/{balancer['id']}")
    assert (project.settle(balancer["id"]), floating["port_id"]) == ("DELETED", None)


def test_api_fields_tell_creation_from_update(cloud):
    member = cloud.api_fields()["member"]
    assert "address" in member["POST"] - member["PUT"]
    assert "weight" in member["POST"] & member["PUT"]
