import numpy as np
import pytest
import torch
from pykeen.models import TransE

from pykeen_group import InputError
from pykeen_group.workflows.forecasting import partners
from support.examples import build_tiny_dataset


class TableRanker:
    """A plain class with nothing but the protocol's methods."""

    def __init__(self, scores):
        self.scores = scores

    def fit(self):
        pass

    def score_groups(self, query_indices):
        return self.scores[query_indices]


@pytest.fixture
def task():
    return build_tiny_dataset().training.task


@pytest.mark.parametrize("include_known", [False, True])
@pytest.mark.parametrize("count", [1, 3, 100])
def test_top_partners_match_a_stable_sort(task, include_known, count, monkeypatch):
    monkeypatch.setattr(partners, "_BLOCK_PAIRS", 30)
    rng = np.random.default_rng(0)
    scores = rng.choice([-np.inf, 0, 1, 1 + 1e-12, np.inf], size=(len(task.groups),) * 2)
    is_allowed = rng.random(len(task.groups)) < 0.8
    known = set(map(tuple, task.links[:, ::2]))
    expected = []
    for group, row in zip(task.groups, scores, strict=True):
        candidates = [
            (partner, score)
            for partner, score in zip(task.groups[is_allowed], row[is_allowed], strict=True)
            if partner != group and (include_known or (group, partner) not in known)
        ]
        for rank, (partner, score) in enumerate(sorted(candidates, key=lambda item: -item[1])[:count], 1):
            expected.append([group, partner, rank, score, (group, partner) in known])
    actual = partners.find_top_partners(
        TableRanker(scores), task, task.groups, count, include_known=include_known, is_allowed=is_allowed
    )
    assert actual.to_numpy().tolist() == expected


def test_a_pykeen_model_is_adapted(task):
    model = TransE(triples_factory=build_tiny_dataset().training, random_seed=0)
    expected = model.predict_hrt(torch.from_numpy(task.links)).detach()[:, 0]
    np.testing.assert_allclose(partners.score_pairs(model, task, task.links[:, ::2]), expected, rtol=1e-5)


def test_invalid_scores_are_rejected(task):
    size = len(task.groups)
    for scores, message in ((np.zeros((size, 2)), "shape"), (np.full((size, size), np.nan), "NaN")):
        with pytest.raises(InputError, match=f"TableRanker.*{message}"):
            partners.find_top_partners(TableRanker(scores), task, task.groups, 1)
