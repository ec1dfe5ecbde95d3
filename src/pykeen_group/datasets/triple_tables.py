"""Read the tables of a dataset of triples."""

import os
from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd

from ..io.splits import find_split_files
from ..io.table import Source
from ..io.triples import TRIPLE, parse_labels, read_triples


class TripleTables(NamedTuple):
    """The splits of a dataset, each with the columns head, relation and tail, and a boolean ``label``."""

    training: pd.DataFrame
    validation: pd.DataFrame
    testing: pd.DataFrame


def read_labelled_triples(source: Source, columns: Mapping[str, str] | None = None) -> pd.DataFrame:
    """Read one of the :class:`TripleTables`."""
    table = read_triples(source, columns)
    return table.rows[TRIPLE].assign(label=parse_labels(table))


def read_split_directory(path: str | os.PathLike[str], columns: Mapping[str, str] | None = None) -> TripleTables:
    """Read a directory of ``train``, ``valid`` and ``test`` files, with the files of their negatives."""
    tables = []
    for files in find_split_files(path):
        rows = read_labelled_triples(files.triples, columns)
        if files.negatives:
            rows = pd.concat([rows, read_labelled_triples(files.negatives, columns).assign(label=False)])
        tables.append(rows)
    return TripleTables(*tables)
