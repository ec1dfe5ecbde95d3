"""The group evaluator, and the baselines."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from pykeen.hpo import hpo_pipeline
from pykeen.models import model_resolver
from pykeen.pipeline import pipeline

from pykeen_group import GroupDataset, GroupEvaluator, SimulatedCollaboration
from support.examples import DEVICES

BASELINES = ["CommonNeighbors", "ResourceAllocation", "RecentPopularity"]
PARTS = ["training", "validation", "testing"]
SMALL = {"num_researchers": 90, "num_institutions": 25, "num_papers": 120}


def get_link_ids(factory):
    return {(head, tail) for head, _, tail in factory.task.links.tolist()}


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("inverse", [False, True])
@pytest.mark.parametrize("name", ["CommonNeighbors", "GTransA", "TransL", "TransE"])
def test_ranks_follow_the_protocol(name, inverse, device):
    dataset = SimulatedCollaboration(create_inverse_triples=inverse, **SMALL)
    result = pipeline(dataset=dataset, model=name, epochs=1, evaluator="group", device=device, random_seed=0)
    test = get_link_ids(dataset.testing)
    earlier = get_link_ids(dataset.training) | get_link_ids(dataset.validation)
    groups = dataset.training.group_ids
    relation = dataset.training.task.relation
    protocols = {
        "new.filtered": (test - earlier, test | earlier),
        "new.raw": (test - earlier, set()),
        "all.filtered": (test, test),
        "all.raw": (test, set()),
    }
    for protocol, (links, filtered) in protocols.items():
        ranks = []
        for link in links:
            for side, (query, target) in [("tail", link), ("head", link[::-1])]:
                scores = result.model.predict(torch.tensor([[link[0], relation, link[1]]]), side)[0].tolist()
                candidate_scores = [scores[g] for g in groups.tolist() if g not in link and (query, g) not in filtered]
                ranks.append(
                    1 + sum((score > scores[target]) + (score == scores[target]) / 2 for score in candidate_scores)
                )
        assert result.get_metric(f"{protocol}.mr") == pytest.approx(np.mean(ranks))
        assert result.get_metric(f"{protocol}.hits@3") == pytest.approx(np.mean(np.array(ranks) <= 3))
    assert result.get_metric("mrr") == result.get_metric("new.filtered.both.realistic.mrr")


@pytest.mark.parametrize("stride", [1, 2], ids=["both directions", "some in one direction"])
def test_a_symmetric_model_has_the_ranks_of_scoring_both_sides(stride):
    dataset = SimulatedCollaboration(**SMALL)
    model = model_resolver.make("ResourceAllocation", triples_factory=dataset.training, random_seed=0)
    links = dataset.testing.mapped_triples[::stride]
    assert model.is_symmetric
    actual = GroupEvaluator(dataset=dataset).rank(model, links, use_tqdm=False)
    model.is_symmetric = False
    for protocol, by_side in GroupEvaluator(dataset=dataset).rank(model, links, use_tqdm=False).items():
        for side, expected in by_side.items():
            assert torch.equal(actual[protocol][side].ranks.realistic, expected.ranks.realistic)


@pytest.mark.parametrize("inverse", [False, True])
def test_baselines_follow_their_formulas(inverse):
    training = SimulatedCollaboration(create_inverse_triples=inverse, **SMALL).training
    groups = training.group_ids.tolist()
    links = get_link_ids(training)
    relation = training.task.relation
    partners = {group: {tail for head, tail in links if head == group} for group in groups}
    events = [event for event in training.events_of("collaborates_with").tolist() if event[0] in partners]
    last = max(year for _, _, year in events)
    formulas = {
        "CommonNeighbors": lambda u, v: len(partners[u] & partners[v]),
        "ResourceAllocation": lambda u, v: sum(1 / len(partners[z]) for z in partners[u] & partners[v]),
        "RecentPopularity": lambda u, v: sum(math.exp((year - last) / 2) for _, tail, year in events if tail == v),
    }
    triples = torch.tensor([(u, relation, v) for u in groups for v in groups])
    for name, formula in formulas.items():
        model = model_resolver.make(name, triples_factory=training)
        expected = pytest.approx([formula(u, v) if u != v else -1 for u, _, v in triples.tolist()], rel=1e-6)
        assert model.predict_hrt(triples)[:, 0].tolist() == expected
        assert model.predict_t(triples[:, :2]).gather(1, triples[:, 2:])[:, 0].tolist() == expected
        assert model.predict_h(triples.flip(1)[:, 1:]).gather(1, triples[:, 2:])[:, 0].tolist() == expected
        assert model.predict_r(triples[:, ::2])[:, relation].tolist() == expected
        assert model.predict_t(triples[:1, :2])[0, -1] == -1


def test_a_search_tunes_for_the_group_task_with_early_stopping():
    study = hpo_pipeline(
        dataset="SimulatedCollaboration",
        model="GTransA",
        training_loop="sharednegatives",
        evaluator="group",
        stopper="early",
        stopper_kwargs={"frequency": 1, "patience": 1, "relative_delta": 5},
        n_trials=2,
    ).study
    assert {"model.delta", "model.mu"} <= study.best_params.keys()
    assert study.user_attrs["metric"].startswith("new.filtered.")
    assert study.best_trial.user_attrs["stopped_epoch"] == 2


@pytest.fixture(scope="module")
def dataset():
    return SimulatedCollaboration(**SMALL)


@settings(derandomize=True, max_examples=8, deadline=None)
@given(seed=st.integers(0, 1000), has_dataset=st.booleans(), filtered_parts=st.sets(st.sampled_from(PARTS)))
def test_metrics_depend_on_neither_row_order_nor_redundant_arguments(dataset, seed, has_dataset, filtered_parts):
    rng = np.random.default_rng(seed)

    def shuffle_part(name):
        triples = dataset.factory_dict[name].mapped_triples
        return torch.cat([triples, triples[:5]])[rng.permutation(len(triples) + 5)]

    model = model_resolver.make("ResourceAllocation", triples_factory=dataset.training, random_seed=0)
    options = {"metrics": ["mr", "mrr"], "add_defaults": False}
    expected = GroupEvaluator(**options).evaluate(
        model, dataset.testing.mapped_triples, additional_filter_triples=dataset.validation.mapped_triples
    )
    results = GroupEvaluator(dataset=dataset if has_dataset else None, **options).evaluate(
        model, shuffle_part("testing"), additional_filter_triples=list(map(shuffle_part, sorted(filtered_parts)))
    )
    assert results.data == expected.data


def test_validation_links_are_new_unless_they_occur_in_training(dataset):
    model = model_resolver.make("CommonNeighbors", triples_factory=dataset.training)
    ranks = GroupEvaluator().rank(model, dataset.validation.mapped_triples)["new", "filtered"]["tail"]
    assert len(ranks.queries) == len(get_link_ids(dataset.validation) - get_link_ids(dataset.training))


def test_another_dataset_is_rejected(dataset):
    model = model_resolver.make("CommonNeighbors", triples_factory=dataset.training)
    with pytest.raises(ValueError, match="not the one that the model was built on"):
        GroupEvaluator(dataset="SimulatedCollaboration").evaluate(model, dataset.testing.mapped_triples)


def test_missing_groups_are_an_error(dataset):
    with pytest.raises(ValueError, match="evaluator_kwargs=dict"):
        GroupEvaluator().evaluate(model_resolver.make("TransE", triples_factory=dataset.training), dataset.testing)
    with pytest.raises(ValueError, match="needs a GroupDataset"):
        pipeline(dataset="nations", model="CommonNeighbors")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("vis", [(279.5, 0.0408), (279.6, 0.0401), (165.7, 0.0680)]),
        ("management", [(713.4, 0.0263), (721.0, 0.0250), (551.6, 0.0246)]),
    ],
)
def test_baselines_on_real_networks(data_directory, name, expected):
    dataset = GroupDataset(data_directory / name / "authorships.csv.gz")
    evaluator = GroupEvaluator(dataset=dataset)
    for baseline, metrics in zip(BASELINES, expected, strict=True):
        model = model_resolver.make(baseline, triples_factory=dataset.training)
        results = evaluator.evaluate(model, dataset.testing.mapped_triples, use_tqdm=False)
        assert (round(results.get_metric("mr"), 1), round(results.get_metric("mrr"), 4)) == metrics


def test_all_entities_ranks_against_every_other_entity():
    dataset = SimulatedCollaboration(**SMALL)
    model = model_resolver.make("TransA", triples_factory=dataset.training, entity_initializer="normal", random_seed=0)
    links = dataset.testing.mapped_triples
    ranks = GroupEvaluator(all_entities=True).rank(model, links, use_tqdm=False)["all", "raw"]["tail"].ranks
    scores = model.predict(links, "tail").detach().scatter(1, links[:, :1], -torch.inf)
    assert ranks.optimistic.tolist() == (1 + (scores > scores.gather(1, links[:, 2:])).sum(dim=1)).tolist()
