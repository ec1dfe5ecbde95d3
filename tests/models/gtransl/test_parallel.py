import numpy as np
import torch

from pykeen_group import GTransL
from pykeen_group.models.gtransl import examples, model
from support.threads import use_cores


def test_threads_change_no_score(factory, monkeypatch):
    monkeypatch.setattr(examples, "_BLOCK_EXAMPLES", 8)
    monkeypatch.setattr(model, "_BLOCK_PAIRS", 500)
    scores = []
    for core_count in (1, 2):
        with use_cores(core_count):
            fitted = GTransL(triples_factory=factory, num_windows=1, num_steps=3, random_seed=0).fit()
            scores.append(fitted.score_groups(np.arange(40)))
            assert torch.get_num_threads() == core_count
    np.testing.assert_allclose(*scores, rtol=1e-3)
