"""The probability that two groups that are linked already link again."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from .history import LinkHistory
from .logistic import fit_logistic_regression

#: The prior of the coefficients of :meth:`LinkHistory.compute_features`, for a horizon of two years: about what
#: the earlier years of three networks of papers gave.
_PRIOR_MEAN = np.array([-3.1, 1.5, -0.2, 0.35, 0.35, 0.2])
_PRIOR_STD = np.array([1.0, 0.4, 0.3, 0.2, 0.2, 0.1])
#: More joint papers never lower the probability, and a longer pause always does.
_BOUNDS = [(None, None), (0.1, None), (None, -0.1), (0, None), (0, None), (None, None)]
#: The weight of each cut-off year that the model learns from, the latest first.
_CUTOFF_WEIGHTS = (1.0, 0.5, 0.25, 0.125)
_MAX_EXAMPLES_PER_CUTOFF = 50_000
#: With fewer past outcomes, the prior ranks the pairs but gives no probabilities.
MIN_EXAMPLES = 5


@dataclass(frozen=True)
class RenewalModel:
    """A logistic regression from a pair's history to whether it links again within the horizon."""

    coefficients: list[float]
    #: The number of past outcomes that it learnt from.
    example_count: int

    @classmethod
    def fit(cls, history: LinkHistory, *, last_year: int, horizon: int, directed: bool) -> Self:
        """Learn from the last cut-off years whose ``horizon`` ends by ``last_year``."""
        is_distinct = directed | (history.pairs[:, 0] < history.pairs[:, 1])
        rng = np.random.default_rng(0)
        features = []
        labels = []
        weights = []
        for age, weight in enumerate(_CUTOFF_WEIGHTS):
            cutoff = last_year - horizon - age
            indices = np.flatnonzero(is_distinct & (history.table["first_year"] <= cutoff))
            indices = rng.permutation(indices)[:_MAX_EXAMPLES_PER_CUTOFF]
            features.append(history.compute_features(cutoff)[indices])
            labels.append(history.count_links(cutoff + 1, cutoff + horizon)[indices] > 0)
            weights.append(np.full(len(indices), weight))
        coefficients = fit_logistic_regression(
            np.concatenate(features),
            np.concatenate(labels),
            np.concatenate(weights),
            prior_mean=[_PRIOR_MEAN[0] + np.log(horizon / 2), *_PRIOR_MEAN[1:]],
            prior_std=_PRIOR_STD,
            bounds=_BOUNDS,
        )
        return cls(coefficients.tolist(), sum(map(len, labels)))

    def score_pairs(self, history: LinkHistory, year: int) -> np.ndarray:
        """Return the log-odds of renewal of each pair of ``history`` after ``year``, shape ``(num_pairs,)``."""
        return history.compute_features(year) @ self.coefficients

    def compute_probabilities(self, scores: np.ndarray) -> np.ndarray:
        """Return the probabilities of ``scores``, shape ``(n,)``; NaN below :data:`MIN_EXAMPLES`."""
        return expit(scores) if self.example_count >= MIN_EXAMPLES else np.full(len(scores), np.nan)
