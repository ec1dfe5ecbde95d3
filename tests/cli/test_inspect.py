import pytest

from support.commands import run_command
from support.programs import run_interpreter

PAPERS = """paper,year,author,institution
p1,2020,a1,North University
p1,2020,a2,=South
p2,2021,a1,North University
p2,2021,a3,NORTH UNIVERSITY
p2,2021,a4,NA
"""


@pytest.fixture(autouse=True)
def write_papers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "papers.csv").write_text(PAPERS)


def test_inspect_shows_what_was_understood():
    output = run_command("inspect papers.csv").output
    assert "Read 2 papers (2020-2021), 3 institutions, 3 authors from comma-separated text." in output
    assert "Skipped, no institution: 1\n  papers.csv, line 6" in output
    assert "Likely duplicates: 1" in output


def test_suggested_aliases_and_the_table_can_be_read_back(tmp_path):
    run_command("inspect papers.csv --out-aliases aliases.txt")
    assert "2 institutions" in run_command("inspect papers.csv --aliases aliases.txt --out first.csv").output
    run_command("inspect first.csv --out second.csv")
    text = (tmp_path / "second.csv").read_text()
    assert text == (tmp_path / "first.csv").read_text()
    assert text.startswith("paper,year,author,institution\np1,2020,a1,North University\np1,2020,a2,'=South\n")


def test_links_between_groups_need_no_option(tmp_path):
    (tmp_path / "links.csv").write_text("source,target,year\nNorth,South,2020\n")
    assert "Read 1 link (2020), 2 groups from" in run_command("inspect links.csv").output
    assert "--keep-na applies to papers" in run_command("inspect links.csv --keep-na", exit_code=1).output


def test_repeated_columns_are_joined(tmp_path):
    (tmp_path / "grants.txt").write_text("id\tyear\tLead\tOthers\ng\t2020\tA\tB/C\n")
    options = (
        "--column paper=id --column institution=Lead --column institution=Others --list-separator / --delimiter tab"
    )
    assert "3 institutions from" in run_command(f"inspect grants.txt {options}").output


@pytest.mark.parametrize(
    ("name", "text", "option"), [("graph.nt", "<a> <r> <b> .\n", ""), ("graph.tsv", "a\tr\tb\n", "--triples")]
)
def test_triples(tmp_path, name, text, option):
    (tmp_path / name).write_text(text)
    assert "(2 entities, 1 relation)" in run_command(f"inspect {name} {option} --out out.csv").output
    assert (tmp_path / "out.csv").read_text() == "head,relation,tail\na,r,b\n"


def test_inspect_imports_no_torch():
    code = (
        "import sys; from pykeen_group.cli import main;"
        "main(['inspect', 'papers.csv', '--out', 'out.csv'], standalone_mode=False);"
        "assert not {'torch', 'pykeen'} & sys.modules.keys()"
    )
    run_interpreter(code)
