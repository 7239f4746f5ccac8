"""DNS names (`dnsresources`) and their other records (`dnsresourcerecords`)."""

import re

from sandbox.maas.errors import Refusal, invalid
from sandbox.maas.forms import IP, Errors, Fields, parse_ip
from sandbox.maas.model import API, Address, Alloc, DnsRecord, DnsResource, Domain, Node
from sandbox.maas.region import Region
from sandbox.maas.routing import Call, route
from sandbox.maas.store import Json

_LABEL = r"[a-zA-Z0-9_]([-a-zA-Z0-9_]{0,61}[a-zA-Z0-9])?"
_HOST = rf"{_LABEL}(\.{_LABEL})*\.?"
_NO_COMPANY = "CNAME records for a name cannot coexist with non-CNAME records."
# Each type's pattern, and the refusal.
_RRDATA = {
    "SSHFP": (r"\d+\s+\d+\s+\S+", "Invalid SSHFP: Should be '<algorithm> <fptype> <fingerprint>'."),
    "CNAME": (_HOST, "Invalid CNAME: Should be '<server>'."),
    "SRV": (
        rf"(\d{{1,5}}\s+){{3}}({_HOST}|\.)",
        "Invalid SRV: Should be '<priority> <weight> <port> <server>'."
        " Range for priority, weight, and port are 0-65536.",
    ),
    "TXT": (r"(?s).+", ""),
    "NS": (_HOST, "Invalid NS: Should be '<server>'."),
    "MX": (
        rf"\d{{1,5}}\s+{_HOST}",
        "Invalid MX: Should be '<preference> <server>'. Range for preference is 0-65535.",
    ),
}


def split_fqdn(region: Region, fqdn: str) -> tuple[str, Domain]:
    """A domain's own name is `@` in it; any other is one label and a domain."""
    if domain := region.domains.named(fqdn):
        return "@", domain
    label, _, rest = fqdn.partition(".")
    if not re.fullmatch(_LABEL, label):
        raise Refusal(500, "cannot unpack non-iterable NoneType object")
    return label, region.domains.called(rest) if rest else region.default_domain


def check_label(label: str) -> None:
    if not re.fullmatch(rf"@|\*|{_LABEL}|_{_LABEL}\._{_LABEL}", label):
        raise invalid("__all__", f"Invalid dnsresource name: {label}.")


def _place(call: Call, old: DnsResource | None = None) -> tuple[str, Domain]:
    """The label and domain that a form names."""
    form, errors = call.form, Errors(call.form)
    if "fqdn" in form and "name" not in form:
        if "domain" in form:
            raise Refusal(500, "'name'")
        return split_fqdn(call.region, form.get("fqdn"))
    current = old.domain if old else None
    domain = call.region.domains.lookup(form.get("domain")) if form.get("domain") else current
    label = errors.required("name", old.name if old else "")
    if domain is None:
        errors.required("domain")
    errors.check()
    check_label(label)
    return label, errors.checked(domain)


def _filter(region: Region, query: Fields) -> tuple[str, Domain | None]:
    if "fqdn" in query:
        return split_fqdn(region, query.get("fqdn"))
    return query.get("name"), region.domains.lookup(query.get("domain")) if "domain" in query else None


def _matching(region: Region, label: str, domain: Domain | None) -> list[DnsResource]:
    names = region.names.labelled(label) if label else region.names
    return sorted((n for n in names if domain in (None, n.domain)), key=lambda n: (n.domain.id, n.name, n.id))


def _node_name_json(node: Node) -> Json:
    """The name that a node has without a dnsresource."""
    records = [
        {
            "system_id": node.system_id,
            "node_type": node.node_type,
            "user_id": None,
            "dnsresource_id": None,
            "dnsdata_id": None,
            "ttl": None,
            "rrtype": "A" if link.ip.version == 4 else "AAAA",
            "rrdata": str(link.ip),
        }
        for nic in node.nics()
        for link in nic.links
        if link.ip
    ]
    return {
        "id": -1,
        "fqdn": node.fqdn,
        "address_ttl": None,
        "ip_addresses": None,
        "resource_records": records,
        "resource_uri": f"{API}dnsresources/-1/",
    }


@route("GET", "dnsresources/")
def list_names(call: Call) -> list[Json]:
    region = call.region
    label, domain = _filter(region, call.query)
    rrtype = call.query.get("rrtype").upper()
    found = [
        name.json()
        for name in _matching(region, label, domain)
        if not rrtype or any(record.rrtype == rrtype for record in name.records)
    ]
    if call.query.switch("all"):
        nodes = (n for n in region.nodes.values() if domain in (None, n.domain) and label in ("", n.hostname))
        found += [name for name in map(_node_name_json, nodes) if name["resource_records"]]
    return found


