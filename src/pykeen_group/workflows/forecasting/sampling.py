"""Estimate a model's score distribution from a sample of groups, so that a backtest is linear in their number."""

from typing import Any

import numpy as np
import pandas as pd

from ...graph.task import GroupTask
from .backtest import PRECISION_RANK
from .calibration import ScoreDistribution, ScoreSample
from .holdout import contains_pairs
from .partners import find_top_partners, score_pairs

#: A sample has all of the largest groups, which make most links, and at least this many random others.
NUM_LARGEST_GROUPS = 1000
MIN_RANDOM_GROUPS = 2000
#: Scoring pairs takes time mostly for each distinct first group, so the sampled pairs start at this many.
_MAX_PAIR_GROUPS = 600
_MAX_UNLINKED_PAIRS = 50_000
_MAX_POSITIVE_PAIRS = 10_000


def sample_groups(sizes: pd.Series, random_count: int = MIN_RANDOM_GROUPS) -> pd.Series:
    """Return the number of groups that each sampled group represents, by entity id.

    :param sizes: The size of each group by entity id, the largest first.
    """
    smaller = sizes.index[NUM_LARGEST_GROUPS:]
    sampled = np.random.default_rng(0).permutation(smaller)[:random_count]
    largest_weights = pd.Series(1.0, index=sizes.index[:NUM_LARGEST_GROUPS])
    return pd.concat([largest_weights, pd.Series(len(smaller) / max(len(sampled), 1), index=sampled)]).sort_index()


def find_sample_partners(ranker: Any, task: GroupTask, weights: pd.Series, *, progress: bool) -> pd.DataFrame:
    """Return the top new partners of the groups that index ``weights``, with the ``weight`` of each row's group."""
    partners = find_top_partners(ranker, task, weights.index.to_numpy(), PRECISION_RANK, progress=progress)
    return partners.assign(weight=weights[partners["group"]].to_numpy())


def estimate_distribution(ranker: Any, task: GroupTask, partners: pd.DataFrame) -> ScoreDistribution:
    """Score random unlinked pairs of the groups in ``partners``, a result of :func:`find_sample_partners`."""
    weights = _thin_groups(partners)
    pair_count = len(weights) * len(task.groups)
    pair_indices = np.random.default_rng(0).choice(pair_count, min(pair_count, _MAX_UNLINKED_PAIRS), replace=False)
    rows, columns = np.divmod(np.sort(pair_indices), len(task.groups))
    pairs = np.column_stack([weights.index[rows], task.groups[columns]])
    pairs = pairs[(pairs[:, 0] != pairs[:, 1]) & ~contains_pairs(task.links[:, ::2], pairs)]
    unlinked = _score_sample(ranker, task, pairs, weights * pair_count / len(pair_indices))
    return ScoreDistribution(ScoreSample(partners["score"].to_numpy(), partners["weight"].to_numpy()), unlinked)


def score_positives(ranker: Any, task: GroupTask, links: np.ndarray, partners: pd.DataFrame) -> ScoreSample:
    """Score a sample of those ``links``, shape ``(num_links, 2)``, that start at a group in ``partners``."""
    weights = _thin_groups(partners)
    links = links[np.isin(links[:, 0], weights.index)]
    stride = len(links) // _MAX_POSITIVE_PAIRS + 1
    return _score_sample(ranker, task, links[::stride], weights * stride)


def _thin_groups(partners: pd.DataFrame) -> pd.Series:
    """Return the weights of a systematic sample of the groups in ``partners``, by entity id."""
    by_group = partners.groupby("group").agg(weight=("weight", "first"), score=("score", "mean"))
    stride = len(by_group) // _MAX_PAIR_GROUPS + 1
    weights = by_group.sort_values(["weight", "score"])["weight"]
    return weights.iloc[stride // 2 :: stride].sort_index() * stride


def _score_sample(ranker: Any, task: GroupTask, pairs: np.ndarray, weights: pd.Series) -> ScoreSample:
    """Score ``pairs``, shape ``(num_pairs, 2)``, and give each the weight of its first group."""
    return ScoreSample(score_pairs(ranker, task, pairs), weights[pairs[:, 0]].to_numpy())
