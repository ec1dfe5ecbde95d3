"""The definitions of the features that depend on one group."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...graph.edges import DatedEdges
from ...graph.matrices import normalize_row_sums, scale_rows
from .group_matrices import GroupMatrices
from .pair_features import select_values
from .snapshot import reverse_edges

#: Ages are clipped here, so that a long history stays within the range that the prior was trained on.
_MAX_AGE = 15


class NodeFeature(NamedTuple):
    """A non-negative number for each group."""

    family: str
    name: str
    #: Returns shape ``(num_groups,)``.
    compute_values: Callable[[GroupMatrices], np.ndarray]


def list_node_features(directed: bool, version: int) -> list[NodeFeature]:
    """Return the node features of a feature version. Saved weights rely on their order, and the prior on names."""
    features = [
        NodeFeature("activity", "partners", lambda m: m.links.sum(axis=1)),
        NodeFeature("activity", "latest links", lambda m: m.count_recent(m.snapshot.links, 1)),
        NodeFeature("activity", "recent links", lambda m: m.count_recent(reverse_edges(m.snapshot.links), 4)),
    ]
    if directed:
        features.append(NodeFeature("activity", "sources", lambda m: m.links.sum(axis=0)))
    features += [
        NodeFeature("activity", "neighbor degree", _compute_neighbor_degree),
        NodeFeature("activity", "members", lambda m: m.members.sum(axis=1)),
        NodeFeature("activity", "current members", lambda m: m.current_members.sum(axis=1)),
        NodeFeature("activity", "latest members", lambda m: m.count_recent(reverse_edges(m.snapshot.memberships), 1)),
        NodeFeature("attributes", "value rarity", lambda m: m.snapshot.values @ m.value_odds),
        NodeFeature("attributes", "homophily", lambda m: m.nearby_values.multiply(m.snapshot.values) @ m.value_odds),
    ]
    if version >= 2:
        features += [
            NodeFeature("activity", "papers", lambda m: m.count_recent(m.snapshot.participations, np.inf)),
            NodeFeature("activity", "recent papers", lambda m: m.count_recent(m.snapshot.participations, 3)),
            NodeFeature("activity", "latest papers", lambda m: m.count_recent(m.snapshot.participations, 0.8)),
            NodeFeature("activity", "strength", lambda m: m.strengths.sum(axis=1)),
            NodeFeature("activity", "proximity", lambda m: m.proximity.sum(axis=1)),
            NodeFeature("activity", "new partners", _count_new_partners),
            NodeFeature("activity", "years since first", lambda m: _reduce_ages(m, np.maximum, 0)),
            NodeFeature("activity", "years since last", lambda m: _reduce_ages(m, np.minimum, _MAX_AGE)),
            NodeFeature("activity", "active years", _count_active_years),
            NodeFeature("activity", "nearby growth", _compute_nearby_growth),
            NodeFeature("activity", "mean degree", _compute_mean_degree),
            NodeFeature("members", "member degree", lambda m: m.member_neighbors.sum(axis=1)),
            NodeFeature("members", "member activity", lambda m: m.current_members.power(3).sum(axis=1)),
            NodeFeature("members", "member mobility", lambda m: m.origins.sum(axis=1)),
            NodeFeature("embeddings", "embedding norm", _compute_embedding_norm),
            NodeFeature("themes", "theme popularity", _compute_theme_popularity),
            NodeFeature("attributes", "fine value growth", _compute_fine_value_growth),
            NodeFeature("attributes", "coarse value activity", _compute_coarse_value_activity),
        ]
    return features


def _compute_neighbor_degree(matrices: GroupMatrices) -> np.ndarray:
    return normalize_row_sums(matrices.recent_partners, 1) @ (1 + matrices.recent_partners.sum(axis=1))


def _count_new_partners(matrices: GroupMatrices) -> np.ndarray:
    """Count each group's partners, time-decayed by the year of their first link."""
    links = matrices.snapshot.links
    keys = links.heads.astype(np.int64) * matrices.snapshot.num_groups + links.tails
    return matrices.count_recent(_select_earliest(links, keys), 2)


