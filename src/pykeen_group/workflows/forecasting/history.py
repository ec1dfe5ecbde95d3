"""The dated links between groups, pair by pair."""

import numpy as np
import pandas as pd

from ...datasets import GroupTriplesFactory

#: A link's weight falls by a factor of e in this many years.
_DECAY_YEARS = 3.0


def get_group_links(factory: GroupTriplesFactory) -> pd.DataFrame:
    """Return ``head``, ``tail`` and ``year`` of each event that links two groups."""
    edges = factory.get_edges(factory.schema.target_relation)
    links = pd.DataFrame({"head": edges.heads, "tail": edges.tails, "year": edges.years})
    return links[np.isin(edges.heads, factory.task.groups)]


class LinkHistory:
    """An index from link events to the distinct ordered pairs of groups that they join.

    Building it sorts the events once, and each method is then linear in their number.

    >>> history = LinkHistory(pd.DataFrame({"head": [0, 0, 1], "tail": [1, 1, 2], "year": [2018, 2021, 2020]}))
    >>> history.pairs.tolist(), history.count_links(2019, 2021).tolist()
    ([[0, 1], [1, 2]], [1, 1])

    :param links: ``head``, ``tail`` and ``year`` of each event.
    """

    def __init__(self, links: pd.DataFrame) -> None:
        self.links = links
        by_pair = links.groupby(["head", "tail"])["year"]
        table = by_pair.agg(joint_papers="size", first_year="min", last_year="max")
        #: ``group``, ``partner``, ``joint_papers``, ``first_year`` and ``last_year``, with a row for each pair.
        self.table = table.rename_axis(["group", "partner"]).reset_index()
        #: shape ``(num_pairs, 2)``.
        self.pairs = self.table[["group", "partner"]].to_numpy()
        self._pair_indices = by_pair.ngroup().to_numpy()
        self._years = links["year"].to_numpy()

    def count_links(self, first_year: float, last_year: float) -> np.ndarray:
        """Return each pair's number of links from ``first_year`` to ``last_year``, shape ``(num_pairs,)``."""
        is_in_period = (first_year <= self._years) & (self._years <= last_year)
        return np.bincount(self._pair_indices[is_in_period], minlength=len(self.pairs))

    def compute_features(self, year: int) -> np.ndarray:
        """Describe each pair at the end of ``year``. A pair first linked later is described as one link in ``year``.

        :returns: shape ``(num_pairs, 6)``. An intercept, and the logarithms of: the time-decayed number of links, the
            years since the last link, the years from the first link to the last, and the time-decayed links of the
            less and of the more active of the two groups, less their means over the linked pairs.
        """
        is_past = self._years <= year
        pair_indices = self._pair_indices[is_past]
        ages = year - self._years[is_past]
        decayed_counts = np.bincount(pair_indices, np.exp(-ages / _DECAY_YEARS), minlength=len(self.pairs))
        activity = np.bincount(self.pairs.ravel(), decayed_counts.repeat(2))[self.pairs] / 2
        first_ages = year - self.table["first_year"].to_numpy()
        is_linked = first_ages >= 0
        log_activity = np.log1p(np.sort(activity, axis=1))
        log_activity -= log_activity[is_linked].sum(axis=0) / max(is_linked.sum(), 1)  # or it grows with the network
        decayed_counts = np.where(is_linked, decayed_counts, 1.0)
        first_ages = first_ages.clip(min=0)
        last_ages = first_ages.copy()
        np.minimum.at(last_ages, pair_indices, ages)
        log_counts = np.log1p([decayed_counts, last_ages, first_ages - last_ages])
        return np.column_stack([np.ones(len(self.pairs)), *log_counts, log_activity])
