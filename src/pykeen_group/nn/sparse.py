"""Products of a sparse matrix on the CPU, outside autograd. torch's sparse tensors take three times as long."""

from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from .bags import sum_bags, sum_transposed_bags

#: Below this fraction of non-zero weights, summing their vectors is faster than two matrix products.
_MAX_DENSITY = 0.08


def is_sparse_faster(matrix: Tensor, counts: Tensor) -> bool:
    """Return whether to use :class:`SparseMatrix` for a matrix with at most ``counts.sum()`` non-zero elements.

    On a GPU it is never used, since the test would force a device sync.
    """
    return matrix.is_cpu and counts.sum().item() < _MAX_DENSITY * matrix.numel()


class SparseMatrix(NamedTuple):
    """The ``m`` non-zero elements of a ``(b, n)`` matrix, in the CSR format."""

    #: shape ``(m,)``. The indices into the flattened matrix.
    elements: Tensor
    #: shape ``(m,)``.
    columns: Tensor
    #: shape ``(b + 1,)``.
    offsets: Tensor
    #: shape ``(m,)``.
    values: Tensor

    @classmethod
    def from_dense(cls, matrix: Tensor) -> Self:
        """Find the non-zero elements. NumPy scans a mask several times faster than ``torch.nonzero``."""
        num_columns = matrix.shape[1]
        elements = np.flatnonzero(matrix.bool().numpy())
        columns = elements - elements // num_columns * num_columns  # NumPy vectorises // and not %
        offsets = elements.searchsorted(np.arange(len(matrix) + 1) * num_columns)
        values = matrix.flatten().index_select(0, torch.from_numpy(elements))
        return cls(torch.from_numpy(elements), torch.from_numpy(columns), torch.from_numpy(offsets), values)

    def gather_elements(self, matrix: Tensor) -> Tensor:
        """Return the corresponding elements, shape ``(m,)``, of another ``(b, n)`` matrix."""
        return matrix.flatten().index_select(0, self.elements)

    def sum_weighted_vectors(self, row_vectors: Tensor, column_vectors: Tensor) -> tuple[Tensor, Tensor]:
        """Return ``self @ column_vectors``, shape ``(b, d)``, and ``self.T @ row_vectors``, shape ``(n, d)``."""
        bags = self.columns, self.offsets, self.values
        return sum_bags(column_vectors, *bags), sum_transposed_bags(row_vectors, *bags, len(column_vectors))

    def sum_weighted_differences(self, row_vectors: Tensor, column_vectors: Tensor) -> tuple[Tensor, Tensor]:
        """Sum ``value * (column vector - row vector)`` for each row, and its negation for each column."""
        row_sums, column_sums = self.sum_weighted_vectors(row_vectors, column_vectors)
        row_totals = torch.segment_reduce(self.values, "sum", offsets=self.offsets)
        column_totals = self.values.new_zeros(len(column_vectors)).index_add_(0, self.columns, self.values)
        row_sums.addcmul_(row_vectors, row_totals[:, None], value=-1)
        return row_sums, column_sums.addcmul_(column_vectors, column_totals[:, None], value=-1)
