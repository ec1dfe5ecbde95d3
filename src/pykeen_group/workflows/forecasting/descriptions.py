"""The sentences that the terminal, the workbook and the report say about a forecast."""

from typing import TYPE_CHECKING

import pandas as pd

from ...datasets.events import CITES, COLLABORATES_WITH
from .backtest import PRECISION_RANK
from .wording import format_count, format_range

if TYPE_CHECKING:
    from .forecaster import Forecast, Forecaster


def get_record_noun(forecaster: Forecaster) -> str:
    """Return what links two groups: ``"paper"``, ``"citation"`` or ``"link"``."""
    nouns = {COLLABORATES_WITH: "paper", CITES: "citation"}
    return nouns.get(forecaster.triples_factory.schema.target_relation, "link")


def describe_forecast_years(forecaster: Forecaster) -> str:
    """Return the years that the probabilities refer to; empty text without dates."""
    last_year = forecaster.metadata.last_year
    return "" if last_year is None else format_range(last_year + 1, last_year + forecaster.horizon)


def describe_list(forecast: Forecast) -> str:
    """Return the title of a forecast's list, such as ``"Likely new partners in 2022-2023, where type=company"``."""
    query = forecast.query
    if len(query.partner_ids):
        title = "Chance of a link"
    elif forecast.forecaster.metadata.focal_group is not None:
        title = "Likely renewals"
    else:
        title = "Likely partners" if query.include_known else "Likely new partners"
    if years := describe_forecast_years(forecast.forecaster):
        title += f" in {years}"
    return f"{title}, where {', '.join(query.conditions)}" if query.conditions else title


def describe_pair_ranks(forecast: Forecast) -> str:
    """Say what the ranks of named pairs refer to; empty text if all ranks are among the same partners."""
    query = forecast.query
    if not len(query.partner_ids) or query.include_known or forecast.forecaster.metadata.focal_group is not None:
        return ""
    return "A new partner's rank is among new partners only; an existing one's is among all."


def describe_past_list(forecast: Forecast) -> str:
    """Return the title of a group's top 10 in the backtest, which no condition of the query applies to."""
    title = f"Top {PRECISION_RANK} forecast for {forecast.forecaster.backtest.period}"
    return f"{title}, without the filter" if forecast.query.conditions else title


def describe_coverage(forecaster: Forecaster) -> str:
    """Say how much data the forecast rests on."""
    metadata = forecaster.metadata
    coverage = format_count(len(forecaster.catalog.group_ids), forecaster.triples_factory.schema.group_kind)
    if metadata.paper_count is not None:
        coverage = f"{format_count(metadata.paper_count, 'paper')} by {coverage}"
    if metadata.first_year is None or metadata.last_year is None:
        return f"Based on undated links between {coverage}."
    return f"Based on {coverage}, {format_range(metadata.first_year, metadata.last_year)}."


def list_data_notes(forecaster: Forecaster) -> list[str]:
    """Return what a reader must know about the data before reading the forecast."""
    metadata = forecaster.metadata
    notes = []
    if metadata.simulated:
        notes.append("This network is simulated: every name and figure is invented.")
    if metadata.later_record_count:
        records = format_count(metadata.later_record_count, "link" if metadata.paper_count is None else "paper")
        suffix = ", but the pairs that they link are not offered as new" if metadata.later_links else ""
        notes.append(f"The model does not learn from the {records} after {metadata.last_year}{suffix}.")
    return notes + list_limitations(forecaster)


def list_limitations(forecaster: Forecaster) -> list[str]:
    """Return the queries that this forecast cannot answer, and why."""
    metadata = forecaster.metadata
    limitations = []
    if metadata.focal_group is not None:
        name = forecaster.group_names.get(metadata.focal_group, metadata.focal_group)
        limitations.append(
            f"The data holds the own {get_record_noun(forecaster)}s of {name}, so it cannot show new partners: that "
            "takes an export of the whole field. This forecast ranks renewals of existing partnerships instead."
        )
    if metadata.last_year is not None and forecaster.renewal_model is None:
        limitations.append(
            "An earlier release saved this forecast, with coarse renewal probabilities and no backtest by group. "
            "Forecast from the data again to get them."
        )
    return limitations


def describe_size_class(forecast: Forecast, group_id: int) -> str:
    """Give the backtest's precision for the groups of about this group's size; empty text if it was not measured."""
    size_class = forecast.forecaster.get_size_class(group_id)
    return "" if size_class is None else _describe_precision(forecast, size_class)


def list_backtest_sentences(forecast: Forecast) -> list[str]:
    """Return the backtest's precision over all groups and in each size class, and its result for renewals."""
    backtest = forecast.forecaster.backtest
    by_size = [_describe_precision(forecast, size_class) for _, size_class in backtest.by_size.iterrows()]
    return list(filter(None, [backtest.summary, *by_size, backtest.renewal_summary]))


def _describe_precision(forecast: Forecast, size_class: pd.Series) -> str:
    """Describe a row of ``backtest.by_size``, which no condition of the query applies to."""
    forecaster = forecast.forecaster
    scope = " without the filter" if forecast.query.conditions else ""
    sizes = f"{format_range(size_class['min_size'], size_class['max_size'])} {forecaster.catalog.size_unit}"
    suffix = "" if size_class["max_size"] == 1 else "s"
    return (
        f"For {forecaster.triples_factory.schema.group_kind}s with {sizes}{suffix} at the time, "
        f"{size_class['precision']:.1%} of the top {PRECISION_RANK} new partners{scope} came true, against "
        f"{size_class['heuristic_precision']:.1%} for the best heuristic."
    )
