"""From a pillar as people type it to a validated spec, with every problem at once."""

import datetime
import re
from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from saltinfra.core.errors import InfraError
from saltinfra.core.messages import did_you_mean, shortened
from saltinfra.core.misplaced_keys import home_of
from saltinfra.core.plan import Failed, Note, Obj, Path, dotted
from saltinfra.core.secrets import HIDDEN, url_password
from saltinfra.core.spec import (
    FIXED,
    KEY,
    SECRET,
    UNORDERED,
    VERBATIM,
    WORDS,
    Problems,
    Shape,
    Spec,
    shapes,
)

MASKED = "*" * 10
MAX_DEPTH = 64
MAX_VALUES = 1_200_000  # a text counts once more for each 100 characters

S = TypeVar("S", bound=Spec)
_DROPPED = object()
_FLAG = TypeAdapter(bool)


def plain(data: Any) -> Any:
    """A copy made of plain dicts and lists, which Salt 3008 does not mask, within the limits of size."""
    room = MAX_VALUES

    def copy(value: Any, depth: int, key: object) -> Any:
        nonlocal room
        if isinstance(value, str) and value == MASKED:
            raise InfraError(
                f"has {MASKED} {f'for `{key}`' if key else 'as a value'}, which is how Salt 3008 masks what"
                " `pillar.get` returns outside Jinja; read the value with Jinja, or with `config.get`"
            )
        if key and url_password(value) == HIDDEN:
            raise InfraError(
                f"has {HIDDEN} in a URL under `{key}`, as results show it; put the password back"
            )
        room -= 1 + len(value) // 100 if isinstance(value, str) else 1
        if room < 0:
            raise InfraError(f"holds more than {MAX_VALUES:,} values; do YAML anchors repeat each other?")
        if isinstance(value, str) or not isinstance(value, Mapping | list | tuple | set):
            return value
        if depth >= MAX_DEPTH:
            raise InfraError(f"is nested more than {MAX_DEPTH} levels deep")
        if isinstance(value, Mapping):
            return {key: copy(item, depth + 1, key) for key, item in value.items()}
        return [copy(item, depth + 1, key) for item in value]

    return copy(data, 0, None)


def merged(lower: Obj, upper: Obj) -> Obj:
    both = {
        key
        for key in lower.keys() & upper.keys()
        if isinstance(lower[key], dict) and isinstance(upper[key], dict)
    }
    return lower | upper | {key: merged(lower[key], upper[key]) for key in both}


def flag(name: str, value: Any) -> bool:
    """A function's yes-or-no argument."""
    try:
        return _FLAG.validate_python(value)
    except ValidationError:
        raise InfraError(f"`{name}` must be true or false, not {value!r}") from None


def canonical(key: object) -> str:
    return str(key).strip().lower().replace("-", "_")


