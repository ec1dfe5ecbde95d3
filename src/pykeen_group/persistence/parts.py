"""Encode the parts of a saved model, and verify them against the manifest.

A part is plain data under a name such as ``graph.json``, or named tensors under one such as ``graph.safetensors``.
"""

import hashlib
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
from safetensors import SafetensorError
from torch import Tensor

from ..errors import InputError, InputFileNotFoundError

FORMAT = "pykeen-group"
VERSION = 2
MANIFEST = "manifest.json"

_PART_NAME = re.compile(r"[a-z]+\.(json|safetensors)")
_SHA256 = re.compile(r"[0-9a-f]{64}")


def get_file_name(part: str, checksum: str) -> str:
    """Return the content-addressed name of a part's file, such as ``model.4507238ec54c9ddc.json``."""
    return part.replace(".", f".{checksum[:16]}.")


def encode_tensors(tensors: Mapping[str, Tensor], metadata: dict[str, str] | None = None) -> bytes:
    """Return the bytes of a safetensors file. The tensors may be on any device, and may share memory."""
    copies = {name: tensor.detach().to("cpu", copy=True).contiguous() for name, tensor in tensors.items()}
    return safetensors.torch.save(copies, metadata)


def encode_files(parts: Mapping[str, Any]) -> dict[str, bytes]:
    """Return the content of each file by its name. The manifest is the last entry."""
    encoded = {part: _encode_part(part, content) for part, content in parts.items()}
    checksums = {part: hashlib.sha256(data).hexdigest() for part, data in encoded.items()}
    manifest = {"format": FORMAT, "version": VERSION, "parts": checksums, "checksum": _hash_listing(checksums)}
    files = {get_file_name(part, checksums[part]): data for part, data in encoded.items()}
    return files | {MANIFEST: _encode_part(MANIFEST, manifest)}


def read_manifest(directory: Path) -> dict[str, str]:
    """Return the SHA-256 of each part."""
    path = directory / MANIFEST
    try:
        manifest = json.loads(path.read_bytes())
    except ValueError:
        manifest = None
    match manifest:
        case {"format": name, "version": int(version)} if name == FORMAT and version > VERSION:
            raise InputError(f"{path} has format version {version}, and this reads {VERSION}. Upgrade pykeen-group.")
        case {"format": name, "version": int(), "parts": dict(checksums)} if name == FORMAT:
            is_well_formed = all(
                _PART_NAME.fullmatch(part) and _SHA256.fullmatch(str(checksum)) for part, checksum in checksums.items()
            )
            # The manifest's own checksum is optional in version 1.
            if is_well_formed and manifest.get("checksum") in (None, _hash_listing(checksums)):
                return checksums
    raise InputError(f"{path} is damaged, or is not that of a saved model. Restore it, or choose another directory.")


def read_part(directory: Path, part: str, checksum: str) -> Any:
    """Verify and decode one part. Tensors are on the CPU."""
    path = directory / get_file_name(part, checksum)
    if not path.is_file():
        raise InputFileNotFoundError(f"{path} is missing. Copy the whole directory again, or save the model again.")
    data = path.read_bytes()
    try:
        if hashlib.sha256(data).hexdigest() != checksum:
            raise InputError("its SHA-256 differs from the manifest's")
        return json.loads(data) if part.endswith(".json") else safetensors.torch.load(data)
    except (ValueError, SafetensorError) as error:
        raise InputError(f"{path} is damaged ({error}). Copy it again, or save the model again.") from error


def _encode_part(part: str, content: Any) -> bytes:
    if not part.endswith(".json"):
        return encode_tensors(content)
    try:
        return json.dumps(content, indent=1, allow_nan=False).encode() + b"\n"
    except (TypeError, ValueError) as error:
        raise InputError(f"{part} cannot be saved ({error}). Use text, finite numbers, lists and dicts.") from error


def _hash_listing(checksums: Mapping[str, str]) -> str:
    return hashlib.sha256(json.dumps(checksums, sort_keys=True).encode()).hexdigest()
