"""Name the concrete evidence for pairs of groups: shared attributes, themes, partners and people."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ...graph.heuristics import compute_resource_shares
from ...graph.matrices import find_largest_terms, scale_columns
from ..group_ranker import PairExplanations
from .bridges import CURRENT_YEARS, find_bridges
from .group_matrices import GroupMatrices
from .snapshot import build_matrix

#: The maximum number of bridges and of shared partners that a pair names, and of its shared values and themes.
_MAX_NAMED = 3
_MAX_SHARED_VALUES = 2
#: A shared attribute value is named if it adds at least this much to the odds of a link.
_MIN_ODDS = 0.5
#: A partner's number of recent partners is a reason if it is above this quantile of the groups that have any, and at
#: least this large.
_ACTIVITY_QUANTILE = 0.9
_MIN_ACTIVE_DEGREE = 5
#: A theme is no reason if more than this fraction of the groups have it, and more than this many.
_MAX_THEME_FRACTION = 0.25
_MIN_COMMON_THEME_GROUPS = 10
_NO_REASON = "no direct evidence: ranked by activity and indirect links"


def explain_pairs(
    matrices: GroupMatrices, index_pairs: np.ndarray, group_ids: np.ndarray, names: pd.Series, labels: Mapping[int, str]
) -> PairExplanations:
    """Explain ``index_pairs``, shape ``(num_pairs, 2)``, in time linear in the number of pairs.

    :param group_ids: shape ``(num_groups,)``. The entity id of each group index.
    :param names: shape ``(num_entities,)``. The display name of each entity.
    :param labels: The ``kind:label`` of each entity id.
    """
    num_pairs = len(index_pairs)
    display_names = names.to_numpy(dtype=object)
    bridges = find_bridges(matrices, index_pairs, _MAX_NAMED)
    shared_values = pd.concat(
        [
            _find_shared_attributes(matrices, index_pairs),
            _find_shared_themes(matrices, index_pairs, display_names, labels),
        ]
    ).sort_values("pair", kind="stable", ignore_index=True)

    # A partner in common is a better introduction the fewer partners it has, and the more recent both links are.
    recent = matrices.recent_partners
    terms = find_largest_terms(compute_resource_shares(recent), recent, index_pairs, _MAX_NAMED)
    shared_partners = pd.DataFrame({"pair": terms["pair"], "shared_partner": group_ids[terms["column"]]})
    partner_counts = np.zeros(num_pairs, dtype=np.int64)
    partner_counts[terms["pair"]] = terms["term_count"]
    unnamed_counts = pd.Series(partner_counts - _MAX_NAMED)

    reasons = pd.concat(
        [
            _describe_links(matrices, index_pairs),
            _describe_bridges(bridges),
            _describe_counts(pd.Series(partner_counts), "shared partner"),
            _describe_shared_values(shared_values),
            _describe_activity(matrices, index_pairs[:, 1]),
        ]
    )
    partner_texts = pd.concat(
        [
            pd.Series(display_names[shared_partners["shared_partner"]], index=terms["pair"]),
            "and " + unnamed_counts[unnamed_counts > 0].astype("str") + " more",
        ]
    )
    table = {
        "reasons": _join_by_index(reasons, num_pairs).replace("", _NO_REASON),
        "bridging_members": _join_by_index(_format_bridges(bridges, display_names, labels), num_pairs),
        "shared_partners": _join_by_index(partner_texts, num_pairs),
        "shared_partner_count": partner_counts,
    }
    return PairExplanations(pd.DataFrame(table), bridges, shared_partners, shared_values)


def _find_shared_attributes(matrices: GroupMatrices, index_pairs: np.ndarray) -> pd.DataFrame:
    """Return ``pair``, ``attribute`` and ``value`` for the shared values that add most to the odds of a link."""
    values = matrices.snapshot.values
    odds = matrices.value_odds * (matrices.value_odds >= _MIN_ODDS)
    terms = find_largest_terms(scale_columns(values, odds), values, index_pairs, _MAX_SHARED_VALUES)
    return terms[["pair"]].join(
        matrices.snapshot.value_labels.astype("str").take(terms["column"]).set_axis(terms.index)
    )


def _find_shared_themes(
    matrices: GroupMatrices, index_pairs: np.ndarray, names: np.ndarray, labels: Mapping[int, str]
) -> pd.DataFrame:
    """Return ``pair``, ``attribute`` and ``value`` for the venues and topics most specific to both groups' papers."""
    themes = matrices.group_themes
    totals = themes.sum(axis=0)
    max_group_count = max(_MAX_THEME_FRACTION * themes.shape[0], _MIN_COMMON_THEME_GROUPS)
    is_informative = themes.count_nonzero(axis=0) <= max_group_count
    is_informative &= np.count_nonzero(totals) > 1  # the only venue of a file says nothing
    terms = find_largest_terms(
        scale_columns(themes, is_informative / (1 + totals)), themes, index_pairs, _MAX_SHARED_VALUES
    )
    types = terms["column"].map({theme: labels[theme].partition(":")[0] for theme in terms["column"].unique()})
    table = pd.DataFrame({"pair": terms["pair"], "attribute": types, "value": names[terms["column"]]})
    return table.astype({"attribute": "str", "value": "str"})


