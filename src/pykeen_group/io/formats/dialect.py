"""Find the delimiter and the quoting of delimited text."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ..header import NumberedRow, count_cells

DELIMITER_NAMES = {"\t": "tab", ",": "comma", ";": "semicolon", "|": "bar", " ": "space"}
_QUOTED_CELL = re.compile(r'"(?:[^"]++|"")*+"')


def find_delimiters(lines: Sequence[str]) -> list[str]:
    """Return the delimiters that occur in ``lines``; the space only if no other occurs in most of them."""
    rows = [line for line in lines if line.strip()]
    counts = {delimiter: sum(delimiter in row for row in rows) for delimiter in DELIMITER_NAMES}
    if any(2 * count > len(rows) for delimiter, count in counts.items() if delimiter != " "):
        del counts[" "]
    return [delimiter for delimiter, count in counts.items() if count]


def create_reader(lines: Iterable[str], delimiter: str, quoting: int) -> Any:
    """Return a CSV reader that raises ``csv.Error`` at a stray quote."""
    return csv.reader(lines, delimiter=delimiter, quoting=quoting, skipinitialspace=True, strict=True)  # type: ignore[arg-type]


def parse_preview(lines: Sequence[str], start: int, delimiter: str) -> Iterator[NumberedRow]:
    """Yield the non-blank rows from index ``start`` on. A stray quote affects only its own line."""
    quoting = choose_quoting(lines[start:], delimiter, find_usual_width(line.split(delimiter) for line in lines))
    while start < len(lines):
        reader = create_reader(lines[start:], delimiter, quoting)
        try:
            cells = next(reader)
            line_count = reader.line_num
        except csv.Error:
            cells = lines[start].rstrip("\r\n").split(delimiter)
            line_count = 1
        if count_cells(cells):
            yield start + 1, cells
        start += line_count


def choose_quoting(lines: Iterable[str], delimiter: str, width: int) -> int:
    """Return ``QUOTE_NONE`` for tab-separated ``lines`` that have a stray quote, and no quoted tab or line break."""
    if delimiter != "\t":
        return csv.QUOTE_MINIMAL
    has_stray_quote = False
    for cells in (line.rstrip("\r\n").split("\t") for line in lines if '"' in line):
        is_misaligned = len(cells) < width or any(cells[width:])
        if is_misaligned and any(cell.count('"') % 2 for cell in cells):
            return csv.QUOTE_MINIMAL
        has_stray_quote |= any(
            cell.startswith('"') and not _QUOTED_CELL.fullmatch(cell) for cell in map(str.lstrip, cells)
        )
    return csv.QUOTE_NONE if has_stray_quote else csv.QUOTE_MINIMAL


def find_usual_width(rows: Iterable[Sequence[str]]) -> int:
    """Return the most frequent number of cells, or 0 without rows."""
    return max(Counter(map(len, rows)).items(), key=lambda item: item[1], default=(0, 0))[0]
