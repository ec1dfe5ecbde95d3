"""A network of groups, as a PyKEEN dataset."""

import logging
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import torch

from ..errors import InputError
from ..io import NetworkSource, read_network
from ..io.network import Network
from .event_graph import EventGraph, build_empty_events
from .events import build_event_graph
from .factory import GroupTriplesFactory
from .splits import MIN_YEARS, Split, choose_split_years, split_at_random, split_by_time
from .uncached import UncachedDataset
from .years import find_complete_years, find_last_complete_year

logger = logging.getLogger(__name__)


class GroupDataset(UncachedDataset):
    """The training graph of a network, with later (or held-out) links between its groups to predict.

    The validation and test factories hold every link of their years between two groups of the training graph,
    repeats of earlier links included, and no other triple.

    :param data: A :class:`Network`, or papers or links between groups: a DataFrame, or one or more files.
    :param train_until: The last year of training.
    :param valid_until: The last year of validation. By default, validation and testing get two years each, or one
        if fewer than eight years have links.
    :param until: The last year of testing. By default, the last complete year.
    :param target: For authorships, the relation to predict: ``collaborates_with`` (the default) or ``cites``.
    :param max_authors: A paper with more authors (by default, 100) links neither them nor their institutions. Where
        a paper names no people, each institution counts as one author.
    :param random_seed: Selects the held-out links of a network without dates.
    :param create_inverse_triples: Whether models train on inverse triples too.
    """

    triples_factory_cls = GroupTriplesFactory
    training: GroupTriplesFactory
    validation: GroupTriplesFactory
    testing: GroupTriplesFactory
    #: The number of test links that ``testing`` lacks, because one of their groups is not in the training graph.
    num_unscorable_links: int

    def __init__(
        self,
        data: Network | NetworkSource,
        *,
        train_until: int | None = None,
        valid_until: int | None = None,
        until: int | None = None,
        target: str | None = None,
        max_authors: int | None = None,
        random_seed: int = 0,
        create_inverse_triples: bool = False,
    ) -> None:
        network = load_network(data)
        until = find_last_complete_year(network, until)
        graph = build_event_graph(network, target=target, max_authors=max_authors).truncate_years(until)
        if graph.schema.dated:
            if random_seed:
                raise InputError(f"random_seed={random_seed} has no effect on a split by time. Omit it.")
            years = _list_split_years(network, graph, train_until)
            train_until, valid_until = choose_split_years(years, train_until, valid_until)
            split = split_by_time(graph, train_until, valid_until)
        elif train_until is None and valid_until is None:
            split = split_at_random(graph, random_seed)
        else:
            raise InputError("train_until and valid_until need dated links. Add a time column, or omit them.")
        self.train_until = train_until
        self.valid_until = valid_until
        self.until = until
        training, validation, testing = build_factories(graph, split, create_inverse_triples=create_inverse_triples)
        super().__init__(training=training, testing=testing, validation=validation)
        missing_count = len(split.testing.drop_duplicates(["head", "tail"])) - testing.num_triples
        self.num_unscorable_links = missing_count // (1 if graph.schema.directed else 2)


def _list_split_years(network: Network, graph: EventGraph, train_until: int | None) -> list[int]:
    """Return the years with links between groups, less stray early ones unless the split needs them."""
    years = sorted(graph.group_links["year"].unique().tolist())
    first_year = find_complete_years(network.count_rows_by_year()).index[0]
    regular_years = [year for year in years if year >= first_year]
    needs_strays = len(regular_years) < MIN_YEARS or (train_until is not None and train_until < regular_years[0])
    return years if needs_strays else regular_years


def load_network(data: Network | NetworkSource) -> Network:
    """Read papers or links, unless ``data`` is a network already, and log the number of skipped rows."""
    if isinstance(data, Network):
        return data
    network = read_network(data)
    if network.skipped:
        logger.warning("%s", network.describe_skipped())
    return network


def build_training_factory(graph: EventGraph) -> GroupTriplesFactory:
    """Return the factory of all events of ``graph``."""
    if graph.group_links.empty:
        raise InputError("No two groups are linked, so there is nothing to learn from. Check the choice of columns.")
    return build_factories(graph, Split(graph.events, graph.group_links, build_empty_events(), build_empty_events()))[0]


def build_factories(graph: EventGraph, split: Split, **training_kwargs: Any) -> list[GroupTriplesFactory]:
    """Return the training, validation and test factories, over the entities and relations of the training events."""
    target = graph.schema.target_relation
    training_tables = {relation: [events] for relation, events in split.events.items() if len(events)}
    training_tables.setdefault(target, []).append(split.training)
    relation_to_id = {relation: index for index, relation in enumerate(sorted(training_tables))}

    is_seen = np.zeros(len(graph.labels), dtype=bool)
    for tables in training_tables.values():
        for table in tables:
            is_seen[table["head"]] = True
            is_seen[table["tail"]] = True
    new_ids = is_seen.cumsum() - 1
    entity_to_id = {graph.labels[old_id]: new_id for new_id, old_id in enumerate(np.flatnonzero(is_seen).tolist())}

    def build_factory(tables_by_relation: Mapping[str, list[pd.DataFrame]], **kwargs: Any) -> GroupTriplesFactory:
        row_count = sum(len(table) for tables in tables_by_relation.values() for table in tables)
        events = np.empty((row_count, 4), dtype=np.int64)
        stop = 0
        for relation in sorted(tables_by_relation):
            start = stop
            stop += sum(map(len, tables_by_relation[relation]))
            _write_sorted_events(tables_by_relation[relation], relation_to_id[relation], new_ids, events[start:stop])
        return GroupTriplesFactory.from_events(
            torch.from_numpy(events),
            entity_to_id=entity_to_id,
            relation_to_id=relation_to_id,
            schema=graph.schema,
            **kwargs,
        )

    held_out = (links[is_seen[links["head"]] & is_seen[links["tail"]]] for links in (split.validation, split.testing))
    validation, testing = (build_factory({target: [links]}) for links in held_out)
    training = build_factory(training_tables, validation_links=validation.mapped_triples, **training_kwargs)
    return [training, validation, testing]


def _write_sorted_events(tables: list[pd.DataFrame], relation_id: int, new_ids: np.ndarray, out: np.ndarray) -> None:
    """Write one relation's events, sorted by head, tail and year so that the order of the input rows has no effect.

    :param new_ids: shape ``(num_entities,)``. The factory's id of each entity of the event graph.
    :param out: shape ``(num_events, 4)``. Receives head, relation, tail and year.
    """
    heads, relations, tails, years = out.T
    distinct_years = np.unique(np.concatenate([table["year"].unique() for table in tables]))
    shape = (len(new_ids), len(new_ids), max(len(distinct_years), 1))
    keys = np.concatenate(
        [
            np.ravel_multi_index(
                (new_ids[table["head"]], new_ids[table["tail"]], distinct_years.searchsorted(table["year"])), shape
            )
            for table in tables
        ]
    )
    keys.sort()
    np.divmod(keys, shape[2], out=(keys, years))
    np.divmod(keys, shape[1], out=(heads, tails))
    years[:] = distinct_years[years]
    relations[:] = relation_id
