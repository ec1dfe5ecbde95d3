import numpy as np
import pandas as pd
import pytest

from pykeen_group import InputError
from pykeen_group.workflows.forecasting.history import LinkHistory
from support.forecasts import ROWS, build_authorships, get_forecast, list_links, run_quick_forecast

OWN_PAPERS = build_authorships(
    [
        *((year, "Home", "Steady") for year in range(2012, 2022)),
        *((year, "Home", "Former", "Other") for year in range(2012, 2016)),
        *((year, "Home") for year in range(2016, 2022)),
    ]
)


def test_features_agree_with_their_definition():
    rng = np.random.default_rng(0)
    links = pd.DataFrame(rng.integers([0, 0, 2010], [5, 5, 2020], (40, 3)), columns=["head", "tail", "year"])
    history = LinkHistory(links)
    past = links.query("year <= 2016").assign(weight=lambda rows: np.exp((rows["year"] - 2016) / 3))
    expected = []
    for head, tail in history.pairs:
        rows = past[(past["head"] == head) & (past["tail"] == tail)]
        years = rows["year"].tolist() or [2016]
        activity = [sum(past["weight"][past[end] == group].sum() for end in ("head", "tail")) for group in (head, tail)]
        counts = [rows["weight"].sum() or 1, 2016 - max(years), max(years) - min(years), *np.sort(activity) / 2]
        expected.append([1, *np.log1p(counts)])
    expected = np.array(expected)
    expected[:, 4:] -= expected[history.table["first_year"] <= 2016, 4:].mean(axis=0)
    np.testing.assert_allclose(history.compute_features(2016), expected)


def test_partnerships_have_their_true_history():
    table = get_forecast("ResourceAllocation").forecaster.list_partnerships().set_index(["group", "partner"])
    years = list_links(ROWS).groupby(["group", "partner"])["year"]
    expected = years.agg(joint_papers="size", first_year="min", last_year="max")
    pd.testing.assert_frame_equal(table[expected.columns].sort_index(), expected, check_dtype=False)
    assert (table["dormant"] == table.eval("joint_papers > 1 and 2011 < last_year < 2020 and probability < 0.5")).all()
    assert table["probability"].nunique() > len(table) / 4


def test_known_and_new_partners_are_ranked_together_by_probability():
    forecaster = get_forecast("ResourceAllocation").forecaster
    table = forecaster.forecast(top=50, include_known=True).table
    assert table.groupby("group")["probability"].is_monotonic_decreasing.all()
    assert (table["rank"] == table.groupby("group").cumcount() + 1).all()
    assert ((table["joint_papers"] > 0) == table["known"]).all()
    expected = table.query("rank <= 4").reset_index(drop=True)
    pd.testing.assert_frame_equal(forecaster.forecast(top=4, include_known=True).table, expected)


def test_without_probabilities_known_partners_come_first():
    rows = build_authorships([(2020, "A", "B"), (2021, "A", "C"), (2021, "B", "D")])
    table = run_quick_forecast(rows, group="A", include_known=True).table
    assert table[["partner", "known"]].to_numpy().tolist() == [["C", True], ["B", True], ["D", False]]


def test_one_groups_own_papers_rank_its_renewals():
    result = run_quick_forecast(OWN_PAPERS)
    table = result.table
    assert table[["group", "partner", "dormant"]].to_numpy().tolist() == [
        ["Home", "Steady", False],
        ["Home", "Former", True],
        ["Home", "Other", True],
    ]
    assert table["probability"][0] > 0.6 > 0.3 > table["probability"][1]
    assert "1 of the 3 likeliest renewals" in result.forecaster.backtest.summary
    assert result.forecaster.forecast("Former").table["partner"].tolist() == ["Home"]
    with pytest.raises(InputError, match="own papers"):
        result.forecaster.forecast("Former", partner="Steady")


def test_own_papers_of_one_year_have_no_probabilities():
    result = run_quick_forecast(OWN_PAPERS.assign(year=2020))
    assert result.table["partner"][0] == "Steady"
    assert result.table["probability"].isna().all()
    assert "too little history" in result.forecaster.backtest.summary


@pytest.mark.parametrize(
    "papers",
    [[(2020, *"ABCDE")] * 5 + [(2020, "E", "F")], [(2020, "A")] * 10 + [(2020, "B", "C")]],
    ids=["consortium", "no partners"],
)
def test_a_frequent_group_alone_does_not_make_own_papers(papers):
    assert "known" not in run_quick_forecast(build_authorships(papers)).table
