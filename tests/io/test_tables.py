import gzip
import zipfile

import openpyxl
import pandas as pd
import pytest

from pykeen_group import InputError
from pykeen_group.io import InputPath, Schema, cells, read_single_table

COLUMNS = ["member", "group"]
ROWS = [["007", "Zürich, ETH"], ["NA", "1e5"]]
CLEAN = 'member,group\n007,"Zürich, ETH"\nNA,1e5\n'


def read_table(source, required, optional=(), **kwargs):
    return read_single_table(source, Schema(required, optional, **kwargs))


def read_rows(*args, **kwargs):
    return read_table(*args, **kwargs).rows.to_numpy().tolist()


def write_workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, content in sheets.items():
        sheet = book.create_sheet(title)
        for row in content:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(CLEAN, id="clean"),
        pytest.param(CLEAN.encode("cp1252"), id="cp1252"),
        pytest.param(CLEAN.encode("utf-16"), id="utf-16"),
        pytest.param('member,group\n007,"Zürich, ETH",\nNA,1e5,\n', id="trailing delimiter"),
        pytest.param('member group\n007  "Zürich, ETH"\nNA 1e5\n', id="spaces"),
        pytest.param("\ufeff" + CLEAN.replace("\n", "\r\n"), id="windows"),
        pytest.param(CLEAN.replace("\n", "\r"), id="old mac"),
        pytest.param("sep=;\nmember;group\n007;Zürich, ETH\nNA;1e5", id="semicolons"),
        pytest.param("member\tgroup\n007\tZürich, ETH\nNA\t1e5\n", id="tabs"),
        pytest.param('"Staff, 2020, draft\n\n' + CLEAN, id="title"),
        pytest.param(' Member , GROUP\n007 , "Zürich, ETH"\nNA, 1e5 \n', id="case and spaces"),
        pytest.param(',group,member\n0,"Zürich, ETH",007\n1,1e5,NA\n', id="index"),
        pytest.param('\nmember,group\n\n007,"Zürich, ETH"\n,\n  \nNA,1e5\n,,,\n', id="blank rows"),
        pytest.param('member,group\n007,"Zürich, ETH"\n\ufeffmember,group\nNA,1e5\n', id="joined files"),
    ],
)
@pytest.mark.parametrize("name", ["table.csv", "table.txt.gz"])
def test_saved_forms_give_the_clean_result(write_file, text, name):
    assert read_rows(write_file(text, name), COLUMNS) == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("member,group\na,b\nc\n", "line 3: expected 2 cells as in line 1, but found 1"),
        ('Title\nmember,group\n"a\nb",c\nLee, Ann,d\n', "line 5: expected 2 cells as in line 2, but found 3"),
        ('member,group\na,"b\nc,d\n', "line 2: a quote is not closed"),
        ('member,group\na,"b\nc,"d"\n', "line 2: a quote is not closed"),
        ("member,group,Group\na,b,c\n", "line 1: the column 'Group' occurs twice"),
        ("Title\nmember;team\na;b\n", "line 2: no column 'group'; the columns found are 'member', 'team'.*columns="),
        ("a,b\nmember,group\nc,d\n", "line 2: this looks like a header, but line 1 above it is a complete row"),
        ("member,group\na,b\ngroup,member\nb,c\n", "line 3: this header has another column order"),
        ("member,group\na,b\nc,d\nLee, Ann,\n", "line 4: expected 2 cells"),
    ],
)
def test_broken_text_is_rejected_with_its_line(write_file, content, message):
    with pytest.raises(ValueError, match=f"table.csv, {message}"):
        read_table(write_file(content), COLUMNS)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("a.csv.gz", "corrupt or truncated"),
        ("a.parquet", "not a readable Parquet"),
        ("a.xlsx", "not a readable workbook"),
        ("a.xls", "not a readable workbook"),
        ("a.zip", "the zip archive is corrupt"),
    ],
)
def test_broken_binary_files_are_rejected(tmp_path, name, message):
    (tmp_path / name).write_bytes(gzip.compress(CLEAN.encode())[:-10])
    with pytest.raises(ValueError, match=f"{name}: {message}"):
        read_table(tmp_path / name, COLUMNS)


def test_missing_file(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent\.csv: no such file"):
        read_table(tmp_path / "absent.csv", COLUMNS)


def test_rows_keep_their_order_and_lines_across_batches(write_file, monkeypatch):
    monkeypatch.setattr(cells, "_BATCH_ROW_COUNT", 2)
    table = read_table(write_file("member,group\nc,x\n\nb,x\nb,x\na,x\n"), COLUMNS)
    assert table.rows["member"].to_dict() == {2: "c", 4: "b", 5: "b", 6: "a"}


def test_a_long_cell_in_another_column(write_file):
    assert read_rows(write_file(f"member,group,notes\na,b,{'x' * 200_000}\n"), COLUMNS) == [["a", "b"]]


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        ([12.0, None, 0.5], ["12", "", "0.5"]),
        (pd.array([2**62 + 1, None, 3], dtype="Int64"), [str(2**62 + 1), "", "3"]),
        (pd.Categorical([12.0, None, 3.0]), ["12", "", "3"]),
        (pd.Categorical(["nan", None, " a "]), ["nan", "", "a"]),
        (pd.array([7, "007", 12.0], dtype=object), ["7", "007", "12"]),
        ([None, None, None], ["", "", ""]),
    ],
)
def test_frame_labels_become_text(column, expected):
    frame = pd.DataFrame({"member": column, "group": "g"}, index=[5, 5, 1])
    assert read_table(frame, COLUMNS).rows["member"].fillna("").tolist() == expected


