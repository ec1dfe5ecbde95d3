"""Score the queries of validation triples, without any part of the model that was fitted on them."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import torch
from pykeen.models import Model
from pykeen.typing import LABEL_HEAD, LABEL_TAIL
from torch import Tensor

from ..graph.triples import TargetIndex, split_triples
from ..models.adapters import predict_targets
from ..models.protocols import RerankingModel
from .coverage import TrainingCoverage
from .ranking import choose_block_shape


class ScoredQueries(NamedTuple):
    """The scores of ``b`` queries, each for one validation target."""

    #: Shape ``(b, num_entities)``, as are the two masks.
    scores: Tensor
    is_candidate: Tensor
    is_negative: Tensor
    #: Shape ``(b,)``.
    positives: Tensor
    known_counts: Tensor

    def compute_ranks(self, entities: Tensor) -> Tensor:
        """Return each target's realistic rank among the negatives in ``(n,)`` entities, shape ``(b,)``."""
        differences = self.scores[:, entities] - self.scores.gather(1, self.positives[:, None])
        return 1 + ((differences.sign_() + 1) * self.is_negative[:, entities]).sum(dim=1) / 2


@torch.inference_mode()
def iter_scored_queries(
    model: Model, coverage: TrainingCoverage, training: Tensor, validation: Tensor, sample: Tensor
) -> Iterator[ScoredQueries]:
    """Score both sides of ``sample``, a subset of ``validation``, in blocks. All triples have shape ``(n, 3)``."""
    predict = model.predict_out_of_fold if isinstance(model, RerankingModel) else partial(predict_targets, model)
    row_count, column_count = choose_block_shape(model, model.num_entities)
    batch_size = max(1, row_count * column_count // model.num_entities)
    for side in (LABEL_HEAD, LABEL_TAIL):
        training_index = TargetIndex(training, side, model.num_entities, model.num_real_relations)
        validation_index = TargetIndex(validation, side, model.num_entities, model.num_real_relations)
        for batch in sample[sample[:, 1].argsort(stable=True)].split(batch_size):
            entities, relations, positives = split_triples(batch, side)
            is_candidate = coverage.mark_possible_targets(entities, relations)
            rows, columns, _ = training_index.find_targets(entities, relations)
            is_candidate[rows, columns] = False
            is_negative = is_candidate.clone()
            is_negative[validation_index.find_targets(entities, relations)[:2]] = False
            scores = predict(batch, side).float().cpu()
            yield ScoredQueries(scores, is_candidate, is_negative, positives, rows.bincount(minlength=len(batch)))
