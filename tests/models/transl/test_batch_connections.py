"""The joint lookup of many batches, against a lookup for each."""

import pytest
import torch
from torch.testing import assert_close

from pykeen_group import TransL
from pykeen_group.models.transl.batch_connections import Lookup, get_batch_connections
from support.examples import DEVICES
from support.reference import build_random_factory


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("leave_out", ["triple", "pair"])
@pytest.mark.parametrize(("seed", "max_edges"), [(0, 0), (1, 10**6), (2, 10**6)])
def test_a_joint_lookup_equals_separate_ones(seed, max_edges, leave_out, sparse, device, monkeypatch):
    monkeypatch.setattr("pykeen_group.models.transl.batch_connections._MAX_JOINT_EDGES", max_edges)
    factory = build_random_factory(seed=seed)
    neighbourhood = TransL(triples_factory=factory, leave_out=leave_out, sparse=sparse).to(device).neighbourhood
    torch.manual_seed(seed)
    lookups = []
    for query_count, masked_count in (20, 20), (1, 0), (1, 1), (30, 7):
        triples = factory.mapped_triples[torch.randint(factory.num_triples, (query_count,))].to(device)
        heads, relations, tails = triples.unbind(dim=1)
        tails[::3] = tails[0]  # some of these edges are not in the graph
        lookups.append(Lookup(heads, relations, tails[:masked_count], extra_entities=tails[1:]))
    expected = [neighbourhood.get_connections(*lookup) for lookup in lookups]
    assert_close(get_batch_connections(neighbourhood, lookups), expected)
