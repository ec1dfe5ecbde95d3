import math

import pandas as pd
import pytest

from pykeen_group import Network, read_authorships, read_links
from pykeen_group.models.gtransl.from_factory import build_snapshot
from pykeen_group.models.gtransl.group_matrices import GroupMatrices
from support.examples import build_whole_graph


def test_citations_between_papers_link_neither_groups_nor_members():
    rows = pd.DataFrame({"paper": ["p", "q"], "year": [2020, 2019], "author": ["a", "b"], "institution": ["A", "B"]})
    network = read_authorships(rows, citations=pd.DataFrame({"citing": ["p"], "cited": ["q"]}))
    snapshot = build_snapshot(build_whole_graph(network, target="cites"))
    assert snapshot.links.pairs.tolist() == [[0, 1]]
    assert len(snapshot.member_links) == 1


def test_a_group_gets_only_its_own_papers_with_or_without_authors():
    rows = [("p", "a", "A"), ("p", "b", "B"), ("q", "a", "A"), ("q", "a", "C"), ("q", None, "D")]
    table = pd.DataFrame(rows, columns=["paper", "author", "institution"]).assign(year=2020)
    factory = build_whole_graph(Network(authorships=table))
    snapshot = build_snapshot(factory)
    actual = {"ABCD"[group] + factory.entity_id_to_label[paper][-1] for group, paper in snapshot.participations.pairs}
    assert actual == {"Ap", "Aq", "Bp", "Dq"}  # the graph does not say which paper of `a` names C
    assert snapshot.is_present.all()


def test_a_listed_member_is_current_while_they_have_links():
    links = pd.DataFrame({"source": ["old", "new"], "target": ["b", "b"], "year": [1990, 2020]})
    members = pd.DataFrame({"member": ["old", "new", "b"], "group": list("AAB")})
    factory = build_whole_graph(read_links(links, members, directed=True))
    weights = GroupMatrices(build_snapshot(factory)).current_members.sum(axis=0)
    actual = [weights[factory.entity_to_id[f"member:{member}"]] for member in members["member"]]
    assert actual == pytest.approx([0, math.log(2), math.log(2)], abs=1e-3)


def test_nested_groups_and_named_parents_share_values():
    links = pd.DataFrame({"source": ["a", "c"], "target": ["b", "d"]})
    pairs = ["a A", "b B", "c C", "d D", "A town", "town land", "B land"]
    members = pd.DataFrame(map(str.split, pairs), columns=["member", "group"])
    groups = pd.DataFrame({"group": ["C"], "holding": ["D"]})
    snapshot = build_snapshot(build_whole_graph(read_links(links, members, groups=groups)))
    indices = zip(*snapshot.values.nonzero(), strict=True)
    actual = {("ABCD"[row], *snapshot.value_labels.iloc[column]) for row, column in indices}
    parents = {("A", "parent", "town"), ("A", "parent", "land"), ("B", "parent", "land")}
    assert actual == parents | {("C", "holding", "D"), ("D", "holding", "D")}
