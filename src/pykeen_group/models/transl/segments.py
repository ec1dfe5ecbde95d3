"""Reductions within the segments of a vector."""

from typing import Any

import torch
from torch import Tensor


def sum_segments(values: Tensor, segment_ids: Tensor, num_segments: int) -> Tensor:
    """Sum ``(e,)`` values by their ``(e,)`` segment ids, into shape ``(num_segments,)``."""
    return values.new_zeros(num_segments).scatter_add_(0, segment_ids, values)


def compute_segment_softmax(
    logits: Tensor, counts: Tensor, segment_ids: Tensor, num_segments: int
) -> tuple[Tensor, Tensor]:
    """Apply a softmax within each segment, in which each logit occurs ``counts`` times.

    >>> compute_segment_softmax(torch.zeros(3), torch.tensor([3, 1, 1]), torch.tensor([0, 0, 1]), num_segments=2)
    (tensor([0.2500, 0.2500, 1.0000]), tensor([1.3863, 0.0000]))

    :param logits: shape ``(e,)``. Likewise ``counts`` and ``segment_ids``. A count of 0 gives the weight 0.
    :return: The weight of one occurrence, shape ``(e,)``, and the log-normalisers, shape ``(num_segments,)``.
    """
    return _SegmentSoftmax.apply(logits, counts, segment_ids, num_segments)


class _SegmentSoftmax(torch.autograd.Function):
    """A softmax whose hand-written gradient takes a third of the operations that autograd would."""

    @staticmethod
    def forward(
        ctx: Any, logits: Tensor, counts: Tensor, segment_ids: Tensor, num_segments: int
    ) -> tuple[Tensor, Tensor]:
        weights = logits.masked_fill(counts == 0, -torch.inf)
        maxima = logits.new_full((num_segments,), -torch.inf).scatter_reduce_(0, segment_ids, weights, "amax")
        weights.sub_(maxima.index_select(0, segment_ids)).exp_()
        totals = sum_segments(weights * counts, segment_ids, num_segments)
        weights /= totals.index_select(0, segment_ids)
        ctx.save_for_backward(weights, counts, segment_ids)
        return weights, maxima.add_(totals.log_())

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, weight_grad: Tensor, normaliser_grad: Tensor) -> tuple[Tensor, None, None, None]:
        weights, counts, segment_ids = ctx.saved_tensors
        products = weight_grad * weights
        shifts = normaliser_grad.scatter_add(0, segment_ids, -products).index_select(0, segment_ids)
        return products.addcmul_(weights, shifts.mul_(counts)), None, None, None
