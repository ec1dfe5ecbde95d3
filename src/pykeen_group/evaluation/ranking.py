"""Rank targets by counting the candidates that score higher, in blocks of bounded size."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import torch
from pykeen.evaluation.ranks import Ranks
from pykeen.models import Model
from pykeen.typing import LABEL_HEAD, InductiveMode, Target
from torch import Tensor

from .._compat import count_entities
from ..errors import DivergenceError
from ..graph.index import group_equal_keys
from ..graph.triples import TargetIndex, split_triples
from ..models.adapters import count_floats_per_score, predict_targets
from ..models.protocols import NormalizedModel
from ..nn.products import warm_up_allocator

#: The number of floats in a block: enough for an efficient matrix product, and few enough for a CPU's cache.
_CPU_BLOCK_SIZE = 2**22
_GPU_BLOCK_SIZE = 2**26
#: A matrix product needs about this many queries to amortise reading the candidates.
_MIN_PRODUCT_ROWS = 256
_MAX_BLOCK_ROWS = 1024
#: On the CPU, this many scores are compared with their targets at once, so that each pass over them hits the cache.
_CPU_COMPARISON_SIZE = 2**19


class NaNScoresError(DivergenceError):
    """A model returned NaN scores, usually because its training diverged."""


class RankCounts(NamedTuple):
    """For each of ``b`` queries, counts of the candidates other than its target. Each field has shape ``(b,)``."""

    num_higher: Tensor
    num_tied: Tensor
    num_others: Tensor

    def to_ranks(self) -> Ranks:
        """Return PyKEEN's optimistic, realistic and pessimistic ranks."""
        optimistic = self.num_higher + 1
        pessimistic = optimistic + self.num_tied
        realistic = (optimistic + pessimistic).float() / 2
        return Ranks(optimistic, realistic, pessimistic, number_of_options=self.num_others + 1)


class _Block(NamedTuple):
    """The ``b`` triples that have one of ``q`` distinct queries."""

    #: shape ``(q, 3)``. One triple for each query.
    queries: Tensor
    #: shape ``(b, 3)``.
    triples: Tensor
    #: shape ``(b,)``. Each triple's index into ``queries``.
    rows: Tensor


