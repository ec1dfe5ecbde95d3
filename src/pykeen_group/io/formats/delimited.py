"""CSV, TSV and other delimited text.

The standard library's parser is the one that rejects both short rows and unclosed quotes, and reports their lines:
pandas pads the former, and Arrow lets the latter consume the rest of the file.
"""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, takewhile
from typing import override

import pandas as pd

from ...errors import InputError, LimitError
from .. import limits
from ..cells import RowBuffer
from ..files import InputFile
from ..header import PREVIEW_ROW_COUNT, Header, NumberedRow, count_cells
from ..log import ReadLog
from ..sheets import Sheet
from .base import FileFormat
from .dialect import DELIMITER_NAMES, choose_quoting, create_reader, find_delimiters, find_usual_width, parse_preview

#: Labels rarely contain a tab, and often a space.
_PRIORITIES = {"\t": 1, " ": -1}
#: The characters of a line that are searched for a header. The first line is the likeliest to be a very wide one.
_MAX_PREVIEW_LINE_LENGTH = 2**13
_MAX_FIRST_LINE_LENGTH = 2**18
_COMMENT = re.compile(r"[#%]+( |\s*$)")
#: The apostrophe that :func:`~pykeen_group.io.writers.write_csv` puts before text that could be a formula.
_FORMULA_ESCAPE = r"^'('*[=+\-@\t\r])"


@dataclass(kw_only=True, eq=False)
class DelimitedSheet(Sheet):
    """A text file, split at one delimiter."""

    file: InputFile
    delimiter: str

    @override
    def build_ambiguity_error(self, other: Sheet) -> InputError:
        assert isinstance(other, DelimitedSheet)
        return InputError(
            f"{self.name}: both {self.delimiter!r} and {other.delimiter!r} could be the delimiter. Choose one with "
            "--delimiter, or add a header."
        )

    @override
    def read_cells(self, header: Header, log: ReadLog | None) -> pd.DataFrame:
        rows = self._read_rows(header, log)
        if not header.is_data:  # the preview may have only the start of a long header
            header = header._replace(cells=next(rows, (0, header.cells))[1])
        width = len(header.cells)
        usual_width = find_usual_width(cells for number, cells in self.preview if number > header.number)
        indices = list(header.indices.values())
        buffer = RowBuffer(self.name, list(header.indices))

        def is_aligned(cells: Sequence[str]) -> bool:
            if len(cells) < count_cells(header.cells):
                return header.allows_short_rows
            # Some programs end each row of data with a delimiter, and some only the header.
            may_be_padded = len(cells) == usual_width or log is not None or self.delimiter == " "
            return (may_be_padded and not any(cells[width:])) or header.allows_extra_cells

        for number, cells in rows:
            if len(cells) == width:
                buffer.add_row(number, [cells[index] for index in indices])
            elif is_aligned(cells):
                buffer.add_row(number, [cells[index] if index < len(cells) else "" for index in indices])
            elif any(cell.strip() for cell in cells):
                self._reject_row(
                    number,
                    f"expected {width} cells as in line {header.number}, but found {len(cells)}. Complete or remove "
                    f"the row, and put quotes around text that contains {self.delimiter!r}.",
                    log,
                )
        return buffer.to_frame().apply(_unescape_formulas)

    def _read_rows(self, header: Header, log: ReadLog | None) -> Iterator[NumberedRow]:
        """Yield the rows from the header on, each with the number of its first line.

        An unclosed quote consumes the lines after it. Those are parsed again, each at most once.
        """
        offset = header.number - 1
        quoting = choose_quoting(
            islice(self.file.read_lines(), offset, None), self.delimiter, count_cells(header.cells)
        )
        unread_lines = islice(self.file.read_lines(), offset, None)
        row_lines: list[str] = []

        def record_lines(lines: Iterable[str]) -> Iterator[str]:
            for line in lines:
                row_lines.append(line)
                yield line

        reader = create_reader(record_lines(unread_lines), self.delimiter, quoting)
        number = header.number
        first_unread_number = number
        while True:
            try:
                yield number, next(reader)
            except StopIteration:
                return
            except csv.Error as error:
                if "field limit" in str(error):
                    raise LimitError(
                        f"{self.format_location(number)}: a quoted cell exceeds the limit of "
                        f"{limits.MAX_LINE_LENGTH:,} characters. Check that its quote is closed."
                    ) from error
                message = (
                    "a quote is not closed at the end of its cell. Close it, and double any quote inside the text."
                )
                self._reject_row(number, message, log)
                if number >= first_unread_number:
                    first_unread_number = number + len(row_lines)
                    reader = create_reader(record_lines(chain(row_lines[1:], unread_lines)), self.delimiter, quoting)
                    del row_lines[1:]
            number += len(row_lines)
            row_lines.clear()

    def _reject_row(self, number: int, message: str, log: ReadLog | None) -> None:
        if log is None:
            raise InputError(f"{self.format_location(number)}: {message}")
        log.add_skipped("malformed record", [self.format_location(number)])


def open_delimited(file: InputFile) -> list[Sheet]:
    """Return a sheet for each delimiter that the top of ``file`` contains."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE_LENGTH))
    lines = [
        line[: _MAX_PREVIEW_LINE_LENGTH if index else _MAX_FIRST_LINE_LENGTH]
        for index, line in enumerate(islice(file.read_lines(), PREVIEW_ROW_COUNT))
    ]
    comment_count = len(list(takewhile(_COMMENT.match, lines)))
    encoding = "" if file.encoding == "utf_8" else f" in {file.encoding.replace('_', '-')}"
    return [
        DelimitedSheet(
            name=file.name,
            format=f"{DELIMITER_NAMES.get(delimiter, repr(delimiter))}-separated text{encoding}",
            preview=list(parse_preview(lines, comment_count, delimiter)),
            unit="line",
            priority=_PRIORITIES.get(delimiter, 0),
            file=file,
            delimiter=delimiter,
        )
        for delimiter in file.options.delimiter or find_delimiters(lines[comment_count:]) or ","
    ]


def _unescape_formulas(column: pd.Series) -> pd.Series:
    return column.str.replace(_FORMULA_ESCAPE, r"\1", regex=True) if column.str.startswith("'").any() else column


DELIMITED = FileFormat(open_delimited, options=("delimiter", "encoding"))