class Reader:
    """Tidies raw data as the model's annotations direct, then has pydantic validate it."""

    def __init__(self, ignore_unknown_keys: bool = False) -> None:
        self._ignore_unknown_keys = ignore_unknown_keys
        self._secret_paths: set[Path] = set()
        self.warnings: list[Note] = []
        self.errors: list[Failed] = []

    def read(self, model: type[S], raw: Any, path: Path) -> S | None:
        """None if there are errors."""
        self._root = model, path
        tidied = self._tidy(raw, Shape("spec", model), path)
        if tidied is _DROPPED:
            return None
        refused = {error.path for error in self.errors}
        try:
            spec = model.model_validate(tidied)
        except ValidationError as invalid:
            for error in invalid.errors(include_url=False):
                where = (*path, *map(str, error["loc"]))
                if where not in refused:
                    self._explain(where, error)
            return None
        return None if self.errors else spec

    def _explain(self, path: Path, error: Mapping[str, Any]) -> None:
        cause, value = error.get("ctx", {}).get("error"), error["input"]
        if isinstance(cause, Problems):
            for within, message in cause.found:
                self._refuse((*path, *within), message)
        elif error["type"] == "missing":
            self._refuse(path, "is required")
        else:
            message = str(cause) if cause else error["msg"].replace("Input should", "should")
            self._refuse(path, message if isinstance(value, dict) else f"{self._show(value, path)} {message}")

    def _show(self, value: Any, path: Path) -> str:
        if any(path[:length] in self._secret_paths for length in range(len(path) + 1)):
            return HIDDEN
        if isinstance(value, dict | list):
            return "a mapping" if isinstance(value, dict) else "a list"
        # In a malformed URL, only the `@` shows where a password ends.
        return shortened(re.sub(r":(?!/+\w+:)\S{1,512}@", f":{HIDDEN}@", repr(value)[:1000]))

    def _refuse(self, path: Path, message: str) -> object:
        self.errors.append(Failed(path, InfraError(message)))
        return _DROPPED

    def _warn(self, path: Path, message: str) -> None:
        self.warnings.append(Note("warnings", path, message))

    def _tidy(self, value: Any, shape: Shape, path: Path) -> Any:
        if SECRET in shape.traits:
            self._secret_paths.add(path)
        if shape.form == "value":
            return self._value(value, shape, path)
        if shape.form == "choice":
            return self._choice(value, shape, path)
        if shape.form == "list":
            return self._list(value, shape, path)
        if value == []:
            value = {}
        if not isinstance(value, dict):
            # The value is not shown: a misplaced password looks just like this.
            found = "a list" if isinstance(value, list) else "a single value"
            return self._refuse(path, f"should be a mapping (`key: value` lines), not {found}")
        return (
            self._spec(value, shape.type, path) if shape.form == "spec" else self._mapping(value, shape, path)
        )

    def _spec(self, raw: Obj, model: type[Spec], path: Path) -> Any:
        keyed: Obj = {}
        for typed, value in raw.items():
            key = model.aliases.get(canonical(typed), canonical(typed))
            if key in keyed and keyed[key] != value:
                self._refuse((*path, str(typed)), f"`{key}` is given twice, with different values; keep one")
            keyed[key] = value
        try:
            keyed = model.prepare(keyed, lambda key, message: self._warn((*path, key), message))
        except ValueError as error:
            return self._refuse(path, str(error))
        fields, tidied = shapes(model), {}
        for key, value in keyed.items():
            where = (*path, key)
            if key in fields:
                shape = fields[key]
                tidied[key] = self._null(shape, where) if value is None else self._tidy(value, shape, where)
            elif key not in model.foreign:
                report = self._warn if self._ignore_unknown_keys else self._refuse
                report(where, f"unknown key{self._cure(key, model, path)}")
        return {key: value for key, value in tidied.items() if value is not _DROPPED}

    def _cure(self, key: str, model: type[Spec], path: Path) -> str:
        if key in model.advice:
            return f"; {model.advice[key]}"
        root, start = self._root
        home = home_of(key, root, path[len(start) :])
        hint = did_you_mean(key, [*shapes(model), *model.aliases])
        if home is None:
            return hint
        elsewhere = f"it belongs under `{dotted((*start, *home))}`"
        return f"{hint} If not, {elsewhere}" if hint else f" here; {elsewhere}"

    def _null(self, shape: Shape, path: Path) -> Any:
        """An empty Jinja loop leaves null, which must never empty a list or a collection."""
        if shape.form == "list":
            return self._refuse(path, "has no items; to empty it write `[]`, or leave the key out")
        if shape.form == "mapping":
            self._warn(path, "is empty, so it is left alone; write `{}` to declare that there are none")
            return _DROPPED
        return _DROPPED if shape.traits & {KEY, FIXED} else shape.default

    def _mapping(self, raw: dict[Any, Any], shape: Shape, path: Path) -> Obj:
        assert shape.item
        tidied = {}
        for key, value in raw.items():
            where = (*path, str(key))
            name = self._text(key, where, "the name ")
            if name in tidied:
                self._refuse(where, "is declared twice; keep one")
            elif name == "":
                self._refuse(where, "has an empty name")
            elif name is not _DROPPED:
                is_bare_name = value is None and shape.item.form == "spec"
                tidied[name] = self._tidy({} if is_bare_name else value, shape.item, where)
        return {name: value for name, value in tidied.items() if value is not _DROPPED}

    def _list(self, value: Any, shape: Shape, path: Path) -> Any:
        assert shape.item
        if isinstance(value, str) and VERBATIM not in shape.traits:
            typed = [part.strip() for part in re.split(r"[,\s]" if WORDS in shape.traits else ",", value)]
        else:
            typed = value if isinstance(value, list) else [value]
        items = [
            self._tidy(item, shape.item, (*path, str(index)))
            for index, item in enumerate(typed)
            if item is not None and item != ""
        ]
        if typed and not items:
            return self._null(shape, path)
        if typed is value and len(items) < len(typed):
            self._warn(path, "has empty items, which are skipped")
        items = [item for item in items if item is not _DROPPED]
        return list(dict.fromkeys(items)) if UNORDERED in shape.traits and shape.item.type is str else items

    def _choice(self, value: Any, shape: Shape, path: Path) -> Any:
        for choice in shape.choices:
            if canonical(choice) == canonical(value):
                return choice
        options = ", ".join(map(str, shape.choices))
        hint = did_you_mean(value, shape.choices)
        return self._refuse(path, f"{self._show(value, path)} should be one of {options}{hint}")

    def _value(self, value: Any, shape: Shape, path: Path) -> Any:
        if shape.type is str:
            return self._text(value, path)
        if shape.type in (int, float) and isinstance(value, bool):
            return self._refuse(path, f"{value} should be a number")
        return value.strip() if shape.type is bool and isinstance(value, str) else value

    def _text(self, value: Any, path: Path, what: str = "") -> Any:
        if isinstance(value, bool | float):
            read_as = (
                "yes, no, on or off as a boolean" if isinstance(value, bool) else "1.10 as the number 1.1"
            )
            return self._refuse(
                path, f"{what}{self._show(value, path)} should be text: quote it, as YAML reads {read_as}"
            )
        if isinstance(value, str | int | datetime.date):
            return str(value)
        return self._refuse(path, f"{self._show(value, path)} should be text")
