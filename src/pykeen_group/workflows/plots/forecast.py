"""The plot of one group's forecast. Coordinates are in inches from the top left."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.textpath import text_to_path

from ...errors import InputError
from ...text import escape_control_characters
from ..forecasting.connections import has_moved_to_partner, list_own_members, select_intermediaries
from ..forecasting.descriptions import describe_list, describe_size_class
from ..forecasting.forecaster import Forecast
from ..forecasting.tables import get_display_names
from ..forecasting.wording import format_probability

MAX_PARTNERS = 25
_MAX_INTERMEDIARIES = 30

_FIGURE_WIDTH = 12.4
_GROUP_X = 2.0
_INTERMEDIARY_X = 3.7
_INTERMEDIARY_HALF_WIDTH = 0.6
_PARTNER_X = 5.6
_BAR_X = 10.6
_MAX_BAR_WIDTH = 1.1
_HEADING_Y = -0.25
#: No column is wide enough for more characters in a line.
_MAX_LINE_LENGTH = 250

_BLUE = "#1f5fa8"
_ORANGE = "#c8651b"
_GREY = "#5f5f5f"

type Point = tuple[float, float]


def plot_forecast(forecast: Forecast) -> Figure:
    """Draw one group, its likeliest partners, and the people, or else the shared partners, that lead to them."""
    rows = forecast.table.head(MAX_PARTNERS)
    if rows.empty or forecast.table["group"].nunique() > 1:
        raise InputError("The plot needs one group's forecast, with a partner in it. Try including the known partners.")
    bridges = forecast.bridges[forecast.bridges["row"].isin(rows.index)]
    members = list_own_members(bridges)
    connections = members if len(members) else forecast.shared_partners
    connections = connections[connections["row"].isin(rows.index)]
    intermediaries = select_intermediaries(connections.itertuples(index=False), _MAX_INTERMEDIARIES)
    height = max(0.46 * len(rows), 0.26 * len(intermediaries), 1.6)
    figure = Figure(figsize=(_FIGURE_WIDTH, height + 1.1))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, _FIGURE_WIDTH), ylim=(height + 0.5, -0.6))
    axes.set_axis_off()

    group_name = get_display_names(rows, "group").iloc[0]
    axes.plot(_GROUP_X, height / 2, "o", color=_BLUE, markersize=14)
    _draw_text(axes, (_GROUP_X - 0.2, height / 2), group_name, 1.65, max_lines=7, ha="right", weight="bold", size=10)
    rows = rows.assign(y=_space_evenly(len(rows), height))
    _draw_intermediaries(axes, intermediaries, rows["y"], height)
    if intermediaries:
        heading = "Bridging members" if len(members) else "Shared partners"
        suffix = " (last seen)" if len(members) and bridges["member_last_year"].notna().any() else ""
        _draw_text(axes, (_INTERMEDIARY_X, _HEADING_Y), heading + suffix, 3, ha="center", weight="bold")
    suffix = f" (the first {len(rows)} of {len(forecast.table):,})" if len(rows) < len(forecast.table) else ""
    _draw_partners(axes, rows, bridges, describe_list(forecast) + suffix)
    forecaster = forecast.forecaster
    _draw_probabilities(axes, rows.dropna(subset="probability"))
    size_note = describe_size_class(forecast, forecaster.catalog.id_by_label[rows["group"].iloc[0]])
    caption = f"{size_note} {forecaster.backtest.summary}".strip()
    _draw_text(axes, (0.2, height + 0.28), caption, _FIGURE_WIDTH - 0.8, max_lines=2, size=8, color=_GREY)
    return figure


def _draw_intermediaries(
    axes: Axes, intermediaries: dict[str, list[int]], partner_ys: pd.Series, height: float
) -> None:
    left = _INTERMEDIARY_X - _INTERMEDIARY_HALF_WIDTH
    right = _INTERMEDIARY_X + _INTERMEDIARY_HALF_WIDTH
    box = {"boxstyle": "round", "facecolor": "white", "edgecolor": _ORANGE}
    for (name, rows), y in zip(intermediaries.items(), _space_evenly(len(intermediaries), height), strict=True):
        _draw_curve(axes, (_GROUP_X, height / 2), (left, y))
        _draw_curve(axes, (left, y), (right, y))
        _draw_text(axes, (_INTERMEDIARY_X, y), name, 1.9, ha="center", size=8, bbox=box)
        for row in rows:
            _draw_curve(axes, (right, y), (_PARTNER_X, partner_ys[row]))


def _draw_partners(axes: Axes, rows: pd.DataFrame, bridges: pd.DataFrame, title: str) -> None:
    contacts = _describe_contacts(bridges)
    x = _PARTNER_X + 0.15
    width = _BAR_X - _PARTNER_X - 0.4
    _draw_text(axes, (x, _HEADING_Y), title, width, max_lines=2, weight="bold")
    for name, (index, row) in zip(get_display_names(rows, "partner"), rows.iterrows(), strict=True):
        axes.plot(_PARTNER_X, row["y"], "o", color=_BLUE, markerfacecolor=_BLUE if index in contacts else "white")
        suffix = " (existing partner)" if row.get("known") else ""
        _draw_text(axes, (x, row["y"] - 0.08), f"{row['rank']}. {name}{suffix}", width, size=9)
        note = contacts.get(index, row.get("reasons", ""))
        _draw_text(axes, (x, row["y"] + 0.09), note, width, size=7.5, color=_GREY)


def _describe_contacts(bridges: pd.DataFrame) -> dict[Any, str]:
    """Name the people through whom each partner is reached, by row. A person who has moved is a row's only bridge."""
    contacts = {}
    for row, people in bridges.groupby("row"):
        contacts[row] = f"through {', '.join(people['partner_member'].unique())}"
        if not people["is_current"].all():
            contacts[row] += ", who has moved " + ("there" if has_moved_to_partner(people).any() else "here")
    return contacts


