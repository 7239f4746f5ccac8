"""Sending a custom image's file in chunks. MAAS appends whatever comes, so the offset must be right."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.plan import Obj
from saltinfra.maas.images.importing import RESOURCES
from saltinfra.maas.session import MaasSession

log = logging.getLogger(__name__)

CHUNK = 4 * 2**20
SPOILT = ("Too much data received", "does not match given SHA256")


def chunks(file: str, offset: int = 0) -> Iterator[bytes]:
    try:
        with open(file, "rb") as stream:
            stream.seek(offset)
            while chunk := stream.read(CHUNK):
                yield chunk
    except OSError as error:
        raise InfraError(f"cannot read {file} on this minion: {error.strerror}") from None


def newest_file(image: Obj) -> Obj:
    """The newest version's file, with that version's `progress`: up to 3.4, its own is no percentage."""
    sets = image.get("sets", {})
    newest = max(sets, key=lambda name: (name[:8], len(name), name), default=None)  # 20260131, 20260131.1
    file: Obj = next(iter(sets[newest]["files"].values()), {}) if newest else {}
    return file and file | {"progress": 100 if file["complete"] else sets[newest]["progress"]}


@dataclass
class Transfer:
    maas: MaasSession
    file: str
    announcement: Obj  # the form that starts a version; it has the file's `sha256` and `size`

    def run(self, image: Obj, resumes: bool) -> Obj:
        """Returns the image as it was last read."""
        image = image if resumes else self._announce()
        is_fresh = not newest_file(image)["progress"]
        try:
            return self._send(image)
        except InfraError as error:
            if is_fresh or not any(reason in str(error) for reason in SPOILT):
                raise
        # Up to 3.4, MAAS keeps the wrong bytes for as long as the image has their digest.
        self._announce(sha256="0" * 64, size=1)
        return self._send(self._announce())

    def _announce(self, **instead: object) -> Obj:
        image: Obj = self.maas.client.post(RESOURCES, self.announcement | instead)
        return image

    def _send(self, image: Obj) -> Obj:
        """The reply to a chunk is only "OK", so the next one waits until MAAS shows that it has more."""
        client, size, held = self.maas.client, self.announcement["size"], newest_file(image)
        if held["complete"]:  # MAAS has the same content under another name
            return image
        path, offset = held["upload_uri"].partition("/api/2.0/")[2], self._received(held)
        for chunk in chunks(self.file, offset):
            client.request("PUT", path, {}, data=chunk, headers={"Content-Type": "application/octet-stream"})
            image = client.get(f"{RESOURCES}{image['id']}/")
            if newest_file(image)["progress"] <= held["progress"]:
                raise InfraError(
                    "a chunk was answered, but MAAS does not have it; did a proxy answer?", Failure.LOST
                )
            held, before, offset = newest_file(image), offset, offset + len(chunk)
            if 20 * offset // size > 20 * before // size:
                log.info("uploading %s: %d%% of %d MB", image["name"], 100 * offset // size, size // 10**6)
        return image

    def _received(self, held: Obj) -> int:
        """From 3.5, `progress` is a share of the copies that all region controllers are to have."""
        is_copied = held["progress"] and self.maas.client.version >= (3, 5)
        copies = len(self.maas.read("regioncontrollers/")) if is_copied else 1
        return round(float(held["progress"] * held["size"] * copies / 100))
