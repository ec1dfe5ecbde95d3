"""Validation and test metrics: data leakage, unscorable rows, negatives and row order."""

import json

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from pykeen.datasets import Nations
from pykeen.datasets.base import EagerDataset
from pykeen.evaluation import RankBasedEvaluator
from pykeen.triples import TriplesFactory
from torch.testing import assert_close

from pykeen_group import TripleDataset, load, save, train
from pykeen_group.datasets.triple_tables import TripleTables
from pykeen_group.datasets.triples import PublishedDataset
from pykeen_group.workflows.completion.evaluation import build_final_model, build_trained_model, build_validator
from pykeen_group.workflows.completion.evaluation_data import EvaluationData
from pykeen_group.workflows.completion.report import format_test_report
from support.examples import build_random_model, build_tiny_dataset
from support.people import PEOPLE

TRIPLE = ["head", "relation", "tail"]
METRICS = ["mrr", "hits_at_1", "hits_at_10", "accuracy", "f1"]
TRAINING_OPTIONS = {
    "model_kwargs": {"embedding_dim": 16},
    "learning_rate": 0.01,
    "epochs": 15,
    "progress": False,
    "rerank": False,
}


def build_rows(*triples, label=True):
    return pd.DataFrame([triple.split() for triple in triples], columns=TRIPLE).assign(label=label)


def build_tables():
    """Return a split without overlap. ``married`` is symmetric, and ``child`` is the inverse of ``parent``."""
    training = build_rows(
        *(f"p{i} likes p{(i + step) % 20}" for i in range(20) for step in (2, 3)),
        *(f"p{i} married p{i ^ 1}" for i in range(17)),
        *(f"p{i} parent p{i + 5}" for i in range(10)),
        *(f"p{i + 5} child p{i}" for i in range(9)),
    )
    validation = build_rows(*(f"p{i} likes p{i + 7}" for i in range(8)), "p18 married p19")
    testing = build_rows(*(f"p{i} likes p{i + 9}" for i in range(8)))
    return TripleTables(pd.concat([training, build_rows("p0 likes p15", label=False)]), validation, testing)


def evaluate_tables(tables, dataset_class=TripleDataset):
    """Evaluate an untrained model, and return its report with the validation MRR."""
    data = dataset_class(tables, create_inverse_triples=True)
    model = build_random_model("TransL", data.training)
    report = {"validation_mrr": build_validator(model, data, seed=0)()}
    return build_trained_model(model, data, seed=0, report=report)


def extend_split(tables, split, *rows):
    return tables._replace(**{split: pd.concat([getattr(tables, split), *rows])})


@pytest.fixture(scope="module")
def clean_report():
    return evaluate_tables(build_tables()).extras["report"]


@pytest.mark.parametrize(
    ("split", "triple", "label"),
    [
        pytest.param("testing", "p0 likes p2", True, id="training triple"),
        pytest.param("testing", "p0 likes p7", True, id="validation triple"),
        pytest.param("testing", "p0 likes p9", True, id="repeated row"),
        pytest.param("testing", "p17 married p16", True, id="symmetric"),
        pytest.param("testing", "p19 married p18", True, id="symmetric to validation"),
        pytest.param("testing", "p14 child p9", True, id="inverse"),
        pytest.param("testing", "p0 likes p2", False, id="negative that is a training triple"),
        pytest.param("testing", "p0 likes p15", False, id="training negative"),
        pytest.param("validation", "p0 likes p2", True, id="training triple in validation"),
    ],
)
def test_a_leaked_row_is_reported_and_changes_no_metric(split, triple, label, clean_report):
    report = evaluate_tables(extend_split(build_tables(), split, build_rows(triple, label=label))).extras["report"]
    assert report["leaked"] == {"validation": 0, "testing": 0, split: 1}
    assert "Data leakage: 1 of " in format_test_report(report)
    assert "leakage" not in format_test_report(clean_report)
    # A new positive, though not evaluated, is one more triple that negative sampling avoids.
    names = METRICS[:3] if " likes " not in triple else METRICS
    assert [report[name] for name in ["validation_mrr", *names]] == [
        clean_report[name] for name in ["validation_mrr", *names]
    ]


@pytest.mark.parametrize(
    ("triple", "label", "leaked_count"),
    [
        pytest.param("p0 cites p12", True, 0, id="reverse that holds half of the time"),
        pytest.param("p19 supervises p11", True, 1, id="implied by an incomplete inverse"),
        pytest.param("p9 reports_to p17", True, 0, id="incomplete inverse"),
        pytest.param("p3 reports_to p0", False, 1, id="contrapositive"),
    ],
)
def test_only_a_confident_implication_is_leakage(triple, label, leaked_count):
    tables = extend_split(
        build_tables(),
        "training",
        build_rows(*(f"p{i + 12} cites p{i}" for i in range(8)), *(f"p{i} cites p{i + 12}" for i in range(1, 4))),
        build_rows(*(f"p{i + step} supervises p{i}" for i in range(11) for step in (6, 7, 8))),
        build_rows(*(f"p{i} reports_to p{i + 8}" for i in range(12) if i != 9)),
        build_rows("p0 supervises p3", label=False),
    )
    data = TripleDataset(extend_split(tables, "testing", build_rows(triple, label=label)))
    assert EvaluationData(data).select_test_rows().leaked_count == leaked_count


