"""Lay out the bipartite diagram from intermediaries, people or shared partners, to a group's listed partners."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from statistics import fmean

import pandas as pd


def list_own_members(bridges: pd.DataFrame) -> pd.DataFrame:
    """Return ``row`` and ``name`` for those of :attr:`Forecast.bridges` whose ``member`` is still in the query group.

    In a dated network, ``name`` ends with the last year seen.
    """
    bridges = bridges[~has_moved_to_partner(bridges)]
    years = (" (" + bridges["member_last_year"].astype("str") + ")").fillna("")
    return bridges[["row"]].assign(name=bridges["member"].astype("str") + years)


def has_moved_to_partner(bridges: pd.DataFrame) -> pd.Series:
    """Return whether each of :attr:`Forecast.bridges` is a person who has left the query group for the partner."""
    is_partner_later = bridges["member_last_year"] < bridges["partner_member_last_year"]
    return is_partner_later.fillna(False).astype(bool) & ~bridges["is_current"].astype(bool)


def select_intermediaries(connections: Iterable[tuple[int, str]], max_count: int) -> dict[str, list[int]]:
    """Return up to ``max_count`` intermediaries with the rows that each leads to, ordered so that few lines cross.

    Every row's strongest intermediary is selected before any row's second.

    >>> select_intermediaries([(0, "a"), (0, "b"), (1, "c"), (2, "a"), (3, "d")], max_count=3)
    {'a': [0, 2], 'c': [1], 'd': [3]}

    :param connections: A partner's row and the name of an intermediary, with each row's strongest first.
    """
    rows_by_name = defaultdict(list)
    priorities: dict[str, int] = {}
    counts_by_row: Counter[int] = Counter()
    for row, name in dict.fromkeys(connections):
        rows_by_name[name].append(row)
        priorities[name] = min(priorities.get(name, counts_by_row[row]), counts_by_row[row])
        counts_by_row[row] += 1
    selected = sorted(priorities, key=priorities.__getitem__)[:max_count]
    return {name: rows_by_name[name] for name in sorted(selected, key=lambda name: fmean(rows_by_name[name]))}
