import itertools
from collections import Counter

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pykeen_group import GroupDataset, TransA, read_authorships
from pykeen_group.datasets import Network, paper_links
from pykeen_group.datasets.events import build_event_graph
from pykeen_group.errors import LimitError
from pykeen_group.graph import masking
from support.authorships import AUTHORSHIPS, COLUMNS, add_reverses, get_group_links, get_labelled_pairs
from support.examples import build_whole_graph

PAPERS = st.sampled_from("1234")
ROWS = st.lists(st.tuples(PAPERS, st.sampled_from([*"abc", None]), st.sampled_from("UVWX")), min_size=1, unique=True)


def build_network(rows, **kwargs):
    """Build a network from rows of paper, author and institution. A paper's label is its year."""
    table = pd.DataFrame(rows, columns=["paper", "author", "institution"], dtype="str")
    return Network(authorships=table.assign(year=table["paper"].astype(int)), **kwargs)


def count_events(graph, events):
    labels = [label.partition(":")[2] for label in graph.labels]
    return Counter((labels[head], labels[tail], year) for head, tail, year in events.itertuples(index=False))


@settings(derandomize=True, max_examples=25, deadline=None)
@given(ROWS, st.none() | st.lists(st.tuples(PAPERS, PAPERS), unique=True))
def test_links_match_a_loop_over_pairs_of_rows(rows, citations):
    expected_group_links = set()
    expected_member_links = set()
    for (paper, author, group), (other_paper, other_author, other_group) in itertools.product(rows, rows):
        is_joined = paper == other_paper if citations is None else (paper, other_paper) in citations
        if is_joined and (author is None or author != other_author):
            year = int(max(paper, other_paper))
            if group != other_group:
                expected_group_links.add((paper, group, other_group, year))
            if author and other_author:
                expected_member_links.add((paper, author, other_author, year))

    table = None if citations is None else pd.DataFrame(citations, columns=["citing", "cited"], dtype="str")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(paper_links, "_PAIRS_PER_CHUNK", 7)
        graph = build_event_graph(build_network(rows, citations=table), target=None if table is None else "cites")
    links = count_events(graph, graph.events[graph.schema.target_relation])
    assert count_events(graph, graph.group_links) == Counter(link[1:] for link in expected_group_links)
    assert {link: count for link, count in links.items() if link[0].isalpha()} == Counter(
        link[1:] for link in expected_member_links
    )


def test_authorships_without_people_give_no_member():
    attributes = pd.DataFrame({"group": ["U", "V"], "attribute": "country", "value": "DE"})
    factory = build_whole_graph(Network(authorships=AUTHORSHIPS.drop(columns="author"), attributes=attributes))
    assert not factory.has_members
    assert set(factory.entity_kinds) == {"institution", "paper", "venue", "group_country"}
    assert get_labelled_pairs(factory, "participates_in") == set(
        zip(AUTHORSHIPS.institution, AUTHORSHIPS.paper, strict=True)
    )
    assert factory.get_edges("group_country").years.tolist() == [2000, 2000]
    assert TransA(triples_factory=factory, random_seed=0).group_task is factory.task


def test_a_row_without_an_author_links_its_institution():
    rows = pd.DataFrame({"paper": "p", "year": 2000, "author": ["ann", None], "institution": ["U", "V"]})
    factory = build_whole_graph(read_authorships(rows))
    assert get_group_links(factory) == add_reverses([("U", "V")])
    assert get_labelled_pairs(factory, "participates_in") == {("V", "p")}


def test_fully_authored_data_has_no_participation_relation():
    assert "participates_in" not in build_whole_graph(Network(authorships=AUTHORSHIPS)).relation_to_id


