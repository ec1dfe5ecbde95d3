"""Lift links between members to links between their groups, and find those that leak held-out group links."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..errors import LimitError

#: Any input may expand to ``MAX_PAIRS`` pairs, and a larger one to ``MAX_PAIRS_PER_ROW`` for each of its rows.
MAX_PAIRS = 20_000_000
MAX_PAIRS_PER_ROW = 40


class ImpliedLinks(NamedTuple):
    """A row for each member link and each pair of different groups that it joins. Each array has shape ``(m,)``."""

    #: The index of the member link.
    edge_indices: np.ndarray
    head_groups: np.ndarray
    tail_groups: np.ndarray


def validate_pair_count(pair_count: int, row_count: int, hint: str) -> None:
    """Raise a :class:`LimitError` that ends in ``hint`` if ``row_count`` input rows expand to too many pairs."""
    limit = max(MAX_PAIRS, MAX_PAIRS_PER_ROW * row_count)
    if pair_count > limit:
        raise LimitError(f"{row_count:,} rows expand to {pair_count:,} pairs, above the limit of {limit:,}. {hint}")


def compute_pair_keys(heads: np.ndarray, tails: np.ndarray, size: int) -> np.ndarray:
    """Return an ``int64`` key, shape ``(n,)``, for each unordered pair of ids below ``size``, shape ``(n,)`` each."""
    return np.minimum(heads, tails).astype(np.int64) * size + np.maximum(heads, tails)


def compute_implied_links(heads: np.ndarray, tails: np.ndarray, membership: sparse.csr_array) -> ImpliedLinks:
    """Pair each group of a member link's head with each other group of its tail, in O(n + m) time and memory.

    :param heads: shape ``(n,)``. The first member of each link.
    :param tails: shape ``(n,)``. The second member.
    :param membership: shape ``(num_members, num_groups)``. Non-zero where a member is in a group.

    Member 0 is in the groups 0 and 1, and member 1 in the groups 1 and 2:

    >>> implied = compute_implied_links(np.array([0]), np.array([1]), sparse.csr_array([[1, 1, 0], [0, 1, 1]]))
    >>> implied.head_groups.tolist(), implied.tail_groups.tolist()
    ([0, 0, 1], [1, 2, 2])
    """
    group_counts = np.diff(membership.indptr).astype(np.int64)
    pair_count = int(group_counts[heads] @ group_counts[tails])
    validate_pair_count(pair_count, len(heads), "Assign each member to fewer groups.")
    edge_indices, head_groups = membership[heads].nonzero()
    rows, tail_groups = membership[tails[edge_indices]].nonzero()
    is_between_groups = head_groups[rows] != tail_groups
    rows = rows[is_between_groups]
    return ImpliedLinks(edge_indices[rows], head_groups[rows], tail_groups[is_between_groups])


def find_leaking_edges(
    heads: np.ndarray, tails: np.ndarray, membership: sparse.csr_array, held_out_keys: np.ndarray
) -> np.ndarray:
    """Return whether each member link implies a held-out pair of groups in either direction, shape ``(n,)``.

    The other arguments are those of :func:`compute_implied_links`.

    :param held_out_keys: shape ``(k,)``. The :func:`compute_pair_keys` of the pairs, for ``membership.shape[1]``.
    """
    implied = compute_implied_links(heads, tails, membership)
    keys = compute_pair_keys(implied.head_groups, implied.tail_groups, membership.shape[1])
    return np.bincount(implied.edge_indices[np.isin(keys, held_out_keys)], minlength=len(heads)) > 0