def _select_earliest(edges: DatedEdges, keys: np.ndarray) -> DatedEdges:
    """Keep the earliest edge for each of the distinct ``keys``, shape ``(num_edges,)``."""
    order = np.lexsort((edges.years, keys))
    return edges[order[np.diff(keys[order], prepend=-1) > 0]]


def _reduce_ages(matrices: GroupMatrices, reduction: np.ufunc, initial: int) -> np.ndarray:
    """Reduce the ages of each group's appearances with ``np.minimum`` or ``np.maximum``."""
    appearances = matrices.snapshot.appearances
    ages = np.full(matrices.snapshot.num_groups, initial)
    reduction.at(ages, appearances.heads, matrices.compute_ages(appearances.years).clip(max=_MAX_AGE))
    return ages


def _count_active_years(matrices: GroupMatrices) -> np.ndarray:
    appearances = matrices.snapshot.appearances
    ages = matrices.snapshot.last_year - appearances.years.astype(np.int64)
    keys = ages * matrices.snapshot.num_groups + appearances.heads
    return matrices.count_recent(_select_earliest(appearances, keys), 5)


def _compute_mean_degree(matrices: GroupMatrices) -> np.ndarray:
    """Return the same value for every group. It tells the prior how dense the graph is."""
    mean_degree = matrices.recent_partners.sum() / max(matrices.snapshot.is_present.sum(), 1)
    return np.full(matrices.snapshot.num_groups, mean_degree)


def _compute_embedding_norm(matrices: GroupMatrices) -> np.ndarray:
    return np.linalg.norm(matrices.embeddings, axis=1) * np.sqrt(matrices.snapshot.is_present.sum())


def _compute_theme_popularity(matrices: GroupMatrices) -> np.ndarray:
    """Average, over each group's themes, the mean link count per paper of the groups with that theme."""
    themes = matrices.group_themes
    link_rates = (1 + matrices.recent_links.sum(axis=1)) / (1 + themes.sum(axis=1))
    theme_rates = scale_rows(themes, link_rates).sum(axis=0) / (1e-6 + themes.sum(axis=0))
    return normalize_row_sums(themes) @ theme_rates


def _count_appearances(matrices: GroupMatrices) -> tuple[np.ndarray, np.ndarray]:
    """Return each group's latest appearances, and the number that its long-term fraction of all predicts."""
    latest_counts = matrices.count_recent(matrices.snapshot.appearances, 1.5)
    total_counts = matrices.count_recent(matrices.snapshot.appearances, 8)
    return latest_counts, total_counts * latest_counts.sum() / (total_counts.sum() or 1)


def _compute_nearby_growth(matrices: GroupMatrices) -> np.ndarray:
    latest_counts, expected_counts = _count_appearances(matrices)
    return matrices.average_nearby((latest_counts + 1) / (expected_counts + 1))


def _compute_fine_value_growth(matrices: GroupMatrices) -> np.ndarray:
    """Compare the latest activity of the groups that share each group's values with their earlier activity."""
    values = select_values(matrices, coarse=False)
    latest_counts, expected_counts = _count_appearances(matrices)
    return normalize_row_sums(values) @ ((values.T @ latest_counts + 10) / (values.T @ expected_counts + 10))


def _compute_coarse_value_activity(matrices: GroupMatrices) -> np.ndarray:
    """Compare the mean activity of the groups that share each group's values with that of all groups."""
    values = select_values(matrices, coarse=True)
    is_present = matrices.snapshot.is_present
    activity = np.log1p(_count_appearances(matrices)[0])
    activity *= is_present.sum() / (activity.sum() or 1)
    return normalize_row_sums(values) @ ((values.T @ activity + 5) / (values.T @ is_present + 5))
