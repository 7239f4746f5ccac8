"""Boot sources, what they offer, and the images that a region holds."""

from __future__ import annotations

import base64
import hashlib
from dataclasses import dataclass, field
from datetime import datetime, timezone

from sandbox.maas.errors import Refusal
from sandbox.maas.jobs import Jobs
from sandbox.maas.model import API, Rack, iso_time, render
from sandbox.maas.store import Json, Row, Table

UBUNTU = {"xenial": "16.04", "bionic": "18.04", "focal": "20.04", "jammy": "22.04", "noble": "24.04"}


def subarches(release: str) -> list[str]:
    kernels = [f"ga-{version}" for version in UBUNTU.values() if version <= UBUNTU.get(release, "")]
    return ["generic", *(f"hwe-{letter}" for letter in "pqrstuvw" if kernels), *kernels]


@dataclass(eq=False)
class BootSource(Row):
    url: str = ""
    keyring_filename: str = ""
    keyring_data: bytes = b""
    cached: bool = False  # whether its catalogue has been read
    extras: Json = field(default_factory=dict)  # the fields of MAAS 3.8
    created: datetime = field(default_factory=lambda: datetime.now(timezone.utc))
    updated: datetime = field(default_factory=lambda: datetime.now(timezone.utc))

    def json(self) -> Json:
        return render(
            self,
            f"boot-sources/{self.id}/",
            "id url keyring_filename",
            keyring_data=base64.b64encode(self.keyring_data).decode(),
            created=iso_time(self.created),
            updated=iso_time(self.updated),
            **self.extras,
        )


@dataclass(eq=False)
class Selection(Row):
    source: BootSource
    os: str = ""
    release: str = ""
    arches: list[str] = field(default_factory=list)
    subarches: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)

    def json(self) -> Json:
        path = f"boot-sources/{self.source.id}/selections/{self.id}/"
        return render(self, path, "id os release arches subarches labels", boot_source_id=self.source.id)


@dataclass(eq=False)
class BootFile(Row):
    """Only the digest of the content is kept, so a file of any size takes no memory."""

    filename: str
    filetype: str
    sha256: str
    size: int
    received: int = 0
    digest: hashlib._Hash = field(default_factory=hashlib.sha256)

    @property
    def complete(self) -> bool:
        return self.received == self.size

    def append(self, chunk: bytes, in_database: bool = False) -> None:
        """Up to MAAS 3.4 files are in the database, where a refusal undoes the last chunk alone."""
        if self.complete:
            raise Refusal(400, "Cannot upload to a complete file.")
        if self.received + len(chunk) > self.size:
            raise Refusal(400, "Too much data received.")
        digest, received = self.digest.copy(), self.received + len(chunk)
        digest.update(chunk)
        if received == self.size and digest.hexdigest() != self.sha256:
            if not in_database:
                self.received, self.digest = 0, hashlib.sha256()
            raise Refusal(400, "Saved content does not match given SHA256 value.")
        self.digest, self.received = digest, received


def _progress(files: list[BootFile]) -> Json:
    size, received = sum(file.size for file in files), sum(file.received for file in files)
    if files and received == size:
        return {"size": size, "complete": True}
    return {"size": size, "complete": False, "progress": 100 * received / (size or 1)}


@dataclass(eq=False)
class BootResource(Row):
    name: str  # "ubuntu/noble", or a custom image's bare name
    architecture: str  # "amd64/ga-24.04"
    type: str = "Synced"
    subarches: list[str] = field(default_factory=list)
    extras: Json = field(default_factory=dict)
    sets: dict[str, list[BootFile]] = field(default_factory=dict)  # by version

    @property
    def complete(self) -> bool:
        return any(_progress(files)["complete"] for files in self.sets.values())

    def json(self) -> Json:
        more = {"last_deployed": None, "subarches": ",".join(self.subarches), **self.extras}
        return render(self, f"boot-resources/{self.id}/", "id type name architecture", **more)

    def detailed_json(self) -> Json:
        sets = {
            version: {
                "version": version,
                "label": "stable" if self.type == "Synced" else "uploaded",
                **_progress(files),
                "files": {file.filename: self._file_json(file) for file in files},
            }
            for version, files in reversed(self.sets.items())
        }
        return self.json() | {"sets": sets}

    def _file_json(self, file: BootFile) -> Json:
        upload = {} if file.complete else {"upload_uri": f"{API}boot-resources/{self.id}/upload/{file.id}/"}
        shown = {name: getattr(file, name) for name in ("filename", "filetype", "sha256")}
        return {**shown, "filename_on_disk": file.sha256[:7], **_progress([file]), **upload}


