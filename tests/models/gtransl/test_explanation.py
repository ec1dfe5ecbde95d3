import numpy as np
import pandas as pd
import pytest
import torch

from pykeen_group import GTransL, Network
from pykeen_group.models.gtransl import explanation
from support.examples import build_whole_graph

#: Paper, year, venue, and each author with their institution. Ann moves from A to B, and Old stops publishing.
PAPERS = [
    ("p1", 2010, "Optics", ["Old A", "Ann A"]),
    ("p2", 2011, "Optics", ["Old A", "Ann A"]),
    ("p3", 2018, "Optics", ["Ann A", "Bob A"]),
    ("p4", 2019, "Optics", ["Ann A", "Bob A"]),
    ("p5", 2022, "Soil", ["Bob A", "Hal H"]),
    ("p6", 2023, "Optics", ["Ann B", "Hal H"]),
    ("p7", 2012, "Law", ["Old C"]),
    ("p8", 2023, "Music", ["Zoe Z"]),
]


def explain(network, label_pairs, display_names=None):
    factory = build_whole_graph(network)
    labels = pd.Series(factory.plain_labels(torch.arange(factory.num_entities)))
    ids = pd.Series(factory.task.groups, index=labels[factory.task.groups])
    id_pairs = np.array([ids[list(pair)] for pair in label_pairs], dtype=np.int64).reshape(-1, 2)
    model = GTransL(triples_factory=factory, random_seed=0)
    return model.explain_pairs(id_pairs, labels.replace(display_names or {})), labels


@pytest.fixture(scope="module")
def authorships():
    rows = [(*paper, *author.split()) for *paper, authors in PAPERS for author in authors]
    return pd.DataFrame(rows, columns=["paper", "year", "venue", "author", "institution"])


def test_current_members_are_named_with_their_last_years_and_latest_paper(authorships):
    attributes = pd.DataFrame({"group": list("ABHCZ"), "attribute": "country", "value": ["DE"] * 3 + ["FR"] * 2})
    explanations, labels = explain(Network(authorships=authorships, attributes=attributes), ["AB"], {"p4": "On lenses"})
    [row] = explanations.table.to_dict("records")
    assert row["bridging_members"] == 'Bob (last seen 2022) & Ann (last seen 2023), joint paper in 2019: "On lenses"'
    assert row["shared_partners"] == "H"
    assert row["reasons"] == "current members are co-authors; 1 shared partner; shared venue: Optics"
    [bridge] = explanations.bridges.to_dict("records")
    assert labels[[bridge["member"], bridge["partner_member"], bridge["paper"]]].tolist() == ["Bob", "Ann", "p4"]
    assert bridge["is_current"]


def test_a_person_who_has_moved_is_named_only_without_current_bridges(authorships):
    explanations, _ = explain(Network(authorships=authorships.query("author != 'Bob'")), ["AB", "CZ", "BH"])
    moved, unrelated, linked = explanations.table.to_dict("records")
    assert moved["bridging_members"] == "Ann (here until 2019, at the partner in 2023)"
    assert moved["reasons"].startswith("someone has moved between the two")
    assert unrelated["bridging_members"] == unrelated["shared_partners"] == ""
    assert unrelated["reasons"].startswith("no direct evidence")
    assert linked["reasons"].startswith("already linked")


def test_a_person_who_is_in_neither_group_now_is_not_named(authorships):
    explanations, _ = explain(Network(authorships=authorships), ["CA", "CB"])  # Old was last seen in 2012
    assert explanations.bridges.empty


@pytest.mark.parametrize("paper_count", [1, 2])
def test_a_single_affiliation_ends_when_a_later_year_shows_only_another(authorships, paper_count):
    visits = pd.DataFrame([(f"v{i}", 2022, "Law", "Zoe", "C") for i in range(paper_count)], columns=authorships.columns)
    explanations, _ = explain(Network(authorships=pd.concat([authorships, visits])), ["ZC"])
    assert explanations.bridges["is_current"].tolist() == [paper_count > 1]
    expected = "Zoe (of both" if paper_count > 1 else "Zoe (at the partner until 2022, here in 2023)"
    assert explanations.table["bridging_members"][0].startswith(expected)


def test_leaving_both_groups_in_one_year_is_no_move_between_them(authorships):
    rows = [(f"v{i}", 2022, "Law", "Zoe", group) for i, group in enumerate("CCA")]  # Zoe is in Z in 2023
    network = Network(authorships=pd.concat([authorships, pd.DataFrame(rows, columns=authorships.columns)]))
    assert explain(network, ["CA", "AC"])[0].bridges.empty


