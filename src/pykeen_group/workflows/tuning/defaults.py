"""The default search space and fixed hyperparameters of a study."""

from collections.abc import Mapping
from typing import Any

from pykeen.losses import CrossEntropyLoss, loss_resolver
from pykeen.models import Model

from ...errors import InputError
from ...models.adapters import get_previous_defaults
from ...models.arguments import collect_parameter_defaults
from ...models.group_ranker import GroupRanker
from ...nn import AdaptiveMarginLoss
from ...training.components import get_component_class
from ...training.config import get_default_config, get_num_epochs, merge_configs, pin_batch_size
from ...training.options import PYKEEN_BATCH_SIZE

_DEFAULT_EPOCHS = 30
#: PyKEEN's own range is uniform, so nine draws in ten would be above 0.01.
_LEARNING_RATE_RANGE = {"type": float, "low": 0.0003, "high": 0.1, "log": True}
#: The hyperparameters that only the adaptive margin loss reads.
_MARGIN_HYPERPARAMETERS = ("mu", "min_margin")
#: These keep the value of the default config although PyKEEN has a range. TuckER's needs a matrix for each query.
_UNSEARCHED = {"dropout_1"}


def add_defaults(
    model_class: type[Model], options: Mapping[str, Any], *, has_groups: bool, seed: int, use_current_defaults: bool
) -> dict[str, Any]:
    """Complete the keywords of ``hpo_pipeline``. A value or a range in ``options`` replaces a default.

    :param use_current_defaults: As for :func:`get_default_config`.
    """
    defaults = get_default_config(model_class, use_current_defaults=use_current_defaults)
    searched_by_default = {"model_kwargs": model_class.hpo_default.keys() - _UNSEARCHED, "optimizer_kwargs": {"lr"}}
    for key in [key for key in defaults if key.endswith("_kwargs")]:
        searched = {*searched_by_default.get(key, ()), *(options.get(f"{key}_ranges") or ())}
        defaults[key] = {name: value for name, value in defaults[key].items() if name not in searched}
    fixed_values: dict[str, dict[str, Any]] = {
        "model": {"random_seed": seed},  # in the model's arguments, so that the best config carries it
        "training": {"num_epochs": _DEFAULT_EPOCHS, "batch_size": PYKEEN_BATCH_SIZE},  # the loop replaces that size
    }
    if issubclass(model_class, GroupRanker):  # it fits itself, and learns nothing from a loop's batches
        _reject_loop_options(model_class, options)
        defaults |= {"loss": "marginranking", "loss_kwargs": {"margin": 1}}  # the only loss that it accepts
        fixed_values["training"]["num_epochs"] = 1
        fixed_values["optimizer"] = {"lr": _LEARNING_RATE_RANGE["low"]}
    options = merge_configs(defaults, {"evaluator": "group"} if has_groups else {}, options)
    if any("batch_size" in (options.get(key) or {}) for key in ("training_kwargs", "training_kwargs_ranges")):
        options = pin_batch_size(options)

    if model_class.loss_default is AdaptiveMarginLoss:
        loss_class = get_component_class(loss_resolver, "loss", options["loss"] or model_class.loss_default)
        names = [] if loss_class is AdaptiveMarginLoss else list(_MARGIN_HYPERPARAMETERS)
        if loss_class is CrossEntropyLoss:
            names.append("scoring_fct_norm")  # only L2 has the fused form
        parameter_defaults = collect_parameter_defaults(model_class)
        if not use_current_defaults:
            parameter_defaults |= get_previous_defaults(model_class)
        fixed_values["model"] |= {name: parameter_defaults[name] for name in names}
    for component, values in fixed_values.items():
        ranges = options.get(f"{component}_kwargs_ranges") or {}
        unsearched = {name: value for name, value in values.items() if name not in ranges}
        options[f"{component}_kwargs"] = unsearched | options.get(f"{component}_kwargs", {})
    options["optimizer_kwargs_ranges"] = {"lr": _LEARNING_RATE_RANGE, **(options.get("optimizer_kwargs_ranges") or {})}
    return options


def _reject_loop_options(model_class: type[Model], options: Mapping[str, Any]) -> None:
    """Reject the options of a training loop, for a model that fits itself."""
    names = [key for key, value in options.items() if value and key.startswith(("optimizer", "lr_scheduler"))]
    if get_num_epochs(merge_configs(options)) not in (None, 1):
        names.append("epochs")
    if names:
        raise InputError(f"{model_class.__name__} fits itself, so {names[0]} has no effect. Remove it.")
