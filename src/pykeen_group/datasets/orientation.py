"""Store each undirected link in one direction only, as a knowledge graph that is built from papers often does."""

import copy
import dataclasses

import torch
from torch import Tensor

from ..errors import InputError
from .factory import GroupTriplesFactory
from .group_dataset import GroupDataset


def orient_links(dataset: GroupDataset) -> GroupDataset:
    """Return a copy of ``dataset`` in which each link of the target relation has one direction, in all three splits.

    A link points from the earlier to the later entity in one fixed order. Groups are ordered by id, and members by
    their first group in the training graph, so that a member link points the same way as the link of their groups.
    """
    if dataset.training.schema.directed:
        raise InputError("The links of this dataset are directed already, so they cannot be stored in one direction.")
    sort_keys = _compute_sort_keys(dataset.training)
    oriented = copy.copy(dataset)
    oriented.testing = _orient_factory(dataset.testing, sort_keys)
    oriented.validation = _orient_factory(dataset.validation, sort_keys)
    oriented.training = _orient_factory(dataset.training, sort_keys, oriented.validation.mapped_triples)
    return oriented


def _compute_sort_keys(training: GroupTriplesFactory) -> Tensor:
    """Return a distinct key for each entity, shape ``(num_entities,)``: its first group, if any, and then its id."""
    ids = torch.arange(training.num_entities)
    members, groups, _ = training.events_of(training.schema.member_relation).T
    first_groups = ids.scatter_reduce(0, members, groups, "amin", include_self=False)
    return first_groups * len(ids) + ids


def _orient_factory(
    factory: GroupTriplesFactory, sort_keys: Tensor, validation_links: Tensor | None = None
) -> GroupTriplesFactory:
    heads, relations, tails, _ = factory.events.T
    is_link = relations == factory.relation_to_id[factory.schema.target_relation]
    return GroupTriplesFactory.from_events(
        factory.events[~is_link | (sort_keys[heads] <= sort_keys[tails])],
        entity_to_id=factory.entity_to_id,
        relation_to_id=factory.relation_to_id,
        create_inverse_triples=factory.create_inverse_triples,
        schema=dataclasses.replace(factory.schema, directed=True),
        validation_links=validation_links,
    )
