"""Split an event graph into a training graph and held-out links between groups."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ..errors import InputError
from ..graph.masking import compute_implied_links, compute_pair_keys, find_leaking_edges
from .event_graph import EventGraph

#: Without dates, the fraction of the linked pairs that is held out for validation, and again for testing.
HELD_OUT_FRACTION = 0.1
#: Training, validation and testing each need a year.
MIN_YEARS = 3
#: With links in at least this many years, validation and testing get two years each instead of one.
MIN_YEARS_FOR_LONG_SPLIT = 8


class Split(NamedTuple):
    """The training events by relation, and three tables of links between groups."""

    events: dict[str, pd.DataFrame]
    training: pd.DataFrame
    validation: pd.DataFrame
    testing: pd.DataFrame


def choose_split_years(years: list[int], train_until: int | None, valid_until: int | None) -> tuple[int, int]:
    """Return ``train_until`` and ``valid_until``, with a default for each that is ``None``.

    :param years: The years that have links between groups, in ascending order.
    """
    if len(years) < MIN_YEARS:
        raise InputError(
            f"A split by time needs links between groups in at least {MIN_YEARS} years, but they occur in "
            f"{len(years)}. Add more years, or give the data as links without a time column."
        )
    span = 2 if len(years) >= MIN_YEARS_FOR_LONG_SPLIT else 1
    if valid_until is None:
        later = [year for year in years if train_until is None or year > train_until]
        if len(later) < 2:
            raise InputError(f"train_until={train_until} leaves no year to test on: the links end in {years[-1]}.")
        valid_until = later[-span - 1] if train_until is None else later[len(later) // 2 - 1]
    if train_until is None:
        earlier = [year for year in years if year <= valid_until]
        train_until = earlier[-min(span + 1, len(earlier))] if earlier else valid_until
    if not years[0] <= train_until < valid_until < years[-1]:
        raise InputError(
            f"Cannot train until {train_until} and validate until {valid_until}: the links run from {years[0]} to "
            f"{years[-1]}, and training, validation and testing each need at least one year, in that order."
        )
    return train_until, valid_until


def split_by_time(graph: EventGraph, train_until: int, valid_until: int) -> Split:
    """Train on all events up to ``train_until``, validate on the links up to ``valid_until``, and test on the rest."""
    training = graph.truncate_years(train_until)
    later = graph.group_links[graph.group_links["year"] > train_until]
    is_validation = later["year"] <= valid_until
    return Split(training.events, training.group_links, later[is_validation], later[~is_validation])


def split_at_random(graph: EventGraph, seed: int) -> Split:
    """Hold out linked pairs of groups, in both directions, and mask the member links that imply them.

    Pairs are removed in a random order, together with their member links. A pair can be held out only once no member
    link implies it any more. So every training pair still has a member link, and since those imply no held-out pair,
    none follows from a training link through nesting or a shared member.
    """
    links = graph.group_links
    link_keys = compute_pair_keys(links["head"].to_numpy(), links["tail"].to_numpy(), len(graph.labels))
    keys, pair_indices = np.unique(link_keys, return_inverse=True)
    count = max(1, round(HELD_OUT_FRACTION * len(keys)))
    # The test pairs go first, so that they do not follow from the validation pairs either.
    validation, testing, training = np.split(np.random.default_rng(seed).permutation(len(keys)), [count, 2 * count])
    steps = np.concatenate([testing, validation, training]).argsort()

    events = dict(graph.events)
    member_links = graph.get_events(graph.schema.target_relation)
    if len(member_links):
        steps = _compute_removal_steps(graph, member_links, keys, steps)
    validation_start, training_start = _choose_boundaries(steps, count)
    if len(member_links):
        is_leaking = find_leaking_edges(
            member_links["head"].to_numpy(),
            member_links["tail"].to_numpy(),
            graph.compute_membership(transitive=True),
            keys[steps < training_start],
        )
        events[graph.schema.target_relation] = member_links[~is_leaking]
    parts = np.digitize(steps[pair_indices], [validation_start, training_start])
    return Split(events, training=links[parts == 2], validation=links[parts == 1], testing=links[parts == 0])


def _compute_removal_steps(
    graph: EventGraph, member_links: pd.DataFrame, keys: np.ndarray, steps: np.ndarray
) -> np.ndarray:
    """Return the step at which each pair of groups loses its last member link, shape ``(num_pairs,)``.

    :param keys: shape ``(num_pairs,)``. The sorted keys of the linked pairs.
    :param steps: shape ``(num_pairs,)``. The step at which the links between each pair's direct members are removed.
    """

    def find_implied_pairs(*, transitive: bool) -> tuple[np.ndarray, np.ndarray]:
        membership = graph.compute_membership(transitive=transitive)
        implied = compute_implied_links(member_links["head"].to_numpy(), member_links["tail"].to_numpy(), membership)
        implied_keys = compute_pair_keys(implied.head_groups, implied.tail_groups, len(graph.labels))
        return implied.edge_indices, keys.searchsorted(implied_keys)

    edge_steps = np.full(len(member_links), len(steps))
    edge_indices, pair_indices = find_implied_pairs(transitive=False)
    np.minimum.at(edge_steps, edge_indices, steps[pair_indices])
    pair_steps = np.zeros_like(steps)
    edge_indices, pair_indices = find_implied_pairs(transitive=True)
    np.maximum.at(pair_steps, pair_indices, edge_steps[edge_indices])
    return pair_steps


def _choose_boundaries(steps: np.ndarray, count: int) -> tuple[int, int]:
    """Return the two steps that have about ``count`` and ``2 * count`` of ``steps``, shape ``(n,)``, below them."""
    distinct_steps, sizes = np.unique(steps, return_counts=True)
    if len(distinct_steps) < 3:
        raise InputError(
            f"A split needs at least 3 independently linked pairs of groups, but there are {len(distinct_steps)}."
        )
    first, second = sizes.cumsum().searchsorted([count, 2 * count]) + 1
    first = np.minimum(first, len(distinct_steps) - 2)
    second = np.clip(second, first + 1, len(distinct_steps) - 1)
    return distinct_steps[first], distinct_steps[second]
