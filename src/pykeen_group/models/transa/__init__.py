"""TransA, and the components that only it uses."""

from .model import TransA

__all__ = ["TransA"]
