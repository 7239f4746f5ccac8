from saltinfra.core.spec import Entry
from saltinfra.maas.kind import MaasKind


class Domain(Entry):
    ttl: int | None = None
    authoritative: bool = True


class Domains(MaasKind[Domain]):
    noun = "domain"
    spec = Domain
    place = ("region", "domains")
    endpoint = "domains/"
