"""Convert models, classifiers and triples factories to plain data and tensors, and back."""

import random
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from pykeen.models import Model
from pykeen.triples import KGInfo, TriplesFactory
from pykeen.utils import NoRandomSeedNecessary
from torch import Tensor

from ..datasets import GroupTriplesFactory
from ..errors import InputError
from ..evaluation.classification import TripleClassifier
from ..evaluation.contrast import Contrast
from ..evaluation.thresholds import Calibration, DecisionRule
from ..labels import get_by_label
from ..models.adapters import get_legacy_arguments
from ..models.factorization.arguments import (
    ARGUMENT_GETTERS,
    find_scoring_difference,
    get_constructor_arguments,
    get_training_only_prefixes,
    validate_saved_arguments,
)
from ..models.protocols import RerankingModel
from ..models.registry import get_savable_models
from ..models.reranker import Reranker
from .migrations import migrate_arguments, migrate_weights


def validate_savable(model_class: type[Model]) -> None:
    """Raise an error unless ``model_class`` is in the registry, the only classes that a saved model can name."""
    registered = get_savable_models()
    if registered.get(model_class.__name__) is not model_class:
        raise InputError(
            f"A {model_class.__name__} cannot be saved in this format. Use one of {', '.join(sorted(registered))}, "
            "or register the class as an entry point."
        )


def serialize_model(model: Model) -> dict[str, Any]:
    """Return the name of the model's class, and the constructor arguments that its scores depend on."""
    if isinstance(model, RerankingModel):
        base = serialize_model(model.get_base_model())
        return {"name": Reranker.__name__, "arguments": get_constructor_arguments(model), "base": base}
    validate_savable(type(model))
    validate_arguments_suffice(model)
    arguments = get_constructor_arguments(model)
    if arguments.get("random_seed") is NoRandomSeedNecessary:
        del arguments["random_seed"]
    if model.predict_with_sigmoid:
        arguments["predict_with_sigmoid"] = True
    return {"name": type(model).__name__, "arguments": arguments}


def validate_arguments_suffice(model: Model) -> None:
    """Reject one of PyKEEN's models if it has an option, such as a normaliser, that loading would not restore."""
    if type(model) not in ARGUMENT_GETTERS:
        return
    smallest_graph = KGInfo(num_entities=1, num_relations=1, create_inverse_triples=True)
    arguments = {"random_seed": NoRandomSeedNecessary, **get_constructor_arguments(model)}
    with _preserve_random_state():
        rebuilt = type(model)(triples_factory=smallest_graph, **arguments)
    if name := find_scoring_difference(model, rebuilt):
        raise InputError(
            f"This {type(model).__name__} cannot be saved in this format, since its {name} has an option that would "
            "be lost. Keep PyKEEN's default normalisers, activations and score range."
        )


def get_model_weights(model: Model) -> dict[str, Tensor]:
    """Return the ``state_dict`` without the entries of the loss and the regularisers, which no score depends on."""
    skipped_prefixes = get_training_only_prefixes(model)
    return {name: tensor for name, tensor in model.state_dict().items() if not name.startswith(skipped_prefixes)}


def deserialize_model(state: Mapping[str, Any], weights: Mapping[str, Tensor], factory: TriplesFactory) -> Model:
    """Invert :func:`serialize_model` and :func:`get_model_weights`."""
    weights = migrate_weights(weights)
    with _preserve_random_state():
        model = _construct_model(state, factory)
    if isinstance(model, RerankingModel):
        weights = model.migrate_weights(weights)
    if mismatched_keys := get_model_weights(model).keys() ^ weights.keys():
        raise InputError(f"the weights and the model differ in {', '.join(sorted(mismatched_keys))}")
    model.load_state_dict(weights, strict=False)
    return model.eval()


def _construct_model(state: Mapping[str, Any], factory: TriplesFactory) -> Model:
    if state["name"] == Reranker.__name__:
        return Reranker(_construct_model(state["base"], factory), factory, **state["arguments"])
    model_class = get_by_label("model", state["name"], get_savable_models())
    validate_saved_arguments(model_class, state["arguments"])
    # A constructor argument that is newer than the saved model gets the value that preserves its scores.
    defaults = {"random_seed": NoRandomSeedNecessary, **get_legacy_arguments(model_class)}
    return model_class(triples_factory=factory, **(defaults | migrate_arguments(model_class, state["arguments"])))


@contextmanager
def _preserve_random_state() -> Iterator[None]:
    """Restore the global random generators, which a model's constructor seeds and advances."""
    python_state = random.getstate()
    numpy_state = np.random.get_state()  # noqa: NPY002
    try:
        with torch.random.fork_rng(range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)):
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002


def serialize_classifier(classifier: TripleClassifier) -> dict[str, Any]:
    """Return the thresholds, the calibration and the contrast of a fitted classifier."""
    contrast = classifier.contrast
    return {
        "thresholds": classifier.rule.thresholds.tolist(),
        **classifier.rule.calibration._asdict(),
        "contrast": contrast and {"temperature": contrast.temperature, "sides": contrast.sides},
    }


def deserialize_classifier(state: Mapping[str, Any], model: Model, factory: TriplesFactory) -> TripleClassifier:
    """Invert :func:`serialize_classifier`."""
    calibration = Calibration(tuple(state["slopes"]), tuple(state["reaches"]))
    contrast = Contrast(factory, **state["contrast"]) if state.get("contrast") else None
    return TripleClassifier(model, DecisionRule(np.array(state["thresholds"]), calibration), contrast=contrast)


def serialize_graph(factory: TriplesFactory) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """Return a factory's labels and group schema, and its tensors."""
    state: dict[str, Any] = {
        "inverse_triples": bool(factory.create_inverse_triples),
        "entities": {label: int(index) for label, index in factory.entity_to_id.items()},
        "relations": {label: int(index) for label, index in factory.relation_to_id.items()},
    }
    tensors = {"triples": factory.mapped_triples}
    if isinstance(factory, GroupTriplesFactory):
        state["groups"], group_tensors = factory.get_group_state()
        tensors |= group_tensors
    return state, tensors


def deserialize_graph(state: Mapping[str, Any], tensors: Mapping[str, Tensor]) -> TriplesFactory:
    """Invert :func:`serialize_graph`."""
    arguments = {
        "mapped_triples": tensors["triples"],
        "entity_to_id": state["entities"],
        "relation_to_id": state["relations"],
        "create_inverse_triples": state["inverse_triples"],
    }
    if "groups" not in state:
        return TriplesFactory(**arguments)
    return GroupTriplesFactory(**arguments, **GroupTriplesFactory.parse_group_state(state["groups"], tensors))
