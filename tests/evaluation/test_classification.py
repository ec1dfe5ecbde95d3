"""Thresholds, calibration, negative sampling and label mapping."""

import numpy as np
import pytest
import torch
from pykeen.triples import TriplesFactory
from scipy.special import expit

from pykeen_group import Contrast, TripleClassifier
from pykeen_group.evaluation import contrast
from pykeen_group.evaluation.negatives import sample_negatives, select_unmatched_positives
from pykeen_group.evaluation.thresholds import DecisionRule
from support.examples import DEVICES, build_random_model
from support.reference import build_labelled_factory, build_random_factory


def compute_best_accuracy(scores, labels):
    return max(np.mean((scores >= threshold) == labels) for threshold in [*scores, np.inf])


def to_set(triples):
    return set(map(tuple, triples.tolist()))


@pytest.mark.parametrize("seed", range(10))
def test_thresholds_are_the_most_accurate(seed):
    rng = np.random.default_rng(seed)
    relations = rng.integers(4, size=60)
    labels = (rng.random(60) < 0.5) & (relations != 3) | (relations == 2)
    scores = (rng.integers(6, size=60) + labels - 2 * relations).astype(float)  # with many ties
    rule = DecisionRule.fit(scores, relations, labels, num_relations=5)
    is_correct = rule.predict(scores, relations) == labels
    for rows in (relations == relation for relation in range(4)):
        assert is_correct[rows].mean() == compute_best_accuracy(scores[rows], labels[rows])
    # The relation without rows has the best threshold for all rows together.
    assert np.mean((scores >= rule.thresholds[4]) == labels) == compute_best_accuracy(scores, labels)


@pytest.mark.parametrize("noise", [0, 0.15])
def test_calibration_recovers_the_true_probabilities(noise):
    rng = np.random.default_rng(0)
    relations = rng.integers(2, size=20_000)
    centres = np.array([-50, -20])[relations]
    scores = centres + rng.normal(scale=8, size=len(relations))
    expected = noise + (1 - 2 * noise) * expit(0.4 * (scores - centres))
    rule = DecisionRule.fit(scores, relations, rng.random(len(scores)) < expected, num_relations=2)
    probabilities = rule.compute_probabilities(scores, relations)
    assert np.abs(probabilities - expected).mean() < 0.02
    assert np.array_equal(probabilities >= 0.5, rule.predict(scores, relations))


def test_overfitted_thresholds_give_no_confidence():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=2000)
    relations = rng.integers(500, size=2000)
    labels = rng.random(2000) < 0.5
    rule = DecisionRule.fit(scores, relations, labels, num_relations=500)
    assert np.mean(rule.predict(scores, relations) == labels) > 0.7
    assert np.abs(rule.compute_probabilities(scores, relations) - 0.5).mean() < 0.03


def test_sampled_negatives_are_unknown_type_consistent_and_seeded():
    factory = build_labelled_factory([f"p{i} {r} {r}{i % 5}" for i in range(30) for r in ("born", "works")])
    known = factory.mapped_triples
    positives = known[::3]
    negatives = sample_negatives(positives, known, 40, random_seed=0)
    assert len(negatives) == len(positives)
    assert not to_set(negatives) & to_set(known)
    assert to_set(negatives[:, :2]) <= to_set(known[:, :2])
    assert to_set(negatives[:, 1:]) <= to_set(known[:, 1:])
    assert torch.equal(negatives, sample_negatives(positives, known, 40, random_seed=0))
    assert not torch.equal(negatives, sample_negatives(positives, known, 40, random_seed=1))


@pytest.mark.parametrize(
    ("known", "expected"),
    [
        pytest.param([[0, 0, 1]], set(), id="only impossible self-loops remain"),
        pytest.param([[0, 0, 0]], {(1, 0, 1)}, id="the relation has a self-loop"),
        pytest.param([[2, 1, 0]], {(2, 0, 1), (0, 0, 2)}, id="any entity of a known triple"),
    ],
)
def test_sampling_falls_back_on_known_entities(known, expected):
    positives = torch.tensor([[0, 0, 1]]).expand(30, 3)
    assert to_set(sample_negatives(positives, torch.tensor(known), 9, random_seed=0)) == expected


