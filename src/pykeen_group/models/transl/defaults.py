"""TransL's default initial values and margins."""

import math

from class_resolver import HintOrType, OptionalKwargs
from pykeen.losses import Loss, MarginRankingLoss, loss_resolver
from torch import Tensor, nn

from ...nn.losses import DistanceMarginLoss

#: From this value of triples x dimension, a few epochs at Adam's default learning rate reach the default margins.
_FULL_MARGIN_SIZE = 10**7


def init_small_normal_(tensor: Tensor, std: float = 0.003) -> Tensor:
    """Initialise close to 0, so that little random noise remains in the trained vectors."""
    return nn.init.normal_(tensor, std=std)


def is_default_loss(hint: HintOrType[Loss], loss_kwargs: OptionalKwargs) -> bool:
    """Return whether the arguments name no loss, or the one that PyKEEN passes when the user names none."""
    return not loss_kwargs and (hint is None or loss_resolver.lookup(hint) is MarginRankingLoss)


def scale_margins(loss: DistanceMarginLoss, triple_count: int, embedding_dim: int) -> DistanceMarginLoss:
    """Return ``loss`` with margins that the vectors can reach: an epoch on a small graph has few steps."""
    factor = min(1, math.sqrt(triple_count * embedding_dim / _FULL_MARGIN_SIZE))
    return DistanceMarginLoss(factor * loss.gamma_pos, factor * loss.gamma_neg)
