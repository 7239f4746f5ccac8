"""Package repositories."""

import re
from dataclasses import dataclass, field

from sandbox.maas.errors import Refusal
from sandbox.maas.forms import URL, Errors, split_list
from sandbox.maas.model import render
from sandbox.maas.region import Region
from sandbox.maas.routing import Call, route
from sandbox.maas.store import Json, Row, Table

_MAIN_ARCHES = ["amd64", "i386"]
_PORTS_ARCHES = ["armhf", "arm64", "ppc64el", "s390x"]
_LISTS = ("distributions", "disabled_pockets", "disabled_components", "components", "arches")


@dataclass(eq=False)
class Repository(Row):
    name: str = ""
    url: str = ""
    arches: list[str] = field(default_factory=list)
    distributions: list[str] = field(default_factory=list)
    components: list[str] = field(default_factory=list)
    disabled_pockets: list[str] = field(default_factory=list)
    disabled_components: list[str] = field(default_factory=list)
    disable_sources: bool = False
    key: str = ""
    enabled: bool = True
    built_in: bool = False

    def json(self) -> Json:
        shown = f"id name url key enabled disable_sources {' '.join(_LISTS)}"
        return render(self, f"package-repositories/{self.id}/", shown)


def repositories(region: Region) -> Table[Repository]:
    table = Table[Repository]("PackageRepository")
    for name, url, arches in (
        ("main_archive", "http://archive.ubuntu.com/ubuntu", _MAIN_ARCHES),
        ("ports_archive", "http://ports.ubuntu.com/ubuntu-ports", _PORTS_ARCHES),
    ):
        table.add(Repository(name, url, arches, disable_sources=True, built_in=True))
    return table


@route("GET", "package-repositories/")
def list_repositories(call: Call) -> list[Json]:
    return call.region.part(repositories).json()


@route("GET", "package-repositories/{key}/")
def read_repository(call: Call, key: str) -> Json:
    return call.region.part(repositories).lookup(key).json()


def _check_lists(errors: Errors, repository: Repository, lists: Json) -> None:
    for name in "distributions", "components", "arches":
        if lists.get(name) == []:
            errors.add(name, "Item 1 in the array did not validate: This field cannot be blank.")
    if repository.built_in and lists.get("components"):
        errors.add(
            "components", "This is a default Ubuntu repository. Please update 'disabled_components' instead."
        )
    if not repository.built_in and lists.get("disabled_components"):
        errors.add("disabled_components", "This is a custom repository. Please update 'components' instead.")


@route("POST", "package-repositories/", admin=True)
@route("PUT", "package-repositories/{key}/", admin=True)
def save_repository(call: Call, key: str | None = None) -> Json:
    table, form, errors = call.region.part(repositories), call.form, Errors(call.form)
    repository = table.lookup(key) if key else Repository()
    name, url = errors.required("name", repository.name), errors.required("url", repository.url)
    if table.named(name) not in (None, repository):
        errors.add("name", "Package repository with this Name already exists.")
    if url and not re.fullmatch(rf"{URL}|ppa:[\w-]+/[\w.-]+", url):
        errors.add("url", "Enter a valid repository URL or PPA location.")
    values: Json = {field: split_list(form.all(field)) for field in _LISTS if field in form}
    _check_lists(errors, repository, values)
    values |= {field: form.flag(field) for field in ("enabled", "disable_sources") if field in form}
    if repository.built_in and values.get("enabled") is False:
        errors.add("__all__", "Default repositories may not be disabled.")
    values["arches"] = values.get("arches", repository.arches) or _MAIN_ARCHES
    known = sorted(_MAIN_ARCHES + _PORTS_ARCHES)
    if unknown := next((arch for arch in values["arches"] if arch not in known), None):
        errors.add(
            "arches", f"'{unknown}' is not a valid architecture. Known architectures: {', '.join(known)}"
        )
    errors.check()
    return table.save(
        repository, name=name, url=url, key=form.get("key", repository.key).strip(), **values
    ).json()


@route("DELETE", "package-repositories/{key}/", admin=True)
def delete_repository(call: Call, key: str) -> None:
    table = call.region.part(repositories)
    repository = table.lookup(key)
    if repository.built_in:
        raise Refusal(400, "Cannot delete default Ubuntu archives.")
    table.remove(repository)
