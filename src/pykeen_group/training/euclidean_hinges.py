"""The fused hinge loss of Euclidean distances, evaluated on their squares.

Squares have the same order as distances, so they show which negatives violate the margin. Only the gradient needs
roots, as divisors, and a sparse gradient needs few of them.
"""

import torch
from torch import Tensor

from ..nn.distance import compute_clamped_squares, sum_weighted_differences
from ..nn.sparse import SparseMatrix, is_sparse_faster
from .batches import SideIndices
from .blocks import RowBlocks
from .fused_losses import count_violations


def evaluate_euclidean_hinges(
    side: SideIndices, positives: Tensor, queries: Tensor, candidates: Tensor
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Return the sum of ``relu(-distance - positive)``, and the gradients of the three tensors.

    :param side: The rows of the triples, and the masked elements.
    :param positives: shape ``(b, 1)``. The scores of the batch's triples, minus their margins.
    :param queries: shape ``(q, d)``.
    :param candidates: shape ``(n, d)``.
    """
    blocks = RowBlocks(len(queries), len(candidates), split=queries.is_cpu)
    squared_bounds = positives.clamp_max(0).square_()
    positive_grad = torch.empty_like(positives)
    query_grads = []
    candidate_grad = torch.zeros_like(candidates)
    for block, triple_indices, duplicate_rows, masked_elements in blocks.iter_blocks(queries, side):
        squares = compute_clamped_squares(block, candidates)
        squares.view(-1).index_fill_(0, masked_elements, torch.inf)
        weights, counts = count_violations(squares, squared_bounds.index_select(0, triple_indices), duplicate_rows)
        positive_grad.index_copy_(0, triple_indices, -counts)
        if is_sparse_faster(weights, counts):
            nonzero_weights = SparseMatrix.from_dense(weights)
            nonzero_weights.values.mul_(nonzero_weights.gather_elements(squares).rsqrt_())
            block_grad, candidate_term = nonzero_weights.sum_weighted_differences(block, candidates)
        else:
            block_grad, candidate_term = sum_weighted_differences(weights.mul_(squares.rsqrt_()), block, candidates)
        query_grads.append(block_grad)
        candidate_grad += candidate_term
    gradients = positive_grad, blocks.join_rows(query_grads), candidate_grad
    # Scaling all inputs scales the loss equally. By Euler's theorem, it is then their dot product with its gradient.
    pairs = zip((positives, queries, candidates), gradients, strict=True)
    return torch.stack([values.flatten().dot(gradient.flatten()) for values, gradient in pairs]).sum(), *gradients
