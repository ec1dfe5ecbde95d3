"""Find the people who connect two groups: linked members, and members of both."""

import numpy as np
import pandas as pd
from scipy import sparse

from ...graph.edges import DatedEdges
from ...graph.matrices import find_largest_terms, scale_columns
from .group_matrices import GroupMatrices
from .snapshot import build_matrix

#: A member is current if they were seen in the group within this many years, and has not moved. They have moved if they
#: were seen elsewhere two years later, or in any later year if they were seen in the group only once.
CURRENT_YEARS = 3
#: Scales a former member's weight so that any bridge of current members outweighs it.
_FORMER_WEIGHT = 1e-12


def find_bridges(matrices: GroupMatrices, index_pairs: np.ndarray, count: int) -> pd.DataFrame:
    """Return up to ``count`` bridges of current members for each pair or, if it has none, one person who has moved.

    Everyone in a bridge is a current member of one of the two groups, since nobody else can make an introduction.

    The partner's members are ranked first, and then each one's strongest neighbour in the query group is found. Both
    steps are a :func:`find_largest_terms`, so no matrix has a column for each link between members.

    :param index_pairs: shape ``(num_pairs, 2)``. Group indices.
    :returns: The columns of :attr:`PairExplanations.bridges`.
    """
    snapshot = matrices.snapshot
    memberships = _list_memberships(matrices)
    groups, members = (memberships.index.get_level_values(level) for level in ("group", "member"))
    member_weights = sparse.csr_array((memberships["weight"], (groups, members)), shape=matrices.members.shape)
    neighbors = matrices.member_weights + sparse.eye_array(snapshot.num_entities, format="csr")

    terms = find_largest_terms(member_weights @ neighbors, member_weights, index_pairs, count)
    query_groups, partner_groups = index_pairs[terms["pair"]].T
    own_terms = find_largest_terms(member_weights, neighbors, np.stack([query_groups, terms["column"]], axis=1), 1)
    bridges = pd.DataFrame({"pair": terms["pair"], "member": own_terms["column"], "partner_member": terms["column"]})
    own = memberships.reindex(pd.MultiIndex.from_arrays([query_groups, bridges["member"]]))
    other = memberships.reindex(pd.MultiIndex.from_arrays([partner_groups, bridges["partner_member"]]))
    bridges["member_last_year"] = own["last_year"].to_numpy()
    bridges["partner_member_last_year"] = other["last_year"].to_numpy()
    bridges["is_current"] = own["is_current"].to_numpy() & other["is_current"].to_numpy()
    is_either_current = own["is_current"].to_numpy() | other["is_current"].to_numpy()
    is_one_person = bridges["member"] == bridges["partner_member"]
    has_moved = is_one_person & is_either_current & (bridges["member_last_year"] != bridges["partner_member_last_year"])
    bridges = bridges[bridges["is_current"] | has_moved]

    bridges = bridges.sort_values(["pair", "is_current"], ascending=[True, False], kind="stable")
    bridges = bridges[bridges["is_current"] | ~bridges["pair"].duplicated()].reset_index(drop=True)
    bridges = bridges.join(_find_latest_links(matrices, bridges[["member", "partner_member"]].to_numpy()))
    for column in ("member_last_year", "partner_member_last_year", "year"):
        bridges[column] = bridges[column].astype("Int64").where(np.full(len(bridges), snapshot.last_year > 0))
    return bridges


def _list_memberships(matrices: GroupMatrices) -> pd.DataFrame:
    """Return ``last_year``, ``is_current`` and a positive ``weight``, indexed by ``group`` and ``member``."""
    edges = matrices.snapshot.memberships
    events = pd.DataFrame({"group": edges.tails, "member": edges.heads, "year": edges.years})
    table = events.groupby(["group", "member"])["year"].agg(last_year="max", event_count="size")
    ages = matrices.snapshot.last_year - table["last_year"]
    years_elsewhere = table.groupby("member")["last_year"].transform("max") - table["last_year"]
    has_moved = years_elsewhere >= table["event_count"].clip(upper=2)
    is_current = (ages < CURRENT_YEARS) & ~has_moved
    weights = np.log1p(table["event_count"]) / (1 + ages) ** 2 * np.where(is_current, 1, _FORMER_WEIGHT)
    return table.assign(is_current=is_current, weight=weights)


def _find_latest_links(matrices: GroupMatrices, member_pairs: np.ndarray) -> pd.DataFrame:
    """Return the latest joint ``paper`` of ``member_pairs``, shape ``(n, 2)``, and its ``year`` or their link's."""
    snapshot = matrices.snapshot
    links = pd.DataFrame({"paper": pd.NA, "year": pd.NA}, index=range(len(member_pairs)), dtype="Int64")
    if len(snapshot.authorships):
        paper_years = np.zeros(snapshot.num_entities, dtype=np.int64)
        np.maximum.at(paper_years, snapshot.authorships.tails, snapshot.authorships.years)
        papers = build_matrix(snapshot.authorships, (snapshot.num_entities,) * 2).sign()
        terms = find_largest_terms(scale_columns(papers, paper_years + 1), papers, member_pairs, 1)
        links.loc[terms["pair"], "paper"] = terms["column"].to_numpy()
        links.loc[terms["pair"], "year"] = paper_years[terms["column"]]
    is_one_person = member_pairs[:, 0] == member_pairs[:, 1]
    if (lacks_year := links["year"].isna() & ~is_one_person).any():
        links.loc[lacks_year, "year"] = _get_last_years(snapshot.member_links, member_pairs[lacks_year])
    links[is_one_person] = pd.NA
    return links


def _get_last_years(edges: DatedEdges, pairs: np.ndarray) -> np.ndarray:
    """Return the year of the latest edge, in either direction, for each of ``pairs``, shape ``(n, 2)``."""
    keys = [np.minimum(edges.heads, edges.tails), np.maximum(edges.heads, edges.tails)]
    last_years = pd.Series(edges.years).groupby(keys).max()
    return last_years.reindex(pd.MultiIndex.from_arrays(np.sort(pairs, axis=1).T)).to_numpy()
