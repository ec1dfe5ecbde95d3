"""Run trials until the study has its total."""

import math
import time

import numpy as np
from optuna import Study, Trial
from optuna.exceptions import UpdateFinishedTrialError
from optuna.samplers import TPESampler
from optuna.storages import RDBStorage, fail_stale_trials
from optuna.study import MaxTrialsCallback
from optuna.trial import FrozenTrial, TrialState
from tqdm.auto import tqdm

from .search import Search
from .trial import NOTE_ATTRIBUTE, run_trial

#: The states that count towards ``n_trials``, and those that also reserve a slot in it.
_FINISHED_STATES = (TrialState.COMPLETE, TrialState.PRUNED)
_COUNTED_STATES = (*_FINISHED_STATES, TrialState.RUNNING)
#: The note of a trial that lost a race for the last slot, and so trained nothing.
SURPLUS_NOTE = "surplus"
_POLL_INTERVAL_SECONDS = 1


class Worker:
    """One process's part of a study."""

    def __init__(self, study: Study, storage: RDBStorage, search: Search, n_trials: int) -> None:
        self.study = study
        self.storage = storage
        self.search = search
        self.n_trials = n_trials
        self._has_own_sampler = search.options.get("sampler") or search.options.get("sampler_kwargs")
        self._monitored_trials: set[int] = set()
        self._is_trial_timed_out = False
        study.sampler.reseed_rng()  # a sampler with a seed would draw the same hyperparameters in every worker

    def run_trials(self, *, timeout: float | None, progress: bool) -> None:
        """Run trials while a slot is free. Then wait for the other workers, since a timeout frees a slot again."""
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        with tqdm(total=self.n_trials, desc="Tuning", unit="trial", leave=False, disable=not progress) as bar:
            while self._update_progress(bar) < self.n_trials and (seconds := deadline - time.monotonic()) > 0:
                fail_stale_trials(self.study)
                if len(self._get_trials(*_COUNTED_STATES)) < self.n_trials:
                    self._optimize_study(seconds, bar)
                else:
                    bar.set_postfix_str("waiting for other workers")
                    self._start_heartbeat_timeouts()
                    time.sleep(_POLL_INTERVAL_SECONDS)

    def _optimize_study(self, seconds: float, bar: tqdm) -> None:
        def update_progress(study: Study, trial: FrozenTrial) -> None:
            self._update_progress(bar)

        self._is_trial_timed_out = False
        bar.set_postfix_str("")
        try:
            self.study.optimize(
                self._run_trial,
                timeout=seconds,
                callbacks=[MaxTrialsCallback(self.n_trials, states=_COUNTED_STATES), update_progress],
                gc_after_trial=bool(self.search.options.get("gc_after_trial")),
            )
        except ValueError:
            if not self._is_trial_timed_out:
                raise

    def _run_trial(self, trial: Trial) -> float:
        try:
            if sum(other.number < trial.number for other in self._get_trials(*_COUNTED_STATES)) >= self.n_trials:
                trial.set_user_attr(NOTE_ATTRIBUTE, SURPLUS_NOTE)
                return math.nan  # fails the trial, and nothing else
            if not self._has_own_sampler:
                # A seed for each trial: workers sample different values, and a single worker is reproducible.
                [seed] = np.random.SeedSequence([self.search.seed, trial.number]).generate_state(1)
                self.study.sampler = TPESampler(seed=int(seed))
            return run_trial(self.search, trial)
        except UpdateFinishedTrialError:
            self._is_trial_timed_out = True  # another worker timed this trial out, perhaps while this machine slept
            raise

    def _start_heartbeat_timeouts(self) -> None:
        """Give each running trial one heartbeat. Optuna never fails one whose worker died before its first."""
        study_id = self.storage.get_study_id_from_name(self.study.study_name)
        for number in {trial.number for trial in self._get_trials(TrialState.RUNNING)} - self._monitored_trials:
            self.storage.record_heartbeat(self.storage.get_trial_id_from_study_id_trial_number(study_id, number))
            self._monitored_trials.add(number)

    def _update_progress(self, bar: tqdm) -> int:
        finished_count = len(self._get_trials(*_FINISHED_STATES))
        bar.update(min(finished_count, self.n_trials) - bar.n)
        return finished_count

    def _get_trials(self, *states: TrialState) -> list[FrozenTrial]:
        return self.study.get_trials(deepcopy=False, states=states)
