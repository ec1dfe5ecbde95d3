"""Convert cells of any type to compact columns of text."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api import types

from ..errors import InputError, LimitError
from . import limits

_BATCH_ROW_COUNT = 50_000
_MAX_EXACT_FLOAT = 2**53
_MAX_QUOTED_LENGTH = 60


def convert_label(value: object) -> str:
    """Return the label that a cell with this value has: ``12.0`` is ``"12"``."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        if abs(float(value)) > _MAX_EXACT_FLOAT:
            raise InputError(f"{value} is a floating-point number that has lost its last digits")
        return str(int(value))
    return (value.decode() if isinstance(value, bytes) else str(value)).strip()


def convert_to_text(column: pd.Series) -> pd.Series:
    """Apply :func:`convert_label` to a column. An empty cell becomes a missing value."""
    if isinstance(column.dtype, pd.StringDtype) or types.is_datetime64_any_dtype(column):
        text = column.astype("str")
    else:
        codes, values = pd.factorize(column)
        labels = values.astype("str") if types.is_integer_dtype(values) else map(convert_label, values)
        text = pd.Series(pd.Series(labels, dtype="str").array.take(codes, allow_fill=True), index=column.index)
    text = text.str.strip()
    return text.mask(text == "")


def is_in(column: pd.Series, labels: pd.Series) -> pd.Series:
    """Return ``column.isin(labels)``, without its Python loop over ``labels``."""
    found = pc.is_in(pa.array(column), value_set=pa.array(labels.drop_duplicates()))
    return pd.Series(found.to_numpy(zero_copy_only=False), index=column.index)


def map_labels(column: pd.Series, mapping: pd.Series) -> pd.Series:
    """Return the text that ``mapping`` has at each cell of ``column``, or a missing value."""
    return column.map(mapping).astype("str")


def find_most_frequent(keys: pd.Series, values: pd.Series) -> pd.Series:
    """Return the most frequent value by key. Of equally frequent values, the smallest is returned."""
    counts = (
        pd.DataFrame({"key": keys, "value": values}).dropna().groupby(["key", "value"]).size().reset_index(name="n")
    )
    most_frequent = counts.sort_values("n", ascending=False, kind="stable").drop_duplicates("key")
    return most_frequent.set_index("key")["value"].sort_index()


def quote_cell(cell: object) -> str:
    """Return a cell for a message: quoted, on one line, and shortened."""
    text = str(cell)
    return repr(text if len(text) <= _MAX_QUOTED_LENGTH else f"{text[:_MAX_QUOTED_LENGTH]}...")


def validate_row_count(name: str, row_count: int) -> None:
    """Raise a :class:`LimitError` if the input called ``name`` has too many rows."""
    if row_count > limits.MAX_ROW_COUNT:
        raise LimitError(f"{name}: the input exceeds the limit of {limits.MAX_ROW_COUNT:,} rows. Read a subset.")


class RowBuffer:
    """Collects numbered rows of text in Arrow arrays, which are several times smaller than Python strings."""

    def __init__(self, name: str, columns: Sequence[str]) -> None:
        self._name = name
        self._columns = columns
        self._numbers: list[int] = []
        self._cells: list[str | None] = []
        self._batches: list[pd.DataFrame] = []

    def add_row(self, number: int, row: Sequence[str | None]) -> None:
        """Append a row that has one cell for each column."""
        self._numbers.append(number)
        self._cells += row
        if len(self._numbers) == _BATCH_ROW_COUNT:
            self._flush_batch()
            validate_row_count(self._name, len(self._batches) * _BATCH_ROW_COUNT)

    def to_frame(self) -> pd.DataFrame:
        """Return all rows, indexed by their number."""
        self._flush_batch()
        return pd.concat(self._batches)

    def _flush_batch(self) -> None:
        width = len(self._columns)
        columns = {
            name: pd.array(pa.array(self._cells[index::width], pa.large_string()), dtype="str")
            for index, name in enumerate(self._columns)
        }
        self._batches.append(pd.DataFrame(columns, index=np.array(self._numbers, dtype=np.int64)))
        self._numbers = []
        self._cells = []
