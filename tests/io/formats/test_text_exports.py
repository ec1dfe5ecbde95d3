import csv
import io

import pandas as pd
import pytest

from pykeen_group import InputError
from pykeen_group.io import read_authorships
from support.networks import list_authorships, list_rows

NORTH = "North University"
SOUTH = "South Institute of Technology"
NORTH_ADDRESS = f"{NORTH}, Oslo, Norway"
PHYSICS_ADDRESS = f"Department of Physics, {NORTH_ADDRESS}"
SOUTH_ADDRESS = f"{SOUTH}, Lyon, France"
SCOPUS = {
    "Author(s) ID": "1; 2; 3",
    "Title": "Bees",
    "Year": "2020",
    "Source title": "Hive",
    "DOI": "10.1/BEES",
    "Affiliations": f"{NORTH_ADDRESS}; {PHYSICS_ADDRESS}; {SOUTH_ADDRESS}",
    "Authors with affiliations": f"Lee A., {PHYSICS_ADDRESS}, {SOUTH_ADDRESS}; Ray B., {NORTH_ADDRESS}; Wu C.",
    "Link": "https://example.org/record?eid=2-s2.0-1&x=1",
    "Source": "Scopus",
    "EID": "2-s2.0-1",
}
WOS = {
    "PT": "J",
    "AF": "Lee, Ann; Ray, Bo; Wu, Cy",
    "TI": '"Bees',
    "SO": "Hive",
    "C1": f"[Lee, Ann; Ray, Bo] {NORTH_ADDRESS}; [Lee, Ann] {SOUTH_ADDRESS}",
    "PY": "2020",
    "UT": "WOS:1",
}
WOS_TEXT = f"""\ufeffFN Clarivate Analytics Web of Science
VR 1.0
PT J
AF Lee, Ann
   Ray, Bo
   Wu, Cy
TI "Bees
SO Hive
C1 [Lee, Ann; Ray, Bo] North
   University, Oslo, Norway.
   [Lee, Ann] {SOUTH_ADDRESS}.
DI 10.1/bees
PY 2020
UT WOS:1
ER

EF"""
WOS_EXCEL_HEADERS = ["Publication Type", "Author Full Names", "Article Title", "Source Title", "Addresses"]
DIMENSIONS = {
    "Publication ID": "pub.1",
    "Title": "Bees",
    "Source title": "Hive",
    "PubYear": 2020,
    "Authors (Raw Affiliation)": f"Lee, Ann ({NORTH_ADDRESS}; {SOUTH_ADDRESS}); Ray, Bo ({NORTH_ADDRESS}); Wu, Cy ()",
    "Authors Affiliations": f"Lee, Ann ({NORTH}; {SOUTH}); Ray, Bo ({NORTH}); Wu, Cy ()",
}
PUBMED = f"""
PMID- 1
DP  - 2020 Mar-Apr
TI  - Bees
FAU - Lee, Ann
AU  - Lee A
AD  - Department of Physics, North
      University, Oslo, Norway. Electronic address: lee@example.org.
AD  - {SOUTH_ADDRESS}.
FAU - Ray, Bo
AU  - Ray B
AD  - {NORTH_ADDRESS}.
FAU - Wu, Cy
AU  - Wu C
CN  - The Bee Consortium
AD  - West University, Cork, Ireland.
JT  - Hive
"""


def format_csv(*records, extra_rows=()):
    text = io.StringIO()
    csv.writer(text).writerows([records[0], *(record.values() for record in records), *extra_rows])
    return text.getvalue()


def assert_has_paper(network, first_author="Lee, Ann", second_author="Ray, Bo"):
    expected = [(first_author, NORTH), (first_author, SOUTH), (second_author, NORTH)]
    assert [row[1:] for row in list_rows(network.authorships)] == [(2020, *pair, "Hive") for pair in expected]
    assert network.papers["author_count"].tolist() == [3]
    assert network.papers["title"].item().endswith("Bees")
    assert list_rows(network.attributes) == [(NORTH, "country", "NO"), (SOUTH, "country", "FR")]
    assert network.skipped == {"no institution": 1}


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {
            "Author(s) ID": "1;2;3;",
            "Authors with affiliations": f"Lee, A., {PHYSICS_ADDRESS}, {SOUTH_ADDRESS}; Ray, B., {NORTH_ADDRESS}; Wu",
        },
        {"Authors with affiliations": f"Lee A. ({PHYSICS_ADDRESS}; {SOUTH_ADDRESS}); Ray B. ({NORTH_ADDRESS}); Wu C."},
    ],
    ids=["current", "before 2023", "parentheses"],
)
def test_scopus(write_file, fields):
    network = read_authorships(write_file(format_csv(SCOPUS | fields)))
    assert_has_paper(network, "1", "2")
    assert network.member_names["2"].startswith("Ray")