@route("GET", "dnsresources/{key}/")
def read_name(call: Call, key: str) -> Json:
    return call.region.names.numbered(key).json()


def _ips(value: str) -> list[IP]:
    ips = {item: parse_ip(item) for item in value.split()}
    if bad := next((item for item, ip in ips.items() if ip is None), None):
        raise Refusal(500, f"failed to detect a valid IP address from {bad!r}")
    return [ip for ip in ips.values() if ip]


@route("POST", "dnsresources/", admin=True)
@route("PUT", "dnsresources/{key}/", admin=True)
def save_name(call: Call, key: str | None = None) -> Json:
    region, names, errors = call.region, call.region.names, Errors(call.form)
    old = names.numbered(key) if key else None
    label, domain = _place(call, old)
    ips = _ips(call.form.get("ip_addresses"))
    ttl = errors.integer("address_ttl", old.address_ttl if old else None, least=0)
    if any(other is not old for other in names.labelled(label, domain)):
        errors.add("__all__", "Labels must be unique within their zone.")
    if ips and old and any(record.rrtype == "CNAME" for record in old.records):
        errors.add("__all__", "Cannot add address: CNAME present.")
    errors.check()
    name = old or names.add(DnsResource(label, domain))
    names.rename(name, label, domain)
    name.address_ttl = ttl
    if "ip_addresses" in call.form:
        for address in list(name.addresses):  # one that is dropped stays reserved
            names.unlink(name, address)
        for ip in ips:
            new = Address(Alloc.USER_RESERVED, region.subnet_of(ip), ip, call.user)
            names.link(name, region.addresses.at(ip) or region.addresses.add(new))
    else:  # MAAS's own mistake: it fills the field in from the name, and reads only the last value
        for address in name.addresses[:-1]:
            names.unlink(name, address)
    return name.json()


@route("DELETE", "dnsresources/{key}/", admin=True)
def delete_name(call: Call, key: str) -> None:
    name = call.region.names.numbered(key)
    addresses = list(name.addresses)
    call.region.names.remove(name)
    for address in addresses:
        if address.alloc_type is Alloc.USER_RESERVED and not address.names:
            call.region.addresses.remove(address)


def _record_values(call: Call, name: DnsResource, old: DnsRecord | None) -> Json:
    errors = Errors(call.form)
    rrtype = errors.required("rrtype", old.rrtype if old else "").upper()
    rrdata = errors.required("rrdata", old.rrdata if old else "")
    ttl = errors.integer("ttl", old.ttl if old else None, least=0)
    if rrtype and rrtype not in _RRDATA:
        errors.add("rrtype", f"{rrtype} is not one of {' '.join(_RRDATA)}.")
    errors.check()
    pattern, refusal = _RRDATA[rrtype]
    if not re.fullmatch(pattern, rrdata):
        raise invalid("__all__", refusal)
    others = {record.rrtype for record in name.records if record is not old}
    if rrtype == "CNAME" and "CNAME" in others:
        raise invalid("__all__", "Only one CNAME can be associated with a name.")
    if "CNAME" in others or (rrtype == "CNAME" and (others or name.addresses)):
        raise invalid("__all__", _NO_COMPANY)
    return {"rrtype": rrtype, "rrdata": rrdata, "ttl": ttl}


@route("POST", "dnsresourcerecords/", admin=True)
def create_record(call: Call) -> Json:
    names = call.region.names
    label, domain = _place(call)
    name = next(iter(names.labelled(label, domain)), None) or DnsResource(label, domain)
    values = _record_values(call, name, None)
    return names.add_record(DnsRecord(names.save(name), **values)).json()


@route("PUT", "dnsresourcerecords/{key}/", admin=True)
def update_record(call: Call, key: str) -> Json:
    records = call.region.names.records
    record = records.numbered(key)
    return records.save(record, **_record_values(call, record.resource, record)).json()


@route("GET", "dnsresourcerecords/")
def list_records(call: Call) -> list[Json]:
    rrtype = call.query.get("rrtype").upper()
    names = _matching(call.region, *_filter(call.region, call.query))
    return [record.json() for name in names for record in name.records if rrtype in ("", record.rrtype)]


@route("GET", "dnsresourcerecords/{key}/")
def read_record(call: Call, key: str) -> Json:
    return call.region.names.records.numbered(key).json()


@route("DELETE", "dnsresourcerecords/{key}/", admin=True)
def delete_record(call: Call, key: str) -> None:
    names = call.region.names
    record = names.records.numbered(key)
    names.remove_record(record)
    names.remove_if_empty(record.resource)
