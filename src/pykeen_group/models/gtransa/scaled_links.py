"""Which scores GTransA scales, and by what weight."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from pykeen.typing import LABEL_HEAD, Target
from torch import Tensor

from ...graph.index import GraphModule
from ...graph.triples import split_triples
from ..protocols import BatchInputs
from .weights import GroupWeights


class ScaledBlock(NamedTuple):
    """The submatrix of a block of queries by candidates in which the weight is not 1."""

    #: shape ``(k,)``. The queries whose entity is a group and whose relation is the target relation.
    rows: Tensor
    #: shape ``(k,)``. Whether each of those queries has the inverse of the target relation.
    is_inverse: Tensor
    #: shape ``(n,)``. Whether each candidate is a group. In ``rows`` a group's weight is 0, unless it is linked.
    is_group: Tensor
    #: shape ``(m,)``. The pairs with member links, as indices into ``rows`` and the candidates, and their weights.
    linked_rows: Tensor
    linked_columns: Tensor
    weights: Tensor


class ScaledLinks(GraphModule):
    """The weight of any triple: w(h, t) for the target relation between two groups, and otherwise 1.

    :param relation: The factory's id of the target relation.
    :param inverse_triples: Whether triples have the ids ``2r``, and ``2r + 1`` for the inverse.
    """

    def __init__(self, weights: GroupWeights, relation: int, inverse_triples: bool) -> None:
        super().__init__()
        self.weights = weights
        self.relation = relation
        #: The number of low bits in a relation id that hold its direction. As it is 0 or 1, it is also their mask.
        self.direction_bits = int(inverse_triples)

    def forward(self, heads: Tensor, relations: Tensor, tails: Tensor) -> Tensor:
        """Return the weight of each triple. All shapes are ``(b,)``."""
        is_scaled = self._is_group_query(heads, relations) & self.weights.is_group.index_select(0, tails)
        return torch.where(is_scaled, self.weights(heads, tails, reverse=self._is_inverse(relations)), 1)

    def find_block(
        self, side: Target, query_entities: Tensor, relations: Tensor, candidates: Tensor | None
    ) -> ScaledBlock | None:
        """Return the weights of ``(b,)`` queries by ``(n,)`` candidates (``None``: all), or ``None`` if all are 1."""
        rows = self._is_group_query(query_entities, relations).nonzero()[:, 0]
        if not len(rows):
            return None
        is_inverse = self._is_inverse(relations[rows])
        linked = self.weights.find_linked_pairs(query_entities[rows], is_inverse ^ (side == LABEL_HEAD), candidates)
        is_group = self.weights.is_group if candidates is None else self.weights.is_group[candidates]
        weights = self.weights.values.index_select(0, linked.pair_indices)
        return ScaledBlock(rows, is_inverse, is_group, linked.rows, linked.columns, weights)

    def find_blocks(self, batches: Sequence[BatchInputs]) -> list[dict[Target, ScaledBlock | None]]:
        """Return the block of each side of each batch, as a :data:`~..protocols.BatchIndexer`."""
        blocks: list[dict[Target, ScaledBlock | None]] = [dict.fromkeys(batch.candidates) for batch in batches]
        for side in batches[0].candidates:
            queries = [batch.queries[side] for batch in batches]
            # Most batches have no block. One mask over all of them finds the others, with a single device sync.
            is_group_query = self._is_group_query(*split_triples(torch.cat(queries), side)[:2]).cpu()
            masks = is_group_query.split([len(triples) for triples in queries])
            for batch, mask, blocks_by_side in zip(batches, masks, blocks, strict=True):
                if mask.any():
                    query_entities, relations, _ = split_triples(batch.queries[side], side)
                    blocks_by_side[side] = self.find_block(side, query_entities, relations, batch.candidates[side])
        return blocks

    def _is_group_query(self, query_entities: Tensor, relations: Tensor) -> Tensor:
        is_group = self.weights.is_group.index_select(0, query_entities)
        return is_group & ((relations >> self.direction_bits) == self.relation)

    def _is_inverse(self, relations: Tensor) -> Tensor:
        return (relations & self.direction_bits).bool()
