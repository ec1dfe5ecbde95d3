import json

import pandas as pd
import pytest
from openpyxl import load_workbook

from pykeen_group import InputError
from pykeen_group.errors import LimitError
from pykeen_group.workflows.forecasting import export
from pykeen_group.workflows.forecasting.descriptions import describe_size_class
from support.forecasts import build_markup_authorships, get_forecast, run_quick_forecast


def test_a_workbook_holds_the_table(tmp_path):
    result = get_forecast("ResourceAllocation").forecaster.forecast("I30", top=30, include_known=True)
    result.write_table(tmp_path / "f.xlsx")
    sheets = pd.read_excel(tmp_path / "f.xlsx", sheet_name=None, engine="calamine")
    pd.testing.assert_frame_equal(sheets["Forecast"].astype(result.table.dtypes), result.table, check_like=True)
    assert sheets["Forecast"].columns[:3].tolist() == ["group_name", "rank", "partner_name"]
    assert describe_size_class(result, result.query.group_ids[0]) in sheets["About"].to_numpy()
    assert result.forecaster.backtest.summary in sheets["About"].to_numpy()


def test_text_stays_text_in_a_workbook(tmp_path):
    run_quick_forecast(build_markup_authorships()).write_table(tmp_path / "f.xlsx")
    assert {cell.data_type for cell in load_workbook(tmp_path / "f.xlsx")["Forecast"]["A"]} == {"s"}
    labels = pd.read_excel(tmp_path / "f.xlsx", engine="calamine", dtype=str, na_filter=False)["group"]
    assert {"=1+1", "#REF!", "_x0041_", "007", r"A\x1b[2J\x07B"} <= set(labels)


def test_the_vosviewer_network_has_each_pair_once(tmp_path):
    result = get_forecast("ResourceAllocation")
    result.write_table(tmp_path / "f.json")
    network = json.loads((tmp_path / "f.json").read_text())["network"]
    names = {item["id"]: item["label"] for item in network["items"]}
    actual = {
        frozenset([names[link["source_id"]], names[link["target_id"]]]): link["strength"] for link in network["links"]
    }
    expected = {frozenset([row.group_name, row.partner_name]): row.probability for row in result.table.itertuples()}
    assert actual == pytest.approx(expected)
    assert len(network["links"]) == len(expected)


def test_unwritable_tables_are_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(export, "MAX_WORKBOOK_ROWS", 5)
    with pytest.raises(LimitError, match="csv"):
        get_forecast("ResourceAllocation").write_table(tmp_path / "f.xlsx")
    with pytest.raises(InputError, match="must end in"):
        get_forecast("ResourceAllocation").write_table(tmp_path / "f.doc")
    assert not list(tmp_path.iterdir())
