"""`sshprefs`: the public keys of the API key's user, which MAAS installs on the machines that it deploys."""

import re
from collections.abc import Iterator
from typing import Annotated, Any

from saltinfra.core.plan import Obj, Path
from saltinfra.core.planning.item import Item
from saltinfra.core.spec import FIXED, KEY, Entry
from saltinfra.maas.maas_kind import MaasKind
from saltinfra.maas.session import MaasSession
from saltinfra.maas.step_keys import PROVISIONING

_PUBLIC = re.compile(r"((?:ssh|ecdsa|sk)-\S+)\s+([A-Za-z0-9+/]+=*)([ \t].*)?")


def type_and_body(key: Any) -> tuple[str, str] | None:
    found = _PUBLIC.fullmatch(key.strip()) if isinstance(key, str) else None
    return (found[1], found[2]) if found else None


def label_of(key: Any) -> str | None:
    """The key's type and its last characters, since a whole key is too long for a path."""
    parts = type_and_body(key)
    return parts and f"{parts[0]} ...{parts[1][-20:]}"


def labelled(keys: Any) -> Any:
    """Turns a list of keys, or a text with one on each line, into a mapping from labels to entries."""
    if isinstance(keys, str):
        lines = filter(str.strip, keys.splitlines())
        keys = [line for line in lines if not line.lstrip().startswith("#")] or None
    if isinstance(keys, dict):
        return {label: {"key": key} if isinstance(key, str) else key for label, key in keys.items()}
    if not isinstance(keys, list):
        return keys
    entries: Obj = {}
    for index, key in enumerate(keys):
        if key not in (None, ""):
            entry = key if isinstance(key, dict) else {"key": key}
            label = label_of(entry.get("key")) or str(index)
            is_repeat = entries.get(label, entry).get("absent") == entry.get("absent")
            entries.setdefault(label if is_repeat else str(index), entry)
    return entries if entries or not keys else None


class SshKey(Entry):
    """Written as an item of a list: the key alone, or these keys. `absent: true` deletes the key."""

    key: Annotated[str | None, KEY, FIXED] = None
    """Type, body and comment. The comment is not compared."""

    def problems(self) -> Iterator[tuple[Path, str]]:
        # The value is not shown: it may be a private key.
        if not (type_and_body(self.key) or (self.id and self.key is None)):
            yield (), "should be a public key on one line, such as 'ssh-ed25519 AAAAC3Nz... me@host'"


class SshKeys(MaasKind[SshKey]):
    """The public keys of the API key's user. A key is found whatever its comment."""

    noun = "sshkey"
    title = "SSH key"
    example = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f: {}"
    spec = SshKey
    place = ("region", "sshprefs")
    endpoint = "account/prefs/sshkeys/"
    required = ("key",)
    key_is_name = False
    gives = (PROVISIONING,)

    @classmethod
    def locate(cls, service: MaasSession, name: str, arguments: Obj) -> tuple[str, Obj]:
        """Without `key`, the name is the key."""
        if "key" in arguments or "id" in arguments:
            return name, arguments
        return label_of(name) or "key", arguments | {"key": name}

    def listing(self) -> list[Obj]:
        """MAAS holds a key once for each comment. The oldest is listed, with all as its `copies`."""
        copies: dict[Any, list[Obj]] = {}
        for obj in sorted(super().listing(), key=lambda obj: obj["id"]):
            copies.setdefault(self.identity(obj), []).append(obj)
        return [same[0] | {"copies": same} for same in copies.values()]

    def name_of(self, obj: Obj) -> str:
        return label_of(obj["key"]) or self.collection.id_of(obj)

    def identity(self, obj: Obj) -> tuple[str, ...]:
        return tuple(obj["key"].split()[:2])

    def identity_of(self, item: Item[SshKey]) -> tuple[str, str] | None:
        return type_and_body(item.declared.key)

    def observe(self, obj: Obj) -> Obj:
        return {"key": " ".join(obj["key"].split())}

    def desired(self, item: Item[SshKey]) -> Obj:
        return {"key": " ".join(item.spec.key.split())} if item.spec.key else {}

    def same(self, key: str, held: Any, wanted: Any) -> bool:
        return type_and_body(held) == type_and_body(wanted)

    def delete(self, item: Item[SshKey]) -> None:
        for copy in reversed(item.obj["copies"]):
            self.client.delete(self.url_of(copy))

    def export(self, globs: list[str] | None = None) -> Any:
        return [entry["key"] for entry in super().export(globs).values()]
