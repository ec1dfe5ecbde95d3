"""Combine the arguments of ``train`` with a config file and with the model's defaults."""

from collections.abc import Mapping
from typing import Any

import torch
from pykeen.triples import CoreTriplesFactory

from ...errors import InputError
from ...evaluation import Contrast
from ...labels import validate_labels
from ...models.factorization.arguments import ARGUMENT_GETTERS
from ...models.registry import get_model_class
from ...persistence.serialization import validate_arguments_suffice, validate_savable
from ...training.config import Config, get_default_config, merge_configs, pin_batch_size, validate_config
from ...training.trainer import build_model

_DEFAULT_MODEL = "TransL"
_DEFAULTS = {"random_seed": 0, "epochs": 100}
#: The components of a config file that ``train`` replaces with its own data, early stopping and evaluation.
_REPLACED_COMPONENTS = ("dataset", "evaluator", "evaluation", "stopper", "filter_validation_when_testing")


def build_training_config(config_file: Mapping[str, Any], options: Config, pipeline_kwargs: Config) -> Config:
    """Merge the model's defaults, the ``pipeline`` of ``config_file``, and the caller's arguments.

    :param options: The named arguments of ``train``, in the form of a config. ``None`` means that one was not given.
    """
    if "lr" in options["optimizer_kwargs"] and "lr" in pipeline_kwargs.get("optimizer_kwargs", {}):
        raise InputError("The learning rate is set both directly and as optimizer.lr. Give one of the two.")
    if options["epochs"] is not None and "num_epochs" in pipeline_kwargs.get("training_kwargs", {}):
        raise InputError("The epochs are set both directly and as training.num_epochs. Give one of the two.")
    overrides = merge_configs(pipeline_kwargs, {key: value for key, value in options.items() if value is not None})
    for key in filter(_is_replaced, overrides):
        raise InputError(f"train has its own {key.removesuffix('_kwargs')}, so {key} would have no effect. Remove it.")

    file_config = {key: value for key, value in config_file.get("pipeline", {}).items() if not _is_replaced(key)}
    if "random_seed" in overrides:  # tune also writes the seed among the model's arguments
        file_config = merge_configs(file_config, {"model_kwargs": {"random_seed": overrides["random_seed"]}})
    model_class = get_model_class(overrides.get("model") or file_config.get("model") or _DEFAULT_MODEL)
    if get_model_class(file_config.get("model", model_class)) is not model_class:
        raise InputError(f"The config is for {file_config['model']}, not {model_class.__name__}. Give one of the two.")
    validate_savable(model_class)
    config = merge_configs(get_default_config(model_class), _DEFAULTS, file_config, overrides, {"model": model_class})
    validate_config(config)
    return pin_batch_size(config) if "batch_size" in overrides.get("training_kwargs", {}) else config


def validate_savable_config(config: Config, training: CoreTriplesFactory) -> None:
    """Reject, before any training, a model class or an argument of one of PyKEEN's models that saving would reject."""
    model_class = get_model_class(config["model"])
    validate_savable(model_class)
    if model_class in ARGUMENT_GETTERS:
        validate_arguments_suffice(build_model(config, training, device="cpu"))


def validate_savable_arguments(model: str, model_kwargs: Mapping[str, Any]) -> None:
    """Apply :func:`validate_savable_config` to the model's defaults and ``model_kwargs``, before data is loaded."""
    config = merge_configs(get_default_config(get_model_class(model)), {"model": model, "model_kwargs": model_kwargs})
    smallest_graph = CoreTriplesFactory.create(torch.tensor([[0, 0, 1]]), create_inverse_triples=True)
    validate_savable_config(config, smallest_graph)


def build_contrast(training: CoreTriplesFactory, options: Mapping[str, Any] | None) -> Contrast | None:
    """Return the :class:`Contrast` that the ``contrast`` object of a config file describes, if it has one."""
    if options is None:
        return None
    validate_labels("contrast key", options, ("temperature", "sides"))
    arguments: dict[str, Any] = {"temperature": None, **options}  # a missing temperature gets an InputError too
    return Contrast(training, **arguments)


def get_dataset_kwargs(config_file: Mapping[str, Any]) -> dict[str, Any]:
    """Return the arguments of :class:`TripleDataset` under which the hyperparameters in ``config_file`` were chosen."""
    pipeline = config_file.get("pipeline", {})
    if "dataset" in pipeline:
        return {"create_inverse_triples": pipeline.get("dataset_kwargs", {}).get("create_inverse_triples", False)}
    return {"create_inverse_triples": True, **config_file.get("metadata", {}).get("dataset_kwargs", {})}


def _is_replaced(key: str) -> bool:
    return key.removesuffix("_kwargs") in _REPLACED_COMPONENTS
