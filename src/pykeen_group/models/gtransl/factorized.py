"""A square matrix that is stored as two factors, and computed for a few rows at a time."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

type Matrix = sparse.csr_array | np.ndarray

#: Factors with at most this many non-zero columns are stored dense.
_NARROW_WIDTH = 64
#: In wider factors, a column is stored dense if it adds to more than this fraction of the product's entries.
_MIN_DENSE_FRACTION = 1 / 400
#: A dense part has at most this many entries, or 4 per non-zero of a factor, or ``2 * _NARROW_WIDTH`` columns.
_MAX_DENSE_ENTRIES = 2**23


@dataclass(frozen=True, eq=False)
class FactorizedMatrix:
    """The ``(n, n)`` matrix ``left @ right.T``, in O(nnz) memory.

    A sparse product costs a step for each path row-column-row, so a few hub columns dominate its time. Those columns
    are multiplied as dense arrays instead. A row takes O(n * dense columns + paths through the other columns) time.

    >>> factor = sparse.csr_array([[1.0, 0.0], [2.0, 3.0]])
    >>> FactorizedMatrix.from_factors(factor, factor).compute_block(np.array([1])).tolist()
    [[2.0, 13.0]]
    """

    #: shape ``(n, num_dense)``. In float64, so that an entry rounds to the same float32 in any block.
    dense_left: np.ndarray
    dense_right: np.ndarray
    #: shape ``(n, num_sparse)``.
    sparse_left: sparse.csr_array
    #: shape ``(num_sparse, n)``.
    sparse_right: sparse.csr_array

    @classmethod
    def from_factors(cls, left: Matrix, right: Matrix) -> Self:
        """Split two factors of shape ``(n, k)``, both dense or both sparse, into dense and sparse columns."""
        size = left.shape[0]
        if isinstance(left, np.ndarray) or isinstance(right, np.ndarray):
            return cls(left, right, sparse.csr_array((size, 0)), sparse.csr_array((0, size)))
        left, right = left.tocsr(), right.tocsr()
        path_counts = np.bincount(left.indices, minlength=left.shape[1])
        path_counts *= np.bincount(right.indices, minlength=left.shape[1])
        columns = np.flatnonzero(path_counts)
        columns = columns[np.argsort(-path_counts[columns], kind="stable")]
        num_dense = len(columns)
        if num_dense > _NARROW_WIDTH:
            num_hubs = int(np.count_nonzero(path_counts > _MIN_DENSE_FRACTION * size**2))
            max_entries = max(_MAX_DENSE_ENTRIES, 4 * min(left.nnz, right.nnz))
            num_dense = min(num_hubs, max(2 * _NARROW_WIDTH, max_entries // size))
        dense_columns, sparse_columns = np.split(columns, [num_dense])
        dense_left = left[:, dense_columns].astype(float).toarray()
        return cls(
            dense_left=dense_left,
            dense_right=dense_left if right is left else right[:, dense_columns].astype(float).toarray(),
            sparse_left=left[:, sparse_columns].astype(np.float32),
            sparse_right=right[:, sparse_columns].astype(np.float32).T.tocsr(),
        )

    def transpose(self) -> Self:
        """Return ``right @ left.T``, which shares the dense parts."""
        return type(self)(self.dense_right, self.dense_left, self.sparse_right.T.tocsr(), self.sparse_left.T.tocsr())

    def multiply_vector(self, vector: np.ndarray) -> np.ndarray:
        """Return the product with ``vector``, shape ``(n,)``, in O(nnz) time."""
        return self.dense_left @ (vector @ self.dense_right) + self.sparse_left @ (self.sparse_right @ vector)

    def compute_block(self, rows: np.ndarray, columns: np.ndarray | None = None) -> np.ndarray:
        """Return a float32 submatrix, shape ``(num_rows, num_columns)``.

        :param rows: shape ``(num_rows,)``.
        :param columns: shape ``(num_columns,)``. By default, all.
        """
        dense_right = self.dense_right if columns is None else self.dense_right[columns]
        if not self.sparse_left.nnz:
            return (self.dense_left[rows] @ dense_right.T).astype(np.float32, copy=False)
        product = self.sparse_left[rows] @ self.sparse_right
        block = (product if columns is None else product[:, columns]).toarray()
        if dense_right.size:
            block += (self.dense_left[rows] @ dense_right.T).astype(np.float32, copy=False)
        return block
