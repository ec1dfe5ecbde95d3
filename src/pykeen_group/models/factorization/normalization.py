"""Normalise a batch's negatives by the batch statistics of its positive triples.

With statistics of their own, the negatives would be scored by another function than the positives. A model learns to
separate the two by that difference, which lowers the loss and the accuracy alike.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch
from pykeen.utils import get_batchnorm_modules
from torch import Tensor, nn

#: By layer, the variance and the mean of each call's input, both of shape ``(1, channels, 1, ...)``.
type BatchStatistics = dict[nn.Module, list[tuple[Tensor, Tensor]]]


@contextmanager
def record_statistics(module: nn.Module) -> Iterator[BatchStatistics]:
    """Collect the differentiable statistics of the batch normalisation layers in ``module`` that are training."""
    statistics: BatchStatistics = defaultdict(list)

    def record_call(layer: nn.Module, inputs: tuple[Tensor]) -> None:
        [values] = inputs
        statistics[layer].append(torch.var_mean(values, dim=[0, *range(2, values.ndim)], correction=0, keepdim=True))

    with ExitStack() as hooks:
        for layer in get_batchnorm_modules(module):
            if layer.training:
                hooks.enter_context(layer.register_forward_pre_hook(record_call))
        yield statistics


@contextmanager
def replay_statistics(statistics: BatchStatistics) -> Iterator[None]:
    """Make each layer use its recorded statistics, in the order of its calls, and leave its running ones unchanged."""
    for layer, calls in statistics.items():
        vars(layer)["forward"] = partial(_normalize_values, layer, iter(calls))
    try:
        yield
    finally:
        for layer in statistics:
            del vars(layer)["forward"]


def _normalize_values(layer: Any, calls: Iterator[tuple[Tensor, Tensor]], values: Tensor) -> Tensor:
    """Apply ``layer`` to values of shape ``(b, channels, *)``, with the next statistics of ``calls``."""
    variance, mean = next(calls)
    scale = (variance + layer.eps).rsqrt()
    if not layer.affine:
        return (values - mean) * scale
    scale = scale * layer.weight.view_as(scale)
    return torch.addcmul(layer.bias.view_as(mean) - mean * scale, values, scale)
