"""Collect what the report shows of each group, as plain values for the templates."""

from collections import defaultdict
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..connections import has_moved_to_partner, list_own_members, select_intermediaries
from ..tables import get_display_names

if TYPE_CHECKING:
    from ..forecaster import Forecast

#: The number of renewals, of dormant partners and of partners in the diagram that a section shows.
MAX_LISTED = 10
_MAX_INTERMEDIARIES = 12

type Record = dict[str, Any]


@dataclass(frozen=True)
class Section:
    """One group's part of the report. A partner's record has the columns of its table, ``name`` and ``details``."""

    name: str
    description: str
    partners: list[Record]
    #: The strongest bridge to each listed partner, with the partner's ``name`` and ``has_moved_to_partner``.
    bridges: list[Record]
    #: The indices in ``partners`` by intermediary: own members if there are bridges, else shared partners.
    intermediaries: dict[str, list[int]]
    #: All existing partners, and the dormant ones among them.
    partnership_count: int
    dormant_count: int
    renewals: list[Record]
    dormant: list[Record]
    past_partners: list[Record]
    #: The backtest's row for the groups of this size.
    size_class: pd.Series | None


def build_sections(forecast: Forecast, group_ids: np.ndarray) -> list[Section]:
    """Return the section of each of ``group_ids``, shape ``(n,)``, which ``forecast`` must cover."""
    forecaster = forecast.forecaster
    catalog = forecaster.catalog

    def collect_partners(table: pd.DataFrame) -> dict[Any, list[Record]]:
        details = catalog.details[catalog.id_by_label[table["partner"]]].array
        table = table.assign(row=table.index, name=get_display_names(table, "partner"), details=details)
        return _group_records(table, "group")

    table = forecast.table[forecast.table["group"].isin(catalog.labels[group_ids])]
    partners = collect_partners(table)
    bridge_rows = forecast.bridges[forecast.bridges["row"].isin(table.index)]
    bridges = _group_records(bridge_rows.assign(has_moved_to_partner=has_moved_to_partner(bridge_rows)), "row")
    members = _group_records(list_own_members(bridge_rows), "row")
    shared = _group_records(forecast.shared_partners[forecast.shared_partners["row"].isin(table.index)], "row")
    known = forecaster.ranking.rank_known_partners(group_ids, forecast.query.is_allowed)
    partnership_counts = known["group"].value_counts()
    if "dormant" not in known:  # without dates, no partnership is renewed or fades
        known = known[:0].assign(dormant=False, joint_papers=0, last_year=0)
    dormant_rows = known[known["dormant"]].sort_values(["joint_papers", "last_year"], ascending=False, kind="stable")
    dormant_counts = dormant_rows["group"].value_counts()
    renewals = collect_partners(forecaster.build_table(known[~known["dormant"]].groupby("group").head(MAX_LISTED)))
    dormant = collect_partners(forecaster.build_table(dormant_rows.groupby("group").head(MAX_LISTED)))
    past_rows = forecaster.backtest.past_partners
    past_partners = collect_partners(forecaster.build_table(past_rows[past_rows["group"].isin(group_ids)]))

    sections = []
    for group_id in group_ids.tolist():
        label = catalog.labels[group_id]
        listed = partners[label][:MAX_LISTED]
        first_bridges = [bridges[row["row"]][0] | {"name": row["name"]} for row in listed if bridges[row["row"]]]
        candidates = members if first_bridges else shared
        connections = [(index, record["name"]) for index, row in enumerate(listed) for record in candidates[row["row"]]]
        section = Section(
            name=catalog.names[group_id],
            description=catalog.descriptions[group_id],
            partners=partners[label],
            bridges=first_bridges,
            intermediaries=select_intermediaries(connections, _MAX_INTERMEDIARIES),
            partnership_count=partnership_counts.get(group_id, 0),
            dormant_count=dormant_counts.get(group_id, 0),
            renewals=renewals[label],
            dormant=dormant[label],
            past_partners=past_partners[label],
            size_class=forecaster.get_size_class(group_id),
        )
        sections.append(section)
    return sections


def _group_records(table: pd.DataFrame, key: str) -> dict[Any, list[Record]]:
    """Return the rows of ``table`` by the value of ``key``, with ``None`` for each missing value."""
    records = defaultdict(list)
    for record in table.astype(object).where(table.notna(), None).to_dict("records"):
        records[record[key]].append(record)
    return records