def test_a_venue_that_most_groups_have_is_no_reason():
    rows = [(f"p{i}", 2020, "Common", f"G{i}") for i in range(20)] + [("q", 2020, "Rare", f"G{i}") for i in range(2)]
    network = Network(authorships=pd.DataFrame(rows, columns=["paper", "year", "venue", "institution"]))
    explanations, _ = explain(network, [("G0", "G1"), ("G0", "G2")])
    assert explanations.shared_values.to_numpy().tolist() == [[0, "venue", "Rare"]]


def test_the_shared_values_of_one_attribute_make_one_reason(authorships):
    shared_paper = pd.DataFrame([("p9", 2023, "Soil", "Ann", "B")], columns=authorships.columns)
    explanations, _ = explain(Network(authorships=pd.concat([authorships, shared_paper])), ["AB", "BA"])
    assert explanations.table["reasons"].str.contains("shared venues: (?:Soil / Optics|Optics / Soil)").all()


@pytest.mark.parametrize(("attribute", "expected"), [("country", "countries"), ("keywords", "keywords")])
def test_an_attribute_with_two_shared_values_is_plural(attribute, expected):
    shared_values = pd.DataFrame({"pair": [0, 0, 1], "attribute": attribute, "value": list("xyx")})
    texts = explanation._describe_shared_values(shared_values)
    assert texts.tolist() == [f"shared {expected}: x / y", f"shared {attribute}: x"]


@pytest.mark.parametrize(("hub_degree", "expected"), [(4, [False, False]), (20, [True, False])])
def test_activity_is_relative_to_the_groups_with_recent_links(hub_degree, expected):
    old_links = [(f"old{i}", f"old{i + 1}", 2000) for i in range(300)]
    hub_links = [("hub", f"leaf{i}", 2020) for i in range(hub_degree)]
    clique_links = [(f"c{i}", f"c{j}", 2020) for i in range(6) for j in range(i)] if hub_degree > 5 else []
    links = pd.DataFrame(old_links + hub_links + clique_links, columns=["source", "target", "year"])
    explanations, _ = explain(Network(links=links), [("old0", "hub"), ("old0", links["target"].iloc[-1])])
    assert explanations.table["reasons"].str.contains("very active").tolist() == expected


def test_no_member_is_invented_without_people(authorships):
    explanations, _ = explain(Network(authorships=authorships.drop(columns="author").drop_duplicates()), ["AB"])
    assert explanations.bridges.empty
    assert explanations.table.iloc[0].tolist() == ["1 shared partner; shared venue: Optics", "", "H", 1]


def test_undated_links_have_no_years():
    links = pd.DataFrame({"source": ["a"], "target": ["b"]})
    members = pd.DataFrame({"member": list("abb"), "group": list("ABC")})
    explanations, _ = explain(Network(links=links, members=members, directed=True), ["BA", "BC"])
    assert explanations.table["bridging_members"].tolist() == ["b & a", "b (of both)"]
    assert explanations.bridges[["member_last_year", "year", "paper"]].isna().all(axis=None)


def test_no_pairs_give_empty_tables(authorships):
    assert all(table.empty for table in explain(Network(authorships=authorships), [])[0])


def test_every_statement_holds_in_the_input_rows(network, monkeypatch):
    monkeypatch.setattr(explanation, "_MAX_THEME_FRACTION", 1)
    rows = network.authorships
    groups = sorted(set(rows["institution"]))
    pairs = [(one, other) for one in groups[::5] for other in groups[::2] if one != other]
    explanations, labels = explain(network, pairs)
    last_years = rows.groupby(["institution", "author"])["year"].max()
    papers = rows.groupby("author")["paper"].agg(set)
    paper_years = rows.groupby("paper")["year"].max()
    for bridge in explanations.bridges.itertuples():
        own, other = labels[[bridge.member, bridge.partner_member]]
        assert bridge.member_last_year == last_years[pairs[bridge.pair][0], own]
        assert bridge.partner_member_last_year == last_years[pairs[bridge.pair][1], other]
        if own != other:
            assert labels[bridge.paper] in papers[own] & papers[other]
            assert bridge.year == paper_years[list(papers[own] & papers[other])].max()

    joint = rows.merge(rows, on="paper").query("institution_x != institution_y")
    partners = joint.groupby("institution_x")["institution_y"].agg(set).reindex(groups, fill_value=frozenset())
    shared = [partners[one] & partners[other] for one, other in pairs]
    assert explanations.table["shared_partner_count"].tolist() == list(map(len, shared))
    assert all(labels[partner] in shared[pair] for pair, partner in explanations.shared_partners.to_numpy())

    countries = network.attributes.query("attribute == 'country'").groupby("group")["value"].agg(set)
    values = {"venue": rows.groupby("institution")["venue"].agg(set), "country": countries}
    assert set(explanations.shared_values["attribute"]) == set(values)
    for pair, attribute, value in explanations.shared_values.to_numpy():
        assert all(value in values[attribute][group] for group in pairs[pair])
