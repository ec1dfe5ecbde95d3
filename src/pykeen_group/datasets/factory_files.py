"""The files that :meth:`GroupTriplesFactory.to_path_binary` writes beside PyKEEN's."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pykeen.triples import CoreTriplesFactory
from torch import Tensor

from ..errors import InputError

_STATE_FILE = "groups.json"
_CHECKSUM_FILE = "checksums.json"


def write_group_files(
    directory: Path, labels: Mapping[str, Any], schema: Mapping[str, Any], tensors: Mapping[str, Tensor]
) -> None:
    """Write the label maps, the schema and the tensors, and the SHA-256 of each file that loading reads."""
    (directory / _STATE_FILE).write_text(json.dumps({"schema": schema, "tensors": list(tensors), **labels}))
    for name, tensor in tensors.items():
        np.save(directory / f"{name}.npy", tensor.numpy())
    file_names = [CoreTriplesFactory.base_file_name, CoreTriplesFactory.triples_file_name, _STATE_FILE]
    file_names += [f"{name}.npy" for name in tensors]
    (directory / _CHECKSUM_FILE).write_text(json.dumps({name: _hash_file(directory / name) for name in file_names}))


def read_group_files(directory: Path) -> tuple[dict[str, Any], dict[str, Any], dict[str, Tensor]]:
    """Verify the checksums, and return the arguments of :func:`write_group_files`."""
    try:
        state = json.loads((directory / _STATE_FILE).read_text())
        # The first format has only the events, and neither a list of tensors nor checksums.
        has_checksums = "tensors" in state or (directory / _CHECKSUM_FILE).exists()
        checksums = json.loads((directory / _CHECKSUM_FILE).read_text()) if has_checksums else {}
        corrupted = [name for name, checksum in checksums.items() if _hash_file(directory / name) != checksum]
    except (FileNotFoundError, ValueError) as error:
        raise InputError(f"{directory} is not a complete saved GroupTriplesFactory ({error}).") from error
    if corrupted:
        raise InputError(f"{directory / corrupted[0]} does not match its checksum. Save the factory again.")
    tensors = {name: torch.from_numpy(np.load(directory / f"{name}.npy")) for name in state.pop("tensors", ["events"])}
    schema = state.pop("schema")
    return state, schema, tensors


def _hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
