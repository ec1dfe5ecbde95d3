import pandas as pd
import pytest

from pykeen_group import InputError
from pykeen_group.io import InputPath
from pykeen_group.io.splits import find_split_files
from pykeen_group.io.triples import read_triples
from support.networks import list_rows

CHAIN = "".join(f"e{index}\tr{index % 2}\te{index + 1}\n" for index in range(30))


@pytest.mark.parametrize(
    "text",
    [
        "a, b, c\tr\t007\nhead\topposite\ttail\n",
        "a, b, c\tr\t007\t\nhead\topposite\ttail\t\n",
        '\n"a, b, c",r,007\nhead,opposite,tail\n',
        "Tail;Relation;Head\n007;r;a, b, c\ntail;opposite;head\n",
        'entity1,entity2,rel\n"a, b, c",007,r\nhead,tail,opposite\n',
        '# comment\n"a, b, c" r 007\nhead opposite tail\n',
    ],
)
def test_the_header_is_optional(write_file, text):
    rows = read_triples(write_file(text)).rows[["head", "relation", "tail"]]
    assert list_rows(rows) == [("a, b, c", "r", "007"), ("head", "opposite", "tail")]


def test_a_fourth_column_is_the_label(write_file):
    assert list_rows(read_triples(write_file("NA\tr\tb\t-1\n")).rows) == [("NA", "r", "b", "-1")]


def test_stray_quotes_in_tab_separated_text_are_kept(write_file):
    rows = [('"Open', "by", "a"), ("b", "size", '7"'), ('"Both"', "is", "c")]
    assert list_rows(read_triples(write_file("".join("\t".join(row) + "\n" for row in rows))).rows) == rows


def test_other_columns_keep_their_headers(write_file):
    table = read_triples(write_file("head,relation,tail,Source_ID\na,r,b,1\n"), keep_others=True)
    assert list(table.rows) == ["head", "relation", "tail", "Source_ID"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("head,relation,end\na,r,b\n", "line 1: no column 'tail'"),
        ("Ann Lee,Bo Ray\n", "line 1: no column 'head'"),
        ("a,r,b\nc,,d\ne,r,f\n", "line 2: the relation is empty"),
        ("Lee, A.;knows;Ray, B.\n", "both ',' and ';' could be the delimiter.*--delimiter"),
        ("source,relation,target,subject\na,r,b,c\n", "both 'source' and 'subject' could be the head"),
        ("a\tr\tb\nhead\trelation\ttail\nc\tr\td\n", "line 2: this looks like a header"),
        ("a\tb\tlikes\nb\tc\tlikes\nc\ta\tlikes\n", "the column order seems to be head, tail, relation"),
        ("Person\tVerb\tThing\n" + CHAIN, "line 1: 'Person', 'Verb', 'Thing' looks like a header"),
    ],
    ids=range(8),
)
def test_ambiguous_files_are_rejected(write_file, text, message):
    with pytest.raises(InputError, match=message):
        read_triples(write_file(text))


def test_numbers_select_the_columns_of_a_file_without_a_header(write_file):
    table = read_triples(write_file("a\tb\tlikes\n"), {"head": "1", "relation": "3", "tail": "2"})
    assert list_rows(table.rows) == [("a", "likes", "b")]


def test_a_frame_without_the_headers_is_read_in_order():
    assert list_rows(read_triples(pd.DataFrame([("a", "r", 7)])).rows) == [("a", "r", "7")]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("graph.nt", '\ufeff<e:a> <e:p> <e:b> .\n<e:b> <e:p> "B b"@en .\n'),
        ("graph.tsv", '<e:a>\t<e:p>\t<e:b> .\n<e:b>\t<e:p>\t"B b"\t.\n'),
        ("graph.ttl.gz", '@prefix x: <e:> .\nx:a x:p x:b .\nx:b x:p "B b" .\n'),
    ],
)
def test_rdf(write_file, name, text):
    assert list_rows(read_triples(write_file(text, name)).rows) == [("e:a", "e:p", "e:b"), ("e:b", "e:p", "B b")]


def test_anonymous_nodes_have_reproducible_labels(write_file):
    path = write_file("<e:a> <e:p> [ <e:q> <e:b> ] .", "graph.ttl")
    assert list_rows(read_triples(path).rows) == list_rows(read_triples(path).rows)


def test_invalid_rdf_is_rejected_with_its_line(write_file):
    with pytest.raises(InputError, match=r"graph\.nt, line 2: not valid"):
        read_triples(write_file("<e:a> <e:p> <e:b> .\n<e:a> oops\n", "graph.nt"))


def test_a_split_may_have_dev_and_passes_on_its_options(write_file, tmp_path):
    for name in ("train.txt", "dev.txt", "test.tsv.gz", "test_negatives.txt", "train2id.txt"):
        write_file("a:r:b\n", name)
    parts = find_split_files(InputPath(tmp_path, delimiter=":"))
    assert [part.triples.path.name for part in parts] == ["train.txt", "dev.txt", "test.tsv.gz"]
    assert list_rows(read_triples(parts[2].negatives).rows) == [("a", "r", "b")]
    write_file("a:r:b\n", "valid.txt")
    with pytest.raises(InputError, match=r"both dev\.txt and valid\.txt"):
        find_split_files(tmp_path)


@pytest.mark.parametrize(
    "text", ['<a>\t<r>\t"b"@en.\n<b>\t<r>\t<a>.\n', "a\tr\tb .\nb\tr\ta .\n", "a  r  b \nb r a\n", "a r b\nb r a \n"]
)
def test_the_end_of_a_line_is_not_part_of_the_tail(write_file, text):
    assert read_triples(write_file(text, "triples.txt")).rows["tail"].tolist() == ["b", "a"]
