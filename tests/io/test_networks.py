import pytest

from pykeen_group import InputError
from pykeen_group.io import read_network
from support.networks import list_rows


def test_an_edge_list_needs_no_header_and_no_members(write_file):
    assert list_rows(read_network(write_file("# from to\na b\nb c\n")).links) == [("a", "b"), ("b", "c")]


def test_links_after_an_unrelated_file(write_file):
    write_file("Some notes on the data", "data/README.txt")
    path = write_file("source,target\na,b\n", "data/links.csv")
    assert list_rows(read_network(path.parent).links) == [("a", "b")]


def test_an_edge_list_does_not_replace_papers_with_unknown_headers(write_file):
    write_file("Id,Date,Org,Author\n1,2020,North,Lee\n", "data/papers.csv")
    path = write_file("1 2\n", "data/references.txt")
    with pytest.raises(InputError, match="no column 'paper'"):
        read_network(path.parent)
