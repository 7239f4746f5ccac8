"""The floor: `plain.py FILE` reads what the workload in FILE needs, and creates what is missing by name.

It compares no fields, validates nothing and handles no error.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import requests

Obj = dict[str, Any]
session = requests.Session()


def send(method: str, url: str, **options: Any) -> Any:
    reply = session.request(method, url, **options)
    reply.raise_for_status()
    return reply.json() if reply.content else None


def until(done: Callable[[], bool]) -> None:
    while not done():
        time.sleep(1)


def maas(settings: Obj, pillar: Obj) -> None:
    from requests_oauthlib import OAuth1

    consumer, token, secret = settings["token"].split(":")
    session.auth = OAuth1(consumer, "", token, secret, signature_method="PLAINTEXT")

    def get(path: str, /, **query: Any) -> Any:
        return send("GET", f"{settings['url']}/api/2.0/{path}", params=query)

    def post(path: str, /, **form: Any) -> Any:
        return send("POST", f"{settings['url']}/api/2.0/{path}", data=form)

    def listed(names: list[str]) -> list[Obj]:
        return [
            m for at in range(0, len(names), 300) for m in get("machines/", hostname=names[at : at + 300])
        ]

    region = pillar.get("maas", {}).get("region", {})
    if "address_pool" in pillar:
        held = {resource["fqdn"].partition(".")[0] for resource in get("dnsresources/", domain="maas")}
        for host in pillar["address_pool"]["apps"]["pool"].keys() - held:
            post("ipaddresses/?op=reserve", subnet=pillar["cluster_networks"]["apps"]["cidr"], hostname=host)
    if "subnets" in region:
        fabrics = {fabric["name"] for fabric in get("fabrics/")}
        subnets, _ = {subnet["name"] for subnet in get("subnets/")}, get("ipranges/")
        vlans: dict[int, int] = {}
        for name in region["fabrics"].keys() - fabrics:
            id = post("fabrics/", name=name)["id"]
            vlans |= {
                int(v): post(f"fabrics/{id}/vlans/", vid=v)["id"] for v in region["fabrics"][name]["vlans"]
            }
        for name in region["subnets"].keys() - subnets:
            subnet = region["subnets"][name]
            post("subnets/", name=name, cidr=subnet["cidr"], vlan=vlans[subnet["vlan"]])
            bounds = subnet["ipranges"]["r"]
            post("ipranges/", type="reserved", start_ip=bounds["start"], end_ip=bounds["end"])
    deploying = []
    for machine in listed(list(region.get("machines", ()))):
        entry, id = region["machines"][machine["hostname"]], machine["system_id"]
        disk = next(disk for disk in machine["blockdevice_set"] if disk["name"] == "sdc")
        if "status" in entry and machine["status_name"] == "Ready":
            deploying.append(post(f"machines/{id}/?op=deploy")["hostname"])
        elif "disk_layout" in entry and not disk["partitions"]:
            device = f"nodes/{id}/blockdevices/{disk['id']}"
            for part in entry["disk_layout"]["disk"]["sdc"]["partition_schema"].values():
                made = post(f"{device}/partitions/", size=int(part["size"][:-1]) * 10**9)["id"]
                post(f"{device}/partition/{made}?op=format", fstype=part["type"])
                post(f"{device}/partition/{made}?op=mount", mount_point=part["mount"])
    until(lambda: all(machine["status_name"] == "Deployed" for machine in listed(deploying)))


def octavia(settings: Obj, pillar: Obj) -> None:
    auth, domain = settings["auth"], {"name": "Default"}
    user = {"name": auth["username"], "password": auth["password"], "domain": domain}
    scope = {"project": {"name": auth["project_name"], "domain": domain}}
    body: Obj = {"auth": {"identity": {"methods": ["password"], "password": {"user": user}}, "scope": scope}}
    reply = session.post(f"{auth['auth_url']}/auth/tokens", json=body)
    session.headers["X-Auth-Token"] = reply.headers["X-Subject-Token"]
    service = next(entry for entry in reply.json()["token"]["catalog"] if entry["type"] == "load-balancer")
    base = f"{service['endpoints'][0]['url']}/v2/lbaas"

    def listing(kind: str) -> Any:
        return send("GET", f"{base}/{kind}")[kind.rpartition("/")[2]]

    declared = pillar["octavia"]["loadbalancers"]
    missing = declared.keys() - {balancer["name"] for balancer in listing("loadbalancers")}
    if not missing:
        listing("listeners")
        listing("healthmonitors")
        for pool in listing("pools"):
            listing(f"pools/{pool['id']}/members")
    for name in missing:
        tree = declared[name]
        ((listener_name, listener),), ((pool_name, pool),) = tree["listeners"].items(), tree["pools"].items()
        pool |= {"name": pool_name, "members": [{"name": n, **m} for n, m in pool["members"].items()]}
        listeners = [listener | {"name": listener_name, "default_pool": pool}]
        body = {"name": name, "vip_subnet_id": tree["vip_subnet_id"], "listeners": listeners}
        send("POST", f"{base}/loadbalancers", json={"loadbalancer": body})
    if missing:
        until(lambda: all(lb["provisioning_status"] == "ACTIVE" for lb in listing("loadbalancers")))


def signed(settings: Obj, service: str, target: str) -> Callable[..., Any]:
    """Only botocore's signer, without its models and clients."""
    from botocore.auth import SigV4Auth
    from botocore.awsrequest import AWSRequest
    from botocore.credentials import Credentials

    signer = SigV4Auth(Credentials("sandbox", "sandbox"), service, settings["region"])

    def call(action: str, /, **members: Any) -> Any:
        headers = {"X-Amz-Target": f"{target}.{action}", "Content-Type": "application/x-amz-json-1.1"}
        request = AWSRequest("POST", settings["endpoint_url"], headers, json.dumps(members))
        signer.add_auth(request)
        return send("POST", request.url, headers=dict(request.headers), data=request.data)

    return call


