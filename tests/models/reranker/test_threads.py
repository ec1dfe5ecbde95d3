"""The reranker computes its batches, and trains its networks, in threads."""

import threading

import pytest
import torch
from pykeen.models import DistMult, ERModel, model_resolver
from pykeen.nn import Embedding, LowRankRepresentation
from torch.nn.modules.module import register_module_forward_hook

from pykeen_group import Reranker, TransL, TripleClassifier
from pykeen_group.datasets.triples import TripleDataset
from pykeen_group.models.adapters import supports_concurrent_scoring
from pykeen_group.models.reranker import ensemble, features
from support.examples import MODELS, build_tiny_dataset
from support.people import PEOPLE
from support.reranking import fit_people_reranker
from support.threads import use_cores


def compute_all_scores(name):
    model, data = fit_people_reranker(name, inverse=False)
    triples = data.testing.mapped_triples
    return {
        "tails": model.predict_t(triples[:, :2]),
        "heads": model.predict_h(triples[:, 1:]),
        "out_of_fold": model.predict_out_of_fold(data.validation.mapped_triples, "head"),
        "inductive": model.inductive_scorer.state_dict(),
        "classifier": TripleClassifier(model).fit(data.validation, known=data.training).score(triples),
    }


@pytest.mark.parametrize("name", ["TransL", "DistMult"])
def test_threads_change_no_score(name, monkeypatch):
    monkeypatch.setattr(features, "_MAX_BATCH_SIZE", 16)
    expected = compute_all_scores(name)
    monkeypatch.setattr(ensemble, "_STEPS_PER_TASK", 7)
    with use_cores(2):
        torch.testing.assert_close(compute_all_scores(name), expected, atol=1e-3, rtol=0)


@pytest.mark.parametrize("name", [*MODELS, "DistMult", "RotatE"])
def test_built_in_models_are_scored_concurrently(name):
    assert supports_concurrent_scoring(
        model_resolver.make(name, triples_factory=build_tiny_dataset().training, random_seed=0)
    )


def test_unknown_code_is_not_scored_concurrently():
    class CustomTransL(TransL):
        pass

    class CustomEmbedding(Embedding):
        pass

    arguments = {"triples_factory": build_tiny_dataset().training, "random_seed": 0}
    assert not supports_concurrent_scoring(CustomTransL(**arguments))
    model = DistMult(entity_representations_kwargs={"normalizer": lambda vectors: vectors}, **arguments)
    assert not supports_concurrent_scoring(model)
    for representation, expected in ((Embedding, True), (CustomEmbedding, False), (LowRankRepresentation, False)):
        model = ERModel(
            interaction="distmult",
            entity_representations=representation,
            entity_representations_kwargs={"shape": 4},
            relation_representations_kwargs={"shape": 4},
            **arguments,
        )
        assert supports_concurrent_scoring(model) is expected


@pytest.mark.parametrize("is_global", [False, True])
def test_a_hook_that_is_added_later_is_called_from_one_thread(is_global):
    data = TripleDataset(PEOPLE)
    model = Reranker(DistMult(triples_factory=data.training, random_seed=0), data.training)
    calling_threads = set()
    register_hook = register_module_forward_hook if is_global else model.entity_representations[0].register_forward_hook
    with register_hook(lambda *_: calling_threads.add(threading.current_thread())), use_cores(2):
        model.predict_t(data.testing.mapped_triples[:, :2])
    assert calling_threads == {threading.current_thread()}


def test_autocast_changes_no_score():
    data = TripleDataset(PEOPLE)
    model = Reranker(DistMult(triples_factory=data.training, random_seed=0), data.training)
    queries = data.testing.mapped_triples[:, :2]
    with torch.autocast("cpu"):
        scores = model.predict_t(queries)
    assert torch.equal(scores, model.predict_t(queries))


def test_inference_mode_changes_no_fitted_score():
    data = TripleDataset(PEOPLE)
    base = DistMult(triples_factory=data.training, random_seed=0)

    def fit_and_score():
        model = Reranker(base, data.training).fit(data.validation)
        return TripleClassifier(model).fit(data.validation, known=data.training).score(data.testing.mapped_triples)

    expected = fit_and_score()
    with torch.inference_mode():
        torch.testing.assert_close(fit_and_score(), expected)
