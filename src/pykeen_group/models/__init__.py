"""The models, each of which wires a score to its representations."""

from .gtransa.groups import group_weights
from .gtransa.interaction import GTransAInteraction
from .gtransa.model import GTransA
from .gtransa.weights import GroupWeights, WeightParts
from .gtransl.model import GTransL
from .heuristics import CommonNeighbors, RecentPopularity, ResourceAllocation
from .reranker import Reranker
from .transa.model import TransA
from .transl.interaction import TransLInteraction
from .transl.model import TransL

__all__ = [
    "CommonNeighbors",
    "GTransA",
    "GTransAInteraction",
    "GTransL",
    "GroupWeights",
    "RecentPopularity",
    "Reranker",
    "ResourceAllocation",
    "TransA",
    "TransL",
    "TransLInteraction",
    "WeightParts",
    "group_weights",
]