def test_a_scopus_row_may_have_an_extra_cell_but_not_lack_one(write_file):
    cells = list((SCOPUS | {"Link": "eid=2-s2.0-2"}).values())
    text = format_csv(SCOPUS, extra_rows=[[*cells[:-2], "Funding text", "Scopus", "2-s2.0-2"], cells[:4]])
    network = read_authorships(write_file(text + '"A "stray" quote",x\n'))
    assert network.papers["paper"].tolist() == ["2-s2.0-1", "2-s2.0-2"]
    assert [location[-6:] for location in network.skipped_examples["malformed record"]] == ["line 4", "line 5"]


def test_scopus_authors_that_do_not_align_are_not_guessed(write_file):
    network = read_authorships(write_file(format_csv(SCOPUS | {"Author(s) ID": "1; 2"})))
    assert list_authorships(network) == [("2-s2.0-1", 2020, None, NORTH), ("2-s2.0-1", 2020, None, SOUTH)]


@pytest.mark.parametrize(
    "content",
    [
        WOS_TEXT,
        WOS_TEXT.replace("\n", "\r\n"),
        ("\t".join(WOS) + "\n" + "\t".join(WOS.values()) + "\t\n").encode("utf-16"),
    ],
    ids=["text", "crlf", "tabs"],
)
def test_web_of_science(write_file, content):
    assert_has_paper(read_authorships(write_file(content, "savedrecs.txt")))


def test_web_of_science_excel(tmp_path):
    headers = [*WOS_EXCEL_HEADERS, "Publication Year", "UT (Unique WOS ID)"]
    pd.DataFrame([WOS.values()], columns=headers).to_excel(tmp_path / "savedrecs.xlsx", index=False)
    assert_has_paper(read_authorships(tmp_path / "savedrecs.xlsx"))


def test_old_web_of_science_records_have_no_people():
    network = read_authorships(pd.DataFrame([WOS | {"C1": f"{NORTH_ADDRESS}; {SOUTH_ADDRESS}"}]))
    assert list_authorships(network) == [("WOS:1", 2020, None, NORTH), ("WOS:1", 2020, None, SOUTH)]


def test_web_of_science_citations_and_a_truncated_record(write_file):
    citing = f"PT J\nC1 {NORTH_ADDRESS}.\nCR Lee A, 2020, HIVE, DOI 10.1/BEES\nPY 2021\nUT WOS:2\nER\nPT J\nUT WOS:3\n"
    network = read_authorships(write_file(f"{WOS_TEXT}\n{citing}", "savedrecs.txt"))
    assert list_rows(network.citations) == [("WOS:2", "WOS:1")]
    assert network.skipped["malformed record"] == 1


def test_dimensions(write_file):
    assert_has_paper(read_authorships(write_file('"About the data: exported in May, 2024"\n' + format_csv(DIMENSIONS))))


def test_dimensions_parentheses_nest():
    record = DIMENSIONS | {"Authors Affiliations": "Lee, Ann (Annie) (Acme (Norway); Bee Lab)"}
    assert [row[2:] for row in list_authorships(read_authorships(pd.DataFrame([record])))] == [
        ("Lee, Ann (Annie)", "Acme (Norway)"),
        ("Lee, Ann (Annie)", "Bee Lab"),
    ]


def test_pubmed(write_file):
    assert_has_paper(read_authorships(write_file(PUBMED, "pubmed-set.txt")))


@pytest.mark.parametrize(
    ("addresses", "expected"),
    [(f"{NORTH_ADDRESS}; {SOUTH_ADDRESS}", [NORTH, SOUTH]), (f"Department of Surgery; {NORTH}; Oslo, Norway", [NORTH])],
)
def test_pubmed_semicolons_separate_only_complete_addresses(write_file, addresses, expected):
    network = read_authorships(write_file(f"PMID- 1\nDP  - 2020\nFAU - Lee, Ann\nAD  - {addresses}.\n", "set.txt"))
    assert network.authorships["institution"].tolist() == expected


def test_the_openalex_website_pairs_no_authors_with_institutions(write_file):
    record = {
        "id": "https://openalex.org/W1",
        "publication_year": 2020,
        "authorships.author.id": "A1|A2",
        "authorships.institutions.id": "https://openalex.org/I1|https://openalex.org/I2",
        "authorships.institutions.display_name": "North|South",
    }
    network = read_authorships(write_file(format_csv(record)))
    assert list_authorships(network) == [("W1", 2020, None, "I1"), ("W1", 2020, None, "I2")]
    assert network.group_names == {"I1": "North", "I2": "South"}


def test_overlapping_batches_and_databases_count_a_paper_once(write_file):
    paths = [
        write_file(format_csv(SCOPUS), "1.csv"),
        write_file(format_csv(SCOPUS), "2.csv"),
        write_file(WOS_TEXT, "3.txt"),
    ]
    network = read_authorships(paths)
    assert_has_paper(network, "1", "2")
    assert network.notes == {"duplicate records": 2}


