"""No training window leaks its held-out links into its features."""

import dataclasses

import numpy as np

from pykeen_group.models.gtransl.features import PairFeatures
from pykeen_group.models.gtransl.from_factory import build_snapshot
from pykeen_group.models.gtransl.snapshot import iter_windows
from support.examples import build_whole_graph


def list_windows(snapshot):
    return list(iter_windows(snapshot, 2, np.random.default_rng(0)))


def test_a_dated_window_equals_a_graph_without_the_later_years(network, factory):
    snapshot = build_snapshot(factory)
    window = list_windows(snapshot)[4]
    assert window.snapshot.last_year == 2016
    later = snapshot.links[np.isin(snapshot.links.years, [2017, 2018])].pairs
    expected_links = {(u, v) for u, v in later if window.snapshot.is_present[[u, v]].all()}
    assert set(zip(*window.links.nonzero(), strict=True)) == expected_links

    earlier = build_whole_graph(dataclasses.replace(network, authorships=network.authorships.query("year <= 2016")))
    present = np.flatnonzero(window.snapshot.is_present)
    expected = PairFeatures(build_snapshot(earlier), ["embeddings"]).compute_rows(np.arange(len(present)))
    actual = PairFeatures(window.snapshot, ["embeddings"]).compute_rows(present)[:, present]
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-6)


def test_a_fold_masks_its_links_and_the_member_links_that_imply_them(undated_factory):
    snapshot = build_snapshot(undated_factory)
    folds = list_windows(snapshot)
    held_out = [link for fold in folds for link in zip(*fold.links.nonzero(), strict=True)]
    assert sorted(held_out) == sorted(set(map(tuple, snapshot.links.pairs)))
    prefixes = ("linked", "recent links", "member links", "current member links", "links to former members")
    for fold in folds[:3]:
        features = PairFeatures(fold.snapshot)
        rows = features.compute_rows(np.arange(20))[..., [name.startswith(prefixes) for name in features.families]]
        assert rows.any(axis=(0, 1)).all()
        assert not rows[fold.links.nonzero()].any()


def test_one_year_of_papers_has_no_windows(network):
    one_year = dataclasses.replace(network, authorships=network.authorships.query("year == 2020"))
    assert not list_windows(build_snapshot(build_whole_graph(one_year)))
