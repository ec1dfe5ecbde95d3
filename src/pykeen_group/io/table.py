"""Rows of text with their locations in the input."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import pandas as pd

from ..errors import InputError
from .header import Header
from .log import ReadLog

#: The path of a file, or a table that is already in memory.
type Source = str | os.PathLike[str] | pd.DataFrame


@dataclass(frozen=True, eq=False)
class Table:
    """The rows of one input, in their order."""

    #: The input, as messages call it.
    name: str
    #: Columns of text in which empty cells are missing, indexed by line or row number, from 1.
    rows: pd.DataFrame
    #: What the index counts.
    unit: str = "line"
    #: A description of the format, such as ``comma-separated text``.
    format: str = "DataFrame"
    header: Header | None = None

    def format_location(self, number: int) -> str:
        """Return the location of one row, for a message."""
        return f"{self.name}, {self.unit} {number}"

    def build_error(self, number: int, message: str) -> InputError:
        """Return an error about one row."""
        return InputError(f"{self.format_location(number)}: {message}")

    def assign_columns(self, **columns: pd.Series) -> Self:
        """Add or replace columns."""
        return replace(self, rows=self.rows.assign(**columns))

    def drop_rows(self, mask: pd.Series, reason: str, log: ReadLog) -> Self:
        """Remove the rows where ``mask`` is true, and record them in ``log``."""
        if not mask.any():
            return self
        log.add_skipped(reason, map(self.format_location, self.rows.index[mask]), int(mask.sum()))
        return replace(self, rows=self.rows[~mask])

    def drop_incomplete(self, columns: Sequence[str], log: ReadLog, *, prefix: str = "") -> Self:
        """Remove the rows with a missing value in ``columns``, and record each under the first such column."""
        table = self
        for column in columns:
            table = table.drop_rows(table.rows[column].isna(), f"{prefix}no {column}", log)
        return table


def canonicalize_rows(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the distinct rows in sorted order, so that the order of the input changes nothing."""
    return rows.drop_duplicates().sort_values(list(rows.columns), ignore_index=True)


def combine_rows(frames: Iterable[pd.DataFrame | None]) -> pd.DataFrame | None:
    """Return the canonical rows of all ``frames``, or ``None`` if they have none."""
    non_empty = [frame for frame in frames if frame is not None and len(frame)]
    return canonicalize_rows(pd.concat(non_empty)) if non_empty else None
