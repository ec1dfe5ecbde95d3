import zipfile

import openpyxl
import pytest

from pykeen_group.errors import LimitError
from pykeen_group.io import cells, limits, read_authorships

HEADER = "paper,year,institution\n"
ROWS = HEADER + "p,2020,A\n" * 20_000


@pytest.mark.parametrize(
    ("limit", "name", "text", "message"),
    [
        ("MAX_LINE_LENGTH", "a.csv", HEADER + "x" * 2000, "line 2: the line exceeds"),
        ("MAX_RECORD_LENGTH", "a.json", '{"authorships": "' + "x" * 2000 + '"}', "line 1: a JSON record exceeds"),
        ("MAX_STRING_LENGTH", "a.json", '{"authorships": "' + "x" * 300_000 + '"}', "line 1: a JSON string exceeds"),
        ("MAX_LABEL_LENGTH", "a.csv", HEADER + "p,2020," + "x" * 2000, r"The institution 'x{60}\.\.\.' exceeds"),
        ("MAX_UNCHECKED_SIZE", "a.csv.gz", ROWS, "decompressed size exceeds"),
        ("MAX_ROW_COUNT", "a.csv", ROWS, "exceeds the limit of 1,000 rows"),
        ("MAX_WORKBOOK_SIZE", "a.xls", ROWS, "the workbook exceeds"),
    ],
    ids=lambda value: value[:18],
)
def test_input_above_a_limit_is_rejected(write_file, monkeypatch, limit, name, text, message):
    monkeypatch.setattr(limits, limit, 1000)
    monkeypatch.setattr(cells, "_BATCH_ROW_COUNT", 500)
    with pytest.raises(LimitError, match=message):
        read_authorships(write_file(text, name))


def test_a_zip_archive_is_checked_before_it_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNCHECKED_SIZE", 1000)
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", ROWS)
    with pytest.raises(LimitError, match="decompressed size exceeds"):
        read_authorships(tmp_path / "a.zip")


def test_a_distant_cell_counts_only_if_it_has_a_value(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["paper", "year", "institution"])
    workbook.active.append(["p", 2020, "North"])
    workbook.active["XFD1048576"].number_format = "0.0"
    workbook.save(tmp_path / "formatted.xlsx")
    workbook.active["XFD1048576"] = 1
    workbook.save(tmp_path / "stray.xlsx")
    assert len(read_authorships(tmp_path / "formatted.xlsx").authorships) == 1
    with pytest.raises(LimitError, match="row 1,048,576 and column XFD"):
        read_authorships(tmp_path / "stray.xlsx")
