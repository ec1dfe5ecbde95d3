import re

import numpy as np
import pandas as pd
import pytest

from pykeen_group import InputError, read_links, simulate_collaboration
from pykeen_group.workflows.forecasting import partner_backtest, sampling
from pykeen_group.workflows.forecasting.rankers import HEURISTICS
from support.forecasts import (
    NETWORK,
    ROWS,
    build_authorships,
    get_forecast,
    list_links,
    mark_linked,
    replace_rows,
    run_quick_forecast,
)

EARLIER = ROWS.query("year <= 2019")
LATER = ROWS.query("year > 2019")


def forecast_from_earlier_years(model):
    table = run_quick_forecast(replace_rows(EARLIER), model=model).table
    return table.assign(hit=mark_linked(table, LATER))


def test_the_backtest_is_a_forecast_from_the_earlier_years():
    forecaster = get_forecast().forecaster
    table = forecast_from_earlier_years("GTransL")
    precisions = {model: forecast_from_earlier_years(model)["hit"].mean() for model in HEURISTICS}
    summary = forecaster.backtest.summary
    assert re.findall(r"[\d.]+%", summary) == [f"{table['hit'].mean():.2%}", f"{max(precisions.values()):.2%}"]
    descriptions = partner_backtest._HEURISTIC_DESCRIPTIONS
    assert descriptions.keys() == precisions.keys()
    assert summary.endswith(f"which {descriptions[max(precisions, key=precisions.get)]}.")

    columns = ["group", "partner", "rank", "hit"]
    expected = table.query("group == 'I3'")[columns].reset_index(drop=True)
    pd.testing.assert_frame_equal(forecaster.get_past_forecast("I3")[columns], expected)

    sizes = EARLIER.groupby("institution")["paper"].nunique().sort_values(ascending=False, kind="stable")
    is_large = table["group"].isin(sizes.index[:10])
    by_size = forecaster.backtest.by_size
    assert by_size["precision"].tolist() == pytest.approx(
        [table["hit"][is_large].mean(), table["hit"][~is_large].mean()]
    )
    assert by_size["min_size"].tolist() == [sizes.iloc[9], sizes.min()]


def test_a_sample_estimates_the_precision_and_does_not_depend_on_the_query(monkeypatch):
    exact = get_forecast("ResourceAllocation").forecaster.backtest
    monkeypatch.setattr(sampling, "NUM_LARGEST_GROUPS", 10)
    monkeypatch.setattr(sampling, "_MAX_PAIR_GROUPS", 20)
    monkeypatch.setattr(partner_backtest, "MIN_RANDOM_GROUPS", 20)
    monkeypatch.setattr(partner_backtest, "_MAX_HEURISTIC_PAIRS", 0)
    first = run_quick_forecast(NETWORK).forecaster
    assert "estimated from 30 of" in first.backtest.summary
    assert first.backtest.by_size["precision"][0] == exact.by_size["precision"][0]
    unsampled_id = np.setdiff1d(exact.past_partners["group"], first.backtest.past_partners["group"])[0]
    label = first.catalog.labels[unsampled_id]
    second = run_quick_forecast(NETWORK, group=label).forecaster
    assert len(second.get_past_forecast(label)) == 10
    assert second.backtest.new == first.backtest.new
    assert sampling.sample_groups(first.catalog.sizes, 20).sum() == pytest.approx(len(first.catalog.sizes))


@pytest.mark.parametrize("horizon", [1, 3])
def test_probabilities_sum_to_the_links_that_follow(horizon):
    rows = simulate_collaboration(num_researchers=1500, num_institutions=120, num_papers=2500).authorships
    table = run_quick_forecast(rows, until=2018, top=200, horizon=horizon, include_known=True).table
    table["linked"] = mark_linked(table, rows[rows["year"].between(2019, 2018 + horizon)])
    sums = table.groupby("known")[["probability", "linked"]].sum()
    np.testing.assert_allclose(sums["probability"], sums["linked"], rtol=0.25)
    assert table["probability"].between(0, 1, inclusive="neither").all()


def test_probabilities_are_strictly_monotone_in_the_score():
    table = get_forecast().forecaster.forecast(top=50, include_known=True).table
    for _, rows in table.drop_duplicates(["known", "score"]).sort_values("score").groupby("known"):
        assert (rows["probability"].diff().dropna() > 0).all()


@pytest.mark.parametrize("model", ["GTransL", "CommonNeighbors", "TransA"])
@pytest.mark.parametrize("years", [(2020, 2020), (2020, 2021), (2019, 2021)])
def test_a_short_history_gives_ranks_without_probabilities(model, years):
    result = run_quick_forecast(build_authorships([(years[0], "A", "B"), (years[1], "B", "C")]), model=model)
    assert result.table[["group", "partner"]].to_numpy().tolist() == [["A", "C"], ["C", "A"]]
    assert result.table["probability"].isna().all()
    assert "too little history" in result.forecaster.backtest.summary


def test_the_summary_names_the_model_that_ran():
    assert "TransE's top 10" in get_forecast("transe").forecaster.backtest.summary


@pytest.mark.parametrize("directed", [False, True])
def test_undated_links_are_backtested_on_held_out_ones(directed):
    links = list_links(ROWS)[["group", "partner"]].set_axis(["source", "target"], axis=1).drop_duplicates()
    labels = links["source"].unique()
    members = pd.DataFrame({"member": labels, "group": "group " + labels})
    network = read_links(links.sample(300, random_state=0), members, directed=directed)
    result = run_quick_forecast(network, top=50, include_known=True)
    assert "held-out fifth" in result.forecaster.backtest.summary
    assert ((result.table["probability"] == 1) == result.table["known"]).all()
    assert "joint_papers" not in result.table
    with pytest.raises(InputError, match="needs dated links"):
        run_quick_forecast(network, horizon=3)
