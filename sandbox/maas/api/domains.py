"""DNS domains."""

import re

from sandbox.maas.errors import Refusal
from sandbox.maas.forms import Errors
from sandbox.maas.model import Domain
from sandbox.maas.routing import Call, route
from sandbox.maas.store import Json


@route("GET", "domains/")
def list_domains(call: Call) -> list[Json]:
    return call.region.domains.json()


@route("GET", "domains/{key}/")
def read_domain(call: Call, key: str) -> Json:
    return call.region.domains.lookup(key).json()


@route("POST", "domains/", admin=True)
@route("PUT", "domains/{key}/", admin=True)
def save_domain(call: Call, key: str | None = None) -> Json:
    domains, errors = call.region.domains, Errors(call.form)
    domain = domains.lookup(key) if key else Domain()
    name = errors.required("name", domain.name).removesuffix(".")
    label = r"[a-zA-Z0-9]([-a-zA-Z0-9]{0,61}[a-zA-Z0-9])?"
    if name and (bad := [part for part in name.split(".") if not re.fullmatch(label, part)]):
        errors.add("name", "Domain name contains invalid characters.")
        errors.add("name", f"Label contains disallowed characters: {bad[0]!r}.")
    if domains.named(name) not in (None, domain):
        errors.add("name", "Domain with this Name already exists.")
    ttl = errors.integer("ttl", domain.ttl, least=0)
    errors.check()
    authoritative = call.form.flag("authoritative", domain.authoritative)
    domains.save(domain, name=name, ttl=ttl, authoritative=authoritative)
    first, _, rest = name.partition(".")
    if parent := domains.named(rest):  # a name that spells the new domain moves into it
        for resource in call.region.names.labelled(first, parent):
            call.region.names.rename(resource, "@", domain)
    return domain.json()


@route("POST", "domains/{key}/", "set_default", admin=True)
def set_default_domain(call: Call, key: str) -> Json:
    region = call.region
    domain = region.domains.lookup(key)
    region.default_domain.is_default = False
    region.default_domain = domain
    domain.is_default = True
    return domain.json()


@route("DELETE", "domains/{key}/", admin=True)
def delete_domain(call: Call, key: str) -> None:
    region = call.region
    domain = region.domains.lookup(key)
    if domain.is_default:
        raise Refusal(400, "This domain is the default domain, it cannot be deleted.")
    users = {
        "DNSResource": [f"name={name.name}" for name in region.names if name.domain is domain],
        "Node": [f"{n.system_id} ({n.hostname})" for n in region.nodes.values() if n.domain is domain],
    }
    for model, labels in users.items():
        if labels:
            raise Refusal(
                500,
                "(\"Cannot delete some instances of model 'Domain' because they are referenced through "
                f"protected foreign keys: '{model}.domain'.\", "
                f"{{{', '.join(f'<{model}: {label}>' for label in labels)}}})",
            )
    region.domains.remove(domain)
