"""A call on one resource names its parent, by name or id. The ancestors are looked up from there."""

from itertools import pairwise
from typing import Any

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.messages import some
from saltinfra.core.plan import Obj
from saltinfra.octavia.names import is_id
from saltinfra.octavia.session import OctaviaSession


def with_parents(service: OctaviaSession, noun: str, name: str, arguments: Obj) -> Obj:
    """`arguments`, with a key for each ancestor. `pool_id` and the like are other names for those keys."""
    line: list[Any] = service.lineage(noun)
    arguments = dict(arguments)
    for kind in line[:-1]:
        if "" in (arguments.get(kind.noun), arguments.get(f"{kind.noun}_id")):
            raise InfraError(f"`{kind.noun}` is empty; give its name or id")
        if (id := arguments.pop(f"{kind.noun}_id", None)) is not None:
            if arguments.get(kind.noun) not in (None, id):
                raise InfraError(f"give `{kind.noun}` or `{kind.noun}_id`, not both")
            arguments[kind.noun] = id
    own_id = arguments.get("id") or (name if is_id(name) else None)
    project = arguments.get("project_id") or arguments.get("tenant_id")
    for parent, child in reversed(list(pairwise(line))):
        reference = own_id if child is line[-1] else arguments.get(child.noun)
        if arguments.get(parent.noun) is None and reference is not None and child.parent_key:
            arguments[parent.noun] = child.parent_id(search(service, child, str(reference), project))
    service.focus = name if len(line) == 1 else arguments.get("loadbalancer")
    return arguments


def search(service: OctaviaSession, kind: Any, reference: str, project: str | None = None) -> Obj:
    """The one object in the project with this name or id."""
    found = service.look_up(kind.endpoint, reference, project)
    if not found:
        raise InfraError(f"there is no {kind.noun} `{reference}`", Failure.MISSING)
    if len(found) > 1:
        ids = some((obj["id"] for obj in found), 20)
        raise InfraError(
            f"`{reference}` fits several {kind.endpoint}, with ids {ids}; give an id, or its parent"
        )
    return found[0]
