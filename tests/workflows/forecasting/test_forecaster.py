from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pykeen_group import Forecaster, GTransL, InputError, read_authorships, save
from pykeen_group.workflows.forecasting import ranking, tables
from support.forecasts import (
    NETWORK,
    ROWS,
    build_authorships,
    get_forecast,
    mark_linked,
    replace_rows,
    run_quick_forecast,
)

SAVED = Path(__file__).parents[2] / "saved"
SMALL_ROWS = build_authorships([(2020, "007", "=A1"), (2020, "=A1", "a"), (2020, "a", "b", "=A1"), (2020, "7")])
SMALL_GROUPS = pd.DataFrame(
    {
        "institution": ["007", "a", "b", "7", "=A1"],
        "name": ["Bond Collège", "Twin", "Twin", "Seven", "Formula"],
        "country": ["GB", "DE", "FR", None, "GB"],
        "type": ["education", "company", "company", "facility", "education"],
    }
)


@pytest.fixture(scope="module")
def forecaster():
    return run_quick_forecast(read_authorships(SMALL_ROWS, groups=SMALL_GROUPS), model="CommonNeighbors").forecaster


def test_new_partners_are_listed_whatever_their_score_and_ties_go_by_label(forecaster):
    table = forecaster.forecast(top=3).table
    assert list(table.columns[:4]) == ["group", "partner", "rank", "score"]
    assert table.iloc[:3, :4].to_numpy().tolist() == [["007", "a", 1, 1], ["007", "b", 2, 1], ["007", "7", 3, 0]]
    assert table["partner_country"][:3].tolist() == ["DE", "FR", ""]


@pytest.mark.parametrize(
    ("group", "expected"),
    [("bond  colle\u0300ge", ["007"]), (7, ["7"]), (["b", "Seven", "b"], ["b", "7"])],
)
def test_groups_are_found_by_label_or_name(forecaster, group, expected):
    assert forecaster.forecast(group, top=1).table["group"].tolist() == expected


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("type=company", ["a", "b"]),
        ("country != de", ["b", "7"]),
        (["type=company", "country!=DE"], ["b"]),
        (["country=DE", "partner_country=FR"], ["a", "b"]),
        (["type=education"], []),
    ],
)
def test_conditions_filter_the_partners(forecaster, where, expected):
    assert forecaster.forecast("007", where=where).table["partner"].tolist() == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"group": "Bond Colege"}, "Did you mean 'Bond Collège'"),
        ({"group": "twin"}, r"'a' \(Twin, DE, company, 2 papers\); 'b' \(Twin, FR, company, 1 paper\)"),
        ({"group": "Bond"}, r"'007' \(Bond Collège, GB"),
        ({"group": []}, "empty"),
        ({"where": "size=3"}, "Choose from country, type"),
        ({"where": "type=compny"}, "most frequent values are 'company', 'education'"),
        ({"where": "company"}, "ATTRIBUTE=VALUE"),
        ({"partner": "a"}, "--for"),
        ({"group": "a", "partner": "a"}, "its own partner"),
        ({"group": "a", "partner": "b", "where": "type=company"}, "neither --where nor --top"),
        ({"top": 0}, "at least 1"),
        ({"include_known": "false"}, "True or False"),
    ],
)
def test_invalid_queries_name_the_fix(forecaster, arguments, message):
    with pytest.raises(InputError, match=message):
        forecaster.forecast(**arguments)


@pytest.mark.parametrize("include_known", [False, True])
def test_a_named_pair_has_its_row_of_the_whole_list(include_known):
    forecaster = get_forecast().forecaster
    table = forecaster.forecast("I7", top=50, include_known=include_known).table
    expected = table.iloc[[0, -1]].reset_index(drop=True)
    actual = forecaster.forecast("I7", partner=expected["partner"]).table
    columns = table.columns.drop("rank") if include_known else table.columns
    pd.testing.assert_frame_equal(actual[columns], expected[columns], check_dtype=False)


def test_a_filter_applies_before_the_top_partners_are_chosen():
    forecaster = get_forecast().forecaster
    table = forecaster.forecast("I7", top=50).table
    expected = table.query("partner_type == 'company'")["partner"].head(3).tolist()
    assert forecaster.forecast("I7", top=3, where="type=company").table["partner"].tolist() == expected


def test_row_order_changes_no_forecast():
    table = run_quick_forecast(replace_rows(ROWS[::-1])).table
    pd.testing.assert_frame_equal(table, get_forecast("ResourceAllocation").table)


@pytest.mark.parametrize("year", [2022, 2023, 2031])
def test_a_stray_last_year_only_makes_its_pair_known(year, caplog):
    baseline = get_forecast("ResourceAllocation").forecaster
    partner = baseline.forecast("I7").table["partner"][0]
    network = replace_rows(pd.concat([ROWS, build_authorships([(year, "I7", partner)])]))
    forecaster = run_quick_forecast(network).forecaster
    assert "--until" in caplog.text
    assert forecaster.backtest.summary == baseline.backtest.summary
    assert partner not in forecaster.forecast("I7", top=50).table["partner"].tolist()
    assert forecaster.forecast("I7", partner=partner).table[["known", "last_year"]].to_numpy().tolist() == [
        [True, year]
    ]
    for include_known in (False, True):
        actual, expected = (each.forecast("I0", include_known=include_known) for each in (forecaster, baseline))
        pd.testing.assert_frame_equal(actual.table, expected.table)
    assert run_quick_forecast(network, until=year).forecaster.metadata.last_year == year


