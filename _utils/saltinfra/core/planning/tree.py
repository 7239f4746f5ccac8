"""A service's pillar schema gets one field for each kind that it registers."""

from collections.abc import Sequence
from typing import Annotated, Any, TypeVar

from pydantic import create_model

from saltinfra.core.planning.kind import Kind
from saltinfra.core.spec import BUILT_ON_USE, Spec

M = TypeVar("M", bound=Spec)


def with_collections(model: type[M], kinds: Sequence[type[Kind[Any, Any]]], depth: int = 0) -> type[M]:
    """`model`, with each kind's entries at its `place`. A field that `model` has already is kept."""
    fields: dict[str, Any] = {}
    for kind in kinds:
        key, spec = kind.place[depth], Annotated[kind.spec, BUILT_ON_USE]
        if depth + 1 < len(kind.place) and key not in fields:
            below = [other for other in kinds if other.place[depth] == key]
            inner = with_collections(type(model.model_fields[key].default), below, depth + 1)
            fields[key] = inner, inner.model_construct()
        elif key not in model.model_fields:
            fields[key] = (spec | None, None) if kind.is_single else (dict[str, spec], {})  # type: ignore[valid-type]
    return create_model(model.__name__, __base__=model, __module__=model.__module__, **fields)
