"""The reranker as a PyKEEN model."""

import copy
from pathlib import Path

import pandas as pd
import pytest
import torch
from pykeen.evaluation import RankBasedEvaluator
from pykeen.predict import predict_target
from pykeen.triples import CoreTriplesFactory, TriplesFactory

from pykeen_group import IndexedEvaluator, Reranker, TrainedModel, TripleClassifier, load, save
from pykeen_group.errors import InputError
from pykeen_group.models.protocols import NEW_ENTITY, RuleMatch
from pykeen_group.models.reranker.ensemble import assign_folds
from pykeen_group.workflows.completion.evaluation import build_validator
from pykeen_group.workflows.completion.evaluation_data import EvaluationData
from support.examples import DEVICES, build_random_model
from support.reference import build_random_factory
from support.reranking import build_directed_edges, fit_people_reranker


@pytest.fixture(scope="module", params=[("TransL", True), ("DistMult", False)], ids=str)
def fitted(request):
    return fit_people_reranker(*request.param)


def compute_mrr(model, data, evaluator=None):
    known = [data.training.mapped_triples, data.validation.mapped_triples]
    results = (evaluator or IndexedEvaluator()).evaluate(
        model, data.testing.mapped_triples, additional_filter_triples=known, use_tqdm=False, batch_size=16
    )
    return results.get_metric("mrr")


def test_rules_alone_complete_a_regular_graph_under_either_evaluator(fitted):
    model, data = fitted
    mrr = compute_mrr(model, data)
    assert compute_mrr(model.base, data) < 0.2 < 0.6 < mrr
    assert compute_mrr(model, data, RankBasedEvaluator()) == pytest.approx(mrr, abs=0.01)


@pytest.mark.parametrize("device", DEVICES)
def test_scores_agree_across_methods_and_batches(fitted, device):
    model, data = fitted
    triples = data.testing.mapped_triples[::5]
    tails = model.predict_t(triples[:, :2])
    heads = model.predict_h(triples[:, 1:])
    model = copy.deepcopy(model).to(device)

    def assert_close(actual, expected):
        torch.testing.assert_close(actual.cpu(), expected, atol=1e-3, rtol=0)

    assert_close(model.predict_hrt(triples), tails.gather(1, triples[:, 2:]))
    assert_close(torch.cat([model.predict_t(row[None, :2]) for row in triples]), tails)
    assert_close(model.predict_h(triples[:, 1:].flip(0)), heads.flip(0))
    assert_close(model.predict_t(triples[:, :2], tails=triples[:, 2].to(device)), tails[:, triples[:, 2]])
    assert_close(model.predict_h(triples[:, 1:], heads=triples[:, ::2].to(device)), heads.gather(1, triples[:, ::2]))
    relations = triples[:2, 1:2] * (2 if model.use_inverse_triples else 1)
    assert_close(model.predict_r(triples[:2, ::2]).cpu().gather(1, relations), tails.gather(1, triples[:, 2:])[:2])


def test_scores_are_log_probabilities_of_the_unknown_targets(fitted):
    model, data = fitted
    prediction = predict_target(model, head="007", relation="knows", triples_factory=data.training)
    assert torch.tensor(prediction.filter_triples(data.training).df["score"].tolist()).exp().sum() == pytest.approx(1)


@pytest.mark.parametrize("held_out_count", [1, 5, 40])
def test_held_out_triples_without_signal_leave_the_base_order(held_out_count):
    factory = build_random_factory(0, people=40, links=200)
    base = build_random_model("TransL", factory)
    held_out = build_random_factory(1, people=40, links=200).mapped_triples[:held_out_count]
    queries = factory.mapped_triples[:20, :2]
    scores = Reranker(base, factory, max_path_length=2).fit(held_out).predict_t(queries)
    assert torch.equal(scores.argmax(dim=1), base.predict_t(queries).argmax(dim=1))


