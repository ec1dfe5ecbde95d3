import json
import tracemalloc

import pandas as pd
import pytest

from pykeen_group import InputError
from pykeen_group.io import read_authorships
from pykeen_group.io.files import list_files
from pykeen_group.io.formats import json_stream
from support.networks import list_authorships, list_rows

URL = "https://openalex.org/"
AALTO = {"id": f"{URL}I1", "display_name": "Aalto", "country_code": "FI", "type": "education"}
ANN = {"id": f"{URL}A1", "display_name": "Ann"}
WORKS = [
    {
        "id": f"{URL}W2",
        "title": "Bees",
        "publication_year": 2020,
        "primary_location": {"source": {"id": f"{URL}S1", "display_name": "Hive"}},
        "authorships": [
            {"author": ANN, "institutions": [AALTO, {"id": f"{URL}I2"}]},
            {"author": {"id": f"{URL}A2"}, "institutions": []},
            {"author": {"id": f"{URL}A9999999999"}, "institutions": [{"id": f"{URL}I3"}]},
        ],
        "referenced_works": [f"{URL}W1", f"{URL}W9"],
        "topics": [{"id": f"{URL}T1", "display_name": "Pollen"}],
    },
    {"id": f"{URL}W1", "publication_year": 2019, "authorships": [{"author": ANN, "institutions": [AALTO]}]},
    {"id": f"{URL}W3", "publication_year": None, "authorships": []},
]
LINES = "".join(json.dumps(work) + "\n" for work in WORKS)
AMINER = r"""[
  {"_id": "p1", "year" : NumberInt(2011), "venue": {"raw": "KDD", "type": NumberInt(0)},
   "authors": [{"_id": "a1", "name": "Ann \": NumberInt(1)\\", "org": "North University", "orgid": "o1"},
               {"name": "Bo"}],
   "fos": ["NumberInt(7)"], "n_citation": NumberInt(-1), "references": ["p2"]},
  {"_id": "p2", "year": NumberInt(2010),
   "authors": [{"_id": "a2", "orgs": ["Dept of Physics, North University", "South Institute"]}]},
  {"_id": "p3", "year": NumberInt(0), "authors": [{"_id": "a2", "org": "ETH"}]}
]"""


def assert_has_works(network):
    assert list_rows(network.authorships) == [
        ("W1", 2019, "A1", "I1", None),
        ("W2", 2020, "A1", "I1", "Hive"),
        ("W2", 2020, "A1", "I2", "Hive"),
        ("W2", 2020, None, "I3", "Hive"),
    ]
    assert list_rows(network.papers) == [("W1", None, 1), ("W2", "Bees", 3)]
    assert list_rows(network.citations) == [("W2", "W1")]
    assert list_rows(network.topics) == [("W2", "Pollen")]
    assert list_rows(network.attributes) == [("I1", "country", "FI"), ("I1", "type", "education")]
    assert network.group_names == {"I1": "Aalto"}
    assert network.member_names == {"A1": "Ann"}
    assert network.skipped == {"no year": 1, "no institution": 1}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("page.json", json.dumps({"meta": {}, "results": WORKS})),
        ("pages.jsonl", "\n".join(json.dumps({"results": page}) for page in (WORKS[:1], WORKS[1:]))),
        ("pyalex.json", json.dumps([WORKS[:1], WORKS[1:]])),
        ("array.json.gz", "\ufeff" + json.dumps(WORKS[::-1], indent=1)),
        ("part_000.gz", LINES),
        ("pandas.csv", pd.DataFrame(WORKS).to_csv()),
    ],
    ids=lambda value: value[:11],
)
def test_openalex_files(write_file, name, text):
    assert_has_works(read_authorships(write_file(text, name)))


@pytest.mark.parametrize("source", [WORKS, [WORKS[:1], WORKS[1:]], {"results": WORKS}, pd.DataFrame(WORKS)])
def test_openalex_in_memory(source):
    assert_has_works(read_authorships(source))


def test_openalex_parquet(tmp_path):
    pd.DataFrame(WORKS).to_parquet(tmp_path / "part_0000.parquet")
    assert_has_works(read_authorships(tmp_path))


def test_a_directory_with_a_file_per_work_and_a_repeated_one(write_file, tmp_path):
    for index, work in enumerate([*WORKS, WORKS[1]]):
        write_file(json.dumps(work, indent=2), f"{index}.json")
    network = read_authorships(tmp_path)
    assert_has_works(network)
    assert network.notes["duplicate records"] == 1


@pytest.mark.parametrize(("fields", "expected"), [({"authors_count": 2900}, 2900), ({}, 101)])
def test_a_truncated_work_has_its_true_author_count(fields, expected):
    work = {**WORKS[1], "authorships": WORKS[1]["authorships"] * 100, "is_authors_truncated": True, **fields}
    assert read_authorships([work]).papers["author_count"].tolist() == [expected]


