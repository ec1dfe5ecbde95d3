import json
from dataclasses import replace

import pandas as pd
import pytest
import torch
from docdata import get_docdata
from pykeen.datasets import get_dataset

from pykeen_group import (
    GroupDataset,
    VISCollaboration,
    read_authorships,
    read_links,
    simulate_collaboration,
)
from pykeen_group.datasets import Network, download
from pykeen_group.errors import InputError
from support.authorships import AUTHORSHIPS, COLUMNS, add_reverses, get_group_links, get_labelled_pairs
from support.examples import TINY, build_whole_graph, train

UNDATED = Network(links=pd.DataFrame({"source": ["U", "V"], "target": ["V", "W"]}))


def test_authorships_are_split_by_time():
    dataset = GroupDataset(AUTHORSHIPS)
    training = dataset.training
    assert (dataset.train_until, dataset.valid_until) == (2000, 2001)
    assert training.plain_labels(training.group_ids) == ["007", "U", "V"]
    assert {"institution:U", "researcher:U"} <= training.entity_to_id.keys()
    assert get_labelled_pairs(training, "member_of") == {("ann", "U"), ("ann", "V"), ("U", "007")}
    assert get_labelled_pairs(training, "writes") == {("ann", "p1"), ("ann", "p2"), ("U", "p2")}
    assert get_labelled_pairs(training, "published_in") == {("p1", "v"), ("p2", "v")}
    assert get_labelled_pairs(training, "collaborates_with") == add_reverses(
        [("ann", "U"), ("U", "007")]
    )  # one author links no groups
    assert get_group_links(dataset.validation) == add_reverses([("U", "V")])
    assert get_group_links(dataset.testing) == add_reverses([("U", "007"), ("U", "V"), ("V", "007")])
    assert set(training.events[:, 3].tolist()) == {2000}
    assert dataset.num_unscorable_links == 3


def test_citations_topics_and_attributes():
    rows = pd.concat([AUTHORSHIPS, pd.DataFrame([("p0", 2000, "v", "fay", "W")], columns=COLUMNS)])
    network = read_authorships(
        rows,
        citations=pd.DataFrame([("p2", "p0"), ("p1", "p3"), ("p4", "p0")], columns=["citing", "cited"]),
        topics=pd.DataFrame([("p1", "maps"), ("p4", "later")], columns=["paper", "topic"]),
        groups=pd.DataFrame([("U", "DE"), ("V", "DE"), ("new", "FR")], columns=["institution", "country"]),
    )
    dataset = GroupDataset(network, target="cites")
    assert get_group_links(dataset.training) == {("U", "W"), ("007", "W")}
    assert get_group_links(dataset.validation) == {("U", "V")}  # dated by the later paper, the cited one
    assert {("p2", "p0"), ("ann", "fay"), ("U", "fay")} < get_labelled_pairs(dataset.training, "cites")
    assert get_labelled_pairs(dataset.training, "has_topic") == {("p1", "maps")}
    assert get_labelled_pairs(dataset.training, "group_country") == {("U", "DE"), ("V", "DE")}


def test_row_order_changes_nothing():
    network = simulate_collaboration(**TINY)
    one = GroupDataset(network)
    other = GroupDataset(replace(network, authorships=network.authorships[::-1]))
    assert one == other
    assert torch.equal(one.training.events, other.training.events)


@pytest.mark.parametrize("model", ["TransL", "GTransA", "ResourceAllocation", "RecentPopularity"])
def test_later_rows_change_no_score(model):
    network = simulate_collaboration(num_years=6, num_papers=80)
    rows = network.authorships
    scores = []
    later = simulate_collaboration(num_years=6, random_seed=1).authorships
    changed = pd.concat([rows[rows.year <= 2013], later[later.year > 2013].assign(paper=lambda x: "0" + x.paper)])
    for authorships in (rows, changed):
        dataset = GroupDataset(replace(network, authorships=authorships), train_until=2013, valid_until=2014)
        result = train(model, dataset=dataset, evaluator="indexed")
        scores.append(result.model.predict_t(dataset.training.mapped_triples[:, :2]))
    assert torch.equal(*scores)


