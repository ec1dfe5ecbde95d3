"""Turn ranked entity ids into the tables that users read, with names, attributes and explanations."""

import logging
from typing import NamedTuple

import pandas as pd

from ...models.group_ranker import PairExplainer
from .catalog import GroupCatalog
from .ranking import HISTORY_COLUMNS

logger = logging.getLogger(__name__)

#: Explanations take far more time and memory than scores. A longer table has them for as many first ranks as fit.
MAX_EXPLAINED_ROWS = 500_000
_MIN_EXPLAINED_RANKS = 10
EXPLANATION_COLUMNS = ["reasons", "bridging_members", "shared_partners"]
BRIDGE_COLUMNS = [
    "row",
    "member",
    "partner_member",
    "member_last_year",
    "partner_member_last_year",
    "is_current",
    "paper",
    "year",
]
_ENDS = ("group", "partner")


class RowExplanations(NamedTuple):
    """The :data:`EXPLANATION_COLUMNS` of some rows, and the tables of :class:`Forecast` that itemise them."""

    texts: pd.DataFrame
    bridges: pd.DataFrame
    shared_partners: pd.DataFrame


def label_rows(rows: pd.DataFrame, catalog: GroupCatalog, *, has_names: bool) -> pd.DataFrame:
    """Replace the entity ids in ``rows`` by labels, and add the names and the partners' attributes."""
    table = pd.DataFrame({end: catalog.labels.array[rows[end]] for end in _ENDS}, index=rows.index)
    table = table.join(rows.filter(["rank", "score"]))
    if has_names:
        table = table.assign(**{f"{end}_name": catalog.names.array[rows[end]] for end in _ENDS})
    table = table.join(rows.filter(["probability", "hit", *HISTORY_COLUMNS]))
    attributes = catalog.attributes.loc[rows["partner"]].add_prefix("partner_").set_axis(rows.index)
    return table.join(attributes, rsuffix="_attribute")


def get_display_names(table: pd.DataFrame, end: str) -> pd.Series:
    """Return the name, or else the label, of each row's ``end``: ``"group"`` or ``"partner"``."""
    return table.get(f"{end}_name", table[end])


def explain_rows(model: object, rows: pd.DataFrame, catalog: GroupCatalog) -> RowExplanations:
    """Explain ``rows`` by name. The tables are empty if ``model`` gives no explanations."""
    if not isinstance(model, PairExplainer):
        return RowExplanations(rows[[]], pd.DataFrame(columns=BRIDGE_COLUMNS), pd.DataFrame(columns=["row", "name"]))
    explained = rows
    if len(rows) > MAX_EXPLAINED_ROWS:
        max_rank = max(_MIN_EXPLAINED_RANKS, MAX_EXPLAINED_ROWS // rows["group"].nunique())
        explained = rows[rows["rank"] <= max_rank]
        if len(explained) < len(rows):
            logger.warning("Only ranks up to %d have reasons. A forecast for one group has them all.", max_rank)
    explanations = model.explain_pairs(explained[list(_ENDS)].to_numpy(), catalog.names)
    texts = explanations.table[EXPLANATION_COLUMNS].set_axis(explained.index).reindex(rows.index, fill_value="")
    bridges = explanations.bridges
    names = {
        column: catalog.names.array.take(bridges[column].fillna(-1).to_numpy(dtype="int64"), allow_fill=True)
        for column in ("member", "partner_member", "paper")
    }
    shared = explanations.shared_partners
    return RowExplanations(
        texts,
        bridges.assign(row=explained.index[bridges["pair"]], **names)[BRIDGE_COLUMNS],
        pd.DataFrame({"row": explained.index[shared["pair"]], "name": catalog.names.array[shared["shared_partner"]]}),
    )
