"""Separate the members that are groups from those that are individuals."""

import pandas as pd

from .cells import is_in
from .cycles import find_cycle
from .table import Table


def split_nesting(memberships: Table, *, linked: pd.Series) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the memberships of individuals, and those of nested groups.

    :param memberships: The columns ``member`` and ``group``.
    :param linked: The labels that occur in links, and so are individuals.
    :raises InputError: If a group contains itself, directly or not.
    """
    rows = memberships.rows
    is_nested = is_in(rows["member"], _find_nested_groups(rows, linked))
    _validate_acyclic(memberships, rows[is_nested])
    return rows[~is_nested], rows[is_nested]


def _find_nested_groups(rows: pd.DataFrame, linked: pd.Series) -> pd.Series:
    """Return the members that are also groups and have no link, unless they only share a group's label."""
    candidates = rows.loc[is_in(rows["member"], rows["group"]), "member"].drop_duplicates()
    is_individual = is_in(candidates, linked)
    if is_individual.sum() > len(candidates) / 2:
        return candidates.head(0)
    # If 7 names both a person and a group, the two are numbered alike, and 8 is just a person without links.
    patterns = candidates.str.replace(r"\d+", "0", regex=True)
    return candidates[~is_in(patterns, patterns[is_individual])]


def _validate_acyclic(memberships: Table, nesting: pd.DataFrame) -> None:
    if cycle := find_cycle(zip(nesting["member"], nesting["group"], strict=True)):
        number = nesting.index[(nesting["member"] == cycle[0]) & (nesting["group"] == cycle[1])][0]
        raise memberships.build_error(
            number,
            f"the memberships form a cycle: {' in '.join(map(repr, cycle))}. Remove one of them or, if these members "
            "are individuals, label them differently from the groups.",
        )
