"""The training graph with inverse edges, indexed for counting rules.

This package numbers relations by direction, whether or not the base model has inverse triples: the factory's relation
``r`` is ``2r`` from head to tail and ``2r + 1`` from tail to head. Every query therefore asks for a target.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array

from ...graph.triples import build_directed_edges
from ..protocols import NEW_ENTITY

#: The most edges that rules and votes read from one entity or one neighbour set.
MAX_MEMBER_EDGES = 2048


class Edges(NamedTuple):
    """The outgoing edges of some entities, sorted by ``rows``. Each field has shape ``(n,)``."""

    #: The index of the edge's source among those entities.
    rows: np.ndarray
    relations: np.ndarray
    targets: np.ndarray

    def select_edges(self, mask: np.ndarray) -> Edges:
        """Return the edges where ``mask``, shape ``(n,)``, is true."""
        return Edges(self.rows[mask], self.relations[mask], self.targets[mask])


class Queries(NamedTuple):
    """A batch of ``b`` queries that share a directed relation."""

    relation: int
    #: Shape ``(b,)``. An entity outside the graph is ``NEW_ENTITY``.
    entities: np.ndarray
    #: The edges from which the rules start.
    edges: Edges

    def get_known_targets(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows and the targets of the edges that have the queries' relation."""
        is_positive = self.edges.relations == self.relation
        return self.edges.rows[is_positive], self.edges.targets[is_positive]


def expand_rows(offsets: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the lengths of some rows of a CSR structure, and the indices of their entries, in ``O(entries)``.

    >>> expand_rows(np.array([0, 2, 2, 5]), np.array([2, 0]))
    (array([3, 2]), array([2, 3, 4, 0, 1]))
    """
    starts = offsets[rows]
    lengths = offsets[rows + 1] - starts
    return lengths, np.repeat(starts - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())


def find_run_starts(keys: np.ndarray) -> np.ndarray:
    """Return the first index of each run of equal, non-negative ``keys``, in ``O(n)``.

    >>> find_run_starts(np.array([4, 4, 0, 4]))
    array([0, 2, 3])
    """
    return np.flatnonzero(np.diff(keys, prepend=-1) != 0)


def hash_ids(ids: np.ndarray) -> np.ndarray:
    """Return a fixed pseudo-random integer below ``2**32`` for each id, by Fibonacci hashing."""
    return ((ids.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(32)).astype(np.int64)


def build_count_matrix(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> csr_array:
    """Return the matrix that counts each (row, column) pair."""
    return csr_array((np.ones(len(rows), np.float32), (rows.astype(np.int32), columns.astype(np.int32))), shape=shape)


def sample_rows(matrix: csr_array, max_entries: int) -> csr_array:
    """Keep the ``max_entries`` entries of each row of a binary matrix whose columns have the lowest hashes."""
    if np.diff(matrix.indptr).max(initial=0) <= max_entries:
        return matrix
    rows, columns = matrix.tocoo().coords
    order = np.argsort((rows.astype(np.int64) << 32) + hash_ids(columns), kind="stable")
    order = order[np.arange(len(order)) - matrix.indptr[rows] < max_entries]
    return build_count_matrix(rows[order], columns[order], matrix.shape)


class Graph:
    """Distinct directed edges, indexed by source and by neighbour set. Building it takes ``O(E log E)``.

    A *neighbour set* holds the targets of one (source, relation) pair, such as the people born in London.

    >>> graph = Graph(np.array([[0, 0, 2], [1, 0, 2]]), num_entities=3, num_relations=1)
    >>> graph.get_edges(np.array([2]))
    Edges(rows=array([0, 0]), relations=array([1, 1], dtype=int32), targets=array([0, 1], dtype=int32))
    >>> graph.set_sizes[graph.find_sets(np.array([0, 2]), np.array([1, 1]))]
    array([0, 2], dtype=int32)

    :param triples: shape ``(n, 3)``, in a factory's ids.
    :param num_relations: The number of the factory's relations, without inverses.
    """

    def __init__(self, triples: np.ndarray, num_entities: int, num_relations: int) -> None:
        self.num_entities = num_entities
        self.num_relations = 2 * num_relations
        sources, relations, targets = build_directed_edges(torch.tensor(triples)).numpy().T
        keys = np.unique((sources * self.num_relations + relations) * num_entities + targets)
        edge_set_keys, targets = np.divmod(keys, num_entities)
        sources, relations = np.divmod(edge_set_keys, self.num_relations)
        self.relations = relations.astype(np.int32)
        self.targets = targets.astype(np.int32)
        self.offsets = np.searchsorted(sources, np.arange(num_entities + 1))
        self.degrees = np.diff(self.offsets)

        self._set_keys, set_indices = np.unique(edge_set_keys, return_inverse=True)
        self.set_sources, self.set_relations = np.divmod(self._set_keys, self.num_relations)
        #: Sets by entities. The last row is the empty set.
        self.members = build_count_matrix(set_indices, targets, (len(self._set_keys) + 1, num_entities))
        self.set_sizes = np.diff(self.members.indptr)
        self._sets_by_relation = np.argsort(self.set_relations, kind="stable")
        self._relation_offsets = np.searchsorted(np.sort(self.set_relations), np.arange(self.num_relations + 1))

    @cached_property
    def bounded_members(self) -> csr_array:
        """``members``, with a fixed sample of :data:`MAX_MEMBER_EDGES` in each larger set."""
        return sample_rows(self.members, MAX_MEMBER_EDGES)

    def get_edges(self, entities: np.ndarray) -> Edges:
        """Return the outgoing edges of ``entities``, shape ``(b,)``."""
        degrees, indices = expand_rows(self.offsets, entities)
        return Edges(np.repeat(np.arange(len(entities)), degrees), self.relations[indices], self.targets[indices])

    def build_queries(self, entities: np.ndarray, relation: int) -> Queries:
        """Return the queries of ``entities``, shape ``(b,)``, for a directed ``relation``."""
        return Queries(relation, entities, self.get_edges(entities))

    def build_inductive_queries(self, links: np.ndarray, relation: int) -> Queries:
        """Return the query of a new entity, whose id is ``NEW_ENTITY`` in its ``(n, 3)`` triples ``links``."""
        edges = np.unique(build_directed_edges(torch.tensor(links)).numpy(), axis=0)
        _, relations, targets = edges[edges[:, 0] == NEW_ENTITY].T
        return Queries(relation, np.array([NEW_ENTITY]), Edges(np.zeros_like(targets), relations, targets))

    def find_sets(self, sources: np.ndarray, relations: np.ndarray | int) -> np.ndarray:
        """Return the rows of ``members`` for (source, relation) pairs, shape ``(n,)``, in ``O(n log E)``."""
        keys = sources.astype(np.int64) * self.num_relations + relations
        indices = np.searchsorted(self._set_keys, keys)
        return np.where(self._set_keys.take(indices, mode="clip") == keys, indices, len(self._set_keys))

    def get_relation_sets(self, relation: int) -> np.ndarray:
        """Return the non-empty neighbour sets of a directed ``relation``, sorted by source."""
        return self._sets_by_relation[self._relation_offsets[relation] : self._relation_offsets[relation + 1]]

    def contains_triples(self, triples: np.ndarray) -> np.ndarray:
        """Return whether each of a factory's ``(n, 3)`` triples is in the graph."""
        if not len(triples):
            return np.zeros(0, bool)
        return self.members[self.find_sets(triples[:, 0], 2 * triples[:, 1]), triples[:, 2]] > 0
