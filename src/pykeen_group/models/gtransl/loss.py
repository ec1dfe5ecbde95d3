"""GTransL's ranking loss, and the batches that it is estimated from."""

import torch
from torch import Tensor

from .examples import NUM_POSITIVES

#: The weight of a positive that repeats a known link. A new link has the weight 1.
_REPEAT_WEIGHT = 0.1
_MAX_EXPONENT = 30


def compute_ranking_loss(scores: Tensor, weights: Tensor, is_known: Tensor) -> Tensor:
    """Average two smooth estimates of each positive's log rank: softmax cross-entropy, and a sum of sigmoids.

    The softmax fits the whole list. The sigmoids are bounded, so unpredictable links do not distort the top ranks. A
    new link is ranked among the unlinked negatives only, as in a forecast.

    Every example counts equally, since :func:`sample_batches` accounts for its weight.

    :param scores: shape ``(num_examples, num_slots)``. Log rates.
    :param weights: shape ``(num_examples, num_slots)``, as in :class:`~.examples.Examples`.
    :param is_known: shape ``(num_examples, num_slots)``.
    """
    differences = scores[:, None, NUM_POSITIVES:] - scores[:, :NUM_POSITIVES, None]
    is_compared = is_known[:, :NUM_POSITIVES, None] | ~is_known[:, None, NUM_POSITIVES:]
    negative_weights = weights[:, None, NUM_POSITIVES:] * is_compared
    softmax_loss = (negative_weights * differences.clamp(max=_MAX_EXPONENT).exp()).sum(dim=2).log1p()
    sigmoid_loss = (negative_weights * differences.sigmoid()).sum(dim=2).log1p()
    positive_weights = compute_positive_weights(weights, is_known)
    return (((softmax_loss + sigmoid_loss) / 2 * positive_weights).sum(dim=1) / positive_weights.sum(dim=1)).mean()


def compute_positive_weights(weights: Tensor, is_known: Tensor) -> Tensor:
    """Return each positive's weight in the loss, shape ``(num_examples, NUM_POSITIVES)``."""
    return weights[:, :NUM_POSITIVES] * torch.where(is_known[:, :NUM_POSITIVES], _REPEAT_WEIGHT, 1.0)


def sample_batches(
    positive_weights: Tensor, num_batches: int, batch_size: int, generator: torch.Generator | None = None
) -> Tensor:
    """Draw example indices, shape ``(num_batches, batch_size)``, in proportion to the weight of their positives.

    :param positive_weights: shape ``(num_examples, NUM_POSITIVES)``.
    :param generator: On the CPU, so that a seed gives the same batches on every device.
    """
    example_weights = positive_weights.sum(dim=1).cpu()
    indices = torch.multinomial(example_weights, num_batches * batch_size, replacement=True, generator=generator)
    return indices.view(num_batches, batch_size).to(positive_weights.device)
