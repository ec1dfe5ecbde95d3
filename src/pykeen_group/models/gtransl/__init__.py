"""GTransL: its features, its network, its candidate retrieval and its explanations."""

from .model import GTransL

__all__ = ["GTransL"]
