"""Convert the constructor arguments and weights of a model in format version 1. Current ones are left unchanged."""

from collections.abc import Mapping
from typing import Any

from torch import Tensor

from ..models.arguments import collect_parameter_defaults

_RENAMED_WEIGHTS = {"transform.stretches": "transform.scales", "transform.turns": "transform.angles"}


def migrate_arguments(model_class: type, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Replace each flag by its truth value. Version 1 accepted any value, and trained with ``"false"`` as true."""
    defaults = collect_parameter_defaults(model_class)
    return {name: bool(value) if isinstance(defaults.get(name), bool) else value for name, value in arguments.items()}


def migrate_weights(weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Return a saved ``state_dict`` under the current keys."""
    return {_RENAMED_WEIGHTS.get(key, key): tensor for key, tensor in weights.items()}
