"""Score any triple for classification, from the reranker's features of both of its queries."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor
from torch.nn import functional

from ...graph.triples import build_directed_edges
from .ensemble import Ensemble, assign_folds
from .features import QueryBatch
from .migration import migrate_scorer_weights
lazy from .model import Reranker

#: The features of this many triples are held at once when scoring.
_CHUNK_SIZE = 2**17
#: The two sides' ranking logits are clamped to this magnitude.
_MAX_LOGIT = 30.0


class _LabelledExamples(NamedTuple):
    """The :class:`~.ensemble.Examples` of ``n`` labelled triples. ``features`` has shape ``(n, 1, num_features)``."""

    features: Tensor
    prior_logits: Tensor
    labels: Tensor
    relations: Tensor
    folds: Tensor

    def get_features(self, indices: Tensor) -> Tensor:
        return self.features[indices]

    def compute_losses(self, indices: Tensor, outputs: Tensor) -> Tensor:
        logits = self.prior_logits[indices] + outputs[:, 0]
        return functional.binary_cross_entropy_with_logits(logits, self.labels[indices], reduction="none")


class PairScorer:
    """The :class:`~pykeen_group.models.protocols.TripleScorer` of a reranker.

    A triple's log-odds are a logistic regression on the ranking logits of its tail and its head, plus an ensemble's
    correction from both sides' features. The triple need not be among either query's candidates.
    """

    def __init__(self, model: Reranker) -> None:
        self.model = model
        self._feature_names = [*2 * model.extractor.feature_names, "tail_logit", "head_logit"]
        self._ensemble = Ensemble(len(self._feature_names), model.num_real_relations)
        #: The weights of the tail's logit and of the head's, and the intercept.
        self._ensemble.register_buffer("coefficients", torch.zeros(3))

    @torch.no_grad()
    def fit(self, triples: Tensor, labels: Tensor, random_seed: int) -> Tensor:  # noqa: D102
        features = self._compute_features(triples, out_of_fold=True)
        regression = LogisticRegression().fit(features[:, 0, -2:].numpy(), labels.numpy())
        self._ensemble.get_buffer("coefficients").copy_(torch.tensor([*regression.coef_[0], *regression.intercept_]))
        scores = self._compute_prior_logits(features)
        examples = _LabelledExamples(features, scores, labels.float(), triples[:, 1], assign_folds(triples))
        is_feature_used = torch.ones(features.shape[2], dtype=torch.bool)
        self._ensemble.fit(examples, is_feature_used, torch.Generator().manual_seed(random_seed))
        return scores + self._ensemble.apply_out_of_fold(features, examples.relations, examples.folds)[:, 0]

    @torch.no_grad()
    def score_triples(self, triples: Tensor) -> Tensor:  # noqa: D102
        scores = [torch.empty(0)]
        for chunk in triples.split(_CHUNK_SIZE) if len(triples) else []:
            features = self._compute_features(chunk, out_of_fold=False)
            scores.append(self._compute_prior_logits(features) + self._ensemble(features, chunk[:, 1])[:, 0])
        return torch.cat(scores)

    def get_weights(self) -> dict[str, Tensor]:  # noqa: D102
        return self._ensemble.state_dict()

    def set_weights(self, weights: Mapping[str, Tensor]) -> None:  # noqa: D102
        self._ensemble.load_state_dict(migrate_scorer_weights(weights, self._feature_names))

    def _compute_prior_logits(self, features: Tensor) -> Tensor:
        coefficients = self._ensemble.get_buffer("coefficients")
        return features[:, 0, -2:] @ coefficients[:2] + coefficients[2]

    def _compute_features(self, triples: Tensor, *, out_of_fold: bool) -> Tensor:
        """Return the tail's features, the head's, and the two ranking logits, shape ``(n, 1, num_features)``."""
        model = self.model
        entities, relations, targets = build_directed_edges(triples).numpy().T
        features = model.temperature.new_empty(len(targets), 1, len(model.extractor.feature_names))
        logits = model.temperature.new_empty(len(targets))

        def fill_batch(batch: QueryBatch) -> None:
            queries, indices, rows, _ = batch
            evidence = model.collect_evidence(queries)
            cells, cell_indices = np.unique(
                rows.numpy() * model.num_entities + targets[indices.numpy()], return_inverse=True
            )
            features[indices, 0] = model.extractor.compute_features(evidence, *np.divmod(cells, model.num_entities))[
                cell_indices
            ]
            logits[indices] = evidence.base.log_probabilities.flatten()[cells[cell_indices]]

        model.extractor.map_batches(fill_batch, model.extractor.iter_batches(entities, relations))
        scorer_inputs = features, torch.from_numpy(relations).to(model.device)
        if out_of_fold:
            logits += model.scorer.apply_out_of_fold(*scorer_inputs, assign_folds(triples).repeat(2))[:, 0]
        else:
            logits += model.scorer(*scorer_inputs)[:, 0]
        logits = logits.clamp(-_MAX_LOGIT, _MAX_LOGIT)[:, None, None]
        return torch.cat([*features.chunk(2), *logits.chunk(2)], dim=2).cpu()
