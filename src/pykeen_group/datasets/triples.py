"""A knowledge graph from tables of triples, as a PyKEEN dataset."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from pykeen.triples import TriplesFactory

from ..errors import InputError
from ..io.table import Source, canonicalize_rows
from ..io.triples import TRIPLE
from .triple_split import Split, assign_splits
from .triple_tables import TripleTables, read_labelled_triples, read_split_directory
from .uncached import UncachedDataset

DEFAULT_HELD_OUT_FRACTION = 0.1


class TripleDataset(UncachedDataset):
    """Positive and negative triples, with their labels exactly as given.

    No validation or test row is dropped: an entity that only they name gets an id, and no training triple. Repeated
    training rows count once.

    :param data: A directory of ``train``, ``valid`` and ``test`` files, or one table to split. Negative triples have
        -1 or 0 in a fourth column, or are in files such as ``valid_negatives.tsv``.
    :param columns: The tables' own header for any of head, relation, tail and label.
    :param held_out: The fraction of one table for validation, and again for testing. With 0, every triple is a
        training triple, also those of a directory, and the other two splits are empty.
    :param random_seed: The seed of the split.
    :param create_inverse_triples: Whether models train on inverse triples too.
    """

    training: TriplesFactory
    validation: TriplesFactory
    testing: TriplesFactory
    #: The negative triples, if any were given. No model trains on them.
    training_negatives: TriplesFactory | None
    validation_negatives: TriplesFactory | None
    testing_negatives: TriplesFactory | None

    def __init__(
        self,
        data: Source | TripleTables,
        *,
        columns: Mapping[str, str] | None = None,
        held_out: float = DEFAULT_HELD_OUT_FRACTION,
        random_seed: int = 0,
        create_inverse_triples: bool = False,
    ) -> None:
        tables = _load_tables(data, columns, held_out, random_seed)
        for name, rows in tables._asdict().items():
            if not rows["label"].any() and (held_out or name == "training"):
                raise InputError(f"The {name} split has no positive triple. Check its column of labels.")
        entities, relations = _collect_labels(pd.concat(tables))
        entity_to_id = {label: index for index, label in enumerate(entities)}
        relation_to_id = {label: index for index, label in enumerate(relations)}

        def build_factory(rows: pd.DataFrame, *, has_inverses: bool = False) -> TriplesFactory:
            triples = torch.from_numpy(_map_to_ids(rows, entities, relations))
            return TriplesFactory(triples, entity_to_id, relation_to_id, create_inverse_triples=has_inverses)

        training, validation, testing = (rows[rows["label"]] for rows in tables)
        super().__init__(
            training=build_factory(canonicalize_rows(training), has_inverses=create_inverse_triples),
            validation=build_factory(validation),
            testing=build_factory(testing),
        )
        self.training_negatives, self.validation_negatives, self.testing_negatives = (
            None if rows["label"].all() else build_factory(rows[~rows["label"]]) for rows in tables
        )


class PublishedDataset(TripleDataset):
    """A benchmark whose published split is evaluated as it is, so that its metrics are comparable."""


def _load_tables(
    data: Source | TripleTables, columns: Mapping[str, str] | None, held_out: float, random_seed: int
) -> TripleTables:
    if not 0 <= held_out < 0.5:
        raise InputError(f"held_out must be at least 0 and below 0.5, not {held_out}.")
    if isinstance(data, TripleTables):
        tables = data
    elif not isinstance(data, pd.DataFrame) and Path(data).expanduser().is_dir():
        tables = read_split_directory(data, columns)
    else:
        return _split_table(read_labelled_triples(data, columns), held_out, random_seed)
    if held_out == 0:
        return _keep_all_for_training(pd.concat(tables))
    if held_out != DEFAULT_HELD_OUT_FRACTION:
        raise InputError(f"The data is split already, so held_out={held_out} has no effect. Omit it, or give 0.")
    return tables


def _keep_all_for_training(rows: pd.DataFrame) -> TripleTables:
    return TripleTables(rows, rows.iloc[:0], rows.iloc[:0])


def _split_table(rows: pd.DataFrame, held_out: float, random_seed: int) -> TripleTables:
    """Split the distinct rows. The result does not depend on their order."""
    rows = canonicalize_rows(rows)
    if (is_contradiction := rows.duplicated(TRIPLE)).any():
        triple = tuple(rows.loc[is_contradiction.idxmax(), TRIPLE])
        raise InputError(f"The triple {triple} is marked both true and false. Remove one of its rows.")
    if held_out == 0:
        return _keep_all_for_training(rows)
    triples = _map_to_ids(rows, *_collect_labels(rows))
    splits = assign_splits(triples, rows["label"].to_numpy(), held_out, random_seed)
    return TripleTables(*(rows[splits == split] for split in Split))


def _collect_labels(rows: pd.DataFrame) -> tuple[pd.Index, pd.Index]:
    """Return the sorted entity labels and the sorted relation labels."""
    entities = pd.concat([rows["head"], rows["tail"]])
    return pd.Index(entities.unique()).sort_values(), pd.Index(rows["relation"].unique()).sort_values()


def _map_to_ids(rows: pd.DataFrame, entities: pd.Index, relations: pd.Index) -> np.ndarray:
    ids = [index.get_indexer(rows[name]) for name, index in zip(TRIPLE, (entities, relations, entities), strict=True)]
    return np.stack(ids, axis=1)
