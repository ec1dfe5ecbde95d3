import csv
import io
import json

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pykeen_group import InputError
from pykeen_group.io import read_authorships
from pykeen_group.io.files import InputPath
from pykeen_group.io.normalization import normalize_label
from pykeen_group.io.triples import TRIPLE, read_triples
from pykeen_group.io.writers import write_csv
from support.networks import list_rows

SEEDED = settings(derandomize=True, max_examples=40, deadline=None, database=None)
SYNTAX = " \t\n,;|\"'#\\"


def build_labels(alphabet):
    return st.text(alphabet, min_size=1, max_size=8).map(str.strip).filter(bool)


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("round_trips")


@SEEDED
@given(
    data=st.data(),
    delimiter=st.sampled_from("\t,;|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    line_ending=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_labels_survive_any_dialect(directory, data, delimiter, quoting, line_ending, encoding):
    letters = "aB07éü" if encoding == "cp1252" else "aB07éüŁ北😀"
    # An apostrophe before a tab is the writer's escape, which the next test covers.
    labels = build_labels(SYNTAX + letters).filter(lambda label: "'\t" not in label)
    rows = data.draw(st.lists(st.tuples(labels, labels, labels), min_size=1, max_size=5))
    text = io.StringIO(newline="")
    csv.writer(text, delimiter=delimiter, quoting=quoting, lineterminator=line_ending).writerows([TRIPLE, *rows])
    (directory / "triples.txt").write_bytes(text.getvalue().encode(encoding))
    path = directory / "triples.txt"
    try:
        table = read_triples(path)
    except InputError as error:  # a few random letters may be implausible as cp1252, which has no signature
        if encoding != "cp1252" or "--encoding" not in str(error):
            raise
        table = read_triples(InputPath(path, encoding=encoding))
    assert list_rows(table.rows) == rows


@SEEDED
@given(labels=st.lists(build_labels("''=+-@a1,"), min_size=1, max_size=5))
def test_escaped_formulas_are_read_back(directory, labels):
    write_csv(pd.DataFrame({"head": labels, "relation": "r", "tail": "'t Hooft"}), directory / "out.csv")
    assert list_rows(read_triples(directory / "out.csv").rows) == [(label, "r", "'t Hooft") for label in labels]


@SEEDED
@given(names=st.lists(build_labels(SYNTAX + "[]{}:é北"), min_size=1, max_size=4), indent=st.sampled_from([None, 1]))
def test_names_survive_json(directory, names, indent):
    institutions = [{"id": f"I{index}", "display_name": name} for index, name in enumerate(names)]
    works = [{"id": "W1", "publication_year": 2020, "authorships": [{"institutions": institutions}]}]
    (directory / "works.json").write_text(json.dumps(works, indent=indent, ensure_ascii=False), encoding="utf-8")
    assert list(read_authorships(directory / "works.json").group_names.values()) == list(map(normalize_label, names))
