"""How a part of the pillar is declared: a pydantic model whose fields carry traits.

A field's default is what the server holds when the field is unset. An omitted key is unmanaged;
`null` stands for that default, and `export` leaves it out.
"""

import threading
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, ClassVar, Literal, TypeVar, Union, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator
from pydantic_core import core_schema

from saltinfra.core.plan import Obj, Path


class Trait(Enum):
    KEY = "identifies the object"
    FIXED = "fixed at creation"
    WRITE_ONLY = "never returned by the server, so sent at creation and never compared"
    SECRET = "never shown"
    LOCAL = "not a field of the server's object"
    UNORDERED = "order does not matter"
    WORDS = "as text, split at spaces as well as commas"
    VERBATIM = "as text, one item"
    UNSAVED = "may hold secrets, so a saved plan leaves it out of the entry"


KEY, FIXED, WRITE_ONLY, SECRET, LOCAL, UNORDERED, WORDS, VERBATIM, UNSAVED = Trait


@dataclass(frozen=True)
class Wire:
    """A field's name in the API, where it is not the pillar's."""

    name: str


class Problems(ValueError):
    """Carries several of a model's problems through pydantic."""

    def __init__(self, found: list[tuple[Path, str]]) -> None:
        super().__init__("; ".join(message for _, message in found))
        self.found = found


E = TypeVar("E", bound="Spec")

# pydantic builds a model's schema when it is first used, and two threads must not do that at once.
_BUILDING = threading.RLock()


class Spec(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True, protected_namespaces=())

    aliases: ClassVar[dict[str, str]] = {}  # other names for keys
    advice: ClassVar[dict[str, str]] = {}  # what to say of unknown keys that people expect to work
    foreign: ClassVar[frozenset[str]] = frozenset()  # other formulas' keys, which are left alone

    @classmethod
    def prepare(cls, raw: Obj, warn: Callable[[str, str], None]) -> Obj:
        """Hook: rewrite older forms of this entry. `warn(key, message)`; a ValueError refuses the entry."""
        return raw

    def problems(self) -> Iterator[tuple[Path, str]]:
        """Hook: what is wrong between well-formed fields, each with its path from here."""
        return iter(())

    @model_validator(mode="after")
    def _check(self) -> Any:
        if found := list(self.problems()):
            raise Problems(found)
        return self

    @classmethod
    def model_validate(cls: type[E], obj: Any, **options: Any) -> E:
        with _BUILDING:
            return super().model_validate(obj, **options)

    def model_dump(self, **options: Any) -> Obj:
        with _BUILDING:
            return super().model_dump(**options)

    def has(self, key: str) -> bool:
        """Whether the pillar mentions `key`, if only as null."""
        return key in self.model_fields_set

    def values(self, but: Collection[str] = ()) -> Obj:
        """The declared fields of the server's object, as plain data. A block is filled in with defaults."""
        return {
            key: _plain(getattr(self, key))
            for key, shape in shapes(type(self)).items()
            if self.has(key) and shape.is_field and key not in but
        }


class Entry(Spec):
    """One object on a server."""

    id: Annotated[str | None, KEY, LOCAL] = None
    """The server's id. It settles which object is meant; with another key, it renames the object."""
    absent: Annotated[bool, LOCAL] = False
    """Delete the object."""
    prune: Annotated[bool, LOCAL] = False
    """Delete undeclared children, in the collections that this entry declares."""
    replace: Annotated[bool, LOCAL] = False
    """Delete the object and create it anew when a fixed field differs."""
    existing: Annotated[bool, LOCAL] = False
    """Never create the object: it is an error if it is not there."""


class _BuiltOnUse:
    def __get_pydantic_core_schema__(self, model: type[Spec], _: Any) -> core_schema.CoreSchema:
        return core_schema.no_info_plain_validator_function(model.model_validate)


# Marks a model inside another, so that its schema is built only if the pillar has such an entry.
BUILT_ON_USE = _BuiltOnUse()


@dataclass(frozen=True)
class Shape:
    """What a field's annotation says, in the terms that reading, comparing and exporting need."""

    form: Literal["spec", "mapping", "list", "choice", "value"]
    type: Any = None  # the model or Python type; None where a validator takes the value as it comes
    item: "Shape | None" = None
    choices: tuple[Any, ...] = ()
    traits: frozenset[Trait] = frozenset()
    default: Any = None
    wire: str = ""
    called: str = ""  # the name of that validator, for the reference

    @property
    def holds_entries(self) -> bool:
        inner = self.item if self.form == "mapping" and self.item else self
        return inner.form == "spec" and issubclass(inner.type, Entry)

    @property
    def is_field(self) -> bool:
        return LOCAL not in self.traits and not self.holds_entries


@cache
def shapes(model: type[Spec]) -> dict[str, Shape]:
    found = {}
    for key, field in model.model_fields.items():
        wire = next((mark.name for mark in field.metadata if isinstance(mark, Wire)), key)
        default = None if field.is_required() else field.get_default(call_default_factory=True)
        found[key] = replace(_shape(field.annotation, field.metadata), default=_plain(default), wire=wire)
    return found


def has_trait(model: type[Spec], key: str, trait: Trait) -> bool:
    return key in shapes(model) and trait in shapes(model)[key].traits


def api_names(model: type[Spec], values: Obj) -> Obj:
    """`values`, under the names that the API has for them."""
    fields = shapes(model)
    return {fields[key].wire if key in fields else key: value for key, value in values.items()}


def _shape(annotation: Any, marks: list[Any]) -> Shape:
    origin, arguments = get_origin(annotation), [a for a in get_args(annotation) if a is not NoneType]
    if origin is Annotated:
        return _shape(arguments[0], marks + arguments[1:])
    if origin in (Union, UnionType) and len(arguments) == 1:
        return _shape(arguments[0], marks)
    traits = frozenset(mark for mark in marks if isinstance(mark, Trait))
    if readers := [mark.func for mark in marks if isinstance(mark, BeforeValidator)]:
        called = getattr(readers[0], "__name__", "").replace("_", " ").strip()
        return Shape("value", traits=traits, called=called)
    if origin is Literal:
        return Shape("choice", choices=tuple(arguments), traits=traits)
    if origin in (list, dict):
        return Shape("list" if origin is list else "mapping", item=_shape(arguments[-1], []), traits=traits)
    is_spec = isinstance(annotation, type) and issubclass(annotation, Spec)
    return Shape("spec" if is_spec else "value", annotation, traits=traits)


def _plain(value: Any) -> Any:
    """As `model_dump`, which would build the model's schema first."""
    if isinstance(value, Spec):
        return {key: _plain(getattr(value, key)) for key in type(value).model_fields}
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list) else value


def secrets_of(value: Any, secret: bool = False) -> Iterator[str]:
    """Every text under a SECRET field."""
    if isinstance(value, Spec):
        fields = shapes(type(value))
        for key in value.model_fields_set:
            shape = fields[key]
            if secret or SECRET in shape.traits or (shape.item or shape).form == "spec":
                yield from secrets_of(getattr(value, key), secret or SECRET in shape.traits)
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from secrets_of(item, secret)
    elif secret and isinstance(value, str):
        yield value


def declared_twice(
    collection: str, entries: Mapping[str, E], identity: Callable[[E], Hashable]
) -> Iterator[tuple[Path, str]]:
    """For `problems`: entries that stand for the same object. An identity of None is not compared."""
    first: dict[Hashable, str] = {}
    for name, entry in entries.items():
        key = identity(entry)
        if key is not None and first.setdefault(key, name) != name:
            yield (collection, name), f"{key} is declared twice, here and as `{first[key]}`; keep one"
