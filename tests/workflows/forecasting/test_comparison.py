from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from pykeen.evaluation.ranks import Ranks
from pykeen.models import model_resolver

from pykeen_group import GroupEvaluator, GTransA, compare, simulate_collaboration
from pykeen_group.datasets import Network
from pykeen_group.errors import InputError
from pykeen_group.evaluation.group import GroupRanks
from pykeen_group.workflows.forecasting.bootstrap import summarize_ranks
from pykeen_group.workflows.forecasting.rankers import BUILT_IN_RANKERS

METRICS = ["mean_rank", "mrr", "hits_at_10"]
SMALL = simulate_collaboration(num_researchers=90, num_institutions=25, num_papers=120)


class Noise:
    def __init__(self, *, triples_factory, random_seed):
        self.scores = np.random.default_rng(random_seed).random([len(triples_factory.group_ids)] * 2)

    def fit(self):
        pass

    def score_groups(self, query_indices):
        return self.scores[query_indices]


class SameNoise(Noise):
    pass


@pytest.fixture(scope="module")
def comparison():
    return compare(SMALL, seeds=1, progress=False)


def test_every_model_has_a_row_for_each_protocol(comparison):
    table = comparison.table
    assert list(table.columns[:6]) == ["model", "links", "ranking", *METRICS]
    assert len(table) == len(table.drop_duplicates(["model", "links", "ranking"])) == 4 * len(BUILT_IN_RANKERS)
    for metric in [*METRICS, "mean_rank_vs_transa", "mrr_vs_best"]:
        assert table[metric].between(table[f"{metric}_low"] - 1e-9, table[f"{metric}_high"] + 1e-9).all()


def test_metrics_are_the_evaluators(comparison):
    dataset = comparison.dataset
    table = comparison.table.set_index(["model", "links", "ranking"])
    model = model_resolver.make("ResourceAllocation", triples_factory=dataset.training)
    results = GroupEvaluator().evaluate(model, dataset.testing.mapped_triples)
    for (links, ranking), row in table.loc["ResourceAllocation"].iterrows():
        expected = [results.get_metric(f"{links}.{ranking}.{name}") for name in ("mr", "mrr", "hits@10")]
        assert row[METRICS].tolist() == pytest.approx(expected)
        assert row.mean_rank_vs_transa == pytest.approx(row.mean_rank / table.mean_rank["TransA", links, ranking] - 1)
    assert table.num_links["TransA", "all", "raw"] == dataset.testing.num_triples / 2


def test_the_verdict_names_a_winner_or_a_tie(comparison):
    network = simulate_collaboration(num_researchers=1500, num_institutions=150, num_papers=1500)
    result = compare(network, models=[Noise, "recentpopularity"], seeds=2, progress=False)
    assert result.describe_verdict().startswith("RecentPopularity is best on new links, with an MRR of 0.")
    assert result.table.groupby("model").seeds.first().to_dict() == {"Noise": 2, "RecentPopularity": 1}
    verdict = compare(network, models=[Noise, SameNoise], seeds=2, progress=False).describe_verdict()
    assert "tie for the best MRR on new links" in verdict
    assert "too few new links" in replace(comparison, table=comparison.table.assign(num_clusters=3)).describe_verdict()


def test_equally_good_models_tie_in_about_95_percent_of_samples():
    rng = np.random.default_rng(0)

    def sample_run(heads, tails):
        ranks = torch.from_numpy(rng.integers(1, 6, size=100)).repeat(2)  # a link ranks alike from both ends
        return {side: GroupRanks(ids, Ranks(*[ranks] * 4)) for side, ids in [("tail", heads), ("head", tails)]}

    tie_count = 0
    for _ in range(100):
        links = torch.from_numpy(rng.integers(80, size=(2, 100)))
        links = torch.cat([links, links.flip(0)], dim=1)
        tie_count += summarize_ranks({name: [sample_run(*links)] for name in "AB"}).mrr_vs_best_high.min() >= 0
    assert 89 <= tie_count < 100


def test_a_users_ranker_is_ranked_by_column_for_the_heads_of_directed_links():
    links = pd.DataFrame(np.random.default_rng(0).integers(15, size=(150, 2)), columns=["source", "target"])
    result = compare(Network(links=links.astype(str), directed=True), models=Noise, seeds=1, progress=False)
    scores = Noise(triples_factory=result.dataset.training, random_seed=0).scores
    np.fill_diagonal(scores, -1)
    links = result.dataset.testing.mapped_triples.tolist()
    ranks = [(candidates >= scores[h, t]).sum() for h, _, t in links for candidates in (scores[h], scores[:, t])]
    assert result.table.query("ranking == 'raw'").mean_rank.tolist() == pytest.approx([np.mean(ranks)] * 2)


def test_links_between_groups_are_enough_to_compare():
    links = pd.DataFrame(np.random.default_rng(0).integers(15, size=(60, 2)), columns=["source", "target"])
    result = compare(links, models="TransA,GTransA,GTransL", seeds=1, progress=False)
    assert set(result.table.model) == {"TransA", "GTransL"}
    assert result.describe_split().startswith("A random 10% of the linked pairs")


def test_gtransa_is_skipped_without_people(caplog):
    network = replace(SMALL, authorships=SMALL.authorships.drop(columns="author"))
    result = compare(network, models="GTransA,CommonNeighbors", progress=False)
    assert set(result.table.model) == {"CommonNeighbors"}
    assert "GTransA is skipped" in caplog.text
    with pytest.raises(InputError, match=r"GTransA .*member"):
        GTransA(triples_factory=result.dataset.training)


@pytest.mark.parametrize(
    ("kwargs", "message"),
    [
        ({"models": ["TransHH"]}, r"Choose from .*TransH"),
        ({"models": []}, "at least one model"),
        ({"models": [object()]}, "not an instance"),
        ({"models": ["TransA", type("TransA", (Noise,), {})]}, "Two of the models are called TransA"),
        ({"models": type("Flat", (Noise,), {"score_groups": lambda self, indices: indices})}, "returned the shape"),
        ({"seeds": 0}, "seeds must be at least 1"),
    ],
)
def test_bad_arguments_are_named(kwargs, message):
    with pytest.raises(InputError, match=message):
        compare(SMALL, progress=False, **kwargs)


def test_a_network_without_new_links_is_compared_on_all_links():
    rows = pd.DataFrame(
        [(year, year, group, group) for year in (2001, 2002, 2003) for group in "abc"],
        columns=["paper", "year", "author", "institution"],
    )
    assert set(compare(rows, models=["TransA"], seeds=1, progress=False).table.links) == {"all"}
    with pytest.raises(InputError, match="No link after 2002"):
        compare(rows.assign(institution=rows.institution + (rows.year // 2003).astype(str)))
