import pandas as pd
import pytest

from pykeen_group import compare, simulate_collaboration
from support.commands import run_command


@pytest.fixture
def rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return simulate_collaboration(num_researchers=90, num_institutions=25, num_papers=120).authorships


def test_the_table_and_the_plot_are_written(rows, tmp_path):
    rows.rename(columns={"institution": "Org"}).to_csv("papers.csv", index=False)
    result = run_command(
        "compare papers.csv --column institution=Org --models transa,GTransA --seeds 1 --out t.csv --plot t.png"
    )
    assert "Training until 2017, validation until 2019, testing until 2021" in result.stdout
    assert "GTransA's filtered mean rank against TransA's" in result.stdout
    assert len(pd.read_csv("t.csv")) == 8
    assert (tmp_path / "t.png").read_bytes().startswith(b"\x89PNG")


def test_several_files_give_the_split_first_and_the_verdict_last(rows):
    rows = rows[(rows.institution != "I1") | (rows.year >= 2019)]
    rows[rows.year < 2015].to_csv("early.csv", index=False)
    rows[rows.year >= 2015].to_csv("late.csv", index=False)
    result = run_command(
        "compare early.csv late.csv --until 2019 --max-authors 4 --models CommonNeighbors --models RecentPopularity"
    )
    expected = compare(rows, until=2019, max_authors=4, models="CommonNeighbors,RecentPopularity", progress=False)
    lines = result.stdout.splitlines()
    assert "Not scored" in lines[0]
    assert [lines[0], lines[-1]] == [expected.describe_split(), expected.describe_verdict()]
