"""Find the top-scoring partners of groups. Groups are given and returned as entity ids.

A ``ranker`` is a :class:`~pykeen_group.models.group_ranker.GroupRanker` or any trained PyKEEN model.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pykeen.models import Model
from scipy import sparse
from tqdm.auto import tqdm

from ...errors import InputError
from ...evaluation.ranking import choose_block_shape
from ...graph.task import GroupTask
from ...models.group_ranker import CandidateRetriever, GroupRanker, to_group_ranker

#: The number of pairs in a block of scores, and the number of query groups in a block of retrieved candidates.
_BLOCK_PAIRS = 2**21
_RETRIEVAL_QUERIES = 512


class ScoreBlock(NamedTuple):
    """The scores of some query groups. Each array but the first has the shape ``(num_queries, num_candidates)``."""

    #: shape ``(num_queries,)``.
    group_ids: np.ndarray
    #: Ascending in each row.
    partner_ids: np.ndarray
    scores: np.ndarray
    #: Whether the training graph links the pair.
    is_known: np.ndarray
    #: Whether the partner is allowed, and is not the query group.
    is_candidate: np.ndarray


def iter_score_blocks(
    ranker: GroupRanker | Model,
    task: GroupTask,
    group_ids: ArrayLike,
    *,
    is_allowed: np.ndarray | None = None,
    retrieve_top: int | None = None,
    progress: bool = True,
) -> Iterator[ScoreBlock]:
    """Score the partners of ``group_ids``, shape ``(num_queries,)``, in blocks of bounded size.

    :param is_allowed: shape ``(num_groups,)``, in the order of ``task.groups``. By default, every group is allowed.
    :param retrieve_top: If given, a ranker that retrieves candidates scores only its shortlist for this many new
        partners. Otherwise a block has a column for every group.
    """
    num_groups = len(task.groups)
    is_allowed = np.ones(num_groups, dtype=bool) if is_allowed is None else is_allowed
    link_indices = task.groups.searchsorted(task.links[:, ::2])
    adjacency = sparse.csr_array((np.ones(len(link_indices), dtype=bool), link_indices.T), (num_groups, num_groups))
    retriever = ranker if isinstance(ranker, CandidateRetriever) and retrieve_top and is_allowed.any() else None
    block_size = _RETRIEVAL_QUERIES if retriever else _choose_block_size(ranker, num_groups)
    query_indices = task.groups.searchsorted(group_ids)
    starts = range(0, len(query_indices), block_size)
    for start in tqdm(starts, desc="Ranking", leave=False, delay=2, disable=not progress):
        queries = query_indices[start : start + block_size]
        if retriever and retrieve_top:
            candidates = retriever.retrieve_candidates(queries, retrieve_top, is_allowed)
            index_pairs = np.stack([queries.repeat(candidates.shape[1]), candidates.ravel()], axis=1)
            scores = retriever.score_pairs(index_pairs).reshape(candidates.shape)
        else:
            candidates = np.broadcast_to(np.arange(num_groups), (len(queries), num_groups))
            scores = _score_all_groups(ranker, task, queries)
        yield ScoreBlock(
            group_ids=task.groups[queries],
            partner_ids=task.groups[candidates],
            scores=scores,
            is_known=np.take_along_axis(adjacency[queries].toarray(), candidates, axis=1),
            is_candidate=is_allowed[candidates] & (candidates != queries[:, None]),
        )


def select_top_partners(block: ScoreBlock, count: int, *, include_known: bool = False) -> pd.DataFrame:
    """Return ``group``, ``partner``, ``rank``, ``score`` and ``known``. Ties go to the lower id.

    A group gets fewer than ``count`` rows only if it has fewer candidates.
    """
    is_candidate = block.is_candidate if include_known else block.is_candidate & ~block.is_known
    scores = np.where(is_candidate, block.scores, -np.inf)
    count = min(count, scores.shape[1])
    thresholds = np.partition(scores, -count, axis=1)[:, -count, None]
    is_higher = scores > thresholds
    is_tied = is_candidate & (scores == thresholds)
    is_tied &= is_tied.cumsum(axis=1, dtype=np.int32) <= count - is_higher.sum(axis=1, keepdims=True)
    rows, columns = np.nonzero(is_higher | is_tied)
    columns = columns[np.lexsort((-scores[rows, columns], rows))]
    return pd.DataFrame(
        {
            "group": block.group_ids[rows],
            "partner": block.partner_ids[rows, columns],
            "rank": np.arange(len(rows)) - rows.searchsorted(rows) + 1,
            "score": block.scores[rows, columns],
            "known": block.is_known[rows, columns],
        }
    )


def find_top_partners(
    ranker: GroupRanker | Model,
    task: GroupTask,
    group_ids: ArrayLike,
    count: int,
    *,
    include_known: bool = False,
    is_allowed: np.ndarray | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Apply :func:`select_top_partners` to every block of :func:`iter_score_blocks`.

    New partners come from retrieved candidates, if the ranker retrieves. ``include_known`` scores every pair.
    """
    retrieve_top = None if include_known else count
    blocks = iter_score_blocks(
        ranker, task, group_ids, is_allowed=is_allowed, retrieve_top=retrieve_top, progress=progress
    )
    return pd.concat(
        [select_top_partners(block, count, include_known=include_known) for block in blocks], ignore_index=True
    )


def score_pairs(ranker: GroupRanker | Model, task: GroupTask, id_pairs: np.ndarray) -> np.ndarray:
    """Return the score of each of ``id_pairs``, shape ``(num_pairs, 2)``."""
    index_pairs = task.groups.searchsorted(id_pairs)
    if isinstance(ranker, CandidateRetriever):
        return ranker.score_pairs(index_pairs)
    queries, rows = np.unique(index_pairs[:, 0], return_inverse=True)
    block_size = _choose_block_size(ranker, len(task.groups))
    scores = np.empty(len(id_pairs))
    for start in range(0, len(queries), block_size):
        block_scores = _score_all_groups(ranker, task, queries[start : start + block_size])
        in_block = (start <= rows) & (rows < start + block_size)
        scores[in_block] = block_scores[rows[in_block] - start, index_pairs[in_block, 1]]
    return scores


def _choose_block_size(ranker: GroupRanker | Model, num_groups: int) -> int:
    """Return the number of query groups to score at once against all ``num_groups`` groups."""
    if isinstance(ranker, GroupRanker):
        return max(1, _BLOCK_PAIRS // num_groups)
    num_rows, num_columns = choose_block_shape(ranker, num_groups)
    return max(1, num_rows * num_columns // num_groups)


def _score_all_groups(ranker: GroupRanker | Model, task: GroupTask, query_indices: np.ndarray) -> np.ndarray:
    """Call ``score_groups``, and validate the shape and the values of its result."""
    scores = np.asarray(to_group_ranker(ranker, task).score_groups(query_indices))
    name = type(ranker).__name__
    expected_shape = (len(query_indices), len(task.groups))
    if scores.shape != expected_shape:
        raise InputError(f"{name}.score_groups must return an array of shape {expected_shape}, not {scores.shape}.")
    if np.isnan(scores).any():
        raise InputError(
            f"{name} returned NaN scores, which cannot be ranked. If it diverged, lower its learning rate."
        )
    return scores
