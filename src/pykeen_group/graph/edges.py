"""Edges with a year, as arrays with named fields."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True, eq=False)
class DatedEdges:
    """The occurrences of one relation. An edge may occur several times, also within one year.

    >>> edges = DatedEdges(heads=np.array([0, 1]), tails=np.array([1, 2]), years=np.array([2020, 2021]))
    >>> edges[edges.years <= 2020].pairs.tolist()
    [[0, 1]]
    """

    #: shape ``(n,)``.
    heads: np.ndarray
    #: shape ``(n,)``.
    tails: np.ndarray
    #: shape ``(n,)``. All 0 if the graph has no dates.
    years: np.ndarray

    @classmethod
    def concatenate(cls, parts: Iterable[Self]) -> Self:
        """Return the edges of one or more ``parts``, in order."""
        return cls(*map(np.concatenate, zip(*((part.heads, part.tails, part.years) for part in parts), strict=True)))

    def __len__(self) -> int:
        return len(self.heads)

    def __getitem__(self, index: np.ndarray | slice) -> Self:
        return type(self)(self.heads[index], self.tails[index], self.years[index])

    @property
    def pairs(self) -> np.ndarray:
        """The head and the tail of each edge, shape ``(n, 2)``."""
        return np.stack([self.heads, self.tails], axis=1)
