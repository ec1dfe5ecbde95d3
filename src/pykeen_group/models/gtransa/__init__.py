"""GTransA, and the components that only it uses."""

from .model import GTransA

__all__ = ["GTransA"]
