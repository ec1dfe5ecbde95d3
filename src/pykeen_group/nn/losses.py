"""The papers' losses."""

import math
from collections.abc import Callable, Mapping
from functools import cache, partial
from numbers import Real
from typing import Any, ClassVar

import torch
from docdata import parse_docdata
from pykeen.losses import PairwiseLoss, PointwiseLoss, Reduction, UnsupportedLabelSmoothingError
from torch import Tensor
from torch.utils.weak import WeakTensorKeyDictionary

from .._compat import reject_loss_weights
from ..errors import InputError

#: Maps a score tensor to its margin lookups. As a tensor attribute, they would pickle the model with the scores.
_MARGINS = WeakTensorKeyDictionary()


def attach_margins(
    scores: Tensor, get_margins: Callable[[Tensor, Tensor], Tensor], heads: Tensor, relations: Tensor
) -> None:
    """Let :class:`AdaptiveMarginLoss` find the margins of some scores.

    A loss never sees triples, but PyKEEN's loops hand it the same tensor object that the model returned.

    :param get_margins: Maps head and relation ids to margins of the same shape. It is called only by that loss.
    :param heads: The head of each score, in a shape that broadcasts to theirs. Likewise ``relations``.
    """
    shape = scores.shape

    def select_margins(index: Any) -> Tensor:
        return get_margins(heads.expand(shape)[index], relations.expand(shape)[index])

    # The shared-negatives loop asks for all margins once for each side.
    _MARGINS[scores] = select_margins, cache(partial(select_margins, ...))


@parse_docdata
class AdaptiveMarginLoss(PairwiseLoss):
    r"""TransA's ranking loss, whose margin depends on the head and the relation of the positive triple.

    .. math ::
        \max(0, d(\text{positive}) - d(\text{negative}) + M(h, r))

    The model supplies the margins, so it has to be :class:`~pykeen_group.TransA` or :class:`~pykeen_group.GTransA`.

    ---
    name: Adaptive margin
    """

    def forward(
        self,
        pos_scores: Tensor,
        neg_scores: Tensor,
        pos_weights: Tensor | None = None,
        neg_weights: Tensor | None = None,
    ) -> Tensor:
        """Return the loss of ``(b, 1)`` positive scores, as the model returned them, and ``(b, k)`` negative ones."""
        return self.process_slcwa_scores(pos_scores, neg_scores, pos_weights=pos_weights, neg_weights=neg_weights)

    def process_slcwa_scores(
        self,
        positive_scores: Tensor,
        negative_scores: Tensor,
        label_smoothing: float | None = None,
        batch_filter: Tensor | None = None,
        num_entities: int | None = None,
        pos_weights: Tensor | None = None,
        neg_weights: Tensor | None = None,
    ) -> Tensor:
        """Compare each of the ``(b, 1)`` positive scores with its ``(b, k)`` negative scores."""
        self._validate_options(label_smoothing, pos_weights, neg_weights)
        thresholds = self.thresholds(positive_scores)
        if batch_filter is not None:
            thresholds = thresholds.expand(batch_filter.shape)[batch_filter]
        return _apply_reduction((negative_scores - thresholds).relu_(), self.reduction)

    def process_lcwa_scores(
        self,
        predictions: Tensor,
        labels: Tensor,
        label_smoothing: float | None = None,
        num_entities: int | None = None,
        weights: Tensor | None = None,
    ) -> Tensor:
        """Compare each positive with every negative in its row of the ``(b, n)`` predictions and labels."""
        self._validate_options(label_smoothing, weights)
        rows, columns = labels.nonzero(as_tuple=True)
        is_negative = (labels == 0)[rows]
        violations = predictions.index_select(0, rows) - self.thresholds(predictions, (rows, columns))[:, None]
        return _apply_reduction(violations.relu_() * is_negative, self.reduction, count=is_negative.sum())

    def _validate_options(self, label_smoothing: float | None, *weights: Tensor | None) -> None:
        if label_smoothing:
            raise UnsupportedLabelSmoothingError(self)
        reject_loss_weights(self, *weights)

    @staticmethod
    def thresholds(scores: Tensor, positives: Any = ...) -> Tensor:
        """Return each of ``scores[positives]`` minus its margin: the score above which a negative has a loss."""
        if scores not in _MARGINS:
            raise InputError(
                "AdaptiveMarginLoss needs a model that gives margins: use TransA or GTransA, "
                "or choose another loss, such as 'marginranking'."
            )
        select_margins, get_all_margins = _MARGINS[scores]
        return scores - get_all_margins() if positives is ... else scores[positives] - select_margins(positives)


@parse_docdata
class DistanceMarginLoss(PointwiseLoss):
    r"""TransL's loss, which bounds the distance of positive triples from above, and that of negative ones from below.

    .. math ::
        \max(0, d(\text{positive}) - \gamma_{pos}) + \max(0, \gamma_{neg} - d(\text{negative}))

    The distance is the negated score. The ``mean`` reduction averages each term over its own triples, so that the
    balance of the two does not depend on the number of negatives.

    ---
    name: Distance margin
    """

    hpo_default: ClassVar[Mapping[str, Any]] = {
        "gamma_pos": {"type": float, "low": 0.1, "high": 0.6, "log": True},
        "gamma_neg": {"type": float, "low": 0.6, "high": 3.0, "log": True},
    }

    def __init__(self, gamma_pos: float = 0.25, gamma_neg: float = 1.0, reduction: Reduction = "mean") -> None:
        super().__init__(reduction=reduction)
        are_numbers = all(isinstance(gamma, Real) for gamma in (gamma_pos, gamma_neg))
        if not (are_numbers and 0 <= gamma_pos <= gamma_neg < math.inf):
            raise InputError(
                f"The margins need 0 <= gamma_pos <= gamma_neg, both finite, not {gamma_pos} and {gamma_neg}."
            )
        self.gamma_pos = gamma_pos
        self.gamma_neg = gamma_neg

    def extra_repr(self) -> str:  # noqa: D102
        return f"gamma_pos={self.gamma_pos}, gamma_neg={self.gamma_neg}"

    def forward(self, x: Tensor, target: Tensor, weight: Tensor | None = None) -> Tensor:
        """Return the loss of scores ``x`` of any shape, whose ``target`` is 1 for positives and 0 for negatives."""
        positive_weights = target if weight is None else target * weight
        negative_weights = 1 - target if weight is None else (1 - target) * weight
        positive_losses = (-x - self.gamma_pos).relu() * positive_weights
        negative_losses = (self.gamma_neg + x).relu() * negative_weights
        positive_loss = _apply_reduction(positive_losses, self.reduction, count=positive_weights.sum())
        return positive_loss + _apply_reduction(negative_losses, self.reduction, count=negative_weights.sum())


def _apply_reduction(losses: Tensor, reduction: Reduction, count: Tensor | None = None) -> Tensor:
    """Sum or average losses. The mean is 0 if ``count`` is 0, as when a sampler filters out every negative."""
    total = losses.sum()
    if reduction == "sum":
        return total
    return total / (max(1, losses.numel()) if count is None else torch.where(count > 0, count, 1))
