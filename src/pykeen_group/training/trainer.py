"""The one way in which the workflows build and train a model.

Without early stopping, a config gives the same weights here as in PyKEEN's ``pipeline()``. That function cannot skip
its test evaluation, takes no dataset without a test split, and resumes only from a pickle.
"""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from class_resolver.contrib.torch import lr_scheduler_resolver, optimizer_resolver
from pykeen.evaluation import Evaluator, MetricResults, evaluator_resolver
from pykeen.losses import UnsupportedLabelSmoothingError, loss_resolver
from pykeen.models import Model, model_resolver
from pykeen.regularizers import regularizer_resolver
from pykeen.sampling import negative_sampler_resolver
from pykeen.stoppers import Stopper, stopper_resolver
from pykeen.trackers import ResultTracker
from pykeen.training import NonFiniteLossError, SLCWATrainingLoop, TrainingLoop, training_loop_resolver
from pykeen.training.training_loop import SubBatchingNotSupportedError
from pykeen.triples import CoreTriplesFactory
from pykeen.typing import DeviceHint
from pykeen.utils import get_batchnorm_modules, set_random_seed, upgrade_to_sequence

from ..devices import choose_device
from ..errors import DivergenceError, InputError
from ..labels import validate_labels
from ..models.arguments import collect_parameter_defaults, reject_ignored_arguments
from ..models.factorization.arguments import validate_kernel_size
from ..models.registry import get_model_class
from ..nn.embedding import protect_pretrained_tensors
from .components import build_component, get_component_class, validate_keywords
from .config import Config, merge_configs, validate_config
from .early_stopping import EarlyStopping, EarlyStoppingCallback
from .optimizers import make_optimizer_rebuildable, validate_optimizer

_PIPELINE_DEFAULTS: Config = {"random_seed": 0, "training_kwargs": {"num_epochs": 5, "batch_size": 256}}


@dataclass(frozen=True, eq=False)
class TrainingRun:
    """The result of :func:`train_model`."""

    config: Config
    loop: TrainingLoop
    evaluator: Evaluator
    stopper: Stopper
    seconds: float
    #: With early stopping, the validation metric after each epoch.
    validation_history: list[float]

    @property
    def model(self) -> Model:
        """The trained model, in evaluation mode."""
        return self.loop.model

    def evaluate(self, factory: CoreTriplesFactory, *filter_factories: CoreTriplesFactory) -> MetricResults:
        """Evaluate the trained model on ``factory`` with the config's evaluator.

        :param filter_factories: The known triples.
        """
        arguments = {"use_tqdm": False, **self.config.get("evaluation_kwargs", {})}
        if self.evaluator.filtered:
            arguments["additional_filter_triples"] = [
                *(known.mapped_triples for known in filter_factories),
                *arguments.get("additional_filter_triples", []),
            ]
        return self.evaluator.evaluate(self.model, factory.mapped_triples, **arguments)


def build_model(config: Mapping[str, Any], training: CoreTriplesFactory, device: DeviceHint = None) -> Model:
    """Return the untrained model of ``config``, with its loss and regularizer."""
    model_class = get_model_class(config["model"])
    arguments = {"triples_factory": training, "random_seed": config.get("random_seed", 0)}
    set_random_seed(arguments["random_seed"])
    if config.get("loss") or config.get("loss_kwargs"):
        loss = config.get("loss") or model_class.loss_default
        arguments["loss"] = build_component(loss_resolver, {**config, "loss": loss}, "loss")
        if "paper_loss" in model_resolver.signature(model_class).parameters:
            arguments["paper_loss"] = False  # the config chose this loss, so the model must not replace it
    if config.get("regularizer"):
        if "regularizer" not in collect_parameter_defaults(model_class):
            raise InputError(f"{model_class.__name__} takes no regularizer. Remove it from the config.")
        arguments["regularizer"] = build_component(regularizer_resolver, config, "regularizer")
    model = build_component(model_resolver, {**config, "model": model_class}, "model", **arguments)
    reject_ignored_arguments(model)
    validate_kernel_size(model)
    return model.to(choose_device(device))


