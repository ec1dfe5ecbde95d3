"""Which edges TransL masks in training mode, so that the triple being scored does not leak into its own score."""

from functools import cached_property

import torch
from pykeen.typing import LABEL_HEAD, LABEL_TAIL, Target
from torch import Tensor

from ...graph.index import GraphModule, Matches
from ...graph.triples import TargetIndex
from .edges import EdgeIndex


class EdgeMask(GraphModule):
    """Find the edges that scoring a triple masks, in O(log n) time per triple for n edges.

    >>> edges = EdgeIndex(torch.tensor([[0, 0, 1], [0, 2, 1]]), num_entities=2, num_relations=3)
    >>> triples = torch.tensor([[1, 2, 0], [0, 2, 1]])
    >>> EdgeMask(edges, mask_pairs=False).find_edges(*triples.T)
    (tensor([1]), tensor([2]))
    >>> EdgeMask(edges, mask_pairs=True).find_edges(*triples.T)
    (tensor([1, 1]), tensor([0, 2]))

    :param mask_pairs: Whether to mask every edge from the head to the tail, and not only the triple itself.
    """

    def __init__(self, edges: EdgeIndex, mask_pairs: bool) -> None:
        super().__init__()
        self.edges = edges
        self.mask_pairs = mask_pairs

    def find_edges(self, heads: Tensor, relations: Tensor, tails: Tensor) -> tuple[Tensor, Tensor]:
        """For each edge that ``(b,)`` triples mask, return the index of its triple, ascending, and its relation."""
        if self.mask_pairs:
            return self.edges.find_relations(heads, tails)
        triple_indices = self.edges.contains_triples(heads, relations, tails).nonzero()[:, 0]
        return triple_indices, relations.index_select(0, triple_indices)

    def find_candidates(
        self, side: Target, query_entities: Tensor, relations: Tensor, candidates: Tensor | None
    ) -> Matches:
        """Return the elements of ``(b,)`` queries by ``(c,)`` candidates (``None``: all) that mask an edge."""
        index = self._target_indexes[side].to(relations.device)
        return index.find_targets(query_entities, self._get_mask_keys(relations), candidates)

    @cached_property
    def _target_indexes(self) -> dict[Target, TargetIndex]:
        """The edges by query, for each side. Only LCWA training needs them, so they are built on first use."""
        heads, relations, tails = self.edges.get_triples()
        triples = torch.stack([heads, self._get_mask_keys(relations), tails], dim=1)
        sizes = self.edges.num_entities, self.edges.num_relations
        return {side: TargetIndex(triples, side, *sizes) for side in (LABEL_HEAD, LABEL_TAIL)}

    def _get_mask_keys(self, relations: Tensor) -> Tensor:
        """Map relations to keys that are equal if scoring one masks an edge of the other."""
        return torch.zeros_like(relations) if self.mask_pairs else relations
