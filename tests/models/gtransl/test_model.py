"""GTransL as a whole: its accuracy, its arguments, and what it may learn from."""

import dataclasses
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from pykeen.datasets import Nations
from torch.testing import assert_close

from pykeen_group import GroupDataset, GroupEvaluator, GTransL, InputError, Network, load, simulate_collaboration
from pykeen_group.workflows.forecasting.rankers import HEURISTICS, fit_ranker
from support.examples import build_tiny_dataset, build_whole_graph

QUICK = {"num_windows": 3, "num_steps": 5, "random_seed": 0}
SAVED_DIRECTORY = Path(__file__).parents[2] / "saved"


def predict_all_pairs(model, side="tail"):
    groups = torch.from_numpy(model.group_task.groups)
    queries = torch.stack([groups, torch.full_like(groups, model.group_task.relation), groups], dim=1)
    return model.predict(queries, side, ids=groups).detach()


def compute_validation_mrr(model, dataset):
    results = GroupEvaluator(dataset=dataset).evaluate(model, dataset.validation.mapped_triples, use_tqdm=False)
    return results.get_metric("mrr")


@pytest.mark.parametrize("first_year", [2010, 2017], ids=["eight years", "one year"])
@pytest.mark.parametrize("authorless_fraction", [0, 0.5, 1])
def test_it_beats_the_heuristics_on_a_simulated_network(first_year, authorless_fraction, caplog):
    network = simulate_collaboration(num_researchers=1500, num_institutions=150, num_papers=2500, num_countries=12)
    rows = network.authorships.query(f"year >= {first_year}")
    rows = rows.assign(author=rows["author"].mask(np.random.default_rng(0).random(len(rows)) < authorless_fraction))
    dataset = GroupDataset(dataclasses.replace(network, authorships=rows), train_until=2017, valid_until=2020)
    baseline = max(compute_validation_mrr(fit_ranker(name, dataset, seed=0), dataset) for name in HEURISTICS)
    model = GTransL(triples_factory=dataset.training, num_windows=2, random_seed=0).fit()
    assert compute_validation_mrr(model, dataset) > 1.05 * baseline
    assert not caplog.text


def test_it_learns_from_links_between_groups_alone():
    pairs = np.random.default_rng(0).integers(8, size=(300, 2)) + 8 * np.arange(300)[:, None] // 8 % 8 * 8
    links = pd.DataFrame(pairs, columns=["source", "target"]).map("g{:02}".format)
    model = GTransL(triples_factory=build_whole_graph(Network(links=links)), **QUICK).fit()
    scores = predict_all_pairs(model).where(torch.from_numpy(model.features.matrices.links.toarray() == 0), -1)
    is_same_community = torch.arange(64)[:, None] // 8 == torch.arange(64) // 8
    assert scores[is_same_community & (scores > 0)].median() > 2 * scores[~is_same_community].median()


def test_changing_the_test_rows_changes_no_score(network):
    rows = network.authorships.copy()
    is_test = rows["year"] > 2019
    rows.loc[is_test, "institution"] = rows.loc[is_test, "institution"].to_numpy()[::-1]
    rows.loc[is_test, "author"] += "x"
    datasets = [GroupDataset(each) for each in (network, dataclasses.replace(network, authorships=rows))]
    assert not torch.equal(*(dataset.testing.mapped_triples for dataset in datasets))
    assert torch.equal(*(predict_all_pairs(GTransL(triples_factory=d.training, **QUICK).fit()) for d in datasets))


