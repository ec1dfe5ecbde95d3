"""Open the database of a study. No message from this module contains its password."""

import logging
import os
import random
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy
from optuna import Study
from optuna.exceptions import StorageInternalError
from optuna.storages import RDBStorage, RetryHeartbeatStaleTrialCallback
from optuna.trial import FrozenTrial
from sqlalchemy.exc import ArgumentError, NoSuchModuleError, SQLAlchemyError

from ...errors import InputError, InputFileNotFoundError

logger = logging.getLogger(__name__)

#: A trial times out after this many missed heartbeats.
_MAX_MISSED_HEARTBEATS = 4
#: The hyperparameters may have killed the worker, so they must not be retried on every other one.
_MAX_RETRIES = 1
_MAX_CREATE_ATTEMPTS = 8
#: The timeouts, in seconds, of SQLite's lock and of a server connection.
_CONNECT_ARGS = {"sqlite": {"timeout": 60}, "postgresql": {"connect_timeout": 10}}
_MALFORMED_URL_MESSAGE = (
    "The storage is neither a file nor a URL like postgresql+psycopg://user:password@host/database. "
    "In a name or a password, write @ as %40."
)


def parse_url(storage: str | os.PathLike[str]) -> sqlalchemy.URL:
    """Return the URL of a database, given as one or as the path of a SQLite file."""
    text = os.fspath(storage)
    if "://" not in text:
        if re.search(r":[^\\].*@|password=", text):  # a mistyped URL must not become a file's name
            raise InputError(_MALFORMED_URL_MESSAGE)
        url = sqlalchemy.URL.create("sqlite", database=os.path.expanduser(text))  # noqa: PTH111 (a Path makes "" into ".")
    else:
        try:
            url = sqlalchemy.make_url(text)
        except ArgumentError, ValueError:
            raise InputError(_MALFORMED_URL_MESSAGE) from None
    if url.get_backend_name() != "sqlite":
        if text.count("@") > 1:  # the end of the password would be read, and shown, as the host
            raise InputError(_MALFORMED_URL_MESSAGE)
    elif url.database in (None, "", ":memory:"):
        raise InputError("Workers cannot share a database in memory. Give the storage a file, such as tuning.db.")
    elif "uri" not in url.query and not (directory := Path(url.database).parent).is_dir():
        raise InputFileNotFoundError(
            f"{url.database}: the directory {directory} does not exist. Create it, or choose another."
        )
    return url


def get_sqlite_path(storage: str | os.PathLike[str]) -> Path | None:
    """Return the file of a SQLite database, or ``None`` for a database server."""
    url = parse_url(storage)
    return Path(str(url.database).removeprefix("file:")) if url.get_backend_name() == "sqlite" else None


def format_url(url: sqlalchemy.URL) -> str:
    """Format ``url`` without its credentials, and without its query string, which may hold more of them."""
    if url.get_backend_name() == "sqlite":
        return str(url.database)
    return str(sqlalchemy.URL.create(url.drivername, host=url.host, port=url.port, database=url.database))


@contextmanager
def open_storage(url: sqlalchemy.URL, heartbeat: int) -> Iterator[RDBStorage]:
    """Yield a storage that retries the trials of dead workers, and turn any database error into one line."""
    connect_args = {k: v for k, v in _CONNECT_ARGS.get(url.get_backend_name(), {}).items() if k not in url.query}
    engine_kwargs = {"connect_args": connect_args, "pool_pre_ping": True}  # a connection may idle for a long trial
    try:
        _verify_connection(url, engine_kwargs)
        storage = _create_storage(url, engine_kwargs, heartbeat)
        if url.get_backend_name() == "sqlite":
            # SQLite ignores Optuna's SELECT FOR UPDATE, so two workers could both take, or both fail, one trial.
            sqlalchemy.event.listen(
                storage.engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN IMMEDIATE")
            )
        try:
            yield storage
        finally:
            storage.remove_session()
            storage.engine.dispose()
    except Exception as error:
        if (database_error := _find_database_error(error)) is None:
            raise
        raise ConnectionError(
            f"Cannot use the database {format_url(url)}: {_format_cause(database_error, url)}. Check it, and retry."
        ) from None


class _Storage(RDBStorage):
    def record_heartbeat(self, trial_id: int) -> None:
        """Skip a heartbeat if the database is unreachable. An error would end the thread, and time out the trial."""
        try:
            super().record_heartbeat(trial_id)
        except StorageInternalError:
            logger.warning("A heartbeat did not reach the database.")


def _verify_connection(url: sqlalchemy.URL, engine_kwargs: dict[str, Any]) -> None:
    """Raise the errors that a retry cannot fix."""
    try:
        engine = sqlalchemy.create_engine(url, **engine_kwargs)
    except NoSuchModuleError:
        raise InputError(
            f"Unknown database dialect {url.drivername!r}. Start the URL like postgresql+psycopg:// or sqlite:///."
        ) from None
    except ImportError as error:
        raise InputError(
            f"The driver for {url.drivername} is missing ({str(error).splitlines()[0]}). Install it, or name one that "
            "you have: postgresql+psycopg:// needs `pip install psycopg[binary]`."
        ) from None
    try:
        sqlalchemy.inspect(engine).get_table_names()
    finally:
        engine.dispose()


def _create_storage(url: sqlalchemy.URL, engine_kwargs: dict[str, Any], heartbeat: int) -> RDBStorage:
    """Open the storage. Optuna looks for each table and then creates it, so one of two new workers may lose a race."""
    template = url.render_as_string(hide_password=False).replace("{", "{{").replace("}", "}}")  # Optuna formats it
    attempts = _MAX_CREATE_ATTEMPTS
    while True:
        try:
            return _Storage(
                template,
                engine_kwargs,
                heartbeat_interval=heartbeat,
                grace_period=_MAX_MISSED_HEARTBEATS * heartbeat,
                heartbeat_stale_trial_callback=_retry_trial,
            )
        except SQLAlchemyError, StorageInternalError:
            if not (attempts := attempts - 1):
                raise
            time.sleep(random.SystemRandom().random())  # the global generator has the same seed in every worker
        except RuntimeError as error:  # tables of another version of Optuna
            raise InputError(f"{format_url(url)}: {error}") from None


def _retry_trial(study: Study, trial: FrozenTrial) -> None:
    logger.warning("The heartbeat of trial %d timed out, so the trial is replaced.", trial.number)
    RetryHeartbeatStaleTrialCallback(max_retry=_MAX_RETRIES)(study, trial)


def _find_database_error(error: BaseException | None) -> BaseException | None:
    """Find the database's error behind another. If Optuna cannot record a trial's end, its own clean-up fails too."""
    while error is not None and not isinstance(error, SQLAlchemyError | StorageInternalError):
        error = None if error.__suppress_context__ else error.__context__
    return error


def _format_cause(error: BaseException, url: sqlalchemy.URL) -> str:
    """Return the first line of the driver's own message."""
    while error.__cause__ is not None:
        error = error.__cause__
    line = " ".join(str(error).partition("\n")[0].split()).rstrip(".")
    for secret in filter(None, [url.password, *url.normalized_query.get("password", ())]):
        line = line.replace(secret, "***")
    return line
