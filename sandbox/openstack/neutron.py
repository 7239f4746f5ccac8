"""The part of the Networking API v2.0 that load balancers need.

Any token is accepted, and sees every object. Lists are not paged.
"""

import ipaddress
import threading
import uuid
from typing import Any

from sandbox.server import Reply, Request

NETWORK_ID = "22222222-2222-4222-8222-222222222222"
SUBNET_ID = "11111111-1111-4111-8111-111111111111"
PUBLIC_NETWORK_ID = "33333333-3333-4333-8333-333333333333"
OWNER = "0" * 32

Object = dict[str, Any]
NOT_FOUND = {"networks": "Network", "subnets": "Subnet", "ports": "Port", "floatingips": "FloatingIP"}


class Refusal(Exception):
    def __init__(self, status: int, kind: str, message: str) -> None:
        self.reply = Reply.of_json(status, {"NeutronError": {"type": kind, "message": message, "detail": ""}})


class Neutron:
    """Starts with the network `apps-net`, its subnet `apps`, and the external network `public`.

    The `add_` methods return the stored object itself, which shows later changes.
    """

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self.reset()

    def reset(self) -> None:
        with self._lock:
            self.objects: dict[str, dict[str, Object]] = {collection: {} for collection in NOT_FOUND}
            self.add_network("apps-net", id=NETWORK_ID)
            self.add_subnet("apps", "10.0.0.0/16", id=SUBNET_ID)
            self.add_network("public", id=PUBLIC_NETWORK_ID, **{"router:external": True})

    def add_network(self, name: str, **fields: Any) -> Object:
        network: Object = {
            "name": name,
            "status": "ACTIVE",
            "admin_state_up": True,
            "shared": True,
            "subnets": [],
        }
        return self._add("networks", {**network, "mtu": 1500, "router:external": False, **fields})

    def add_subnet(self, name: str, cidr: str, network_id: str = NETWORK_ID, **fields: Any) -> Object:
        block = ipaddress.ip_network(cidr)
        subnet = {"name": name, "network_id": network_id, "cidr": cidr, "ip_version": block.version}
        subnet = self._add("subnets", {**subnet, "gateway_ip": str(block[1]), "enable_dhcp": True, **fields})
        self._find("networks", network_id)["subnets"].append(subnet["id"])
        return subnet

    def add_port(self, name: str = "", network_id: str = NETWORK_ID, **fields: Any) -> Object:
        """Each of `fixed_ips` that has no `ip_address` gets a free one; by default, from the first subnet."""
        with self._lock:
            subnets = self._find("networks", network_id)["subnets"]
            wanted = fields.pop("fixed_ips", [{"subnet_id": subnet} for subnet in subnets[:1]])
            fixed_ips = [
                {**ip, "ip_address": ip.get("ip_address") or self._free_address(ip["subnet_id"])}
                for ip in wanted
            ]
            port: Object = {"name": name, "network_id": network_id, "fixed_ips": fixed_ips, "status": "DOWN"}
            port |= {"admin_state_up": True, "device_id": "", "device_owner": ""}
            return self._add("ports", {**port, **fields})

    def add_floating_ip(self, address: str, port_id: str | None = None, **fields: Any) -> Object:
        floating = {"floating_ip_address": address, "floating_network_id": PUBLIC_NETWORK_ID, "port_id": None}
        with self._lock:
            added = self._add("floatingips", {**floating, **fields})
            self._associate(added, port_id)
            return added

    def __call__(self, request: Request) -> Reply:
        if request.path == "/":
            link = {"rel": "self", "href": f"http://{request.headers['host']}/v2.0/"}
            return Reply.of_json(200, {"versions": [{"id": "v2.0", "status": "CURRENT", "links": [link]}]})
        if "x-auth-token" not in request.headers:
            message = "The request you have made requires authentication."
            return Reply.of_json(401, {"error": {"code": 401, "title": "Unauthorized", "message": message}})
        try:
            with self._lock:
                return self._route(request)
        except Refusal as refusal:
            return refusal.reply

    def _route(self, request: Request) -> Reply:
        match request.method, request.path.strip("/").removesuffix(".json").split("/"):
            case "GET", ["v2.0", collection] if collection in self.objects:
                return Reply.of_json(200, {collection: self._list(collection, request.query)})
            case "GET", ["v2.0", collection, id] if collection in self.objects:
                return Reply.of_json(200, {collection[:-1]: self._find(collection, id)})
            case "PUT", ["v2.0", "floatingips", id]:
                return Reply.of_json(200, {"floatingip": self._update_floating_ip(id, request.json)})
            case "POST", ["v2.0", "ports"]:
                return Reply.of_json(201, {"port": self.add_port(**request.json["port"])})
            case "DELETE", ["v2.0", "ports", id]:
                self._delete_port(id)
                return Reply(204)
        raise Refusal(404, "HTTPNotFound", "The resource could not be found.")

    def _add(self, collection: str, fields: Object) -> Object:
        owner = fields.get("project_id", OWNER)
        added = {"id": str(uuid.uuid4()), "project_id": owner, "tenant_id": owner, "description": ""}
        added |= {"tags": [], **fields}
        with self._lock:
            self.objects[collection][added["id"]] = added
        return added

    def _find(self, collection: str, id: str) -> Object:
        if id not in self.objects[collection]:
            kind = NOT_FOUND[collection]
            raise Refusal(404, f"{kind}NotFound", f"{kind} {id} could not be found.")
        return self.objects[collection][id]

    def _list(self, collection: str, query: dict[str, list[str]]) -> list[Object]:
        """Different filters must all match; a repeated one matches any of its values."""
        shown = query.pop("fields", None)
        filters = {k: v for k, v in query.items() if k not in ("limit", "marker", "sort_key", "sort_dir")}

        def matches(value: Any, wanted: list[str]) -> bool:
            return str(value) in (map(str.capitalize, wanted) if isinstance(value, bool) else wanted)

        return [
            {key: value for key, value in item.items() if not shown or key in shown}
            for item in self.objects[collection].values()
            if all(matches(item.get(key), wanted) for key, wanted in filters.items())
        ]

    def _free_address(self, subnet_id: str) -> str:
        subnet = self._find("subnets", subnet_id)
        taken = {ip["ip_address"] for port in self.objects["ports"].values() for ip in port["fixed_ips"]}
        taken.add(subnet["gateway_ip"])
        return next(
            host for host in map(str, ipaddress.ip_network(subnet["cidr"]).hosts()) if host not in taken
        )

    def _delete_port(self, id: str) -> None:
        del self.objects["ports"][self._find("ports", id)["id"]]
        for floating in self._list("floatingips", {"port_id": [id]}):
            self._associate(self._find("floatingips", floating["id"]), None)

    def _update_floating_ip(self, id: str, body: Object) -> Object:
        floating = self._find("floatingips", id)
        if "floatingip" not in body:
            raise Refusal(400, "HTTPBadRequest", "Unable to find 'floatingip' in request body")
        changes = body["floatingip"]
        if unknown := ", ".join(sorted(changes.keys() - {"port_id", "fixed_ip_address", "description"})):
            raise Refusal(400, "HTTPBadRequest", f"Unrecognized attribute(s) '{unknown}'")
        if "port_id" in changes:
            self._associate(floating, changes["port_id"], changes.get("fixed_ip_address"))
        floating["description"] = changes.get("description", floating["description"])
        return floating

    def _associate(self, floating: Object, port_id: str | None, address: str | None = None) -> None:
        """Like Neutron, this takes the floating IP from another port without complaint."""
        if port_id is None:
            floating.update(port_id=None, fixed_ip_address=None, status="DOWN")
            return
        held = [ip["ip_address"] for ip in self._find("ports", port_id)["fixed_ips"]]
        fitting = [ip for ip in held if ":" not in ip and address in (None, ip)]
        if len(fitting) != 1:
            message = f"Bad floatingip request: port {port_id} has {len(fitting)} fitting IPv4 addresses."
            raise Refusal(400, "BadRequest", message)
        for other in self._list("floatingips", {"port_id": [port_id], "fixed_ip_address": fitting}):
            if other["id"] != floating["id"]:
                message = f"Fixed IP {fitting[0]} of port {port_id} already has a floating IP."
                raise Refusal(409, "FloatingIPPortAlreadyAssociated", message)
        floating.update(port_id=port_id, fixed_ip_address=fitting[0], status="ACTIVE")