def test_an_entity_or_a_relation_without_training_triples_gets_finite_scores():
    factory = build_random_factory(0, inverse=True)
    triples = factory.mapped_triples
    is_held_out = (triples[:, 1] == 0) | (triples[:, ::2] == 0).any(dim=1)
    training = factory.clone_and_exchange_triples(triples[~is_held_out])
    model = Reranker(build_random_model("TransL", training), training, max_path_length=2).fit(triples[is_held_out])
    assert model.predict_t(torch.tensor([[0, 1], [1, 0], [0, 0]])).isfinite().all()


def test_a_fold_does_not_reach_its_own_network(fitted):
    model, data = fitted
    triples = data.validation.mapped_triples
    assert torch.equal(assign_folds(triples), assign_folds(triples.flip(1)))
    ensemble = copy.deepcopy(model.scorer)
    folds = torch.arange(40) % 4
    trained_folds = []

    class RecordingExamples:
        relations = torch.zeros(40, dtype=torch.long)

        def get_features(self, indices):
            return torch.zeros(len(indices), 1, len(ensemble.means))

        def compute_losses(self, indices, outputs):
            if outputs.requires_grad:
                trained_folds.append(frozenset(folds[indices].tolist()))
            return outputs[:, 0]

    RecordingExamples.folds = folds
    ensemble.fit(RecordingExamples(), torch.ones(len(ensemble.means), dtype=torch.bool), torch.Generator())
    assert list(dict.fromkeys(trained_folds)) == [frozenset(range(4)) - {fold} for fold in range(4)]


def test_the_reported_validation_mrr_ranks_each_triple_by_the_network_without_it(fitted):
    model, data = fitted
    splits = EvaluationData(data)
    triples = splits.select_validation_rows().rows.positives
    known = splits.collect_positives(splits.training, splits.validation)
    folds = assign_folds(triples)
    assert len(torch.column_stack([triples[:, 1:], folds]).unique(dim=0)) > len(triples[:, 1:].unique(dim=0))
    expected = 0
    for fold, network in enumerate(model.scorer.networks):
        single = copy.deepcopy(model)
        single.scorer.networks = torch.nn.ModuleList([network])
        mrr = splits.rank_triples(single, triples[folds == fold], known).get_metric("mrr")
        expected += mrr * (folds == fold).double().mean().item()
    assert build_validator(model, data, seed=0)() == pytest.approx(expected)


def test_a_self_loop_is_in_none_of_its_own_rules():
    triples = torch.tensor([[head, 0, tail] for head in range(5) for tail in range(5)])
    factory = CoreTriplesFactory.create(torch.cat([triples, torch.tensor([[head, 1, 5] for head in range(5)])]))
    matches = Reranker(build_random_model("TransL", factory), factory, max_path_length=2).find_rules(0, 0, 0)
    paths = [(*match.entities, *match.relations) for match in matches]
    assert len(set(paths)) == len(paths) == 9
    assert all(match.entities != [0, 0] for match in matches)


def test_a_new_entity_gets_the_rules_from_the_side_of_its_candidate():
    factory = CoreTriplesFactory.create(torch.tensor([[0, 0, 1], *([head, 1, 0] for head in range(1, 6))]))
    model = Reranker(build_random_model("TransL", factory), factory, max_path_length=2)
    links = torch.tensor([[NEW_ENTITY, 0, 2], [NEW_ENTITY, 0, 3]])
    assert model.find_rules(NEW_ENTITY, 0, 4, links) == [RuleMatch([4, 0], [2], True, support=2, num_cases=4)]


def test_removing_the_cited_edges_lowers_the_score(fitted):
    model, data = fitted
    training = data.training
    triples = data.testing.mapped_triples
    for head, relation, tail in triples[triples[:, 1] == training.relation_to_id["speaks"]][:3].tolist():
        matches = model.find_rules(head, 2 * relation, tail)
        cited = {edge for m in matches for edge in zip(m.entities, m.relations, m.entities[1:], strict=False)}
        assert cited
        assert cited <= build_directed_edges(training)
        is_kept = [not {(h, 2 * r, t), (t, 2 * r + 1, h)} & cited for h, r, t in training.mapped_triples.tolist()]
        reduced = model.transfer_scorer(
            model.base, training.clone_and_exchange_triples(training.mapped_triples[is_kept])
        )
        triple = torch.tensor([[head, relation, tail]])
        assert reduced.predict_hrt(triple) < model.predict_hrt(triple) - 0.5


