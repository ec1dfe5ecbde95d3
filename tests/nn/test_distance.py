"""Pairwise distances by matrix product."""

import pytest
import torch
from torch.testing import assert_close

from pykeen_group.nn import products
from pykeen_group.nn.distance import compute_pairwise_scores


@pytest.mark.parametrize("power_norm", [False, True])
def test_large_products_agree_with_the_direct_distance(power_norm, monkeypatch):
    if torch.backends.mkldnn.is_available():
        monkeypatch.setattr(products, "_MIN_WIDTH", 0)
    torch.manual_seed(0)
    queries, candidates = torch.randn(700, 64, requires_grad=True), torch.randn(400, 64, requires_grad=True)
    expected = -((queries[:, None] - candidates).norm(dim=-1) ** (2 if power_norm else 1))
    scores, weights = compute_pairwise_scores(queries, candidates, power_norm=power_norm), torch.randn(700, 400) / 20
    assert_close(scores, expected, atol=1e-4, rtol=1e-5)
    gradients = [torch.autograd.grad(x, [queries, candidates], weights) for x in (scores, expected)]
    assert_close(*gradients, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("norm", [1, 30])
def test_a_pair_that_coincides_within_rounding_has_no_inflated_gradient(norm):
    torch.manual_seed(0)
    candidates, offsets = norm * torch.nn.functional.normalize(torch.randn(2, 256, 128), dim=-1)
    queries = (candidates + 3e-4 * offsets).requires_grad_()
    compute_pairwise_scores(queries, candidates).trace().backward()
    assert queries.grad.norm(dim=1).max() < 1.1  # the gradient of a Euclidean distance has norm 1


def test_coinciding_points_have_a_finite_gradient():
    points = torch.nn.functional.normalize(torch.randn(50, 16)).requires_grad_()
    scores = compute_pairwise_scores(points, points)
    scores.sum().backward()
    assert scores.diag().abs().max() < 2e-3
    assert points.grad.isfinite().all()


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32])
def test_an_exact_match_scores_almost_0_in_any_precision(dtype):
    points = torch.eye(4, dtype=dtype)
    assert compute_pairwise_scores(points, points).diag().min() > -2e-5
