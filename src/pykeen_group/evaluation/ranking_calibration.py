"""Convert the scores of a query's ranked candidates to probabilities."""

from functools import partial
from itertools import chain
from typing import NamedTuple, Self

import numpy as np
import torch
from pykeen.models import Model
from scipy import optimize, special
from torch import Tensor

from ..nn.temperature import fit_temperature
from .coverage import TrainingCoverage
from .triple_sets import sort_triples
from .validation_scores import ScoredQueries, iter_scored_queries

#: The calibration is fitted on the best candidates of the queries of a sample of the validation triples.
_NUM_CANDIDATES = 20
_MAX_TRIPLES = 1024
_TEMPERATURE_SCORES = 2**23
#: A softmax probability is kept this far below 1, so that its log-odds are finite.
_EPSILON = 1e-4
#: The weight of a Gaussian prior on the plain softmax, which decides only for a handful of validation triples.
_PRIOR_WEIGHT = 1.0


class RankingCalibration(NamedTuple):
    """The probability that a candidate is a missing target, given that its query has at least one.

    It is a logistic regression on the log-odds of the candidate in the softmax over the query's candidates, and on the
    logarithm of the number of known targets, since a query with many known targets tends to miss several.
    """

    temperature: float
    slope: float = 1.0
    count_weight: float = 0.0
    intercept: float = 0.0

    @classmethod
    @torch.inference_mode()
    def fit(cls, model: Model, coverage: TrainingCoverage, training: Tensor, validation: Tensor, seed: int) -> Self:
        """Fit to the ``(n, 3)`` validation triples. A reranker scores them out of fold."""
        order = torch.randperm(len(validation), generator=torch.Generator().manual_seed(seed))
        sample = sort_triples(validation)[order[:_MAX_TRIPLES]]
        temperature_sample, remainder = sample.tensor_split([max(_TEMPERATURE_SCORES // (2 * model.num_entities), 16)])
        iter_blocks = partial(iter_scored_queries, model, coverage, training, validation)
        first_block = ScoredQueries(*map(torch.cat, zip(*iter_blocks(temperature_sample), strict=True)))
        softmax = cls(fit_temperature(first_block.scores, first_block.positives, first_block.is_negative))

        blocks = chain([first_block], iter_blocks(remainder) if len(remainder) else [])
        inputs, labels, weights = map(np.concatenate, zip(*map(softmax._build_examples, blocks), strict=True))
        prior = np.array(softmax[1:])

        def compute_loss(parameters: np.ndarray) -> float:
            logits = inputs @ parameters
            loss = weights @ (np.logaddexp(0, logits) - labels * logits)
            return (loss + _PRIOR_WEIGHT * np.square(parameters - prior).sum()) / len(sample)

        bounds = [(0.05, None), (None, None), (None, None)]  # a positive slope preserves the order
        return cls(softmax.temperature, *optimize.minimize(compute_loss, prior, bounds=bounds).x.tolist())

    def normalize_scores(self, scores: Tensor, is_candidate: Tensor) -> Tensor:
        """Return the log-softmax of ``(b, n)`` scores over the candidates, and minus infinity for other entities."""
        logits = (scores / self.temperature).masked_fill_(~is_candidate, -torch.inf)
        return logits.log_softmax(dim=1).masked_fill_(~is_candidate, -torch.inf)

    def compute_probabilities(self, log_softmax: Tensor, known_counts: Tensor) -> np.ndarray:
        """Return the probabilities of ``n`` candidates, from their log-softmax and their queries' known targets."""
        return special.expit(_build_inputs(log_softmax, known_counts) @ np.array(self[1:]))

    def _build_examples(self, block: ScoredQueries) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return inputs, labels and weights. A query occurs once per target, so its negatives are down-weighted."""
        best = self.normalize_scores(block.scores, block.is_candidate).topk(min(_NUM_CANDIDATES, block.scores.shape[1]))
        is_positive = best.indices == block.positives[:, None]
        is_used = is_positive | block.is_negative.gather(1, best.indices)
        positive_counts = (block.is_candidate & ~block.is_negative).sum(dim=1, keepdim=True)
        weights = torch.where(is_positive, 1, 1 / positive_counts)
        inputs = _build_inputs(best.values[is_used], block.known_counts[is_used.nonzero()[:, 0]])
        return inputs, is_positive[is_used].numpy(), weights[is_used].numpy()


def _build_inputs(log_softmax: Tensor, known_counts: Tensor) -> np.ndarray:
    log_softmax = log_softmax.double().clamp(min=-1e3)
    log_odds = log_softmax - torch.log1p(_EPSILON - log_softmax.exp())
    return torch.stack([log_odds, known_counts.double().log1p(), torch.ones_like(log_odds)], dim=1).numpy()