def test_a_training_triple_is_not_its_own_evidence(fitted):
    model, data = fitted
    edges = build_directed_edges(data.training)
    for head, relation, tail in sorted(edges)[:12]:
        for match in model.find_rules(head, relation, tail):
            path = set(zip(match.entities, match.relations, match.entities[1:], strict=False))
            assert not path & {(head, relation, tail), (tail, relation ^ 1, head)}
            if match.has_constant:
                [(source, body_relation, constant)] = path
                conclusion = (relation, tail) if source == head else (relation ^ 1, head)
                others = [s for s, r, t in edges if (r, t) == (body_relation, constant) and s != source]
                assert match.num_cases == len(others)
                assert match.support == sum((other, *conclusion) in edges for other in others)


def test_it_is_saved_with_its_base_and_its_classifier(tmp_path):
    model, data = fit_people_reranker()
    classifier = TripleClassifier(model).fit(data.validation, known=data.training)
    assert classifier.evaluate(data.testing, known=[data.training, data.validation]).accuracy > 0.85
    trained = TrainedModel(model, data.training, classifier)
    save(trained, tmp_path)
    loaded = load(tmp_path)
    for call in (
        lambda result: result.predict(head="007", relation="knows"),
        lambda result: result.predict(head="new", relation="speaks", links=[("new", "lives in", "town 1")]),
        lambda result: result.classify(data.testing.triples.tolist()),
        lambda result: result.embeddings(),
    ):
        assert call(loaded).equals(call(trained))


def test_a_model_of_version_2_keeps_its_rankings_for_heads_and_for_new_entities():
    saved_directory = Path(__file__).parents[2] / "saved"
    expected = pd.read_csv(saved_directory / "reranked-version-2-predictions.csv", dtype={"head": str, "tail": str})
    trained = load(saved_directory / "reranked-version-2")
    links = [("new", "lives in", "town 1"), ("new", "knows", "007")]
    rankings = [
        trained.predict(relation="knows", tail="007", top=3),
        trained.predict(head="new", relation="knows", links=links, top=3),
    ]
    pd.testing.assert_frame_equal(pd.concat(rankings, ignore_index=True), expected, atol=1e-3)


def test_a_held_out_factory_is_matched_by_label_in_any_order():
    model, data = fit_people_reranker()
    relabelled = TriplesFactory.from_labeled_triples(data.validation.triples[::-1])
    other = Reranker(model.base, data.training, **model.arguments).fit(relabelled)
    queries = data.testing.mapped_triples[:5, :2]
    assert torch.equal(other.predict_t(queries), model.predict_t(queries))


def test_invalid_arguments_are_rejected():
    factory = build_random_factory(0)
    base = build_random_model("TransL", factory)
    for call, message in [
        (lambda: Reranker(base, build_random_factory(0, inverse=True)), "not the factory"),
        (lambda: Reranker(base, factory, num_candidates=0), "num_candidates"),
        (lambda: Reranker(base, factory, max_path_length=6), "at most 5"),
        (lambda: Reranker(base, factory).fit(factory), "no triple outside"),
        (lambda: Reranker(base, factory).fit(factory, unlabelled=factory, features="paths"), "no triple outside"),
        (lambda: Reranker(base, factory).fit(torch.tensor([[0, 99, 1]])), "id outside"),
        (lambda: Reranker(base, factory).fit([("a", "r", "b")]), "must be a triples factory"),
        (lambda: Reranker(base, factory).fit(factory, features=["path"]), "Did you mean 'paths'"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
