import datetime

import pandas as pd
import pytest

from pykeen_group.io import read_authorships
from support.networks import list_authorships, list_rows

HEADER = "paper,year,author,institution\n"


def build_papers(year=2019, institution=("a", "b", "c")):
    return pd.DataFrame({"paper": ["p", "q", "r"], "year": year, "author": "x", "institution": institution})


def test_rows_are_distinct_and_sorted_whatever_their_order(write_file):
    lines = ["p2,2020,1,1\n", "p1,2019,nan,007\n", "p1,2019,NA,7\n", "p2,2020,1,1\n"]
    forward, backward = (
        read_authorships(write_file(HEADER + "".join(order)), keep_na=True) for order in (lines, lines[::-1])
    )
    pd.testing.assert_frame_equal(forward.authorships, backward.authorships)
    assert list_rows(forward.authorships.fillna("")) == [
        ("p1", 2019, "NA", "7", ""),
        ("p1", 2019, "nan", "007", ""),
        ("p2", 2020, "1", "1", ""),
    ]
    assert forward.authorships["year"].dtype == "int64"


def test_unusable_rows_are_counted_once_each(write_file):
    network = read_authorships(
        write_file(HEADER + "p,2019,a,A\n,2019,a,A\nq,,a,\nq,NA,b,A\np,2019,,\np,2019,b, \n,,,\n")
    )
    assert len(network.authorships) == 1
    assert network.skipped == {"no paper": 1, "no year": 2, "no institution": 2}
    assert network.skipped_examples["no paper"][0].endswith("table.csv, line 3")
    assert list_rows(network.papers) == [("p", None, 2)]


def test_no_usable_row_is_an_error_with_the_reasons(write_file):
    with pytest.raises(ValueError, match=r"no usable rows \(no institution: 1, as in .*table.csv, line 2\)"):
        read_authorships(write_file(HEADER + "p,2019,a,\n"))


@pytest.mark.parametrize(
    "year",
    [
        *["2019.0", "2019,0", "2019-03", "2019-03-31", "2019/3/1", "20190331", "2019-12-31T23:00:00-05:00"],
        *["31.03.2019", "3/31/2019 1:05 PM", "March 5, 2019", "5-Mar-2019", "Mar 2019", "1554000000", "1554000000123"],
        *[2019.0, datetime.date(2019, 3, 1), pd.Timestamp("2019-03-01", tz="UTC")],
    ],
)
def test_years_may_be_typed_in_many_ways(year):
    assert read_authorships(build_papers(year)).authorships["year"].tolist() == [2019] * 3


@pytest.mark.parametrize("year", ["soon", "2019.5", "2019-2020", "2019-13-01", "3/4/19", "19", "43538", "-1"])
def test_other_years_are_rejected_with_their_line(write_file, year):
    with pytest.raises(ValueError, match=f"table.csv, line 4: '{year}' is not a year"):
        read_authorships(write_file(f"{HEADER}p,2019,a,A\n\nq,{year},a,A\n"))


def test_a_paper_has_one_year(write_file):
    with pytest.raises(ValueError, match="line 3: the paper 'p' is dated 2020 here, but 2019 in line 2"):
        read_authorships(write_file(HEADER + "p,2019,a,A\np,2020,b,B\n"))


@pytest.mark.parametrize("key", ["Org", "institution", "group"])
def test_own_headers_apply_to_every_table(key):
    groups = pd.DataFrame({key: ["a"], "Name": ["Aalto"]})
    frame = build_papers(institution="ignored").assign(Org=["a", "b", "c"])
    network = read_authorships(frame, columns={"institution": "org"}, groups=groups)
    assert network.authorships["institution"].tolist() == ["a", "b", "c"]
    assert network.group_names == {"a": "Aalto"}


@pytest.mark.parametrize(
    ("columns", "message"),
    [({"venue": "Journal"}, "no column 'Journal'"), ({"institute": "Org"}, "Did you mean 'institution'")],
)
def test_mistaken_column_names_are_rejected(columns, message):
    with pytest.raises(ValueError, match=message):
        read_authorships(build_papers(), columns=columns)


