"""The requests that turn one storage into another, in an order that MAAS accepts."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.http import segment
from saltinfra.core.plan import Change, Obj
from saltinfra.maas.deletion import delete_surely
from saltinfra.maas.machines.lookup import read_machine
from saltinfra.maas.session import MaasSession
from saltinfra.maas.storage.live import maas_number, node_path
from saltinfra.maas.storage.model import (
    BCACHE,
    CACHE_SET,
    GROUP,
    OTHER,
    PARTITION,
    RAID,
    VOLUME,
    Filesystem,
    Key,
    Piece,
    Storage,
    cache_fields,
    fields_of,
    filesystem_fields,
    name_of,
)
from saltinfra.maas.storage.tags import own_tags, tag_fields


@dataclass
class Write:
    changes: list[Change]  # the path of each is its piece's key, or empty for the layout itself
    send: Callable[[], object]
    is_done: Callable[[Storage], bool]  # asked of the storage as it is after a failed `send`


class StorageRequests:
    def __init__(self, maas: MaasSession, live: Storage, wanted: Storage) -> None:
        self._maas, self._live, self._wanted = maas, live, wanted
        self._node = node_path(live.machine)
        self._kept = {key: live.pieces[key] for key, piece in wanted.pieces.items() if piece.obj is not None}
        self._made: dict[Key, int] = {}  # the ids of new pieces, as the run learns them
        self._filesystems: dict[Key, Filesystem | None] = {}  # as planned so far, where not as read

    def __iter__(self) -> Iterator[Write]:
        """First the deletions, from the top of each stack down; then the creations, from the disks up."""
        doomed = [piece for piece in reversed(self._live.bottom_up()) if piece.key not in self._kept]
        if any(piece.kind == OTHER for piece in doomed):
            yield self._wipe(doomed)
        else:
            yield from self._spares("remove")
            yield from self._bcache_updates(is_set_new=False)
            yield from map(self._delete, doomed)
            yield from self._releases()
        if self._wanted.boot and self._wanted.boot != self._live.boot:
            yield self._choose_boot_disk(self._wanted.boot)
        new_spares = {write.changes[0].path: write for write in self._spares("add")}
        for piece in self._wanted.pieces.values():
            if piece.key not in self._kept:
                if piece.kind == BCACHE and piece.on[0] in new_spares:
                    yield new_spares.pop(piece.on[0])  # it takes the RAID's size, which a spare can change
                yield self._create(piece)
        yield from new_spares.values()
        yield from self._bcache_updates(is_set_new=True)
        for piece in self._wanted.pieces.values():
            yield from self._fill(piece)
            yield from self._tags(piece)

    def _id(self, key: Key) -> int:
        return int((self._kept[key].obj or {})["id"]) if key in self._kept else self._made[key]

    def _url(self, key: Key) -> str:
        if self._wanted.pieces[key].kind == PARTITION:
            return f"{self._url(key[:1])}partition/{self._id(key)}"
        return f"{self._node}blockdevices/{self._id(key)}/"

    def _post(self, key: Key, op: str, form: Obj | None = None) -> None:
        self._maas.client.post(self._url(key), form, op=op)

    def _member_form(self, keys: tuple[Key, ...], devices: str, partitions: str) -> Obj:
        return {
            devices: [self._id(key) for key in keys if len(key) == 1],
            partitions: [self._id(key) for key in keys if len(key) > 1],
        }

    def _wipe(self, doomed: list[Piece]) -> Write:
        """Blanks all disks, which is the only way to remove a datastore."""
        if any(piece.on for piece in self._kept.values()):
            raise InfraError(
                "a datastore or a volume without a group is in the way;"
                " only `type: custom`, which starts from empty disks, removes those"
            )
        cleared = [piece for piece in self._kept.values() if piece.filesystem]
        changes = [_removal(piece) for piece in doomed]
        changes += [Change(p.key, p.kind, "unformat", _held(p), dict.fromkeys(_held(p))) for p in cleared]
        self._kept = {key: replace(piece, filesystem=None) for key, piece in self._kept.items()}
        url, form = f"machines/{segment(self._live.machine['system_id'])}/", {"storage_layout": "blank"}
        send = partial(self._maas.client.post, url, form, op="set_storage_layout")
        return Write(changes, send, lambda now: now.is_blank)

    def _delete(self, piece: Piece) -> Write:
        obj = piece.obj or {}
        url = {
            PARTITION: f"blockdevices/{obj.get('device_id')}/partition/{obj['id']}",
            VOLUME: f"blockdevices/{obj['id']}/",
            RAID: f"raid/{piece.own_id}/",
            BCACHE: f"bcache/{piece.own_id}/",
            CACHE_SET: f"bcache-cache-set/{obj['id']}/",
            GROUP: f"volume-group/{obj['id']}/",
        }[piece.kind]

        def is_gone(now: Storage) -> bool:
            return all((other.obj or {})["id"] != obj["id"] for other in now.of_kind(piece.kind))

        # A layout that is being rebuilt has no requests to spare for reading each deletion back.
        client, only_deletes = self._maas.client, self._wanted.pieces.keys() <= self._kept.keys()
        delete = partial(delete_surely, client) if only_deletes else client.delete
        return Write([_removal(piece)], lambda: delete(self._node + url), is_gone)

    def _create(self, piece: Piece) -> Write:
        def send() -> None:
            try:
                made = self._send_creation(piece)
            except InfraError as error:
                if error.status == 400:  # as when another run has just taken the room or the members
                    error.failure = Failure.STALE
                raise
            self._made[piece.key] = made.get("virtual_device", made)["id"]

        def adopt(now: Storage) -> bool:
            found = now.pieces.get(piece.key)
            if is_there := bool(found and found.shape == piece.shape):
                self._made[piece.key] = (now.pieces[piece.key].obj or {})["id"]
            return is_there

        return Write([Change(piece.key, piece.kind, "create", None, fields_of(piece))], send, adopt)

    def _send_creation(self, piece: Piece) -> Any:
        client = self._maas.client
        if piece.kind == PARTITION:
            return self._add_partition(piece)
        if piece.kind == VOLUME:
            url = f"{self._node}volume-group/{self._id(piece.on[0])}/"
            return client.post(url, {"name": piece.key[-1], "size": piece.size}, op="create_logical_volume")
        member = "partition" if self._wanted.pieces[piece.on[0]].kind == PARTITION else "device"
        if piece.kind == CACHE_SET:
            return client.post(f"{self._node}bcache-cache-sets/", {f"cache_{member}": self._id(piece.on[0])})
        if piece.kind == BCACHE:
            backing = {"name": piece.name, f"backing_{member}": self._id(piece.on[0])}
            return client.post(f"{self._node}bcaches/", backing | self._cache_form(piece))
        form = {"name": piece.name} | self._member_form(piece.on, "block_devices", "partitions")
        if piece.kind == GROUP:
            return client.post(f"{self._node}volume-groups/", form)
        form |= self._member_form(piece.spares, "spare_devices", "spare_partitions")
        return client.post(f"{self._node}raids/", form | {"level": f"raid-{piece.level}"})

    def _add_partition(self, piece: Piece) -> Any:
        """If another run has just added a partition at this position, this run deletes its own again."""
        client, device = self._maas.client, self._url(piece.on[0])
        made = client.post(f"{device}partitions/", {"size": piece.size, "bootable": piece.bootable})
        position = int(piece.key[-1].removeprefix("part"))
        if maas_number(made) > position + self._wanted.has_bios_partition(self._wanted.pieces[piece.on[0]]):
            earlier = [other for other in client.get(f"{device}partitions/") if other["id"] < made["id"]]
            if len(earlier) >= position:
                client.delete(f"{device}partition/{made['id']}")
                raise InfraError(f"someone else has just made `{piece.name}`", Failure.STALE)
        return made

    def _choose_boot_disk(self, key: Key) -> Write:
        old, new = ({"bootable_device": disk and name_of(disk)} for disk in (self._live.boot, key))

        def send() -> None:
            self._post(key, "set_boot_disk")  # the answer is plain text, which proves nothing
            if Storage(read_machine(self._maas, self._live.machine["system_id"])).boot != key:
                raise InfraError(
                    f"answered with success, yet `{name_of(key)}` is not the boot disk;"
                    " is a proxy in the way?",
                    Failure.LOST,
                )

        return Write([Change((), "boot_disk", "set", old, new)], send, lambda now: now.boot == key)

    def _spares(self, verb: str) -> Iterator[Write]:
        """The writes by which the RAIDs that stay `add` or `remove` spares."""
        for key, old in self._kept.items():
            new = self._wanted.pieces[key]
            staying = {spare for spare in old.spares if spare in new.spares and spare in self._kept}
            if moving := tuple(s for s in (old if verb == "remove" else new).spares if s not in staying):
                before, after = (old.spares, staying) if verb == "remove" else (staying, new.spares)
                yield self._move_spares(old, verb, moving, set(before), set(after))

    def _move_spares(
        self, raid: Piece, verb: str, moving: tuple[Key, ...], before: set[Key], after: set[Key]
    ) -> Write:
        def send() -> None:
            form: Obj = {}
            for key in moving:
                known = (self._live.pieces[key].obj or {})["id"] if verb == "remove" else self._id(key)
                field = f"{verb}_spare_{'devices' if len(key) == 1 else 'partitions'}"
                form.setdefault(field, []).append(known)
            self._maas.client.put(f"{self._node}raid/{raid.own_id}/", form)

        old: Obj = {"spares": sorted(map(name_of, before))}
        new: Obj = {"spares": sorted(map(name_of, after))}
        wanted = self._wanted.pieces[raid.key]
        if after == set(wanted.spares) and wanted.size != raid.size:  # MAAS sizes it by its smallest device
            old["size"], new["size"] = raid.size, wanted.size
        return Write(
            [Change(raid.key, RAID, "update", old, new)],
            send,
            lambda now: raid.key in now.pieces and set(now.pieces[raid.key].spares) == after,
        )

    def _cache_form(self, bcache: Piece) -> Obj:
        return {"cache_set": self._id(bcache.cache or ()), "cache_mode": bcache.cache_mode}

    def _bcache_updates(self, is_set_new: bool) -> Iterator[Write]:
        """A bcache moves to an existing set before any deletion, and to a new set once that is made."""
        for new in self._wanted.of_kind(BCACHE):
            old = self._kept.get(new.key)
            if old and cache_fields(old) != cache_fields(new) and (new.cache not in self._kept) == is_set_new:
                yield self._update_bcache(old, new)

    def _update_bcache(self, old: Piece, new: Piece) -> Write:
        before, after = cache_fields(old), cache_fields(new)
        return Write(
            [Change(new.key, BCACHE, "update", *_differing(before, after))],
            lambda: self._maas.client.put(f"{self._node}bcache/{old.own_id}/", self._cache_form(new)),
            lambda now: new.key in now.pieces and cache_fields(now.pieces[new.key]) == after,
        )

    def _tags(self, piece: Piece) -> Iterator[Write]:
        """MAAS takes one tag in each request."""
        held = self._kept[piece.key].tags if piece.key in self._kept else frozenset()
        for tag in (*sorted(piece.tags - held), *sorted(held - piece.tags)):
            yield self._tag_write(replace(piece, tags=held), tag)
            held ^= {tag}

    def _tag_write(self, piece: Piece, tag: str) -> Write:
        """Adds the tag if the piece lacks it, and otherwise removes it."""
        is_added, before = tag not in piece.tags, own_tags(piece)
        return Write(
            [Change(piece.key, piece.kind, "update", {"tags": before}, {"tags": sorted({*before} ^ {tag})})],
            partial(self._post, piece.key, "add_tag" if is_added else "remove_tag", {"tag": tag}),
            lambda now: piece.key in now.pieces and (tag in now.pieces[piece.key].tags) == is_added,
        )

    def _releases(self) -> Iterator[Write]:
        """Unmounts and unformats the pieces that stay, where they are not to keep what they have."""
        takers = {piece.mounted_at: piece.key for piece in self._wanted.pieces.values() if piece.mounted_at}
        for key, old in self._kept.items():
            held, wanted = old.filesystem, self._wanted.pieces[key].filesystem
            if not held or held == wanted:
                continue
            is_needed_elsewhere = takers.get(old.mounted_at or "", key) != key
            if held.mount and (is_needed_elsewhere or not wanted or not wanted.mount):
                yield self._filesystem_write(key, "unmount", replace(held, mount="", mount_options=""))
            if not wanted:
                yield self._filesystem_write(key, "unformat", None)

    def _fill(self, piece: Piece) -> Iterator[Write]:
        if not (wanted := piece.filesystem):
            return
        held = self._so_far(piece.key).filesystem
        if not held or (held.type, held.label) != (wanted.type, wanted.label):
            held = Filesystem(wanted.type, wanted.label)  # formatting drops the mount
            yield self._filesystem_write(piece.key, "format", held, fstype=held.type, label=held.label)
        if held != wanted:
            form = {
                "mount_point": wanted.mount if piece.mounted_at else "",
                "mount_options": wanted.mount_options,
            }
            yield self._filesystem_write(piece.key, "mount", wanted, **form)

    def _so_far(self, key: Key) -> Piece:
        """The piece as the writes yielded so far leave it."""
        held = self._filesystems.get(key, self._kept[key].filesystem if key in self._kept else None)
        return replace(self._wanted.pieces[key], filesystem=held)

    def _filesystem_write(self, key: Key, op: str, result: Filesystem | None, **form: str) -> Write:
        piece = self._so_far(key)
        before, after = filesystem_fields(piece), filesystem_fields(replace(piece, filesystem=result))
        old, new = _differing(before, after)
        self._filesystems[key] = result
        return Write(
            [Change(key, piece.kind, op, old, new)],
            partial(self._post, key, op, {field: value for field, value in form.items() if value}),
            lambda now: key in now.pieces and now.pieces[key].filesystem == result,
        )


def _differing(before: Obj, after: Obj) -> tuple[Obj, Obj]:
    keys = [key for key in before if before[key] != after[key]]
    return {key: before[key] for key in keys}, {key: after[key] for key in keys}


def _held(piece: Piece) -> Obj:
    return {field: value for field, value in filesystem_fields(piece).items() if value}


def _removal(piece: Piece) -> Change:
    return Change(piece.key, piece.kind, "delete", fields_of(piece) | _held(piece) | tag_fields(piece), None)
