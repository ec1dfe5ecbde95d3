"""Write a forecast's table as CSV, as an Excel workbook, or as a VOSviewer network."""

import html
import json
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
lazy from openpyxl import Workbook
lazy from openpyxl.cell import WriteOnlyCell
lazy from openpyxl.styles import Font
lazy from openpyxl.utils import get_column_letter

from ...errors import InputError, LimitError
from ...io.writers import open_atomic_path, write_csv
from ...text import escape_control_characters
from .descriptions import describe_coverage, describe_list, list_backtest_sentences, list_data_notes

if TYPE_CHECKING:
    from .forecaster import Forecast

#: Excel's limit, less the header.
MAX_WORKBOOK_ROWS = 2**20 - 1
_MAX_COLUMN_WIDTH = 60
_TRAILING_COLUMNS = ["group", "partner", "score"]
_PROBABILITY_FORMAT = "[<0.0095]0.0%;0%"
#: Excel reads ``_x0041_`` as "A", unless the first underscore is escaped.
_EXCEL_ESCAPE = re.compile(r"_(?=x[0-9A-Fa-f]{4}_)")


def write_table(forecast: Forecast, path: str | os.PathLike[str]) -> None:
    """Write ``forecast`` atomically, in the format that the suffix of ``path`` names."""
    match Path(path).suffix.lower():
        case ".csv":
            write_csv(forecast.table, path)
        case ".xlsx":
            _write_workbook(forecast, path)
        case ".json":
            with open_atomic_path(path) as temporary:
                temporary.write_text(json.dumps(_build_vosviewer_document(forecast), allow_nan=False))
        case _:
            raise InputError(f"{path} must end in .csv, .xlsx or .json.")


def _write_workbook(forecast: Forecast, path: str | os.PathLike[str]) -> None:
    table = forecast.table
    if "group_name" in table:  # a reader needs the names first, and the labels and the score last
        table = table[[*table.columns.drop(_TRAILING_COLUMNS), *_TRAILING_COLUMNS]]
        table.insert(1, "rank", table.pop("rank"))
    if len(table) > MAX_WORKBOOK_ROWS:
        raise LimitError(f"A worksheet holds {MAX_WORKBOOK_ROWS:,} rows, not {len(table):,}. Write a .csv file.")
    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet("Forecast")
    sheet.freeze_panes = "A2"
    sheet.auto_filter.ref = f"A1:{get_column_letter(table.shape[1])}{len(table) + 1}"
    for index, (name, column) in enumerate(table.head(100).items(), start=1):
        lengths = [len(value) for value in [name, *column] if isinstance(value, str)]
        sheet.column_dimensions[get_column_letter(index)].width = min(max(lengths) + 4, _MAX_COLUMN_WIDTH)
    header = [_build_cell(sheet, name) for name in table.columns]
    for cell in header:
        cell.font = Font(bold=True)
    sheet.append(header)
    probability_index = table.columns.get_loc("probability")
    for row in table.astype(object).where(table.notna(), None).itertuples(index=False):
        cells = [_build_cell(sheet, value) for value in row]
        cells[probability_index].number_format = _PROBABILITY_FORMAT
        sheet.append(cells)

    notes = workbook.create_sheet("About")
    for sentence in _list_sentences(forecast):
        notes.append([_build_cell(notes, sentence)])
    with open_atomic_path(path) as temporary:
        workbook.save(temporary)


def _build_cell(sheet: Any, value: object) -> Any:
    """Return a cell in which text stays text, although it may look like a formula or an error code."""
    if not isinstance(value, str):
        return WriteOnlyCell(sheet, value)
    cell = WriteOnlyCell(sheet, _EXCEL_ESCAPE.sub("_x005F_", escape_control_characters(value)))
    cell.data_type = "s"
    return cell


def _build_vosviewer_document(forecast: Forecast) -> dict[str, Any]:
    """Return an item for each group and a link for each pair. Its strength is the probability, or else 1 / rank."""
    table = forecast.table
    catalog = forecast.forecaster.catalog
    group_ids = np.column_stack([catalog.id_by_label[table[end]] for end in ("group", "partner")])
    links = pd.DataFrame(np.sort(group_ids, axis=1), columns=["source_id", "target_id"])
    links["strength"] = 1 / table["rank"] if table["probability"].isna().any() else table["probability"]
    links = links.groupby(["source_id", "target_id"], as_index=False).max()  # VOSviewer's links have no direction
    items = [
        {
            "id": group_id,
            "label": escape_control_characters(catalog.names[group_id]),
            "weights": {f"{catalog.size_unit.capitalize()}s": int(catalog.sizes[group_id])},
        }
        for group_id in np.unique(group_ids).tolist()
    ]
    title, *description = (html.escape(escape_control_characters(text)) for text in _list_sentences(forecast))
    return {
        "network": {"items": items, "links": links.to_dict("records")},
        "info": {"title": title, "description": " ".join(description)},
    }


def _list_sentences(forecast: Forecast) -> list[str]:
    forecaster = forecast.forecaster
    coverage = describe_coverage(forecaster)
    return [describe_list(forecast), coverage, *list_data_notes(forecaster), *list_backtest_sentences(forecast)]
