"""TransL's explanations, against the formula on a graph without the explained triple."""

import pytest
import torch
from torch.testing import assert_close

from pykeen_group.models.protocols import NEW_ENTITY
from pykeen_group.models.transl import paths
from support import reference
from support.examples import EXTENDED, build_random_model

LINKS = torch.tensor([[NEW_ENTITY, 0, 3], [NEW_ENTITY, 2, 4], [5, 3, NEW_ENTITY]])


@pytest.mark.parametrize("max_degree", [3, 128])
@pytest.mark.parametrize("options", [{}, {"link_terms": True, "predict_with_sigmoid": True}, EXTENDED])
@torch.no_grad()
def test_an_explanation_has_the_scores_of_the_model(options, max_degree, monkeypatch):
    monkeypatch.setattr(paths, "MAX_DEGREE", max_degree)  # at 3, some heads are hubs and some are not
    model = build_random_model("TransL", reference.build_random_factory(seed=0), **options).double()
    for head in range(model.num_entities):
        expected = model.predict_t(torch.tensor([[head, 2]]))[0]
        assert_close(model.explain_query(head, 2).score_tails(), expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("inverse", [False, True])
@pytest.mark.parametrize("tail", ["a", "c"])
@torch.no_grad()
def test_effects_are_exact_for_paths_that_return_to_the_head(tail, inverse):
    triples = ["a r b", "a s b", "b r a", "b s c", "a r c"]
    factory = reference.build_labelled_factory(triples, create_inverse_triples=inverse)
    model = build_random_model("TransL", factory, **EXTENDED).double().eval()
    graph = reference.get_edges(factory)
    query = (0, 0, factory.entity_to_id[tail])
    explanation = model.explain_query(*query[:2])
    score = reference.compute_transl_score(model, graph, *query)
    expected = []
    for relation, entity in zip(explanation.relations[:-1].tolist(), explanation.entities[:-1].tolist(), strict=True):
        removed = {(0, relation, entity), (entity, relation ^ 1, 0)} if inverse else {(0, relation, entity)}
        expected.append(score - reference.compute_transl_score(model, graph - removed, *query))
    assert_close(explanation.compute_effects(query[2])[:-1], torch.stack(expected))


def test_a_head_without_neighbours_has_the_effect_zero():
    model = build_random_model("TransL", reference.build_labelled_factory(["a r b"]), path_terms=True)
    assert model.explain_query(1, 0).compute_effects(0).tolist() == [0]


@pytest.mark.parametrize(("head", "links"), [(0, None), (17, None), (NEW_ENTITY, LINKS)])
@torch.no_grad()
def test_padding_replaces_a_removed_neighbour(head, links):
    model = build_random_model("TransL", reference.build_random_factory(seed=0), padding=12).double()
    padding = model.local_connection.padding
    entities, relations = reference.get_embeddings(model)
    explanation = model.explain_query(head, 2, links)
    entries = list(zip(explanation.logits, explanation.vectors, strict=True))

    def compute_weights_and_score(entries):
        padded = entries + [(padding.logit[0, 0], padding.vector[0])] * (12 - len(entries))
        logits, vectors = map(torch.stack, zip(*padded, strict=True))
        weights = logits.softmax(dim=0)
        return weights[: len(entries)], -(weights @ vectors + relations[2] - entities[1]).norm()

    weights, score = compute_weights_and_score(entries)
    reduced_scores = [compute_weights_and_score(entries[:i] + entries[i + 1 :])[1] for i in range(len(entries))]
    assert weights.sum() < 1
    assert_close(explanation.compute_weights(), weights)
    assert_close(explanation.score_tails()[1], score)
    assert_close(explanation.compute_effects(1), score - torch.stack(reduced_scores))


def test_training_mode_applies_no_dropout():
    model = build_random_model("TransL", reference.build_random_factory(seed=0), dropout=0.5, self_dropout=0.9)
    for head, links in [(0, None), (NEW_ENTITY, LINKS)]:
        expected = model.eval().explain_query(head, 0, links)
        expected_values = [expected.score_tails(), expected.compute_effects(1)]
        actual = model.train().explain_query(head, 0, links)
        assert_close([actual.score_tails(), actual.compute_effects(1)], expected_values, atol=0, rtol=0)
        assert model.training


def test_mps_gets_no_float64(monkeypatch):
    """MPS is simulated: the tensors stay on the CPU, and only the model's reported device changes."""
    model = build_random_model("TransL", reference.build_random_factory(seed=0), **EXTENDED)
    expected = model.explain_query(0, 0)
    monkeypatch.setattr(type(model), "device", torch.device("mps"))
    actual = type(expected)(model, 0, expected.entities, expected.relations, expected.vectors.float())
    assert_close(actual.compute_effects(1), expected.compute_effects(1).float(), atol=1e-4, rtol=0)
    assert_close(actual.score_tails(), expected.score_tails().float(), atol=1e-4, rtol=0)
