"""Select the validation and test rows that a metric may count: no data leakage, and no untrained vector."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from pykeen.datasets import Dataset, dataset_resolver
from pykeen.triples import TriplesFactory
from torch import Tensor

from ...datasets.redundancy import MIN_LEAKAGE_CONFIDENCE, find_redundant_relations, list_equivalent_triples
from ...datasets.triples import PublishedDataset
from ...evaluation.coverage import TrainingCoverage
from ...evaluation.triple_sets import create_empty_triples, is_among, sort_triples
from ...evaluation.vocabulary import Vocabulary


class SplitRows(NamedTuple):
    """The triples of one split, each of shape ``(n, 3)``."""

    positives: Tensor
    negatives: Tensor

    @property
    def row_count(self) -> int:
        """The number of positives and negatives."""
        return len(self.positives) + len(self.negatives)


class Selection(NamedTuple):
    """The usable rows of a split in sorted order, and the number of rows excluded for each cause."""

    rows: SplitRows
    leaked_count: int
    unscorable_count: int


def get_splits(data: Dataset) -> list[SplitRows]:
    """Return the training, validation and test rows in the training factory's ids. Whatever ``data`` lacks is empty."""

    def get_triples(name: str) -> Tensor:
        factory = getattr(data, name, None)
        if isinstance(factory, TriplesFactory) and isinstance(data.training, TriplesFactory):
            return Vocabulary.from_factory(data.training).map_factory(factory)
        return create_empty_triples() if factory is None else factory.mapped_triples.cpu()

    names = ("training", "validation", "testing")
    return [SplitRows(get_triples(name), get_triples(f"{name}_negatives")) for name in names]


def is_published(data: Dataset) -> bool:
    """Return whether ``data`` is a named benchmark, whose split is evaluated as published."""
    return isinstance(data, PublishedDataset) or type(data) in set(dataset_resolver)


def select_rows(
    split: SplitRows, earlier: Sequence[SplitRows], coverage: TrainingCoverage, *, remove_leakage: bool
) -> Selection:
    """Exclude the rows of ``split`` that leak from the ``earlier`` splits, and then those that cannot be scored."""
    rows = _remove_leakage(split, earlier) if remove_leakage else split
    is_scorable = [coverage.is_trained(triples) & ~coverage.is_impossible(triples) for triples in rows]
    usable = SplitRows(*(sort_triples(triples[mask]) for triples, mask in zip(rows, is_scorable, strict=True)))
    return Selection(usable, split.row_count - rows.row_count, rows.row_count - usable.row_count)


def _remove_leakage(split: SplitRows, earlier: Sequence[SplitRows]) -> SplitRows:
    """Remove repeated rows, rows that follow from one row of an earlier split, and rows that also have the other label.

    Implications are not chained, since their confidences would multiply.
    """
    earlier_positives, earlier_negatives = map(torch.cat, zip(*earlier, strict=True))
    rules = find_redundant_relations(torch.cat([earlier_positives, split.positives]).numpy())
    rules = rules[rules["confidence"] > MIN_LEAKAGE_CONFIDENCE]
    contrapositives = rules.rename(columns={"relation": "other", "other": "relation"})

    def select_new_rows(triples: Tensor, implied: np.ndarray, opposite: Tensor) -> Tensor:
        is_repeated = torch.tensor(pd.DataFrame(triples.numpy()).duplicated().to_numpy())
        excluded = torch.cat([earlier_positives, earlier_negatives, torch.tensor(implied), opposite])
        return triples[~(is_repeated | is_among(triples, excluded))]

    implied_positives = list_equivalent_triples(earlier_positives.numpy(), rules)
    implied_negatives = list_equivalent_triples(earlier_negatives.numpy(), contrapositives)
    return SplitRows(
        select_new_rows(split.positives, implied_positives, split.negatives),
        select_new_rows(split.negatives, implied_negatives, split.positives),
    )