@pytest.mark.parametrize(("negative_counts", "expected"), [([1, 0, 5], [9, 10, 0]), ([3, 0, 20], [0, 10, 0])])
def test_relations_with_too_few_negatives_are_balanced(negative_counts, expected):
    def build_triples(counts):
        return torch.tensor([[index, relation, 0] for relation, count in enumerate(counts) for index in range(count)])

    unmatched = select_unmatched_positives(build_triples([10, 10, 2]), build_triples(negative_counts), random_seed=0)
    assert unmatched[:, 1].bincount(minlength=3).tolist() == expected


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("name", "inverse"), [("TransL", True), ("TransL", False), ("DistMult", True)])
def test_metrics_equal_a_direct_count(name, inverse, device):
    factory = build_random_factory(0, inverse)
    validation, positives, negatives = (build_random_factory(seed).mapped_triples for seed in (1, 2, 3))
    model = build_random_model(name, factory).to(device)
    classifier = TripleClassifier(model).fit(validation, known=factory)
    results = classifier.evaluate(factory.clone_and_exchange_triples(positives), negatives)

    rows = [
        (r, label, model.predict_hrt(torch.tensor([[h, r, t]])).item() >= classifier.rule.thresholds[r])
        for triples, label in ((positives, True), (negatives, False))
        for h, r, t in triples.tolist()
    ]

    def compute_metrics(rows):
        true_positives = sum(label and prediction for _, label, prediction in rows)
        errors = sum(label != prediction for _, label, prediction in rows)
        return [len(rows), 1 - errors / len(rows), 2 * true_positives / (2 * true_positives + errors)]

    assert [results.by_relation["rows"].sum(), results.accuracy, results.f1] == pytest.approx(compute_metrics(rows))
    for relation, *metrics in results.by_relation.itertuples(index=False):
        relation_rows = [row for row in rows if row[0] == factory.relation_to_id[relation]]
        assert metrics == pytest.approx(compute_metrics(relation_rows))


@pytest.mark.parametrize("has_contrast", [False, True])
@pytest.mark.parametrize("name", ["TransL", "DistMult"])
def test_factories_with_other_ids_are_mapped_by_label(name, has_contrast):
    training, validation, testing = (build_random_factory(seed) for seed in range(3))
    model = build_random_model(name, training)

    def run_classifier(convert):
        contrast = Contrast(convert(training) if name == "TransL" else training, 0.5) if has_contrast else None
        classifier = TripleClassifier(model, contrast=contrast).fit(convert(validation), known=training)
        results = classifier.evaluate(convert(testing), known=[training, convert(validation)])
        return classifier.classify(convert(testing)).to_dict(), results.by_relation.to_dict()

    def reassign_ids(factory):
        entity_to_id = {label: factory.num_entities - index for label, index in factory.entity_to_id.items()}
        relation_to_id = {label: 3 - index for label, index in factory.relation_to_id.items()}
        triples = torch.tensor([factory.num_entities, 3, factory.num_entities]) - factory.mapped_triples
        return TriplesFactory(triples, entity_to_id | {"unused": 0}, relation_to_id)

    assert run_classifier(reassign_ids) == run_classifier(lambda factory: factory)


def test_invalid_calls_are_rejected():
    factory = build_random_factory(0)
    classifier = TripleClassifier(build_random_model("TransA", factory))
    empty = factory.mapped_triples[:0]
    with pytest.raises(ValueError, match="Call fit"):
        classifier.classify(factory)
    with pytest.raises(ValueError, match="training triples as known"):
        classifier.fit(factory)
    with pytest.raises(ValueError, match="no negative triples"):
        classifier.fit(factory, empty)
    with pytest.raises(ValueError, match="no positive triples"):
        classifier.fit(empty, factory)
    with pytest.raises(ValueError, match="Unknown entity 'stranger'"):
        classifier.score(build_labelled_factory(["e0 link stranger"]))
    with pytest.raises(ValueError, match="does not record its labels"):
        TripleClassifier(build_random_model("DistMult", factory)).score(build_labelled_factory(["e0 link e5"]))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("sides", [["tail"], ["head"], ["head", "tail"]])
@pytest.mark.parametrize(("name", "inverse"), [("TransL", True), ("TransL", False), ("DistMult", False)])
def test_contrast_is_the_log_probability_among_unknown_targets(name, inverse, sides, device, monkeypatch):
    monkeypatch.setattr(contrast, "choose_block_shape", lambda model, count: (7, count))
    factory = build_random_factory(0, inverse)
    model = build_random_model(name, factory).to(device)
    known = to_set(factory.mapped_triples)
    triples = torch.cat([build_random_factory(1).mapped_triples[:20], factory.mapped_triples[:5]])

    def compute_log_probability(triple, side):
        column = 0 if side == "head" else 2
        weights = (model.predict(torch.tensor([triple], device=device), side)[0].double() / 0.7).exp()
        candidates = [(*triple[:column], entity, *triple[column + 1 :]) for entity in range(factory.num_entities)]
        total = sum(weights[other[column]] for other in candidates if other == triple or other not in known)
        return (weights[triple[column]] / total).log().item()

    expected = [sum(compute_log_probability(tuple(triple), side) for side in sides) for triple in triples.tolist()]
    classifier = TripleClassifier(model, contrast=Contrast(factory, 0.7, sides))
    assert classifier.score(triples) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(("temperature", "sides"), [(0, ["tail"]), (1, []), (1, "tail"), (1, ["relation"])])
def test_an_invalid_contrast_is_rejected(temperature, sides):
    with pytest.raises(ValueError, match="must be"):
        Contrast(build_random_factory(0), temperature, sides)
