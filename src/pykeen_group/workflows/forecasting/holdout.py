"""Hold out the latest years of a network, or random links if it has no dates."""

from dataclasses import dataclass

import numpy as np

from ...datasets import GroupTriplesFactory
from ...datasets.event_graph import EventGraph
from ...datasets.group_dataset import build_factories, build_training_factory
from ...datasets.splits import split_at_random
from .wording import format_count, format_range

#: With fewer held-out new links, a backtest measures only noise.
MIN_NEW_LINKS = 10


class ShortHistoryError(Exception):
    """A network has too few years or links for a backtest. The message says what is missing."""


@dataclass(frozen=True, eq=False)
class Holdout:
    """An earlier graph, and the new links between its groups that it lacks."""

    #: What was held out, such as ``"2020-2021"``.
    period: str
    #: The last year of ``training``, or ``None`` without dates.
    last_year: int | None
    training: GroupTriplesFactory
    #: shape ``(num_links, 2)``. Entity ids of ``training``. An undirected link occurs in both directions.
    new_links: np.ndarray
    #: shape ``(num_entities,)``. For each group of ``training``, its entity id in the final graph.
    final_ids: np.ndarray


def contains_pairs(pairs: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """Return whether each row of ``queries``, shape ``(n, 2)``, is a row of ``pairs``, shape ``(m, 2)``."""
    radix = np.array([2**32, 1])
    return np.isin(queries @ radix, pairs @ radix)


def build_holdout(graph: EventGraph, final: GroupTriplesFactory, last_year: int | None, horizon: int) -> Holdout:
    """Hold out the ``horizon`` years that end with ``last_year``, or a random fifth of the linked pairs.

    :param final: The factory of ``graph`` until ``last_year``.
    :raises ShortHistoryError: If too little would remain, or too little would be held out.
    """
    if last_year is None:
        if len(final.task.links) < MIN_NEW_LINKS:
            raise ShortHistoryError(f"it needs {MIN_NEW_LINKS} links to hold out")
        period = "a held-out fifth of the links"
        training = build_factories(graph, split_at_random(graph, seed=0))[0]
    else:
        earlier = graph.truncate_years(last_year - horizon)
        if earlier.group_links.empty:
            raise ShortHistoryError(
                f"it needs links from before the last {format_count(horizon, 'year')}, "
                f"but they begin in {graph.group_links['year'].min()}"
            )
        period = format_range(last_year - horizon + 1, last_year)
        training = build_training_factory(earlier)

    group_ids = training.task.groups
    final_ids = np.full(training.num_entities, -1)
    final_ids[group_ids] = [final.entity_to_id[training.entity_id_to_label[group]] for group in group_ids.tolist()]
    training_ids = np.full(final.num_entities, -1)
    training_ids[final_ids[group_ids]] = group_ids
    links = training_ids[final.task.links[:, ::2]]
    links = links[(links >= 0).all(axis=1)]
    new_links = links[~contains_pairs(training.task.links[:, ::2], links)]
    link_count = len(new_links) // (1 if graph.schema.directed else 2)
    if link_count < MIN_NEW_LINKS:
        raise ShortHistoryError(
            f"it needs {MIN_NEW_LINKS} new links between known groups in {period}, and there are {link_count}"
        )
    return Holdout(period, None if last_year is None else last_year - horizon, training, new_links, final_ids)