@pytest.mark.parametrize("directed", [False, True])
def test_links_between_groups_need_no_members(directed):
    links = pd.DataFrame({"source": [*"UVUW"], "target": [*"VWWX"], "year": [1, 1, 2, 3]})
    attributes = pd.DataFrame({"group": ["U", "X"], "attribute": "country", "value": ["DE", "FR"]})
    dataset = GroupDataset(Network(links=links, attributes=attributes, directed=directed))
    expected = {("U", "V"), ("V", "W")}
    assert get_group_links(dataset.training) == (expected if directed else add_reverses(expected))
    assert set(dataset.entity_to_id) == {"group:U", "group:V", "group:W", "group_country:DE"}
    assert dataset.num_unscorable_links == 1


@pytest.mark.parametrize(
    ("authors", "author_count", "is_linked"),
    [
        (["a", "b"], None, True),
        (["a", "b"], 100, True),
        (["a", "b"], 2900, False),
        ([None, None], 2900, False),
        ([None, None], None, True),
        (["a", None], 2, True),
        (["a", None], 1, False),
        ([None, None], 1, False),
    ],
)
def test_the_true_author_count_decides_whether_a_paper_links(authors, author_count, is_linked):
    papers = pd.DataFrame({"paper": ["1"], "author_count": pd.array([author_count], dtype="Int64")})
    graph = build_event_graph(build_network(zip("11", authors, "UV", strict=True), papers=papers))
    assert len(graph.group_links) == 2 * is_linked


@pytest.mark.parametrize("unit", ["authors", "institutions"])
def test_a_large_paper_links_nobody_but_keeps_its_groups(unit, caplog):
    rows = [("big", 2000, "v", f"a{i}" if unit == "authors" else None, f"I{i}") for i in range(101)]
    small = AUTHORSHIPS if unit == "authors" else AUTHORSHIPS.assign(author=None)
    network = Network(authorships=pd.concat([small, pd.DataFrame(rows, columns=COLUMNS)]))
    factory = build_whole_graph(network)
    assert get_group_links(factory) == get_group_links(build_whole_graph(Network(authorships=small)))
    assert len(factory.group_ids) == 105
    assert f"more than 100 {unit}" in caplog.text
    assert ("I0", "I100") in get_group_links(build_whole_graph(network, max_authors=101))


def test_each_author_counts_once_in_a_paper_with_too_many_affiliations(monkeypatch, caplog):
    monkeypatch.setattr(paper_links, "MAX_INSTITUTIONS", 3)
    rows = [("1", "a", "U"), ("1", "a", "V"), ("1", "b", "V"), ("1", "c", "W"), ("1", "c", "X")]
    factory = build_whole_graph(build_network(rows))
    assert get_group_links(factory) == add_reverses([("V", "W")])
    assert len(factory.get_edges("member_of")) == 5
    assert "one affiliation" in caplog.text


def test_past_the_budget_the_largest_teams_link_only_their_institutions(monkeypatch, caplog):
    monkeypatch.setattr(paper_links, "MAX_AUTHOR_PAIRS", 0)
    rows = [(paper, f"a{paper}{i}", f"I{paper}") for paper in "12" for i in range(100)]
    rows += [("3", "b", "I3"), ("3", "c", "I3"), ("4", "d", "I4")]
    citations = pd.DataFrame({"citing": ["2", "4"], "cited": ["1", "3"]})
    factory = build_whole_graph(build_network(rows, citations=citations), target="cites")
    assert get_labelled_pairs(factory, "collaborates_with") == add_reverses([("b", "c")])
    expected = {("2", "1"), ("I2", "I1"), ("4", "3"), ("I4", "I3"), ("d", "b"), ("d", "c")}
    assert get_labelled_pairs(factory, "cites") == expected
    assert "link only their institutions: 2 here" in caplog.text


def test_too_many_pairs_are_rejected_with_the_option_that_avoids_them(monkeypatch):
    monkeypatch.setattr(masking, "MAX_PAIRS", 1000)
    network = build_network([("1", f"a{i}", f"I{i}") for i in range(50)])
    with pytest.raises(LimitError, match=r"50 rows expand to 2,500 pairs, above the limit of 2,000\. Lower max_a"):
        build_event_graph(network)
    assert build_event_graph(network, max_authors=49).group_links.empty
