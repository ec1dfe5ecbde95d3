"""What a user does, as functions. The names are lazy imports, so a command loads only its own workflow."""

lazy from .completion.saving import load, save
lazy from .completion.trained_model import TrainedModel
lazy from .completion.training import train
lazy from .forecasting.api import forecast
lazy from .forecasting.comparison import Comparison, compare
lazy from .forecasting.forecaster import Forecast, Forecaster
lazy from .reproduction.api import reproduce
lazy from .tuning import Tuning, tune

__all__ = [
    "Comparison",
    "Forecast",
    "Forecaster",
    "TrainedModel",
    "Tuning",
    "compare",
    "forecast",
    "load",
    "reproduce",
    "save",
    "train",
    "tune",
]
