"""One Optuna study, shared by any number of workers through a database."""

from .api import tune
from .result import Tuning

__all__ = ["Tuning", "tune"]