def train_model(
    config: Mapping[str, Any],
    training: CoreTriplesFactory,
    *,
    validation: CoreTriplesFactory | None = None,
    early_stopping: EarlyStopping | None = None,
    result_tracker: ResultTracker | None = None,
    device: DeviceHint = None,
    progress: bool = False,
) -> TrainingRun:
    """Build the model of ``config``, and train it on ``training``.

    :param validation: The triples for the config's ``stopper``, if it has one.
    :param early_stopping: Validates after each epoch, restores the best one, and resumes from a checkpoint.
    :param progress: Whether to show a progress bar.
    :raises DivergenceError: If the loss is not finite.
    """
    config = merge_configs(_PIPELINE_DEFAULTS, config)
    validate_config(config)
    model = build_model(config, training, device)
    loop = _build_loop(config, model, training, result_tracker)
    evaluator = build_component(evaluator_resolver, config, "evaluator")
    stopper = build_component(
        stopper_resolver,
        config,
        "stopper",
        model=model,
        evaluator=evaluator,
        training_triples_factory=training,
        evaluation_triples_factory=validation,
        result_tracker=result_tracker,
    )
    validate_keywords("evaluation argument", config.get("evaluation_kwargs", {}), evaluator.evaluate)
    validate_keywords("training argument", config["training_kwargs"], partial(loop.train, training))
    if config["training_kwargs"].get("batch_size") == 1 and get_batchnorm_modules(model):
        raise InputError(f"{type(model).__name__} has batch normalisation, so batch_size must be at least 2, not 1.")
    arguments = {
        "use_tqdm": progress,
        "use_tqdm_batch": False,
        "tqdm_kwargs": {"desc": f"Training {type(model).__name__}", "leave": False},
        **config["training_kwargs"],
    }

    callback = None
    if early_stopping is not None:
        callback = EarlyStoppingCallback(early_stopping, model, config, training)
        arguments |= callback.resume_training(loop)
        arguments["callbacks"] = [*upgrade_to_sequence(arguments.get("callbacks") or []), callback]
        if arguments.get("callbacks_kwargs"):
            arguments["callbacks_kwargs"] = [*upgrade_to_sequence(arguments["callbacks_kwargs"]), None]
    start_time = time.perf_counter()
    try:
        loop.train(training, stopper=stopper, **arguments)
    except NonFiniteLossError as error:
        raise DivergenceError("Training diverged: the loss is not finite. Try a lower learning rate.") from error
    except UnsupportedLabelSmoothingError as error:
        raise InputError(f"{error} Remove label_smoothing, or use the loss 'crossentropy'.") from error
    except SubBatchingNotSupportedError as error:
        raise InputError(f"{type(model).__name__} has batch normalisation, so it takes no sub_batch_size.") from error
    if callback is not None:
        model.load_state_dict(callback.best_weights)
    model.eval()
    history = [] if callback is None else callback.history
    return TrainingRun(config, loop, evaluator, stopper, time.perf_counter() - start_time, history)


def _build_loop(
    config: Config, model: Model, training: CoreTriplesFactory, result_tracker: ResultTracker | None
) -> TrainingLoop:
    optimizer = build_component(optimizer_resolver, config, "optimizer", params=model.get_grad_params())
    validate_optimizer(optimizer, model)
    make_optimizer_rebuildable(optimizer)
    protect_pretrained_tensors(model)
    arguments = {"model": model, "triples_factory": training, "optimizer": optimizer, "result_tracker": result_tracker}
    if config.get("lr_scheduler"):
        arguments["lr_scheduler"] = build_component(lr_scheduler_resolver, config, "lr_scheduler", optimizer=optimizer)
    if config.get("negative_sampler") or config.get("negative_sampler_kwargs"):
        loop_class = get_component_class(training_loop_resolver, "training_loop", config.get("training_loop"))
        if not issubclass(loop_class, SLCWATrainingLoop):
            raise InputError(f"{loop_class.__name__} takes no negative_sampler. Remove it, or use the 'slcwa' loop.")
        sampler = get_component_class(negative_sampler_resolver, "negative_sampler", config.get("negative_sampler"))
        sampler_kwargs = config.get("negative_sampler_kwargs") or {}
        validate_labels(f"argument of {sampler.__name__}", sampler_kwargs, collect_parameter_defaults(sampler))
        arguments |= {"negative_sampler": sampler, "negative_sampler_kwargs": sampler_kwargs}
    return build_component(training_loop_resolver, config, "training_loop", **arguments)
