"""The file of a saved plan: JSON with a format version. It holds no secret, and no hash of one."""

import json
import os
from base64 import b64encode
from contextlib import suppress
from pathlib import Path as File
from tempfile import NamedTemporaryFile
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from saltinfra.core.errors import InfraError
from saltinfra.core.plan import Obj, Path
from saltinfra.core.secrets import HIDDEN, Secret, without_passwords

FORMAT, VERSION = "saltext-infra plan", 1
MOST_MEGABYTES = 200  # the plan of 5,000 new machines takes about a tenth of that


class _Model(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class SavedChange(_Model):
    """A change, with its values in full. The apply compares its own plan with the file in this form."""

    path: Path
    resource: Path
    kind: str
    action: str
    old: Obj
    new: Obj
    # These four are as in `Change`.
    covers: Path | None = None
    spares: list[str] = []
    undoes_configuration: bool = False
    midway: dict[str, list[Any]] = {}
    shown: tuple[Obj | None, Obj | None] | None = None


class SavedResource(_Model):
    path: Path
    kind: str
    declaration: Any


class SavedReinstall(_Model):
    arguments: Obj
    order: list[Obj]


class PlanFile(_Model):
    format: str = FORMAT
    version: int = Field(VERSION, ge=1, le=VERSION)
    created: str
    only: list[str] | None
    profiles: dict[str, str]
    servers: dict[str, dict[str, str]]  # by pillar key, for those that have changes
    changes: list[SavedChange]
    resources: list[SavedResource]  # those that have changes
    drift: list[Obj]
    undeclared: list[Obj]
    warnings: list[Obj]
    reinstall: SavedReinstall | None = None  # in a plan of `infra.reinstall`, which alone can apply it

    def write(self, file: File) -> None:
        """Whoever reads the file meanwhile, or after a crash, finds all of the old plan or all of the new."""
        temporary = None
        try:
            check_replaceable(file)
            with NamedTemporaryFile("w", dir=file.parent, prefix=f".{file.name}.", delete=False) as opened:
                temporary = opened.name
                json.dump(self._as_data(), opened, indent=1)
                opened.write("\n")
                opened.flush()
                os.fsync(opened.fileno())
            os.replace(temporary, file)
        except OSError as error:
            with suppress(OSError):
                os.unlink(temporary or "")
            raise InfraError(f"the plan cannot be saved as {file}: {error.strerror}") from None

    def _as_data(self) -> Obj:
        return {"format": self.format, "version": self.version} | self.model_dump(exclude_defaults=True)

    @classmethod
    def read(cls, file: File) -> "PlanFile":
        try:
            with file.open("rb") as opened:
                content = opened.read(MOST_MEGABYTES * 10**6 + 1)
        except OSError as error:
            raise InfraError(f"the saved plan {file} cannot be read: {error.strerror}") from None
        if len(content) > MOST_MEGABYTES * 10**6:
            raise InfraError(f"{file} is over {MOST_MEGABYTES} MB, which is the limit for a saved plan")
        foreign = InfraError(f"{file} is not a saved plan; `infra.plan save=FILE` makes one")
        try:
            data = json.loads(content)
        except (ValueError, RecursionError):
            raise (
                _damaged(file, "it is cut off, or is no longer JSON") if _is_ours(content) else foreign
            ) from None
        if not isinstance(data, dict) or data.get("format") != FORMAT:
            raise foreign
        if isinstance(version := data.get("version"), int) and version > VERSION:
            raise InfraError(
                f"{file} has format version {version}, and this release reads up to {VERSION};"
                " upgrade saltext-infra here, or plan again"
            )
        try:
            return cls.model_validate(data)
        except ValidationError as invalid:
            where = ":".join(map(str, invalid.errors()[0]["loc"]))
            raise _damaged(file, f"`{where}` is not as it was written") from None


def file_named(argument: str, value: Any) -> File:
    """An empty shell variable must not turn a reviewed apply into one that is held to nothing."""
    if not isinstance(value, str | int) or isinstance(value, bool) or not str(value).strip():
        raise InfraError(f"`{argument}` should be the path of a file, and is {value!r}")
    return File(str(value)).expanduser().resolve()


def check_replaceable(file: File) -> None:
    if file.is_file() and file.stat().st_size:
        with file.open("rb") as opened:
            if not _is_ours(opened.read(200)):
                raise InfraError(f"{file} exists and is not a saved plan, so it is not overwritten")
    elif file.exists() and not file.is_file():
        raise InfraError(f"{file} is not a file, so the plan cannot be saved there")


def as_json(value: Any) -> Any:
    """`value` as it comes back from the file, with each secret and each URL's password hidden."""
    return without_passwords(json.loads(json.dumps(value, default=_spelt, sort_keys=False)))


def _spelt(value: Any) -> Any:
    if isinstance(value, Secret):
        return HIDDEN
    if isinstance(value, bytes):
        return b64encode(value).decode()
    return sorted(value) if isinstance(value, set | frozenset) else str(value)


def _is_ours(start: bytes) -> bool:
    return FORMAT.encode() in start[:200]


def _damaged(file: File, how: str) -> InfraError:
    return InfraError(f"the saved plan {file} is damaged: {how}; plan again")
