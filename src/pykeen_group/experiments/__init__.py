"""The shipped experiments, in PyKEEN's format. The command line lists them, so this module imports nothing heavy."""

import json
import os
from pathlib import Path
from typing import Any

from ..errors import InputError, InputFileNotFoundError
from ..labels import get_by_label

#: The paths of the configs that ``reproduce`` runs, by name.
CONFIGS = {path.stem: path for path in sorted(Path(__file__).parent.rglob("*.json"))}
#: The keys of a config besides ``pipeline``.
_OPTIONAL_KEYS = (
    "metadata",
    "contrast",
    "reranker",
    "comparison",
    "search",
    "results",
    "further_results",
    "published_results",
)


def read_config(name: str | os.PathLike[str]) -> dict[str, Any]:
    """Return the shipped config called ``name``, or the config in that file if it ends in ``.json``."""
    is_file = Path(name).suffix.lower() == ".json"
    path = Path(name).expanduser() if is_file else get_by_label("experiment", str(name).lower(), CONFIGS)
    try:
        config = json.loads(path.read_bytes())
    except FileNotFoundError as error:
        raise InputFileNotFoundError(
            f"There is no file {path}. Give a config's path, or a shipped name without .json."
        ) from error
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON ({error}). Correct it, or copy a shipped config.") from error
    match config:
        case {"pipeline": {"model": str()}}:
            pass
        case _:
            raise InputError(f"{path} needs a 'pipeline' object that names a 'model'. Copy a shipped config.")
    for key, value in config.items():
        if key not in ("pipeline", *_OPTIONAL_KEYS) or not isinstance(value, dict):
            raise InputError(
                f"{path} has an invalid entry {key!r}. It may have the objects {', '.join(_OPTIONAL_KEYS)}."
            )
    return config
