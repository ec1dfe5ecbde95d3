"""Small models and graphs that many tests share."""

from functools import cache

import pytest
import torch
from pykeen.models import model_resolver
from pykeen.pipeline import pipeline
from pykeen.triples import TriplesFactory

from pykeen_group import SimulatedCollaboration
from pykeen_group.datasets.events import build_event_graph
from pykeen_group.datasets.group_dataset import build_training_factory

#: The translation models. GTransL has no tables of embeddings, and scores links between groups alone.
MODELS = ["TransL", "TransA", "GTransA"]
EXTENDED = {"scale": True, "rotation": True, "path_terms": True, "padding": 6}
WITH_EXTENSIONS = [*((name, {}) for name in MODELS), ("TransL", EXTENDED)]
TINY = {"num_researchers": 30, "num_institutions": 10, "num_papers": 40, "num_years": 6}
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU"))]


@cache
def build_tiny_dataset(inverse=False):
    return SimulatedCollaboration(create_inverse_triples=inverse, **TINY)


def build_whole_graph(network, **kwargs):
    return build_training_factory(build_event_graph(network, **kwargs))


def renumber_factory(factory):
    """Return the same labelled triples, with the entity and relation ids in reverse order."""
    entity_to_id, relation_to_id = (
        {label: len(ids) - 1 - index for label, index in ids.items()}
        for ids in (factory.entity_to_id, factory.relation_to_id)
    )
    last_ids = torch.tensor([len(entity_to_id), len(relation_to_id), len(entity_to_id)]) - 1
    return TriplesFactory(last_ids - factory.mapped_triples, entity_to_id, relation_to_id)


def build_random_model(name, factory, **kwargs):
    """Build a model on `reference.build_random_factory`, with parameters far from their starting values."""
    if name == "TransL":
        kwargs = {"dropout": 0, **kwargs}
    if name == "GTransA":
        kwargs = {"member_relation": "in", "target_relation": "link", **kwargs}
    model = model_resolver.make(name, triples_factory=factory, **{"embedding_dim": 6, "random_seed": 0, **kwargs})
    for name, parameter in model.named_parameters():
        parameter.data.normal_(std=0.1 if name.startswith("transform") else 1)
    return model


def train(model, inverse=False, epochs=2, model_kwargs=None, **kwargs):
    defaults = {
        "dataset": build_tiny_dataset(inverse),
        "random_seed": 0,
        "device": "cpu",
        "optimizer_kwargs": {"lr": 0.02},
    }
    small = {"embedding_dim": 8, "num_steps": 30}.items()
    model_kwargs = {key: size for key, size in small if key in model_resolver.signature(model).parameters} | (
        model_kwargs or {}
    )
    return pipeline(model=model, model_kwargs=model_kwargs, epochs=epochs, use_tqdm=False, **{**defaults, **kwargs})