@pytest.mark.parametrize(
    "text",
    [
        "NCT Number,Sponsor,Collaborators,Start Date\n1,A,B|C,2020-03\n",
        'rcn;startDate;coordinator;participants\n1;2020-03-01;A;"B;C"\n',
        "#,Lens ID,Publication Year,Applicants\n7,1,2020,A;;B;;C\n",
    ],
)
def test_projects_need_no_options(write_file, text):
    assert list_authorships(read_authorships(write_file(text))) == [("1", 2020, None, group) for group in "ABC"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Lens ID,Publication Year,Author/s\n1,2020,Ann\n", "this Lens scholarly export has no affiliations"),
        ("Author(s) ID,Year,EID\n1,2020,2-s2.0-1\n", "this Scopus export has no affiliations.*'Affiliations' selected"),
        ("PMID,Title,Citation,First Author\n1,Bees,Hive,Lee\n", "this PubMed export has no affiliations"),
        ("TY  - JOUR\nTI  - Bees\nER  -\n", "RIS, BibTeX"),
    ],
)
def test_a_useless_export_gets_one_line(write_file, text, message):
    with pytest.raises(InputError, match=message):
        read_authorships(write_file(text, "export.txt"))


@pytest.mark.parametrize(
    ("name", "paper_count"),
    [
        ("aminer-dblp-v13.json", 21),
        ("openalex-website.csv.gz", 7),
        ("openalex-works-page.json", 36),
        ("scopus-2019.csv.gz", 49),
        ("scopus-current.csv.gz", 8),
        ("wos-plain.txt.gz", 50),
        ("wos-tab-utf16.txt.gz", 50),
    ],
)
def test_real_exports(data_directory, name, paper_count):
    network = read_authorships(data_directory / "exports" / name)
    assert len(network.papers) == paper_count
    assert "malformed record" not in network.skipped


def test_an_unclosed_quote_skips_only_its_record(write_file):
    lines = ["NCT Number,Start Date,Sponsor,Collaborators", 'N1,2020,"A', "N2,2020,A,B", 'N3,2020,"A",B', "N4,2020"]
    network = read_authorships(write_file("\n".join(lines)))
    assert network.papers["paper"].tolist() == ["N2", "N3"]
    assert [text.rpartition(", ")[2] for text in network.skipped_examples["malformed record"]] == ["line 2", "line 5"]


def test_a_short_row_leaves_the_stray_quotes_of_other_rows_alone(write_file):
    lines = ["\t".join(WOS), "\t".join(WOS.values()), 'J\tLee, Ann\tOn "bees"']
    network = read_authorships(write_file("\n".join(lines)))
    assert network.papers["title"].tolist() == ['"Bees']
    assert network.skipped["malformed record"] == 1


def test_an_html_entity_does_not_end_a_scopus_address(write_file):
    record = {key: value.replace("North", "North A&amp;M") for key, value in SCOPUS.items()}
    network = read_authorships(write_file(format_csv(record)))
    assert set(network.authorships["institution"]) == {"North A&M University", SOUTH}


@pytest.mark.parametrize(("year", "expected"), [("1997", {NORTH, SOUTH}), ("1998", {NORTH})])
def test_web_of_science_lists_the_reprint_address_apart_before_1998(year, expected):
    record = {**WOS, "PY": year, "C1": NORTH_ADDRESS, "RP": f"Ray, B (corresponding author), {SOUTH_ADDRESS}."}
    assert set(read_authorships(pd.DataFrame([record])).authorships["institution"]) == expected


@pytest.mark.parametrize(
    "text",
    [
        f"PMID- 1\nDP  - 2014\nFAU - Lee, Ann\nAD  - 1] {NORTH_ADDRESS} [2] {SOUTH_ADDRESS}.\n",
        f"NCT Number,Sponsor/Collaborators,Start Date\nN1,{NORTH}|{SOUTH},March 2016\n",
        "Publication ID,PubYear,Authors Affiliations,Research Organizations - standardized\n"
        f"pub.1,2020,Lee (),{NORTH}; {SOUTH}\n",
    ],
    ids=["pubmed", "clinicaltrials", "dimensions"],
)
def test_other_layouts(write_file, text):
    assert set(read_authorships(write_file(text)).authorships["institution"]) == {NORTH, SOUTH}


def test_the_openalex_website_with_institution_objects():
    objects = [{"id": "I1", "display_name": "King's", "country_code": "GB"}, {"id": "I2", "type": None}]
    record = {"id": "W1", "publication_year": 2020, "authorships.institutions": "||".join(map(repr, objects))}
    network = read_authorships(pd.DataFrame([record]))
    assert network.authorships["institution"].tolist() == ["I1", "I2"]
    assert list_rows(network.attributes) == [("I1", "country", "GB")]


@pytest.mark.parametrize(("listed_count", "expected"), [(99, 99), (100, 101)])
def test_the_openalex_website_truncates_authors_and_does_not_align_countries(listed_count, expected):
    record = {
        "id": "W1",
        "publication_year": 2020,
        "authorships.author.id": "|".join(f"A{index}" for index in range(listed_count)),
        "authorships.institutions.id": "I1|I2",
        "authorships.countries": "DE|GB",
    }
    network = read_authorships(pd.DataFrame([record]))
    assert network.papers["author_count"].tolist() == [expected]
    assert network.attributes is None
