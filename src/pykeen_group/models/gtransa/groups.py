"""Find a graph's groups, from the labels that a user gives or from the factory itself."""

from collections.abc import Collection, Mapping

import numpy as np
from pykeen.triples import CoreTriplesFactory, TriplesFactory

from ...datasets.factory import GroupTriplesFactory
from ...errors import InputError
from ...graph.membership import build_adjacency, compute_transitive_membership
from ...labels import get_by_label
from .weights import GroupWeights


def get_target_relation_id(triples_factory: CoreTriplesFactory, target_relation: str | None) -> int:
    """Return the factory's id of the relation to predict between groups."""
    if target_relation is None:
        if not isinstance(triples_factory, GroupTriplesFactory):
            raise InputError("GTransA needs target_relation: the relation to predict between groups.")
        target_relation = triples_factory.schema.target_relation
    return _get_relation_id(triples_factory, target_relation)


def group_weights(
    triples_factory: CoreTriplesFactory,
    *,
    member_relation: str | None = None,
    membership: Mapping[str, Collection[str]] | None = None,
    target_relation: str | None = None,
    member_link_relation: str | None = None,
    delta: float = 0.9,
) -> GroupWeights:
    """Compute GTransA's weight for every pair of groups in a graph. The arguments are those of :class:`GTransA`.

    ``group_weights(...).parts("U", "V")`` then gives one pair's weight, alpha, beta and counts.
    """
    num_entities = triples_factory.num_entities
    labels = triples_factory.entity_id_to_label if isinstance(triples_factory, TriplesFactory) else range(num_entities)
    direct, groups = _find_direct_membership(triples_factory, member_relation, membership)
    is_group = np.isin(np.arange(num_entities), groups)
    members = compute_transitive_membership(
        build_adjacency(direct, num_entities), is_group, label=lambda entity: str(labels[entity])
    )
    link_relation = target_relation if member_link_relation is None else member_link_relation
    links = build_adjacency(
        _select_pairs(triples_factory, get_target_relation_id(triples_factory, link_relation)), num_entities
    )
    return GroupWeights(members, links, {str(labels[group]): group for group in groups.tolist()}, delta)


def _find_direct_membership(
    triples_factory: CoreTriplesFactory, member_relation: str | None, membership: Mapping[str, Collection[str]] | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the (member, group) id pairs, shape ``(m, 2)``, and the distinct groups, shape ``(g,)``."""
    if membership is not None:
        if member_relation is not None:
            raise InputError("Give either member_relation or membership, not both.")
        pairs, groups = _convert_membership_labels(triples_factory, membership)
    else:
        if member_relation is None and isinstance(triples_factory, GroupTriplesFactory):
            if not triples_factory.has_members:
                raise InputError("GTransA needs the groups' members, but this network has none. Use GTransL or TransA.")
            member_relation = triples_factory.schema.member_relation
        if member_relation is None:
            raise InputError(
                "GTransA needs groups: name the relation from a member to its group in member_relation, "
                "map each group to its members in membership, or use a GroupDataset."
            )
        pairs = _select_pairs(triples_factory, _get_relation_id(triples_factory, member_relation))
        groups = np.unique(pairs[:, 1])
    if not len(pairs):
        source = (
            "membership names no member" if membership is not None else f"no training triple has {member_relation!r}"
        )
        raise InputError(f"GTransA needs groups with members, but {source}.")
    return pairs, groups


def _convert_membership_labels(
    triples_factory: CoreTriplesFactory, membership: Mapping[str, Collection[str]]
) -> tuple[np.ndarray, np.ndarray]:
    if not isinstance(triples_factory, TriplesFactory):
        raise InputError("membership maps labels, but this factory has none. Give member_relation, as an id.")
    if not isinstance(membership, Mapping):
        raise InputError(f"membership must map each group to a list of its members, not {membership!r}.")
    ids = triples_factory.entity_to_id
    pairs: list[tuple[int, int]] = []
    for group, members in membership.items():
        if isinstance(members, str):
            raise InputError(f"membership maps each group to a list of its members, but maps {group!r} to {members!r}.")
        pairs.extend((get_by_label("member", member, ids), get_by_label("group", group, ids)) for member in members)
    return np.array(pairs).reshape(-1, 2), np.unique([get_by_label("group", group, ids) for group in membership])


def _get_relation_id(triples_factory: CoreTriplesFactory, relation: str | int) -> int:
    if isinstance(triples_factory, TriplesFactory) and isinstance(relation, str):
        return get_by_label("relation", relation, triples_factory.relation_to_id)
    ids = {str(index): index for index in range(triples_factory.real_num_relations)}
    return get_by_label("relation id", str(relation), ids)


def _select_pairs(triples_factory: CoreTriplesFactory, relation: int) -> np.ndarray:
    """Return the heads and tails of ``relation``, shape ``(m, 2)``."""
    triples = triples_factory.mapped_triples.cpu().numpy()
    return triples[triples[:, 1] == relation][:, ::2]
