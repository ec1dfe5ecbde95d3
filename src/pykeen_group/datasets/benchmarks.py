"""The TransL paper's datasets and WN18RR, with every validation and test row.

PyKEEN's own FB15k237 and WN18RR drop the rows whose entities training lacks, which published metrics count.
"""

import logging
import os
import tempfile
import zipfile
from pathlib import Path

from pykeen.datasets import WN18RR, FB15k237

from ..errors import InputError, InputFileNotFoundError
from ..labels import get_by_label
from .classification import FB13, WN11
from .triple_tables import TripleTables, read_labelled_triples, read_split_directory
from .triples import PublishedDataset

logger = logging.getLogger(__name__)

#: The number of distinct training triples, and of positive validation and test triples.
SIZES = {
    "fb13": (316_232, 5_908, 23_733),
    "fb15k237": (272_115, 17_535, 20_466),
    "wn11": (110_361, 2_609, 10_544),
    "wn18rr": (86_835, 3_034, 3_134),
}


def load_benchmark(
    name: str, path: str | os.PathLike[str] | None = None, *, create_inverse_triples: bool = False
) -> PublishedDataset:
    """Read or download one of the datasets in :data:`SIZES`.

    :param path: The directory of its ``train``, ``valid`` and ``test`` files, or that directory's parent.
    """
    name = _normalize_name(name)
    expected_sizes = get_by_label("dataset", name, SIZES)
    tables = _download_tables(name) if path is None else read_split_directory(_find_directory(path, name))
    dataset = PublishedDataset(tables, create_inverse_triples=create_inverse_triples)
    sizes = tuple(factory.num_triples for factory in (dataset.training, dataset.validation, dataset.testing))
    if other_name := next((other for other in SIZES if other != name and SIZES[other] == sizes), None):
        raise InputError(f"{path} holds {other_name}, and this experiment is on {name}. Give that dataset's directory.")
    if sizes != expected_sizes:
        logger.warning(
            "The data has %s training, validation and test triples, and %s has %s, so the metrics are not comparable.",
            " / ".join(f"{size:,}" for size in sizes),
            name,
            " / ".join(f"{size:,}" for size in expected_sizes),
        )
    return dataset


def _normalize_name(name: str) -> str:
    return name.lower().replace("-", "")


def _find_directory(path: str | os.PathLike[str], name: str) -> Path:
    """Return the subdirectory of ``path`` that has the dataset's name, or else ``path``."""
    parent = Path(path).expanduser()
    if not parent.is_dir():
        raise InputFileNotFoundError(f"There is no directory {path}. Give that of {name}, or omit it to download it.")
    children = sorted(parent.iterdir())
    return next((child for child in children if child.is_dir() and _normalize_name(child.name) == name), parent)


def _download_tables(name: str) -> TripleTables:
    match name:
        case "wn11":
            return WN11.download_tables()
        case "fb13":
            return FB13.download_tables()
        case "wn18rr":
            return read_split_directory(WN18RR(eager=True).cache_root)
    dataset = FB15k237(eager=True)
    members = dataset.relative_training_path, dataset.relative_validation_path, dataset.relative_testing_path
    with zipfile.ZipFile(dataset.path) as archive, tempfile.TemporaryDirectory() as directory:
        files = (archive.extract(member.as_posix(), directory) for member in members)
        return TripleTables(*map(read_labelled_triples, files))
