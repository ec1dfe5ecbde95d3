"""Expand the means of distinct queries to all queries of a batch, in few passes over the ``(b, d)`` result."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

#: Rows that are this far apart share their dropout mask. One for each row would take a tenth of a step on the CPU.
_MAX_DROPOUT_MASKS = 128


def expand_means(
    means: Tensor,
    inverse: Tensor,
    masked_weights: Tensor,
    masked_vectors: Tensor,
    dropout: float,
    dropout_ids: Tensor | None = None,
) -> Tensor:
    """Return ``means[inverse]``, shape ``(b, d)``, minus each row's weighted masked vector, after dropout.

    :param means: shape ``(q, d)``.
    :param inverse: shape ``(b,)``.
    :param masked_weights: shape ``(m, 1)``, for the first ``m <= b`` rows.
    :param masked_vectors: shape ``(m, d)``.
    :param dropout: The probability of zeroing a coordinate.
    :param dropout_ids: shape ``(b,)``. Rows with the same id share their dropout mask. By default, the row indices.
    """
    dropout_masks = None
    if dropout and len(inverse):
        shape = min(len(inverse), _MAX_DROPOUT_MASKS), means.shape[1]
        dropout_masks = functional.dropout(means.new_ones(shape), dropout)
        if dropout_ids is not None:
            dropout_masks = dropout_masks.index_select(0, dropout_ids % len(dropout_masks))
    return _Expansion.apply(means, inverse, masked_weights, masked_vectors, dropout_masks)


class _Expansion(torch.autograd.Function):
    """The operations of :func:`expand_means`, in place, where autograd would allocate a matrix for each."""

    @staticmethod
    def forward(
        ctx: Any, means: Tensor, inverse: Tensor, weights: Tensor, vectors: Tensor, dropout_masks: Tensor | None
    ) -> Tensor:
        ctx.save_for_backward(inverse, weights, vectors, dropout_masks)
        ctx.num_means = len(means)
        rows = means.index_select(0, inverse)
        rows[: len(vectors)].addcmul_(weights, vectors, value=-1)
        return rows if dropout_masks is None else _multiply_tiled(rows, dropout_masks, out=rows)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, Tensor, Tensor, None]:
        inverse, weights, vectors, dropout_masks = ctx.saved_tensors
        if dropout_masks is not None:
            gradient = _multiply_tiled(gradient, dropout_masks, out=gradient.new_empty(gradient.shape))
        mean_grad = gradient.new_zeros(ctx.num_means, gradient.shape[1]).index_add_(0, inverse, gradient)
        gradient = gradient[: len(vectors)]
        products = gradient * vectors
        weight_grad = products.sum(dim=1, keepdim=True).neg_()
        return mean_grad, None, weight_grad, torch.mul(gradient, -weights, out=products), None


def _multiply_tiled(rows: Tensor, factors: Tensor, out: Tensor) -> Tensor:
    """Multiply row ``i`` of a ``(b, d)`` matrix by row ``i % n`` of ``(n, d)`` factors, into a contiguous ``out``."""
    tile_count, remainder = divmod(len(rows), len(factors))
    stop = len(rows) - remainder
    torch.mul(rows[:stop].reshape(tile_count, *factors.shape), factors, out=out[:stop].view(tile_count, *factors.shape))
    torch.mul(rows[stop:], factors[:remainder], out=out[stop:])
    return out
