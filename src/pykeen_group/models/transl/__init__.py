"""TransL, and the components that only it uses."""

from .model import TransL

__all__ = ["TransL"]
