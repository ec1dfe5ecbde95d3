"""Matrix factors and counts for the link prediction heuristics."""

import numpy as np
from scipy import sparse

from .membership import build_adjacency


def build_undirected_adjacency(links: np.ndarray, size: int) -> sparse.csr_array:
    """Return the symmetric 0/1 matrix, shape ``(size, size)``, of ``links``, shape ``(num_links, 2)``."""
    return build_adjacency(np.concatenate([links, links[:, ::-1]]), size).astype(np.float64)


def compute_resource_shares(adjacency: sparse.csr_array) -> sparse.csr_array:
    """Divide each column of a symmetric ``adjacency`` by its degree.

    Resource Allocation is ``compute_resource_shares(adjacency) @ adjacency.T``.
    """
    return sparse.csr_array(adjacency / np.maximum(adjacency.sum(axis=0), 1)[None, :])


def compute_recent_counts(groups: np.ndarray, ages: np.ndarray, size: int, decay_years: float) -> np.ndarray:
    """Count each group's events, each weighted by ``exp(-age / decay_years)``.

    :param groups: shape ``(num_events,)``. Group indices below ``size``.
    :param ages: shape ``(num_events,)``. In years.
    """
    return np.bincount(groups, weights=np.exp(-ages / decay_years), minlength=size)
