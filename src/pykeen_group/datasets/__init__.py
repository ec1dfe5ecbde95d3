"""Event graphs, splits, triples factories and named datasets.

PyKEEN imports this package while its own may be partially initialised, so nothing here may use its models or ``nn``.
"""

# First, so that PyKEEN loads our entry points before any of the modules that they name is partially initialised.
import pykeen.datasets  # noqa: F401

from ..io import read_authorships, read_links
from ..io.network import Network
from ..registration import request_registration
from .classification import FB13, WN11
from .factory import GroupSchema, GroupTriplesFactory
from .group_dataset import GroupDataset
from .simulated import SimulatedCollaboration, simulate_collaboration
from .triples import TripleDataset
from .vis import VISCollaboration

__all__ = [
    "FB13",
    "WN11",
    "GroupDataset",
    "GroupSchema",
    "GroupTriplesFactory",
    "Network",
    "SimulatedCollaboration",
    "TripleDataset",
    "VISCollaboration",
    "read_authorships",
    "read_links",
    "simulate_collaboration",
]

request_registration()
