"""Training configs: their defaults, how they are merged, and which are valid.

A config is a dictionary of the keywords of PyKEEN's ``pipeline()``. A component such as ``loss`` has its name under
that key, and its arguments under ``loss_kwargs``.
"""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

from class_resolver import Resolver
from class_resolver.contrib.torch import lr_scheduler_resolver, optimizer_resolver
from pykeen.losses import loss_resolver
from pykeen.models import Model
from pykeen.regularizers import regularizer_resolver
from pykeen.training import training_loop_resolver

from ..errors import InputError
from ..labels import validate_labels
from ..models.arguments import collect_parameter_defaults
from .components import get_component_class
from .pykeen_configs import PYKEEN_CONFIGS

type Config = dict[str, Any]

#: The components that are absent unless a config names them.
_OPTIONAL_COMPONENTS = ("lr_scheduler", "regularizer", "stopper")
_COMPONENTS = ("model", "loss", "optimizer", "training_loop", "negative_sampler", "evaluator", *_OPTIONAL_COMPONENTS)
CONFIG_KEYS = (*_COMPONENTS, *(f"{name}_kwargs" for name in (*_COMPONENTS, "training", "evaluation")), "random_seed")
#: The components whose arguments do not carry over to a replacement.
_RESOLVERS: dict[str, Resolver[Any]] = {
    "loss": loss_resolver,
    "regularizer": regularizer_resolver,
    "optimizer": optimizer_resolver,
    "lr_scheduler": lr_scheduler_resolver,
    "training_loop": training_loop_resolver,
}

_DEFAULT_CONFIG: Config = {"loss": "crossentropy", "training_loop": "sharednegatives", "evaluator": "indexed"}
_TRANSA_CONFIG: Config = {"loss": "adaptivemargin", "optimizer_kwargs": {"lr": 0.01}}
#: What differs from the default config, by model name.
_MODEL_CONFIGS: dict[str, Config] = {
    "TransA": _TRANSA_CONFIG,
    "GTransA": _TRANSA_CONFIG,
    "TransE": {
        "model_kwargs": {"embedding_dim": 100, "scoring_fct_norm": 2},
        "optimizer_kwargs": {"lr": 0.01},
        "training_loop_kwargs": {"temperature": 0.1},
    },
}


def get_default_config(model_class: type[Model], *, use_current_defaults: bool = True) -> Config:
    """Return the config with which the workflows train ``model_class`` on triples.

    :param use_current_defaults: Whether to apply :data:`PYKEEN_CONFIGS`, which a study of an earlier release did not.
    """
    configs = _MODEL_CONFIGS | (PYKEEN_CONFIGS if use_current_defaults else {})
    return merge_configs(_DEFAULT_CONFIG, {"model": model_class}, configs.get(model_class.__name__, {}))


def merge_configs(*configs: Mapping[str, Any]) -> Config:
    """Return a config in which each of ``configs`` overrides the earlier ones, argument by argument.

    A config that replaces a component also discards that component's earlier arguments. A schedule that ends with the
    last epoch follows a change of ``num_epochs``. Replacing a regulariser with ``None`` disables regularisation.
    """
    merged: Config = {}
    for config in map(_normalize_config, configs):
        schedule = merged.get("lr_scheduler_kwargs", {})
        if "total_iters" in schedule and schedule["total_iters"] == get_num_epochs(merged):
            schedule["total_iters"] = get_num_epochs(config) or schedule["total_iters"]
        if merged.get("regularizer") and config.get("regularizer", "") is None:
            config["regularizer"] = "no"  # to PyKEEN, None means the model's own regulariser
        for name, resolver in _RESOLVERS.items():
            if name in config and merged.get(name) and not _is_same_component(resolver, merged[name], config[name]):
                merged.pop(f"{name}_kwargs", None)
                if name == "loss":  # the loop's temperature is an argument of the loss
                    merged.get("training_loop_kwargs", {}).pop("temperature", None)
        for key, value in config.items():
            merged[key] = {**merged.get(key, {}), **(value or {})} if key.endswith("_kwargs") else value
    return merged


def pin_batch_size(config: Mapping[str, Any]) -> Config:
    """Return ``config`` with its batch size kept even if it is 256, which the loop takes for PyKEEN's default."""
    loop_class = get_component_class(training_loop_resolver, "training_loop", config.get("training_loop"))
    has_option = "choose_batch_size" in collect_parameter_defaults(loop_class)
    return merge_configs({"training_loop_kwargs": {"choose_batch_size": False}} if has_option else {}, config)


def get_num_epochs(config: Mapping[str, Any]) -> int | None:
    """Return the number of epochs that ``config`` sets, if any."""
    return (config.get("training_kwargs") or {}).get("num_epochs")


def validate_config(config: Mapping[str, Any]) -> None:
    """Raise an :class:`InputError` for an entry of ``config`` that is invalid, or that would have no effect."""
    validate_labels("config key", config, CONFIG_KEYS)
    seed = config.get("random_seed", 0)
    if not (isinstance(seed, Integral) and 0 <= int(seed) < 2**32):
        raise InputError(f"The seed must be an integer from 0 to 2^32 - 1, not {seed!r}.")
    for name in _OPTIONAL_COMPONENTS:
        if config.get(f"{name}_kwargs") and not config.get(name):
            raise InputError(f"{name}_kwargs has no effect without a {name}. Name one, or remove its arguments.")
    for name in ("num_epochs", "batch_size", "sub_batch_size"):
        value = config.get("training_kwargs", {}).get(name)
        if value is not None and not (isinstance(value, Integral) and int(value) > 0):
            raise InputError(f"{name} must be an integer above 0, not {value!r}.")
    learning_rate = config.get("optimizer_kwargs", {}).get("lr", 1)
    if isinstance(learning_rate, str | list | None) or not learning_rate > 0:
        raise InputError(f"The learning rate must be a number above 0, not {learning_rate!r}.")
    num_epochs = get_num_epochs(config) or 0
    total_iters = config.get("lr_scheduler_kwargs", {}).get("total_iters", num_epochs)
    if "polynomial" in str(config.get("lr_scheduler")).lower() and total_iters < num_epochs:
        raise InputError(
            f"The learning rate reaches 0 after {total_iters} of {num_epochs} epochs. Set total_iters to num_epochs."
        )


def _normalize_config(config: Mapping[str, Any]) -> Config:
    """Move the entries that ``pipeline()`` accepts under two keys to one of them."""
    normalized = dict(config)
    for key, value in config.items():
        if key.endswith("_kwargs") and not isinstance(value, Mapping | None):
            raise InputError(f"{key} must map the names of arguments to their values, not {value!r}.")
    if (epochs := normalized.pop("epochs", None)) is not None:
        if get_num_epochs(config) not in (None, epochs):
            raise InputError("The epochs are set both directly and as training.num_epochs. Give one of the two.")
        normalized["training_kwargs"] = {**(config.get("training_kwargs") or {}), "num_epochs": epochs}
    if config.get("model_kwargs"):
        normalized["model_kwargs"] = model_kwargs = dict(config["model_kwargs"])
        for key in model_kwargs.keys() & {"loss", "loss_kwargs", "regularizer", "regularizer_kwargs"}:
            normalized[key] = model_kwargs.pop(key)
    return normalized


def _is_same_component(resolver: Resolver[Any], first: Any, second: Any) -> bool:
    first_name, second_name = (resolver.normalize(getattr(hint, "__name__", str(hint))) for hint in (first, second))
    return first_name == second_name
