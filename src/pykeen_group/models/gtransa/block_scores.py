"""Score ``k`` queries of the target relation against ``n`` candidates, without a tensor of shape ``(k, n, d)``."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from ...nn.distance import (
    MIN_SQUARE,
    compute_negated_norms,
    compute_pairwise_scores,
    compute_squared_norms,
    divide_by_scores,
)
from ...nn.products import compute_column_products, compute_row_products
from .scaled_links import ScaledBlock

#: Under L1, linked pairs are scored in chunks of this size, since each pair needs a vector.
_PAIR_CHUNK_SIZE = 2**14


def compute_block_scores(
    entities: Tensor, translations: Tensor, candidates: Tensor, block: ScaledBlock, p: float
) -> Tensor:
    """Return ``-||e + w r - c||_p``, shape ``(k, n)``, with the weights of ``block``.

    :param entities: shape ``(k, d)``. The query groups ``e`` of ``block.rows``.
    :param translations: shape ``(k, d)``. Their vectors ``r``: that of the target relation, or of its inverse.
    :param candidates: shape ``(n, d)``.
    :param p: The order of the norm, 1 or 2.
    """
    compute_scores = _compute_euclidean_scores if p == 2 else _compute_manhattan_scores
    return compute_scores(entities, translations, candidates, block)


def _compute_manhattan_scores(entities: Tensor, translations: Tensor, candidates: Tensor, block: ScaledBlock) -> Tensor:
    """Score groups with w = 0 and other candidates with w = 1, and then replace the scores of the linked pairs."""
    columns = block.is_group.nonzero()[:, 0]
    group_scores = compute_pairwise_scores(entities, candidates[columns], p=1)
    scores = compute_pairwise_scores(entities + translations, candidates, p=1).index_copy(1, columns, group_scores)
    pairs = block.linked_rows, block.linked_columns
    chunks = zip(*(tensor.split(_PAIR_CHUNK_SIZE) for tensor in (*pairs, block.weights)), strict=True)
    linked_scores = [
        compute_negated_norms(entities[i] + w[:, None] * translations[i] - candidates[j], 1) for i, j, w in chunks
    ]
    return scores.index_put_(pairs, torch.cat(linked_scores))


def _compute_euclidean_scores(entities: Tensor, translations: Tensor, candidates: Tensor, block: ScaledBlock) -> Tensor:
    """Expand ``|e + w r - c|^2 = |e - c|^2 + 2 w (r.e - r.c) + w^2 |r|^2`` into one matrix product.

    Outside the linked pairs, w depends only on the column, and r has at most two values. So every term is a row factor
    times a column factor, and takes one more dimension of the product. The linked pairs get their terms separately.
    """
    directions = block.is_inverse.long()
    distinct_translations = translations.index_select(0, torch.stack([directions.argmin(), directions.argmax()]))
    entity_terms = 2 * torch.linalg.vecdot(entities, translations)
    translation_terms = compute_squared_norms(distinct_translations).index_select(0, directions)
    candidate_terms = -2 * candidates @ distinct_translations.T
    column_weights = (~block.is_group).to(candidates.dtype)

    # The factors of |e|^2, |c|^2, and 2 w r.e + w^2 |r|^2.
    entity_squares = compute_squared_norms(entities)
    row_factors = [entity_squares, torch.ones_like(entity_terms), entity_terms + translation_terms]
    column_factors = [torch.ones_like(column_weights), compute_squared_norms(candidates), column_weights]
    left = [-2 * entities, torch.stack(row_factors, dim=1), functional.one_hot(directions, 2).to(entities.dtype)]
    right = [candidates, torch.stack(column_factors, dim=1), candidate_terms * column_weights[:, None]]

    rows = block.linked_rows
    term_indices = directions.index_select(0, rows).add_(block.linked_columns, alpha=2)
    linear_terms = entity_terms.index_select(0, rows) + candidate_terms.flatten().index_select(0, term_indices)
    linked_terms = block.weights * linear_terms.addcmul(block.weights, translation_terms.index_select(0, rows))
    flat_indices = block.linked_columns.add(rows, alpha=len(candidates))
    factors = torch.cat(left, dim=1), torch.cat(right, dim=1)
    return _NegatedRoots.apply(*factors, flat_indices, linked_terms, (entity_squares + translation_terms).detach())


class _NegatedRoots(torch.autograd.Function):
    """``-sqrt(left @ right.T)`` in one ``(k, n)`` buffer, with ``(m,)`` terms added at ``(m,)`` flat indices first.

    The rounding error of a row is proportional to its ``query_squares``, shape ``(k,)``.
    """

    @staticmethod
    def forward(
        ctx: Any, left: Tensor, right: Tensor, flat_indices: Tensor, terms: Tensor, query_squares: Tensor
    ) -> Tensor:
        squares = compute_row_products(left, right).contiguous()
        squares.view(-1).index_add_(0, flat_indices, terms)
        scores = squares.clamp_min_(MIN_SQUARE).sqrt_().neg_()
        ctx.save_for_backward(left, right, flat_indices, query_squares, scores)
        return scores

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None, Tensor, None]:
        left, right, flat_indices, query_squares, scores = ctx.saved_tensors
        doubled_grad = divide_by_scores(gradient, scores, query_squares)
        left_grad = compute_row_products(doubled_grad, right.T / 2)
        right_grad = compute_column_products(doubled_grad, left) / 2
        return left_grad, right_grad, None, doubled_grad.take(flat_indices) / 2, None
