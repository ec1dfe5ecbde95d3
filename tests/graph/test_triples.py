"""The relation ids of inverse triples, against PyKEEN's."""

import pytest
import torch
from torch.testing import assert_close

from pykeen_group.graph.triples import add_inverse_triples
from support.reference import build_random_factory


@pytest.mark.parametrize("inverse", [False, True])
@pytest.mark.parametrize("triple_count", [0, 1, 20])
def test_inverse_triples_equal_those_of_pykeen(inverse, triple_count):
    factory = build_random_factory(seed=0, inverse=inverse)
    triples = factory.mapped_triples[:triple_count]
    original = triples.clone()
    assert_close(add_inverse_triples(factory, triples), factory._add_inverse_triples_if_necessary(original))
    assert torch.equal(triples, original)
