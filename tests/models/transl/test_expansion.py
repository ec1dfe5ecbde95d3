import pytest
import torch
from torch.testing import assert_close

from pykeen_group.models.transl.expansion import expand_means
from support.examples import DEVICES


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("row_count", "masked_count"), [(5, 0), (256, 256), (300, 200)])
@pytest.mark.parametrize("dropout", [0, 0.2])
def test_values_and_gradients_follow_the_formula(row_count, masked_count, dropout, device):
    torch.manual_seed(0)
    shapes = [(7, 64), (masked_count, 1), (masked_count, 64)]
    inputs = [torch.randn(shape, dtype=torch.float64, device=device, requires_grad=True) for shape in shapes]
    means, weights, vectors = inputs
    inverse = torch.randint(7, (row_count,), device=device)
    actual = expand_means(means, inverse, weights, vectors, dropout)
    is_kept = actual != 0
    expected = torch.cat([means[inverse[:masked_count]] - weights * vectors, means[inverse[masked_count:]]])
    expected = expected * is_kept / (1 - dropout)
    assert is_kept.double().mean().item() == pytest.approx(1 - dropout, abs=0.07)
    assert_close(actual, expected)
    assert_close(*(torch.autograd.grad(rows.sin().sum(), inputs) for rows in (actual, expected)))


def test_rows_with_one_id_share_their_dropout_mask():
    torch.manual_seed(0)
    ids = torch.randint(7, (300,))
    is_kept = expand_means(torch.ones(7, 64), ids, torch.ones(0, 1), torch.ones(0, 64), 0.2, dropout_ids=ids) != 0
    assert len(torch.column_stack([ids, is_kept]).unique(dim=0)) == len(is_kept.unique(dim=0)) == 7
