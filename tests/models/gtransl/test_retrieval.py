import numpy as np
import pytest

from pykeen_group import GTransL, simulate_collaboration
from pykeen_group.workflows.forecasting.partners import find_top_partners, iter_score_blocks, select_top_partners
from support.examples import build_whole_graph


@pytest.fixture(scope="module")
def model():
    network = simulate_collaboration(num_researchers=3000, num_institutions=1200, num_papers=3000, num_countries=30)
    return GTransL(triples_factory=build_whole_graph(network), num_windows=1, num_steps=5, random_seed=0).fit()


@pytest.mark.parametrize("allowed_fraction", [1, 0.6, 0.1])
def test_retrieval_finds_the_top_partners_of_full_scoring(model, allowed_fraction):
    task = model.group_task
    queries = task.groups[::12]
    is_allowed = np.random.default_rng(0).random(len(task.groups)) < allowed_fraction
    [block] = iter_score_blocks(model, task, queries, is_allowed=is_allowed)
    expected = select_top_partners(block, 10)
    actual = find_top_partners(model, task, queries, 10, is_allowed=is_allowed)
    assert len(actual) == len(expected)
    assert np.isin(actual["partner"], task.groups[is_allowed]).all()
    both = expected.merge(actual, on=["group", "partner"])
    assert len(both) >= 0.98 * len(expected)
    np.testing.assert_allclose(both["score_x"], both["score_y"], rtol=1e-6)


def test_the_shortlist_is_short_unless_every_rank_is_requested(model):
    is_allowed = np.ones(len(model.group_task.groups), dtype=bool)
    assert model.retrieve_candidates(np.arange(3), 10, is_allowed).shape[1] < len(is_allowed) / 2
    assert model.retrieve_candidates(np.arange(3), len(is_allowed), is_allowed).shape[1] == len(is_allowed)
