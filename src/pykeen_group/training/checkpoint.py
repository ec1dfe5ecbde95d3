"""The checkpoint of an unfinished run: one safetensors file with a checksum, replaced atomically.

PyKEEN's checkpoints are pickles, and are written in place.
"""

import hashlib
import json
from pathlib import Path
from typing import Any, NamedTuple, Self

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from ..errors import InputError
from ..io.writers import open_atomic_path
from ..persistence.parts import encode_tensors


class Checkpoint(NamedTuple):
    """The state of a run after a whole epoch."""

    #: Identifies the data and the config.
    fingerprint: Any
    #: The validation metric after each epoch.
    history: list[float]
    #: State dictionaries, by name.
    states: dict[str, dict[str, Tensor]]

    def save(self, path: Path) -> None:
        """Replace the file at ``path``."""
        tensors = {f"{group}/{name}": tensor for group, state in self.states.items() for name, tensor in state.items()}
        run = json.dumps([self.fingerprint, self.history])
        with open_atomic_path(path) as temporary_path:
            temporary_path.write_bytes(encode_tensors(tensors, {"run": run, "sha256": _compute_checksum(run, tensors)}))

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read the file at ``path``, and verify its checksum."""
        try:
            with safe_open(path, "pt") as file:
                metadata = file.metadata() or {}
                tensors = {key: file.get_tensor(key).clone() for key in file.keys()}  # noqa: SIM118
        except SafetensorError as error:
            raise InputError(f"{path} is damaged ({error}). Delete it to start again.") from error
        if metadata.get("sha256") != _compute_checksum(metadata.get("run", ""), tensors):
            raise InputError(f"{path} is damaged (its checksum differs). Delete it to start again.")
        states: dict[str, dict[str, Tensor]] = {}
        for key, tensor in tensors.items():
            group, _, name = key.partition("/")
            states.setdefault(group, {})[name] = tensor
        fingerprint, history = json.loads(metadata["run"])
        return cls(fingerprint, history, states)


def _compute_checksum(run: str, tensors: dict[str, Tensor]) -> str:
    digest = hashlib.sha256(run.encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype} {list(tensor.shape)}".encode())
        digest.update(tensor.detach().cpu().flatten().contiguous().view(torch.uint8).numpy().data)
    return digest.hexdigest()
