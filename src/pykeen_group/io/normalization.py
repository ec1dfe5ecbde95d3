"""Normalise the labels of groups and people."""

import unicodedata

import pandas as pd

from ..errors import LimitError
from . import limits
from .cells import map_labels, quote_cell

#: What R, spreadsheets, databases and pandas write for a missing value.
MISSING_VALUES = ["NA", "N/A", "n/a", "#N/A", "NULL", "null", "nan", "NaN", "<NA>", "None", r"\N"]

# Soft hyphen, zero-width space, direction marks, word joiner and byte-order mark. The zero-width joiner and non-joiner
# are part of the spelling in Persian and Indic scripts, so they stay.
_INVISIBLE_CHARACTERS = dict.fromkeys(map(ord, "\u00ad\u200b\u200e\u200f\u2060\ufeff"))


def normalize_label(label: str) -> str:
    r"""Return ``label`` in Unicode form NFC, with single spaces and without invisible characters.

    >>> normalize_label("Universite\u0301\u00a0 Nord\u200b")
    'Université Nord'
    """
    return " ".join(unicodedata.normalize("NFC", label.translate(_INVISIBLE_CHARACTERS)).split())


def normalize_labels(column: pd.Series) -> pd.Series:
    """Apply :func:`normalize_label` to a column. A label that becomes empty is missing."""
    validate_label_lengths(column)
    is_affected = column.str.contains("[^ -~]|  |^ | $", na=False)
    if is_affected.any():
        labels = column[is_affected].unique()
        column = column.mask(is_affected, map_labels(column, pd.Series(map(normalize_label, labels), index=labels)))
    return column.mask(column == "")


def mask_missing_values(column: pd.Series) -> pd.Series:
    """Turn the cells in :data:`MISSING_VALUES` into missing values."""
    return column.mask(column.isin(MISSING_VALUES))


def validate_label_lengths(column: pd.Series) -> None:
    """Raise a :class:`LimitError` if a cell is too long to be a label."""
    for label in column[column.str.len() > limits.MAX_LABEL_LENGTH].head(1):
        raise LimitError(
            f"The {column.name} {quote_cell(label)} exceeds the limit of {limits.MAX_LABEL_LENGTH:,} characters for a "
            "label. Check the choice of columns."
        )
