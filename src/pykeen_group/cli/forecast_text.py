"""Format a forecast for a terminal: names and probabilities first, then the reasons and the backtest."""

import textwrap

lazy import pandas as pd

from ..text import escape_control_characters
from .text import PREVIEW_ROWS, format_table
lazy from ..workflows import Forecast, Forecaster
lazy from ..workflows.forecasting import descriptions
lazy from ..workflows.forecasting.catalog import DETAIL_ATTRIBUTES
lazy from ..workflows.forecasting.tables import EXPLANATION_COLUMNS, get_display_names
lazy from ..workflows.forecasting.wording import format_probability, format_range

#: The number of a group's partners whose reasons are printed, and of its dormant partners.
_EXPLAINED_ROWS = 5
_DORMANT_ROWS = 5
#: A forecast for every group is previewed by this many of the largest.
_PREVIEW_GROUPS = 5
_LINE_WIDTH = 110


def format_forecast(forecast: Forecast, *, is_loaded: bool) -> str:
    """Return the text for the groups that ``forecast`` names, or a preview if it is for every group.

    :param is_loaded: Whether the forecaster was loaded, so that no warning about its data has been logged.
    """
    forecaster = forecast.forecaster
    backtest = forecaster.backtest
    notes = descriptions.list_data_notes(forecaster) if is_loaded else descriptions.list_limitations(forecaster)
    blocks = list(map(escape_control_characters, notes))
    if len(forecast.query.group_ids) or forecaster.metadata.focal_group is not None:
        for group_id in forecaster.get_group_ids(forecast.query).tolist():
            blocks += _format_group(forecast, group_id)
        blocks.append(backtest.summary)
    else:
        blocks += [_format_preview(forecast), backtest.summary, _format_size_classes(forecaster)]
    if "known" in forecast.table:
        blocks.append(backtest.renewal_summary)
    return "\n\n".join(filter(None, blocks))


def _format_group(forecast: Forecast, group_id: int) -> list[str]:
    forecaster = forecast.forecaster
    catalog = forecaster.catalog
    label = catalog.labels[group_id]
    rows = forecast.table[forecast.table["group"] == label]
    heading = escape_control_characters(f"{catalog.names[group_id]} ({catalog.descriptions[group_id]})")
    blocks = [f"{heading}\n{descriptions.describe_list(forecast)}:", _format_partners(forecaster, rows)]
    blocks.append(descriptions.describe_pair_ranks(forecast))
    explained = rows.head(_EXPLAINED_ROWS)
    for name, (_, row) in zip(get_display_names(explained, "partner"), explained.iterrows(), strict=True):
        facts = [f"{column.replace('_', ' ')}: {row[column]}" for column in EXPLANATION_COLUMNS if row.get(column)]
        if facts:
            blocks.append("\n".join([_wrap_text(f"{row['rank']}. {name}"), *(_wrap_text(fact, 3) for fact in facts)]))
    if not len(forecast.query.partner_ids):
        if "dormant" in rows:
            blocks += _format_dormant_partners(forecast, label)
        blocks += _format_past_forecast(forecast, label)
    return [*blocks, descriptions.describe_size_class(forecast, group_id)]


def _format_dormant_partners(forecast: Forecast, label: str) -> list[str]:
    partnerships = forecast.forecaster.list_partnerships(label, where=forecast.query.conditions)
    dormant = partnerships[partnerships["dormant"]]
    if dormant.empty:
        return []
    rows = dormant.nlargest(_DORMANT_ROWS, ["joint_papers", "last_year"])
    suffix = f", the {len(rows)} most frequent of {len(dormant):,}" if len(rows) < len(dormant) else ""
    return [f"Fading partners{suffix}:", _format_partners(forecast.forecaster, rows.drop(columns="rank"))]


def _format_past_forecast(forecast: Forecast, label: str) -> list[str]:
    rows = forecast.forecaster.get_past_forecast(label)
    if len(rows):
        heading = f"{descriptions.describe_past_list(forecast)}: {rows['hit'].sum()} of {len(rows)} came true."
        return [heading, _format_partners(forecast.forecaster, rows)]
    if forecast.forecaster.backtest.by_size.empty:
        return []
    return ["This group has no past top 10: it is newer than the backtest's data, or not in the backtest's sample."]


def _format_preview(forecast: Forecast) -> str:
    table = forecast.table
    catalog = forecast.forecaster.catalog
    largest = catalog.labels[catalog.sizes.index].rename("group").to_frame()
    largest = largest[largest["group"].isin(table["group"].unique())].head(_PREVIEW_GROUPS)
    rows = largest.merge(table[table["rank"] <= PREVIEW_ROWS // _PREVIEW_GROUPS])
    text = f"{descriptions.describe_list(forecast)}, for the largest groups:\n\n"
    text += _format_partners(forecast.forecaster, rows, has_groups=True)
    if len(rows) < len(table):
        text += f"\n... {len(table):,} rows. --for NAME shows one group; --out FILE and --report FILE have them all."
    return text


def _format_partners(forecaster: Forecaster, rows: pd.DataFrame, *, has_groups: bool = False) -> str:
    """Return a table of ``rows`` without labels, scores, explanations or empty columns."""
    if rows.empty:
        return "No group is left to suggest: each is linked already, or excluded by --where."
    columns = {"group": get_display_names(rows, "group")} if has_groups else {}
    if "rank" in rows:
        columns["rank"] = rows["rank"]
    columns["partner"] = get_display_names(rows, "partner")
    columns |= {name: rows[f"partner_{name}"] for name in DETAIL_ATTRIBUTES if f"partner_{name}" in rows}
    if "probability" in rows:
        columns["probability"] = rows["probability"].map(format_probability)
    if "joint_papers" in rows:
        linked = rows[rows["joint_papers"] > 0]
        header = f"joint {descriptions.get_record_noun(forecaster)}s"
        columns[header] = rows["joint_papers"].astype("str").where(rows["joint_papers"] > 0, "new")
        years = list(map(format_range, linked["first_year"], linked["last_year"], strict=True))
        columns["years"] = pd.Series(years, index=linked.index, dtype="str").reindex(rows.index, fill_value="")
    elif "known" in rows:
        columns["linked"] = rows["known"].map({True: "yes", False: "no"})
    if "hit" in rows:
        columns["came true"] = rows["hit"].map({True: "yes", False: "-"})
    return format_table(pd.DataFrame({name: column for name, column in columns.items() if (column != "").any()}))


def _format_size_classes(forecaster: Forecaster) -> str:
    by_size = forecaster.backtest.by_size
    if by_size.empty:
        return ""
    columns = {
        "groups": by_size["name"],
        f"{forecaster.catalog.size_unit}s each": list(
            map(format_range, by_size["min_size"], by_size["max_size"], strict=True)
        ),
        "precision@10": by_size["precision"].map("{:.1%}".format),
        "best heuristic": by_size["heuristic_precision"].map("{:.1%}".format),
    }
    return format_table(pd.DataFrame(columns))


def _wrap_text(text: str, indent: int = 0) -> str:
    prefix = " " * indent
    return textwrap.fill(
        escape_control_characters(text), _LINE_WIDTH, initial_indent=prefix, subsequent_indent=f"{prefix}  "
    )
