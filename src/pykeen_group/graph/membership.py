"""Adjacency matrices, and group membership through any depth of nesting."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from ..errors import InputError
from ..io.cycles import find_cycle


def build_adjacency(pairs: np.ndarray, size: int) -> sparse.csr_array:
    """Return the ``(size, size)`` 0/1 matrix of id ``pairs``, shape ``(n, 2)``. A repeated pair counts once."""
    return binarize_matrix(sparse.csr_array((np.ones(len(pairs), dtype=np.int64), tuple(pairs.T)), shape=(size, size)))


def binarize_matrix(matrix: sparse.csr_array) -> sparse.csr_array:
    """Return 1 wherever ``matrix`` is not 0."""
    return (matrix != 0).astype(np.int64)


def compute_transitive_membership(
    direct: sparse.csr_array, is_group: np.ndarray, label: Callable[[int], str] = str
) -> sparse.csr_array:
    """Return the 0/1 matrix of individuals by the groups that they are in, directly or not, shape ``(n, n)``.

    It takes one sparse product for each level of nesting.

    :param direct: shape ``(n, n)``. The 0/1 matrix of members, individuals or groups, by their direct groups.
    :param is_group: shape ``(n,)``. Which entities are groups.
    :param label: Returns an entity's name, for the error that a cycle raises.

    Individual 0 is in group 1, which is in group 2:

    >>> direct = build_adjacency(np.array([[0, 1], [1, 2]]), 3)
    >>> compute_transitive_membership(direct, np.array([False, True, True])).toarray()[0].tolist()
    [0, 1, 1]
    """
    nested = binarize_matrix(sparse.csr_array(direct * is_group[:, None]))
    _validate_acyclic(nested, label)
    level = binarize_matrix(direct - nested)
    reached = level
    while (level := binarize_matrix(level @ nested)).nnz:
        reached = reached + level
    return binarize_matrix(reached)


def _validate_acyclic(nested: sparse.csr_array, label: Callable[[int], str]) -> None:
    if cycle := find_cycle(np.transpose(nested.nonzero()).tolist()):
        names = " -> ".join(map(label, cycle))
        raise InputError(f"Group membership has a cycle: {names}. Remove one of these memberships.")
