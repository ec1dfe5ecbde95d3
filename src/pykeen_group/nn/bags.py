"""Weighted sums of table rows, as ``embedding_bag`` computes them, with a faster backward pass."""

from typing import Any

import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn import functional

from ..graph.index import argsort_indices, compute_offsets

#: A table with this many rows for each lookup gets its gradient faster by scattering: most transposed bags are empty.
_SCATTER_RATIO = 6


def sum_bags(table: Tensor, rows: Tensor, offsets: Tensor, weights: Tensor | None = None) -> Tensor:
    """Sum ``weights * table[rows]`` within each of ``b`` segments, into shape ``(b, d)``.

    :param table: shape ``(n, d)``.
    :param rows: shape ``(m,)``. Likewise ``weights``, which default to 1.
    :param offsets: shape ``(b + 1,)``. The CSR offsets of the segments.
    """
    sums = functional.embedding_bag(
        rows, table.detach(), offsets, mode="sum", per_sample_weights=weights, include_last_offset=True
    )
    return _TableGradient.apply(sums, table, rows, offsets, weights) if table.requires_grad else sums


def sum_transposed_bags(vectors: Tensor, rows: Tensor, offsets: Tensor, weights: Tensor, num_rows: int) -> Tensor:
    """Add ``weights`` times the vector of each bag to its ``rows``, into shape ``(num_rows, d)``, outside autograd.

    :param vectors: shape ``(b, d)``. The other tensors are as for :func:`sum_bags`.
    """
    if len(rows) * _SCATTER_RATIO <= num_rows:
        terms = vectors.index_select(0, _expand_offsets(offsets, len(rows))).mul_(weights[:, None])
        return vectors.new_zeros(num_rows, vectors.shape[1]).index_add_(0, rows, terms)
    return sum_bags(vectors.contiguous(), *_transpose_bags(rows, offsets, weights, num_rows))


def _transpose_bags(rows: Tensor, offsets: Tensor, weights: Tensor, num_rows: int) -> tuple[Tensor, ...]:
    """Transpose a CSR matrix, in the form that :func:`sum_bags` takes. SciPy's counting sort is twice as fast."""
    if rows.is_cpu and weights.dtype in (torch.float32, torch.float64):
        matrix = csr_array((weights.numpy(), rows.numpy(), offsets.numpy()), shape=(len(offsets) - 1, num_rows)).tocsc()
        return tuple(map(torch.from_numpy, (matrix.indices, matrix.indptr, matrix.data)))
    order = argsort_indices(rows, num_rows)
    row_counts = rows.new_zeros(num_rows).index_add_(0, rows, torch.ones_like(rows))
    bags = _expand_offsets(offsets, len(rows))
    return bags.index_select(0, order), compute_offsets(row_counts), weights.index_select(0, order)


def _expand_offsets(offsets: Tensor, num_members: int) -> Tensor:
    """Return the bag of each member, shape ``(num_members,)``."""
    return torch.repeat_interleave(offsets.diff(), output_size=num_members)


class _TableGradient(torch.autograd.Function):
    """Compute the table's gradient by summing the transposed bags, three times faster than torch's own backward."""

    @staticmethod
    def forward(ctx: Any, sums: Tensor, table: Tensor, rows: Tensor, offsets: Tensor, weights: Tensor | None) -> Tensor:
        ctx.save_for_backward(rows, offsets, weights)
        ctx.num_rows = len(table)
        ctx.mark_dirty(sums)  # so that the result is no view, and can be modified in place
        return sums

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None, None, None]:
        rows, offsets, weights = ctx.saved_tensors
        weights = gradient.new_ones(len(rows)) if weights is None else weights.detach()
        return gradient, sum_transposed_bags(gradient, rows, offsets, weights, ctx.num_rows), None, None, None
