"""Check a model's new partners on held-out links, against the heuristics, and calibrate its scores."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ...datasets import GroupTriplesFactory
from .backtest import PAST_PARTNER_COLUMNS, PRECISION_RANK, Backtest
from .calibration import QuantileCalibrator
from .growth import estimate_activity_growth
from .history import get_group_links
from .holdout import Holdout, contains_pairs
from .rankers import HEURISTICS, fit_ranker
from .sampling import MIN_RANDOM_GROUPS, estimate_distribution, find_sample_partners, sample_groups, score_positives

#: A heuristic scores every pair of a sampled group, so this many pairs bound the size of the sample.
_MAX_HEURISTIC_PAIRS = 2**27
#: The ranks by size at which a size class ends, in a large network and in one below this number of groups.
_LARGE_NETWORK_CLASSES = (100, 1000)
_SMALL_NETWORK_CLASSES = (10, 100)
_MIN_LARGE_NETWORK = 300
#: What each of ``HEURISTICS`` does, for a reader who does not know its name.
_HEURISTIC_DESCRIPTIONS = {
    "CommonNeighbors": "counts shared partners",
    "ResourceAllocation": "counts shared partners and favours the small ones",
    "RecentPopularity": "picks the most active partners",
}


@dataclass(frozen=True, eq=False)
class UncalibratedBacktest:
    """A backtest that has no probabilities yet, and the link rates that give them."""

    backtest: Backtest
    calibrator: QuantileCalibrator
    #: The number of groups before the held-out years.
    group_count: int

    def calibrate_model(
        self, ranker: Any, factory: GroupTriplesFactory, partners: pd.DataFrame, horizon: int
    ) -> Backtest:
        """Return the backtest with the curve of ``ranker``, which was fitted on the final graph ``factory``.

        The precision@10 is expected to change with the square root of the activity per group: a damped trend.

        :param partners: The result of :func:`find_sample_partners` for ``ranker``.
        """
        if partners.empty:
            return self.backtest
        growth = (
            estimate_activity_growth(get_group_links(factory), horizon) * self.group_count / len(factory.task.groups)
        )
        curve = self.calibrator.build_curve(estimate_distribution(ranker, factory.task, partners), growth**0.5)
        return replace(self.backtest, new=curve)


def backtest_new_partners(
    ranker: Any, name: str, holdout: Holdout, sizes: pd.Series, query_ids: np.ndarray, progress: bool
) -> UncalibratedBacktest:
    """Measure the precision@10 and the link rates of ``ranker``, which was fitted on ``holdout.training``.

    :param sizes: The size of each group of ``holdout.training`` by entity id, the largest first.
    :param query_ids: shape ``(n,)``. Groups of the final graph whose past top 10 is kept even if they are not sampled.
    """
    task = holdout.training.task
    weights = sample_groups(sizes, max(MIN_RANDOM_GROUPS, _MAX_HEURISTIC_PAIRS // len(sizes)))

    def find_hits(model: Any, weights: pd.Series) -> pd.DataFrame:
        partners = find_sample_partners(model, task, weights, progress=progress)
        return partners.assign(hit=contains_pairs(holdout.new_links, partners[["group", "partner"]].to_numpy()))

    unsampled_ids = np.setdiff1d(np.flatnonzero(np.isin(holdout.final_ids, query_ids)), weights.index)
    past_partners = find_hits(ranker, weights.reindex(weights.index.union(unsampled_ids), fill_value=0.0))
    partners = past_partners[past_partners["weight"] > 0]
    heuristics = {
        heuristic: find_hits(fit_ranker(heuristic, holdout.training, seed=0, device="cpu"), weights)
        for heuristic in HEURISTICS
    }
    best = max(heuristics, key=lambda heuristic: _compute_precision(heuristics[heuristic]))
    sample_note = f", estimated from {len(weights):,} of {len(sizes):,} groups" if len(weights) < len(sizes) else ""
    summary = (
        f"Backtest on {holdout.period}{sample_note}: {_compute_precision(partners):.2%} of {name}'s top "
        f"{PRECISION_RANK} new partners came true, against {_compute_precision(heuristics[best]):.2%} "
        f"for the best heuristic, which {_HEURISTIC_DESCRIPTIONS[best]}."
    )
    final_ids = {end: holdout.final_ids[past_partners[end]] for end in ("group", "partner")}
    backtest = Backtest(
        summary,
        period=holdout.period,
        by_size=_compute_precision_by_size(partners, heuristics[best], sizes),
        past_partners=past_partners.assign(**final_ids)[PAST_PARTNER_COLUMNS],
    )
    distribution = estimate_distribution(ranker, task, partners)
    positives = score_positives(ranker, task, holdout.new_links, partners)
    calibrator = QuantileCalibrator.fit(distribution, partners["hit"].to_numpy(), positives)
    return UncalibratedBacktest(backtest, calibrator, len(sizes))


def _compute_precision(partners: pd.DataFrame) -> float:
    return float(np.average(partners["hit"], weights=partners["weight"]))


def _compute_precision_by_size(partners: pd.DataFrame, baseline: pd.DataFrame, sizes: pd.Series) -> pd.DataFrame:
    """Return :attr:`Backtest.by_size` for the top ``partners`` of the model and those of the ``baseline``."""
    boundaries = _LARGE_NETWORK_CLASSES if len(sizes) >= _MIN_LARGE_NETWORK else _SMALL_NETWORK_CLASSES
    stops = [*(boundary for boundary in boundaries if boundary < len(sizes)), len(sizes)]
    rows = []
    for start, stop in zip([0, *stops], stops, strict=False):
        class_sizes = sizes.iloc[start:stop]
        is_in_class = partners["group"].isin(class_sizes.index)
        if not is_in_class.any():
            continue
        name = f"{'other' if stop == len(sizes) else 'next'} {stop - start:,}" if start else f"{stop:,} largest"
        rows.append(
            {
                "name": name,
                "max_rank": stop,
                "min_size": class_sizes.min(),
                "max_size": class_sizes.max(),
                "precision": _compute_precision(partners[is_in_class]),
                "heuristic_precision": _compute_precision(baseline[baseline["group"].isin(class_sizes.index)]),
            }
        )
    return pd.DataFrame(rows)
