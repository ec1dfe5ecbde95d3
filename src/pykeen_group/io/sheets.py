"""The interface between file formats and readers: a file is opened as sheets, of which one is read."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
import pyarrow as pa

from ..errors import InputError
from .cells import convert_to_text
from .header import Header, MissingColumnError, NumberedRow, Schema, count_cells, fold_header
from .log import ReadLog
from .normalization import mask_missing_values
from .table import Table

#: A line, row or record number, and the fields there.
type NumberedRecord = tuple[int, Mapping[str, Any]]

_RECORD_BATCH_SIZE = 2_000


@dataclass(kw_only=True, eq=False)
class Sheet(ABC):
    """One interpretation of a file as rows: a worksheet, or text split at one candidate delimiter."""

    #: The input, as messages call it.
    name: str
    #: The format, as summaries call it.
    format: str
    #: The first non-blank rows. Column names that are stored apart from the rows have the number 0.
    preview: Sequence[NumberedRow]
    #: What row numbers count.
    unit: str = "row"
    #: Decides between sheets that match a schema equally well; the highest is read.
    priority: int = 0

    @abstractmethod
    def read_cells(self, header: Header, log: ReadLog | None) -> pd.DataFrame:
        """Return the unconverted columns of ``header.indices``, indexed by row number.

        :param log: Records the malformed rows. Without it, one raises an :class:`InputError`.
        """

    def build_ambiguity_error(self, other: Sheet) -> InputError:
        """Return the error for two sheets that match a schema equally well."""
        return InputError(f"Both {self.name} and {other.name} have the columns. Join them, or save one alone.")

    def format_location(self, number: int) -> str:
        """Return the location of one row, for a message."""
        return f"{self.name}, {self.unit} {number}" if number else self.name

    def read_table(self, header: Header, log: ReadLog | None = None) -> Table:
        """Return the columns of ``header.indices`` as text, without blank rows and repeated headers."""
        columns = {}
        for name, cells in self.read_cells(header, log).items():
            try:
                columns[name] = convert_to_text(cells)
            except (TypeError, ValueError, pa.ArrowException) as error:
                raise InputError(
                    f"{self.name}: the {name} column cannot be read ({error}). Store it as text, with one value in a "
                    "cell."
                ) from error
        rows = pd.DataFrame(columns).dropna(how="all")
        if header.number and not header.is_data:
            rows = self._drop_repeated_headers(rows, header)
        return Table(self.name, rows, self.unit, self.format, header)

    def read_text_records(self, header: Header, log: ReadLog) -> Iterator[NumberedRecord]:
        """Yield the rows of an export as text by column name, with ``None`` for a missing value."""
        rows = self.read_table(header, log).rows.apply(mask_missing_values)
        for start in range(0, len(rows), _RECORD_BATCH_SIZE):
            batch = rows.iloc[start : start + _RECORD_BATCH_SIZE]
            yield from zip(batch.index.tolist(), pa.table(dict(batch.items())).to_pylist(), strict=True)

    def read_nested_records(self, header: Header, log: ReadLog) -> Iterator[NumberedRecord]:
        """Yield the rows of an export with their lists and mappings intact, if the format has such values."""
        return self.read_text_records(header, log)

    def _drop_repeated_headers(self, rows: pd.DataFrame, header: Header) -> pd.DataFrame:
        """Remove the headers that concatenating files leaves among the rows."""
        names = [cell.strip().lower() for cell in header.cells]
        repeats = rows
        for column in rows:
            repeats = repeats[repeats[column].str.lower().isin(names)]
        for number, *cells in repeats.itertuples():
            if [cell.lower() for cell in cells] != [names[index] for index in header.indices.values()]:
                raise InputError(
                    f"{self.format_location(number)}: this header has another column order than the one in "
                    f"{self.unit} {header.number}. Give the concatenated files separately."
                )
        return rows.drop(index=repeats.index)


def has_columns(sheets: Sequence[Sheet], schema: Schema) -> bool:
    """Return whether a row of one of ``sheets`` names all required columns."""
    return any(schema.count_required(cells) == len(schema.required) for sheet in sheets for _, cells in sheet.preview)


def collect_preview_headers(sheets: Sequence[Sheet]) -> list[set[str]]:
    """Return the folded cells of each row that could be a header."""
    return [set(map(fold_header, cells)) for sheet in sheets for _, cells in sheet.preview]


def select_sheet(sheets: Sequence[Sheet], schema: Schema) -> tuple[Sheet, Header]:
    """Return the sheet that matches ``schema`` best, and its header.

    :raises InputError: If no sheet matches, or two match equally well.
    """
    scores = [_score_sheet(sheet, schema) for sheet in sheets]
    sheet, *tied = (sheet for sheet, score in zip(sheets, scores, strict=True) if score == max(scores))
    if not sheet.preview:
        raise MissingColumnError(
            f"{sheet.name}: the table is empty. It needs the columns {', '.join(schema.required)}."
        )
    header_row = schema.find_header_row(sheet.preview)
    row = header_row or sheet.preview[0]
    header = schema.build_header(row, sheet.format_location(row[0]), is_data=header_row is None)
    if tied:
        raise sheet.build_ambiguity_error(tied[0])
    _validate_preamble(sheet, header)
    return sheet, header


def _score_sheet(sheet: Sheet, schema: Schema) -> tuple[int, ...]:
    """Return a sort key: the required columns that the header names, and then how well the row widths match."""
    row = schema.find_header_row(sheet.preview)
    named_count = schema.count_required(row[1]) if row else 0
    if named_count == len(schema.required):
        return named_count, sheet.priority
    accepted_count = sum(schema.accepts_width(cells) for _, cells in sheet.preview)
    is_split = any(len(cells) > 1 for _, cells in sheet.preview[:1])
    row_count = len(sheet.preview)
    return named_count, 2 * accepted_count > row_count, is_split, sheet.priority, accepted_count == row_count > 0


def _validate_preamble(sheet: Sheet, header: Header) -> None:
    """Reject a row of data above the header, which would otherwise be skipped like a title."""
    width = count_cells(header.cells)
    for number, cells in sheet.preview:
        if number >= header.number:
            return
        if count_cells(cells) == width and all(cells[index].strip() for index in header.indices.values()):
            raise InputError(
                f"{sheet.format_location(header.number)}: this looks like a header, but {sheet.unit} {number} above it "
                "is a complete row. Move the header to the top, or remove one of the two."
            )
