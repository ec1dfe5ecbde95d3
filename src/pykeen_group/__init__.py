"""TransL, TransA and GTransA for PyKEEN.

The names are lazy imports, so importing the package loads neither torch nor a partially initialised PyKEEN.
"""

import sys

from .errors import InputError
from .registration import request_registration
lazy from .datasets import (
    FB13,
    WN11,
    GroupDataset,
    GroupTriplesFactory,
    SimulatedCollaboration,
    TripleDataset,
    VISCollaboration,
    simulate_collaboration,
)
lazy from .evaluation import Contrast, GroupEvaluator, IndexedEvaluator, TripleClassifier
lazy from .io import Network, read_authorships, read_links
lazy from .io.addresses import extract_institutions
lazy from .models import (
    CommonNeighbors,
    GroupWeights,
    GTransA,
    GTransAInteraction,
    GTransL,
    RecentPopularity,
    Reranker,
    ResourceAllocation,
    TransA,
    TransL,
    TransLInteraction,
    WeightParts,
    group_weights,
)
lazy from .nn import AdaptiveMarginLoss, DistanceMarginLoss
lazy from .training import SharedNegativesTrainingLoop
lazy from .workflows import (
    Comparison,
    Forecast,
    Forecaster,
    TrainedModel,
    Tuning,
    compare,
    forecast,
    load,
    reproduce,
    save,
    train,
    tune,
)

__all__ = [
    "FB13",
    "WN11",
    "AdaptiveMarginLoss",
    "CommonNeighbors",
    "Comparison",
    "Contrast",
    "DistanceMarginLoss",
    "Forecast",
    "Forecaster",
    "GTransA",
    "GTransAInteraction",
    "GTransL",
    "GroupDataset",
    "GroupEvaluator",
    "GroupTriplesFactory",
    "GroupWeights",
    "IndexedEvaluator",
    "InputError",
    "Network",
    "RecentPopularity",
    "Reranker",
    "ResourceAllocation",
    "SharedNegativesTrainingLoop",
    "SimulatedCollaboration",
    "TrainedModel",
    "TransA",
    "TransL",
    "TransLInteraction",
    "TripleClassifier",
    "TripleDataset",
    "Tuning",
    "VISCollaboration",
    "WeightParts",
    "compare",
    "extract_institutions",
    "forecast",
    "group_weights",
    "load",
    "read_authorships",
    "read_links",
    "reproduce",
    "save",
    "simulate_collaboration",
    "train",
    "tune",
]

if "pykeen" in sys.modules:
    request_registration()
