import numpy as np
import pytest
from scipy import sparse

from pykeen_group.models.gtransl.factorized import FactorizedMatrix


@pytest.mark.parametrize("width", [0, 5, 300])
def test_every_view_equals_the_dense_product(width):
    rng = np.random.default_rng(0)
    densities = np.where(np.arange(width) % 10, 0.02, 0.6)
    left, right = rng.random((2, 100, width)) * (rng.random((2, 100, width)) < densities)
    matrix = FactorizedMatrix.from_factors(sparse.csr_array(left), sparse.csc_array(right))
    if width == 300:
        assert 30 <= matrix.dense_left.shape[1] < 60  # the hub columns
        assert matrix.sparse_left.nnz
    expected = left @ right.T
    rows, columns = rng.permutation(100).reshape(2, -1)
    np.testing.assert_allclose(matrix.compute_block(rows), expected[rows], rtol=1e-5)
    np.testing.assert_allclose(matrix.compute_block(rows, columns), expected[rows][:, columns], rtol=1e-5)
    np.testing.assert_allclose(matrix.transpose().compute_block(rows), expected.T[rows], rtol=1e-5)
    np.testing.assert_allclose(matrix.multiply_vector(np.arange(100.0)), expected @ np.arange(100), rtol=1e-5)
