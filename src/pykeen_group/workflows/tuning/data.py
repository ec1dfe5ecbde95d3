"""The dataset of a study."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock
from pykeen.constants import PYKEEN_DATASETS
from pykeen.datasets import Dataset, dataset_resolver
from pykeen.triples import CoreTriplesFactory, TriplesFactory

from ...datasets import GroupDataset, GroupTriplesFactory, TripleDataset
from ...errors import InputError, InputFileNotFoundError
from ...evaluation.coverage import TrainingCoverage
from ...evaluation.vocabulary import Vocabulary
from ...io import Source
from ...labels import build_unknown_label_error
from ...models.arguments import validate_flags
from ...training.components import build_component
from ..completion.held_out import get_splits, is_published, select_rows
from ..completion.labelled_triples import LabelledTriples, convert_to_source


class StudyData(NamedTuple):
    """A dataset, and how a config refers to it."""

    dataset: Dataset
    #: The dataset's name in PyKEEN, if it has one.
    name: str | None
    #: The arguments that it was built with.
    dataset_kwargs: dict[str, Any]
    #: The one table that it was split from, if any.
    table: Source | None = None
    #: Whether metrics also count the rows that leak from training, as in a study of format 1.
    counts_every_row: bool = False

    @property
    def has_groups(self) -> bool:
        """Whether the task is to predict links between groups."""
        return isinstance(self.dataset.training, GroupTriplesFactory)

    def get_held_out_triples(self, *, test: bool = False) -> CoreTriplesFactory | None:
        """Return the validation or test split with the training factory's ids, matched by label."""
        training = self.dataset.training
        factory = self.dataset.testing if test else self.dataset.validation
        if isinstance(factory, TriplesFactory) and isinstance(training, TriplesFactory):
            vocabulary = Vocabulary.from_factory(training)
            if vocabulary != Vocabulary.from_factory(factory):
                return TriplesFactory(vocabulary.map_factory(factory), *vocabulary)
        return factory

    def select_evaluation_triples(self, *, test: bool = False) -> CoreTriplesFactory:
        """Return the validation or test triples that a metric counts: as in ``train``, those without data leakage."""
        factory = self.get_held_out_triples(test=test)
        if factory is not None and not (self.counts_every_row or self.has_groups or is_published(self.dataset)):
            *earlier, split = get_splits(self.dataset)[: 3 if test else 2]
            selection = select_rows(split, earlier, TrainingCoverage(self.dataset.training), remove_leakage=True)
            factory = factory.clone_and_exchange_triples(selection.rows.positives)
        if factory is None or not factory.num_triples:
            raise InputError(
                f"The dataset has no {'test' if test else 'validation'} triples that training has not seen. "
                "Hold out a fraction above 0."
            )
        return factory


def load_study_data(
    data: LabelledTriples | Dataset, dataset_kwargs: Mapping[str, Any], table_kwargs: Mapping[str, Any], seed: int
) -> StudyData:
    """Return a dataset as it is, build one by name, or split a table.

    :param table_kwargs: The arguments of :class:`TripleDataset` that the user gave, which apply to a table only.
    """
    is_name = isinstance(data, str | os.PathLike) and not Path(data).expanduser().exists()
    if not (is_name or isinstance(data, Dataset)):
        arguments = {"create_inverse_triples": True, "random_seed": seed, **table_kwargs, **dataset_kwargs}
        config = {"dataset": TripleDataset, "dataset_kwargs": arguments}
        source = convert_to_source(data)
        is_split = isinstance(source, str | os.PathLike) and Path(source).expanduser().is_dir()
        dataset = build_component(dataset_resolver, config, "dataset", data=source)
        return StudyData(dataset, None, arguments, None if is_split else source)
    dataset_class = None if isinstance(data, Dataset) else _get_dataset_class(str(data))
    if table_kwargs:
        raise InputError(f"{', '.join(table_kwargs)} applies to a table, and this dataset is split already. Remove it.")
    if dataset_class is not None:
        return _load_named_dataset(dataset_class, dataset_kwargs)
    if dataset_kwargs:
        raise InputError("The dataset is built already, so it takes no dataset_kwargs. Pass them to its class.")
    assert isinstance(data, Dataset)
    return StudyData(data, None, {})


def _get_dataset_class(name: str) -> type[Dataset]:
    try:
        return dataset_resolver.lookup(name)
    except KeyError:
        if Path(name).suffix or Path(name).name != name:
            raise InputFileNotFoundError(f"{name}: there is no such file or directory. Check the path.") from None
        raise build_unknown_label_error(
            "file or dataset", name, (known.__name__ for known in dataset_resolver)
        ) from None


def _load_named_dataset(dataset_class: type[Dataset], dataset_kwargs: Mapping[str, Any]) -> StudyData:
    # A network already holds each undirected link in both directions.
    arguments = {"create_inverse_triples": not issubclass(dataset_class, GroupDataset), **dataset_kwargs}
    validate_flags(create_inverse_triples=arguments["create_inverse_triples"])
    name = dataset_class.__name__
    # One worker downloads while the others wait. PyKEEN's binary cache is bypassed: it can be read half-written.
    with FileLock(PYKEEN_DATASETS / f"{name}.lock"):
        try:
            dataset = dataset_class(**arguments)
            _ = dataset.training, dataset.validation  # they load on first access
        except (OSError, RuntimeError, TypeError) as error:
            raise InputError(f"Cannot load the dataset {name}: {' '.join(str(error).split())}") from error
    return StudyData(dataset, name, arguments)