def test_every_way_of_scoring_agrees(undated_factory):
    model = GTransL(triples_factory=undated_factory, **QUICK).fit()
    scores = predict_all_pairs(model)
    groups = model.group_task.groups
    assert torch.equal(scores == -1, torch.eye(len(scores), dtype=torch.bool))
    assert_close(predict_all_pairs(model, "head"), scores.T, rtol=1e-4, atol=0)
    assert torch.allclose(scores, scores.T, rtol=1e-4) != undated_factory.schema.directed
    assert model.predict_hrt(torch.tensor([[groups[3], model.group_task.relation, groups[7]]])) == scores[3, 7]
    assert model.score_pairs(np.array([[3, 7], [0, 5]])).tolist() == scores[[3, 0], [7, 5]].tolist()
    assert not any(tensor.dtype == torch.float64 for tensor in model.state_dict().values())


def test_its_arguments_and_state_rebuild_it_without_fitting(monkeypatch):
    arguments = json.loads(json.dumps({**QUICK, "without": "themes", "names": {"I0": "Old Mill", "I1": "New Mill"}}))
    model = GTransL(triples_factory=build_tiny_dataset().training, **arguments).fit()
    monkeypatch.setattr(GTransL, "fit", None)
    rebuilt = GTransL(triples_factory=build_tiny_dataset().training, **arguments | {"random_seed": 5})
    with pytest.raises(InputError, match="not fitted"):
        predict_all_pairs(rebuilt)
    rebuilt.load_state_dict(model.state_dict())
    assert torch.equal(predict_all_pairs(rebuilt.reset_parameters_()), predict_all_pairs(model))


@pytest.mark.parametrize("name", ["gtransl-version-1-authorships", "gtransl-version-1-links"])
def test_a_model_saved_before_the_prior_keeps_its_scores(name):
    saved = load(SAVED_DIRECTORY / name)
    expected = pd.read_csv(SAVED_DIRECTORY / f"{name}.csv")
    labels = pd.Index(saved.triples_factory.plain_labels(saved.triples_factory.group_ids))
    rows, columns = (labels.get_indexer(expected[column]) for column in ("group", "partner"))
    np.testing.assert_allclose(predict_all_pairs(saved.model)[rows, columns], expected["score"], rtol=1e-5)


@pytest.mark.parametrize(
    "arguments",
    [
        {"horizon": 1},
        {"num_windows": 1},
        {"hidden_dim": 4},
        {"num_steps": 3},
        {"num_fits": 1},
        {"penalty": 1.0},
        {"pretrained": False},
        {"without": "recency"},
        {"names": {"I0": "Old Mill", "I1": "New Mill"}},
        {"random_seed": 1},
    ],
    ids=lambda arguments: next(iter(arguments)),
)
def test_every_argument_changes_the_scores(arguments):
    models = (GTransL(triples_factory=build_tiny_dataset().training, **QUICK | x).fit() for x in ({}, arguments))
    assert not torch.equal(*map(predict_all_pairs, models))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"horizon": 0}, "horizon must be an integer of at least 1"),
        ({"penalty": -1}, "penalty must be .* at least 0"),
        ({"without": "member"}, "Did you mean 'members'"),
        ({"feature_version": 1}, "pretrained=False"),
        ({"regularizer": "lp"}, "regularizer"),
        ({"loss": "crossentropy"}, "loss has no effect"),
        ({"triples_factory": Nations().training}, "needs a GroupDataset"),
    ],
)
def test_invalid_arguments_are_rejected(arguments, message):
    with pytest.raises(InputError, match=message):
        GTransL(**{"triples_factory": build_tiny_dataset().training, **arguments})


def test_without_the_prior_it_needs_links_to_learn_from(network):
    factory = build_whole_graph(Network(authorships=network.authorships.query("year == 2020")))
    with pytest.raises(InputError, match="pretrained=True"):
        GTransL(triples_factory=factory, pretrained=False).fit()


def test_the_prior_loses_its_weight_where_it_ranks_badly(factory):
    model = GTransL(triples_factory=factory, num_windows=2, random_seed=0).fit()
    assert model.network.prior_weight > 0.5
    for parameter in (model.network.prior.direct, model.network.prior.output.weight):
        parameter.neg_()
    assert model.fit().network.prior_weight == 0
