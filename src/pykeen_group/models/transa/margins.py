"""TransA's locally adaptive margin."""

from typing import NamedTuple

import torch
from pykeen.typing import LABEL_TAIL
from torch import Tensor
from torch.nn import functional

from ...graph.index import GraphModule, PairIndex, compute_offsets, expand_ranges, sort_keys_
from ...graph.triples import TargetIndex
from ..arguments import validate_number

#: Distances are computed in chunks of this many pairs, so that the gathered vectors stay in the CPU cache.
_CPU_CHUNK_SIZE = 4096
#: On another device, larger chunks save kernel launches.
_DEVICE_CHUNK_SIZE = 2**18
#: Up to this many relations, a matrix of all their distances is cheaper than computing the pairs that heads have.
_MAX_DENSE_RELATIONS = 2048
#: Bounds the pairs of a query and another relation of its head that are held at once.
_MAX_RELATION_PAIRS = 2**22
#: Up to this many entities times relations, a step reads its margins from a table, instead of searching the buckets.
_MAX_TABLE_SIZE = 2**22


class MarginState(NamedTuple):
    """A snapshot of what the margins need from the embeddings."""

    #: shape ``(num_entities,)``. M_ent.
    entity_margins: Tensor
    #: shape ``(num_relations, d)``.
    relation_vectors: Tensor


class TrainingMargins(NamedTuple):
    """The margins of all buckets, for the steps between two refreshes."""

    state: MarginState
    #: shape ``(num_entities, num_relations)``, or ``(num_buckets,)`` if that would exceed ``_MAX_TABLE_SIZE``.
    values: Tensor


