"""The scores of the target relation. tests/models/test_scores.py compares them with the formula."""

import pytest
import torch
from torch.nn import functional

from pykeen_group.models.gtransa.block_scores import compute_block_scores
from pykeen_group.models.gtransa.scaled_links import ScaledBlock


@pytest.mark.parametrize("is_group", [False, True])
def test_a_pair_that_coincides_within_rounding_has_no_inflated_gradient(is_group):
    torch.manual_seed(0)
    entities, offsets = functional.normalize(torch.randn(2, 256, 128), dim=-1)
    translations = functional.normalize(torch.randn(1, 128)).expand(256, -1)
    candidates = (entities + (0 if is_group else translations) + 3e-4 * offsets).requires_grad_()
    no_indices = torch.empty(0, dtype=torch.long)
    flags = torch.full((256,), False), torch.full((256,), is_group)
    block = ScaledBlock(torch.arange(256), *flags, no_indices, no_indices, weights=torch.empty(0))
    compute_block_scores(entities, translations, candidates, block, p=2).trace().backward()
    assert candidates.grad.norm(dim=1).max() < 1.5  # the gradient of a Euclidean distance has norm 1
