"""Detect stray and incomplete years at either end of a network's history."""

import logging

import numpy as np
import pandas as pd
from scipy.special import pdtr as compute_poisson_cdf

from ..errors import InputError
from ..io.network import Network, format_count

logger = logging.getLogger(__name__)

#: A year is incomplete below this fraction of its expected count.
MAX_INCOMPLETE_FRACTION = 0.75
#: The years after an incomplete one must sum to less than this fraction of it. More is a lasting decline.
MAX_TRAILING_FRACTION = 0.3
#: Leading years are strays if they sum to less than this fraction of the next year.
MAX_LEADING_FRACTION = 0.05
#: A shortfall must be less probable than this under Poisson noise, so that tiny files keep their years.
SIGNIFICANCE_LEVEL = 0.001
#: A gap is a step between two years of more than this many times the median step. What little follows one is stray.
GAP_FACTOR = 3


def find_complete_years(counts: pd.Series) -> pd.Series:
    """Return ``counts``, the result of :meth:`Network.count_rows_by_year`, without its stray and incomplete years.

    >>> find_complete_years(pd.Series({1901: 1, 2019: 90, 2020: 100, 2021: 40, 2031: 1})).index.tolist()
    [2019, 2020]
    """
    follows_strays = counts.cumsum() - counts < MAX_LEADING_FRACTION * counts
    counts = counts.iloc[np.flatnonzero(follows_strays).max(initial=0) :]
    sizes = counts.to_numpy(dtype=float)
    steps = np.diff(counts.index)
    later_totals = sizes.sum() - sizes.cumsum()
    for index in range(1, len(sizes)):
        last = sizes[index - 1]
        before_last = sizes[max(index - 2, 0)]
        earlier_growth = max(before_last / sizes[max(index - 3, 0)], 1)
        # The last year, unless it is a peak above the earlier trend or the counts decline.
        expected = min(last, before_last * earlier_growth, last * last / before_last)
        # One year alone shows no trend, only strays.
        fraction = MAX_INCOMPLETE_FRACTION if index > 1 else MAX_TRAILING_FRACTION
        is_shortfall = (
            sizes[index] < fraction * expected
            and later_totals[index] < MAX_TRAILING_FRACTION * expected
            and compute_poisson_cdf(sizes[index], expected) < SIGNIFICANCE_LEVEL
        )
        follows_gap = steps[index - 1] > GAP_FACTOR * np.quantile(steps, 0.5, method="lower")
        is_isolated = follows_gap and later_totals[index - 1] < MAX_INCOMPLETE_FRACTION * max(last, before_last)
        if is_shortfall or is_isolated:
            return counts.iloc[:index]
    return counts


def find_last_complete_year(network: Network, until: int | None = None) -> int | None:
    """Return the last year to use, or ``None`` without dates, and log a warning if that excludes later years.

    :param until: The user's choice, which overrides the detection. The result is never after the data's last year.
    """
    counts = network.count_rows_by_year()
    if counts.empty:
        if until is not None:
            raise InputError(f"until={until} needs dated links. Add a time column, or omit it.")
        return None
    if until is not None:
        if until < counts.index[0]:
            raise InputError(f"until={until} excludes all data, which begins in {counts.index[0]}.")
        return int(min(until, counts.index[-1]))
    last_year = int(find_complete_years(counts).index[-1])
    if description := describe_excluded_years(network, last_year):
        next_year = counts.index[counts.index > last_year][0]
        logger.warning("%s It looks incomplete. To override, set --until %d (until=).", description, next_year)
    return last_year


def describe_excluded_years(network: Network, last_year: int | None) -> str | None:
    """Return a sentence that counts the records after ``last_year``, or ``None`` if there are none."""
    counts = network.count_rows_by_year()
    if last_year is None or counts.index[-1] <= last_year:
        return None
    excluded = counts[counts.index > last_year]
    unit = "link" if network.authorships is None else "paper"
    period = "-".join(map(str, excluded.index[[0, -1]].unique()))
    return (
        f"The data after {last_year} is not used: {format_count(excluded.sum(), unit)} in "
        f"{period}, against {counts.get(last_year, 0):,} in {last_year}."
    )
