"""Plots of the workflows' results."""

lazy from .comparison import plot_comparison
lazy from .forecast import plot_forecast
lazy from .saving import save_figure

__all__ = ["plot_comparison", "plot_forecast", "save_figure"]