def test_dated_links_in_nested_groups():
    members = pd.DataFrame(
        [("a", "X"), ("b", "Y"), ("c", "Z"), ("X", "all"), ("Y", "all")], columns=["member", "group"]
    )
    links = pd.DataFrame([("a", "b", 2001), ("b", "c", 2002), ("c", "a", 2003)], columns=["source", "target", "time"])
    dataset = GroupDataset(read_links(links, members, directed=True))
    assert [get_group_links(f) for f in (dataset.training, dataset.validation, dataset.testing)] == [
        {("X", "Y")},
        {("Y", "Z")},
        {("Z", "X")},
    ]
    assert ("X", "all") in get_labelled_pairs(dataset.training, "member_of")


@pytest.mark.parametrize(
    ("rows", "kwargs", "message"),
    [
        (AUTHORSHIPS[AUTHORSHIPS.year < 2002], {}, "at least 3 years"),
        (AUTHORSHIPS, {"train_until": 2002}, "no year to test on"),
        (AUTHORSHIPS, {"train_until": 1990, "valid_until": 2001}, "the links run from 2000 to 2002"),
        (AUTHORSHIPS, {"train_until": 2001, "valid_until": 2000}, "in that order"),
        (AUTHORSHIPS, {"target": "cites"}, "needs a table of citations"),
        (AUTHORSHIPS, {"target": ""}, "target must be one of"),
        (AUTHORSHIPS, {"max_authors": 0}, "max_authors must be at least 1"),
        (AUTHORSHIPS, {"until": 1999}, "excludes all data"),
        (AUTHORSHIPS, {"random_seed": 1}, "no effect on a split by time"),
        (UNDATED, {"until": 2000}, "needs dated links"),
        (UNDATED, {"train_until": 2000}, "need dated links"),
        (UNDATED, {"max_authors": 5}, "applies to authorships"),
        (UNDATED, {"target": "cites"}, "applies to authorships"),
        (UNDATED, {}, "at least 3 independently linked pairs"),
    ],
)
def test_bad_input_is_named(rows, kwargs, message):
    with pytest.raises(InputError, match=message):
        GroupDataset(rows, **kwargs)


def test_a_dataset_by_name_is_never_served_from_a_stale_cache(tmp_path):
    headers = ["DOI", "Year", "Author Name", "OpenAlex Author ID", "First Institution ID"]
    details = {f"First Institution {detail}": "x" for detail in ("Name", "Type", "Country Code")}
    for label in ("U", "changed"):
        AUTHORSHIPS.replace({"U": label}).set_axis(headers, axis=1).assign(**details).to_csv(
            tmp_path / "vis.csv", index=False
        )
        dataset = get_dataset(dataset="VISCollaboration", dataset_kwargs={"path": tmp_path / "vis.csv"})
        assert f"institution:{label}" in dataset.entity_to_id


def test_a_download_is_checked(tmp_path):
    source = tmp_path / "table.csv"
    source.write_text("abc")
    digest = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
    with pytest.raises(ValueError, match="SHA-256"):
        download.download_file(source.as_uri(), "0" * 64, "test")
    assert download.download_file(source.as_uri(), digest, "test").read_text() == "abc"


def test_vis_by_name_is_the_vis_table(data_directory):
    named = VISCollaboration(path=data_directory / "vis/openalex_author_df.csv.gz")
    table = GroupDataset(data_directory / "vis/authorships.csv.gz", train_until=2017, valid_until=2019)
    for part in ("training", "validation", "testing"):
        assert get_group_links(getattr(named, part)) == get_group_links(getattr(table, part))
    assert named.training.num_triples == get_docdata(VISCollaboration)["statistics"]["training"]


def test_a_later_work_of_an_export_adds_no_attribute(tmp_path):
    def format_work(year, country):
        authorships = [
            {"author": {"id": name}, "institutions": [{"id": name, "country_code": country}]} for name in "AB"
        ]
        return json.dumps({"id": f"W{year}", "publication_year": year, "authorships": authorships})

    (tmp_path / "works.jsonl").write_text(
        "\n".join([format_work(2003, "US"), format_work(2001, "DE"), format_work(2002, "DE")])
    )
    assert get_labelled_pairs(GroupDataset(tmp_path / "works.jsonl").training, "group_country") == {
        ("A", "DE"),
        ("B", "DE"),
    }


def test_a_group_is_linked_through_the_members_of_its_subgroups():
    members = pd.DataFrame([("a", "Lab"), ("boss", "Uni"), ("Lab", "Uni"), ("x", "X")], columns=["member", "group"])
    network = read_links(pd.DataFrame({"source": ["a"], "target": ["x"]}), members, directed=True)
    assert get_group_links(build_whole_graph(network)) == {("Lab", "X"), ("Uni", "X")}
