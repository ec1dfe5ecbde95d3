import pytest
import torch
from hypothesis import given, settings, strategies
from pykeen.evaluation import RankBasedEvaluator

from pykeen_group import IndexedEvaluator
from pykeen_group.evaluation import ranking
from support import reference
from support.examples import DEVICES, MODELS, build_random_model


@pytest.fixture(params=["whole", "tiled"], autouse=True, scope="module")
def _block_shape(request):
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "tiled":
            patch.setattr(ranking, "choose_block_shape", lambda model, count, side: (7, 5))
        yield


def build_case(name, inverse=False):
    """Return a model with many tied scores, some triples to rank, and the options that filter them."""
    factory = reference.build_random_factory(seed=0, inverse=inverse)
    model = build_random_model(name, factory)
    for parameter in model.parameters():  # integers, of a range in which only equal vectors are likely to tie
        parameter.data.mul_(4).round_()
    next(model.entity_representations[0].parameters()).data[5:9] = 1
    triples = reference.build_random_factory(seed=1).mapped_triples
    return model, triples, {"additional_filter_triples": [factory.mapped_triples], "use_tqdm": False}


def assert_same_metrics(model, triples, **options):
    indexed, builtin = (
        cls().evaluate(model, triples, **options).to_flat_dict() for cls in (IndexedEvaluator, RankBasedEvaluator)
    )
    assert indexed == pytest.approx(builtin, nan_ok=True)
    return indexed


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("inverse", [False, True])
@pytest.mark.parametrize("name", [*MODELS, "TransE", "DistMult", "ComplEx"])
def test_equals_pykeens_evaluator(name, inverse, device):
    model, triples, options = build_case(name, inverse)
    metrics = assert_same_metrics(model.to(device), triples, **options)
    if name != "TransL":
        assert metrics["both.optimistic.arithmetic_mean_rank"] < metrics["both.pessimistic.arithmetic_mean_rank"]


def test_restrictions_equal_pykeens():
    model, triples, options = build_case("TransA")
    restrictions = {"restrict_entities_to": list(range(3, 16)), "restrict_relations_to": [0, 1], "targets": ["tail"]}
    assert_same_metrics(model, triples, pre_filtered_triples=False, **restrictions, **options)
    with pytest.raises(ValueError, match="outside the restriction"):
        IndexedEvaluator().evaluate(model, triples, **restrictions, **options)


def test_infinite_scores_equal_pykeens():
    model, triples, options = build_case("TransE")
    model.entity_representations[0]._embeddings.weight.data[17] = torch.inf
    assert_same_metrics(model, triples, **options)


@pytest.mark.parametrize("filtered", [False, True])
def test_candidates_for_each_side(filtered):
    model, triples, options = build_case("TransA")
    candidates = {"head": [1, 5, 6, 7, 12, 12], "tail": torch.arange(6, 17)}
    results = IndexedEvaluator(candidates=candidates, filtered=filtered).evaluate(model, triples, **options)
    known = {*map(tuple, torch.cat([triples, *options["additional_filter_triples"]]).tolist())} if filtered else set()
    for side, column in [("head", 0), ("tail", 2)]:
        ranks = []
        for triple, scores in zip(triples.tolist(), model.predict(triples, side).tolist(), strict=True):
            others = {int(entity) for entity in candidates[side]} - {triple[column]}
            candidate_scores = [scores[e] for e in others if (*triple[:column], e, *triple[column + 1 :]) not in known]
            target_score = scores[triple[column]]
            ranks.append(1 + sum((score > target_score) + (score == target_score) / 2 for score in candidate_scores))
        assert results.get_metric(f"{side}.realistic.mr") == pytest.approx(sum(ranks) / len(ranks))


def test_nan_scores_are_an_error():
    model, triples, options = build_case("TransA")
    model.entity_representations[0].weight.data[17] = torch.nan
    with pytest.raises(ranking.NaNScoresError, match="NaN scores"):
        IndexedEvaluator().evaluate(model, triples, **options)


@pytest.mark.parametrize("candidates", [[1, 2], {"heads": [1]}, {"tail": []}, {"tail": [99]}, {"tail": ["e1"]}])
def test_bad_candidates_are_rejected(candidates):
    model, triples, options = build_case("TransA")
    with pytest.raises(ValueError, match="candidates must"):
        IndexedEvaluator(candidates=candidates).evaluate(model, triples, **options)


@pytest.mark.parametrize("offset", [-1, 100])
def test_filter_triples_with_ids_out_of_range_are_rejected(offset):
    model, triples, _ = build_case("TransA")
    with pytest.raises(ValueError, match="id outside the model's"):
        IndexedEvaluator().evaluate(model, triples, additional_filter_triples=triples + offset, use_tqdm=False)


def test_half_precision_counts_exactly():
    factory = reference.build_random_factory(seed=0, people=600)
    model = build_random_model("DistMult", factory).bfloat16()
    assert_same_metrics(model, factory.mapped_triples[:8], additional_filter_triples=[], use_tqdm=False)


@pytest.mark.parametrize("name", ["TransL", "TransE"])
@settings(derandomize=True, max_examples=4, deadline=None)
@given(seed=strategies.integers(0, 1000))
def test_metrics_do_not_depend_on_row_order(name, seed):
    model, triples, options = build_case(name)
    shuffled = triples[torch.randperm(len(triples), generator=torch.Generator().manual_seed(seed))]
    evaluator = IndexedEvaluator(metrics=["mrr", "mr"], add_defaults=False)
    first, second = (evaluator.evaluate(model, rows, **options).to_flat_dict() for rows in (triples, shuffled))
    assert first == pytest.approx(second, rel=1e-6)  # PyKEEN's metrics sum the ranks in float32
