"""Find a table's header, and the expected columns in it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from ..errors import InputError
from .cells import quote_cell

#: The number of rows at the top of a file in which the header is searched.
PREVIEW_ROW_COUNT = 50

#: A line or row number, and the cells there.
type NumberedRow = tuple[int, Sequence[str]]

_INDEX_HEADER = re.compile(r"|index|unnamed: \d+")
_MAX_LISTED_COLUMNS = 12


class MissingColumnError(InputError):
    """A table lacks a required column."""


class Header(NamedTuple):
    """The row that determines the columns of a table."""

    number: int
    cells: Sequence[str]
    #: The index in ``cells`` of each column that is read.
    indices: dict[str, int]
    #: Whether the table has no header, so that this is its first row of data.
    is_data: bool
    #: Whether a row may have more cells than the header.
    allows_extra_cells: bool = False
    #: Whether a row may have fewer.
    allows_short_rows: bool = False


def fold_header(header: str) -> str:
    """Return ``header`` without differences of case, spacing and underscores."""
    return " ".join(header.replace("_", " ").casefold().split())


def count_cells(cells: Sequence[str]) -> int:
    """Return the number of cells without the empty ones at the end."""
    return next((index for index in range(len(cells), 0, -1) if cells[index - 1].strip()), 0)


@dataclass(frozen=True)
class Schema:
    """The columns that a reader expects."""

    required: Sequence[str]
    optional: Sequence[str] = ()
    #: The headers that a column may have; by default, its name. The first one takes precedence, and two others in one
    #: table are ambiguous. If those of all required columns are numbers from 1, the table has no header.
    headers: Mapping[str, Sequence[str]] = field(default_factory=dict)
    #: Whether to read the remaining columns too, under their own headers.
    keep_others: bool = False
    #: If false, a table without a header has the required and optional columns in that order.
    require_header: bool = True
    #: Whether a row may lack its last cells, which are then empty.
    allows_short_rows: bool = False

    @cached_property
    def _candidates(self) -> dict[str, list[str]]:
        names = (*self.required, *self.optional)
        return {name: list(dict.fromkeys(map(fold_header, self.headers.get(name, [name])))) for name in names}

    @cached_property
    def numbered_indices(self) -> dict[str, int] | None:
        """The index of each column, if the columns are given by number."""
        headers = {name: headers[0] for name, headers in self._candidates.items() if headers}
        indices = {name: int(header) - 1 for name, header in headers.items() if re.fullmatch("[1-9][0-9]?", header)}
        return indices if indices.keys() >= set(self.required) else None

    def match_columns(self, cells: Sequence[str]) -> dict[str, list[int]]:
        """Return the indices of the cells that could head each column."""
        folded = list(map(fold_header, cells))
        matches = {}
        for name, headers in self._candidates.items():
            accepted = headers[:1] if headers and headers[0] in folded else headers
            if indices := [index for index, cell in enumerate(folded) if cell in accepted]:
                matches[name] = indices
        return matches

    def count_required(self, cells: Sequence[str]) -> int:
        """Return how many required columns ``cells`` name."""
        return len(self.match_columns(cells).keys() & self.required)

    def find_header_row(self, preview: Sequence[NumberedRow]) -> NumberedRow | None:
        """Return the first row that names most required columns, unless it is more likely to be data."""
        if not preview or (self.numbered_indices and preview[0][0] > 0):
            return None
        row = max(preview, key=lambda row: (self.count_required(row[1]), count_cells(row[1]) >= len(self.required)))
        count = self.count_required(row[1])
        is_header = self.require_header or count == len(self.required) or (count > 1 and row is preview[0])
        # A triple such as e1, r, e2 consists of header names, but its labels recur in other rows.
        other_cells = {cell for _, cells in preview if cells != row[1] for cell in cells}
        is_data = not self.require_header and count > 2 and other_cells.issuperset(row[1])
        return row if is_header and not is_data else None

    def accepts_width(self, cells: Sequence[str]) -> bool:
        """Return whether a row has a possible number of cells."""
        width = count_cells(cells)
        if self.numbered_indices:
            return width > max(self.numbered_indices.values())
        return width >= len(self.required) and (self.require_header or width <= len(self._candidates))

    def build_header(self, row: NumberedRow, location: str, *, is_data: bool) -> Header:
        """Locate the columns, given the header or the first row of data.

        :raises InputError: If a column is missing or ambiguous.
        """
        number, cells = row
        if is_data:
            if not self.accepts_width(cells):
                raise self.build_missing_column_error(cells, location)
            indices = self.numbered_indices or dict(zip(self._candidates, range(len(cells)), strict=False))
            return Header(number, cells, indices, is_data)
        matches = self.match_columns(cells)
        if not matches.keys() >= set(self.required):
            raise self.build_missing_column_error(cells, location)
        if self.keep_others:
            used = {index for indices in matches.values() for index in indices}
            for index, name in enumerate(map(str.strip, cells)):
                if (
                    index not in used
                    and name not in self._candidates
                    and not _INDEX_HEADER.fullmatch(fold_header(name))
                ):
                    matches.setdefault(name, []).append(index)
        for name, found in matches.items():
            if len(found) > 1:
                first, second = (cells[index] for index in found[:2])
                raise InputError(
                    f"{location}: the column {quote_cell(second)} occurs twice. Rename or remove one."
                    if fold_header(first) == fold_header(second)
                    else f"{location}: both {first!r} and {second!r} could be the {name}. Choose one with "
                    f"--column {name}=HEADER."
                )
        indices = {name: found[0] for name, found in matches.items()}
        return Header(number, cells, indices, is_data, allows_short_rows=self.allows_short_rows)

    def build_missing_column_error(self, cells: Sequence[str], location: str) -> MissingColumnError:
        """Return the error for a row that does not name all required columns."""
        missing = [name for name in self.required if name not in self.match_columns(cells)]
        expected = ", ".join(repr((self.headers.get(name) or [name])[0]) for name in missing)
        found = [quote_cell(cell) for cell in cells if cell.strip()]
        listed = ", ".join(found[:_MAX_LISTED_COLUMNS]) + (", ..." if len(found) > _MAX_LISTED_COLUMNS else "")
        name = (missing or self.required)[0].split()[0]
        return MissingColumnError(
            f"{location}: no column {expected}; the columns found are {listed}. Name the column with "
            f"--column {name}={'HEADER' if self.require_header else 'HEADER or NUMBER'} (columns= in Python)"
            f"{', or give the --delimiter, --encoding or --format' if len(found) < 2 else ''}."
        )
