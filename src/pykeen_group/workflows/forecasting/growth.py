"""Extrapolate how the rate of links changes from the backtest's years to the forecast's."""

import numpy as np
import pandas as pd

#: The trend is that of this many last years.
_TREND_YEARS = 10
#: A year below this fraction of the median activity is only partly covered, and no part of the trend.
_MIN_ACTIVITY_FRACTION = 0.4
#: The maximum change of the logarithm of the activity in one year.
_MAX_SLOPE = 0.2


def estimate_activity_growth(links: pd.DataFrame, horizon: int) -> float:
    """Return the factor by which the network's activity grows in ``horizon`` years, by its recent trend.

    A year's activity is the sum over the groups of the square root of their number of links, which a few very large
    papers barely move. The trend is the Theil-Sen slope of its logarithm.

    :param links: ``head`` and ``year`` of each link between groups.
    """
    links = links[links["year"] > links["year"].max() - _TREND_YEARS]
    activity = (links.groupby(["year", "head"]).size() ** 0.5).groupby("year").sum()
    activity = activity[activity >= _MIN_ACTIVITY_FRACTION * activity.median()]
    if len(activity) < 2:
        return 1.0
    earlier, later = np.triu_indices(len(activity), k=1)
    logarithms = np.log(activity.to_numpy())
    years = activity.index.to_numpy()
    slope = np.median((logarithms[later] - logarithms[earlier]) / (years[later] - years[earlier]))
    return float(np.exp(horizon * np.clip(slope, -_MAX_SLOPE, _MAX_SLOPE)))
