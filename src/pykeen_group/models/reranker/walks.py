"""Enumerate the most probable simple paths from each entity, within a work budget."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .graph import Edges, Graph, expand_rows

#: The most walks per entity, by length. All walks of length 1 are enumerated.
WALK_BUDGETS = {2: 16384, 3: 4096, 4: 2048, 5: 2048}
#: A walk is not extended if the extensions' probability would be below 1 / (this * the budget).
MAX_BRANCHING_FACTOR = 64
#: A path code and a cell of a batch's score matrix must fit in one int64.
_MAX_PATH_CODE = 2**36
#: A length is used if the budget covers this fraction of the previous length's probability.
_MIN_COVERAGE = 0.5
_NUM_PROBED_ENTITIES = 256


class Walks(NamedTuple):
    """``n`` walks of one length that repeat no entity, sorted by ``rows``."""

    #: Shape ``(n,)``: the index of the start entity in its batch.
    rows: np.ndarray
    #: Shape ``(n,)``: the sequence of relations, as the digits ``relation + 1`` in base ``num_relations + 1``.
    codes: np.ndarray
    #: Shape ``(n,)``: the product of the degrees before each step, which is 1 / the random-walk probability.
    branching: np.ndarray
    #: One array of shape ``(n,)`` for each entity on the walk, from the start.
    nodes: list[np.ndarray]

    def select_walks(self, indices: np.ndarray) -> Walks:
        """Return the walks at ``indices``."""
        nodes = [column[indices] for column in self.nodes]
        return Walks(self.rows[indices], self.codes[indices], self.branching[indices], nodes)


def decode_path(code: int, num_relations: int) -> list[int]:
    """Return the directed relations of a path code, from the start."""
    relations: list[int] = []
    while code:
        code, digit = divmod(code, num_relations + 1)
        relations.insert(0, digit - 1)
    return relations


def iter_walks(graph: Graph, entities: np.ndarray, edges: Edges, max_length: int) -> Iterator[Walks]:
    """Yield the walks of each length from 1 to ``max_length``. An entity's walks do not depend on the other entities.

    :param entities: shape ``(b,)``. The start entities, whose outgoing edges are ``edges``.
    """
    degrees = np.bincount(edges.rows, minlength=len(entities))
    nodes = [entities.astype(np.int32)[edges.rows], edges.targets]
    walks = Walks(edges.rows, edges.relations.astype(np.int64) + 1, degrees[edges.rows], nodes)
    walks = walks.select_walks(np.flatnonzero(nodes[0] != nodes[1]))
    yield walks
    for length in range(2, max_length + 1):
        walks = _extend_walks(graph, _prune_walks(graph, walks, WALK_BUDGETS[length]))
        yield walks


def get_length_limit(graph: Graph) -> int:
    """Return the greatest path length that the graph's number of relations allows."""
    return max(length for length in (1, *WALK_BUDGETS) if (graph.num_relations + 1) ** length <= _MAX_PATH_CODE)


def choose_max_length(graph: Graph) -> int:
    """Return the greatest length whose walks mostly fit in the budget: 2 on a dense graph, more on a sparse one."""
    limit = get_length_limit(graph)
    edge_indices = np.linspace(0, len(graph.targets) - 1, _NUM_PROBED_ENTITIES).astype(int)
    entities = graph.targets[edge_indices]
    for length, walks in enumerate(iter_walks(graph, entities, graph.get_edges(entities), limit), start=1):
        if 1 < length < limit:
            extended = _prune_walks(graph, walks, WALK_BUDGETS[length + 1])
            if np.sum(1 / extended.branching) <= _MIN_COVERAGE * np.sum(1 / walks.branching):
                return length
    return limit


def _prune_walks(graph: Graph, walks: Walks, budget: int) -> Walks:
    """Keep each row's walks with the most probable extensions, up to ``budget`` extensions."""
    degrees = graph.degrees[walks.nodes[-1]]
    branching = walks.branching * degrees
    max_branching = MAX_BRANCHING_FACTOR * budget
    order = np.flatnonzero((branching <= max_branching) & (degrees <= budget))
    order = order[np.argsort(walks.rows[order] * (max_branching + 1) + branching[order], kind="stable")]
    rows = walks.rows[order]
    row_totals = np.bincount(rows, degrees[order]).astype(np.int64)
    costs = np.cumsum(degrees[order]) - (np.cumsum(row_totals) - row_totals)[rows]
    return walks.select_walks(order[costs <= budget])


def _extend_walks(graph: Graph, walks: Walks) -> Walks:
    degrees, edge_indices = expand_rows(graph.offsets, walks.nodes[-1])
    targets = graph.targets[edge_indices]
    is_simple = np.logical_and.reduce([np.repeat(column, degrees) != targets for column in walks.nodes])
    parents = np.repeat(np.arange(len(degrees)), degrees)[is_simple]
    prefixes = Walks(walks.rows, walks.codes * (graph.num_relations + 1) + 1, walks.branching * degrees, walks.nodes)
    rows, codes, branching, nodes = prefixes.select_walks(parents)
    return Walks(rows, codes + graph.relations[edge_indices[is_simple]], branching, [*nodes, targets[is_simple]])