def test_contradictory_test_rows_are_both_excluded():
    tables = extend_split(build_tables(), "testing", build_rows("p0 likes p9", label=False))
    assert evaluate_tables(tables).extras["report"]["leaked"]["testing"] == 2


def test_a_published_split_keeps_its_rows():
    tables = extend_split(build_tables(), "testing", build_rows("p17 married p16"))
    assert evaluate_tables(tables, PublishedDataset).extras["report"]["leaked"]["testing"] == 0


def test_a_validation_split_that_repeats_training_is_rejected():
    tables = build_tables()
    with pytest.raises(ValueError, match="no usable positive triple: 5 rows are data leakage"):
        evaluate_tables(tables._replace(validation=tables.training[:5]))


def test_a_test_split_that_repeats_validation_gives_no_metric():
    tables = build_tables()
    report = evaluate_tables(tables._replace(testing=tables.validation)).extras["report"]
    assert not report.keys() & METRICS
    assert "no usable test triple" in format_test_report(report)


def test_test_ranks_are_those_of_predict():
    unscorable = build_rows("ghost likes p1", "p1 haunts p2", "p1 likes p1")
    tables = build_tables()
    trained = evaluate_tables(extend_split(tables._replace(training=tables.training[:-1]), "testing", unscorable))
    ranks = []
    for head, relation, tail in tables.testing[TRIPLE].to_numpy():
        for query in ({"head": head}, {"tail": tail}):
            rows = trained.predict(**query, relation=relation, top=None, include_known=True)
            score = rows.loc[(rows["head"] == head) & (rows["tail"] == tail), "score"].item()
            ranks.append(1 + (rows.loc[~rows["known"], "score"] > score).sum())
    report = trained.extras["report"]
    assert report["mrr"] == pytest.approx(np.mean(1 / np.array(ranks)))
    assert "Cannot be scored: 3 of 11 test rows" in format_test_report(report)


@pytest.fixture(scope="module")
def ordered_evaluation():
    tables = extend_split(build_tables(), "validation", build_rows("p1 likes p0", "p2 likes p0", label=False))
    return tables, evaluate_tables(tables)


@settings(derandomize=True, max_examples=5, deadline=None)
@given(seed=st.integers(0, 1000))
def test_metrics_do_not_depend_on_row_order(ordered_evaluation, seed):
    tables, expected = ordered_evaluation
    actual = evaluate_tables(TripleTables(*(rows.sample(frac=1, random_state=seed) for rows in tables)))
    assert actual.extras == expected.extras
    assert actual.classifier.rule.calibration == expected.classifier.rule.calibration


def test_the_published_protocol_is_reported_only_if_it_counts_other_rows():
    tables = build_tables()
    for rows in (tables.training[:0], tables.training[:2]):
        assert "published_protocol" not in evaluate_tables(extend_split(tables, "testing", rows)).extras["report"]
    trained = evaluate_tables(extend_split(tables, "testing", build_rows("p17 married p16")))
    results = RankBasedEvaluator().evaluate(
        trained.model,
        trained.held_out[len(tables.validation) :],
        additional_filter_triples=[trained.triples_factory.mapped_triples, trained.held_out],
        batch_size=16,
        use_tqdm=False,
    )
    assert trained.extras["report"]["published_protocol"] == pytest.approx({"mrr": results.get_metric("mrr")})
    assert "Published protocol" in format_test_report(trained.extras["report"])


@pytest.fixture
def reranking_options(tmp_path):
    """Return the options of a quick reranked run: short paths, and few candidates."""
    reranker = {"num_candidates": 16, "max_path_length": 2}
    config = tmp_path / "config.json"
    config.write_text(json.dumps({"pipeline": {"model": "TransL"}, "reranker": reranker}))
    return TRAINING_OPTIONS | {"epochs": 2, "rerank": True, "config": config}


def test_test_rows_change_no_weight_and_no_threshold(reranking_options):
    tables = build_tables()
    first, second = (
        train(TripleDataset(tables._replace(testing=testing)), **reranking_options)
        for testing in (tables.testing, build_rows("p2 likes p0", "p17 married p16"))
    )
    assert_close(first.model.state_dict(), second.model.state_dict(), atol=0, rtol=0)
    assert np.array_equal(first.classifier.rule.thresholds, second.classifier.rule.thresholds)