def test_later_years_give_metadata_but_no_features():
    later = {**WORKS[1], "id": "W4", "publication_year": 2021}
    first = {**WORKS[1], "authorships": [{"author": ANN, "institutions": [{"id": f"{URL}I1"}]}]}
    network = read_authorships([first, later])
    assert network.attributes is None
    assert ("I1", "country", "FI") in list_rows(network.group_metadata)


def test_a_table_of_groups_overrides_the_export():
    groups = pd.DataFrame({"Org": ["I1", "I2"], "name": ["Otaniemi", None], "country": "EU"})
    network = read_authorships(WORKS, groups=groups, columns={"institution": "Org"})
    assert list_rows(network.attributes) == [
        ("I1", "country", "EU"),
        ("I1", "type", "education"),
        ("I2", "country", "EU"),
    ]
    assert network.group_names == {"I1": "Otaniemi"}


@pytest.mark.parametrize("block_length", [1, 7, 1000])
def test_aminer_v13_at_any_block_boundary(write_file, monkeypatch, block_length):
    monkeypatch.setattr(json_stream, "_BLOCK_LENGTH", block_length)
    network = read_authorships(write_file(AMINER, "dblp.json"))
    assert list_authorships(network) == [
        ("p1", 2011, "a1", "o1"),
        ("p2", 2010, "a2", "South Institute"),
        ("p2", 2010, "a2", "o1"),
    ]
    assert list_rows(network.citations) == [("p1", "p2")]
    assert list_rows(network.topics) == [("p1", "NumberInt(7)")]
    assert network.member_names == {"a1": 'Ann ": NumberInt(1)\\'}
    assert network.skipped == {"no year": 1, "no institution": 1}


@pytest.mark.parametrize("venue", ["KDD", {"raw": "KDD", "id": 7}])
def test_other_aminer_versions(write_file, venue):
    paper = {"id": 1, "year": 2011, "venue": venue, "authors": [{"id": 5, "org": "ETH"}], "fos": [{"name": "Graphs"}]}
    network = read_authorships(write_file(f"[\n{json.dumps(paper)}\n,{json.dumps(paper | {'id': 2})}\n]", "dblp.txt"))
    assert list_rows(network.authorships) == [("1", 2011, "5", "ETH", "KDD"), ("2", 2011, "5", "ETH", "KDD")]
    assert list_rows(network.topics) == [("1", "Graphs"), ("2", "Graphs")]


def test_an_array_on_one_line_is_streamed(write_file):
    path = write_file(json.dumps([{**WORKS[1], "abstract": "x" * 20_000}] * 500), "works.json")
    tracemalloc.start()
    try:
        record_count = sum(1 for _ in json_stream.read_json_records(next(list_files(path))))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert record_count == 500
    assert peak < path.stat().st_size / 5


@pytest.mark.parametrize(
    ("record", "reason"),
    [
        ('{"id": "W8", "authorships": [', "malformed record"),
        ('{"id": "W8", "publication_year": 20x9}', "malformed record"),
        ('{"id": "W8", "publication_year": 2019, "authorships": ["Ann"]}', "malformed record"),
        ('{"error": "Invalid query"}', "malformed record"),
        ("Too many requests", "malformed record"),
        (json.dumps({**WORKS[1], "id": "W8", "publication_year": 2999}), "year after"),
    ],
    ids=range(6),
)
@pytest.mark.parametrize("line_number", [1, 4])
def test_one_bad_record_is_skipped_and_named(write_file, record, reason, line_number):
    lines = LINES.splitlines()
    lines.insert(line_number - 1, record)
    network = read_authorships(write_file("\n".join(lines), "works.jsonl"))
    assert len(network.authorships) == 4
    [location] = next(examples for name, examples in network.skipped_examples.items() if name.startswith(reason))
    assert f"works.jsonl, line {line_number}" in location


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (AMINER.removesuffix("\n]"), "line 8: the JSON is invalid or truncated"),
        (json.dumps({"results": WORKS})[:-50], "the JSON is invalid"),
        ('{"id": "1", "year": 2011, "authors": ["Ann"]}', "no usable rows .*from v11 on"),
    ],
    ids=range(3),
)
def test_unusable_files_are_rejected(write_file, text, message):
    with pytest.raises(InputError, match=message):
        read_authorships(write_file(text, "works.json"))


def test_a_frame_from_parquet_has_arrays_for_lists(tmp_path):
    authorship = {"author": {"id": "A1"}, "institutions": [{"id": "I1"}, {"id": "I2"}]}
    pd.DataFrame([{"id": "W1", "publication_year": 2020, "authorships": [authorship] * 2}]).to_parquet(tmp_path / "w")
    assert read_authorships(pd.read_parquet(tmp_path / "w")).authorships["institution"].tolist() == ["I1", "I2"]