def _describe_counts(counts: pd.Series, noun: str) -> pd.Series:
    """Return a text such as "2 shared partners" for each non-zero count, with the index of ``counts``."""
    counts = counts[counts > 0]
    return counts.astype("str") + np.where(counts > 1, f" {noun}s", f" {noun}")


def _describe_shared_values(shared_values: pd.DataFrame) -> pd.Series:
    """Return a text such as "shared venues: Optics / Lasers", indexed by pair, for each attribute of a pair."""
    by_attribute = shared_values.groupby(["pair", "attribute"], sort=False)
    values = _join_by_index(shared_values["value"].set_axis(by_attribute.ngroup()), by_attribute.ngroups, " / ")
    first = shared_values.drop_duplicates(["pair", "attribute"], ignore_index=True)
    plurals = first["attribute"].str.replace("([^aeiou])y$", r"\1ie", regex=True).str.removesuffix("s") + "s"
    nouns = first["attribute"].where(by_attribute.size().to_numpy() == 1, plurals)
    return ("shared " + nouns + ": " + values).set_axis(first["pair"])


def _describe_links(matrices: GroupMatrices, index_pairs: np.ndarray) -> pd.Series:
    """Return a text, indexed by pair, for the pairs that are linked already."""
    texts = [pd.Series(dtype="str")]
    if len(index_pairs):
        queries, partners = index_pairs.T
        is_linked = matrices.links[queries, partners] > 0
        is_reverse_linked = (matrices.links[partners, queries] > 0) & ~is_linked
        texts = [
            pd.Series("already linked", index=np.flatnonzero(is_linked)),
            pd.Series("linked in the other direction", index=np.flatnonzero(is_reverse_linked)),
        ]
    return pd.concat(texts)


def _describe_bridges(bridges: pd.DataFrame) -> pd.Series:
    """Return a text, indexed by pair, that classifies each pair's strongest bridge."""
    first = bridges.drop_duplicates("pair")
    is_one_person = first["member"] == first["partner_member"]
    texts = np.select(
        [~first["is_current"], is_one_person, first["paper"].notna()],
        ["someone has moved between the two", "someone is a member of both", "current members are co-authors"],
        "current members are linked",
    )
    return pd.Series(texts, index=first["pair"], dtype="str")


def _describe_activity(matrices: GroupMatrices, partners: np.ndarray) -> pd.Series:
    """Return a text, indexed by pair, for those of ``partners``, shape ``(num_pairs,)``, that are most active."""
    snapshot = matrices.snapshot
    first_year = snapshot.last_year - CURRENT_YEARS + 1
    links = build_matrix(snapshot.links[snapshot.links.years >= first_year], matrices.links.shape)
    degrees = (links + links.T).count_nonzero(axis=1)
    threshold = pd.Series(degrees[degrees > 0]).quantile(_ACTIVITY_QUANTILE)
    counts = pd.Series(degrees[partners])
    texts = _describe_counts(counts[(counts > threshold) & (counts >= _MIN_ACTIVE_DEGREE)], "partner")
    return "very active, with " + texts + (f" since {first_year}" if snapshot.last_year else "")


def _format_bridges(bridges: pd.DataFrame, names: np.ndarray, labels: Mapping[int, str]) -> pd.Series:
    """Return a text for each bridge, indexed by pair: its people, their last years, and their latest joint paper."""
    own, other = (pd.Series(names[bridges[column]], dtype="str") for column in ("member", "partner_member"))
    own_year, other_year, year = (
        bridges[column].astype("str") for column in ("member_last_year", "partner_member_last_year", "year")
    )
    titled_papers = [
        paper for paper in bridges["paper"].dropna().unique() if names[paper] != labels[paper].partition(":")[2]
    ]
    titles = bridges["paper"].map({paper: f': "{names[paper]}"' for paper in titled_papers}).astype("str").fillna("")
    link = (np.where(bridges["paper"].isna(), ", last linked in ", ", joint paper in ") + year + titles).fillna("")
    two_people = (
        own
        + (" (last seen " + own_year + ")").fillna("")
        + " & "
        + other
        + (" (last seen " + other_year + ")").fillna("")
    )
    one_person = own + " (of both" + (", last seen " + own_year + " here and " + other_year + " there").fillna("") + ")"
    is_partner_later = (bridges["member_last_year"] < bridges["partner_member_last_year"]).fillna(False)
    moved_out = own + " (here until " + own_year + ", at the partner in " + other_year + ")"
    moved_in = own + " (at the partner until " + other_year + ", here in " + own_year + ")"
    one_person = one_person.where(bridges["is_current"], moved_out.where(is_partner_later, moved_in))
    return one_person.where(bridges["member"] == bridges["partner_member"], two_people + link).set_axis(bridges["pair"])


def _join_by_index(texts: pd.Series, size: int, separator: str = "; ") -> pd.Series:
    """Join, in their order, the ``texts`` that have each index below ``size``. An index without any gets ""."""
    joined = np.full(size, "", dtype=object)
    indices = texts.index.to_numpy(dtype=np.int64)
    ranks = texts.groupby(indices).cumcount().to_numpy()
    for rank in range(ranks.max(initial=-1) + 1):
        joined[indices[ranks == rank]] += (separator if rank else "") + texts[ranks == rank].to_numpy(dtype=object)
    return pd.Series(joined, dtype="str")
