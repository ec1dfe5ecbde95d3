"""The search space of a study, and the training config of each point in it."""

import dataclasses
import inspect
from collections.abc import Mapping
from typing import Any, Literal

import torch
from optuna import Trial
from pykeen.evaluation import evaluator_resolver
from pykeen.hpo import hpo_pipeline
from pykeen.hpo.hpo import suggest_kwargs
from pykeen.lr_schedulers import lr_schedulers_hpo_defaults
from pykeen.models import Model
from pykeen.optimizers import optimizers_hpo_defaults

from ...datasets.fingerprint import compute_fingerprint, convert_to_json
from ...errors import InputError
from ...labels import validate_labels
from ...models.adapters import get_previous_defaults
from ...models.arguments import collect_parameter_defaults
from ...models.registry import get_model_class
from ...training.components import build_component
from ...training.config import CONFIG_KEYS, Config, merge_configs, validate_config
from .data import StudyData
from .defaults import add_defaults
from .ranges import convert_log_scale, validate_ranges

type Direction = Literal["minimize", "maximize"]

#: The keywords of ``hpo_pipeline`` that do not apply to a shared study, with the alternative.
_UNSUPPORTED_KEYWORDS = {
    **dict.fromkeys(["dataset", "training", "validation", "testing"], "Pass a Dataset as the first argument."),
    "load_if_exists": "An existing study is always joined.",
    "n_jobs": "Start several processes with the same call.",
}
#: The ranges that ``tune`` takes and ``hpo_pipeline`` does not.
_EXTRA_KEYWORDS = ("training_loop_kwargs_ranges", "evaluator_kwargs_ranges")
#: The options that may differ between workers. A tracker's arguments may also hold credentials.
_WORKER_OPTIONS = {"dataset", "device", "save_model_directory", "result_tracker", "result_tracker_kwargs"}


