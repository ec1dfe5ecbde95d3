"""Score ``b`` queries against ``n`` candidates of dimension ``d``, without a tensor of shape ``(b, n, d)``."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from ..graph.index import MatrixIndices
from .products import compute_biased_products, compute_column_products, compute_row_products

#: Rounding can make an expanded square negative, and the gradient of the square root is infinite at 0.
MIN_SQUARE = 1e-10
#: Bounds ``b * n * d``, the size of a tensor that the backward pass of ``cdist`` allocates on CUDA.
_MAX_CDIST_ELEMENTS = 2**26


class LazyScoreMatrix(NamedTuple):
    """The inputs of a ``(b, n)`` matrix of negated distances or of dot products, so that a loss can be fused in."""

    #: shape ``(b, d)``.
    queries: Tensor
    #: shape ``(n, d)``.
    candidates: Tensor
    #: The order of the norm, or ``None`` for dot products.
    p: float | None = 2
    power_norm: bool = False
    #: shape ``(k,)``, ascending. The rows whose scores are replaced by ``override_scores``, shape ``(k, n)``.
    override_rows: Tensor | None = None
    override_scores: Tensor | None = None
    #: The ``m`` distinct elements outside those rows to which ``biases``, shape ``(m,)``, are added.
    bias_indices: MatrixIndices | None = None
    biases: Tensor | None = None

    @property
    def shape(self) -> tuple[int, int]:
        """``(b, n)``."""
        return len(self.queries), len(self.candidates)

    @property
    def needs_matrix_product(self) -> bool:
        """Whether any score comes from ``queries @ candidates.T``."""
        return self.p in (None, 2) and not self._is_overridden

    @property
    def is_euclidean(self) -> bool:
        """Whether every score is a negated Euclidean distance, without an override or a bias."""
        return self.p == 2 and not self.power_norm and self.override_scores is None and self.biases is None

    @property
    def _is_overridden(self) -> bool:
        return self.override_scores is not None and len(self.override_scores) == len(self.queries)

    def compute_scores(self) -> Tensor:
        """Return the matrix, shape ``(b, n)``."""
        if self.override_scores is not None and self._is_overridden:
            return self.override_scores
        scores = compute_pairwise_scores(self.queries, self.candidates, self.p, self.power_norm)
        if self.override_rows is not None and self.override_scores is not None:
            scores = scores.index_copy(0, self.override_rows, self.override_scores)
        if self.bias_indices is not None and self.biases is not None:
            scores = scores.index_put(self.bias_indices, self.biases.to(scores.dtype), accumulate=True)
        return scores

    def compute_diagonal(self) -> Tensor:
        """Return the score of each query against the candidate with the same index, without overrides or biases."""
        if self.p is None:
            return torch.linalg.vecdot(self.queries, self.candidates)
        return compute_negated_norms(self.queries - self.candidates, self.p, self.power_norm)


def compute_pairwise_scores(
    queries: Tensor, candidates: Tensor, p: float | None = 2, power_norm: bool = False
) -> Tensor:
    """Return the negated distances, shape ``(b, n)``, from ``(b, d)`` queries to ``(n, d)`` candidates.

    :param p: The order of the norm. With ``None``, the scores are dot products instead.
    :param power_norm: Whether to raise the distances to the power ``p``.
    """
    if p is None:
        return queries @ candidates.T if torch.is_grad_enabled() else compute_row_products(queries, candidates)
    if p == 2:
        return _EuclideanScores.apply(queries, candidates, power_norm)
    chunks = candidates.split(max(1, _MAX_CDIST_ELEMENTS // max(1, queries.numel())))
    distances = torch.cat([torch.cdist(queries, chunk, p=p) for chunk in chunks], dim=1)
    return -(distances**p if power_norm else distances)


def compute_negated_norms(vectors: Tensor, p: float, power_norm: bool = False) -> Tensor:
    """Return the negated ``p``-norms, shape ``(*batch,)``, of ``(*batch, d)`` vectors, or their ``p``-th powers."""
    norms = _EuclideanNorms.apply(vectors) if p == 2 else torch.linalg.vector_norm(vectors, ord=p, dim=-1)
    return -(norms**p if power_norm else norms)


def compute_squared_norms(vectors: Tensor) -> Tensor:
    """Return the squared Euclidean norms, shape ``(n,)``, of ``(n, d)`` vectors."""
    return torch.linalg.vector_norm(vectors, dim=-1).square()


def convert_squares_to_scores(squares: Tensor, power_norm: bool) -> Tensor:
    """Convert squared Euclidean distances of any shape to scores."""
    squares = squares.clamp_min(MIN_SQUARE)
    return -(squares if power_norm else squares.sqrt())


def estimate_rounding_errors(query_squares: Tensor) -> Tensor:
    """Return the error, shape ``(b, 1)``, of expanded squares near 0, given the ``(b,)`` squared norms of the queries.

    A hand-written gradient clamps a square to it, since the root of a smaller one, as a divisor, would inflate it.
    """
    return (query_squares * torch.finfo(query_squares.dtype).eps).clamp_min_(MIN_SQUARE)[:, None]


def compute_clamped_squares(queries: Tensor, candidates: Tensor) -> Tensor:
    """Return the squared distances, shape ``(b, n)``, clamped to their rounding errors, outside autograd."""
    query_squares = compute_squared_norms(queries)
    squares = _expand_squared_distances(queries, candidates, query_squares).contiguous()
    return squares.clamp_min_(estimate_rounding_errors(query_squares))


def divide_by_scores(gradient: Tensor, scores: Tensor, query_squares: Tensor) -> Tensor:
    """Divide a ``(b, n)`` gradient by negated distances, which are first clamped to their rounding errors."""
    divisors = scores.clamp_max(estimate_rounding_errors(query_squares).sqrt_().neg_())
    return torch.div(gradient, divisors, out=divisors)


def _expand_squared_distances(queries: Tensor, candidates: Tensor, query_squares: Tensor) -> Tensor:
    """Compute ``|q - c|^2 = |q|^2 - 2 q.c + |c|^2``, shape ``(b, n)``, given ``|q|^2``. It can round below 0."""
    left, right = (-2 * queries, candidates) if len(queries) < len(candidates) else (queries, -2 * candidates)
    return compute_biased_products(left, right, query_squares, compute_squared_norms(candidates))


def sum_weighted_differences(weights: Tensor, queries: Tensor, candidates: Tensor) -> tuple[Tensor, Tensor]:
    """Sum ``weights * (c - q)`` for each query, and its negation for each candidate.

    The sums, of shapes ``(b, d)`` and ``(n, d)``, are the gradients of the queries and the candidates.

    :param weights: shape ``(b, n)``. The scores' gradient, divided by the distances (or doubled, for squares).
    """
    # The totals come first, since the products evict the weights from the cache.
    row_totals = weights.sum(dim=1, keepdim=True)
    column_totals = weights.sum(dim=0)[:, None]
    query_sums = compute_row_products(weights, candidates.T).addcmul_(queries, row_totals, value=-1)
    return query_sums, compute_column_products(weights, queries).addcmul_(candidates, column_totals, value=-1)


class _EuclideanNorms(torch.autograd.Function):
    """The Euclidean norms, with a backward that makes one pass over the vectors, where torch's makes three."""

    @staticmethod
    def forward(ctx: Any, vectors: Tensor) -> Tensor:
        norms = torch.linalg.vector_norm(vectors, dim=-1)
        ctx.save_for_backward(vectors, norms)
        return norms

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        vectors, norms = ctx.saved_tensors
        return vectors * (gradient / norms).masked_fill_(norms == 0, 0)[..., None]


class _EuclideanScores(torch.autograd.Function):
    """The negated Euclidean distances. Autograd would save a ``(b, n)`` matrix for each intermediate operation."""

    @staticmethod
    def forward(ctx: Any, queries: Tensor, candidates: Tensor, power_norm: bool) -> Tensor:
        query_squares = compute_squared_norms(queries)
        squares = _expand_squared_distances(queries, candidates, query_squares).clamp_min_(MIN_SQUARE)
        scores = (squares if power_norm else squares.sqrt_()).neg_()
        ctx.save_for_backward(queries, candidates, query_squares, None if power_norm else scores)
        return scores

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        queries, candidates, query_squares, scores = ctx.saved_tensors
        weights = gradient if scores is None else divide_by_scores(gradient, scores, query_squares)
        factor = 2 if scores is None else -1
        query_grad, candidate_grad = sum_weighted_differences(weights, queries, candidates)
        return query_grad.mul_(factor), candidate_grad.mul_(factor), None
