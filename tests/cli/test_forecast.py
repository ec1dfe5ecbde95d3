import re
from pathlib import Path

import pandas as pd
import pytest

from support.commands import run_command
from support.forecasts import NETWORK, ROWS, build_authorships, build_markup_authorships, list_links

QUICK = "--model ResourceAllocation"


@pytest.fixture(autouse=True)
def _write_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ROWS.to_csv("papers.csv", index=False)
    groups = NETWORK.group_metadata.pivot(index="group", columns="attribute", values="value")
    groups.assign(name=pd.Series(NETWORK.group_names)).to_csv("groups.csv")
    pd.DataFrame({"member": range(6), "group": list("aabbcd")}).to_csv("members.csv", index=False)
    pd.DataFrame({"source": [0, 2, 4], "target": [2, 4, 5]}).to_csv("links.csv", index=False)


@pytest.mark.parametrize("model", ["GTransL", "RecentPopularity"])
def test_a_group_is_printed_by_name_and_every_file_is_written(model):
    outputs = "--out f.csv --plot f.png --report f.html"
    text = run_command(f"forecast papers.csv --groups groups.csv --for I3 --horizon 3 --model {model} {outputs}").stdout
    table = pd.read_csv("f.csv")
    assert text.startswith(NETWORK.group_names["I3"])
    assert table["partner_name"][0] in text
    assert not re.search(r"\bI\d+\b|score", text)
    for expected in ("Backtest on 2019-2021: ", "Top 10 forecast for 2019-2021: ", "papers at the time"):
        assert expected in text
    assert ("reasons:" in text) == ("reasons" in table) == (model == "GTransL")
    assert Path("f.png").read_bytes().startswith(b"\x89PNG")
    assert "Likely new partners in 2022-2024" in Path("f.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("model", ["GTransL", "RecentPopularity"])
def test_a_saved_forecast_takes_every_query(model):
    text = run_command(f"forecast papers.csv --groups groups.csv --model {model} --save m --out all.csv").stdout
    assert "precision@10" in text
    run_command("forecast --from m --for I3 --for I7 --out two.csv")
    expected = pd.read_csv("all.csv").query("group in ['I3', 'I7']").reset_index(drop=True)
    pd.testing.assert_frame_equal(pd.read_csv("two.csv"), expected)
    text = run_command("forecast --from m --for I0 --include-known --where type=company --out known.csv").stdout
    assert "joint papers" in text
    assert "new partners without the filter came true" in text
    assert set(pd.read_csv("known.csv")["partner_type"]) == {"company"}
    text = run_command("forecast --from m --for I0 --partner I9").stdout
    assert NETWORK.group_names["I9"] in text
    assert "rank is among new partners" in text


def test_dormant_partners_are_printed_with_the_known_ones_and_without_a_rank():
    text = run_command(f"forecast papers.csv {QUICK} --for I0 --include-known").stdout
    assert re.search(r"Fading partners.*:\n\npartner +probability +joint papers", text)


def test_a_table_of_links_has_no_joint_papers():
    list_links(ROWS)[["group", "partner", "year"]].to_csv("dated.csv", header=["source", "target", "year"], index=False)
    text = run_command(f"forecast dated.csv {QUICK} --for I0 --include-known").stdout
    assert "joint links" in text
    assert "paper" not in text


def test_until_and_max_authors_take_effect():
    result = run_command(f"forecast papers.csv {QUICK} --until 2018 --max-authors 3")
    assert "in 2019-2020" in result.stdout
    assert result.stderr.count("more than 3 authors") == 1


def test_own_papers_are_said_to_show_no_new_partners():
    build_authorships((year, "Home", f"Partner {year % 3}") for year in range(2015, 2022)).to_csv(
        "own.csv", index=False
    )
    text = run_command("forecast own.csv --report f.html").stdout
    for output in (text, Path("f.html").read_text(encoding="utf-8")):
        assert "cannot show new partners" in output
        assert "Likely renewals in 2022-2023" in output


@pytest.mark.parametrize("query", ["", "--for =1+1 --include-known"])
def test_labels_stay_text(query):
    build_markup_authorships().to_csv("markup.csv", index=False)
    text = run_command(f"forecast markup.csv {query} --out f.csv").output
    assert r"A\x1b[2J" in text
    assert not re.search(r"[\x00\x07\x1b]", text)
    assert "'=1+1" in pd.read_csv("f.csv")["group"].tolist()


@pytest.mark.parametrize(("flag", "expected"), [("", ["d"]), ("--directed", ["a", "d"])])
def test_links_between_members(flag, expected):
    run_command(f"forecast links.csv --members members.csv {flag} --for b {QUICK} --out f.csv --report f.html")
    assert sorted(pd.read_csv("f.csv")["partner"]) == expected


def test_the_simulated_forecast_replaces_a_real_one_only_with_overwrite():
    run_command(f"forecast papers.csv {QUICK} --save m")
    assert "--overwrite" in run_command(f"forecast {QUICK} --save m", exit_code=1).stderr
    assert "simulated" in run_command(f"forecast {QUICK} --save m --overwrite").stderr
    assert "simulated" in run_command("forecast --from m --for I0 --report f.html").stdout
    assert "simulated" in Path("f.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "exit_code", "message"),
    [
        ("links.csv --members members.csv --for bb", 1, "Did you mean 'b'"),
        ("links.csv --members members.csv --device nowhere", 1, "device"),
        ("papers.csv --where type=company", 1, "--groups"),
        ("papers.csv --partner I1", 1, "--for"),
        ("papers.csv --for I0 --partner I1 --top 10", 2, "takes no '--top'"),
        ("papers.csv --overwrite", 2, "applies to --save"),
        ("papers.csv --plot f.png", 2, "one --for"),
        ("papers.csv --for I0 --for I1 --plot f.png", 2, "one --for"),
        ("papers.csv --out f.doc", 2, "must end in"),
        ("--groups groups.csv", 2, "TABLE"),
        ("--from m --horizon 2", 2, "takes no '--horizon'"),
        ("--from m --until 2020", 2, "takes no '--until'"),
        ("papers.csv --from m", 2, "takes no"),
        ("--from m", 1, "is missing"),
        ("--save .", 1, "holds other files"),
    ],
)
def test_errors_are_one_line(arguments, exit_code, message):
    assert message in run_command(f"forecast {arguments}", exit_code=exit_code).stderr.splitlines()[-1]
