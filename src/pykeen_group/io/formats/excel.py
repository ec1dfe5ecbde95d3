"""Excel and OpenDocument workbooks."""

import fnmatch
import io
import re
import zipfile
import zlib
from dataclasses import dataclass
from typing import Any, override

import pandas as pd
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from ...errors import InputError, LimitError
from .. import limits
from ..files import InputFile, validate_compression_ratio
from ..header import PREVIEW_ROW_COUNT, Header, count_cells
from ..log import ReadLog
from ..sheets import Sheet
from .base import FileFormat

_MAX_WORKSHEET_ROW_COUNT = 2**20
#: In a worksheet's XML, the column of each cell with a value beyond column Z, and the row of each with a value.
_WIDE_CELL_COLUMN = re.compile(rb'<c r="([A-Z]{2,3})\d[^>]*+(?<!/)>')
_CELL_ROW = re.compile(rb'<c r="[A-Z]++(\d{1,9})"[^>]*+(?<!/)>')


@dataclass(kw_only=True, eq=False)
class Worksheet(Sheet):
    """One sheet of a workbook."""

    sheet: CalamineSheet
    has_merged_cells: bool

    @override
    def read_cells(self, header: Header, log: ReadLog | None) -> pd.DataFrame:
        rows: list[list[Any]] = self.sheet.to_python(skip_empty_area=False)
        columns = {index: [row[index] for row in rows] for index in header.indices.values()}
        for (top, left), (bottom, _) in (self.has_merged_cells and self.sheet.merged_cell_ranges) or ():
            if left in columns and header.number <= top + header.is_data and top < len(rows):
                stop = min(bottom + 1, len(rows))
                columns[left][top:stop] = [columns[left][top]] * (stop - top)
        cells = pd.DataFrame({name: columns[index] for name, index in header.indices.items()}, dtype=object)
        return cells.set_axis(cells.index + 1).iloc[header.number - header.is_data :]


def open_workbook(file: InputFile) -> list[Sheet]:
    """Return the sheets of a workbook."""
    with file.open_bytes() as stream:
        content = io.BytesIO(stream.read(limits.MAX_WORKBOOK_SIZE + 1))
    has_merged_cells = file.suffix != ".ods"  # calamine cannot read them there
    try:
        _validate_size(file.name, content)
        workbook = CalamineWorkbook.from_filelike(content)
        sheets = [workbook.get_sheet_by_name(name, load_merged_cells=has_merged_cells) for name in workbook.sheet_names]
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{file.name}: not a readable workbook. Save it again without a password, or give its --format."
        ) from error
    return [
        Worksheet(
            name=f"{file.name}, sheet {sheet.name!r}",
            format="workbook",
            preview=_read_preview(sheet),
            sheet=sheet,
            has_merged_cells=has_merged_cells,
        )
        for sheet in sheets
    ]


def _validate_size(name: str, content: io.BytesIO) -> None:
    """Raise a :class:`LimitError` if loading the workbook would take too much memory."""
    size = compressed_size = content.getbuffer().nbytes
    archive = zipfile.ZipFile(content) if content.read(2) == b"PK" else None
    if archive:
        size = sum(entry.file_size for entry in archive.infolist())
    validate_compression_ratio(name, size, compressed_size)
    if size > limits.MAX_WORKBOOK_SIZE:
        raise LimitError(
            f"{name}: the workbook exceeds the limit of {limits.MAX_WORKBOOK_SIZE:,} bytes. Save it as CSV."
        )
    if archive:
        for entry_name in fnmatch.filter(archive.namelist(), "xl/worksheets/*.xml"):
            _validate_cell_count(name, archive.read(entry_name))
    content.seek(0)


def _validate_cell_count(name: str, xml: bytes) -> None:
    """Reject a worksheet with a value far from the others, since calamine allocates every cell in between."""
    last_column = max(set(_WIDE_CELL_COLUMN.findall(xml)), key=lambda letters: (len(letters), letters), default=b"Z")
    column_count = sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(last_column)))
    if column_count * _MAX_WORKSHEET_ROW_COUNT <= limits.MAX_WORKSHEET_CELL_COUNT:
        return
    row_count = max((int(match[1]) for match in _CELL_ROW.finditer(xml)), default=0)
    if column_count * row_count > limits.MAX_WORKSHEET_CELL_COUNT:
        raise LimitError(
            f"{name}: a sheet has values up to row {row_count:,} and column {last_column.decode()}, which exceeds the "
            f"limit of {limits.MAX_WORKSHEET_CELL_COUNT:,} cells. Delete the stray cells, or save it as CSV."
        )


def _read_preview(sheet: CalamineSheet) -> list[tuple[int, list[str]]]:
    rows = (list(map(str, row)) for row in sheet.to_python(skip_empty_area=False, nrows=PREVIEW_ROW_COUNT))
    return [(number, cells) for number, cells in enumerate(rows, start=1) if count_cells(cells)]


EXCEL = FileFormat(open_workbook, suffixes=(".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), options=())
