"""The reranker: a second stage that rescores any trained model's candidates with counted rules and degrees."""

from .model import Reranker

__all__ = ["Reranker"]
