"""The fused kernels, against PyKEEN's losses under autograd."""

import math
from functools import partial

import pytest
import torch
from pykeen.losses import loss_resolver
from torch.nn import functional
from torch.testing import assert_close

from pykeen_group.models.protocols import SharedRows
from pykeen_group.nn import sparse
from pykeen_group.nn.distance import LazyScoreMatrix
from pykeen_group.training import blocks, euclidean_hinges, fused, step
from pykeen_group.training.batches import SideIndices
from pykeen_group.training.fused_losses import sum_cross_entropies, sum_hinges
from support.examples import DEVICES

LOSSES = ["crossentropy", "marginranking", "nssa", "softplus", "bcewithlogits", "bceaftersigmoid"]
NO_INDICES = torch.empty(2, 0, dtype=torch.long).unbind()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("reduction", "shares_rows"), [("mean", True), ("sum", False)])
@pytest.mark.parametrize(("p", "power_norm"), [(None, False), (2, False), (2, True), (1, False)])
@pytest.mark.parametrize(
    ("name", "max_density", "has_overrides"),
    [
        *((name, 0, True) for name in LOSSES),
        ("marginranking", math.inf, True),
        ("marginranking", 0, False),
        ("marginranking", math.inf, False),
    ],
)
def test_loss_and_gradients_equal_autograd(
    name, max_density, has_overrides, p, power_norm, reduction, shares_rows, device, monkeypatch
):
    monkeypatch.setattr(sparse, "_MAX_DENSITY", max_density)
    monkeypatch.setattr(blocks, "_BLOCK_SIZE", 1)
    monkeypatch.setattr(blocks, "_ROW_MULTIPLE", 4)
    torch.manual_seed(0)
    with torch.device(device):
        order = torch.randperm(20)
        rows = torch.cat([torch.arange(14), torch.randint(14, (6,))])[order.argsort()]
        shared_rows = SharedRows(rows, order[:14], order[14:]) if shares_rows else None
        shapes = [(20 if shares_rows else 14, 1), (14, 3), (5, 3), (2, 5), (3,)]
        inputs = [torch.randn(shape, dtype=torch.double, requires_grad=True) for shape in shapes]
        positives, queries, candidates, overrides, biases = inputs
        bias_indices = (torch.tensor([13, 0, 2]), torch.tensor([4, 1, 3]))
        matrix = LazyScoreMatrix(
            queries, candidates, p, power_norm, torch.tensor([1, 9]), overrides, bias_indices, biases
        )
        if not has_overrides:
            inputs, matrix = inputs[:3], LazyScoreMatrix(queries, candidates, p, power_norm)
        # Every candidate of row 5 is masked, and so are a biased and an overridden element.
        positive_indices = (torch.tensor([9, 5, 5, 5, 5, 5, 2]), torch.tensor([0, 0, 1, 2, 3, 4, 3]))
    arguments = (loss_resolver.make(name, reduction=reduction), positives, matrix)
    arguments += (SideIndices(positive_indices, shared_rows), 0.5, 0)
    actual = step._compute_side_loss(*arguments)
    monkeypatch.setattr(step, "_compute_fused_loss", lambda *arguments: None)
    expected = step._compute_side_loss(*arguments)
    assert_close(actual, expected)
    assert_close(*(torch.autograd.grad(3 * loss, inputs) for loss in (actual, expected)))


@pytest.mark.parametrize("num_active", [0, 1])
def test_few_active_hinges_skip_the_matrix_products(num_active, monkeypatch):
    monkeypatch.delattr(euclidean_hinges, "sum_weighted_differences")
    queries = torch.zeros(3, 2, requires_grad=True)
    candidates = torch.full((20, 2), 5.0)
    candidates[:num_active] = torch.tensor([0.3, 0.4])
    candidates.requires_grad_()
    side = SideIndices(NO_INDICES, None)
    loss = fused.sum_fused_losses(sum_hinges, -torch.ones(3, 1), LazyScoreMatrix(queries, candidates), side)
    loss.backward()
    direction = num_active * torch.tensor([0.6, 0.8])
    assert loss.item() == pytest.approx(3 * 0.5 * num_active)
    assert_close(queries.grad, direction.expand(3, 2))
    assert_close(candidates.grad, torch.cat([-3 * direction[None], torch.zeros(19, 2)]))


@pytest.mark.parametrize("max_density", [0, math.inf])
@pytest.mark.parametrize(("spread", "center"), [(1, 0), (0.003, 128**-0.5), (10, 0)])  # 0.003: TransA's initialisation
def test_the_euclidean_hinge_loss_is_accurate_in_single_precision(spread, center, max_density, monkeypatch):
    monkeypatch.setattr(sparse, "_MAX_DENSITY", max_density)
    torch.manual_seed(0)
    queries, candidates = (center + spread * torch.randn(300, 128)).split([200, 100])
    distances = torch.cdist(queries.double(), candidates.double())
    bounds = distances.median(dim=1, keepdim=True).values + 0.15 * spread
    side = SideIndices(NO_INDICES, None)
    loss = fused.sum_fused_losses(sum_hinges, -bounds.float(), LazyScoreMatrix(queries, candidates), side)
    assert loss.item() == pytest.approx((bounds - distances).relu().sum().item(), rel=1e-3)


@pytest.mark.parametrize("max_density", [0, math.inf])
@pytest.mark.parametrize("norm", [1, 10, 30])
def test_pairs_that_coincide_within_rounding_inflate_neither_loss_nor_gradient(norm, max_density, monkeypatch):
    monkeypatch.setattr(sparse, "_MAX_DENSITY", max_density)
    torch.manual_seed(0)
    candidates, offsets = norm * functional.normalize(torch.randn(2, 256, 128), dim=-1)
    queries = (candidates + 3e-4 * offsets).requires_grad_()
    matrix = LazyScoreMatrix(queries, candidates)
    loss = fused.sum_fused_losses(sum_hinges, torch.full((256, 1), -0.5), matrix, SideIndices(NO_INDICES, None))
    loss.backward()
    assert loss.item() / 256 == pytest.approx(0.5 - 3e-4 * norm, abs=3e-4 * norm)
    assert queries.grad.norm(dim=1).max() < 1.1


def test_pairs_that_coincide_within_rounding_do_not_inflate_the_cross_entropy_gradient():
    torch.manual_seed(0)
    candidates, offsets = functional.normalize(torch.randn(2, 256, 128), dim=-1)
    queries = (candidates + 3e-4 * offsets).requires_grad_()
    matrix = LazyScoreMatrix(queries, candidates)
    block_loss = partial(sum_cross_entropies, temperature=0.1)
    fused.sum_fused_losses(block_loss, -torch.ones(256, 1), matrix, SideIndices(NO_INDICES, None)).backward()
    assert queries.grad.norm(dim=1).max() < 1.1 / 0.1


@pytest.mark.parametrize("max_density", [0, math.inf])
def test_a_diverged_vector_gives_a_non_finite_hinge_loss(max_density, monkeypatch):
    monkeypatch.setattr(sparse, "_MAX_DENSITY", max_density)
    matrix = LazyScoreMatrix(torch.ones(3, 2), torch.tensor([[0, 0], [math.nan, 0]]))
    assert fused.sum_fused_losses(sum_hinges, -torch.ones(3, 1), matrix, SideIndices(NO_INDICES, None)).isnan()
