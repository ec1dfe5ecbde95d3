"""The papers' losses."""

import pytest
import torch
from pykeen.losses import MarginRankingLoss, SoftMarginRankingLoss

from pykeen_group import AdaptiveMarginLoss, DistanceMarginLoss
from support import reference
from support.examples import MODELS, build_random_model, train


def test_distance_margin_loss():
    positives, negatives = -torch.tensor([[0.5], [3.0]]), -torch.tensor([[1.0, 5.0], [3.0, 4.5]])
    assert DistanceMarginLoss(1, 4, reduction="sum").process_slcwa_scores(positives, negatives) == 2 + (3 + 1)
    assert DistanceMarginLoss(1, 4).process_slcwa_scores(positives, negatives) == 2 / 2 + (3 + 1) / 4
    labels = torch.tensor([[1.0, 0, 0], [1, 0, 0]])
    assert DistanceMarginLoss(1, 4).process_lcwa_scores(torch.cat([positives, negatives], dim=1), labels) == 2
    with pytest.raises(ValueError, match="gamma_pos <= gamma_neg"):
        DistanceMarginLoss(gamma_pos=2, gamma_neg=1)


@pytest.mark.parametrize("name", MODELS)
def test_only_the_default_loss_is_replaced(name, caplog):
    factory = reference.build_random_factory(seed=0)
    paper = DistanceMarginLoss if name == "TransL" else AdaptiveMarginLoss
    for chosen in (MarginRankingLoss(margin=2), MarginRankingLoss(reduction="sum"), SoftMarginRankingLoss()):
        assert build_random_model(name, factory, loss=chosen).loss is chosen
    assert type(build_random_model(name, factory).loss) is paper
    assert type(train(name, epochs=1, model_kwargs={"paper_loss": False}).model.loss) is MarginRankingLoss
    assert "paper_loss" not in caplog.text
    assert type(train(name, epochs=1).model.loss) is paper
    assert "paper_loss=False" in caplog.text


@pytest.mark.parametrize("name", ["TransE", "TransL"])
def test_adaptive_loss_needs_margins(name):
    with pytest.raises(ValueError, match="use TransA"):
        train(name, loss="adaptivemargin")
