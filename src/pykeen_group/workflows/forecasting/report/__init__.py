"""The HTML report of a forecast."""

from .page import write_report

__all__ = ["write_report"]
