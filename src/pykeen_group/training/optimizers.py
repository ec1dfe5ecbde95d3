"""Adapt an optimiser to a model and to PyKEEN's training loops."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from pykeen.models import Model
from torch.optim import ASGD, SGD, Adadelta, Adagrad, Adam, Adamax, NAdam, Optimizer, RAdam, RMSprop, Rprop, SparseAdam

from ..errors import InputError
from ..models.protocols import RelationWeightingModel

_DENSE_OPTIMIZERS = (Adadelta, Adam, Adamax, ASGD, NAdam, RAdam, RMSprop, Rprop)


class AdamW(torch.optim.AdamW):
    """An AdamW whose constructor accepts every key of its own parameter groups."""

    def __init__(self, params: Any, *, decoupled_weight_decay: bool = True, **kwargs: Any) -> None:
        super().__init__(params, **kwargs)


def make_optimizer_rebuildable(optimizer: Optimizer) -> None:
    """Make AdamW work in PyKEEN's loops, which rebuild an optimiser from its class and its first parameter group."""
    if type(optimizer) is torch.optim.AdamW:
        optimizer.__class__ = AdamW


def has_sparse_gradients(model: Model) -> bool:
    """Return whether the model has an embedding with sparse gradients."""
    return any(isinstance(module, torch.nn.Embedding) and module.sparse for module in model.modules())


def validate_optimizer(optimizer: Optimizer, model: Model) -> None:
    """Reject one of torch's optimisers if it does not support the model's type of gradient."""
    if not has_sparse_gradients(model):
        if isinstance(optimizer, SparseAdam):
            raise InputError("SparseAdam takes only sparse gradients. Give the model sparse=True, or choose 'adam'.")
    elif isinstance(optimizer, _DENSE_OPTIMIZERS):
        raise InputError(
            f"{type(optimizer).__name__} takes no sparse gradients. "
            "With sparse=True, choose 'adagrad', 'sparseadam' or 'sgd'."
        )
    elif isinstance(optimizer, Adagrad | SGD) and optimizer.defaults["weight_decay"]:
        raise InputError("weight_decay does not support sparse gradients. With sparse=True, use a regularizer.")


def prepare_optimizer(optimizer: Optimizer, model: Model) -> None:
    """Validate the optimiser, and enable the fused kernel of Adam and AdamW unless another was chosen."""
    validate_optimizer(optimizer, model)
    if isinstance(optimizer, Adam) and not optimizer.state:
        for group in optimizer.param_groups:
            if group["fused"] is None and not group["foreach"] and not any(p.is_complex() for p in group["params"]):
                group["fused"] = True


@contextmanager
def scale_connection_update(model: Model, connection_rate: float) -> Iterator[None]:
    """Multiply the update that the model's connection logits receive inside the block by ``connection_rate``.

    A parameter group would do the same, but PyKEEN rebuilds the optimiser with a single learning rate.
    """
    if not isinstance(model, RelationWeightingModel):
        yield
        return
    logits = model.connection_logits.detach()
    previous_logits = logits.clone()
    yield
    logits.lerp_(previous_logits, 1 - connection_rate)
