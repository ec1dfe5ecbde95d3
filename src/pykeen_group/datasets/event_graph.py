"""The entities of a network and the dated events between them, before any split."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from ..graph.membership import build_adjacency, compute_transitive_membership
from .factory import GroupSchema

EVENT_COLUMNS = ["head", "tail", "year"]


def select_events(table: pd.DataFrame, head: str = "head", tail: str = "tail") -> pd.DataFrame:
    """Return the id columns ``head`` and ``tail`` of a table and its ``year``, as the ``int32`` event columns."""
    return table[[head, tail, "year"]].set_axis(EVENT_COLUMNS, axis=1).astype("int32").reset_index(drop=True)


def build_empty_events() -> pd.DataFrame:
    """Return a table of events without rows."""
    return pd.DataFrame(columns=EVENT_COLUMNS, dtype="int32")


def encode_labels(table: pd.DataFrame, **ids: pd.Series) -> pd.DataFrame:
    """Replace the labels in the named columns by their ``ids``, and drop the rows with a label that has none."""
    indices = {column: id_by_label.index.get_indexer(table[column]) for column, id_by_label in ids.items()}
    is_known = np.all([index >= 0 for index in indices.values()], axis=0)
    encoded = {column: ids[column].to_numpy()[index[is_known]] for column, index in indices.items()}
    return table[is_known].assign(**encoded)


@dataclass
class EventGraph:
    """The entities of a network, and its events: tables of ``head``, ``tail`` and ``year``."""

    schema: GroupSchema
    #: ``kind:label`` of each entity, by id. Within a kind, ids follow the order of the labels.
    labels: list[str] = field(default_factory=list)
    #: The events of each relation, except the links between groups.
    events: dict[str, pd.DataFrame] = field(default_factory=dict)
    #: The links between groups. Undirected links occur in both directions.
    group_links: pd.DataFrame = field(default_factory=build_empty_events)

    def add_entities(self, kind: str, labels: pd.Series) -> pd.Series:
        """Assign ids to the distinct ``labels`` of one ``kind``, and return the ids by label."""
        distinct = pd.Index(labels.dropna().unique(), dtype="str").sort_values()
        ids = pd.Series(np.arange(len(distinct), dtype=np.int32) + len(self.labels), index=distinct)
        self.labels.extend((f"{kind}:" + distinct).tolist())
        return ids

    def add_events(self, relation: str, table: pd.DataFrame, head: str = "head", tail: str = "tail") -> None:
        """Add an event of ``relation`` for each row of ``table``, which has a ``year`` and two id columns."""
        events = select_events(table, head, tail)
        self.events[relation] = pd.concat([self.events.get(relation), events], ignore_index=True)

    def get_events(self, relation: str) -> pd.DataFrame:
        """Return the events of ``relation``; none if the graph lacks it."""
        return self.events.get(relation, build_empty_events())

    def truncate_years(self, last_year: int | None) -> Self:
        """Return the graph without the events after ``last_year``. ``None`` keeps all. Entity ids do not change."""
        if last_year is None:
            return self

        def drop_later(events: pd.DataFrame) -> pd.DataFrame:
            return events[events["year"] <= last_year]

        events = {relation: drop_later(events) for relation, events in self.events.items()}
        return replace(self, events=events, group_links=drop_later(self.group_links))

    def compute_membership(self, *, transitive: bool) -> sparse.csr_array:
        """Return the 0/1 matrix of individuals by groups, shape ``(num_entities, num_entities)``.

        :param transitive: Whether an individual is also in the groups that contain its own. A group that holds no
            individual directly is only context, and never counts.
        """
        memberships = self.get_events(self.schema.member_relation)
        adjacency = build_adjacency(memberships[["head", "tail"]].to_numpy(), len(self.labels))
        is_group = adjacency.sum(axis=0) > 0
        membership = sparse.csr_array(adjacency * ~is_group[:, None])
        if transitive:
            has_individuals = membership.sum(axis=0) > 0
            membership = sparse.csr_array(compute_transitive_membership(adjacency, is_group) * has_individuals)
        membership.eliminate_zeros()
        return membership
