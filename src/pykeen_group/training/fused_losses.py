"""The common losses and their hand-written gradients, on one block of rows of a score matrix.

A block holds energies, which are negated scores, since that saves a pass over a block of distances.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

#: A gradient's smaller factors are flushed to 0, since products would be subnormal numbers, which are slow on a CPU.
_EPSILON = 1e-12


class BlockGradients(NamedTuple):
    """The summed loss of ``m`` positives against a ``(k, n)`` block of negatives, and its gradients."""

    #: A scalar.
    loss: Tensor
    #: shape ``(m, 1)``.
    positive_grad: Tensor
    #: shape ``(k, n)``, with respect to the scores.
    negative_grad: Tensor
    #: shape ``(m, 1)``. Only for a hinge. The negatives with a gradient, for each positive.
    violation_counts: Tensor | None = None


#: Takes ``(k, n)`` energies, which it must not modify, the ``(m, 1)`` scores of the positives, and ``duplicate_rows``,
#: shape ``(m - k,)``. The first ``k`` positives have the rows in order, and the rest have ``duplicate_rows``.
type BlockLoss = Callable[[Tensor, Tensor, Tensor], BlockGradients]


def sum_cross_entropies(
    energies: Tensor, positives: Tensor, duplicate_rows: Tensor, *, temperature: float
) -> BlockGradients:
    """Sum ``log(1 + sum(exp((negative - positive) / temperature)))``."""
    weights, totals, min_energies = _compute_softmax_terms(energies, 1 / temperature)
    log_sums = totals.log().sub_(min_energies, alpha=1 / temperature)
    logits = torch.cat([log_sums, log_sums.index_select(0, duplicate_rows)]).sub_(positives, alpha=1 / temperature)
    slopes = _flush_to_zero(logits.sigmoid()).div_(temperature)
    weights.mul_(_sum_by_row(slopes, duplicate_rows).div_(totals))
    return BlockGradients(functional.softplus(logits).sum(), -slopes, weights)


def sum_hinges(energies: Tensor, positives: Tensor, duplicate_rows: Tensor) -> BlockGradients:
    """Sum ``relu(negative - positive)``. The caller subtracts the margin from ``positives``."""
    bounds = -positives
    weights, counts = count_violations(energies, bounds, duplicate_rows)
    loss = (counts * bounds).sum() - torch.dot(weights.flatten(), energies.flatten())
    return BlockGradients(loss, -counts, weights, counts)


def count_violations(energies: Tensor, bounds: Tensor, duplicate_rows: Tensor) -> tuple[Tensor, Tensor]:
    """Count the pairs of a positive and a negative whose energy is below the positive's bound, shape ``(m, 1)``.

    :return: The count of each negative, shape ``(k, n)``, and of each positive, ``(m, 1)``, as floats.
    """
    row_bounds, duplicate_bounds = bounds.tensor_split([len(energies)])
    weights = torch.lt(energies, row_bounds, out=torch.empty_like(energies))
    duplicate_weights = energies.index_select(0, duplicate_rows).lt_(duplicate_bounds)
    counts = torch.cat([weights.sum(dim=1, keepdim=True), duplicate_weights.sum(dim=1, keepdim=True)])
    return weights.index_add_(0, duplicate_rows, duplicate_weights), counts


def sum_logistic_losses(
    energies: Tensor, positives: Tensor, duplicate_rows: Tensor, *, margin: float = 0, adversarial_scale: float = 0
) -> BlockGradients:
    """Sum ``softplus(-positive - margin)`` and ``softplus(negative + margin)``.

    :param adversarial_scale: Unless it is 0, a row's negatives are weighted by the softmax of their scores times this
        factor. No gradient flows through those weights.
    """
    logits = torch.rsub(energies, margin)
    losses = functional.softplus(logits)
    weights = _flush_to_zero(logits.sigmoid_())
    row_factors = _sum_by_row(torch.ones_like(positives), duplicate_rows)
    if adversarial_scale:
        terms, totals, _ = _compute_softmax_terms(energies, adversarial_scale)
        losses.mul_(terms)
        weights.mul_(terms)
        row_factors.div_(totals)
    positive_logits = -positives - margin
    loss = functional.softplus(positive_logits).sum() + (losses.sum(dim=1, keepdim=True) * row_factors).sum()
    return BlockGradients(loss, -positive_logits.sigmoid(), weights.mul_(row_factors))


def _sum_by_row(values: Tensor, duplicate_rows: Tensor) -> Tensor:
    """Map a value for each positive, shape ``(m, 1)``, to a sum for each row, shape ``(k, 1)``."""
    row_values, duplicate_values = values.tensor_split([len(values) - len(duplicate_rows)])
    return row_values.index_add(0, duplicate_rows, duplicate_values)


def _compute_softmax_terms(energies: Tensor, scale: float) -> tuple[Tensor, Tensor, Tensor]:
    """Return ``exp(scale * (minimum - energy))``, shape ``(k, n)``, and each row's sum and minimum, ``(k, 1)``."""
    min_energies = energies.amin(dim=1, keepdim=True)
    # On a CPU, exp2 takes half the time of exp or softmax.
    terms = _flush_to_zero(torch.sub(min_energies, energies).mul_(scale / math.log(2)).exp2_())
    return terms, terms.sum(dim=1, keepdim=True), min_energies


def _flush_to_zero(values: Tensor) -> Tensor:
    return torch.threshold_(values, _EPSILON, 0)
