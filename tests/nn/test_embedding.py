"""The constraint of an embedding with dense gradients."""

import pytest
from torch.nn import functional
from torch.testing import assert_close

from pykeen_group.nn import embedding
from support.examples import DEVICES


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("chunk_size", [1, 12, 1000])
def test_normalising_in_chunks_equals_normalising_the_table(chunk_size, device, monkeypatch):
    monkeypatch.setattr(embedding, "_NORMALIZATION_CHUNK_SIZE", chunk_size)
    module = embedding.RowEmbedding(max_id=10, shape=4, constrainer=functional.normalize).to(device)
    module.weight.data.normal_()[3] = 0
    expected = functional.normalize(module.weight)
    module.post_parameter_update()
    assert_close(module.weight, expected)
