"""Build a graph snapshot from a triples factory."""

import re
import unicodedata
from collections.abc import Mapping

import numpy as np
import pandas as pd
import torch
from scipy import sparse

from ...datasets.events import ATTRIBUTE_PREFIX, HAS_TOPIC, PARTICIPATES_IN, PUBLISHED_IN, WRITES
from ...datasets.factory import GroupTriplesFactory
from ...graph.edges import DatedEdges
from ...graph.membership import binarize_matrix, build_adjacency, compute_transitive_membership
from .snapshot import GraphSnapshot, reverse_edges

#: The attribute whose values are the groups that a group is nested in.
PARENT_ATTRIBUTE = "parent"


def build_snapshot(factory: GroupTriplesFactory, names: Mapping[str, str] | None = None) -> GraphSnapshot:
    """Return all of a factory's events as a snapshot.

    :param names: The groups' names by label. A group without one is named by its label.
    """
    group_ids = factory.group_ids.numpy()
    group_indices = np.full(factory.num_entities, -1, dtype=np.int32)
    group_indices[group_ids] = np.arange(len(group_ids))
    is_individual = np.asarray(factory.entity_kinds == factory.schema.member_kind)

    links = factory.get_edges(factory.schema.target_relation)
    member_links = links[is_individual[links.heads]]
    links = DatedEdges(group_indices[links.heads], group_indices[links.tails], links.years.astype(np.int32))
    links = links[links.heads >= 0]  # papers, too, cite each other
    memberships = factory.get_edges(factory.schema.member_relation)
    nesting = memberships[~is_individual[memberships.heads]]
    memberships = memberships[is_individual[memberships.heads]]
    memberships = DatedEdges(memberships.heads, group_indices[memberships.tails], memberships.years)

    authorships = factory.get_edges(WRITES)
    authorless = factory.get_edges(PARTICIPATES_IN)
    authorless = DatedEdges(group_indices[authorless.heads], authorless.tails, authorless.years)
    participations = _find_participations(memberships, authorships, authorless)
    paper_themes = DatedEdges.concatenate([factory.get_edges(PUBLISHED_IN), factory.get_edges(HAS_TOPIC)])

    values, value_labels = _encode_one_hot(_list_attributes(factory, nesting), len(group_ids))
    group_names = [(names or {}).get(label, label) for label in factory.plain_labels(factory.group_ids)]
    words = [(group, word) for group, name in enumerate(group_names) for word in _split_words(name)]
    return GraphSnapshot(
        num_groups=len(group_ids),
        num_entities=factory.num_entities,
        directed=factory.schema.directed,
        links=links,
        member_links=member_links,
        memberships=memberships if len(authorships) else _renew_memberships(memberships, member_links),
        authorships=authorships,
        participations=participations,
        member_themes=_join_themes(authorships, paper_themes),
        group_themes=_join_themes(participations, paper_themes),
        values=values,
        value_labels=value_labels,
        words=_encode_one_hot(pd.DataFrame(words, columns=["group", "word"]), len(group_ids))[0],
    )


def _to_table(edges: DatedEdges, head: str, tail: str) -> pd.DataFrame:
    return pd.DataFrame({head: edges.heads, tail: edges.tails, "year": edges.years})


def _to_edges(table: pd.DataFrame, head: str, tail: str) -> DatedEdges:
    return DatedEdges(*(table[column].to_numpy(dtype=np.int64) for column in (head, tail, "year")))


def _find_participations(memberships: DatedEdges, authorships: DatedEdges, authorless: DatedEdges) -> DatedEdges:
    """Return the distinct edges from groups to their papers.

    A factory has a membership event for each paper, but not which paper. So a group gets an author's papers of one
    year only if it has as many events as that author has papers, which never credits it with another group's paper.
    """
    affiliations = _to_table(memberships, "author", "group").value_counts(sort=False).reset_index(name="paper_count")
    papers = _to_table(authorships, "author", "paper")
    papers["paper_count"] = papers.groupby(["author", "year"])["paper"].transform("size")
    table = pd.concat([papers.merge(affiliations)[["group", "paper", "year"]], _to_table(authorless, "group", "paper")])
    return _to_edges(table.drop_duplicates(), "group", "paper")


