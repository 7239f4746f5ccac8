"""Rows by id."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from sandbox.maas.errors import Refusal, missing

Json = dict[str, Any]


@dataclass(eq=False)
class Row:
    id: int = field(default=-1, kw_only=True)  # given by the table

    def json(self) -> Json:
        raise NotImplementedError


R = TypeVar("R", bound=Row)


class Table(Generic[R]):
    """Iterates as PostgreSQL does without ORDER BY: a row that was updated comes last."""

    def __init__(self, model: str, first_id: int = 1) -> None:
        self.model = model
        self.next_id = first_id
        self.rows: dict[int, R] = {}

    def __iter__(self) -> Iterator[R]:
        return iter(list(self.rows.values()))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, id: int) -> R:
        return self.rows[id]

    def take_id(self) -> int:
        """Also used up by an insert that is rolled back."""
        self.next_id += 1
        return self.next_id - 1

    def add(self, row: R) -> R:
        row.id = self.take_id()
        self.rows[row.id] = row
        return row

    def touch(self, row: R) -> None:
        self.rows[row.id] = self.rows.pop(row.id)

    def save(self, row: R, **values: Any) -> R:
        """Set the values, and add the row if it is new."""
        changed = any(getattr(row, name) != value for name, value in values.items())
        vars(row).update(values)
        if self.rows.get(row.id) is not row:
            self.add(row)
        elif changed:
            self.touch(row)
        return row

    def remove(self, row: R) -> None:
        del self.rows[row.id]

    def remove_where(self, test: Callable[[R], bool]) -> None:
        for row in filter(test, self):
            self.remove(row)

    def by_id(self, key: str) -> R | None:
        return self.rows.get(int(key)) if key.isdecimal() else None

    def named(self, name: str) -> R | None:
        return next(iter(self._all_named(name)), None)

    def find(self, key: str) -> R | None:
        """By id or by name, with or without `id:` or `name:`."""
        if key.removeprefix("id:").isdecimal():
            return self.by_id(key.removeprefix("id:"))
        return self.named(key.removeprefix("name:"))

    def lookup(self, key: str) -> R:
        """As `find`, for a key in a path."""
        if not key.isdecimal() and len(self._all_named(key.removeprefix("name:"))) > 1:
            raise Refusal(400, f"More than one {self.model} matches {key}.")
        return self.found(self.find(key))

    def called(self, name: str) -> R:
        return self.found(self.named(name))

    def numbered(self, key: str) -> R:
        return self.found(self.by_id(key))

    def found(self, row: R | None) -> R:
        if row is None:
            raise missing(self.model)
        return row

    def json(self) -> list[Json]:
        return [row.json() for row in self.rows.values()]

    def _all_named(self, name: str) -> list[R]:
        return [row for row in self.rows.values() if getattr(row, "name", None) == name]