def wafv2(settings: Obj, pillar: Obj) -> None:
    call, tree = signed(settings, "wafv2", "AWSWAF_20190729"), pillar["wafv2"]

    def existing(kind: str) -> dict[str, str]:
        found = call(f"List{kind}s", Scope="REGIONAL", Limit=100)[f"{kind}s"]
        for summary in found:
            call(f"Get{kind}", Scope="REGIONAL", Name=summary["Name"], Id=summary["Id"])
        return {summary["Name"]: summary["ARN"] for summary in found}

    def named(name: str) -> Obj:
        visibility = {"SampledRequestsEnabled": True, "CloudWatchMetricsEnabled": True, "MetricName": name}
        return {"Name": name, "VisibilityConfig": visibility}

    def rule(name: str, entry: Obj) -> Obj:
        statement = entry["statement"]
        if reference := statement.get("ip_set_reference_statement"):
            statement = {"IPSetReferenceStatement": {"ARN": arns[reference["name"]]}}
        return named(name) | {"Priority": entry["priority"], "Action": {"Block": {}}, "Statement": statement}

    arns = existing("IPSet")
    for name in tree["ip_sets"].keys() - arns.keys():
        members = {"IPAddressVersion": "IPV4", "Addresses": tree["ip_sets"][name]["addresses"]}
        arns[name] = call("CreateIPSet", Scope="REGIONAL", Name=name, **members)["Summary"]["ARN"]
    for name in tree["web_acls"] and tree["web_acls"].keys() - existing("WebACL").keys():
        rules = [rule(*pair) for pair in tree["web_acls"][name]["rules"].items()]
        call("CreateWebACL", Scope="REGIONAL", DefaultAction={"Allow": {}}, Rules=rules, **named(name))


def waf_classic(settings: Obj, pillar: Obj) -> None:
    call, declared = signed(settings, "waf", "AWSWAF_20150824"), pillar["waf_classic"]["conditions"]
    found = call("ListIPSets", Limit=100)["IPSets"]
    for summary in found:
        call("GetIPSet", IPSetId=summary["IPSetId"])
    token = {}
    for name in declared.keys() - {summary["Name"] for summary in found}:
        id = call("CreateIPSet", Name=name, **call("GetChangeToken"))["IPSet"]["IPSetId"]
        networks = [{"Type": "IPV4", "Value": entry["ip_address"]} for entry in declared[name]["filters"]]
        updates = [{"Action": "INSERT", "IPSetDescriptor": network} for network in networks]
        token = call("UpdateIPSet", IPSetId=id, Updates=updates, **call("GetChangeToken"))
    until(lambda: not token or call("GetChangeTokenStatus", **token)["ChangeTokenStatus"] == "INSYNC")


if __name__ == "__main__":
    job = json.loads(Path(sys.argv[1]).read_text())
    {f.__name__: f for f in (maas, octavia, wafv2, waf_classic)}[job["key"]](job["settings"], job["pillar"])
