import numpy as np
import pytest

from pykeen_group import CommonNeighbors, InputError, RecentPopularity, ResourceAllocation
from pykeen_group.models import heuristics
from support.examples import build_tiny_dataset


@pytest.mark.parametrize("min_dense_fraction", [0, 1], ids=["dense", "sparse"])
def test_neighbor_heuristics_follow_their_formulas(min_dense_fraction, monkeypatch):
    monkeypatch.setattr(heuristics, "_MIN_DENSE_FRACTION", min_dense_fraction)
    factory = build_tiny_dataset().training
    task = factory.task
    partners = {group: set(task.links[task.links[:, 0] == group, 2]) for group in task.groups}
    weights = {CommonNeighbors: lambda group: 1, ResourceAllocation: lambda group: 1 / len(partners[group])}
    for model_class, get_weight in weights.items():
        expected = [[sum(map(get_weight, partners[u] & partners[v])) for v in partners] for u in partners]
        model = model_class(triples_factory=factory, random_seed=0).fit()
        np.testing.assert_allclose(model.score_groups(np.arange(len(partners))), expected, rtol=1e-6)


def test_decay_years_must_be_positive():
    with pytest.raises(InputError, match="above 0"):
        RecentPopularity(triples_factory=build_tiny_dataset().training, decay_years=0)
