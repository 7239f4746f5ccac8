"""Reads `machines_from`: each row of a sheet becomes one layer of a machine."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any

from saltinfra.core.errors import InfraError
from saltinfra.core.messages import shortened, some
from saltinfra.core.plan import Obj, Path
from saltinfra.core.reading import MASKED, canonical
from saltinfra.core.secrets import HIDDEN, url_password
from saltinfra.core.spec import Spec, shapes
from saltinfra.maas.expansion.layers import Layer, is_secret, leaves, standard
from saltinfra.maas.expansion.table import MAX_HEADER_ROW, Table, folded, letter
from saltinfra.maas.machines.machines import HOSTNAME
from saltinfra.maas.machines.spec import Machine, hostname_in

MAX_BYTES = 5_000_000
MAX_ROWS = 10_000
MAX_COLUMNS = 200  # that are read
MAX_KEY_DEPTH = 16
MAX_PROBLEMS = 50

NAME = ("name",)
FREE_TEXT = ("description", "user_data")
MONTH = "(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
FAILED_FORMULA = re.compile(r"#{3,}|#(N/A|NAME\?|(REF|VALUE|NUM|NULL|DIV/0|SPILL)!)|Err:\d{3}")
NUMBER_OR_DATE = re.compile(
    rf"\d([.,]\d+)?[Ee]\+\d+|\d\d?-{MONTH}(-\d+)?|{MONTH}-\d\d|\d\d?/\d\d?/\d{{2,4}}|\d{{1,3}}(,\d{{3}}){{3}}"
)


class MachinesFrom(Spec):
    """A sheet with one machine in each row. An entry under `machines` is merged over the row of its name."""

    csv: str
    """A `salt://` URL, with `?saltenv=NAME` for another environment, or an absolute path on the minion.
    The file may have 10,000 machines, 200 columns in use and 5 MB."""
    columns: dict[str, str] = {}
    """By heading, a machine's key, such as `name` or `interfaces:eth0:ip`. Other columns are ignored.
    By default, the headings are the keys, in lower case. One column must give `name`."""

    def problems(self) -> Iterator[tuple[Path, str]]:
        if self.has("columns") and "name" not in map(canonical, self.columns.values()):
            yield ("columns",), "should say which column has the hostname, as in `Hostname: name`"


@dataclass(frozen=True)
class Column:
    index: int
    key: Path
    label: str


class Sheet:
    """Raises if the file as a whole cannot be used. What is wrong with single rows goes into `problems`."""

    def __init__(self, source: MachinesFrom, data: bytes) -> None:
        self.rows: dict[str, Layer] = {}
        self.problems: list[str] = []
        self.secrets: set[str] = set()
        self._source = source
        self._first_rows: dict[str, int] = {}
        self._wanted = {folded(heading): key for heading, key in source.columns.items()}
        table = Table(data, self._is_heading)
        if table.is_empty:
            raise InfraError("is empty")
        self._headings = table.headings
        self._columns = self._find_columns()
        self._labels = {column.key: column.label for column in self._columns}
        self._has_secrets = any(map(is_secret, self._labels))
        for count, (number, cells) in enumerate(table.rows(), 1):
            if count > MAX_ROWS:
                raise InfraError(f"has more than the limit of {MAX_ROWS:,} rows")
            if len(self.problems) >= MAX_PROBLEMS:
                self.problems.append(f"from row {number} on, nothing was checked")
                break
            self._read_row(number, cells)
        if not self.rows and not self.problems:
            raise InfraError("has a header and no machines")

    def _is_heading(self, heading: str) -> bool:
        if self._wanted:
            return heading in self._wanted
        return heading == "name" or canonical(heading.partition(":")[0]) in shapes(Machine)

    def _find_columns(self) -> list[Column]:
        present = set(map(folded, self._headings))
        if lacking := [f"`{it}`" for it in self._source.columns or NAME if folded(it) not in present]:
            raise InfraError(
                f"has no column {some(lacking)}; it should be a CSV file with its header in the first"
                f" {MAX_HEADER_ROW} rows, and `columns` says which heading gives which key"
            )
        columns: list[Column] = []
        for index, heading in enumerate(self._headings):
            key = self._wanted.get(folded(heading)) if self._wanted else folded(heading) or None
            if key is None:
                continue
            label = f"column {letter(index)} ({shortened(' '.join(heading.split()))})"
            column = Column(index, _standard_key(key, label), label)
            for other in columns:
                if all(a == b for a, b in zip(column.key, other.key, strict=False)):
                    shared = ":".join(min(column.key, other.key))
                    raise InfraError(f"has `{shared}` twice, in {other.label} and {label}; keep one")
            columns.append(column)
            if len(columns) > MAX_COLUMNS:
                raise InfraError(f"has more than the limit of {MAX_COLUMNS} columns to read")
        return columns

    def _read_row(self, number: int, cells: list[str]) -> None:
        width = len(self._headings)
        # If its cells have shifted, a password may stand in a column whose values are shown.
        if any(cells[width:]) or (self._has_secrets and len(cells) != width):
            self.problems.append(
                f"row {number} has {len(cells)} cells, and the header has {width};"
                " give it one for each column, and quote any that holds the separator"
            )
            return
        filled = {it: cells[it.index] for it in self._columns if it.index < len(cells) and cells[it.index]}
        self.secrets.update(cell for column, cell in filled.items() if is_secret(column.key))
        for column, cell in filled.items():
            if fault := _fault(column.key, cell):
                self.problems.append(f"row {number}, {column.label}: {fault}")
                return
        if not self._wanted and (stray := [i for i, it in enumerate(cells) if it and not self._headings[i]]):
            self.problems.append(f"row {number}, column {letter(stray[0])}: has a value, and no heading")
        if not filled:
            return
        keys = _nested({column.key: cell for column, cell in filled.items()})
        name, where = keys.pop("name", ""), f"row {number}, {self._labels[NAME]}"
        if not name:
            self.problems.append(f"{where}: is empty, and a machine needs a name")
        elif not HOSTNAME.fullmatch(hostname_in(name).lower()):
            self.problems.append(f"{where}: is not a hostname, which has letters, digits and inner hyphens")
        elif (first := self._first_rows.setdefault(hostname_in(name).lower(), number)) != number:
            self.problems.append(f"{where}: `{name}` is in row {first} too; keep one")
        else:
            self.rows[name] = Layer(keys, f"{self._source.csv}, row {number}", self._labels)


def _standard_key(text: str, label: str) -> Path:
    parts = tuple(part.strip() for part in text.split(":"))
    if not all(parts) or len(parts) > MAX_KEY_DEPTH:
        raise InfraError(f"has no usable key for {label}; one looks like `zone` or `interfaces:eth0:ip`")
    return next(leaves(standard(_nested({parts: "cell"}))))[0]


def _nested(cells: dict[Path, str]) -> Obj:
    keys: Obj = {}
    for key, cell in cells.items():
        block: Any = reduce(lambda outer, part: outer.setdefault(part, {}), key[:-1], keys)
        block[key[-1]] = cell
    return keys


def _fault(key: Path, cell: str) -> str | None:
    if "\N{REPLACEMENT CHARACTER}" in cell:
        return "is not UTF-8; save the sheet as CSV UTF-8"
    if cell in (MASKED, HIDDEN) or url_password(cell) == HIDDEN:
        return "is masked, as results show a secret; put the real value back"
    is_lost_address = key[-1] == "power_address" and cell.isdigit()  # its dots were read as thousands
    if FAILED_FORMULA.fullmatch(cell):
        cause = "is a spreadsheet's error mark; correct the cell"
    elif key[0] not in FREE_TEXT and (is_lost_address or NUMBER_OR_DATE.fullmatch(cell)):
        cause = "looks like text that a spreadsheet turned into a number or a date;"
        cause += " format the column as text, and enter the value again"
    else:
        return None
    return f"{'the value' if is_secret(key) else shortened(repr(cell))} {cause}"
