"""Compute a score matrix, its loss and all gradients in one pass, a block of rows at a time.

Under autograd, the elementwise passes over a batch's score matrix cost more than its three matrix products. Here a
block stays in the CPU's cache from the first product to the last, and the whole matrix is never stored.
"""

from typing import Any

import torch
from torch import Tensor

from ..nn.distance import LazyScoreMatrix, compute_clamped_squares, sum_weighted_differences
from ..nn.products import compute_column_products, compute_row_products
from ..nn.sparse import SparseMatrix, is_sparse_faster
from .batches import SideIndices
from .blocks import RowBlocks
from .euclidean_hinges import evaluate_euclidean_hinges
from .fused_losses import BlockLoss, sum_hinges

#: A negative with this score adds exactly 0 to a hinge, a softmax or a sigmoid, and unlike -inf it never makes a NaN.
MASK_SCORE = -1e9


def sum_fused_losses(
    block_loss: BlockLoss, positives: Tensor, negatives: LazyScoreMatrix | Tensor, side: SideIndices
) -> Tensor:
    """Return the scalar sum of ``block_loss`` over the ``(q, n)`` negatives, masking the positives among them.

    :param positives: shape ``(b, 1)``. The scores of the batch's triples.
    """
    if isinstance(negatives, LazyScoreMatrix) and not negatives.needs_matrix_product:
        negatives = negatives.compute_scores()
    if isinstance(negatives, Tensor):
        return _FusedLoss.apply(_evaluate_dense_matrix, (block_loss, side), positives, negatives)
    inputs = positives, negatives.queries, negatives.candidates
    if block_loss is sum_hinges and negatives.is_euclidean:
        return _FusedLoss.apply(evaluate_euclidean_hinges, (side,), *inputs)
    corrections = negatives.override_scores, negatives.biases
    return _FusedLoss.apply(_evaluate_lazy_matrix, (block_loss, side, negatives), *inputs, *corrections)


class _FusedLoss(torch.autograd.Function):
    """A scalar whose gradients are computed with it: ``evaluate(*options, *inputs)`` gives one for each input."""

    @staticmethod
    def forward(ctx: Any, evaluate: Any, options: tuple[Any, ...], *inputs: Tensor | None) -> Tensor:
        loss, *gradients = evaluate(*options, *inputs)
        ctx.save_for_backward(*gradients)
        return loss

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, factor: Tensor) -> tuple[Tensor | None, ...]:
        return None, None, *(None if gradient is None else gradient * factor for gradient in ctx.saved_tensors)


def _evaluate_dense_matrix(
    block_loss: BlockLoss, side: SideIndices, positives: Tensor, scores: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """Return the loss, and the gradients of the ``(b, 1)`` positives and the ``(q, n)`` scores."""
    energies = scores.neg().index_put_(side.positive_indices, scores.new_full((), -MASK_SCORE))
    blocks = RowBlocks(len(scores), scores.shape[1], split=False)
    [(triple_indices, duplicate_rows)] = blocks.group_triples(side.shared_rows, scores.device)
    result = block_loss(energies, positives.index_select(0, triple_indices), duplicate_rows)
    positive_grad = torch.empty_like(positives).index_copy_(0, triple_indices, result.positive_grad)
    return result.loss, positive_grad, result.negative_grad


def _evaluate_lazy_matrix(
    block_loss: BlockLoss,
    side: SideIndices,
    matrix: LazyScoreMatrix,
    positives: Tensor,
    queries: Tensor,
    candidates: Tensor,
    override_scores: Tensor | None,
    biases: Tensor | None,
) -> tuple[Tensor | None, ...]:
    """Return the loss, and the gradients of the ``(b, 1)`` positives and of the four tensors of ``matrix``."""
    blocks = RowBlocks(*matrix.shape, split=queries.is_cpu)
    overrides = None if matrix.override_rows is None else blocks.group_rows(matrix.override_rows)
    biased = None if matrix.bias_indices is None else blocks.group_elements(*matrix.bias_indices)

    loss = positives.new_zeros(())
    positive_grad = torch.empty_like(positives)
    query_grads = []
    candidate_grad = torch.zeros_like(candidates)
    override_grad = None if override_scores is None else torch.empty_like(override_scores)
    bias_grad = None if biases is None else torch.empty_like(biases)
    negated_candidates = -candidates
    for index, (block, triple_indices, duplicate_rows, masked_elements) in enumerate(blocks.iter_blocks(queries, side)):
        if matrix.p is None:
            energies = compute_row_products(block, negated_candidates).contiguous()
        else:
            squares = compute_clamped_squares(block, candidates)
            energies = squares if matrix.power_norm else squares.sqrt_()
        if overrides and override_scores is not None:
            override_indices, override_rows = overrides[index]
            energies.index_copy_(0, override_rows, -override_scores[override_indices])
        if biased and biases is not None:
            bias_indices, bias_elements = biased[index]
            unbiased = energies.take(bias_elements)
            energies.view(-1).index_copy_(0, bias_elements, unbiased - biases[bias_indices])
        energies.view(-1).index_fill_(0, masked_elements, -MASK_SCORE)

        result = block_loss(energies, positives.index_select(0, triple_indices), duplicate_rows)
        loss += result.loss
        positive_grad.index_copy_(0, triple_indices, result.positive_grad)
        weights = result.negative_grad

        if biased and bias_grad is not None:
            bias_grad[bias_indices] = weights.take(bias_elements)
            energies.view(-1).index_copy_(0, bias_elements, unbiased)
        if overrides and override_grad is not None:
            override_grad[override_indices] = weights[override_rows]
            weights.index_fill_(0, override_rows, 0)
            energies.index_fill_(0, override_rows, 1)  # an override may be 0, and the distances are divisors below
        is_sparse = result.violation_counts is not None and is_sparse_faster(weights, result.violation_counts)
        compute_gradients = _compute_sparse_gradients if is_sparse else _compute_dense_gradients
        block_grad, candidate_term = compute_gradients(matrix, block, candidates, energies, weights)
        query_grads.append(block_grad)
        candidate_grad += candidate_term
    return loss, positive_grad, blocks.join_rows(query_grads), candidate_grad, override_grad, bias_grad


def _compute_dense_gradients(
    matrix: LazyScoreMatrix, queries: Tensor, candidates: Tensor, energies: Tensor, weights: Tensor
) -> tuple[Tensor, Tensor]:
    """Return the gradients of ``(k, d)`` queries and ``(n, d)`` candidates, given ``weights``, that of the scores."""
    if matrix.p is None:
        return compute_row_products(weights, candidates.T), compute_column_products(weights, queries)
    weights = weights.mul_(2) if matrix.power_norm else weights.div_(energies)
    return sum_weighted_differences(weights, queries, candidates)


def _compute_sparse_gradients(
    matrix: LazyScoreMatrix, queries: Tensor, candidates: Tensor, energies: Tensor, weights: Tensor
) -> tuple[Tensor, Tensor]:
    """Return the result of :func:`_compute_dense_gradients` from the non-zero weights alone."""
    nonzero_weights = SparseMatrix.from_dense(weights)
    if matrix.p is None:
        return nonzero_weights.sum_weighted_vectors(queries, candidates)
    if matrix.power_norm:
        nonzero_weights.values.mul_(2)
    else:
        nonzero_weights.values.div_(nonzero_weights.gather_elements(energies))
    return nonzero_weights.sum_weighted_differences(queries, candidates)
