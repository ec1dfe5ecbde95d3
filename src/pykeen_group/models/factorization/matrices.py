"""The interactions in which a relation is a matrix ``M``, so that the score is ``h M t``."""
# ruff: noqa: D102

import torch
from pykeen.nn.utils import apply_optional_bn
from pykeen.typing import LABEL_TAIL, Target
from torch import Tensor
from torch.nn import functional

from .base import Factorization, IndexedRelations, append_column


class RESCALFactorization(Factorization):
    """``M`` is the relation's representation."""

    has_relation_matrices = True

    def encode_queries(self, side: Target, entities: Tensor, relations: IndexedRelations) -> Tensor:
        matrices = relations.values if side == LABEL_TAIL else relations.values.mT
        return _multiply_by_matrices(entities, matrices, relations.indices)


class TuckERFactorization(Factorization):
    """``M`` is the core tensor times the relation's vector. ``h`` and ``h M`` have batch normalisation and dropout."""

    has_relation_matrices = True

    def supports_side(self, side: Target, training: bool) -> bool:
        return side == LABEL_TAIL or not training  # in training, h M has a dropout mask for each candidate

    @property
    def copies_relation_matrices(self) -> bool:
        return self.interaction.relation_dropout.p > 0  # each query has its own dropout mask

    def encode_queries(self, side: Target, entities: Tensor, relations: IndexedRelations) -> Tensor:
        interaction = self.interaction
        matrices = torch.einsum("ijk,bj->bik", interaction.core_tensor, relations.values)
        if side != LABEL_TAIL:
            return self._encode_head_queries(entities, matrices, relations.indices)
        heads = interaction.head_dropout(apply_optional_bn(entities, interaction.head_batch_norm))
        if interaction.relation_dropout.training and self.copies_relation_matrices:
            matrices = interaction.relation_dropout(matrices.index_select(0, relations.indices))
            products = (heads[:, None] @ matrices)[:, 0]
        else:
            products = _multiply_by_matrices(heads, matrices, relations.indices)
        return interaction.head_relation_dropout(apply_optional_bn(products, interaction.head_relation_batch_norm))

    def encode_candidates(self, side: Target, candidates: Tensor) -> Tensor:
        if side == LABEL_TAIL:
            return candidates
        return append_column(apply_optional_bn(candidates, self.interaction.head_batch_norm))

    def _encode_head_queries(self, tails: Tensor, matrices: Tensor, indices: Tensor) -> Tensor:
        """In evaluation mode, batch normalisation is affine: ``(a * h M + c) . t = h . M (a * t) + c . t``."""
        norm = self.interaction.head_relation_batch_norm
        offsets = apply_optional_bn(torch.zeros_like(tails[:1]), norm)
        scales = 1 if norm is None else norm.weight * (norm.running_var + norm.eps).rsqrt()
        return append_column(_multiply_by_matrices(scales * tails, matrices.mT, indices), tails @ offsets[0])


def _multiply_by_matrices(vectors: Tensor, matrices: Tensor, indices: Tensor) -> Tensor:
    """Multiply each of the ``(b, d)`` row vectors by the one of the ``(k, d, d)`` matrices that ``indices`` names.

    A product is a weighted sum of the matrix's rows, so no tensor of shape ``(b, d, d)`` is needed.
    """
    dimension = vectors.shape[1]
    rows = indices[:, None] * dimension + torch.arange(dimension, device=indices.device)
    return functional.embedding_bag(rows, matrices.flatten(0, 1), per_sample_weights=vectors, mode="sum")
