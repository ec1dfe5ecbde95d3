"""Operations on the rows of sparse matrices. Unless stated otherwise, each takes O(nnz) time."""

import numpy as np
import pandas as pd
from scipy import sparse

#: How many terms :func:`find_largest_terms` holds at once.
_MAX_TERMS = 2**22


def scale_columns(matrix: sparse.csr_array, weights: np.ndarray) -> sparse.csr_array:
    """Multiply each column by its entry in ``weights``, shape ``(num_columns,)``."""
    matrix = matrix.tocsr()
    return _replace_values(matrix, matrix.data * weights[matrix.indices])


def scale_rows(matrix: sparse.csr_array, weights: np.ndarray) -> sparse.csr_array:
    """Multiply each row by its entry in ``weights``, shape ``(num_rows,)``."""
    matrix = matrix.tocsr()
    return _replace_values(matrix, matrix.data * weights.repeat(np.diff(matrix.indptr)))


def normalize_row_sums(matrix: sparse.csr_array, smoothing: float = 0) -> sparse.csr_array:
    """Divide each row by its sum plus ``smoothing``, which shrinks a row with a small sum towards 0."""
    return _divide_rows(matrix, matrix.sum(axis=1) + smoothing)


def normalize_row_lengths(matrix: sparse.csr_array) -> sparse.csr_array:
    """Scale the rows to Euclidean length 1, so that their dot products are cosines."""
    return _divide_rows(matrix, np.sqrt(matrix.power(2).sum(axis=1)))


def remove_diagonal(matrix: sparse.csr_array) -> sparse.csr_array:
    """Return a square matrix with zeros on its diagonal."""
    return matrix - sparse.diags_array(matrix.diagonal())


def prune_rows(matrix: sparse.csr_array, count: int) -> sparse.csr_array:
    """Keep the ``count`` largest entries of each row, in O(nnz log nnz) time. Ties go to the lower column.

    >>> prune_rows(sparse.csr_array([[1, 3, 1], [0, 2, 0]]), 2).toarray().tolist()
    [[1, 3, 0], [0, 2, 0]]
    """
    pruned = matrix.tocsr().sorted_indices()
    for row in np.flatnonzero(np.diff(pruned.indptr) > count):
        values = pruned.data[pruned.indptr[row] : pruned.indptr[row + 1]]
        values[np.argsort(-values, kind="stable")[count:]] = 0
    pruned.eliminate_zeros()
    return pruned


def find_largest_terms(left: sparse.csr_array, right: sparse.csr_array, pairs: np.ndarray, count: int) -> pd.DataFrame:
    """Find the ``count`` largest positive terms of the dot product ``left[u] . right[v]`` for each pair (u, v).

    The entries of the shorter row are looked up in the longer one, so a pair takes O(shorter * log longer) time.

    >>> matrix = sparse.csr_array([[1, 2, 3], [5, 1, 0]])
    >>> find_largest_terms(matrix, matrix, np.array([[0, 1]]), 1).to_dict("records")
    [{'pair': 0, 'column': 0, 'term_count': 2}]

    :param pairs: shape ``(num_pairs, 2)``. Row indices of ``left`` and ``right``.
    :returns: A row per term, sorted by ``pair`` (a row index of ``pairs``) and then by descending size, with the
        term's ``column`` and the pair's total ``term_count``.
    """
    is_left_shorter = np.diff(left.indptr)[pairs[:, 0]] <= np.diff(right.indptr)[pairs[:, 1]]
    tables = []
    for shorter, longer, side, is_selected in ((left, right, 0, is_left_shorter), (right, left, 1, ~is_left_shorter)):
        longer = longer.sorted_indices()  # enables binary search
        selected = np.flatnonzero(is_selected)
        chunk_ids = np.diff(shorter.indptr)[pairs[selected, side]].cumsum() // _MAX_TERMS
        for chunk in np.split(selected, np.flatnonzero(np.diff(chunk_ids)) + 1):
            entries = shorter[pairs[chunk, side]].tocoo()
            pair_indices = chunk[entries.row]
            sizes = entries.data * longer[pairs[pair_indices, 1 - side], entries.col] if entries.nnz else entries.data
            terms = np.flatnonzero(sizes > 0)
            terms = terms[np.lexsort((entries.col[terms], -sizes[terms], pair_indices[terms]))]
            table = pd.DataFrame({"pair": pair_indices[terms], "column": entries.col[terms].astype(np.int64)})
            by_pair = table.groupby("pair")["column"]
            tables.append(table.assign(term_count=by_pair.transform("size"))[by_pair.cumcount() < count])
    return pd.concat(tables).sort_values("pair", kind="stable", ignore_index=True)


def _divide_rows(matrix: sparse.csr_array, divisors: np.ndarray) -> sparse.csr_array:
    return scale_rows(matrix, 1 / np.maximum(divisors, np.finfo(float).tiny))


def _replace_values(matrix: sparse.csr_array, values: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array((values, matrix.indices.copy(), matrix.indptr.copy()), shape=matrix.shape)