class Search:
    """The search that the keywords of ``hpo_pipeline`` describe, on top of this package's defaults.

    :param version: The version of the defaults and of the split. A setup of version 1 does not record it.
    :param use_current_defaults: As for :func:`get_default_config`. If it is false, a model also gets the
        ``previous_defaults`` that its class lists.
    """

    def __init__(
        self,
        data: StudyData,
        model: str | type[Model],
        options: Mapping[str, Any],
        *,
        seed: int,
        device: torch.device,
        version: int = 2,
        use_current_defaults: bool = True,
    ) -> None:
        _validate_options(options)
        self.version = version
        self.data = data
        self.validation = data.select_evaluation_triples()
        self.device = device
        self.seed = seed
        self.model_class = get_model_class(model)
        previous_defaults = get_previous_defaults(self.model_class)
        defaults = collect_parameter_defaults(self.model_class)
        #: The setup records the defaults that have changed, so that it differs from that of an earlier release.
        self._changed_defaults = {name: defaults[name] for name in previous_defaults if use_current_defaults}
        self._base_config = {"model_kwargs": {} if use_current_defaults else previous_defaults}
        self.options = add_defaults(
            self.model_class,
            {"model": model, **options},
            has_groups=data.has_groups,
            seed=seed,
            use_current_defaults=use_current_defaults,
        )
        self.direction: Direction = self.options.pop("direction", None) or _get_direction(self.options)

        # With no trial to run, hpo_pipeline only resolves names. It does not get the shared study, whose attributes
        # it would overwrite before any check.
        arguments = {name: value for name, value in self.options.items() if name not in _EXTRA_KEYWORDS}
        try:
            resolved = hpo_pipeline(**arguments, dataset=data.dataset, direction=self.direction, n_trials=0)
        except (KeyError, TypeError, ValueError) as error:  # how PyKEEN and Optuna reject a name or an argument
            raise InputError(" ".join(str(error).strip('"').split())) from error
        self.sampler = resolved.study.sampler
        self.pruner = resolved.study.pruner
        self.metric: str = resolved.objective.metric
        self._objective = resolved.objective
        self._component_names = resolved.study.user_attrs
        self._ranges = self._collect_ranges()
        validate_config(self.build_config({}))

    def describe_setup(self) -> dict[str, Any]:
        """Return, in the types of JSON, everything that two trials must share for their values to be comparable."""
        fields = {field.name: getattr(self._objective, field.name) for field in dataclasses.fields(self._objective)}
        setup = {name: self.options.get(name) if "_kwargs" in name else value for name, value in fields.items()}
        setup |= {name: self.options.get(name) for name in _EXTRA_KEYWORDS}
        setup["model_defaults"] = self._changed_defaults
        if self.version > 1:
            setup["version"] = self.version
        for component in ("model", "loss"):  # another release may have other default ranges
            setup[f"{component}_kwargs_ranges"] = self._ranges[component]
        return convert_to_json(
            {
                "data": compute_fingerprint(self.data.dataset.training, self.validation),
                "direction": self.direction,
                **{name: value for name, value in setup.items() if value and name not in _WORKER_OPTIONS},
            }
        )

    def suggest_parameters(self, trial: Trial) -> dict[str, Any]:
        """Sample each hyperparameter that has a range and no fixed value, by names such as ``optimizer.lr``."""
        for component, ranges in self._ranges.items():
            suggest_kwargs(trial, component, ranges, self.options.get(f"{component}_kwargs"))
        return trial.params

    def build_config(self, parameters: Mapping[str, Any], dataset_reference: Mapping[str, Any] | None = None) -> Config:
        """Return the training config of the trial with ``parameters``.

        :param dataset_reference: How an evaluator that needs the dataset gets it. By default, as an object.
        """
        options = self._component_names | {name: value for name, value in self.options.items() if value is not None}
        config = {name: value for name, value in options.items() if name in CONFIG_KEYS and name not in _WORKER_OPTIONS}
        config = merge_configs(self._base_config, config)
        for key, value in parameters.items():
            component, _, name = key.partition(".")
            config = merge_configs(config, {f"{component}_kwargs": {name: value}})
        if "dataset" in collect_parameter_defaults(self._objective.evaluator):
            reference = {"dataset": self.data.dataset} if dataset_reference is None else dataset_reference
            config = merge_configs(config, {"evaluator_kwargs": reference})
        return config | {"random_seed": self.seed}

    def _collect_ranges(self) -> dict[str, dict[str, Any]]:
        """Return the ranges of each component: PyKEEN's defaults, overridden by the options."""
        objective = self._objective
        default_ranges: dict[str, Any] = {
            "model": objective.model.hpo_default,
            "loss": getattr(objective.loss, "hpo_default", {}),
            "regularizer": getattr(objective.regularizer, "hpo_default", None),
            "optimizer": optimizers_hpo_defaults.get(objective.optimizer, {}),
            "lr_scheduler": objective.lr_scheduler and lr_schedulers_hpo_defaults.get(objective.lr_scheduler, {}),
            "negative_sampler": getattr(objective.negative_sampler, "hpo_default", None),
            "training": objective.training_loop.hpo_default,
            "training_loop": {},
            "evaluator": {},
        }
        ranges = {}
        for component, defaults in default_ranges.items():
            given = self.options.get(f"{component}_kwargs_ranges") or {}
            if self.version > 1:
                given = {name: convert_log_scale(bounds) for name, bounds in given.items()}
            if defaults is not None:
                ranges[component] = {**defaults, **given}
            elif given:
                raise InputError(f"{component}_kwargs_ranges has no effect without a {component}. Name one.")
        return ranges


def _validate_options(options: Mapping[str, Any]) -> None:
    """Reject a keyword of the caller's that is unknown, or that would have no effect."""
    for name in options.keys() & _UNSUPPORTED_KEYWORDS:
        raise InputError(f"tune() takes no {name}. {_UNSUPPORTED_KEYWORDS[name]}")
    validate_labels("option", options, [*inspect.signature(hpo_pipeline).parameters, *_EXTRA_KEYWORDS])
    options = merge_configs(options)
    validate_ranges(options)
    if (options.get("pruner") or options.get("pruner_kwargs")) and not options.get("stopper"):
        raise InputError("A pruner has no effect without the results of a stopper. Add stopper='early', or remove it.")
    if options.get("result_tracker_kwargs") and not options.get("result_tracker"):
        raise InputError("result_tracker_kwargs has no effect without a result_tracker. Name one, or remove them.")
    if options.get("training_kwargs", {}).get("checkpoint_name"):
        raise InputError("Every trial would resume from the same checkpoint_name. Remove it: the study itself resumes.")


def _get_direction(options: Mapping[str, Any]) -> Direction:
    """Return the direction in which the metric improves. ``hpo_pipeline`` would maximise a mean rank."""
    evaluator = build_component(evaluator_resolver, options, "evaluator")
    metrics = {metric.key: metric for metric in getattr(evaluator, "metrics", ())}
    try:
        metric = metrics[evaluator.metric_result_cls.key_from_string(options["metric"]).metric]
    except AssertionError, KeyError, ValueError:  # PyKEEN asserts that the k of hits@k is above 0
        raise InputError(
            f"The evaluator has no metric {options['metric']!r}. Choose one like mrr, mr or hits@10."
        ) from None
    return "maximize" if metric.increasing else "minimize"
