"""Temperature scaling of a model's scores."""

import numpy as np
import torch
from scipy.optimize import minimize_scalar
from torch import Tensor


def fit_temperature(scores: Tensor, positives: Tensor, is_negative: Tensor) -> float:
    """Return the temperature under which the softmax of ``scores`` gives ``positives`` the highest likelihood.

    :param scores: shape ``(n, num_entities)``.
    :param positives: shape ``(n,)``.
    :param is_negative: shape ``(n, num_entities)``. The entities that the positive competes with.
    """
    spread = scores.std(dim=1, correction=0).mean().item() or 1.0
    margins = (scores - scores.gather(1, positives[:, None])).masked_fill_(~is_negative, -torch.inf)
    margins.scatter_(1, positives[:, None], 0.0)

    def compute_loss(log_ratio: float) -> float:
        return (margins / float(spread * np.exp(log_ratio))).logsumexp(dim=1).mean().item()

    return spread * float(np.exp(minimize_scalar(compute_loss, bounds=(-4, 2), options={"xatol": 0.02}).x))
