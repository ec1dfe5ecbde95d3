"""Write a model with everything that its predictions depend on, and read it back."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from pykeen.models import Model
from pykeen.triples import TriplesFactory
from pykeen.typing import DeviceHint
from torch import Tensor

from ..devices import choose_device, is_out_of_memory
from ..errors import InputError
from ..evaluation.classification import TripleClassifier
from .directory import read_parts, write_parts
from .serialization import (
    deserialize_classifier,
    deserialize_graph,
    deserialize_model,
    get_model_weights,
    serialize_classifier,
    serialize_graph,
    serialize_model,
)

#: The optional tensors of ``graph.safetensors``.
GIVEN_TRIPLE_NAMES = ("held_out", "training_negatives", "held_out_negatives")


class SavedModel(NamedTuple):
    """The content of a model directory."""

    model: Model
    triples_factory: TriplesFactory
    #: A workflow's own data, in the types of JSON.
    extras: dict[str, Any]
    classifier: TripleClassifier | None
    #: The input's triples that the factory lacks, each of shape ``(n, 3)``, by a name in :data:`GIVEN_TRIPLE_NAMES`.
    given_triples: Mapping[str, Tensor]


def write_model(saved: SavedModel, directory: str | os.PathLike[str], *, overwrite: bool = False) -> None:
    """Replace the model in ``directory`` atomically. ``overwrite`` allows replacing a model of another type."""
    graph, graph_tensors = serialize_graph(saved.triples_factory)
    parts = {
        "model.json": serialize_model(saved.model),
        "model.safetensors": get_model_weights(saved.model),
        "graph.json": graph,
        "graph.safetensors": {**graph_tensors, **saved.given_triples},
        "extras.json": saved.extras,
    }
    if saved.classifier is not None:
        parts["classifier.json"] = serialize_classifier(saved.classifier)
        if saved.classifier.scorer is not None:
            parts["classifier.safetensors"] = saved.classifier.scorer.get_weights()
    write_parts(directory, parts, overwrite=overwrite)


def read_model(directory: str | os.PathLike[str], *, device: DeviceHint = "cpu") -> SavedModel:
    """Read what :func:`write_model` wrote, and move the model to ``device``. Nothing is unpickled or executed."""
    parts = read_parts(directory)
    try:
        saved = _deserialize_parts(parts)
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        if is_out_of_memory(error):
            raise
        cause = f"{error} is missing" if isinstance(error, KeyError) else " ".join(str(error).split())
        raise InputError(
            f"{directory}: its files do not make a model ({cause}). Upgrade pykeen-group, or save the model again."
        ) from error
    saved.model.to(choose_device(device))
    return saved


def _deserialize_parts(parts: Mapping[str, Any]) -> SavedModel:
    graph_tensors = parts["graph.safetensors"]
    factory = deserialize_graph(parts["graph.json"], graph_tensors)
    model = deserialize_model(parts["model.json"], parts["model.safetensors"], factory)
    classifier = deserialize_classifier(state, model, factory) if (state := parts.get("classifier.json")) else None
    if classifier is not None and classifier.scorer is not None:
        classifier.scorer.set_weights(parts["classifier.safetensors"])
    given_triples = {name: graph_tensors[name] for name in GIVEN_TRIPLE_NAMES if name in graph_tensors}
    return SavedModel(model, factory, parts["extras.json"], classifier, given_triples)
