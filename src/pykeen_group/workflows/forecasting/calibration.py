"""Map scores to probabilities, by the link rate that each score quantile had in the backtest.

A quantile has no unit, so what is measured on the backtest's model carries over to the final model, whatever the
scale of its scores. Quantiles refer to an equal mixture of each group's top partners and of all unlinked pairs, which
resolves both the listed pairs and the long tail.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from .logistic import fit_logistic_regression

#: The log-odds of a link are piecewise linear in the logit of the quantile, with these breakpoints.
_BREAKPOINTS = np.array([-np.inf, -1.0, 0.0, 1.0, 2.0, 3.0, 4.0, 5.5, np.inf])
#: The prior of each segment's slope. It is narrow at the top, where one large paper makes many of the few hits.
_PRIOR_SLOPES = [0.7, 1.5, 1.4, 1.1, 0.8, 0.55, 0.3, 0.15]
_PRIOR_SLOPE_STDS = [0.3, 0.3, 0.3, 0.25, 0.15, 0.08, 0.04, 0.02]
#: Keeps the curve strictly increasing.
_MIN_SLOPE = 0.1
#: In the fit, the links of the tail count at most this fraction of the links among the top partners.
_MAX_TAIL_WEIGHT = 0.5
#: The quantiles at which a curve has knots.
_KNOT_QUANTILES = expit(np.linspace(-12, 12, 49))
#: Beyond its outer knots, a curve changes the odds by less than this factor.
_MAX_EXTRAPOLATION_FACTOR = 2.0
_MAX_MEAN_PROBABILITY = 0.95


@dataclass(frozen=True)
class CalibrationCurve:
    """The probabilities at some ascending scores, between which the logarithm of the probability is linear."""

    scores: list[float]
    probabilities: list[float]
    #: Whether the curve keeps increasing beyond its outer knots, towards a bound. Otherwise it is constant there.
    extrapolates: bool = False

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        """Return the probability of each of ``scores``, shape ``(n,)``."""
        scores = np.asarray(scores, dtype=float)
        probabilities = np.exp(np.interp(scores, self.scores, np.log(self.probabilities)))
        if not self.extrapolates:
            return probabilities
        excess = scores - scores.clip(self.scores[0], self.scores[-1])
        scale = self.scores[-1] - self.scores[0] or 1.0
        exponents = np.sign(excess) * (1 - scale / (scale + np.abs(excess)))
        return expit(logit(probabilities) + exponents * np.log(_MAX_EXTRAPOLATION_FACTOR))


class ScoreSample(NamedTuple):
    """The scores of sampled pairs, and the number of pairs that each represents. Both have the shape ``(n,)``."""

    scores: np.ndarray
    weights: np.ndarray


class ScoreDistribution:
    """The scores of one model: an equal mixture of its ``top`` partners and of a sample of all ``unlinked`` pairs."""

    def __init__(self, top: ScoreSample, unlinked: ScoreSample) -> None:
        self.top = top
        self.unlinked = unlinked
        self._scores, indices = np.unique(np.concatenate([top.scores, unlinked.scores]), return_inverse=True)
        masses = np.concatenate([sample.weights / sample.weights.sum() for sample in (top, unlinked)]) / 2
        masses = np.bincount(indices, masses)
        self._quantiles = masses.cumsum() - masses / 2  # tied scores get their middle quantile

    def encode_scores(self, scores: np.ndarray) -> np.ndarray:
        """Return an intercept and the part of each segment that a score spans, shape ``(n, num_segments + 1)``."""
        indices = self._scores.searchsorted(scores).clip(max=len(self._scores) - 1)
        positions = logit(self._quantiles[indices, None])
        lower_ends = _BREAKPOINTS[:-1]
        upper_ends = _BREAKPOINTS[1:]
        extents = positions.clip(lower_ends, upper_ends) - np.clip(0, lower_ends, upper_ends)
        return np.column_stack([np.ones(len(scores)), extents])

    def select_knots(self) -> np.ndarray:
        """Return distinct, finite, ascending scores that span the distribution, shape ``(num_knots,)``."""
        indices = self._quantiles.searchsorted(_KNOT_QUANTILES).clip(max=len(self._scores) - 1)
        knots = np.unique(self._scores[indices])
        return knots[np.isfinite(knots)]


@dataclass(frozen=True, eq=False)
class QuantileCalibrator:
    """The log-odds of a link as a strictly increasing function of the score quantile."""

    #: shape ``(num_segments + 1,)``. The intercept and the slopes.
    coefficients: np.ndarray
    #: The fraction of the top partners that were linked.
    precision: float

    @classmethod
    def fit(cls, distribution: ScoreDistribution, is_hit: np.ndarray, positives: ScoreSample) -> Self:
        """Fit the link rates of a backtest.

        :param is_hit: shape ``(n,)``. Whether each pair of ``distribution.top`` was linked in the held-out period.
        :param positives: A sample of all pairs that were newly linked in that period.
        """
        top = distribution.top
        unlinked = distribution.unlinked
        top_weights = top.weights / top.weights.mean()
        hit_count = top_weights @ is_hit
        positive_count = positives.weights.sum()
        tail_scale = min(1.0, _MAX_TAIL_WEIGHT * max(hit_count, 10) / max(positive_count, 1))
        # The unlinked sample serves as the negatives, less the fraction of it that was linked.
        negative_scale = tail_scale * (1 - min(positive_count / unlinked.weights.sum(), _MAX_MEAN_PROBABILITY))
        precision = (hit_count + 0.5) / (len(is_hit) + 1)  # never 0 or 1
        coefficients = fit_logistic_regression(
            distribution.encode_scores(np.concatenate([top.scores, positives.scores, unlinked.scores])),
            np.concatenate([is_hit, np.ones(len(positives.scores)), np.zeros(len(unlinked.scores))]),
            np.concatenate([top_weights, tail_scale * positives.weights, negative_scale * unlinked.weights]),
            prior_mean=[logit(precision), *_PRIOR_SLOPES],
            prior_std=[10.0, *_PRIOR_SLOPE_STDS],
            bounds=[(None, None)] + [(_MIN_SLOPE, None)] * len(_PRIOR_SLOPES),
        )
        return cls(coefficients, float(precision))

    def build_curve(self, distribution: ScoreDistribution, growth: float = 1.0) -> CalibrationCurve:
        """Return the curve of another model, whose top partners get ``growth`` times the backtest's precision."""
        top_logits = distribution.encode_scores(distribution.top.scores) @ self.coefficients
        target = min(growth * self.precision, _MAX_MEAN_PROBABILITY)
        shift = brentq(
            lambda shift: np.average(expit(top_logits + shift), weights=distribution.top.weights) - target, -50, 50
        )
        knots = distribution.select_knots()
        probabilities = expit(distribution.encode_scores(knots) @ self.coefficients + shift)
        return CalibrationCurve(knots.tolist(), probabilities.tolist(), extrapolates=True)
