import numpy as np
import pytest
from scipy import sparse

from pykeen_group.graph import matrices


def build_random_matrix(seed):
    rng = np.random.default_rng(seed)
    return rng.integers(1, 4, size=(12, 9)) * (rng.random((12, 9)) < rng.random((12, 1)))


@pytest.mark.parametrize("seed", range(3))
def test_largest_terms_match_a_loop(seed, monkeypatch):
    monkeypatch.setattr(matrices, "_MAX_TERMS", 7)
    left, right = map(build_random_matrix, (seed, seed + 10))
    pairs = np.random.default_rng(seed).integers(12, size=(30, 2))
    expected = []
    for pair, (u, v) in enumerate(pairs):
        terms = left[u] * right[v]
        columns = [column for column in np.argsort(-terms, kind="stable") if terms[column]]
        expected += [[pair, column, len(columns)] for column in columns[:2]]
    actual = matrices.find_largest_terms(sparse.csr_array(left), sparse.csr_array(right), pairs, 2)
    assert actual.to_numpy().tolist() == expected


@pytest.mark.parametrize("to_sparse", [sparse.csr_array, sparse.csc_array])
def test_row_operations_match_dense_ones(to_sparse):
    dense = build_random_matrix(0)
    ranks = np.argsort(-dense, axis=1, kind="stable").argsort(axis=1)
    matrix = to_sparse(dense)
    np.testing.assert_array_equal(matrices.prune_rows(matrix, 3).toarray(), dense * (ranks < 3))
    np.testing.assert_array_equal(matrices.scale_columns(matrix, np.arange(9)).toarray(), dense * np.arange(9))
    np.testing.assert_allclose(
        matrices.normalize_row_sums(matrix, 2).toarray(), dense / (dense.sum(axis=1)[:, None] + 2)
    )
    np.testing.assert_array_equal(matrix.toarray(), dense)