def _join_themes(papers: DatedEdges, paper_themes: DatedEdges) -> DatedEdges:
    """Return an edge from each head of ``papers`` to each theme of its paper."""
    table = _to_table(papers, "head", "paper").merge(_to_table(paper_themes, "paper", "theme"))
    return _to_edges(table, "head", "theme")


def _renew_memberships(memberships: DatedEdges, member_links: DatedEdges) -> DatedEdges:
    """Repeat each membership in the later years in which its member has a link, as a paper would.

    A table of members is dated at the first year, so time decay would otherwise discount even active members.
    """
    both_ends = DatedEdges.concatenate([member_links, reverse_edges(member_links)])
    active_years = pd.DataFrame({"member": both_ends.heads, "year": both_ends.years}).drop_duplicates()
    table = _to_table(memberships, "member", "group").rename(columns={"year": "first_year"}).merge(active_years)
    return DatedEdges.concatenate([memberships, _to_edges(table.query("year > first_year"), "member", "group")])


def _list_attributes(factory: GroupTriplesFactory, nesting: DatedEdges) -> pd.DataFrame:
    """Return ``group``, ``attribute`` and ``value``. A group that is a value has that value, as its children do."""
    group_ids = factory.group_ids.numpy()
    attribute_pairs = [
        (relation.removeprefix(ATTRIBUTE_PREFIX), factory.get_edges(relation).pairs)
        for relation in factory.relation_to_id
        if relation.startswith(ATTRIBUTE_PREFIX)
    ]
    attribute_pairs.append((PARENT_ATTRIBUTE, _find_ancestors(group_ids, nesting, factory.num_entities)))
    own_labels = pd.DataFrame({"group": np.arange(len(group_ids)), "value": factory.plain_labels(factory.group_ids)})
    tables = []
    for attribute, pairs in attribute_pairs:
        values = factory.plain_labels(torch.from_numpy(pairs[:, 1]))
        table = pd.DataFrame({"group": group_ids.searchsorted(pairs[:, 0]), "value": values})
        tables.append(pd.concat([table, own_labels[own_labels["value"].isin(set(values))]]).assign(attribute=attribute))
    return pd.concat(tables)[["group", "attribute", "value"]]


def _find_ancestors(group_ids: np.ndarray, nesting: DatedEdges, num_entities: int) -> np.ndarray:
    """Pair each of ``group_ids`` with the groups that contain it at any depth, shape ``(num_pairs, 2)``.

    They are the transitive memberships of a temporary member of each group.
    """
    size = num_entities + len(group_ids)
    direct = np.concatenate([nesting.pairs, np.stack([np.arange(num_entities, size), group_ids], axis=1)])
    membership = compute_transitive_membership(build_adjacency(direct, size), np.arange(size) < num_entities)
    rows, ancestors = membership.nonzero()
    descendants = group_ids[rows - num_entities]
    return np.stack([descendants, ancestors], axis=1)[descendants != ancestors]


def _split_words(name: str) -> list[str]:
    """Return the runs of two or more letters, without case or accents."""
    letters = "".join(c for c in unicodedata.normalize("NFKD", name.casefold()) if not unicodedata.combining(c))
    return re.findall(r"[^\W\d_]{2,}", letters)


def _encode_one_hot(table: pd.DataFrame, num_groups: int) -> tuple[sparse.csr_array, pd.DataFrame]:
    """Return the 0/1 matrix of ``group`` by the distinct rows of the table's other columns, and those rows."""
    keys = list(table.columns.drop("group"))
    labels = table[keys].drop_duplicates().sort_values(keys, ignore_index=True)
    coordinates = (table["group"].to_numpy(dtype=np.int32), table.groupby(keys).ngroup().to_numpy(dtype=np.int32))
    matrix = sparse.csr_array((np.ones(len(table)), coordinates), shape=(num_groups, len(labels)))
    return binarize_matrix(matrix), labels
