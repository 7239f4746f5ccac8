"""The keys of listeners and pools that name a certificate. Without such a key, nothing here reads."""

from collections.abc import Iterator
from typing import Any

from saltinfra.core.errors import InfraError
from saltinfra.core.plan import Obj, Path
from saltinfra.core.planning.item import Difference, Item
from saltinfra.core.spec import Entry
from saltinfra.octavia.certificates.barbican import secret_id
from saltinfra.octavia.certificates.kind import Certificates
from saltinfra.octavia.names import unless_hidden
from saltinfra.octavia.session import OctaviaSession
from saltinfra.octavia.tls import AUTHORITY_KEYS, CERTIFICATE_KEYS


def listed(value: str | list[str] | None) -> list[str]:
    return [value] if isinstance(value, str) and value else list(value or ())


class References:
    """The server holds a secret's reference where the pillar has a name."""

    def __init__(self, service: OctaviaSession) -> None:
        self._kind = service.kind(Certificates)

    def same(self, key: str, held: Any, wanted: Any) -> bool:
        found = [self._find(key, name) for name in listed(wanted)]
        ids = {item.obj["id"] if (item.live or {}).get("version") == v else None for item, v in found}
        return ids == set(map(secret_id, listed(held)))

    def refs(self, values: Obj) -> Obj:
        """For a request, once the certificates are stored."""
        return _mapped(values, lambda key, name: self._find(key, name)[0].obj["secret_ref"])

    def with_versions(self, change: Difference) -> tuple[Obj, Obj]:
        """The old and the new values, with each certificate as `NAME (VERSION)`."""
        old = _mapped(change.old, lambda _, ref: self._held(ref))
        new = _mapped(change.new, lambda key, name: f"{name} ({self._find(key, name)[1]})")
        return change.old | old, change.new | new

    def needed(self, item: Item[Any], change: Difference) -> list[Path]:
        """The certificates that a write waits for. So does the deletion that a replacement begins with."""
        new = item.successor if item.is_replaced else item if change.action == "create" else None
        names = _names_within(new.spec) if new else _names_in(change.values)
        return [self._kind.collection.path_of(name) for name in names]

    def _find(self, key: str, name: str) -> tuple[Item[Any], str]:
        """The certificate, and its version after the run."""
        item = self._kind.collection.find(name)
        if item.name != name:  # an id lasts only until the next renewal
            raise InfraError(f"`{key}` takes a certificate's name; write `{item.name}`")
        try:
            after = self._kind.after_run(item)
        except InfraError as error:
            raise InfraError(
                f"`{key}` names `{name}`, which cannot be used: {error}", error.failure
            ) from None
        if after["has_key"] and key in AUTHORITY_KEYS:
            raise InfraError(f"`{key}` takes a CA's certificate without a key, and `{name}` has one")
        if not after["has_key"] and key not in AUTHORITY_KEYS:
            raise InfraError(f"`{key}` takes a certificate with its `private_key`, and `{name}` has none")
        return item, after["version"]

    def _held(self, ref: str) -> str:
        with unless_hidden():
            for secret in self._kind.secrets():
                if secret["id"] == secret_id(ref):
                    return f"{secret['name']} ({secret['version']})"
        return ref


def _mapped(values: Obj, convert: Any) -> Obj:
    """The keys that name certificates, with `convert(key, text)` in place of each text."""
    return {
        key: sorted(convert(key, it) for it in value) if isinstance(value, list) else convert(key, value)
        for key, value in values.items()
        if key in CERTIFICATE_KEYS and value
    }


def _names_in(values: Obj) -> Iterator[str]:
    return (name for key in CERTIFICATE_KEYS for name in listed(values.get(key)))


def _names_within(entry: Entry) -> Iterator[str]:
    """A new load balancer's request holds its listeners and pools."""
    if not entry.absent:
        yield from _names_in(fields := vars(entry))
        for child in (*fields.get("listeners", {}).values(), *fields.get("pools", {}).values()):
            yield from _names_within(child)
