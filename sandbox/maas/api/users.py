"""Users and their SSH keys."""

import base64
from dataclasses import dataclass

from sandbox.maas.errors import Refusal, conflict, created, invalid
from sandbox.maas.forms import Errors
from sandbox.maas.model import User, render
from sandbox.maas.region import Region, new_api_key
from sandbox.maas.routing import Call, route
from sandbox.maas.store import Json, Row, Table
from sandbox.server import Reply


@route("GET", "users/")
def list_users(call: Call) -> list[Json]:
    return sorted(call.region.users.json(), key=lambda user: user["username"])


@route("GET", "users/", "whoami")
def whoami(call: Call) -> Json:
    return call.user.json()


@route("GET", "users/{name}/")
def read_user(call: Call, name: str) -> Json:
    return call.region.users.called(name).json()


@route("POST", "users/", admin=True)
def create_user(call: Call) -> Json:
    name, email, _, superuser = map(call.form.require, ("username", "email", "password", "is_superuser"))
    if superuser not in ("0", "1"):
        raise Refusal(500, f"Not a valid Boolean value (0 or 1): {superuser!r}")
    if any(name == user.name or email == user.email for user in call.region.users):
        raise conflict(retry_after=call.region.since("3.2"))
    return call.region.users.add(User(name, email, superuser == "1", new_api_key())).json()


@route("DELETE", "users/{name}/", admin=True)
def delete_user(call: Call, name: str) -> None:
    region = call.region
    user = region.users.named(name)
    if user is call.user:
        raise Refusal(400, "An administrator cannot self-delete.")
    if user is None:
        return
    addresses = [address for address in region.addresses if address.owner is user]
    ranges = [ip_range for ip_range in region.ranges if ip_range.user is user]
    nodes = [node for node in region.nodes.values() if node.owner is user]
    if "transfer_resources_to" in call.query:
        heir = region.users.called(call.query.get("transfer_resources_to"))
        for address in addresses:
            address.owner = heir
        for ip_range in ranges:
            ip_range.user = heir
        for node in nodes:
            node.owner = heir
    else:
        counts = {"static IP address(es)": len(addresses), "IP range(s)": len(ranges), "node(s)": len(nodes)}
        if held := ", ".join(f"{count} {what}" for what, count in counts.items() if count):
            raise Refusal(400, f"User {name} cannot be deleted: {held} are still allocated")
    region.part(_keys).remove_where(lambda key: key.user is user)
    region.users.remove(user)


@dataclass(eq=False)
class SshKey(Row):
    user: User
    key: str

    def json(self) -> Json:
        return render(self, f"account/prefs/sshkeys/{self.id}/", "id key", keysource="")


def _keys(region: Region) -> Table[SshKey]:
    return Table("SSHKey")


def _is_public_key(line: str) -> bool:
    """A type, then base64 that begins with that type and holds more."""
    try:
        kind, encoded, *_ = line.split()
        blob = base64.b64decode(encoded, validate=True)
    except ValueError:
        return False
    header = len(kind).to_bytes(4, "big") + kind.encode()
    return blob.startswith(header) and len(blob) >= len(header) + 36


@route("GET", "account/prefs/sshkeys/")
def list_keys(call: Call) -> list[Json]:
    return [key.json() for key in call.region.part(_keys) if key.user is call.user]


@route("POST", "account/prefs/sshkeys/")
def add_key(call: Call) -> Reply:
    keys, errors, line = call.region.part(_keys), Errors(call.form), call.form.get("key")
    errors.required("key")
    errors.check()
    user = call.user
    if user.is_superuser and "user" in call.form:
        user = call.region.users.called(call.form.get("user"))
    if not _is_public_key(line):
        raise invalid("key", "Invalid SSH public key: Invalid value.")
    if any((key.user, key.key) == (user, line) for key in keys):
        raise invalid("__all__", "This key has already been added for this user.")
    return created({"id": keys.add(SshKey(user, line)).id, "key": line})


def _own_key(call: Call, key: str, verb: str) -> SshKey:
    found = call.region.part(_keys).numbered(key)
    if found.user is not call.user:
        raise Refusal(403, f"Can't {verb} a key you don't own.")
    return found


@route("GET", "account/prefs/sshkeys/{key}/")
def read_key(call: Call, key: str) -> Json:
    return _own_key(call, key, "get").json()


@route("DELETE", "account/prefs/sshkeys/{key}/")
def delete_key(call: Call, key: str) -> None:
    call.region.part(_keys).remove(_own_key(call, key, "delete"))
