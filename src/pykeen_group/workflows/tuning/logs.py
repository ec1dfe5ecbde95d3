"""Keep the per-trial log records of Optuna and PyKEEN out of a search's output."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from optuna.exceptions import ExperimentalWarning


@contextmanager
def suppress_library_logs() -> Iterator[None]:
    """Set the log level of Optuna and PyKEEN to ``ERROR``. This package's warnings are unaffected."""
    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings(action="ignore", category=ExperimentalWarning))
        for logger in map(logging.getLogger, ("optuna", "pykeen")):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.ERROR)
        yield
