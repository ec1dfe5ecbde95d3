"""Read users' triples, and map their labels to the ids that a model was trained on."""

from collections.abc import Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import torch
from pykeen.triples import TriplesFactory
from torch import Tensor

from ...errors import InputError
from ...evaluation.coverage import TrainingCoverage
from ...io.cells import convert_label
from ...io.table import Source, Table
from ...io.triples import TRIPLE, read_triples
from ...labels import build_unknown_label_error

#: A file or a DataFrame of triples, or a list of (head, relation, tail).
type LabelledTriples = Source | list[Sequence[str]]
#: A label. A number stands for its text, as in a table cell.
type Label = str | int | float


def convert_to_source(triples: LabelledTriples) -> Source:
    """Convert a list of triples to a DataFrame, and return any other source unchanged."""
    if not isinstance(triples, Iterable) or isinstance(triples, str | pd.DataFrame):
        return triples
    rows = list(triples)
    for row in rows:
        if not isinstance(row, Mapping) and (isinstance(row, str) or not isinstance(row, Sized) or len(row) != 3):
            raise InputError(f"{row!r} is not a triple. Give a list of (head, relation, tail), or a DataFrame.")
    return pd.DataFrame(rows, columns=TRIPLE)


def read_triple_table(triples: LabelledTriples | Table, columns: Mapping[str, str] | None = None) -> Table:
    """Read triples with all their other columns."""
    return (
        triples if isinstance(triples, Table) else read_triples(convert_to_source(triples), columns, keep_others=True)
    )


@dataclass(frozen=True, eq=False)
class TrainedLabels:
    """The labels that have a training triple. Any other label is unknown, even if the factory has an id for it."""

    factory: TriplesFactory
    coverage: TrainingCoverage
    entity_to_id: Mapping[str, int]
    relation_to_id: Mapping[str, int]

    @classmethod
    def from_factory(cls, factory: TriplesFactory) -> Self:
        """Collect the trained labels of a training factory."""
        coverage = TrainingCoverage(factory)
        entity_to_id = _select_labels(factory.entity_to_id, coverage.is_trained_entity)
        return cls(
            factory, coverage, entity_to_id, _select_labels(factory.relation_to_id, coverage.is_trained_relation)
        )

    def normalize_label(self, label: Label) -> str:
        """Return the text of a label argument. An exact match takes precedence, since a factory's labels are raw."""
        is_exact = isinstance(label, str) and (label in self.entity_to_id or label in self.relation_to_id)
        return str(label) if is_exact else convert_label(label)

    def get_id(self, role: str, label: Label) -> int:
        """Return the id of a ``"relation"``, or of an entity in any other ``role``, which error messages name."""
        text = self.normalize_label(label)
        label_to_id = self._get_label_map(role)
        if text not in label_to_id:
            raise self._build_error(role, text)
        return label_to_id[text]

    def find_ids(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Return the ids in the columns head, relation and tail, with a missing value for each unknown label."""
        return pd.DataFrame({role: rows[role].map(self._get_label_map(role).get) for role in TRIPLE})

    def map_table(self, table: Table) -> Tensor:
        """Return the ids of all rows, shape ``(n, 3)``, or raise an error about the first unknown label."""
        ids = self.find_ids(table.rows)
        if (is_unknown := ids.isna()).any(axis=None):
            number = is_unknown.any(axis="columns").idxmax()
            role = is_unknown.loc[number].idxmax()
            raise table.build_error(number, str(self._build_error(role, table.rows.loc[number, role])))
        return torch.tensor(ids.to_numpy(dtype=np.int64))

    def tabulate_relations(self) -> pd.DataFrame:
        """Return the ``relation`` and ``direction`` of each trained relation, indexed by the id that a model scores."""
        directions = ["outgoing", "incoming"] if self.factory.create_inverse_triples else ["outgoing"]
        rows = {
            len(directions) * relation + offset: (label, direction)
            for label, relation in self.relation_to_id.items()
            for offset, direction in enumerate(directions)
        }
        return pd.DataFrame.from_dict(rows, orient="index", columns=["relation", "direction"]).sort_index()

    def _get_label_map(self, role: str) -> Mapping[str, int]:
        return self.relation_to_id if role == "relation" else self.entity_to_id

    def _build_error(self, role: str, label: str) -> InputError:
        if label not in (self.factory.relation_to_id if role == "relation" else self.factory.entity_to_id):
            return build_unknown_label_error(role, label, self._get_label_map(role))
        hint = "Add some and train again" if role == "relation" else "To rank for it, give a few as links (--links)"
        return InputError(f"Unknown {role} {label!r}: it has no training triple. {hint}.")


def _select_labels(label_to_id: Mapping[str, int], mask: Tensor) -> dict[str, int]:
    is_selected = mask.tolist()
    return {label: int(index) for label, index in label_to_id.items() if is_selected[index]}
