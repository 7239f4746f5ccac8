"""Finds the header and the rows in a CSV file, as spreadsheets save it. No message quotes a cell."""

import csv
import io
import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice

from saltinfra.core.errors import InfraError

DELIMITERS = ",;\t|"
MAX_HEADER_ROW = 50


def folded(heading: str) -> str:
    """A heading in the form in which it is compared."""
    return "_".join(heading.lower().split())


def letter(index: int) -> str:
    """What a spreadsheet calls the column: A for 0, and AA for 26."""
    return (letter(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


class Table:
    def __init__(self, data: bytes, is_heading: Callable[[str], bool]) -> None:
        """The header is the first row that has the most cells for which `is_heading` holds."""
        # Text in another encoding does no harm in a column that is ignored, so it is refused cell by cell.
        self._text = data.decode(json.detect_encoding(data), errors="replace")
        self.is_empty = not self._text.strip(f'{DELIMITERS}" \r\n')
        self.headings: list[str] = []
        self.header_row, self._delimiter, self._body_start = 0, ",", 0
        best = (0, 0, 0)
        for delimiter in DELIMITERS:
            lines = io.StringIO(self._text, newline="")
            rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
            with suppress(csv.Error):  # with the wrong delimiter, quotes need not pair up
                for number, cells in enumerate(islice(rows, MAX_HEADER_ROW), 1):
                    known = sum(map(is_heading, set(map(folded, cells))))
                    if known and (score := (known, -number, len(cells))) > best:
                        best, self.headings, self.header_row = score, list(map(_text, cells)), number
                        self._delimiter, self._body_start = delimiter, lines.tell()

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """The rows that are neither empty nor the header again, with the numbers that a spreadsheet shows."""
        lines = io.StringIO(self._text[self._body_start :], newline=None)
        rows = csv.reader(lines, delimiter=self._delimiter, skipinitialspace=True, strict=True)
        number = self.header_row
        try:
            for number, typed in enumerate(rows, self.header_row + 1):
                if any(map(self._holds_rows, typed)):
                    raise InfraError(f"row {number} has a stray quote, which hides the rows after it")
                if any(typed) and any(cells := list(map(_text, typed))) and cells != self.headings:
                    yield number, cells
        except csv.Error as error:
            raise InfraError(f"row {number + 1} is not valid CSV ({error}); check its quotes") from None

    def _holds_rows(self, cell: str) -> bool:
        """Two ditto marks in one column make a single cell of all that lies between them."""
        return "\n" in cell and 0 < cell.count(self._delimiter) == cell.count("\n") * (len(self.headings) - 1)


def _text(cell: str) -> str:
    """People write `="0012"` to keep a spreadsheet from reading a number."""
    cell = cell.strip()
    return cell[2:-1] if cell.startswith('="') and cell.endswith('"') else cell
