"""The training set of the ranking scorer: held-out targets among their queries' candidates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...graph.triples import build_directed_edges
from .base_scores import MASK_SCORE
from .ensemble import assign_folds
from .features import Evidence, FeatureExtractor, QueryBatch
from .graph import Graph, Queries


@dataclass(frozen=True, eq=False)
class RankingExamples:
    """``n`` held-out targets of ``q`` distinct queries, each query with ``k`` candidates."""

    #: Shape ``(q, k, num_features)``, in half precision.
    features: Tensor
    #: Shape ``(q, k)``: the base log-probabilities, with ``MASK_SCORE`` for training and held-out targets.
    negative_logits: Tensor
    #: Shape ``(q,)``: the base log-probability of all negatives outside the candidates together.
    remainder_logits: Tensor
    #: Shape ``(n,)``, as are the other fields.
    query_indices: Tensor
    #: The target's column among the candidates, or ``k`` if it is not a candidate.
    positive_columns: Tensor
    positive_logits: Tensor
    relations: Tensor
    folds: Tensor

    def get_features(self, indices: Tensor) -> Tensor:
        """Implement :class:`~.ensemble.Examples`."""
        return self.features.index_select(0, self.query_indices[indices])

    def compute_losses(self, indices: Tensor, outputs: Tensor) -> Tensor:
        """Return the cross-entropy of each target against all of its query's negatives."""
        queries = self.query_indices[indices]
        logits = torch.cat([self.negative_logits[queries] + outputs, self.remainder_logits[queries, None]], dim=1)
        corrections = functional.pad(outputs, (0, 1)).gather(1, self.positive_columns[indices, None])[:, 0]
        return functional.softplus(logits.logsumexp(dim=1) - self.positive_logits[indices] - corrections)


@torch.no_grad()
def build_ranking_examples(
    extractor: FeatureExtractor,
    collect_evidence: Callable[[Queries], Evidence],
    triples: Tensor,
    filters: Sequence[Graph],
    transform: Callable[[Queries], Queries] = lambda queries: queries,
) -> RankingExamples:
    """Return an example for each side of ``(n, 3)`` held-out ``triples``.

    :param filters: The triples that are not negatives, such as all held-out ones.
    :param transform: Applied to each batch in order, so it may draw from a random generator.
    """
    entities, relations, positives = build_directed_edges(triples).numpy().T
    folds = assign_folds(triples).repeat(2)
    num_distinct = len(np.unique(relations * extractor.graph.num_entities + entities))
    shape = (num_distinct, extractor.num_candidates, len(extractor.feature_names))
    device = extractor.base.device
    features = torch.empty(shape, dtype=torch.half, device=device)

    def build_fields(batch: QueryBatch) -> dict[str, Tensor]:
        queries, indices, rows, offset = batch
        evidence = collect_evidence(queries)
        candidates = extractor.select_candidates(evidence)
        logits = evidence.base.masked
        features[offset : offset + len(logits)] = candidates.features
        rows = rows.to(device)
        targets = torch.from_numpy(positives)[indices].to(device)
        is_positive = functional.pad(candidates.entities[rows] == targets[:, None], (0, 1), value=True)
        positive_logits = logits[rows, targets]
        for graph in filters:
            logits[graph.build_queries(queries.entities, queries.relation).get_known_targets()] = MASK_SCORE
        return {
            "negative_logits": logits.gather(1, candidates.entities),
            "remainder_logits": logits.scatter_(1, candidates.entities, MASK_SCORE).logsumexp(dim=1),
            "query_indices": offset + rows,
            "positive_columns": is_positive.byte().argmax(dim=1),
            "positive_logits": positive_logits,
            "relations": torch.full_like(rows, queries.relation),
            "folds": folds[indices],
        }

    batches = extractor.iter_batches(entities, relations)
    parts = extractor.map_batches(build_fields, (batch._replace(queries=transform(batch.queries)) for batch in batches))
    return RankingExamples(features, **{name: torch.cat([part[name] for part in parts]) for name in parts[0]})
