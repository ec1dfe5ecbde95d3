import math

import pytest
import torch

from pykeen_group.models.gtransl.examples import NUM_POSITIVES
from pykeen_group.models.gtransl.loss import compute_ranking_loss, sample_batches
from support.examples import DEVICES


def test_the_loss_follows_its_formula():
    generator = torch.Generator().manual_seed(0)
    scores, weights, draws = torch.rand(3, 4, NUM_POSITIVES + 5, generator=generator, dtype=torch.double)
    is_known = draws < 0.3
    weights[:, 1:NUM_POSITIVES:2] = 0
    losses, totals = torch.zeros(2, 4, dtype=torch.double)
    for row, slot in weights[:, :NUM_POSITIVES].nonzero().tolist():
        negatives = [i for i in range(NUM_POSITIVES, NUM_POSITIVES + 5) if is_known[row, slot] or not is_known[row, i]]
        rate = scores[row, slot].exp()
        softmax = rate / (rate + sum(weights[row, i] * scores[row, i].exp() for i in negatives))
        rank = 1 + sum(weights[row, i] / (1 + rate / scores[row, i].exp()) for i in negatives)
        weight = weights[row, slot] * (0.1 if is_known[row, slot] else 1)
        losses[row] += weight * (math.log(rank) - math.log(softmax)) / 2
        totals[row] += weight
    assert compute_ranking_loss(scores, weights, is_known).item() == pytest.approx((losses / totals).mean().item())


@pytest.mark.parametrize("device", DEVICES)
def test_examples_are_drawn_in_proportion_to_their_positives(device):
    positive_weights = torch.tensor([[1, 2], [0.5, 0.5], [0, 0]], device=device)
    batches = sample_batches(positive_weights, 100, 50, torch.Generator().manual_seed(0))
    assert batches.shape == (100, 50)
    assert (batches.flatten().bincount(minlength=3) / 5000).tolist() == pytest.approx([0.75, 0.25, 0], abs=0.02)