def test_an_earlier_until_knows_nothing_of_later_years():
    table = run_quick_forecast(NETWORK, until=2018).table
    pd.testing.assert_frame_equal(table, run_quick_forecast(replace_rows(ROWS.query("year <= 2018"))).table)
    assert mark_linked(table, ROWS).any()


def test_groups_that_are_all_linked_give_an_empty_table():
    table = run_quick_forecast(build_authorships([(2020, "A", "B")]), model="GTransL").table
    assert table.empty
    assert "reasons" in table


def test_a_network_without_people_names_no_member():
    result = run_quick_forecast(replace_rows(ROWS.drop(columns="author")), model="GTransL")
    assert result.bridges.empty
    assert (result.table["bridging_members"] == "").all()
    assert result.table["probability"].notna().all()


def test_a_users_class_is_backtested_and_calibrated():
    class DegreeRanker:
        def __init__(self, *, triples_factory, random_seed):
            self.task = triples_factory.task

        def fit(self):
            self.degrees = np.bincount(self.task.links[:, 0], minlength=self.task.groups.max() + 1)[self.task.groups]

        def score_groups(self, query_indices):
            return np.tile(self.degrees, (len(query_indices), 1))

    result = run_quick_forecast(NETWORK, model=DegreeRanker, group="I40", include_known=True)
    assert "DegreeRanker's top 10" in result.forecaster.backtest.summary
    assert result.table["probability"].is_monotonic_decreasing


def test_a_small_network_is_ranked_once_for_the_calibration_and_the_table(monkeypatch):
    expected = get_forecast("ResourceAllocation").forecaster.forecast(top=11).table.query("rank <= 10")
    monkeypatch.setattr(ranking, "find_top_partners", lambda *args, **kwargs: pytest.fail("It was ranked again."))
    pd.testing.assert_frame_equal(run_quick_forecast(NETWORK).table, expected.reset_index(drop=True))


def test_a_huge_table_has_reasons_for_its_first_ranks(monkeypatch, caplog):
    monkeypatch.setattr(tables, "MAX_EXPLAINED_ROWS", 600)
    table = get_forecast().forecaster.forecast(top=30).table
    assert table["rank"][table["reasons"] != ""].max() == 12
    assert "up to 12" in caplog.text


def test_a_saved_forecaster_gives_the_same_results_without_training(monkeypatch, tmp_path):
    original = get_forecast().forecaster
    save(get_forecast(), tmp_path)
    monkeypatch.setattr(GTransL, "fit", lambda self: pytest.fail("The saved model was fitted again."))
    loaded = Forecaster.load(tmp_path)
    for arguments in ({}, {"include_known": True, "where": "type!=company"}, {"group": "I7", "partner": "I0"}):
        pd.testing.assert_frame_equal(loaded.forecast(**arguments).table, original.forecast(**arguments).table)
    pd.testing.assert_frame_equal(loaded.get_past_forecast("I7"), original.get_past_forecast("I7"))
    pd.testing.assert_frame_equal(loaded.backtest.by_size, original.backtest.by_size)


def test_a_saved_forecast_without_a_backtest_has_an_empty_past_forecast(forecaster, tmp_path):
    save(forecaster.forecast(), tmp_path / "model")
    loaded = Forecaster.load(tmp_path / "model")
    assert loaded.get_past_forecast("007").empty
    loaded.forecast("007").write_report(tmp_path / "report.html")


def test_a_forecast_of_format_1_keeps_its_scores_and_probabilities(tmp_path):
    expected = pd.read_csv(SAVED / "forecast-version-1.csv")
    forecaster = Forecaster.load(SAVED / "forecast-version-1")
    save(forecaster.forecast(), tmp_path)
    for each in (forecaster, Forecaster.load(tmp_path)):
        table = each.forecast(["North University", "I5", "I9"], top=30, include_known=True).table
        actual = expected[["group", "partner"]].merge(table)[expected.columns]
        pd.testing.assert_frame_equal(actual, expected, check_dtype=False, rtol=1e-4)
    assert set(forecaster.forecast(where="country=C1").table["partner_country"]) == {"C1"}
    assert forecaster.get_past_forecast("I5").empty


def test_a_forecast_of_format_2_keeps_its_own_prior():
    forecaster = Forecaster.load(SAVED / "forecast-version-2")
    expected = pd.read_csv(SAVED / "forecast-version-2.csv")
    actual = forecaster.forecast(top=3).table[expected.columns]
    pd.testing.assert_frame_equal(actual, expected, check_dtype=False, rtol=1e-5)

    saved_units = forecaster.model.network.unit.tolist()
    assert saved_units != GTransL(triples_factory=forecaster.triples_factory).network.unit.tolist()
    assert forecaster.model.fit().network.unit.tolist() == saved_units
