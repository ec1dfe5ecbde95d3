"""Train and evaluate the config of one trial."""

import logging
import math
import time
from pathlib import Path

from optuna import Trial, TrialPruned
from pykeen.pipeline import PipelineResult
from pykeen.stoppers import EarlyStopper, stopper_resolver
from pykeen.trackers import resolve_result_trackers

from ...datasets.fingerprint import convert_to_json
from ...devices import is_out_of_memory
from ...errors import DivergenceError, InputError
from ...training.config import Config, merge_configs
from ...training.trainer import train_model
from .search import Search

logger = logging.getLogger(__name__)

#: The user attributes of a trial: all its validation metrics, and the reason why it has no value.
METRICS_ATTRIBUTE = "metrics"
NOTE_ATTRIBUTE = "note"


def run_trial(search: Search, trial: Trial) -> float:
    """Return the validation metric of the hyperparameters that ``trial`` samples.

    :raises TrialPruned: If they diverge or run out of memory. Samplers learn from pruned trials, not failed ones.
    """
    config = search.build_config(search.suggest_parameters(trial))
    if issubclass(stopper_resolver.lookup(config.get("stopper")), EarlyStopper):
        config = _add_pruning_callback(config, trial)
    try:
        result = train_and_evaluate(search, config)
        value = _get_metric(result, search.metric)
        if math.isnan(value):
            raise DivergenceError("The metric is NaN.")
    except TrialPruned:
        raise
    except Exception as error:
        if not (isinstance(error, DivergenceError) or is_out_of_memory(error)):
            trial.set_user_attr(NOTE_ATTRIBUTE, type(error).__name__)
            raise
        note = "diverged" if isinstance(error, DivergenceError) else "ran out of memory"
        trial.set_user_attr(NOTE_ATTRIBUTE, note)
        logger.warning("Trial %d %s; the study continues.", trial.number, note)
        raise TrialPruned(note) from error
    if directory := search.options.get("save_model_directory"):
        result.save_to_directory(Path(directory, str(trial.number)))
    trial.set_user_attr(METRICS_ATTRIBUTE, result.metric_results.to_flat_dict())
    return value


def train_and_evaluate(search: Search, config: Config, *, test: bool = False, progress: bool = False) -> PipelineResult:
    """Train ``config``, and evaluate it on the validation split or, if ``test`` is set, on the test split."""
    options = search.options
    dataset = search.data.dataset
    evaluated = search.data.select_evaluation_triples(test=True) if test else search.validation
    filter_factories = [dataset.training, search.data.get_held_out_triples(test=test)]
    if test and options.get("filter_validation_when_testing", True):
        filter_factories.append(search.data.get_held_out_triples())
    entities, relations = (options.get(f"evaluation_{name}_whitelist") for name in ("entity", "relation"))
    if entities is not None or relations is not None:
        try:
            evaluated = evaluated.new_with_restriction(entities=entities, relations=relations)
        except KeyError as error:
            raise InputError(f"An evaluation whitelist has the unknown label {error}. Remove it.") from error

    tracker = resolve_result_trackers(options.get("result_tracker"), options.get("result_tracker_kwargs"))
    tracker.start_run()
    tracker.log_params(convert_to_json(config | {"model": search.model_class}))
    is_complete = False
    try:
        run = train_model(
            config,
            dataset.training,
            validation=search.validation,
            result_tracker=tracker,
            device=search.device,
            progress=progress,
        )
        start_time = time.perf_counter()
        metric_results = run.evaluate(evaluated, *filter(None, filter_factories))
        tracker.log_metrics(metric_results.to_dict(), prefix="testing" if test else "validation")
        is_complete = True
    finally:
        tracker.end_run(success=is_complete)
    return PipelineResult(
        random_seed=search.seed,
        model=run.model,
        training=dataset.training,
        training_loop=run.loop,
        losses=run.loop.losses_per_epochs,
        stopper=run.stopper,
        configuration=tracker.get_configuration(),
        metric_results=metric_results,
        train_seconds=run.seconds,
        evaluate_seconds=time.perf_counter() - start_time,
    )


def _get_metric(result: PipelineResult, metric: str) -> float:
    try:
        return result.get_metric(metric)
    except KeyError:
        raise InputError(f"The evaluation has no {metric}. Choose another metric, or other targets.") from None


def _add_pruning_callback(config: Config, trial: Trial) -> Config:
    """Report each result of PyKEEN's early stopper to ``trial``, so that the study's pruner can end it."""

    def report_result(stopper: EarlyStopper, value: float, epoch: int) -> None:
        trial.report(value, step=epoch)
        if trial.should_prune():
            raise TrialPruned

    callbacks = [*config.get("stopper_kwargs", {}).get("result_callbacks", []), report_result]
    return merge_configs(config, {"stopper_kwargs": {"result_callbacks": callbacks}})