@torch.inference_mode()
def compute_rank_counts(
    model: Model,
    triples: Tensor,
    side: Target,
    filters: list[TargetIndex],
    candidates: Tensor | None = None,
    *,
    mode: InductiveMode | None = None,
    progress: Callable[[int], object] = lambda count: None,
) -> list[RankCounts]:
    """Score the candidates for one side of ``(b, 3)`` triples once, and count them under each filter.

    The blocks do not depend on the order of the triples, so neither does floating-point rounding.

    :param filters: The known targets, which are not counted. Each index must be a superset of the one before it.
    :param candidates: shape ``(n,)``. Distinct entities; by default, all. The target need not be among them.
    :param progress: Called with the number of triples in each finished block.
    """
    warm_up_allocator()
    num_entities = count_entities(model, mode)
    num_candidates = num_entities if candidates is None else len(candidates)
    num_rows, num_columns = choose_block_shape(model, num_candidates, side)
    if candidates is None and num_columns < num_candidates:
        candidates = torch.arange(num_candidates, device=triples.device)
    chunks = [None] if candidates is None else candidates.tensor_split(-(-num_candidates // num_columns))

    # Each distinct query is scored once. Some models also share work among queries with the same relation.
    query_entities, relations, _ = split_triples(triples, side)
    order, query_indices, offsets = group_equal_keys(relations * num_entities + query_entities)
    queries = triples[order[offsets[:-1]]]
    boundaries = [*offsets[:-1:num_rows].tolist(), len(triples)]
    totals = triples.new_zeros(len(filters), 3, len(triples))
    for block_queries, (start, stop) in zip(queries.split(num_rows), pairwise(boundaries), strict=False):
        indices = order[start:stop]
        block = _Block(block_queries, triples[indices], query_indices[start:stop] % num_rows)
        totals[:, :, indices] = sum(_count_block(model, block, side, chunk, filters, mode) for chunk in chunks)
        progress(stop - start)
    return [RankCounts(*counts) for counts in totals]


def choose_block_shape(model: Model, num_candidates: int, side: Target = LABEL_HEAD) -> tuple[int, int]:
    """Return how many queries and how many candidates to pass to ``predict_targets`` at once.

    The shape for heads also suits tails.
    """
    floats_per_score = count_floats_per_score(model, side)
    num_scores = max(1, (_CPU_BLOCK_SIZE if model.device.type == "cpu" else _GPU_BLOCK_SIZE) // floats_per_score)
    min_rows = _MIN_PRODUCT_ROWS if floats_per_score == 1 else 1
    num_columns = min(num_candidates, max(1, num_scores // min_rows))
    if isinstance(model, NormalizedModel):
        min_rows = 1
        num_columns = num_candidates
    return min(max(min_rows, num_scores // num_columns), _MAX_BLOCK_ROWS), num_columns


def validate_scores(model: Model | None, scores: Tensor) -> None:
    """Reject NaN in ``scores`` of any shape, which would otherwise count as a tie or rank first."""
    if scores.isnan().any():
        name = "The model" if model is None else type(model).__name__
        raise NaNScoresError(
            f"{name} gave NaN scores, so it cannot be ranked. Its training has probably diverged: "
            "try a lower learning rate."
        )


def _count_block(
    model: Model,
    block: _Block,
    side: Target,
    candidates: Tensor | None,
    filters: list[TargetIndex],
    mode: InductiveMode | None,
) -> Tensor:
    """Return the counts of the block's triples among ``(c,)`` candidates, shape ``(len(filters), 3, b)``."""
    query_entities, relations, _ = split_triples(block.queries, side)
    _, _, targets = split_triples(block.triples, side)
    # Targets are scored in the same call as the candidates, so that equal scores are bitwise equal.
    ids = None
    target_columns = targets
    if candidates is not None:
        ids = torch.cat([candidates, targets[~torch.isin(targets, candidates)].unique()])
        sorted_ids, order = ids.sort()
        target_columns = order[torch.searchsorted(sorted_ids, targets.contiguous())]
    scores = predict_targets(model, block.queries, side, ids, mode)
    # Half precision would round the counts.
    scores = scores.to(torch.promote_types(scores.dtype, torch.float32)).contiguous()
    target_scores = scores[block.rows, target_columns]
    width = scores.shape[1] if candidates is None else len(candidates)
    is_finite = bool(scores.sum().isfinite())
    if not is_finite:
        validate_scores(model, scores)

    counts = []
    for index in filters:
        rows, columns, _ = index.find_targets(query_entities, relations, candidates)
        scores.view(-1).index_fill_(0, columns.add(rows, alpha=scores.shape[1]), torch.nan)
        num_higher, num_unequal = _compare_with_targets(scores[:, :width], block.rows, target_scores)
        num_unfiltered = rows.new_full((len(scores),), width).index_add_(0, rows, torch.ones_like(rows), alpha=-1)
        is_target_unfiltered = (target_columns < width) & ~scores[block.rows, target_columns].isnan()
        num_others = num_unfiltered[block.rows] - is_target_unfiltered.long()
        num_tied = num_others - num_unequal
        if not is_finite:  # PyKEEN excludes infinite scores from the number of candidates
            num_others -= scores[:, :width].isinf().sum(dim=1)[block.rows]
        counts.append(torch.stack([num_higher, num_tied, num_others]))
    return torch.stack(counts)


def _compare_with_targets(scores: Tensor, rows: Tensor, target_scores: Tensor) -> tuple[Tensor, Tensor]:
    """Count the scores above, and those unequal to, each of ``(b,)`` target scores in its row. NaN is not counted.

    :param scores: shape ``(q, c)``.
    :param rows: shape ``(b,)``.
    """
    chunk_size = max(1, (_CPU_COMPARISON_SIZE if scores.is_cpu else _GPU_BLOCK_SIZE) // scores.shape[1])
    sums = []
    unequal_counts = []
    for chunk_rows, chunk_targets in zip(rows.split(chunk_size), target_scores.split(chunk_size), strict=True):
        # Summing signs is several times faster than counting booleans. Equal infinities also get the sign 0.
        signs = scores.index_select(0, chunk_rows).sub_(chunk_targets[:, None]).sign_()
        sums.append(signs.sum(dim=1))
        unequal_counts.append(signs.abs_().sum(dim=1))  # exact up to 2**24 columns
    num_unequal = torch.cat(unequal_counts).long()
    return (num_unequal + torch.cat(sums).long()) // 2, num_unequal
