"""Keep datasets out of PyKEEN's cache."""

import pathlib

from pykeen.constants import PYKEEN_DATASETS
from pykeen.datasets.base import EagerDataset
lazy from pykeen.datasets import dataset_resolver


class UncachedDataset(EagerDataset):
    """A dataset that is rebuilt each time that it is requested by name.

    PyKEEN's cache is keyed by the string form of the arguments, so it would return a stale graph for a changed file.
    It also turns the label ``001`` into ``1``, and keeps nothing but the three factories.
    """

    def to_directory_binary(self, path: str | pathlib.Path) -> None:
        """Save the dataset, unless ``path`` is an entry of PyKEEN's cache for this dataset."""
        cache_directory = PYKEEN_DATASETS / dataset_resolver.normalize_cls(type(self)) / "cache"
        if pathlib.Path(path).parent != cache_directory:
            super().to_directory_binary(path)
