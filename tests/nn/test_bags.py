import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close

from pykeen_group.graph.index import compute_offsets
from pykeen_group.nn.bags import sum_bags
from support.examples import DEVICES


@pytest.mark.parametrize("num_members", [8, 10, 10_000])  # 8 are scattered
def test_gradients_match_those_of_embedding_bag(num_members):
    torch.manual_seed(0)
    table = torch.randn(50, 3, dtype=torch.float64, requires_grad=True)
    weights = torch.randn(num_members, dtype=torch.float64, requires_grad=True)
    rows = torch.randint(50, (num_members,))
    offsets = torch.tensor([0, 0, 4, num_members])
    expected = functional.embedding_bag(
        rows, table, offsets, mode="sum", per_sample_weights=weights, include_last_offset=True
    )
    actual = sum_bags(table, rows, offsets, weights)
    assert_close(*(torch.autograd.grad(sums.square().sum(), (table, weights)) for sums in (actual, expected)))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])  # SciPy has no bfloat16, so torch sorts those
@pytest.mark.parametrize("seed", range(3))
def test_unweighted_bags_have_the_gradient_of_a_dense_product(seed, dtype, device):
    torch.manual_seed(seed)
    with torch.device(device):
        table = torch.randn(20, 3, dtype=dtype, requires_grad=True)
        rows = torch.randint(20, (30,))
        lengths = torch.tensor([0, 12, 1, 17, 0])
        gradient = torch.randint(-4, 5, (5, 3)).to(dtype)  # small integers, whose sums are exact
    counts = torch.stack([bag.bincount(minlength=20) for bag in rows.split(lengths.tolist())])
    sum_bags(table, rows, compute_offsets(lengths)).backward(gradient)
    assert torch.equal(table.grad, counts.T.to(dtype) @ gradient)
