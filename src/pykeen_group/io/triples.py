"""Read a table of triples, which may be labelled as positive or negative."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from ..errors import InputError
from .cells import is_in, quote_cell
from .columns import ColumnNames, Columns
from .network import format_count
from .normalization import validate_label_lengths
from .sources import read_single_table
from .table import Source, Table

TRIPLE = ["head", "relation", "tail"]

_LABEL_VALUES = dict.fromkeys(["1", "+1", "true", "yes"], True) | dict.fromkeys(["-1", "0", "false", "no"], False)
#: Fewer rows give no evidence on whether the first is a header.
_MIN_ROWS_FOR_HEADER_CHECK = 20
_NUMBERED_COLUMNS = "--column head=1 --column relation={} --column tail={}"


def read_triples(source: Source, columns: Columns | None = None, *, keep_others: bool = False) -> Table:
    """Read the columns head, relation, tail and optionally label, by their headers or else in that order.

    :param columns: The table's own header for any of those, or the numbers of the columns of a file without a header.
    :param keep_others: Whether to return the remaining columns too.
    :raises InputError: If a triple is incomplete, or a file without a header seems to have one, or another order.
    """
    names = ColumnNames(columns, known=[*TRIPLE, "label"])
    schema = replace(names.build_main_schema(TRIPLE, ["label"]), keep_others=keep_others)
    schema = replace(schema, require_header=bool(columns) and not schema.numbered_indices)
    table = read_single_table(source, schema)
    if table.rows.empty:
        raise InputError(f"{table.name}: there are no triples below the header. Check the file.")
    for name in schema.required:
        validate_label_lengths(table.rows[name])
        if (is_empty := table.rows[name].isna()).any():
            raise table.build_error(is_empty.idxmax(), f"the {name} is empty. Complete or remove the row.")
    if table.header and table.header.is_data and table.rows["tail"].str.endswith(" .").all():  # as in Turtle
        table = table.assign_columns(tail=table.rows["tail"].str.removesuffix(" ."))
    if table.header and table.header.is_data and not schema.numbered_indices:
        _validate_column_order(table)
        if table.header.number:
            _validate_first_row(table)
    return table


def describe_triples(tables: Sequence[Table]) -> str:
    """Say in one line what ``tables`` of triples hold."""
    rows = pd.concat([table.rows[TRIPLE] for table in tables])
    formats = " and ".join(dict.fromkeys(table.format for table in tables))
    origin = formats if len(tables) == 1 else f"{len(tables)} files of {formats}"
    entities = format_count(pd.concat([rows["head"], rows["tail"]]).nunique(), "entity", "entities")
    relations = format_count(rows["relation"].nunique(), "relation")
    return f"Read {format_count(len(rows), 'triple')} ({entities}, {relations}) from {origin}."


def has_labels(table: Table) -> bool:
    """Return whether the triples are labelled. A delimiter at the end of each line is no label."""
    return "label" in table.rows and bool(table.rows["label"].notna().any())


def parse_labels(table: Table) -> pd.Series:
    """Return whether each triple is positive. Without labels, all are."""
    if not has_labels(table):
        return pd.Series(True, index=table.rows.index)
    cells = table.rows["label"].fillna("")
    labels = cells.str.casefold().str.removesuffix(".0").map(_LABEL_VALUES)
    if labels.isna().any():
        number = labels.isna().idxmax()
        raise table.build_error(
            number,
            f"the label {quote_cell(cells[number])} is neither true (1) nor false (-1 or 0). Correct it, or if the "
            "column means something else, add a header that calls the others head, relation and tail.",
        )
    return labels.astype(bool)


def _validate_column_order(table: Table) -> None:
    """Reject the order head, tail, relation: the second column shares labels with the first, and the third does not.

    Numbered entities and relations share labels in any order, so there the third column must also be much smaller.
    """
    heads, relations, tails = (table.rows[name].drop_duplicates() for name in TRIPLE)
    if heads.str.isdigit().all():
        is_swapped = len(relations) > len(heads) / 2 > 2 * len(tails) > 0 and len(table.rows) >= 100
    else:
        is_swapped = is_in(relations, heads).mean() > max(0.25, 2 * is_in(tails, heads).mean())
    if is_swapped and len(tails) < len(relations):
        raise InputError(
            f"{table.name}: the column order seems to be head, tail, relation, not head, relation, tail. Add a header, "
            f"or give the order, as in {_NUMBERED_COLUMNS.format(3, 2)}."
        )


def _validate_first_row(table: Table) -> None:
    """Reject an unknown header: a first row with labels of its own, where every other row's relation recurs."""
    rows = table.rows[TRIPLE]
    if len(rows) < _MIN_ROWS_FOR_HEADER_CHECK or rows.iloc[1:].isin(rows.iloc[0].tolist()).any(axis=None):
        return
    if (~rows["relation"].duplicated(keep=False)).sum() <= max(1, len(rows) // 1000):
        raise table.build_error(
            rows.index[0],
            f"{', '.join(map(quote_cell, rows.iloc[0]))} looks like a header, since no other row has these labels. "
            "Name its columns (--column head=HEADER, ...), or if it is a triple, give "
            f"{_NUMBERED_COLUMNS.format(2, 3)}.",
        )
