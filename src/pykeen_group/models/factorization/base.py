"""The interface of a factorization: an interaction as the dot product or the distance of two vectors."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

import torch
from pykeen.nn.modules import NormBasedInteraction
from pykeen.typing import Target
from torch import Tensor

from ...nn.distance import LazyScoreMatrix


class IndexedRelations(NamedTuple):
    """The relations of ``b`` queries, without a copy for each query."""

    #: shape ``(k, *relation_shape)``.
    values: Tensor
    #: shape ``(b,)``. Each query's index into ``values``.
    indices: Tensor


class Factorization(ABC):
    """Split an interaction into a vector for each query and a vector for each candidate.

    A norm-based interaction compares them by its distance, and any other by their dot product. ``side`` is that of the
    candidates. Representations have the format that the interaction takes: one tensor, or a list if there are several.
    """

    #: Whether a relation is a matrix. :meth:`encode_queries` then gets :class:`IndexedRelations`.
    has_relation_matrices: ClassVar[bool] = False

    def __init__(self, interaction: Any) -> None:
        self.interaction = interaction

    @abstractmethod
    def encode_queries(self, side: Target, entities: Any, relations: Any) -> Tensor:
        """Map the representations of ``b`` query entities and relations to shape ``(b, d)``."""

    def encode_candidates(self, side: Target, candidates: Any) -> Tensor:
        """Map the representations of ``n`` candidates to shape ``(n, d)``."""
        return flatten_vectors(candidates)

    def supports_side(self, side: Target, training: bool) -> bool:
        """Return whether the scores of ``side`` have this form, in training mode or in evaluation mode."""
        return True

    @property
    def copies_relation_matrices(self) -> bool:
        """Whether a training step needs a matrix for each query, even with :class:`IndexedRelations`."""
        return False

    def build_matrix(self, queries: Tensor, candidates: Tensor) -> LazyScoreMatrix:
        """Compare ``(b, d)`` encoded queries with ``(n, d)`` encoded candidates."""
        if isinstance(self.interaction, NormBasedInteraction):
            return LazyScoreMatrix(queries, candidates, self.interaction.p, self.interaction.power_norm)
        return LazyScoreMatrix(queries, candidates, p=None)


def flatten_vectors(values: Tensor) -> Tensor:
    """Return real or complex ``(n, *shape)`` values as real vectors, with real and imaginary parts interleaved."""
    real_values = torch.view_as_real(values) if values.is_complex() else values
    return real_values[..., None].flatten(1)  # a bias has the shape ()


def append_column(vectors: Tensor, column: Tensor | None = None) -> Tensor:
    """Extend ``(n, d)`` vectors by a column of shape ``(n,)`` or ``()``, by default 1. It carries a bias term."""
    column = vectors.new_ones(()) if column is None else column
    return torch.cat([vectors, column.expand(len(vectors))[:, None]], dim=1)
