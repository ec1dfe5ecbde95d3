"""Evaluators."""

from .classification import ClassificationResults, TripleClassifier
from .contrast import Contrast
from .group import GroupEvaluator, GroupMetricResults
from .indexed import IndexedEvaluator

__all__ = [
    "ClassificationResults",
    "Contrast",
    "GroupEvaluator",
    "GroupMetricResults",
    "IndexedEvaluator",
    "TripleClassifier",
]
