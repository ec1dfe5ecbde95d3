import pandas as pd
import pytest

from pykeen_group.io import read_links
from support.networks import list_rows

MEMBERS = [("a", "red"), ("b", "blue"), ("c", "blue")]


def read_network(links, members=MEMBERS, **kwargs):
    return read_links(
        pd.DataFrame(links, columns=["source", "target", "time"][: len(links[0])]),
        pd.DataFrame(members, columns=["member", "group"]),
        **kwargs,
    )


@pytest.mark.parametrize(
    ("directed", "expected"), [(False, [("a", "b"), ("a", "c")]), (True, [("a", "b"), ("b", "a"), ("c", "a")])]
)
def test_direction(directed, expected):
    network = read_network([("c", "a"), ("b", "a"), ("a", "b"), ("a", "b")], directed=directed)
    assert (list_rows(network.links), network.directed, network.nesting) == (expected, directed, None)


@pytest.mark.parametrize(("times", "years"), [((0, 12.0), [0, 12]), (("2019-03-01", "2020"), [2019, 2020])])
def test_times_become_years(times, years):
    assert read_network([("a", "b", time) for time in times]).links["year"].tolist() == years


def test_own_headers_and_further_tables(write_file):
    network = read_links(
        write_file("From,To,Year\na,b,2019\n", "links.csv"),
        write_file("member,Team\na,red\nb,blue\n", "members.csv"),
        columns={"source": "From", "target": "To", "group": "Team"},
        groups=write_file("Team,name,floor\nred,Reds,top\nblue,Blues,top\n", "groups.csv"),
        people=write_file("member,name\na,Ann\n", "people.csv"),
    )
    assert list_rows(network.links) == [("a", "b", 2019)]
    assert list_rows(network.attributes) == [("blue", "floor", "top"), ("red", "floor", "top")]
    assert (network.group_names["red"], network.member_names) == ("Reds", {"a": "Ann"})


def test_unusable_rows_are_counted():
    links = [("a", "b", 1), ("a", None, 1), ("a", "b", None), ("a", "a", 1), ("a", "z", 1)]
    network = read_network(links, [*MEMBERS, ("z", None)])
    assert list_rows(network.links) == [("a", "b", 1)]
    assert network.skipped == {
        "members: no group": 1,
        "no target": 1,
        "no time": 1,
        "link to itself": 1,
        "target in no group": 1,
    }


def test_a_member_that_is_a_group_is_nested():
    network = read_network([("a", "b")], [*MEMBERS, ("red", "warm"), ("warm", "all")])
    assert list_rows(network.members) == MEMBERS
    assert list_rows(network.nesting) == [("red", "warm"), ("warm", "all")]


@pytest.mark.parametrize(
    ("links", "members"),
    [
        ([(0, 3)], [(0, 1), (1, 2), (2, 0), (3, 0)]),
        ([("a", "b")], [("a", "b"), ("b", "c"), ("c", "a")]),
    ],
)
def test_an_unlinked_person_with_a_groups_label_is_not_nested(links, members):
    network = read_network(links, members)
    assert (len(network.members), network.nesting) == (len(members), None)


def test_one_namesake_leaves_the_nesting_alone():
    network = read_network([("Jordan", "Ann")], [("Jordan", "Amman"), ("Ann", "Amman"), ("Amman", "Jordan")])
    assert list_rows(network.nesting) == [("Amman", "Jordan")]


@pytest.mark.parametrize(
    ("nesting", "cycle"),
    [([("red", "red")], "'red' in 'red'"), ([("x", "y"), ("y", "z"), ("z", "x")], "'x' in 'y' in 'z' in 'x'")],
)
def test_a_cycle_is_named(nesting, cycle):
    with pytest.raises(ValueError, match=rf"row \d: the memberships form a cycle: {cycle}"):
        read_network([("a", "b")], MEMBERS + nesting)


@pytest.mark.parametrize(
    ("directory", "members", "sizes"),
    [
        ("openflights", "members", (36_906, 3214, 0)),
        ("openflights", "members-nested", (36_906, 3214, 3142)),
        ("email-eu-core", "members", (24_929, 1005, 0)),
    ],
)
def test_real_networks(data_directory, directory, members, sizes):
    directory = data_directory / directory
    network = read_links(directory / "links.csv.gz", directory / f"{members}.csv.gz", directed=True)
    assert (len(network.links), len(network.members), 0 if network.nesting is None else len(network.nesting)) == sizes


def test_links_without_members_join_groups():
    network = read_links(pd.DataFrame({"From": ["NA", "b"], "To": ["DE", "b"], "year": 2020}))
    assert list_rows(network.links) == [("DE", "NA", 2020)]
    assert network.members is None


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# Directed graph\n# From To\na b\n", [("a", "b")]),
        ("a\tb\t1600000000\nb\tc\t1700000000\n", [("a", "b", 2020), ("b", "c", 2023)]),
        ("source,target,time,year\na,b,45,2020\n", [("a", "b", 2020)]),
        ("source,target,datetime\na,b,2020-01-01 10:00\n", [("a", "b", 2020)]),
        ("source,target,weight\na,b,7\n", [("a", "b")]),
    ],
)
def test_edge_lists(write_file, text, expected):
    assert list_rows(read_links(write_file(text)).links) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Sender,Recipient\na,b\nb,c\n", "no column 'source', 'target'"),
        ("a b 3\nb c 5\n", "the third column has no header and no dates"),
        ("source,target,date,time\na,b,2020-01-01,10:00\n", "both 'date' and 'time' could be the time"),
        ("source,target,sent at\na,b,2020-01-01\n", "'sent at' could be the time"),
    ],
)
def test_ambiguous_edge_lists_are_rejected(write_file, text, message):
    with pytest.raises(ValueError, match=message):
        read_links(write_file(text))


def test_an_empty_header_ignores_the_time(write_file):
    network = read_links(write_file("source,target,date\na,b,2020-01-01\n"), columns={"time": ""})
    assert list_rows(network.links) == [("a", "b")]
