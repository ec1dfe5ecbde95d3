"""Search for a model's best hyperparameters."""

import logging
import os
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from numbers import Integral, Real
from typing import Any

from optuna import Study
from optuna.storages import RDBStorage
from pykeen.datasets import Dataset
from pykeen.models import Model
from pykeen.typing import DeviceHint

from ...devices import choose_device
from ...errors import InputError
from ..completion.labelled_triples import LabelledTriples
from .data import load_study_data
from .logs import suppress_library_logs
from .migration import build_version_1_search, build_version_2_search, remove_ignored_entries
from .result import Tuning
from .search import Search
from .storage import format_url, open_storage, parse_url
from .study import SetupMismatchError, join_study
from .worker import Worker

logger = logging.getLogger(__name__)


def tune(
    data: LabelledTriples | Dataset,
    model: str | type[Model] = "TransL",
    *,
    n_trials: int = 30,
    storage: str | os.PathLike[str] = "tuning.db",
    study_name: str | None = None,
    metric: str = "mrr",
    epochs: int | None = None,
    timeout: float | None = None,
    heartbeat: int = 15,
    columns: Mapping[str, str] | None = None,
    held_out: float | None = None,
    seed: int = 0,
    device: DeviceHint = None,
    progress: bool = True,
    **hpo_kwargs: Any,
) -> Tuning:
    """Search for a model's best hyperparameters. The same call in another process joins the study.

    :param data: A PyKEEN dataset or the name of one, or a file, directory, DataFrame or list to make a
        :class:`TripleDataset` with ``columns`` and ``held_out``.
    :param model: Any model that PyKEEN knows.
    :param n_trials: The study's total, over all workers and all runs.
    :param storage: A SQLite file, or a SQLAlchemy URL.
    :param study_name: By default, the model's name.
    :param metric: The validation metric, such as ``mrr``, ``mr`` or ``hits@10``.
    :param epochs: The epochs of each trial; by default 30.
    :param timeout: The seconds after which this worker starts no further trial, and waits for none.
    :param heartbeat: The seconds between a worker's heartbeats. After four missed ones, its trial is retried.
    :param seed: Fixes the split, each trial's training, and the default sampler.
    :param device: By default, a GPU if there is one.
    :param progress: Whether to show a progress bar.
    :param hpo_kwargs: Further keywords of PyKEEN's ``hpo_pipeline``, such as ``model_kwargs_ranges``.
    :raises InputError: If the study exists with another dataset or setup, or an argument is invalid.
    :raises ConnectionError: If the database cannot be used.
    """
    for name, count in {"n_trials": n_trials, "epochs": epochs, "heartbeat": heartbeat}.items():
        if count is not None and not (isinstance(count, Integral) and count > 0):
            raise InputError(f"{name} must be above 0 and an integer, not {count!r}.")
    if timeout is not None and not (isinstance(timeout, Real) and timeout > 0):
        raise InputError(f"timeout must be above 0, in seconds, not {timeout!r}.")
    url = parse_url(storage)
    device = choose_device(device)
    table_kwargs = {"columns": columns or None, "held_out": held_out}
    table_kwargs = {name: value for name, value in table_kwargs.items() if value is not None}
    dataset_kwargs = hpo_kwargs.pop("dataset_kwargs", None) or {}
    options = {"metric": metric, "epochs": epochs, **hpo_kwargs}
    with suppress_library_logs():
        study_data = load_study_data(data, dataset_kwargs, table_kwargs, seed)
        search = Search(study_data, model, options, seed=seed, device=device)
        with open_storage(url, heartbeat) as database:
            study, search = _join_any_version(database, study_name or search.model_class.__name__, search, options)
            Worker(study, database, search, n_trials).run_trials(timeout=timeout, progress=progress)
            return Tuning(study, search, format_url(url))


def _join_any_version(
    database: RDBStorage, name: str, search: Search, options: Mapping[str, Any]
) -> tuple[Study, Search]:
    """Return the study called ``name``, with ``search`` or with its equivalent in the release that created it."""
    try:
        return join_study(database, name, search), search
    except SetupMismatchError:
        normalizers: dict[Any, Any] = {
            build_version_2_search: dict,
            build_version_1_search: partial(remove_ignored_entries, search.model_class),
        }
        for build_search, normalize_setup in normalizers.items():
            earlier_search = build_search(search, options)
            with suppress(SetupMismatchError):
                study = join_study(database, name, earlier_search, normalize_setup)
                logger.warning(
                    "The study %r keeps the split and defaults of the release that created it. "
                    "A new --study gets today's.",
                    name,
                )
                return study, earlier_search
        raise