class Images:
    """Its jobs are of the kinds `catalogue`, `import_start`, `import` and `rack_sync`."""

    def __init__(self, jobs: Jobs, racks: list[Rack]) -> None:
        self._jobs = jobs
        self._racks = racks
        self.sources = Table[BootSource]("BootSource")
        self.selections = Table[Selection]("BootSourceSelection")
        self.resources = Table[BootResource]("BootResource")
        self.files = Table[BootFile]("BootResourceFile")
        # The architectures that every reachable source offers, by OS and release.
        self.catalogue = {("ubuntu", release): ["amd64", "arm64"] for release in ("focal", "jammy", "noble")}
        self.on_racks: dict[Rack, list[BootResource]] = {}

    def usable(self) -> list[BootResource]:
        return [resource for resource in self.resources if resource.complete]

    def read_catalogue(self, source: BootSource) -> None:
        def done() -> None:
            source.cached = "unreachable" not in source.url

        self._jobs.start(("catalogue", source), "catalogue", done)

    def synced(self, os: str, release: str) -> list[BootResource]:
        return [r for r in self.resources if (r.type, r.name) == ("Synced", f"{os}/{release}")]

    def download(self, os: str, release: str, arch: str) -> None:
        architecture = f"{arch}/ga-{UBUNTU[release]}" if release in UBUNTU else f"{arch}/generic"
        if any(resource.architecture == architecture for resource in self.synced(os, release)):
            return
        files = []
        for kind in "boot-initrd", "boot-kernel", "squashfs":
            digest = hashlib.sha256(f"{release} {arch} {kind}".encode()).hexdigest()
            files.append(self.files.add(BootFile(kind, kind, digest, size=512, received=512)))
        extras = {"platform": "generic", "supported_platforms": ",".join(subarches(release))}
        self.resources.add(
            BootResource(
                f"{os}/{release}", architecture, "Synced", subarches(release), extras, {"20260101": files}
            )
        )

    @property
    def importing(self) -> bool:
        return "import" in self._jobs

    def start_import(self) -> None:
        """For a moment afterwards, `importing` is still false."""
        if not self.importing and "import_start" not in self._jobs:
            self._jobs.start(
                "import_start",
                "import_start",
                lambda: self._jobs.start("import", "import", self._import),
                prompt=True,
            )

    def stop_import(self) -> None:
        self._jobs.cancel("import_start")
        self._jobs.cancel("import")

    def _import(self) -> None:
        """Images that are no longer selected stay."""
        for selection in self.selections:
            if "unreachable" not in selection.source.url:
                for arch in self.catalogue.get((selection.os, selection.release), []):
                    if {arch, "*"} & {*selection.arches}:
                        self.download(selection.os, selection.release, arch)
        for rack in self._racks:
            self.sync(rack)

    def sync(self, rack: Rack) -> None:
        """Copy the images to a rack, as MAAS did up to 3.4."""
        if rack.connected:
            self._jobs.start(
                ("rack_sync", rack), "rack_sync", lambda: self.on_racks.update({rack: self.usable()})
            )

    def sync_status(self, rack: Rack) -> str:
        if not rack.connected:
            return "unknown"
        if self.importing:
            return "region-importing"
        if self.on_racks.get(rack) == self.usable():
            return "synced"
        return "syncing" if ("rack_sync", rack) in self._jobs else "out-of-sync"
