"""A triples factory that carries its groups and its dates."""

import dataclasses
import pathlib
import weakref
from collections.abc import Mapping, MutableMapping
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from pykeen.triples import KGInfo, TriplesFactory
from pykeen.triples.triples_factory import TripleCondenser
from torch import Tensor

from .._compat import read_binary_factory_state
from ..graph.edges import DatedEdges
from ..graph.task import GroupTask
from .factory_files import read_group_files, write_group_files

#: The live training factories, by the ``id`` of their triples.
_training_factories: weakref.WeakValueDictionary[int, GroupTriplesFactory] = weakref.WeakValueDictionary()


@dataclasses.dataclass(frozen=True)
class GroupSchema:
    """The entity types and the relations that define the groups of a graph."""

    #: The entity type of individuals, such as ``researcher``.
    member_kind: str
    #: The entity type whose links are predicted, such as ``institution``.
    group_kind: str
    #: The relation from a member to its group.
    member_relation: str
    #: The relation to predict. It links groups, and also their members.
    target_relation: str
    #: Whether a link has a direction. If not, the graph holds it in both directions.
    directed: bool
    #: Whether the events have years. If not, every year is 0.
    dated: bool


class GroupTriplesFactory(TriplesFactory):
    """Labelled triples with their groups and their dates.

    An entity's label is ``kind:label``, such as ``institution:I97018004``, so a person and a group may share a name.

    :param schema: Which entities are groups, and which relations join them.
    :param events: shape ``(n, 4)``. Head, relation, tail and year of each *occurrence* of a triple: two institutions
        with three joint papers have one triple and three events.
    :param validation_links: shape ``(m, 3)``. For a training factory, the dataset's validation triples. Only
        :class:`GroupEvaluator` reads them, to tell which test links are new.
    """

    def __init__(
        self, *, schema: GroupSchema, events: Tensor, validation_links: Tensor | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.schema = schema
        self.events = events
        self.validation_links = validation_links
        self._register_if_training()

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._register_if_training()

    def _register_if_training(self) -> None:
        if self.validation_links is not None:
            _training_factories[id(self.mapped_triples)] = self

    @classmethod
    def from_events(
        cls, events: Tensor, *, entity_to_id: Mapping[str, int], relation_to_id: Mapping[str, int], **kwargs: Any
    ) -> Self:
        """Build the factory of the distinct triples among ``events``, shape ``(n, 4)``."""
        shape = (len(entity_to_id), len(relation_to_id), len(entity_to_id))
        keys = _compute_triple_keys(events, shape).numpy()
        keys.sort()
        keys = np.delete(keys, np.flatnonzero(keys[1:] == keys[:-1]))
        triples = np.empty((len(keys), 3), dtype=np.int64)
        heads, relations, tails = triples.T
        np.divmod(keys, len(entity_to_id), out=(keys, tails))
        np.divmod(keys, len(relation_to_id), out=(heads, relations))
        return cls(
            mapped_triples=triples, events=events, entity_to_id=entity_to_id, relation_to_id=relation_to_id, **kwargs
        )

    @cached_property
    def entity_kinds(self) -> pd.Categorical:
        """The type of each entity, by id."""
        labels = self.entity_id_to_label
        return pd.Categorical([labels[entity].partition(":")[0] for entity in range(self.num_entities)])

    @property
    def group_ids(self) -> Tensor:
        """The ids of the groups whose links are predicted, in ascending order, shape ``(num_groups,)``."""
        return torch.from_numpy(np.flatnonzero(self.entity_kinds == self.schema.group_kind))

    @property
    def has_members(self) -> bool:
        """Whether any group has a member. A network without people has only groups."""
        return self.schema.member_relation in self.relation_to_id

    @cached_property
    def task(self) -> GroupTask:
        """The link prediction task between this graph's groups."""
        relation = self.relation_to_id[self.schema.target_relation]
        task = GroupTask.from_triples(self.mapped_triples.numpy(), relation, self.group_ids.numpy())
        if self.validation_links is None:
            return task
        return dataclasses.replace(task, validation_links=self.validation_links.numpy())

    def plain_labels(self, ids: Tensor) -> list[str]:
        """Return the labels of ``ids``, shape ``(n,)``, as the user gave them: without the ``kind:`` prefix."""
        return [self.entity_id_to_label[entity].partition(":")[2] for entity in ids.tolist()]

    def get_edges(self, relation: str) -> DatedEdges:
        """Return a copy of the events of ``relation``, with named fields; none if the graph lacks the relation."""
        heads, relations, tails, years = self.events.numpy().T
        return DatedEdges(heads, tails, years)[relations == self.relation_to_id.get(relation, -1)]

    def events_of(self, relation: str) -> Tensor:
        """Return :meth:`get_edges` as a tensor of head, tail and year, shape ``(n, 3)``."""
        edges = self.get_edges(relation)
        return torch.from_numpy(np.stack([edges.heads, edges.tails, edges.years], axis=1))

    def clone_and_exchange_triples(self, mapped_triples: Tensor, *args: Any, **kwargs: Any) -> Self:
        """Return a factory of ``mapped_triples``, shape ``(n, 3)``, with the same groups and those triples' events."""
        shape = (self.num_entities, self.real_num_relations, self.num_entities)
        is_kept = torch.isin(_compute_triple_keys(self.events, shape), _compute_triple_keys(mapped_triples, shape))
        base = super().clone_and_exchange_triples(mapped_triples, *args, **kwargs)
        return self._attach_groups(base, self.events[is_kept], self.validation_links)

    def apply_condenser(self, condenser: TripleCondenser) -> Self:
        """Return the factory with its ids renumbered, in the events too."""
        base = super().clone_and_exchange_triples(self.mapped_triples).apply_condenser(condenser)
        triples, years = self.events.split(3, dim=1)
        links = self.validation_links
        if links is not None:
            links = base.map_triples(self.label_triples(links))
        return self._attach_groups(base, torch.cat([condenser(triples), years], dim=1), links)

    def _attach_groups(self, base: TriplesFactory, events: Tensor, validation_links: Tensor | None) -> Self:
        return type(self)(
            mapped_triples=base.mapped_triples,
            entity_to_id=base.entity_to_id,
            relation_to_id=base.relation_to_id,
            create_inverse_triples=base.create_inverse_triples,
            metadata=base.metadata,
            schema=self.schema,
            events=events,
            validation_links=validation_links,
        )

    def get_group_state(self) -> tuple[dict[str, Any], dict[str, Tensor]]:
        """Return what this class adds to a ``TriplesFactory``: the schema as JSON values, and tensors by name."""
        tensors = {"events": self.events}
        if self.validation_links is not None:
            tensors["validation_links"] = self.validation_links
        return dataclasses.asdict(self.schema), tensors

    @staticmethod
    def parse_group_state(schema: Mapping[str, Any], tensors: Mapping[str, Tensor]) -> dict[str, Any]:
        """Return the constructor arguments for a result of :meth:`get_group_state`."""
        return {
            "schema": GroupSchema(**schema),
            "events": tensors["events"],
            "validation_links": tensors.get("validation_links"),
        }

    def to_path_binary(self, path: Any) -> pathlib.Path:
        """Save PyKEEN's files, and beside them the groups, the events, the exact labels and a checksum."""
        directory = super().to_path_binary(path)
        labels = {"entity_to_id": self.entity_to_id, "relation_to_id": self.relation_to_id}
        write_group_files(directory, labels, *self.get_group_state())
        return directory

    @classmethod
    def _from_path_binary(cls, path: pathlib.Path) -> MutableMapping[str, Any]:
        labels, schema, tensors = read_group_files(path)
        return {**read_binary_factory_state(path), **labels, **cls.parse_group_state(schema, tensors)}


def get_group_task(triples_factory: KGInfo) -> GroupTask | None:
    """Return the link prediction task between the groups of ``triples_factory``, if it has groups."""
    return triples_factory.task if isinstance(triples_factory, GroupTriplesFactory) else None


def find_training_factory(mapped_triples: Tensor) -> GroupTriplesFactory | None:
    """Return the training factory that holds this very tensor, shape ``(n, 3)``, if there is one.

    PyKEEN gives an evaluator no factory, but does pass it the training factory's tensor as a filter.
    """
    factory = _training_factories.get(id(mapped_triples))
    return factory if factory is not None and factory.mapped_triples is mapped_triples else None


def _compute_triple_keys(triples: Tensor, shape: tuple[int, int, int]) -> Tensor:
    """Return a key for each row of ``triples``, shape ``(n, 3)``, or of events, shape ``(n, 4)``."""
    heads, relations, tails, *_ = triples.numpy().T
    return torch.from_numpy(np.ravel_multi_index((heads, relations, tails), shape))
