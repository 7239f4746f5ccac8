"""What the pillar declares for a resource, in the form that a saved plan keeps."""

from collections.abc import Callable, Iterator
from typing import Any

from saltinfra.core.plan import Path
from saltinfra.core.secrets import HIDDEN
from saltinfra.core.service import Service
from saltinfra.core.sources import Source
from saltinfra.core.spec import SECRET, UNSAVED, Spec, has_trait, shapes

Hosts = Callable[[Path, Source], Any]  # of the source that the entry at this path has


def declaration(service: Service[Any], resource: Path, hosts: Hosts) -> list[Any]:
    """The keys above the resource that govern it, such as `prune`, and then its entry with all below it.

    The list is shorter where the pillar has no such entry, and shorter still without its collection.
    """
    found: list[Any] = []
    resource = service.where_declared(resource)
    value: Any = service.declared
    for key in resource[len(service.root) :]:
        found.append(_own_keys(value, service) if isinstance(value, Spec) else None)
        if not (value.has(key) if isinstance(value, Spec) else key in (value or ())):
            return found
        value = getattr(value, key) if isinstance(value, Spec) else value[key]
    digest = {"digest": service.digests[resource]} if resource in service.digests else {}
    entry = plain_entry(value, resource, hosts)
    return [*found, entry | digest if digest else entry]


def sources_in(value: Any, path: Path) -> Iterator[tuple[Path, Source]]:
    """Each `*_from` source in a tree, with the path of the entry that has it."""
    if isinstance(value, dict):
        for key, entry in value.items():
            yield from sources_in(entry, (*path, key))
    elif isinstance(value, Spec) and not getattr(value, "absent", False):
        for key in value.model_fields_set:
            inner = getattr(value, key)
            if isinstance(inner, Source):
                yield path, inner
            elif isinstance(inner, Spec) or shapes(type(value))[key].holds_entries:
                yield from sources_in(inner, (*path, key))


def _own_keys(spec: Spec, service: Service[Any]) -> dict[str, Any]:
    """Settings are left out: the plan names its server, and credentials may be rotated meanwhile."""
    keys = spec.model_fields_set - service.settings_spec.model_fields.keys()
    values = {key: getattr(spec, key) for key in keys if not _is_hidden(spec, key)}
    return {key: value for key, value in values.items() if isinstance(value, list | str | int)}


def _is_hidden(spec: Spec, key: str) -> bool:
    return any(has_trait(type(spec), key, trait) for trait in (SECRET, UNSAVED))


def plain_entry(value: Any, path: Path, hosts: Hosts) -> Any:
    if isinstance(value, Spec):
        fields = {
            key: HIDDEN if _is_hidden(value, key) else plain_entry(getattr(value, key), (*path, key), hosts)
            for key in value.model_fields_set
        }
        return fields | ({"hosts": hosts(path[:-1], value)} if isinstance(value, Source) else {})
    if isinstance(value, dict):
        return {key: plain_entry(inner, (*path, key), hosts) for key, inner in value.items()}
    return [plain_entry(inner, path, hosts) for inner in value] if isinstance(value, list) else value
