"""Check the renewal model on the latest years."""

import numpy as np
import pandas as pd

from .backtest import PAST_PARTNER_COLUMNS, PRECISION_RANK, Backtest
from .history import LinkHistory
from .renewal import MIN_EXAMPLES, RenewalModel
from .wording import format_count, format_range


def describe_renewal_backtest(history: LinkHistory, *, last_year: int, horizon: int, directed: bool) -> str:
    """Compare the predicted and the observed number of renewals in the last ``horizon`` years, if there are any."""
    model, pairs = _predict_past_renewals(history, last_year, horizon, directed)
    if model.example_count < MIN_EXAMPLES:
        return ""
    pairs = pairs[directed | (pairs["group"] < pairs["partner"])]
    predicted_count = model.compute_probabilities(pairs["score"].to_numpy()).sum()
    return (
        f"Of {format_count(len(pairs), 'existing partnership')}, the model expected {predicted_count:,.0f} to "
        f"continue in {format_range(last_year - horizon + 1, last_year)}, and {pairs['hit'].sum():,} did."
    )


def backtest_own_renewals(
    history: LinkHistory, focal_id: int, *, last_year: int, horizon: int, directed: bool
) -> Backtest:
    """Check one group's top renewals on the last ``horizon`` years, against its most frequent partners."""
    pairs = _predict_past_renewals(history, last_year, horizon, directed)[1]
    pairs = pairs[pairs["group"] == focal_id]
    if pairs.empty:
        return Backtest(
            "There is too little history for a backtest or for probabilities: "
            f"it needs links from before the last {format_count(horizon, 'year')}."
        )
    top = pairs.nlargest(PRECISION_RANK, "score")
    period = format_range(last_year - horizon + 1, last_year)
    summary = (
        f"Backtest on {period}: {top['hit'].sum()} of the {len(top)} likeliest renewals came true, against "
        f"{pairs.nlargest(PRECISION_RANK, 'joint_papers')['hit'].sum()} of the {len(top)} most frequent partners."
    )
    past_partners = top.assign(rank=np.arange(len(top)) + 1)[PAST_PARTNER_COLUMNS]
    return Backtest(summary, period=period, past_partners=past_partners)


def _predict_past_renewals(
    history: LinkHistory, last_year: int, horizon: int, directed: bool
) -> tuple[RenewalModel, pd.DataFrame]:
    """Fit without the last ``horizon`` years, and give each pair of then its ``score`` and whether it was a ``hit``."""
    cutoff = last_year - horizon
    model = RenewalModel.fit(history, last_year=cutoff, horizon=horizon, directed=directed)
    pairs = history.table.assign(
        score=model.score_pairs(history, cutoff),
        joint_papers=history.count_links(-np.inf, cutoff),
        hit=history.count_links(cutoff + 1, last_year) > 0,
    )
    return model, pairs[pairs["first_year"] <= cutoff]
