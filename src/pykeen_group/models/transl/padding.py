"""An option of TransL, from its authors' program: pad a small local connection with copies of one learned entity."""

import math
from typing import Self

import torch
from torch import Tensor, nn

from ...nn.embedding import read_table


class Padding(nn.Module):
    """Pad a softmax-weighted mean to ``size`` entries. Each added entry has the same learned vector and logit.

    :param std: The standard deviation of the vector's initial values.
    :param sparse: Whether gradients are sparse tensors, for optimisers that require them.
    """

    def __init__(self, size: int, dimension: int, std: float, sparse: bool) -> None:
        super().__init__()
        self.size = size
        self.std = std
        self.sparse = sparse
        self.vector = nn.Parameter(torch.empty(1, dimension))
        self.logit = nn.Parameter(torch.empty(1, 1))
        self.reset_parameters()

    @classmethod
    def from_entities(cls, size: int, entity_table: Tensor, sparse: bool) -> Self:
        """Return a padding whose vector starts at the scale of the ``(n, d)`` entity table, as any entity does."""
        std = float(entity_table.detach().norm()) / math.sqrt(entity_table.numel())
        return cls(size, entity_table.shape[1], std, sparse)

    def extra_repr(self) -> str:  # noqa: D102
        return f"size={self.size}"

    def reset_parameters(self) -> None:
        """Sample the vector, and set the logit to 0."""
        nn.init.normal_(self.vector, std=self.std)
        nn.init.zeros_(self.logit)

    def compute_weights(self, log_normalisers: Tensor, entry_counts: Tensor) -> Tensor:
        """Return the total weight of the added entries, shape ``(b, 1)``.

        :param log_normalisers: shape ``(b,)``. The log-sum-exp of each unpadded softmax.
        :param entry_counts: shape ``(b,)``. Its number of entries.
        """
        log_counts = (self.size - entry_counts).clamp_min(0).to(log_normalisers.dtype).log()
        return (read_table(self.logit, self.sparse) + (log_counts - log_normalisers)[:, None]).sigmoid()

    def forward(self, means: Tensor, weights: Tensor) -> Tensor:
        """Pad ``(b, d)`` means, given the ``(b, 1)`` result of :meth:`compute_weights`."""
        return means.lerp(read_table(self.vector, self.sparse).to(means.dtype), weights.to(means.dtype))
