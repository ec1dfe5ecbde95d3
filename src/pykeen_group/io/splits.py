"""Find the files of a train/validation/test split in a directory."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError, InputFileNotFoundError
from .files import InputPath

_STEMS = {"train": "train|training", "valid": "valid|validation|dev", "test": "test|testing"}
_SUFFIX = r"\.(txt|tsv|csv|nt|ttl|parquet|xlsx)(\.(gz|bz2|xz|zst))?"


class SplitFiles(NamedTuple):
    """The files of one part of a split."""

    triples: InputPath
    #: A file such as ``valid_negatives.tsv``, in which every triple is negative.
    negatives: InputPath | None


def find_split_files(directory: str | os.PathLike[str]) -> list[SplitFiles]:
    """Return the training, validation and test files, in this order, with the read options of ``directory``.

    :raises InputError: If a part has no file, or several.
    """
    root = InputPath.from_path(directory)
    parts = []
    for name, stems in _STEMS.items():
        if (triples := _find_file(root, name, f"({stems})")) is None:
            raise InputFileNotFoundError(f"{root}: there is no {name}.txt, {name}.tsv or similar. Check the directory.")
        parts.append(SplitFiles(triples, _find_file(root, f"{name}_negatives", f"({stems})_negatives")))
    return parts


def _find_file(root: InputPath, name: str, stem_pattern: str) -> InputPath | None:
    pattern = re.compile(stem_pattern + _SUFFIX, re.IGNORECASE)
    paths = sorted(path for path in Path(root).glob("*") if pattern.fullmatch(path.name) and path.is_file())
    if len(paths) > 1:
        raise InputError(f"{root}: both {paths[0].name} and {paths[1].name} could be the {name} file. Keep one.")
    return replace(root, path=paths[0]) if paths else None
