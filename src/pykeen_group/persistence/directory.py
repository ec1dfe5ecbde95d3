"""A model directory: what a save may replace, and the atomic replacement.

File names are content-addressed, so the new files coexist with the old ones until one rename replaces the manifest.
"""

import os
import re
from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path
from typing import Any

from filelock import FileLock

from ..errors import InputError, InputFileNotFoundError
from ..io.writers import open_atomic_path
from .parts import MANIFEST, encode_files, get_file_name, read_manifest, read_part

CHECKPOINT = "unfinished-training.safetensors"
_LOCK = ".lock"

#: A stored part, or the temporary file of a killed write. Part names are listed, since users' files have hashes too.
_REPLACEABLE_FILE = re.compile(
    r"((model|graph|classifier|extras)\.[0-9a-f]{16}|\.[0-9a-f]{32}(\.[0-9a-f]{16})?)\.(json|safetensors)"
)
#: What file managers and file systems add to a directory: hidden files such as ``.DS_Store``, and a few visible ones.
_SYSTEM_FILE = re.compile(r"\..*|(eh)?thumbs\.db|desktop\.ini|icon\r|__macosx|@eadir|lost\+found", re.IGNORECASE)


class ModelType(StrEnum):
    """The purpose of a saved model. Each value is the noun for error messages."""

    COMPLETION = "completion model"
    FORECAST = "forecast"
    SIMULATED_FORECAST = "forecast of simulated data"

    @classmethod
    def from_extras(cls, extras: Mapping[str, Any]) -> ModelType:
        """Return the type of the model that is saved with ``extras``."""
        match extras:
            case {"forecast": {"simulated": True}}:
                return cls.SIMULATED_FORECAST
            case {"forecast": _}:
                return cls.FORECAST
        return cls.COMPLETION


def is_model_file(name: str) -> bool:
    """Return whether a file of this name belongs to a saved model, or to its checkpoint."""
    return name in (MANIFEST, CHECKPOINT, _LOCK) or _REPLACEABLE_FILE.fullmatch(name) is not None


def prepare_output_directory(
    path: str | os.PathLike[str], model_type: ModelType = ModelType.COMPLETION, *, overwrite: bool = False
) -> Path:
    """Create the directory if it is missing, and check that a model of ``model_type`` may be saved in it.

    :param overwrite: Whether a saved model of another type may be replaced. No other file is ever replaced.
    """
    directory = Path(path).expanduser()
    if directory.exists() and not directory.is_dir():
        raise InputError(f"{directory}: this is a file, and a model is a directory. Choose another name.")
    directory.mkdir(parents=True, exist_ok=True)
    names = _list_names(directory)
    if MANIFEST in names:
        checksums = read_manifest(directory)
        if not overwrite:
            _validate_replacement(directory, checksums, model_type)
    elif CHECKPOINT not in names and not all(is_model_file(name) or _SYSTEM_FILE.fullmatch(name) for name in names):
        raise InputError(
            f"{directory}: the directory holds other files, and no saved model. Choose a new or empty one."
        )
    if not os.access(directory, os.W_OK):
        raise PermissionError(f"{directory}: the directory is not writable. Choose another.")
    return directory


def write_parts(path: str | os.PathLike[str], parts: Mapping[str, Any], *, overwrite: bool = False) -> None:
    """Replace all parts in the directory atomically. ``overwrite`` is as for :func:`prepare_output_directory`."""
    files = encode_files(parts)
    directory = prepare_output_directory(path, ModelType.from_extras(parts["extras.json"]), overwrite=overwrite)
    with FileLock(directory / _LOCK):  # concurrent saves would remove each other's files
        try:
            for name, data in files.items():
                with open_atomic_path(directory / name) as temporary_path:
                    temporary_path.write_bytes(data)
        finally:
            _remove_unlisted_parts(directory)


def read_parts(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Return the parts that :func:`write_parts` wrote."""
    directory = Path(path).expanduser()
    if not (directory / MANIFEST).is_file():
        is_unfinished = (directory / CHECKPOINT).exists()
        hint = "Its training is unfinished: run it again." if is_unfinished else "Give the directory of a saved model."
        raise InputFileNotFoundError(f"{directory / MANIFEST} is missing. {hint}")
    return {part: read_part(directory, part, checksum) for part, checksum in read_manifest(directory).items()}


def _validate_replacement(directory: Path, checksums: Mapping[str, str], new_type: ModelType) -> None:
    """Allow a model to replace one of its own type, and a real forecast to replace a simulated one."""
    try:
        old_type = ModelType.from_extras(read_part(directory, "extras.json", checksums["extras.json"]))
    except InputError, KeyError:
        old_type = None
    if old_type != new_type and (old_type, new_type) != (ModelType.SIMULATED_FORECAST, ModelType.FORECAST):
        raise InputError(
            f"{directory} holds a {old_type or 'damaged model'}, which a {new_type} would replace. "
            "Choose another directory, or pass --overwrite (in Python, overwrite=True)."
        )


def _remove_unlisted_parts(directory: Path) -> None:
    """Remove the previous model's files after a save, or the new files after a failed one."""
    checksums = read_manifest(directory) if (directory / MANIFEST).exists() else {}
    for name in _list_names(directory) - {get_file_name(part, checksum) for part, checksum in checksums.items()}:
        if _REPLACEABLE_FILE.fullmatch(name):
            (directory / name).unlink(missing_ok=True)


def _list_names(directory: Path) -> set[str]:
    return {entry.name for entry in directory.iterdir()}
