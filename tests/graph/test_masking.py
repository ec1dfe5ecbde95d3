import doctest
import itertools

import numpy as np
import pytest
from scipy import sparse

from pykeen_group.datasets import years
from pykeen_group.errors import LimitError
from pykeen_group.graph import edges, masking, membership
from pykeen_group.workflows.forecasting import bootstrap


@pytest.mark.parametrize("seed", range(3))
def test_leaking_edges_match_a_loop(seed):
    rng = np.random.default_rng(seed)
    is_member = rng.random((20, 6)) < 0.25
    heads, tails = rng.integers(20, size=(2, 50))
    held_out = [{0, 1}, {2, 5}]
    expected = [
        any({*pair} in held_out for pair in itertools.product(*map(np.flatnonzero, is_member[[head, tail]])))
        for head, tail in zip(heads, tails, strict=True)
    ]
    keys = masking.compute_pair_keys(np.array([1, 2]), np.array([0, 5]), 6)
    assert masking.find_leaking_edges(heads, tails, sparse.csr_array(is_member), keys).tolist() == expected


def test_members_of_very_many_groups_are_rejected():
    with pytest.raises(LimitError, match="fewer groups"):
        masking.compute_implied_links(np.array([0]), np.array([1]), sparse.csr_array(np.ones((2, 10_000))))


@pytest.mark.parametrize("module", [edges, masking, membership, years, bootstrap])
def test_docstring_examples_hold(module):
    result = doctest.testmod(module)
    assert result.attempted
    assert not result.failed