@pytest.mark.parametrize(("cell", "cause"), [(2.0**62, "lost its last digits"), (["a", "b"], "one value in a cell")])
def test_cells_that_are_not_labels_are_rejected(cell, cause):
    with pytest.raises(ValueError, match=f"DataFrame: the member column .*{cause}"):
        read_table(pd.DataFrame({"member": [cell], "group": "g"}), COLUMNS)


def test_parquet_keeps_long_integers_and_a_named_index(tmp_path):
    frame = pd.DataFrame({"member": ["a", "b"], "group": pd.array([2**62 + 1, None], dtype="Int64")})
    frame.set_index("member").to_parquet(tmp_path / "a.parquet")
    table = read_table(tmp_path / "a.parquet", COLUMNS)
    assert table.rows.fillna("").to_numpy().tolist() == [["a", str(2**62 + 1)], ["b", ""]]


def test_the_sheet_with_the_columns_is_read(tmp_path):
    data = [[], ["Staff"], [None, "Member", "Group"], *([None, *row] for row in ROWS), [], [None, 12, 3.0]]
    table = read_table(write_workbook(tmp_path / "a.xlsx", Notes=[["About", "this"]], Data=data), COLUMNS)
    assert table.rows.to_numpy().tolist() == [*ROWS, ["12", "3"]]
    assert table.rows.index.tolist() == [4, 5, 7]


def test_two_fitting_sheets_are_ambiguous(tmp_path):
    with pytest.raises(ValueError, match=r"Both .*'Old' and .*'New' have the columns"):
        read_table(write_workbook(tmp_path / "a.xlsx", Old=[COLUMNS, *ROWS], New=[COLUMNS, *ROWS]), COLUMNS)


def test_rows_under_a_merged_cell_have_its_value(tmp_path):
    path = write_workbook(tmp_path / "a.xlsx", Data=[["Staff"], COLUMNS, ["a", "red"], ["b", None], ["c", None]])
    book = openpyxl.load_workbook(path)
    book["Data"].merge_cells("A1:B1")
    book["Data"].merge_cells("B3:B4")
    book.save(path)
    assert read_table(path, COLUMNS).rows["group"].fillna("").tolist() == ["red", "red", ""]


def test_a_zip_archive_with_one_table(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("data/table.csv", CLEAN)
        archive.writestr("__MACOSX/data/._table.csv", b"\0\5")
    assert read_rows(tmp_path / "a.zip", COLUMNS) == ROWS


def test_the_encoding_is_detected_after_a_long_ascii_start(write_file):
    path = write_file(("member,group\n" + f"a,{'x' * 1000}\n" * 300 + "b,Zürich\n").encode("cp1252"))
    assert read_rows(path, COLUMNS)[-1] == ["b", "Zürich"]


def test_options_override_detection(write_file):
    path = write_file("member:group\na:Łódź\n".encode("cp1250"), "table.xls")
    assert read_rows(InputPath(path, format="csv", delimiter=":", encoding="cp1250"), COLUMNS) == [["a", "Łódź"]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"format": "exel"}, "Did you mean 'excel'"),
        ({"format": "scopus"}, "holds papers"),
        ({"format": "parquet", "delimiter": ","}, "--delimiter does not apply"),
        ({"delimiter": ";;"}, "one character"),
        ({"encoding": "latin-99"}, "Unknown encoding"),
        ({"encoding": "ascii"}, "not ascii text.*--encoding"),
    ],
)
def test_invalid_options_are_rejected(write_file, options, message):
    with pytest.raises(InputError, match=message):
        read_table(InputPath(write_file(CLEAN), **options), COLUMNS)


@pytest.mark.parametrize(("name", "encoding"), [("清华大学", "gbk"), ("東京大学", "shift_jis")])
def test_another_script_is_not_read_as_cp1252(write_file, name, encoding):
    with pytest.raises(InputError, match="--encoding"):
        read_table(write_file(("name\n" + f"{name}\n" * 20).encode(encoding)), ["name"])


def test_a_header_with_thousands_of_columns(write_file):
    header = "".join(f"column {index}," for index in range(5_000))
    table = read_table(write_file(f"{header}name\n{',' * 5_000}North\n"), ["name"])
    assert table.rows["name"].tolist() == ["North"]


def test_an_opendocument_spreadsheet(tmp_path):
    rows = "".join(
        f'<table:table-row><table:table-cell office:value-type="string"><text:p>{text}</text:p></table:table-cell>'
        "</table:table-row>"
        for text in ("name", "North")
    )
    with zipfile.ZipFile(tmp_path / "table.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="Sheet">{rows}</table:table>')
    assert read_table(tmp_path / "table.ods", ["name"]).rows["name"].tolist() == ["North"]
