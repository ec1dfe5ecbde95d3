"""Sums of entity and relation vectors agree with plain lookups, in their values and gradients."""

import pytest
import torch
from torch.testing import assert_close

from pykeen_group.models.transa.sums import Term, VectorSum, embed_sums
from pykeen_group.nn.distance import compute_negated_norms
from pykeen_group.nn.embedding import RowEmbedding
from support.examples import DEVICES


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("sparse", [False, True])
def test_sums_and_gradients_equal_those_of_lookups(sparse, device):
    torch.manual_seed(0)
    entities, relations = (RowEmbedding(max_id=size, shape=4, sparse=sparse).to(device) for size in (6, 3))
    heads, tails = torch.randint(6, (2, 9), device=device)
    ids = torch.randint(3, (9,), device=device)
    weights = torch.linspace(0, 1, 9, device=device)
    sums = [
        VectorSum([Term(heads), Term(tails, -1)], [Term(ids, weights)]),
        VectorSum(entity_terms=[Term(tails[:2])]),
        VectorSum(relation_terms=[Term(ids[:5], -1)]),
    ]
    tables = e, r = entities.weight, relations.weight
    expected = torch.cat([e[heads] + weights[:, None] * r[ids] - e[tails], e[tails[:2]], -r[ids[:5]]])
    vectors = torch.cat(embed_sums(entities, relations, sums))
    assert_close(vectors, expected)
    gradients = torch.autograd.grad(vectors.sin().sum(), tables)
    assert all(gradient.is_sparse == sparse for gradient in gradients)
    assert_close([gradient.to_dense() for gradient in gradients], torch.autograd.grad(expected.sin().sum(), tables))


@pytest.mark.parametrize("power_norm", [False, True])
@pytest.mark.parametrize("p", [1, 2])
def test_norms_and_gradients_equal_torchs(p, power_norm):
    vectors = torch.randn(5, 4, generator=torch.Generator().manual_seed(0))
    vectors[0] = 0  # the norm has no derivative here
    vectors.requires_grad_()
    scores = compute_negated_norms(vectors, p, power_norm)
    expected = -(vectors.norm(p=p, dim=1) ** (p if power_norm else 1))
    factors = torch.arange(1.0, 6.0)
    assert_close(scores, expected)
    assert_close(torch.autograd.grad(scores @ factors, vectors), torch.autograd.grad(expected @ factors, vectors))
