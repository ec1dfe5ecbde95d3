"""Recover the constructor arguments of PyKEEN's own models, which do not record them."""

from collections.abc import Callable, Mapping
from operator import attrgetter
from typing import Any

from pykeen import models
from pykeen.losses import Loss
from pykeen.models import Model
from pykeen.regularizers import Regularizer
from pykeen.utils import get_batchnorm_modules
from torch import nn

from ...errors import InputError
from ...labels import validate_labels

type _Getters = dict[str, Callable[[Any], float]]

_DIMENSION: _Getters = {"embedding_dim": lambda model: model.entity_representations[0].shape[0]}
_NORM: _Getters = {"scoring_fct_norm": attrgetter("interaction.p"), "power_norm": attrgetter("interaction.power_norm")}
_BATCH_NORM: _Getters = {"apply_batch_normalization": lambda model: bool(get_batchnorm_modules(model))}
#: ConvE derives the width of an image from these, and raises an error if it is also given.
_CONVE_SHAPES: _Getters = {
    "input_channels": attrgetter("interaction.shape_info.input_channels"),
    "embedding_height": attrgetter("interaction.shape_info.image_height"),
    "output_channels": attrgetter("interaction.shape_info.output_channels"),
    "kernel_height": attrgetter("interaction.shape_info.kernel_height"),
    "kernel_width": attrgetter("interaction.shape_info.kernel_width"),
}

#: The arguments that each model's scores depend on. All are numbers, so none can name a file, a URL or a class.
ARGUMENT_GETTERS: dict[type[Model], _Getters] = {
    models.ComplEx: _DIMENSION,
    models.ConvE: _DIMENSION | _BATCH_NORM | _CONVE_SHAPES,
    models.CP: {
        "rank": lambda model: model.entity_representations[0].shape[0],
        "embedding_dim": lambda model: model.entity_representations[0].shape[1],
    },
    models.DistMA: _DIMENSION,
    models.DistMult: _DIMENSION,
    models.ERMLPE: _DIMENSION | {"hidden_dim": lambda model: model.interaction.mlp[1].out_features},
    models.HolE: _DIMENSION,
    models.ProjE: _DIMENSION,
    models.QuatE: _DIMENSION,
    models.RESCAL: _DIMENSION,
    models.RotatE: _DIMENSION,
    models.SimplE: _DIMENSION,
    models.TransE: _DIMENSION | _NORM,
    models.TransF: _DIMENSION,
    models.TuckER: _DIMENSION | _BATCH_NORM | {"relation_dim": lambda model: model.interaction.core_tensor.shape[1]},
    models.UM: _DIMENSION | _NORM,
}


def get_constructor_arguments(model: Any) -> dict[str, Any]:
    """Return the arguments that a model recorded or, for one of PyKEEN's, that can be read from its modules."""
    if hasattr(model, "arguments"):
        return dict(model.arguments)
    if type(model) not in ARGUMENT_GETTERS:
        raise InputError(f"{type(model).__name__} does not record its arguments. Derive it from RecordsArguments.")
    return {name: get_value(model) for name, get_value in ARGUMENT_GETTERS[type(model)].items()}


def validate_saved_arguments(model_class: type[Model], arguments: Mapping[str, Any]) -> None:
    """For one of PyKEEN's models, reject an argument that saving it would not have written."""
    if model_class in ARGUMENT_GETTERS:
        names = [*ARGUMENT_GETTERS[model_class], "predict_with_sigmoid"]
        validate_labels(f"saved argument of {model_class.__name__}", arguments, names)
        for name, value in arguments.items():
            if not isinstance(value, int | float):
                raise InputError(f"the saved argument {name} must be a number, not {value!r}")


def validate_kernel_size(model: Model) -> None:
    """Reject a ConvE whose kernel exceeds its image, which PyKEEN would detect only in the first step."""
    if not isinstance(model, models.ConvE):
        return
    shape = attrgetter("interaction.shape_info")(model)
    stacked_height = 2 * shape.image_height  # the relation's image is below the head's
    if shape.kernel_height > stacked_height or shape.kernel_width > shape.image_width:
        raise InputError(
            f"ConvE's {shape.kernel_height} x {shape.kernel_width} kernel exceeds the {stacked_height} x "
            f"{shape.image_width} image of embedding_dim={shape.embedding_dim}. Use a square number, such as 64 or 100."
        )


def find_scoring_difference(model: Model, rebuilt: Model) -> str | None:
    """Return the name of a module that would make two models score differently even with equal weights, if any."""
    first, second = (_describe_modules(item) for item in (model, rebuilt))
    return next((name for name in first | second if first.get(name) != second.get(name)), None)


def get_training_only_prefixes(model: Model) -> tuple[str, ...]:
    """Return the names, each with a final dot, of the modules that no prediction depends on."""
    modules = model.named_modules(remove_duplicate=False)
    return tuple(f"{name}." for name, module in modules if isinstance(module, Loss | Regularizer | nn.Dropout))


def _describe_modules(model: Model) -> dict[str, list[Any]]:
    """Return the type and the options of each module that takes part in prediction, by name."""
    options = ("shape", "is_complex", "normalizer", "clamp_score")
    skipped_prefixes = get_training_only_prefixes(model)
    return {
        name: [type(module), *(getattr(module, option, None) for option in options)]
        for name, module in model.named_modules()
        if not f"{name}.".startswith(skipped_prefixes)
    }
