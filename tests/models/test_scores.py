"""Every scoring method agrees with the formulas."""

import itertools

import pytest
import torch
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

from pykeen_group import GTransAInteraction, TransLInteraction
from pykeen_group.models.adapters import predict_targets
from support import reference
from support.examples import EXTENDED, MODELS, build_random_model
from support.reference import compute_reference_scores, enumerate_triples

VARIANTS = [
    ("TransL", {}),
    ("TransL", {"power_norm": True}),
    ("TransL", {"leave_out": "pair"}),
    ("TransL", {"padding": 7, "leave_out": "pair"}),
    ("TransL", EXTENDED),
    ("TransL", {"scale": True, "link_terms": True, "leave_out": "pair", "power_norm": True}),
    ("TransA", {}),
    ("TransA", {"scoring_fct_norm": 1}),
    ("GTransA", {"delta": 0.7}),
    ("GTransA", {"delta": 0.7, "scoring_fct_norm": 1}),
]


@pytest.mark.parametrize(("name", "kwargs"), VARIANTS)
@pytest.mark.parametrize(("inverse", "training"), list(itertools.product([False, True], repeat=2)))
@torch.no_grad()
def test_every_scoring_method_follows_the_formula(name, kwargs, inverse, training):
    factory = reference.build_random_factory(seed=2 * inverse + training, inverse=inverse)
    model = build_random_model(name, factory, **kwargs).double().train(training)
    triples = enumerate_triples(model)
    expected = compute_reference_scores(model, factory, triples.view(-1, 3), kwargs.get("delta")).view(
        triples.shape[:-1]
    )
    assert_close(model.score_hrt(triples.view(-1, 3)), expected.view(-1, 1), atol=1e-4, rtol=1e-6)

    for axis, method, keyword in [
        (2, model.score_t, "tails"),
        (0, model.score_h, "heads"),
        (1, model.score_r, "relations"),
    ]:
        queries = triples.select(axis, 0).reshape(-1, 3)[:, [column for column in range(3) if column != axis]]
        expected_scores = expected.movedim(axis, -1).reshape(len(queries), -1)
        shared = torch.tensor([expected_scores.shape[1] - 4, 0, 3, 0, expected_scores.shape[1] - 3])
        per_query = torch.randint(expected_scores.shape[1], (len(queries), 4))
        for ids, scores in [
            (None, expected_scores),
            (shared, expected_scores[:, shared]),
            (per_query, expected_scores.gather(1, per_query)),
        ]:
            for slice_size in (None, 3):
                assert_close(method(queries, slice_size=slice_size, **{keyword: ids}), scores, atol=1e-4, rtol=1e-6)
        assert_close(method(queries[::7]), expected_scores[::7], atol=1e-4, rtol=1e-6)  # few queries of each relation


@pytest.mark.parametrize(("name", "kwargs"), VARIANTS)
@pytest.mark.parametrize("method", ["score_hrt", "score_t", "score_h"])
def test_gradients_follow_the_formula(name, kwargs, method):
    factory = reference.build_random_factory(seed=5, inverse=True)
    model = build_random_model(name, factory, **kwargs).double()
    triples = torch.tensor([triple for triple in sorted(reference.get_edges(factory)) if triple[0] != triple[2]])
    scores = {
        "score_hrt": lambda: model.score_hrt(triples),
        "score_t": lambda: model.score_t(triples[:, :2]).gather(1, triples[:, 2:]),
        "score_h": lambda: model.score_h(triples[:, 1:]).gather(1, triples[:, :1]),
    }[method]()
    weights, parameters = torch.randn(len(triples)).double(), list(model.parameters())
    expected = torch.autograd.grad(
        compute_reference_scores(model, factory, triples, kwargs.get("delta")) @ weights,
        parameters,
        materialize_grads=True,
    )
    assert_close(torch.autograd.grad(scores[:, 0] @ weights, parameters), expected, atol=1e-5, rtol=1e-5)


class LargestTensor(TorchDispatchMode):
    size = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        self.size = max(self.size, result.numel() if isinstance(result, torch.Tensor) else 0)
        return result


@pytest.mark.parametrize("name", MODELS)
def test_ranking_builds_no_vector_for_each_score(name):
    model = build_random_model(
        name, reference.build_random_factory(seed=0, people=200, links=400), embedding_dim=64
    ).eval()
    triples = torch.tensor([[200, 0, 201]] * 32)
    with LargestTensor() as largest, torch.no_grad():
        model.score_t(triples[:, :2])
        model.score_h(triples[:, 1:])
    assert largest.size < 32 * model.num_entities * 64 / 8


def test_interactions():
    h, r, t = torch.tensor([[1.0, 2.0], [1.0, 2.0], [-1.0, 0.0]])
    assert TransLInteraction(power_norm=True)(h, r, t) == -25
    assert TransLInteraction(power_norm=False)(h, r, t) == -5
    assert GTransAInteraction(p=1)(h, r, t) == -7
    assert GTransAInteraction(p=1)(h, r, t, weight=torch.tensor(0.5)) == -5.5


@pytest.mark.parametrize("name", [*MODELS, "DistMult"])
def test_autocast_changes_no_ranking_score(name):
    factory = reference.build_random_factory(seed=0)
    model = build_random_model(name, factory)
    for side in ("head", "tail"):
        with torch.autocast("cpu"):
            scores = predict_targets(model, factory.mapped_triples, side)
        assert_close(scores, predict_targets(model, factory.mapped_triples, side))
