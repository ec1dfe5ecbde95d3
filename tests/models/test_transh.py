"""The TransH baseline."""

import torch
from pykeen.nn.modules import TransHInteraction
from torch.testing import assert_close

from pykeen_group.models.transh import UnitTransH
from support import reference
from support.reference import enumerate_triples


def test_the_transh_baseline_has_pykeens_score():
    model = UnitTransH(triples_factory=reference.build_random_factory(seed=0), embedding_dim=6)
    entities, translations = reference.get_embeddings(model)
    h, r, t = enumerate_triples(model).view(-1, 3).T
    expected = TransHInteraction(p=2)(entities[h], (model.normals(r), translations[r]), entities[t])[:, None]
    assert_close(model.score_hrt(torch.stack([h, r, t], dim=1)), expected)
    assert_close(model.score_t(torch.stack([h, r], dim=1)).gather(1, t[:, None]), expected, atol=1e-4, rtol=0)
