import torch
from torch.testing import assert_close

from pykeen_group.models.gtransl.features import PairFeatures
from pykeen_group.models.gtransl.from_factory import build_snapshot
from pykeen_group.models.gtransl.prior import PriorNetwork


def test_the_prior_knows_every_feature_of_an_undirected_graph(factory):
    features = PairFeatures(build_snapshot(factory))
    _, units = PriorNetwork.load_pretrained(list(features.families), features.mirror)
    assert (units > 0).all()


def test_features_are_aligned_by_name(factory):
    features = PairFeatures(build_snapshot(factory))
    names = list(features.families)
    full, _ = PriorNetwork.load_pretrained(names, features.mirror)
    subset = ["candidate partners", "unknown", "common neighbors", "query partners"]
    partial, units = PriorNetwork.load_pretrained(subset, [3, 1, 2, 0])
    assert units.isnan().tolist() == [False, True, False, False]

    inputs = torch.rand(5, 4, generator=torch.Generator().manual_seed(0))
    padded = torch.zeros(5, len(names))
    padded[:, [names.index(name) for name in subset if name != "unknown"]] = inputs[:, [0, 2, 3]]
    assert_close(partial(inputs), full(padded))