class AdaptiveMargins(GraphModule):
    """``max(min(mu * M_ent(h) + (1 - mu) * M_rel(h, r), max_margin), min_margin)``, over ``(n, 3)`` triples.

    A *bucket* is a head with one of its relations, and a *pair* is a head with one of its tails. The index takes O(n)
    memory. M_ent takes O(n (d + log n)) time, and M_rel is linear in the relations of each bucket's head.

    >>> margins = AdaptiveMargins(torch.tensor([[0, 0, 1], [0, 1, 2]]), 3, 2, mu=0.5, min_margin=0, max_margin=9, p=2)
    >>> state = margins.compute_state(torch.tensor([[0.0], [1.0], [4.0]]), torch.tensor([[0.0], [5.0]]))
    >>> margins(state, heads=torch.tensor([0]), relations=torch.tensor([1]))  # M_ent = |4 - 1| and M_rel = |5 - 0|
    tensor([4.])
    """

    bucket_offsets: Tensor
    pair_heads: Tensor
    pair_tails: Tensor
    edge_buckets: Tensor
    edge_pairs: Tensor

    def __init__(
        self,
        triples: Tensor,
        num_entities: int,
        num_relations: int,
        *,
        mu: float,
        min_margin: float,
        max_margin: float,
        p: float,
    ) -> None:
        super().__init__()
        validate_number("mu", mu, 0, 1)
        validate_number("min_margin", min_margin, 0)
        validate_number("max_margin", max_margin, 0)
        self.mu = mu
        self.min_margin = min_margin
        self.max_margin = max_margin
        self.p = p
        # The distinct triples are sorted first, since a binary search for each would miss the cache on a large graph.
        query_keys, tails = TargetIndex(triples, LABEL_TAIL, num_entities, num_relations).get_pairs()
        bucket_keys, edge_buckets = query_keys.unique_consecutive(return_inverse=True)
        pair_keys, edge_pairs = tails.add_(query_keys // num_relations, alpha=num_entities).unique(return_inverse=True)
        bucket_heads = bucket_keys // num_relations
        self.buckets = PairIndex(bucket_heads, bucket_keys % num_relations, num_relations)
        bucket_counts = torch.bincount(bucket_heads, minlength=num_entities)
        self.query_chunk_size = max(1, _MAX_RELATION_PAIRS // int(bucket_counts.max()))
        self.register_graph_buffers(
            bucket_offsets=compute_offsets(bucket_counts),
            pair_heads=pair_keys // num_entities,
            pair_tails=pair_keys % num_entities,
            edge_buckets=edge_buckets,
            edge_pairs=edge_pairs,
        )

    def extra_repr(self) -> str:  # noqa: D102
        return f"mu={self.mu}, min_margin={self.min_margin}, max_margin={self.max_margin}"

    @torch.no_grad()
    def compute_state(self, entity_vectors: Tensor, relation_vectors: Tensor) -> MarginState:
        """Compute M_ent from ``(num_entities, d)`` vectors, and copy the ``(num_relations, d)`` ones."""
        return MarginState(self._compute_entity_margins(entity_vectors), relation_vectors.clone())

    def forward(self, state: MarginState, heads: Tensor, relations: Tensor) -> Tensor:
        """Return the margins of any heads and relations. All shapes are ``(b,)``."""
        relation_margins = self._compute_relation_margins(state.relation_vectors, heads, relations)
        margins = torch.lerp(relation_margins, state.entity_margins[heads], self.mu)
        # The largest p-norm of a unit vector: 1 under L2, and sqrt(d) under L1.
        norm_scale = state.relation_vectors.shape[1] ** (1 / self.p - 1 / 2)
        return margins.clamp_max_(self.max_margin * norm_scale).clamp_min_(self.min_margin)

    def compute_training_margins(self, state: MarginState) -> TrainingMargins:
        """Compute the margin of every bucket."""
        pairs = self.buckets.get_pairs()
        values = self.forward(state, *pairs)
        num_entities = len(state.entity_margins)
        num_relations = len(state.relation_vectors)
        if num_entities * num_relations <= _MAX_TABLE_SIZE:
            values = values.new_full((num_entities, num_relations), self.min_margin).index_put_(pairs, values)
        return TrainingMargins(state, values)

    def get_training_margins(self, margins: TrainingMargins, heads: Tensor, relations: Tensor) -> Tensor:
        """Look up the margins of buckets without a device sync. Any other head and relation gets ``min_margin``."""
        if margins.values.dim() == 2:
            return margins.values[heads, relations]
        buckets, is_present = self.buckets.find_pairs(heads, relations)
        return torch.where(is_present, margins.values.take(buckets), self.min_margin)

    def _compute_relation_margins(self, vectors: Tensor, heads: Tensor, relations: Tensor) -> Tensor:
        """Return M_rel, shape ``(b,)``: the distance from each relation to the nearest other relation of its head."""
        _, bucket_relations = self.buckets.get_pairs()
        matrix = None
        if len(vectors) <= _MAX_DENSE_RELATIONS:
            matrix = torch.cdist(vectors, vectors, p=self.p, compute_mode="donot_use_mm_for_euclid_dist")
        margins = []
        for rows in torch.stack([heads, relations]).split(self.query_chunk_size, dim=1):
            queries, buckets = expand_ranges(self.bucket_offsets[rows[0]], self.bucket_offsets[rows[0] + 1])
            first = rows[1].index_select(0, queries)
            second = bucket_relations.index_select(0, buckets)
            if matrix is None:
                distances = self._compute_distances(vectors, first, second)
            else:
                distances = matrix.view(-1).index_select(0, second.add(first, alpha=len(vectors)))
            distances.masked_fill_(first == second, torch.inf)
            margins.append(_compute_segment_minima(distances, queries, rows.shape[1]))
        return torch.cat(margins)

    def _compute_entity_margins(self, vectors: Tensor) -> Tensor:
        """Return M_ent, shape ``(num_entities,)``.

        With a head's tails sorted by their distance from it, the smallest gap between a tail of a relation and any
        other tail lies between two adjacent ones.
        """
        distances = self._compute_distances(vectors, self.pair_heads, self.pair_tails)
        # The bits of a non-negative float sort as it does, so one integer sort orders by head and then by distance.
        order = ((self.pair_heads << 32) + distances.float().view(torch.int32)).argsort()
        pair_ranks = torch.empty_like(order).scatter_(0, order, torch.arange(len(order), device=order.device))
        gaps = distances.take(order).diff().abs().masked_fill(self.pair_heads.diff() != 0, torch.inf)
        gaps = functional.pad(gaps, (1, 1), value=torch.inf)  # gaps[i] lies between the ranks i - 1 and i

        bucket_starts = self.edge_buckets * (len(order) + 1)
        keys = sort_keys_(bucket_starts + pair_ranks.take(self.edge_pairs))
        ranks = keys - bucket_starts
        is_inside_bucket = functional.pad(keys.diff() == 1, (1, 1))  # whether both ends of a gap are in the bucket
        lower_gaps = gaps.take(ranks).masked_fill(is_inside_bucket[:-1], torch.inf)
        upper_gaps = gaps.take(ranks + 1).masked_fill(is_inside_bucket[1:], torch.inf)
        bucket_heads, _ = self.buckets.get_pairs()
        minima = _compute_segment_minima(torch.minimum(lower_gaps, upper_gaps), self.edge_buckets, len(bucket_heads))
        totals = vectors.new_zeros(len(vectors)).index_add_(0, bucket_heads, minima)
        return totals / self.bucket_offsets.diff().clamp_min(1)

    def _compute_distances(self, vectors: Tensor, first: Tensor, second: Tensor) -> Tensor:
        """Return the distances, shape ``(m,)``, between the ``(m,)`` rows ``first`` and ``second`` of ``vectors``."""
        distances = vectors.new_empty(len(first))
        chunk_size = _CPU_CHUNK_SIZE if vectors.is_cpu else _DEVICE_CHUNK_SIZE
        chunks = (tensor.split(chunk_size) for tensor in (first, second, distances))
        for first_rows, second_rows, output in zip(*chunks, strict=True):
            differences = vectors.index_select(0, first_rows).sub_(vectors.index_select(0, second_rows))
            torch.linalg.vector_norm(differences, ord=self.p, dim=1, out=output)
        return distances


def _compute_segment_minima(values: Tensor, segment_ids: Tensor, num_segments: int) -> Tensor:
    """Return the smallest finite one of the ``(m,)`` values in each segment, or 0 if it has none."""
    minima = values.new_full((num_segments,), torch.inf).scatter_reduce_(0, segment_ids, values, "amin")
    return minima.nan_to_num_(posinf=0)
