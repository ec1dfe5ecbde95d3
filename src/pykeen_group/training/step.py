"""The loss of one batch against its shared negatives, for any loop to call."""

from functools import partial
from typing import Any

import torch
from pykeen.losses import (
    BCEAfterSigmoidLoss,
    BCEWithLogitsLoss,
    CrossEntropyLoss,
    DoubleMarginLoss,
    Loss,
    MarginRankingLoss,
    NSSALoss,
    PointwiseLoss,
    SoftplusLoss,
)
from pykeen.models import Model
from pykeen.typing import InductiveMode
from torch import Tensor

from ..models.adapters import get_shared_scorer
from ..models.protocols import ScoreMatrix
from ..nn.distance import LazyScoreMatrix
from ..nn.losses import AdaptiveMarginLoss, DistanceMarginLoss
from ..nn.precision import disable_autocast
from .batches import SharedBatch, SideIndices
from .fused import MASK_SCORE, sum_fused_losses
from .fused_losses import sum_cross_entropies, sum_hinges, sum_logistic_losses
from .options import resolve_temperature


def shared_negatives_loss(
    model: Model,
    batch: SharedBatch,
    *,
    temperature: float | None = None,
    label_smoothing: float = 0.0,
    mode: InductiveMode | None = None,
) -> Tensor:
    """Return the model's scalar loss, including regularisation, on a batch that is on the model's device.

    :param temperature: As for :class:`SharedNegativesTrainingLoop`.
    """
    temperature = resolve_temperature(model, temperature)
    scorer = get_shared_scorer(model, mode)
    with disable_autocast(batch.triples.device):
        positives, matrices = scorer.score_shared(batch.triples, batch.queries, batch.candidates, batch.model_indices)
        total = sum(
            _compute_side_loss(model.loss, positives, negatives, side, temperature, label_smoothing)
            for negatives, side in zip(matrices, batch.sides, strict=True)
        )
    loss = total / (len(matrices) if model.loss.reduction == "mean" else 1) + model.collect_regularization_term()
    return loss.squeeze()


def _compute_side_loss(
    loss: Loss, positives: Tensor, negatives: ScoreMatrix, side: SideIndices, temperature: float, label_smoothing: float
) -> Tensor:
    """Apply a PyKEEN loss to ``(b, 1)`` positive and ``(q, n)`` candidate scores, masking the positive candidates.

    The loss's own ``batch_filter`` would force a device sync.
    """
    fused = None if label_smoothing else _compute_fused_loss(loss, positives, negatives, side, temperature)
    if fused is not None:
        return fused
    if isinstance(negatives, LazyScoreMatrix):
        negatives = negatives.compute_scores()
    options: dict[str, Any] = {"label_smoothing": label_smoothing, "num_entities": negatives.shape[1] + 1}
    # MASK_SCORE would not cancel in a pointwise loss such as MSE, unless it is a hinge. Those get zero weights.
    if isinstance(loss, PointwiseLoss) and not isinstance(loss, DoubleMarginLoss | DistanceMarginLoss):
        weights = _mask_positives(torch.ones_like(negatives), side, 0)
        return loss.process_slcwa_scores(positives, side.expand_to_triples(negatives), neg_weights=weights, **options)
    masked = _mask_positives(negatives, side, MASK_SCORE)
    if not isinstance(loss, CrossEntropyLoss):
        return loss.process_slcwa_scores(positives, masked, **options)
    positives = positives / temperature
    masked = masked / temperature
    if not label_smoothing:
        return loss.process_slcwa_scores(positives, masked, **options)
    # A masked candidate gets no probability mass from the smoothing.
    weights = torch.cat([torch.ones_like(positives), _mask_positives(torch.ones_like(negatives), side, 0)], dim=1)
    labels = weights * (label_smoothing / weights.sum(dim=1, keepdim=True))
    labels[:, 0] += 1 - label_smoothing
    return loss.process_lcwa_scores(torch.cat([positives, masked], dim=1), labels)


def _compute_fused_loss(
    loss: Loss, positives: Tensor, negatives: ScoreMatrix, side: SideIndices, temperature: float
) -> Tensor | None:
    """Return :func:`_compute_side_loss` from a fused kernel, or ``None`` if the type of ``loss`` has none."""
    num_triples = len(positives)
    num_rows, num_candidates = negatives.shape
    num_pairs = num_triples * num_candidates
    sum_losses = partial(sum_fused_losses, negatives=negatives, side=side)

    def apply_reduction(total: Tensor, count: Tensor | int) -> Tensor:
        return total / count if loss.reduction == "mean" else total

    if type(loss) is CrossEntropyLoss:
        return apply_reduction(
            sum_losses(partial(sum_cross_entropies, temperature=temperature), positives), num_triples
        )
    if type(loss) is MarginRankingLoss:
        return apply_reduction(sum_losses(sum_hinges, positives - loss.margin), num_pairs)
    if type(loss) is AdaptiveMarginLoss:
        return apply_reduction(sum_losses(sum_hinges, loss.thresholds(positives)), num_pairs)
    if type(loss) is DistanceMarginLoss:
        total = sum_losses(sum_hinges, torch.full_like(positives, -loss.gamma_neg))
        return loss(positives, torch.ones_like(positives)) + apply_reduction(total, num_pairs)
    if type(loss) is NSSALoss and loss.inverse_softmax_temperature > 0:
        block_loss = partial(
            sum_logistic_losses, margin=loss.margin, adversarial_scale=loss.inverse_softmax_temperature
        )
        return loss.factor * apply_reduction(sum_losses(block_loss, positives), num_triples)
    if type(loss) in (BCEAfterSigmoidLoss, BCEWithLogitsLoss) and getattr(loss, "pos_weight", None) is None:
        return apply_reduction(sum_losses(sum_logistic_losses, positives), num_triples + num_pairs)
    if type(loss) is SoftplusLoss:  # the same function, but its mean leaves out the masked candidates
        rows, _ = side.positive_indices
        num_masked = side.expand_to_triples(rows.new_zeros(num_rows).index_add_(0, rows, torch.ones_like(rows))).sum()
        return apply_reduction(sum_losses(sum_logistic_losses, positives), num_triples + num_pairs - num_masked)
    return None


def _mask_positives(matrix: Tensor, side: SideIndices, value: float) -> Tensor:
    """Set the positives in a ``(q, n)`` matrix to ``value``, and expand it to shape ``(b, n)``."""
    return side.expand_to_triples(matrix.index_put(side.positive_indices, matrix.new_full((), value)))
