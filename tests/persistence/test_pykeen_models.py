"""Saving and loading PyKEEN's own models."""

import pytest
import torch

from pykeen_group import TrainedModel, load, save
from pykeen_group.models.factorization.arguments import ARGUMENT_GETTERS
from pykeen_group.persistence.directory import read_parts, write_parts
from support.examples import build_random_model
from support.reference import build_random_factory

OPTIONS = {
    "ConvE": {"embedding_dim": 24, "input_channels": 2, "embedding_width": 4, "kernel_height": 2, "output_channels": 3},
    "CP": {"rank": 2},
    "DistMult": {"entity_representations_kwargs": {"dropout": 0.5}, "predict_with_sigmoid": True},
    "ERMLPE": {"hidden_dim": 5},
    "TuckER": {"relation_dim": 3, "apply_batch_normalization": False},
    "UM": {"scoring_fct_norm": 2, "power_norm": True},
}


def build_trained_model(name, **options):
    factory = build_random_factory(0, inverse=True)
    return TrainedModel(build_random_model(name, factory, loss="marginranking", **options), factory)


@pytest.mark.parametrize("name", [model_class.__name__ for model_class in ARGUMENT_GETTERS])
def test_a_loaded_model_has_the_same_scores(name, tmp_path):
    trained = build_trained_model(name, **OPTIONS.get(name, {}))
    triples = trained.triples_factory.mapped_triples
    trained.model.train().score_hrt(triples)  # updates the statistics of batch normalisation
    save(trained, tmp_path)
    assert torch.equal(load(tmp_path).model.predict_hrt(triples), trained.model.predict_hrt(triples))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("DistMult", {"entity_representations_kwargs": {"normalizer": "normalize"}}),
        ("QuatE", {"relation_normalizer": None}),
        ("ProjE", {"inner_non_linearity": "relu"}),
        ("SimplE", {"clamp_score": 1.0}),
    ],
)
def test_an_option_that_loading_would_lose_is_rejected(name, options, tmp_path):
    with pytest.raises(ValueError, match="option that would be lost"):
        save(build_trained_model(name, **options), tmp_path)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"entity_representations_kwargs": {}}, "Unknown saved argument"), ({"embedding_dim": "6"}, "must be a number")],
)
def test_loading_passes_only_known_numbers_to_a_constructor(arguments, message, tmp_path):
    save(build_trained_model("DistMult"), tmp_path)
    parts = read_parts(tmp_path)
    parts["model.json"]["arguments"] |= arguments
    write_parts(tmp_path, parts)
    with pytest.raises(ValueError, match=message):
        load(tmp_path)
