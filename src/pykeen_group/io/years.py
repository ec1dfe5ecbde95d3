"""Parse years, dates and numbered periods."""

import re
from datetime import UTC, date, datetime
from functools import lru_cache

import numpy as np
import pandas as pd

from .cells import quote_cell
from .log import ReadLog
from .normalization import MISSING_VALUES
from .table import Table

#: Smaller numbers are periods.
MIN_YEAR = 1000
#: Planned projects are dated a few years ahead. A later year is a data error.
MAX_YEAR = date.today().year + 5
FUTURE_YEAR = f"year after {MAX_YEAR}"

_MISSING_YEARS = {*map(str.lower, MISSING_VALUES), "nat", "n.d.", "-"}
#: Two-digit years that cross a century, such as 99 and 0, differ by more than this.
_MAX_PERIOD_GAP = 50
_MONTH = r"(?:0?[1-9]|1[0-2]|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?)"
_DAY = r"(?:0?[1-9]|[12]\d|3[01])(?:st|nd|rd|th)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_TIME = r"(?:(?:t|,? )\d\d?:\d\d.*)?"
_SEPARATOR = r"(?:[-/ ]|[.,] ?)"
# Only the year is captured, so the order of day and month does not matter.
_DATE_PATTERNS = [
    r"(\d{1,4})(?:[.,]00?|\.0{4,})?",  # not 2.000, which may be two thousand
    rf"(\d{{4}}){_SEPARATOR}{_MONTH}{_SEPARATOR}{_DAY}{_TIME}",
    rf"(\d{{4}})[-/ ]{_MONTH}",
    rf"{_WEEKDAY}(?:{_DAY}{_SEPARATOR}{_MONTH}|{_MONTH}{_SEPARATOR}{_DAY}|{_MONTH}){_SEPARATOR}(\d{{4}}){_TIME}",
    r"([12]\d{3})(?:0[1-9]|1[0-2])[0-3]\d",
]
_DATE = re.compile("|".join(_DATE_PATTERNS), re.IGNORECASE)
#: Seconds since 1970 for the years 1989 to 2033, optionally followed by milliseconds or a fraction.
_UNIX_TIME = re.compile(r"([6-9]\d{8}|1\d{9})(?:\.\d+)?|(1\d{9})\d{3}")


@lru_cache(maxsize=2**14)
def parse_year(text: str) -> int | None:
    """Return the year or period of ``text``, or ``None`` if it has none.

    >>> [parse_year(text) for text in ("31.03.2019", "1600000000", "7", "soon")]
    [2019, 2020, 7, None]
    """
    if match := _DATE.fullmatch(text):
        return int(match[match.lastindex or 0])
    if match := _UNIX_TIME.fullmatch(text):
        return datetime.fromtimestamp(int(match[1] or match[2]), UTC).year
    return None


def parse_year_column(table: Table, column: str, log: ReadLog) -> Table:
    """Convert ``column`` to integers, and drop the rows in which it is missing or far in the future.

    :raises InputError: At the first value that is neither a year nor a period, or if the two cannot be told apart.
    """
    cells = table.rows[column]
    codes, values = pd.factorize(cells.mask(cells.str.lower().isin(_MISSING_YEARS)))
    parsed = pd.array([parse_year(value) for value in values.tolist()], dtype="Int64")
    years = pd.Series(parsed.take(codes, allow_fill=True), index=cells.index)

    is_invalid = years.isna() & (codes >= 0)
    is_period = (years < MIN_YEAR).fillna(False)
    if 2 * is_period.sum() <= years.count():
        is_invalid |= is_period  # among calendar years, 19 is a typo
    else:
        is_invalid |= years.notna() & ~is_period
    for number, cell in cells[is_invalid].head(1).items():
        raise table.build_error(
            number, f"{quote_cell(cell)} is not a year. Write it as 2019 or 2019-03-31, or leave it empty."
        )
    if is_period.any() and _has_two_digit_years(values, np.unique(parsed.to_numpy(dtype=int))):
        raise table.build_error(
            is_period.idxmax(),
            f"the {column} {quote_cell(cells[is_period].iloc[0])} is ambiguous: it could be a two-digit year or a "
            "numbered period. Write years with four digits, or number periods 1, 2, 3, ...",
        )
    table = table.assign_columns(**{column: years}).drop_incomplete([column], log)
    table = table.assign_columns(**{column: table.rows[column].astype("int64")})
    return table.drop_rows(table.rows[column] > MAX_YEAR, FUTURE_YEAR, log)


def _has_two_digit_years(values: pd.Index, periods: np.ndarray) -> bool:
    """Return whether the distinct ``values`` could be years. ``periods``, shape ``(n,)``, are their sorted numbers."""
    if periods[-1] >= 100:
        return False
    return bool(periods[0] >= 10 or (values.str.len() == 2).all() or (np.diff(periods) > _MAX_PERIOD_GAP).any())
