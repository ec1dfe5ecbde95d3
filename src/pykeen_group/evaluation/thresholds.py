"""Convert scores to predictions and probabilities. Every array argument has shape ``(n,)``; labels are boolean."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import optimize, special

_FOLD_COUNT = 5


class Calibration(NamedTuple):
    """The probability ``(1 + reach * tanh(slope * margin)) / 2``, where the margin is the score minus the threshold.

    Each pair holds the value below the threshold and the one above it. With a reach of 1 this is Platt's sigmoid; a
    lower asymptote allows for the negatives that score as highly as any positive, and the reverse.
    """

    slopes: tuple[float, float]
    reaches: tuple[float, float]

    @classmethod
    def fit(cls, margins: np.ndarray, labels: np.ndarray) -> Calibration:
        """Maximise the likelihood of Platt's smoothed targets, which keep a small sample from giving certainty."""
        positive_count = labels.sum()
        negative_count = len(labels) - positive_count
        targets = np.where(labels, (positive_count + 1) / (positive_count + 2), 1 / (negative_count + 2))
        scale = np.abs(margins).mean() or 1.0

        def build_calibration(parameters: np.ndarray) -> Calibration:
            return cls(tuple((np.exp(parameters[:2]) / scale).tolist()), tuple(special.expit(parameters[2:]).tolist()))

        def compute_loss(parameters: np.ndarray) -> float:
            probabilities = build_calibration(parameters).compute_probabilities(margins)
            return -np.mean(targets * np.log(probabilities) + (1 - targets) * np.log1p(-probabilities))

        return build_calibration(optimize.minimize(compute_loss, [0, 0, 2, 2], bounds=[(-10, 10)] * 4).x)

    def compute_probabilities(self, margins: np.ndarray) -> np.ndarray:
        """Return the probability for each margin."""
        sides = (margins >= 0).astype(int)
        return (1 + np.take(self.reaches, sides) * np.tanh(np.take(self.slopes, sides) * margins)) / 2


@dataclass(frozen=True, eq=False)
class DecisionRule:
    """A triple is positive if its score is at least its relation's threshold."""

    #: shape ``(num_relations,)``
    thresholds: np.ndarray
    calibration: Calibration

    @classmethod
    def fit(cls, scores: np.ndarray, relations: np.ndarray, labels: np.ndarray, num_relations: int) -> Self:
        """Choose the most accurate thresholds, and calibrate the margins."""
        # A threshold overfits the rows that chose it, so calibration uses cross-validated margins.
        folds = np.random.default_rng(0).permutation(len(scores)) % _FOLD_COUNT
        margins = np.empty(len(scores))
        for fold in range(_FOLD_COUNT):
            in_fold = folds == fold
            thresholds = _fit_thresholds(scores[~in_fold], relations[~in_fold], labels[~in_fold], num_relations)
            margins[in_fold] = scores[in_fold] - thresholds[relations[in_fold]]
        return cls(_fit_thresholds(scores, relations, labels, num_relations), Calibration.fit(margins, labels))

    def predict(self, scores: np.ndarray, relations: np.ndarray) -> np.ndarray:
        """Mark the triples that are predicted to be positive."""
        return scores >= self.thresholds[relations]

    def compute_probabilities(self, scores: np.ndarray, relations: np.ndarray) -> np.ndarray:
        """Return the probability that each triple is positive, at the class ratio that the rule was fitted on."""
        return self.calibration.compute_probabilities(scores - self.thresholds[relations])


def _fit_thresholds(scores: np.ndarray, relations: np.ndarray, labels: np.ndarray, num_relations: int) -> np.ndarray:
    """Return each relation's best threshold. A relation without rows gets the best one for all rows."""
    overall = _find_best_threshold(scores, labels, preferred=float(np.median(scores)))
    thresholds = np.full(num_relations, overall)
    for relation, rows in pd.Series(relations).groupby(relations).indices.items():
        thresholds[relation] = _find_best_threshold(scores[rows], labels[rows], preferred=overall)
    return thresholds


def _find_best_threshold(scores: np.ndarray, labels: np.ndarray, preferred: float) -> float:
    """Return the most accurate threshold, and of equally accurate ones, the nearest to ``preferred``."""
    distinct = np.unique(scores).astype(np.float64)
    extremes = [distinct[0], np.nextafter(distinct[-1], np.inf)]
    candidates = np.concatenate([(distinct[:-1] + distinct[1:]) / 2, extremes, [preferred]])
    false_negatives = np.searchsorted(np.sort(scores[labels]), candidates)
    true_negatives = np.searchsorted(np.sort(scores[~labels]), candidates)
    error_counts = false_negatives - true_negatives  # up to a constant
    best = candidates[error_counts == error_counts.min()]
    return float(best[np.abs(best - preferred).argmin()])
