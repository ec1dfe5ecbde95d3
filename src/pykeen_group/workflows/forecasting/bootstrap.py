"""Rank-based metrics of several models, with confidence intervals from one paired bootstrap."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd
from pykeen.typing import LABEL_HEAD, LABEL_TAIL, Target

from ...evaluation.group import GroupRanks

#: Each metric is the mean of this function of the ranks.
METRICS: Mapping[str, Callable[[np.ndarray], np.ndarray]] = {
    "mean_rank": lambda ranks: ranks,
    "mrr": lambda ranks: 1 / ranks,
    "hits_at_10": lambda ranks: ranks <= 10,
}
NUM_RESAMPLES = 1000
_INTERVAL_QUANTILES = (0.025, 0.975)

#: One run's ranks of the test links, by side.
type RunRanks = Mapping[Target, GroupRanks]


def summarize_ranks(runs_by_model: Mapping[str, Sequence[RunRanks]]) -> pd.DataFrame:
    """Return a row for each model: its metrics over all its runs, each with a 95% interval.

    Clusters of links are resampled once for all models, so differences are paired. Seeds are resampled per model.
    """
    first_run = next(iter(runs_by_model.values()))[0]
    clusters = assign_clusters(first_run[LABEL_TAIL].queries.numpy(), first_run[LABEL_HEAD].queries.numpy())
    cluster_sizes = np.bincount(clusters)
    cluster_weights = _sample_weights(len(cluster_sizes), np.random.default_rng(0))
    link_counts = cluster_weights @ cluster_sizes

    # By model and metric, the estimate followed by its resamples.
    estimates: dict[str, dict[str, np.ndarray]] = {}
    for name, runs in runs_by_model.items():
        ranks = np.array([[side.ranks.realistic.numpy() for side in run.values()] for run in runs], dtype=float)
        seed_weights = _sample_weights(len(runs), np.random.default_rng(list(name.encode()))) / len(runs)
        estimates[name] = {}
        for metric, transform in METRICS.items():
            totals = np.stack([np.bincount(clusters, weights=values) for values in transform(ranks).mean(axis=1)])
            estimates[name][metric] = (cluster_weights @ totals.T * seed_weights).sum(axis=1) / link_counts

    best = max(estimates.values(), key=lambda by_metric: by_metric["mrr"][0])
    for by_metric in estimates.values():
        if "TransA" in estimates:
            by_metric["mean_rank_vs_transa"] = by_metric["mean_rank"] / estimates["TransA"]["mean_rank"] - 1
        by_metric["mrr_vs_best"] = by_metric["mrr"] - best["mrr"]

    rows = []
    for name, by_metric in estimates.items():
        row = {"model": name, **{metric: by_metric[metric][0] for metric in METRICS}}
        for metric, values in by_metric.items():
            low, high = np.quantile(values[1:], _INTERVAL_QUANTILES)
            row |= {metric: values[0], f"{metric}_low": low, f"{metric}_high": high}
        rows.append(row | {"num_clusters": len(cluster_sizes), "seeds": len(runs_by_model[name])})
    return pd.DataFrame(rows)


def assign_clusters(heads: np.ndarray, tails: np.ndarray) -> np.ndarray:
    """Cluster each link, with its reverse, under the one of its groups that has more links. Clusters count from 0.

    The ranks of one group's links are correlated, and so are the two ranks of one link, so they are resampled together.

    :param heads: shape ``(n,)``. The id of each link's first group.
    :param tails: shape ``(n,)``. The id of its second group.

    >>> assign_clusters(np.array([0, 1, 1, 3]), np.array([1, 0, 2, 4])).tolist()
    [0, 0, 0, 1]
    """
    degrees = np.bincount(np.concatenate([heads, tails]))
    lower_ids = np.minimum(heads, tails)
    higher_ids = np.maximum(heads, tails)
    hubs = np.where(degrees[lower_ids] >= degrees[higher_ids], lower_ids, higher_ids)
    return np.unique(hubs, return_inverse=True)[1]


def _sample_weights(count: int, rng: np.random.Generator) -> np.ndarray:
    """Return how often each item is drawn, shape ``(1 + NUM_RESAMPLES, count)``. Row 0 is the sample itself."""
    return np.vstack([np.ones(count), rng.multinomial(count, np.full(count, 1 / count), size=NUM_RESAMPLES)])
