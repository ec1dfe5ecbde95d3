import pandas as pd
import pytest

from pykeen_group import InputError
from pykeen_group.io import read_authorships, read_links
from support.networks import list_rows

PAPERS = pd.DataFrame({"paper": list("pqrs"), "year": 2020, "institution": ["I1", "I2", "MIT", "mit"]})
GROUPS = pd.DataFrame({"institution": ["I1", "I2"], "name": ["Aalto", "TKK"], "country": ["FI", "SE"]})


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("tkk\taalto\n", ["I1", "I1", "MIT", "mit"]),
        ("mit\tMIT\n", ["I1", "I2", "MIT", "MIT"]),
        ("I2\tTech\nmit\ttkk\ntkk\tTech\n", ["I1", "Tech", "Tech", "Tech"]),
        ("aalto\t\nI2\nunknown\tx\n", ["MIT", "mit"]),
    ],
    ids=["display names", "case", "chain", "drop"],
)
def test_aliases_match_labels_and_names(write_file, rows, expected):
    network = read_authorships(PAPERS, groups=GROUPS, aliases=write_file("label\treplace by\n" + rows))
    assert network.authorships["institution"].tolist() == expected
    assert len(network.papers) == len(expected)


def test_a_merged_group_keeps_its_own_name_and_attributes(write_file):
    network = read_authorships(PAPERS, groups=GROUPS, aliases=write_file("label\treplace by\ntkk\taalto\n"))
    assert network.group_names == {"I1": "Aalto"}
    assert list_rows(network.group_metadata) == [("I1", "country", "FI")]


def test_merging_the_ends_of_a_link_removes_it(write_file):
    links = pd.DataFrame({"source": ["a", "c"], "target": ["b", "d"]})
    network = read_links(links, aliases=write_file("label\treplace by\nb\ta\nd\ta\n"))
    assert list_rows(network.links) == [("a", "c")]


@pytest.mark.parametrize(
    ("rows", "message"),
    [("a\tb\nb\ta\n", "cycle"), ("a\tb\nA\tc\n", "line 3: .* two replacements"), ("i1\ni2\nmit\n", "no usable row")],
)
def test_contradictory_aliases_are_rejected(write_file, rows, message):
    with pytest.raises(InputError, match=message):
        read_authorships(PAPERS, aliases=write_file("label\treplace by\n" + rows))