def _draw_probabilities(axes: Axes, rows: pd.DataFrame) -> None:
    if rows.empty:
        return
    _draw_text(axes, (_BAR_X, _HEADING_Y), "Chance", _FIGURE_WIDTH - _BAR_X, weight="bold")
    widths = _MAX_BAR_WIDTH * rows["probability"] / rows["probability"].max()
    axes.barh(rows["y"], widths, height=0.18, left=_BAR_X, color=_BLUE)
    for y, width, probability in zip(rows["y"], widths, rows["probability"], strict=True):
        _draw_text(axes, (_BAR_X + width + 0.05, y), format_probability(probability), 0.6, size=8)


def _space_evenly(count: int, height: float) -> np.ndarray:
    return (np.arange(count) + 0.5) * height / max(count, 1)


def _draw_curve(axes: Axes, start: Point, end: Point) -> None:
    middle_x = (start[0] + end[0]) / 2
    path = Path([start, (middle_x, start[1]), (middle_x, end[1]), end], [Path.MOVETO, *[Path.CURVE4] * 3])
    axes.add_patch(PathPatch(path, fill=False, edgecolor=_ORANGE, linewidth=1, alpha=0.6))


def _draw_text(axes: Axes, point: Point, text: str, max_width: float, max_lines: int = 1, **style: Any) -> None:
    """Draw ``text`` literally, dollar signs included, wrapped and truncated to ``max_width`` inches."""
    artist = axes.text(*point, "", parse_math=False, va="center", **style)
    text = escape_control_characters(text)
    font = artist.get_fontproperties()
    length = min(len(text), _MAX_LINE_LENGTH)
    while length > 1:
        lines = textwrap.wrap(text, length) if max_lines > 1 else [text]
        if len(lines) > max_lines or len(lines[-1]) > length:
            lines = [*lines[: max_lines - 1], lines[max_lines - 1][: length - 1] + "\N{HORIZONTAL ELLIPSIS}"]
        width = max(text_to_path.get_text_width_height_descent(line, font, ismath=False)[0] for line in lines) / 72
        if width <= max_width:
            text = "\n".join(lines)
            break
        length = int(length * max_width / width)
    artist.set_text(text)
