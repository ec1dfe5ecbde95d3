"""TransL's path terms."""

import pytest
import torch
from torch.testing import assert_close

from pykeen_group import TransL
from pykeen_group.models.transl import paths
from support import reference
from support.examples import build_random_model
from support.reference import compute_reference_scores, enumerate_triples


@torch.no_grad()
def test_no_path_of_two_edges_leaves_a_hub(monkeypatch):
    factory = reference.build_random_factory(seed=0, inverse=True)
    unlimited = build_random_model("TransL", factory, path_terms=True).eval()
    monkeypatch.setattr(paths, "MAX_DEGREE", 4)
    model = build_random_model("TransL", factory, path_terms=True).eval()
    triples = enumerate_triples(model)[:, 0]
    scores = model.score_t(triples[:, 0, :2])
    assert_close(
        scores.view(-1), compute_reference_scores(model, factory, triples.reshape(-1, 3)), atol=1e-4, rtol=1e-4
    )
    assert not torch.allclose(scores, unlimited.score_t(triples[:, 0, :2]))


def test_path_terms_reject_too_many_relations():
    factory = reference.build_labelled_factory([f"a r{index} b" for index in range(paths.MAX_RELATIONS + 1)])
    with pytest.raises(ValueError, match="Use link_terms"):
        TransL(triples_factory=factory, path_terms=True)
