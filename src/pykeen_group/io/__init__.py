"""Read users' tables and exports into a :class:`~pykeen_group.Network`. This package imports no torch."""

lazy from .authorships import read_authorships
lazy from .files import InputPath
lazy from .header import Schema
lazy from .links import read_links
lazy from .network import Network
lazy from .networks import read_network
lazy from .sources import NetworkSource, read_single_table
lazy from .table import Source, Table

__all__ = [
    "InputPath",
    "Network",
    "NetworkSource",
    "Schema",
    "Source",
    "Table",
    "read_authorships",
    "read_links",
    "read_network",
    "read_single_table",
]