def test_symmetric_noise_has_chance_accuracy(reranking_options):
    pairs = np.random.default_rng(0).integers(200, size=(1500, 2))
    noise = pd.DataFrame(np.concatenate([pairs, pairs[:, ::-1]]), columns=["head", "tail"]).assign(relation="knows")
    report = train(noise[TRIPLE], **reranking_options | {"epochs": 5}).extras["report"]
    assert report["accuracy"] == pytest.approx(0.5, abs=0.06)
    assert report["leaked"] == {"validation": 0, "testing": 0}


def build_wrong_languages():
    rows = [(f"{person:03}", "speaks", f"language {(person + 1) % 6}") for person in range(120)]
    return pd.DataFrame(rows, columns=TRIPLE)


@pytest.fixture(scope="module")
def labelled_people():
    return pd.concat([PEOPLE.assign(label=1), build_wrong_languages()[:10].assign(label=0)])


@pytest.fixture(scope="module")
def trained(labelled_people):
    return train(labelled_people, **TRAINING_OPTIONS)


def test_sampled_negatives_supplement_a_few_given_ones(trained):
    assert trained.extras["report"]["negatives"] == "given and sampled"
    assert trained.classify(build_wrong_languages()[10:])["prediction"].mean() < 0.2


def test_a_saved_model_never_ranks_a_given_negative(trained, tmp_path):
    save(trained, tmp_path)
    loaded = load(tmp_path)
    for head, relation, tail in build_wrong_languages()[:10].to_numpy():
        assert tail not in loaded.predict(head=head, relation=relation, top=None, include_known=True)["tail"].tolist()


def test_the_final_model_gets_thresholds_for_its_own_scores(trained, labelled_people):
    data = TripleDataset(labelled_people, held_out=0, create_inverse_triples=True)
    model = build_random_model("TransL", data.training, embedding_dim=16)
    model.load_state_dict(trained.model.state_dict())
    for representation in (*model.entity_representations, *model.relation_representations):
        for parameter in representation.parameters():
            parameter.data *= 0.3  # every distance shrinks, so the old thresholds would accept every triple
    final = build_final_model(model, data, trained, seed=0)
    scores = final.classify(build_wrong_languages()[10:])["score"]
    relation = data.training.relation_to_id["speaks"]
    assert (scores >= trained.classifier.rule.thresholds[relation]).all()
    assert (scores >= final.classifier.rule.thresholds[relation]).mean() < 0.2
    assert "on all 480 triples" in format_test_report(final.extras["report"])


@pytest.mark.parametrize("build_dataset", [Nations, build_tiny_dataset])
def test_any_pykeen_dataset_is_evaluated(build_dataset):
    data = build_dataset()
    model = build_random_model("TransE", data.training)
    assert 0 < build_validator(model, data, seed=0)() <= 1
    assert "Test ranking" in format_test_report(build_trained_model(model, data, seed=0, report={}).extras["report"])
    empty = data.testing.clone_and_exchange_triples(torch.empty(0, 3, dtype=torch.long))
    without_test = EagerDataset(training=data.training, validation=data.validation, testing=empty)
    assert "mrr" not in build_trained_model(model, without_test, seed=0, report={}).extras["report"]


def test_held_out_factories_with_other_ids_are_mapped_by_label(clean_report):
    data = TripleDataset(build_tables(), create_inverse_triples=True)
    validation, testing = (
        TriplesFactory.from_labeled_triples(split.triples) for split in (data.validation, data.testing)
    )
    relabelled = EagerDataset(training=data.training, validation=validation, testing=testing)
    report = build_trained_model(build_random_model("TransL", data.training), relabelled, seed=0, report={}).extras[
        "report"
    ]
    assert report["mrr"] == clean_report["mrr"]
    assert report["accuracy"] == clean_report["accuracy"]


def test_the_top_neighbour_matters_more_than_a_random_one(trained):
    factory = trained.triples_factory
    rng = np.random.default_rng(0)

    def score_without_neighbour(triple, head, row):
        ends = (head, row.neighbour) if row.direction == "outgoing" else (row.neighbour, head)
        edge = factory.map_triples(np.array([[ends[0], row.relation, ends[1]]]))
        graph = factory.clone_and_exchange_triples(factory.mapped_triples[(factory.mapped_triples != edge).any(dim=1)])
        model = type(trained.model)(triples_factory=graph, **trained.model.arguments)
        model.load_state_dict(trained.model.state_dict())
        return model.predict_hrt(triple[None]).item()

    decreases = []
    for triple in trained.held_out[:20]:
        labels = factory.label_triples(triple[None])[0]
        rows = list(trained.explain(*labels).query("direction != 'self'").itertuples())
        score = trained.model.predict_hrt(triple[None]).item()
        removed = rows[0], rows[rng.integers(len(rows))]
        decreases.append([score - score_without_neighbour(triple, labels[0], row) for row in removed])
    top_decrease, random_decrease = np.mean(decreases, axis=0)
    assert top_decrease > max(random_decrease, 0)
