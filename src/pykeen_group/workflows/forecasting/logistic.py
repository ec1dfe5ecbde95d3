"""Logistic regression with a Gaussian prior and bounds, which scikit-learn's does not offer."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from scipy.special import expit

type Bounds = Sequence[tuple[float | None, float | None]]


def fit_logistic_regression(
    features: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    *,
    prior_mean: ArrayLike,
    prior_std: ArrayLike,
    bounds: Bounds,
) -> np.ndarray:
    """Return the maximum a posteriori coefficients, shape ``(num_features,)``.

    :param features: shape ``(num_examples, num_features)``. An intercept needs a column of ones.
    :param labels: shape ``(num_examples,)``. Booleans.
    :param weights: shape ``(num_examples,)``. The number of observations that each example stands for.
    :param prior_mean: shape ``(num_features,)``, as is ``prior_std``.
    :param bounds: The minimum and maximum of each coefficient, or ``None`` for no bound.
    """
    prior_precision = np.asarray(prior_std) ** -2.0

    def compute_loss_and_gradient(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        logits = features @ coefficients
        offsets = coefficients - prior_mean
        loss = weights @ (np.logaddexp(0, logits) - labels * logits) + prior_precision @ offsets**2 / 2
        gradient = (weights * (expit(logits) - labels)) @ features + prior_precision * offsets
        return loss, gradient

    return minimize(compute_loss_and_gradient, prior_mean, jac=True, method="L-BFGS-B", bounds=bounds).x
