"""Distances, embeddings, losses and kernels that several models share."""

from .losses import AdaptiveMarginLoss, DistanceMarginLoss

__all__ = ["AdaptiveMarginLoss", "DistanceMarginLoss"]
