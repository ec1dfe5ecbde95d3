import html
import json
import os
import re
import shutil
import subprocess
from dataclasses import replace

import pytest

from pykeen_group.workflows.forecasting.report import page
from pykeen_group.workflows.forecasting.wording import format_probability
from support.forecasts import NETWORK, build_bridges, build_markup_authorships, get_forecast, run_quick_forecast

CHROMIUM_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
]
#: Searches as a reader would, at the width of a phone, and then replaces the page by what it found.
SEARCH_SCRIPT = """<script type="module">
document.documentElement.style.width = "360px";
const keepAlive = setInterval(() => {}, 1);
new MutationObserver(() => {
  clearInterval(keepAlive);
  const heading = document.querySelector("h1").textContent;
  const result = [heading, document.querySelectorAll(".partners li").length, document.images.length];
  document.body.textContent = JSON.stringify([...result, document.body.scrollWidth]);
}).observe(document.querySelector("main"), { childList: true });
const input = document.getElementById("search");
input.value = "IMG src";
input.dispatchEvent(new Event("input"));
input.form.requestSubmit();
</script>"""


def render_report(forecast, directory):
    forecast.write_report(directory / "report.html")
    return (directory / "report.html").read_text(encoding="utf-8")


def test_a_groups_report_has_every_part_and_loads_nothing(tmp_path):
    forecaster = get_forecast().forecaster
    result = forecaster.forecast(["I3", "I7"])
    source = render_report(forecaster.forecast(["I3", "I7"], include_known=True), tmp_path)
    text = html.unescape(source)
    assert re.findall("<h1>(.*)</h1>", text) == [NETWORK.group_names["I3"], NETWORK.group_names["I7"]]
    for expected in ("400 papers", "Likely new partners in 2022-2023", "Likeliest renewals", "Fading", "<svg"):
        assert expected in text
    assert forecaster.backtest.summary in text
    assert result.bridges["member"][0] in text
    for row in result.table.itertuples():
        assert re.search(
            f"{row.partner_name}</b>((?!</li>).)*<b>{format_probability(row.probability)}<", text, re.DOTALL
        )
    assert text.count('class="hit"') == forecaster.get_past_forecast(["I3", "I7"])["hit"].sum()
    assert not re.search(r"<script|<link|src=|href=|url\(|@import", source)


def test_a_former_member_is_in_the_table_but_not_in_the_diagram(tmp_path):
    bridges = build_bridges([(0, "Ann", "Ann", 2012, 2021, False)])
    source = render_report(replace(get_forecast().forecaster.forecast("I3"), bridges=bridges), tmp_path)
    assert "Has moved from here to there" in source
    assert "<svg" not in source


def test_labels_stay_text(tmp_path):
    source = render_report(run_quick_forecast(build_markup_authorships(), model="GTransL"), tmp_path)
    assert "<img" not in source
    assert source.count("</script>") == 2
    assert not re.search(r"[\x00\x07\x1b]", source)


def test_a_searchable_report_keeps_the_largest_groups_within_its_size(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(page, "_GROUPS_PER_CHUNK", 10)
    monkeypatch.setattr(page, "MAX_SEARCH_BYTES", 15_000)
    source = render_report(get_forecast("ResourceAllocation"), tmp_path)
    data = re.search('id="search-data">(.*?)</script>', source)[1]
    entries = json.loads(data)["entries"]
    assert len(data) < 15_100
    assert entries[0][2] == "I0"
    assert f"Search the {len(entries)} largest of" in source
    assert f"{len(entries)} largest" in caplog.text


@pytest.mark.skipif(shutil.which("chromium") is None, reason="chromium is not on PATH")
def test_a_reader_can_search_in_a_browser(tmp_path, monkeypatch):
    monkeypatch.setattr(page, "_GROUPS_PER_CHUNK", 3)
    source = render_report(run_quick_forecast(build_markup_authorships()), tmp_path)
    path = tmp_path / "search.html"
    path.write_text(source.replace("</body>", f"{SEARCH_SCRIPT}</body>"), encoding="utf-8")
    flags = [*CHROMIUM_FLAGS, f"--user-data-dir={tmp_path / 'profile'}", "--virtual-time-budget=60000", "--dump-dom"]
    process = subprocess.run(
        ["chromium", *flags, path.as_uri()], capture_output=True, text=True, timeout=120, check=True
    )
    result = json.loads(html.unescape(re.search("<body>(.*)</body>", process.stdout, re.DOTALL)[1]))
    assert result == ["</script><img src=x>", 5, 0, 360]


def test_the_backtest_is_said_to_ignore_the_filter(tmp_path):
    forecaster = get_forecast("ResourceAllocation").forecaster
    assert "without the filter" not in render_report(forecaster.forecast("I3"), tmp_path)
    source = render_report(forecaster.forecast("I3", where="type!=company"), tmp_path)
    assert source.count("without the filter") == 2
    assert "existing partners within the filter" in source


def test_named_existing_partners_are_not_counted_as_new(tmp_path):
    forecaster = get_forecast("ResourceAllocation").forecaster
    partners = forecaster.list_partnerships("I3")["partner"][:2]
    source = render_report(forecaster.forecast("I3", partner=partners), tmp_path)
    assert "expected number of links among the 2 below" in source


def test_every_bar_is_as_wide_as_its_probability(tmp_path):
    source = render_report(get_forecast("ResourceAllocation").forecaster.forecast("I3"), tmp_path)
    widths, percentages = zip(*re.findall(r'width:(\d+)%"></i></span><b>(\d+)%', source), strict=True)
    assert widths == percentages