def test_citations_and_topics_are_about_usable_papers():
    network = read_authorships(
        build_papers(),
        citations=pd.DataFrame({"citing": ["q", "q", "q", "q"], "cited": ["p", "p", "elsewhere", None]}),
        topics=pd.DataFrame({"paper": ["q", "p"], "topic": [12, 7]}),
    )
    assert list_rows(network.citations) == [("q", "p")]
    assert list_rows(network.topics) == [("p", "7"), ("q", "12")]
    assert network.skipped == {"citations: no cited": 1, "citations: paper without a usable authorship": 1}


def test_attributes_leave_out_identifiers(write_file):
    groups = write_file(",institution,name,ror,Country,parent,copy\n0,a,Aa,r1,NA,c,a\n0,b,,r2,NA,,b\n1,c,Cc,r3,FI,,c\n")
    network = read_authorships(build_papers(), groups=groups)
    assert network.group_names == {"a": "Aa", "c": "Cc"}
    assert list_rows(network.attributes) == [
        ("a", "country", "NA"),
        ("a", "parent", "c"),
        ("b", "country", "NA"),
        ("c", "country", "FI"),
    ]


@pytest.mark.parametrize(("names", "expected"), [(["Zoe", "Al", "Zoe"], "Zoe"), (["Zoe", "Al", None], "Al")])
def test_the_most_frequent_name_is_shown(names, expected):
    network = read_authorships(build_papers(), people=pd.DataFrame({"author": "x", "name": names}))
    assert network.member_names == {"x": expected}


def test_a_table_of_other_groups_is_rejected():
    with pytest.raises(ValueError, match="no institution here, such as 'I1', occurs in the network"):
        read_authorships(build_papers(), groups=pd.DataFrame({"institution": ["I1"], "name": ["Aalto"]}))


def test_vis(data_directory):
    vis = data_directory / "vis"
    network = read_authorships(vis / "authorships.csv.gz", groups=vis / "institutions.csv.gz")
    assert network.authorships["institution"].nunique() == 858
    assert network.skipped == {"no institution": 2218}
    assert set(network.attributes["attribute"]) == {"country", "type"}
    assert network.group_names["I97018004"] == "Stanford University"


def test_missing_value_markers_are_no_labels(write_file):
    network = read_authorships(write_file(HEADER + "p,2019,a,NA\np,2019,N/A,A\np,2019,b,NULL\np,2019,nan,B\n"))
    assert list_authorships(network) == [("p", 2019, None, "A"), ("p", 2019, None, "B")]
    assert network.skipped == {"no institution": 2}
    assert network.notes == {"rows without an author": 2}
    assert network.papers["author_count"].tolist() == [4]


def test_unrelated_rows_never_share_a_missing_or_rounded_paper(write_file):
    assert read_authorships(write_file(HEADER + "NA,2019,a,A\nNA,2019,b,B\np,2019,c,C\n")).skipped == {"no paper": 2}
    with pytest.raises(ValueError, match=r"line 2: the paper '8\.5E\+10' is a rounded number"):
        read_authorships(write_file(HEADER + "8.5E+10,2019,a,A\n"))


def test_unicode_form_and_spacing_make_no_difference():
    spellings = ["Caf\u00e9 Lab", "Cafe\u0301\u00a0Lab", "Caf\u00e9  Lab\u200b"]
    groups = pd.DataFrame({"institution": spellings[1:2], "name": ["CL"]})
    network = read_authorships(build_papers(institution=spellings), groups=groups)
    assert set(network.authorships["institution"]) == {"Café Lab"}
    assert network.group_names == {"Café Lab": "CL"}


def test_a_stray_future_year_is_skipped():
    network = read_authorships(build_papers([2019, 2020, 2999]))
    assert network.authorships["year"].tolist() == [2019, 2020]
    assert list(network.skipped_examples.values()) == [["DataFrame, row 3"]]


@pytest.mark.parametrize("years", [["98", "99", "00"], [99, 0, 1], [18, 19, 20], ["01", "02", "03"]])
def test_two_digit_years_are_ambiguous(years):
    with pytest.raises(ValueError, match="two-digit year or a numbered period"):
        read_authorships(build_papers(years))


