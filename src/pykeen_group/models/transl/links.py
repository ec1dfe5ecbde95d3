"""An extension of TransL: a learned term for each training edge from a triple's head to its tail."""

from typing import NamedTuple

import torch
from pykeen.typing import LABEL_HEAD, LABEL_TAIL, Target
from torch import Tensor, nn

from ...graph.index import GraphModule, MatrixIndices
from ...graph.triples import PositiveIndex
from ...nn.embedding import read_table
from ..protocols import ScoreMatrix
from .edges import EdgeIndex

#: Multiplies the terms, which acts as a learning-rate multiplier: they must move further than an embedding does.
LINK_GAIN = 3.0


class Paths(NamedTuple):
    """The ``m`` paths from the heads to the tails of some triples. An edge is a path of length 1."""

    #: shape ``(m,)``. The index of each path's triple.
    segment_ids: Tensor
    #: shape ``(m,)``. Each path's index in the flattened table of :class:`LinkTerms`.
    term_indices: Tensor


class OutgoingPaths(NamedTuple):
    """The ``m`` paths that start at one head. Each field has shape ``(m,)``."""

    #: The index of each path's first edge among the head's neighbours.
    first_edges: Tensor
    #: The relation of each path's second edge, or -1 if it has none.
    second_relations: Tensor
    tails: Tensor
    term_indices: Tensor


class LinkTerms(nn.Module):
    """A table of what a path of each type adds to the score of its endpoints under each relation. It starts at 0."""

    def __init__(self, num_path_types: int, num_relations: int, sparse: bool) -> None:
        super().__init__()
        self.sparse = sparse
        self.weights = nn.Parameter(torch.zeros(num_path_types, num_relations))

    def reset_parameters(self) -> None:
        """Set every term to 0."""
        nn.init.zeros_(self.weights)

    def forward(self, paths: Paths, num_triples: int) -> Tensor:
        """Sum the terms of each triple's paths, into shape ``(num_triples,)``."""
        terms = LINK_GAIN * read_table(self.weights, self.sparse).view(-1).index_select(0, paths.term_indices)
        return terms.new_zeros(num_triples).index_add(0, paths.segment_ids, terms)

    def add_to_scores(self, scores: Tensor, elements: MatrixIndices, paths: Paths) -> Tensor:
        """Add the terms of the ``elements``' paths to ``(b, n)`` scores, in place unless they need a gradient."""
        index_put = scores.index_put if scores.requires_grad else scores.index_put_
        return index_put(elements, self(paths, len(elements[0])).to(scores.dtype), accumulate=True)

    def add_to_matrix(self, matrix: ScoreMatrix, elements: MatrixIndices, paths: Paths) -> ScoreMatrix:
        """As :meth:`add_to_scores`, but a lazy matrix stays lazy."""
        if isinstance(matrix, Tensor):
            return self.add_to_scores(matrix, elements, paths)
        return matrix._replace(bias_indices=elements, biases=self(paths, len(elements[0])))


class DirectLinks(GraphModule):
    """Find the edges from heads to tails. An edge's path type is its relation.

    It takes O(n) memory for n triples. A lookup takes O(log n) time per triple or query, plus the edges that it reads.

    >>> triples = torch.tensor([[0, 0, 1], [0, 1, 1]])
    >>> links = DirectLinks(triples, EdgeIndex(triples, num_entities=2, num_relations=2), mask_pairs=False)
    >>> links.find_for_triples(*triples[:1].T, mask=True)  # the edge of relation 1, under relation 0
    Paths(segment_ids=tensor([0]), term_indices=tensor([2]))

    :param triples: shape ``(n, 3)``. The triples in ``edges``.
    :param mask_pairs: Whether masking a training triple also masks the other edges from its head to its tail.
    """

    def __init__(self, triples: Tensor, edges: EdgeIndex, mask_pairs: bool) -> None:
        super().__init__()
        self.edges = edges
        self.mask_pairs = mask_pairs
        self.num_path_types = edges.num_relations
        pairs = triples * triples.new_tensor([1, 0, 1])
        self.linked_heads = PositiveIndex(pairs, LABEL_HEAD, edges.num_entities, num_relations=1)
        self.linked_tails = PositiveIndex(pairs, LABEL_TAIL, edges.num_entities, num_relations=1)

    def compute_term_indices(self, path_types: Tensor | int, query_relations: Tensor | int) -> Tensor:
        """Return the indices of broadcastable path types and query relations in the flattened table of terms."""
        return torch.as_tensor(path_types * self.edges.num_relations + query_relations)

    def find_for_triples(self, heads: Tensor, relations: Tensor, tails: Tensor, mask: bool = False) -> Paths:
        """Return the paths of ``(b,)`` triples.

        :param mask: Whether to treat a training triple as held out. Any other triple keeps all its edges.
        """
        segment_ids, edge_relations = self.edges.find_relations(heads, tails)
        query_relations = relations.index_select(0, segment_ids)
        term_indices = self.compute_term_indices(edge_relations, query_relations)
        if not mask:
            return Paths(segment_ids, term_indices)
        is_own_edge = edge_relations == query_relations
        # The inverse of a self-loop joins the same pair, and would leak the label.
        masks_pair = is_own_edge if self.mask_pairs else is_own_edge & (heads == tails).index_select(0, segment_ids)
        pair_mask_counts = torch.zeros_like(heads).index_add_(0, segment_ids, masks_pair.long())
        kept = (~is_own_edge & (pair_mask_counts.index_select(0, segment_ids) == 0)).nonzero()[:, 0]
        return Paths(segment_ids.index_select(0, kept), term_indices.index_select(0, kept))

    def find_for_block(
        self,
        side: Target,
        query_entities: Tensor,
        relations: Tensor,
        candidates: Tensor | None,
        masked_targets: Tensor | None = None,
    ) -> tuple[MatrixIndices, Paths]:
        """Return the linked elements of ``(b,)`` queries by ``(c,)`` candidates (``None``: all), and their paths.

        :param masked_targets: shape ``(b,)``. The edge to each query's target is part of no other candidate's path.
            That always holds for paths of length 1.
        """
        indices, heads, tails = self.find_linked_pairs(side, query_entities, candidates)
        return indices, self.find_for_triples(heads, relations.index_select(0, indices[0]), tails)

    def find_outgoing(self, neighbours: Tensor, neighbour_relations: Tensor, query_relation: int) -> OutgoingPaths:
        """Return the paths from a head that need not be in the graph.

        :param neighbours: shape ``(k,)``. The last is the head itself. Likewise ``neighbour_relations``.
        """
        first_edges = torch.arange(len(neighbours) - 1, device=neighbours.device)
        term_indices = self.compute_term_indices(neighbour_relations[:-1], query_relation)
        return OutgoingPaths(first_edges, torch.full_like(first_edges, -1), neighbours[:-1], term_indices)

    def find_linked_pairs(
        self, side: Target, query_entities: Tensor, candidates: Tensor | None
    ) -> tuple[MatrixIndices, Tensor, Tensor]:
        """Return the linked elements of ``(b,)`` entities by ``(c,)`` candidates, and their heads and tails."""
        index = self.linked_tails if side == LABEL_TAIL else self.linked_heads
        rows, columns = index.find_positives(query_entities, torch.zeros_like(query_entities), candidates)
        entities = query_entities.index_select(0, rows)
        targets = columns if candidates is None else candidates[columns]
        return ((rows, columns), entities, targets) if side == LABEL_TAIL else ((rows, columns), targets, entities)
