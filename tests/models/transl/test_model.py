"""TransL's masking, caching and extensions."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from pykeen.losses import MarginRankingLoss
from pykeen.triples import CoreTriplesFactory
from torch.testing import assert_close

from pykeen_group import TransL
from pykeen_group.errors import LimitError
from pykeen_group.models.transl import defaults, head_ranking
from support import reference
from support.examples import EXTENDED, build_random_model
from support.reference import compute_reference_scores, enumerate_triples


@pytest.mark.parametrize("logit", [30, 200])
def test_transl_masks_an_edge_that_holds_all_the_weight(logit):
    factory = reference.build_labelled_factory(["a r b", "a s c", "a s d"])
    model = build_random_model("TransL", factory)
    model.connection_logits.data[0, 0] = logit
    triple = torch.tensor([[0, 0, 1]])
    expected = compute_reference_scores(model, factory, triple)[0]
    assert_close(model.score_hrt(triple)[0, 0], expected)
    assert_close(model.score_t(triple[:, :2])[0, 1], expected)
    assert_close(model.score_h(triple[:, 1:])[0, 0], expected)
    with torch.no_grad():
        heads = enumerate_triples(model)[:, 0, 2]
        assert_close(model.eval().score_h(heads[:1, 1:])[0], compute_reference_scores(model, factory, heads))


@pytest.mark.parametrize("kwargs", [{}, {"padding": 6}, EXTENDED])
@torch.no_grad()
def test_transl_head_ranking_is_repeatable_and_follows_its_parameters(kwargs):
    model = build_random_model("TransL", reference.build_random_factory(seed=0), **kwargs).eval()
    triples = enumerate_triples(model)[:, 0, 3]
    for parameter in model.parameters():
        scores = model.score_h(triples[:1, 1:])
        assert torch.equal(scores, model.score_h(triples[:1, 1:]))
        assert_close(scores[0], model.score_hrt(triples)[:, 0], atol=1e-4, rtol=1e-4)
        parameter.data.normal_()


@torch.no_grad()
def test_the_extensions_start_as_plain_transl():
    factory = reference.build_random_factory(seed=0)
    plain, extended = (TransL(triples_factory=factory, **kwargs).eval() for kwargs in ({}, {**EXTENDED, "padding": 0}))
    for parameter in extended.parameters():
        parameter.normal_()
    extended.reset_parameters_().load_state_dict(plain.state_dict(), strict=False)
    assert_close(*(model.score_hrt(factory.mapped_triples) for model in (plain, extended)))
    assert plain.num_parameters == (factory.num_entities + 4) * 128 + 5 * 4


@torch.no_grad()
def test_dropout_acts_in_training_alone():
    factory = reference.build_random_factory(seed=0)
    plain, dropping = (build_random_model("TransL", factory, dropout=probability) for probability in (0, 0.5))
    for training in (False, True):
        scores = [model.train(training).score_hrt(factory.mapped_triples) for model in (plain, dropping)]
        assert torch.equal(*scores) != training


def test_the_inverse_transform_is_exact_where_it_shrinks_nothing():
    transform = build_random_model("TransL", reference.build_random_factory(seed=0), **EXTENDED).transform
    vectors, relations = torch.randn(4, 6), torch.arange(4)
    assert (transform.apply_inverse(vectors, relations).norm(dim=1) <= vectors.norm(dim=1) + 1e-5).all()
    transform.scales.data.abs_()
    assert_close(transform.apply_inverse(transform(vectors, relations), relations), vectors)


@torch.no_grad()
def test_self_dropout_leaves_a_fraction_of_training_queries_to_the_neighbours():
    factory = reference.build_random_factory(seed=0)
    model, plain = (build_random_model("TransL", factory, self_dropout=probability) for probability in (0.3, 0))
    triples = torch.tensor([[0, 0, 1], [factory.num_entities - 1, 0, 1]])  # the last head has no neighbour
    assert_close(model.eval().score_hrt(triples), plain.eval().score_hrt(triples))

    model.train()
    scores = torch.cat([model.score_hrt(triples) for _ in range(300)], dim=1)
    undropped = compute_reference_scores(plain.train(), factory, triples)
    plain.connection_logits[-1] = -torch.inf
    is_dropped = scores[0].isclose(compute_reference_scores(plain, factory, triples[:1]))
    assert (is_dropped ^ scores[0].isclose(undropped[0])).all()
    assert is_dropped.float().mean() == pytest.approx(0.3, abs=0.08)
    assert scores[1].isclose(undropped[1]).all()


@pytest.mark.parametrize(
    ("kwargs", "message"),
    [
        ({"rotation": True, "embedding_dim": 5}, "must be even"),
        ({"dropout": 1}, "below 1"),
        ({"padding": -1}, "padding must be a finite number, at least 0"),
        ({"padding": 10**30}, "padding must be .* at most"),
        ({"padding": 2.5}, "padding must be an integer"),
        ({"padding": True}, "padding must be an integer"),
        ({"self_dropout": -0.1}, "self_dropout must be a finite number, at least 0"),
    ],
)
def test_bad_extensions_are_rejected(kwargs, message):
    with pytest.raises(ValueError, match=message):
        TransL(triples_factory=reference.build_random_factory(seed=0), **kwargs)


@torch.no_grad()
def test_the_cache_of_head_statistics_is_bounded(monkeypatch):
    monkeypatch.setattr(head_ranking, "_MAX_CACHE_ELEMENTS", 1)
    model = build_random_model("TransL", reference.build_random_factory(seed=0)).eval()
    for triples in enumerate_triples(model)[:, :, 3].unbind(dim=1):
        assert_close(model.score_h(triples[:1, 1:])[0], model.score_hrt(triples)[:, 0], atol=1e-4, rtol=1e-4)
        assert len(model._head_scorer_cache._scorer._statistics) == 1


def test_heads_can_be_ranked_from_several_threads(monkeypatch):
    model = build_random_model("TransL", reference.build_random_factory(seed=0)).eval()
    queries = [torch.tensor([[relation, 3]]).expand(20, 2) for relation in range(2)]
    score_heads = torch.no_grad()(model.score_h)
    expected = list(map(score_heads, queries))
    barrier = threading.Barrier(2, timeout=10)

    def set_and_wait(scorer, name, value):
        """Let both threads write to the cache before either continues."""
        object.__setattr__(scorer, name, value)
        barrier.wait()

    model._head_scorer_cache._scorer._last_table = None, None
    monkeypatch.setattr(head_ranking.HeadScorer, "__setattr__", set_and_wait)
    with ThreadPoolExecutor(2) as executor:
        assert_close(list(executor.map(score_heads, queries)), expected)


def test_too_many_relations_are_rejected_before_w_is_allocated():
    factory = CoreTriplesFactory(torch.tensor([[0, 0, 1]]), 2, num_relations=10**6)
    with pytest.raises(LimitError, match=r"max_relations=4096\. Use TransA"):
        TransL(triples_factory=factory)


def test_the_relation_limit_counts_inverse_relations():
    factory = reference.build_random_factory(seed=0, inverse=True)
    assert TransL(triples_factory=factory, max_relations=8).connection_logits.shape == (9, 8)
    with pytest.raises(LimitError, match="has 8 relations"):
        TransL(triples_factory=factory, max_relations=7)


@pytest.mark.parametrize(
    ("kwargs", "gamma_neg"),
    [
        ({}, 0.1),
        ({"loss": MarginRankingLoss()}, 0.1),
        ({"embedding_dim": 900}, 1),
        ({"loss": "distancemargin"}, 1),
        ({"loss_kwargs": {"gamma_neg": 2}}, 2),
    ],
)
def test_only_the_default_margins_shrink_on_a_small_graph(kwargs, gamma_neg, monkeypatch):
    monkeypatch.setattr(defaults, "_FULL_MARGIN_SIZE", 800)
    factory = reference.build_labelled_factory(["a r b", "b r a"])
    model = TransL(triples_factory=factory, **{"embedding_dim": 4, **kwargs})
    assert model.loss.gamma_neg == pytest.approx(gamma_neg)


def test_the_padding_vector_starts_at_the_scale_of_the_entities():
    factory = reference.build_random_factory(seed=0)
    for kwargs, std in [({}, 0.003), ({"entity_initializer": "normal"}, 1)]:
        model = TransL(triples_factory=factory, padding=5, random_seed=0, **kwargs).reset_parameters_()
        assert model.local_connection.padding.vector.std().item() == pytest.approx(std, rel=0.3)
