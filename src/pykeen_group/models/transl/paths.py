"""An extension of TransL: a learned term for each path of at most two edges from a triple's head to its tail."""

import torch
from pykeen.typing import LABEL_TAIL, Target
from torch import Tensor

from ...errors import LimitError
from ...graph.index import GraphModule, MatrixIndices, PairIndex
from ..protocols import NEW_ENTITY
from .edges import EdgeIndex
from .links import DirectLinks, OutgoingPaths, Paths

#: An entity with a higher out-degree is a hub. This bounds the two-edge paths of a head by its square.
MAX_DEGREE = 128
#: The table of terms has about ``num_relations ** 3`` elements.
MAX_RELATIONS = 256


class ShortPaths(GraphModule):
    """Find the paths of length 0 (the tail is the head), 1 and 2, with the interface of :class:`DirectLinks`.

    A two-edge path consists of *steps*: edges that are not self-loops and do not leave a hub. They are joined on
    demand, in O(n) memory for n triples and O(MAX_DEGREE^2) time per head.

    With R relations, the path type is ``i`` for an edge, ``(1 + i) * R + j`` for two edges, and ``R + R^2`` for none.

    >>> triples = torch.tensor([[0, 1, 1], [1, 0, 2]])
    >>> paths = ShortPaths(triples, EdgeIndex(triples, num_entities=3, num_relations=2), mask_pairs=False)
    >>> paths.find_for_triples(*torch.tensor([[0], [1], [2]]))  # 0 -> 1 -> 2 has type 4; under relation 1, 4 * 2 + 1
    Paths(segment_ids=tensor([0]), term_indices=tensor([9]))
    """

    def __init__(self, triples: Tensor, edges: EdgeIndex, mask_pairs: bool) -> None:
        super().__init__()
        self.num_entities = edges.num_entities
        self.num_relations = edges.num_relations
        if self.num_relations > MAX_RELATIONS:
            raise LimitError(
                f"path_terms supports at most {MAX_RELATIONS} relations, including inverse ones, "
                f"not {self.num_relations}. Use link_terms."
            )
        self.num_path_types = self.num_relations + self.num_relations**2 + 1
        self.direct = DirectLinks(triples, edges, mask_pairs)
        entities = torch.arange(self.num_entities)
        self.identity = PairIndex(entities, entities, self.num_entities)
        triples = triples.unique(dim=0)
        heads, _, tails = triples.unbind(dim=1)
        steps = triples[_is_step(heads, tails, heads.bincount()[heads])]
        self.steps = DirectLinks(steps, EdgeIndex(steps, self.num_entities, self.num_relations), mask_pairs)

    def find_for_triples(self, heads: Tensor, relations: Tensor, tails: Tensor, mask: bool = False) -> Paths:
        """As :meth:`DirectLinks.find_for_triples`. No step joins a path's endpoints, so ``mask`` affects only edges."""
        direct = self.direct.find_for_triples(heads, relations, tails, mask)
        segment_ids, middles, first_relations = self._find_steps(LABEL_TAIL, heads)
        first_steps, second_relations = self.steps.edges.find_relations(middles, tails[segment_ids])
        segment_ids = segment_ids[first_steps]
        loops = (heads == tails).nonzero()[:, 0]
        term_indices = [
            direct.term_indices,
            self._index_two_edge_terms(first_relations[first_steps], second_relations, relations[segment_ids]),
            self._index_empty_terms(relations[loops]),
        ]
        return Paths(torch.cat([direct.segment_ids, segment_ids, loops]), torch.cat(term_indices))

    def find_for_block(
        self,
        side: Target,
        query_entities: Tensor,
        relations: Tensor,
        candidates: Tensor | None,
        masked_targets: Tensor | None = None,
    ) -> tuple[MatrixIndices, Paths]:
        """As :meth:`DirectLinks.find_for_block`."""
        rows, columns, middles, first_relations, second_relations = self._join_steps(side, query_entities, candidates)
        term_indices = self._index_two_edge_terms(first_relations, second_relations, relations[rows])
        if masked_targets is not None:
            has_query_relation = (first_relations if side == LABEL_TAIL else second_relations) == relations[rows]
            kept = ((middles != masked_targets[rows]) | ~(has_query_relation | self.direct.mask_pairs)).nonzero()[:, 0]
            rows, columns, term_indices = (values.index_select(0, kept) for values in (rows, columns, term_indices))

        (direct_rows, direct_columns), direct = self.direct.find_for_block(side, query_entities, relations, candidates)
        loops = self.identity.find_in_block(query_entities, candidates)
        rows = torch.cat([direct_rows[direct.segment_ids], rows, loops.rows])
        columns = torch.cat([direct_columns[direct.segment_ids], columns, loops.columns])
        term_indices = torch.cat([direct.term_indices, term_indices, self._index_empty_terms(relations[loops.rows])])
        width = self.num_entities if candidates is None else len(candidates)
        flat_indices, segment_ids = (rows * width + columns).unique(return_inverse=True)
        return (flat_indices // width, flat_indices % width), Paths(segment_ids, term_indices)

    def find_outgoing(self, neighbours: Tensor, neighbour_relations: Tensor, query_relation: int) -> OutgoingPaths:
        """As :meth:`DirectLinks.find_outgoing`. The path of length 0 is attributed to the head itself."""
        direct = self.direct.find_outgoing(neighbours, neighbour_relations, query_relation)
        head = neighbours[-1:]
        first_edges = direct.first_edges[_is_step(head, direct.tails, len(direct.tails))]
        first_steps, tails, second_relations = self._find_steps(LABEL_TAIL, neighbours[first_edges])
        first_edges = first_edges[first_steps]
        term_indices = self._index_two_edge_terms(neighbour_relations[first_edges], second_relations, query_relation)
        head = head[head != NEW_ENTITY]
        empty = OutgoingPaths(
            first_edges=torch.full_like(head, len(neighbours) - 1),
            second_relations=torch.full_like(head, -1),
            tails=head,
            term_indices=self._index_empty_terms(torch.full_like(head, query_relation)),
        )
        two_edges = OutgoingPaths(first_edges, second_relations, tails, term_indices)
        return OutgoingPaths(*map(torch.cat, zip(direct, empty, two_edges, strict=True)))

    def _join_steps(self, side: Target, entities: Tensor, candidates: Tensor | None) -> tuple[Tensor, ...]:
        """Return the row, the column, the middle entity and the two relations of each two-edge path in a block."""
        if side != LABEL_TAIL and candidates is not None:  # the in-degree is unbounded, so traverse from the heads
            columns, rows, *rest = self._join_steps(LABEL_TAIL, candidates, entities)
            return rows, columns, *rest
        rows, middles, near_relations = self._find_steps(side, entities)
        near_steps, columns, far_relations = self._find_steps(side, middles, candidates)
        relations = (near_relations[near_steps], far_relations)
        return rows[near_steps], columns, middles[near_steps], *(relations if side == LABEL_TAIL else relations[::-1])

    def _find_steps(self, side: Target, entities: Tensor, candidates: Tensor | None = None) -> tuple[Tensor, ...]:
        """Return the row, the column and the relation of each step in ``(b,)`` entities by ``(c,)`` candidates."""
        (rows, columns), heads, tails = self.steps.find_linked_pairs(side, entities, candidates)
        pair_indices, relations = self.steps.edges.find_relations(heads, tails)
        return rows[pair_indices], columns[pair_indices], relations

    def _index_two_edge_terms(self, first: Tensor, second: Tensor, query_relations: Tensor | int) -> Tensor:
        return self.direct.compute_term_indices((1 + first) * self.num_relations + second, query_relations)

    def _index_empty_terms(self, query_relations: Tensor) -> Tensor:
        return self.direct.compute_term_indices(self.num_path_types - 1, query_relations)


def _is_step(heads: Tensor, tails: Tensor, head_degrees: Tensor | int) -> Tensor:
    """Return whether each edge can be part of a two-edge path. The arguments broadcast to shape ``(n,)``."""
    return (heads != tails) & (head_degrees <= MAX_DEGREE)
