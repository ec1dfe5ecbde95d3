"""Detect and split cells that hold several labels."""

import pandas as pd

from .cells import is_in, quote_cell
from .table import Table

#: Names that look like lists are rarer than this fraction of a column's distinct cells.
_MIN_LIST_FRACTION = 0.01
_LIST_LITERAL = r"""\[['"].*['"]\]|c\(".*"\)"""


def split_cells(column: pd.Series, separator: str) -> pd.Series:
    """Return the non-empty items of all cells, each at the index of its cell."""
    items = column.dropna().str.split(separator, regex=False).explode().astype("str").str.strip()
    return items[items != ""]


def validate_single_labels(table: Table, column: str) -> None:
    """Raise an :class:`InputError` if the cells of ``column`` are probably lists."""
    cells = table.rows[column].dropna().drop_duplicates()
    name = column.split()[0]
    for number, cell in cells[cells.str.fullmatch(_LIST_LITERAL)].head(1).items():
        raise table.build_error(
            number, f"the {name} {quote_cell(cell)} is a list literal. Give each item a row of its own."
        )
    for separator in ";|,":
        if (index := _find_list_cell(cells.reset_index(drop=True), separator)) is not None:
            raise table.build_error(
                cells.index[index],
                f"the {name} {quote_cell(cells.iloc[index])} looks like a list. Split such cells with "
                f"--list-separator '{separator}' (list_separator= in Python), or keep them with --list-separator ''.",
            )


def _find_list_cell(cells: pd.Series, separator: str) -> int | None:
    """Return the index of one of the distinct ``cells``, if they are probably lists joined by ``separator``.

    They are if most have the separator, if many have an item that recurs, or if each item of one is a whole cell too.
    Names often have commas, so there, many must consist of whole cells.
    """
    items = split_cells(cells[cells.str.contains(separator, regex=False)], separator)
    items = items[items.index.duplicated(keep=False)]
    if items.empty:
        return None
    is_whole_cell = is_in(items, cells)
    has_only_whole_cells = is_whole_cell.groupby(level=0).all()
    if separator == ",":
        is_list = has_only_whole_cells
    elif has_only_whole_cells.any() or 2 * len(has_only_whole_cells) > len(cells):
        return int(has_only_whole_cells.idxmax())
    else:
        is_list = (is_whole_cell | items.duplicated(keep=False)).groupby(level=0).any()
    return int(is_list.idxmax()) if is_list.sum() >= max(2, _MIN_LIST_FRACTION * len(cells)) else None
