"""Identify data and configs by their content, in any process and on any machine."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from pykeen.triples import CoreTriplesFactory

from .factory import GroupTriplesFactory


def compute_fingerprint(*factories: CoreTriplesFactory) -> str:
    """Return the SHA-256 of the factories' ids. Saved studies hold this value, so its definition must not change."""
    digest = hashlib.sha256()
    for factory in factories:
        rows = factory.events if isinstance(factory, GroupTriplesFactory) else factory.mapped_triples
        digest.update(f"{len(rows)} {factory.num_entities} {factory.num_relations}".encode())
        digest.update(rows.cpu().numpy().tobytes())
    return digest.hexdigest()


def convert_to_json(value: Any) -> Any:
    """Return ``value`` in the types of JSON. Arrays are given by their elements, and other objects by their name."""
    return json.loads(json.dumps(value, default=_convert_object))


def _convert_object(value: Any) -> Any:
    if hasattr(value, "tolist") and not isinstance(value, type):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset | range):
        return sorted(value)
    return getattr(value, "__name__", type(value).__name__)
