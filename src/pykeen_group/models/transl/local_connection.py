"""E(h, r), TransL's representation of a head: a softmax-weighted mean of its neighbours."""

import torch
from torch import Tensor, nn

from ...errors import LimitError
from ...nn.bags import sum_bags
from ...nn.embedding import read_table
from ..arguments import validate_count
from .expansion import expand_means
from .neighbourhood import Buckets, Connections
from .padding import Padding
from .segments import compute_segment_softmax, sum_segments

#: Added to a logit, it sets the entry's weight to 0. It is finite, so that a query's only entry keeps the weight 1.
_MASK_LOGIT = -1e4


def validate_relation_count(num_relations: int, max_relations: int) -> None:
    """Reject a graph whose W would be too large, before anything is allocated."""
    validate_count("max_relations", max_relations)
    if num_relations > max_relations:
        raise LimitError(
            f"TransL learns a weight for each pair of relations, and the graph has {num_relations:,} relations, "
            f"including inverse ones, which exceeds max_relations={max_relations}. Use TransA or TransE, whose memory "
            "is linear in the relations, or increase max_relations."
        )


def sum_buckets(neighbour_vectors: Tensor, buckets: Buckets) -> Tensor:
    """Sum each bag's vectors into shape ``(k + x, d)``, given the ``(n, d)`` vectors of ``buckets.entities``."""
    return sum_bags(neighbour_vectors, buckets.members, buckets.member_offsets)


class LocalConnection(nn.Module):
    """Average a head's neighbours, with a learned logit for each neighbour relation and query relation.

    The neighbours in a bucket share one weight, so each bucket is summed once, and a query weights its head's sums.
    The other arguments are those of :class:`~pykeen_group.TransL`.
    """

    def __init__(
        self,
        num_relations: int,
        *,
        self_logit: float,
        dropout: float,
        self_dropout: float,
        padding: Padding | None,
        sparse: bool,
    ) -> None:
        super().__init__()
        self.self_logit = self_logit
        self.dropout = dropout
        self.self_dropout = self_dropout
        self.padding = padding
        self.sparse = sparse
        self.connection_logits = nn.Parameter(torch.empty(num_relations + 1, num_relations))
        self.reset_parameters()

    def extra_repr(self) -> str:  # noqa: D102
        return f"dropout={self.dropout}, self_dropout={self.self_dropout}"

    def reset_parameters(self) -> None:
        """Give all neighbours the logit 0, and the head itself ``self_logit``."""
        nn.init.zeros_(self.connection_logits)
        nn.init.constant_(self.connection_logits[-1], self.self_logit)

    def read_logits(self) -> Tensor:
        """Return W, shape ``(num_relations + 1, num_relations)``, with a sparse gradient if ``sparse`` is set."""
        return read_table(self.connection_logits, self.sparse)

    def forward(
        self,
        bucket_sums: Tensor,
        connections: Connections,
        masked_vectors: Tensor | None = None,
        allow_dropout: bool = True,
        dropout_ids: Tensor | None = None,
    ) -> Tensor:
        """Return E(h, r), shape ``(b, d)``.

        :param bucket_sums: shape ``(k, d)``.
        :param masked_vectors: shape ``(m, d)``. The vectors of the ``masked_tails`` of ``connections``.
        :param allow_dropout: Whether both types of dropout apply in training mode.
        :param dropout_ids: As for :func:`expand_means`.
        """
        _, inverse, offsets, segment_ids, bucket_indices, logit_indices, sizes, masked_queries, masked_entries = (
            connections
        )
        num_segments = len(offsets) - 1
        use_dropout = self.training and allow_dropout
        logits = self.read_logits().view(-1).index_select(0, logit_indices)
        if use_dropout and self.self_dropout:
            is_dropped = logits.new_empty(num_segments).bernoulli_(self.self_dropout)
            logits = logits.index_add(0, offsets[1:] - 1, is_dropped, alpha=_MASK_LOGIT)  # the head is the last entry
        # An emptied bucket gets no weight. Masking takes at most half of any other, which limits cancellation.
        weights, log_normalisers = compute_segment_softmax(logits, sizes.to(logits.dtype), segment_ids, num_segments)
        means = sum_bags(bucket_sums, bucket_indices, offsets, weights)
        if masked_vectors is None:
            masked_vectors = means.new_empty(0, means.shape[1])
        masked_weights = weights.index_select(0, masked_entries)
        masked_weights = sum_segments(masked_weights, masked_queries, len(masked_vectors))[:, None]
        if self.padding is not None:
            padding_weights = self.padding.compute_weights(
                log_normalisers, sum_segments(sizes, segment_ids, num_segments)
            )
            means = self.padding(means, padding_weights)
            masked_weights = masked_weights * (1 - padding_weights).index_select(0, inverse[: len(masked_vectors)])
        return expand_means(
            means, inverse, masked_weights, masked_vectors, self.dropout if use_dropout else 0, dropout_ids
        )
