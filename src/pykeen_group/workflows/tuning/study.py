"""Create a study, or join an existing one that has the same setup."""

import time
from collections.abc import Callable, Mapping
from typing import Any

import optuna
from optuna.exceptions import DuplicatedStudyError
from optuna.storages import RDBStorage
from optuna.trial import TrialState

from ...errors import InputError
from .search import Search

SETUP_ATTRIBUTE = "pykeen_group_setup"
#: Another worker may have created the study, and not yet stored its setup.
_MAX_POLL_ATTEMPTS = 50
_POLL_INTERVAL_SECONDS = 0.2


class SetupMismatchError(InputError):
    """A study's stored setup differs from this worker's, so their trials would not be comparable."""


def join_study(
    storage: RDBStorage,
    name: str,
    search: Search,
    normalize_setup: Callable[[Mapping[str, Any]], Mapping[str, Any]] = dict,
) -> optuna.Study:
    """Return the study called ``name``, creating it if it does not exist.

    :param normalize_setup: Returns the part of a setup that must be equal for a worker to join.
    """
    # A worker with a shorter heartbeat interval would fail the trials of the others.
    setup = {**search.describe_setup(), "heartbeat": storage.heartbeat_interval}
    arguments: dict[str, Any] = {"study_name": name, "sampler": search.sampler, "pruner": search.pruner}
    try:
        # Names are unique, so this succeeds in exactly one of several concurrent workers.
        study = optuna.create_study(storage=storage, direction=search.direction, **arguments)
    except DuplicatedStudyError:
        study = optuna.load_study(storage=storage, **arguments)
        stored_setup = _wait_for_setup(study)
        if stored_setup is not None and normalize_setup(stored_setup) == normalize_setup(setup):
            return study
        if not _is_reusable(study, stored_setup, search.direction):
            raise SetupMismatchError(
                f"The study {name!r} {_describe_difference(stored_setup, setup)}. "
                "Give this search another name (--study), or another database (--storage)."
            ) from None
    study.set_user_attr(SETUP_ATTRIBUTE, setup)
    return study


def _wait_for_setup(study: optuna.Study) -> Mapping[str, Any] | None:
    for _ in range(_MAX_POLL_ATTEMPTS):
        if study.get_trials(deepcopy=False) or SETUP_ATTRIBUTE in study.user_attrs:
            break
        time.sleep(_POLL_INTERVAL_SECONDS)
    return study.user_attrs.get(SETUP_ATTRIBUTE)


def _is_reusable(study: optuna.Study, stored_setup: Mapping[str, Any] | None, direction: str) -> bool:
    """Return whether ``study`` was abandoned before its first result, as after a mistyped hyperparameter."""
    states = {trial.state for trial in study.get_trials(deepcopy=False)}
    has_same_direction = [known.name.lower() for known in study.directions] == [direction]
    return has_same_direction and states == (set() if stored_setup is None else {TrialState.FAIL})


def _describe_difference(stored_setup: Mapping[str, Any] | None, setup: Mapping[str, Any]) -> str:
    if stored_setup is None:
        return "was not made by pykeen-group"
    stored_setup = {**stored_setup, "version": setup.get("version")}
    if stored_setup.get("data") != setup["data"]:
        return "was made with other data, or another split of it"
    stored = _flatten_setup(stored_setup)
    current = _flatten_setup(setup)
    differences = [name for name in stored | current if stored.get(name) != current.get(name)]
    first, *others = differences or ["version"]
    description = (
        f"has another setup: {first} is {stored.get(first, 'not set')} there and {current.get(first, 'not set')} here"
    )
    return f"{description}, among {len(others) + 1} differences" if others else description


def _flatten_setup(setup: Mapping[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in setup.items():
        flat |= {f"{key}.{name}": item for name, item in value.items()} if isinstance(value, dict) else {key: value}
    return flat
