"""Training against shared samples of negatives."""

from .loader import shared_negatives_loader
from .loop import SharedNegativesTrainingLoop
from .presampled import PresampledSLCWATrainingLoop
from .step import shared_negatives_loss

__all__ = [
    "PresampledSLCWATrainingLoop",
    "SharedNegativesTrainingLoop",
    "shared_negatives_loader",
    "shared_negatives_loss",
]
