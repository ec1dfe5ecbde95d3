"""The result of a study."""

import copy
import json
import os
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd
from optuna import Study
from optuna.storages import RetryHeartbeatStaleTrialCallback
from optuna.trial import FrozenTrial, TrialState
from pykeen.datasets import Dataset
from pykeen.pipeline import PipelineResult

from ...datasets import GroupTriplesFactory
from ...errors import InputError
from ...io.writers import open_atomic_path
from ..completion.evaluation import build_trained_model
from ..completion.reranking import fit_reranker
from ..completion.trained_model import TrainedModel
from .logs import suppress_library_logs
from .search import Search
from .trial import NOTE_ATTRIBUTE, train_and_evaluate
from .worker import SURPLUS_NOTE

_SPLIT_ARGUMENTS = ("create_inverse_triples", "held_out", "random_seed")
_STATE_NAMES = {TrialState.FAIL: "failed"}


class Tuning:
    """A study's trials and its best hyperparameters, as they were when :func:`tune` returned."""

    def __init__(self, study: Study, search: Search, database: str) -> None:
        #: Optuna's study, for its plots and importances. It reads from the database.
        self.study = study
        #: The study's name.
        self.name = study.study_name
        #: The database's URL, without credentials.
        self.database = database
        #: PyKEEN's full name of the validation metric.
        self.metric: str = search.metric
        trials = [
            trial for trial in study.get_trials(deepcopy=False) if trial.user_attrs.get(NOTE_ATTRIBUTE) != SURPLUS_NOTE
        ]
        #: A row for each trial, with its state, value, hyperparameters and seconds, and a note if something went wrong.
        self.table = _build_trial_table(trials)
        self._search = search
        complete = [trial for trial in trials if trial.state is TrialState.COMPLETE]
        select_best = max if search.direction == "maximize" else min
        self._best = select_best(complete, key=lambda trial: trial.values[0], default=None)

    @property
    def best_trial(self) -> FrozenTrial:
        """The trial with the best validation metric: its ``number``, ``value`` and ``params``."""
        if self._best is None:
            notes = ", ".join(sorted(set(self.table["note"]) - {""}))
            raise InputError(
                f"No trial of the study {self.name!r} has a result{f' ({notes})' if notes else ''}. "
                "Allow more trials or more time, or search other hyperparameters."
            )
        return self._best

    @property
    def config(self) -> dict[str, Any]:
        """The best hyperparameters, for ``pipeline_from_config``. It names the dataset only if PyKEEN knows it."""
        best = self.best_trial
        metadata: dict[str, Any] = {
            "study": self.name,
            "trial": best.number,
            "metric": self.metric,
            "validation": best.value,
        }
        data = self._search.data
        if data.name is None:
            reference = {}
            # With these, ``train --config`` repeats the split, so that its test triples were in no trial.
            metadata["dataset_kwargs"] = {
                name: value for name, value in data.dataset_kwargs.items() if name in _SPLIT_ARGUMENTS
            }
        else:
            reference = {"dataset": data.name, "dataset_kwargs": data.dataset_kwargs}
        pipeline = reference | self._search.build_config(best.params, reference)
        return copy.deepcopy({"metadata": metadata, "pipeline": pipeline})

    def save_config(self, path: str | os.PathLike[str]) -> None:
        """Write :attr:`config` as JSON, for ``train --config`` or PyKEEN's ``pipeline_from_path``."""
        try:
            text = json.dumps(self.config, indent=2)
        except TypeError as error:
            raise InputError(f"JSON cannot hold the hyperparameters ({error}). Give the components by name.") from error
        with open_atomic_path(path) as temporary:
            temporary.write_text(f"{text}\n")

    def train_best(self, *, progress: bool = True) -> PipelineResult:
        """Train with the best hyperparameters, and evaluate on the test split, which no trial has seen.

        :func:`save` keeps the result as it keeps that of :func:`train`, with a reranker and a classifier.
        """
        search = self._search
        with suppress_library_logs():
            result = train_and_evaluate(
                search, search.build_config(self.best_trial.params), test=True, progress=progress
            )
        return _BestTrialResult(**vars(result), dataset=search.data.dataset)


@dataclass(kw_only=True)
class _BestTrialResult(PipelineResult):
    dataset: Dataset

    @cached_property
    def trained_model(self) -> TrainedModel:
        """What :func:`save` writes."""
        report = {"model": type(self.model).__name__}
        model = self.model
        if not isinstance(self.dataset.training, GroupTriplesFactory):
            model = fit_reranker(model, self.dataset, {}, self.random_seed)
        return build_trained_model(model, self.dataset, seed=self.random_seed, report=report)


def _build_trial_table(trials: list[FrozenTrial]) -> pd.DataFrame:
    rows = [
        {
            "trial": trial.number,
            "state": _STATE_NAMES.get(trial.state, trial.state.name.lower()),
            "value": trial.value,
            **trial.params,
            "seconds": None if trial.duration is None else trial.duration.total_seconds(),
            "note": _get_note(trial),
        }
        for trial in trials
    ]
    hyperparameters = sorted({name for trial in trials for name in trial.params})
    table = pd.DataFrame(rows, columns=["trial", "state", "value", *hyperparameters, "seconds", "note"])
    return table.astype({"value": float, "seconds": float})


def _get_note(trial: FrozenTrial) -> str:
    if NOTE_ATTRIBUTE in trial.user_attrs:
        return trial.user_attrs[NOTE_ATTRIBUTE]
    if trial.state is TrialState.FAIL:
        return "interrupted"
    original = RetryHeartbeatStaleTrialCallback.retried_trial_number(trial)
    return "" if original is None else f"repeats trial {original}"