@pytest.mark.parametrize("cells", [["a; b", "b; c", "d"], ["a|b", "c|d", "e"], ["a;b", "a", "b"]])
def test_lists_need_the_option(cells):
    with pytest.raises(ValueError, match=r"row 1: the institution .* looks like a list.*--list-separator"):
        read_authorships(build_papers(institution=cells))
    assert (
        read_authorships(build_papers(institution=cells), list_separator="").authorships["institution"].tolist()
        == cells
    )


@pytest.mark.parametrize(("name", "other_count"), [("Food; Health", 2), ("North; Oslo", 2), ("North, Oslo", 2)])
def test_a_name_with_a_separator_is_no_list(name, other_count):
    institutions = [name, "North", *map(str, range(other_count))]
    network = read_authorships(pd.DataFrame({"paper": "p", "year": 2020, "institution": institutions}))
    assert set(network.authorships["institution"]) == set(institutions)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["A; B"], "--list-separator ';'"),
        (["A|X", "B|Y"], r"--list-separator '\|'"),
        (["A, B", "B, C"], "--list-separator ','"),
        (["['A', 'B']"], "list literal"),
    ],
)
def test_a_few_lists_among_single_labels_are_rejected(cells, message):
    with pytest.raises(ValueError, match=message):
        read_authorships(pd.DataFrame({"paper": "p", "year": 2020, "institution": [*cells, "A", "B", "C"]}))


def test_lists_assign_authors_only_where_that_is_certain(write_file):
    path = write_file(HEADER + "p,2019,a; b,A; B\nq,2019,a,A; B;\nr,2019,a; b,A; A\n")
    network = read_authorships(path, list_separator=";")
    assert [(paper, author, group) for paper, _, author, group in list_authorships(network)] == [
        *[("p", None, "A"), ("p", None, "B"), ("q", "a", "A"), ("q", "a", "B"), ("r", "a", "A"), ("r", "b", "A")]
    ]
    assert network.papers["author_count"].tolist() == [2, 1, 2]


def test_institution_columns_are_joined_without_people(write_file):
    path = write_file("Grant,Start,Lead,Partners,Title\ng1,2020-05-01,A,B|C,Bees\ng2,2021-05-01,B,,\n")
    columns = {"paper": "Grant", "year": "Start", "institution": ["Lead", "Partners"]}
    network = read_authorships(path, columns=columns, list_separator="|")
    assert list_authorships(network) == [*(("g1", 2020, None, group) for group in "ABC"), ("g2", 2021, None, "B")]
    assert list_rows(network.papers) == [("g1", "Bees", None), ("g2", None, None)]
    assert not network.skipped


def test_a_directory_is_one_network_without_its_other_files(write_file, tmp_path):
    write_file(HEADER + "p,2019,a,A\nq,2020,b,B\n", "first.csv")
    write_file(HEADER + "q,2020,b,B\nr,2021,c,C\n", "more/second.csv.gz")
    write_file("Exported in May", "README.txt")
    write_file(b"\0\1", ".DS_Store")
    network = read_authorships(tmp_path)
    assert network.authorships["paper"].tolist() == ["p", "q", "r"]
    assert network.skipped == {"unreadable file": 1}
    with pytest.raises(ValueError, match=r"README\.txt, line 1: no column"):
        read_authorships([tmp_path / "first.csv", tmp_path / "README.txt"])


def test_numeric_columns_are_features_only_on_request():
    groups = pd.DataFrame({"institution": ["a", "b", "c"], "Works_Count": [5, 5, None], "country": "FI"})
    network = read_authorships(build_papers(), groups=groups)
    assert set(network.attributes["attribute"]) == {"country"}
    assert set(network.group_metadata["attribute"]) == {"country", "works count"}
    network = read_authorships(build_papers(), groups=groups, features=["works_count"])
    assert set(network.attributes["attribute"]) == {"country", "works count"}
    with pytest.raises(ValueError, match="Did you mean 'works count'"):
        read_authorships(build_papers(), groups=groups, features=["work_count"])


def test_horizon2020_needs_only_columns(data_directory):
    columns = {"paper": "project", "year": "start_date", "institution": "organisation"}
    network = read_authorships(data_directory / "horizon2020" / "participations.csv.gz", columns=columns)
    assert len(network.papers) == 31_445
