"""Convert the state of a forecaster to and from the JSON values of a saved model's ``extras``."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import pandas as pd

from ...datasets import GroupTriplesFactory
from .backtest import Backtest
from .calibration import CalibrationCurve
from .metadata import NetworkMetadata
from .renewal import RenewalModel

_CURVE_FIELDS = ("new", "known")
_TABLE_FIELDS = ("by_size", "past_partners")


def serialize_state(state: Mapping[str, Any]) -> dict[str, Any]:
    """Convert the fields of a :class:`Forecaster` other than its model and its factory."""
    backtest = vars(state["backtest"])
    curves = {name: backtest[name] and asdict(backtest[name]) for name in _CURVE_FIELDS}
    tables = {name: backtest[name].to_dict("list") for name in _TABLE_FIELDS}
    return {
        "horizon": state["horizon"],
        "group_names": dict(state["group_names"]),
        "member_names": dict(state["member_names"]),
        "backtest": backtest | curves | tables,
        "metadata": dict(vars(state["metadata"])),
        "renewal_model": state["renewal_model"] and asdict(state["renewal_model"]),
        "simulated": state["metadata"].simulated,
    }


def deserialize_state(saved: Mapping[str, Any], factory: GroupTriplesFactory) -> dict[str, Any]:
    """Undo :func:`serialize_state`. The first release saved no metadata, no renewal model and no backtest tables."""
    backtest = saved["backtest"]
    curves = {name: backtest[name] and CalibrationCurve(**backtest[name]) for name in _CURVE_FIELDS}
    tables = {name: pd.DataFrame(backtest[name]) for name in _TABLE_FIELDS if name in backtest}
    if "past_partners" in tables and tables["past_partners"].empty:  # empty lists have no dtype
        tables["past_partners"] = tables["past_partners"].astype(int)
    metadata = saved.get("metadata")
    renewal_model = saved.get("renewal_model")
    return {
        "horizon": saved["horizon"],
        "group_names": saved["group_names"],
        "member_names": saved["member_names"],
        "backtest": Backtest(**(backtest | curves | tables)),
        "metadata": NetworkMetadata(**metadata) if metadata else NetworkMetadata.from_factory(factory),
        "renewal_model": renewal_model and RenewalModel(**renewal_model),
    }
