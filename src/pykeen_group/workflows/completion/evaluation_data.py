"""The splits of a dataset, as the metrics count them."""

from typing import Any

import torch
from pykeen.datasets import Dataset
from pykeen.evaluation import RankBasedMetricResults
from pykeen.models import Model
from pykeen.typing import LABEL_HEAD, LABEL_TAIL
from torch import Tensor

from ...datasets import GroupTriplesFactory
from ...errors import InputError
from ...evaluation import IndexedEvaluator
from ...evaluation.coverage import TrainingCoverage
from ...evaluation.triple_sets import is_among
from .held_out import Selection, SplitRows, get_splits, is_published, select_rows


class EvaluationData:
    """A dataset's splits, with the rules of :meth:`TrainedModel.predict` for what may be ranked."""

    def __init__(self, data: Dataset) -> None:
        self.training, self.validation, self.testing = get_splits(data)
        self.is_published = is_published(data)
        self.coverage = TrainingCoverage(data.training)
        self.candidates = self.coverage.is_trained_entity.nonzero()[:, 0]
        if isinstance(data.training, GroupTriplesFactory):
            self.candidates = self.candidates[torch.isin(self.candidates, data.training.group_ids)]

    def select_validation_rows(self) -> Selection:
        """Return the validation rows that a metric may count. At least one is positive."""
        selection = select_rows(self.validation, [self.training], self.coverage, remove_leakage=not self.is_published)
        if not len(selection.rows.positives):
            raise InputError(
                f"The validation split has no usable positive triple: {selection.leaked_count:,} rows are data leakage "
                f"and {selection.unscorable_count:,} cannot be scored. Give triples that are not in the training split."
            )
        return selection

    def select_fitting_rows(self) -> SplitRows:
        """Return the distinct, scorable validation rows. They include reverses of training triples, as queries do."""
        rows = self.select_distinct_rows(self.validation, self.training)
        return select_rows(rows, [], self.coverage, remove_leakage=False).rows

    def select_test_rows(self) -> Selection:
        """Return the test rows that a metric may count."""
        earlier = [self.training, self.validation]
        return select_rows(self.testing, earlier, self.coverage, remove_leakage=not self.is_published)

    @staticmethod
    def select_distinct_rows(split: SplitRows, *earlier: SplitRows) -> SplitRows:
        """Return the rows of ``split`` without exact repeats, of each other or of a row of an ``earlier`` split."""
        given = torch.cat([triples for rows in earlier for triples in rows])
        return SplitRows(
            *(triples[~is_among(triples, given)].unique(dim=0) if len(triples) else triples for triples in split)
        )

    def collect_positives(self, *splits: SplitRows) -> Tensor:
        """Return the positives between candidates, shape ``(n, 3)``: the filter of ranking and of sampling."""
        triples = torch.cat([split.positives for split in splits])
        triples = triples[torch.isin(triples[:, ::2], self.candidates).all(dim=1)]
        return triples[~self.coverage.is_impossible(triples)]

    def rank_triples(self, model: Model, triples: Tensor, known: Tensor, **kwargs: Any) -> RankBasedMetricResults:
        """Rank ``(n, 3)`` triples on both sides, filtering the ``(k, 3)`` known ones and impossible self-loops."""
        is_restricted = len(self.candidates) < model.num_entities
        candidates = {LABEL_HEAD: self.candidates, LABEL_TAIL: self.candidates} if is_restricted else None
        filters = [known, self.coverage.list_impossible_loops(triples)]
        evaluator = IndexedEvaluator(candidates=candidates, **kwargs)
        return evaluator.evaluate(model, triples, additional_filter_triples=filters, use_tqdm=False)
