"""A fitted forecast, which answers queries without further training."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from pykeen.typing import DeviceHint

from ...datasets import GroupTriplesFactory
from ...errors import InputError
from ...persistence.saved_model import read_model
from .backtest import Backtest
from .catalog import GroupCatalog
from .metadata import NetworkMetadata
from .query import DEFAULT_TOP, GroupNames, Query
from .ranking import PartnerRanking, get_focal_id
from .renewal import RenewalModel
from .storage import deserialize_state, serialize_state
from .tables import explain_rows, label_rows
lazy from .export import write_table
lazy from .report import write_report


@dataclass(frozen=True, eq=False)
class Forecast:
    """The result of :func:`forecast`."""

    #: ``group``, ``partner``, ``rank``, ``score`` and ``probability``; ``group_name`` and ``partner_name`` if the
    #: groups have names; ``partner_country`` and so on for each attribute; from GTransL, ``reasons``,
    #: ``bridging_members`` and ``shared_partners``; and if existing partners are included, ``known`` and, with dates,
    #: ``joint_papers``, ``first_year``, ``last_year`` and ``dormant``.
    table: pd.DataFrame
    #: The people in ``bridging_members``: the table's ``row``; the names of ``member`` and ``partner_member``, and the
    #: last year of each in their group; whether both are still there, ``is_current``; their latest joint ``paper`` and
    #: its ``year``.
    bridges: pd.DataFrame
    #: Answers further queries without training again.
    forecaster: Forecaster
    query: Query
    #: The groups in ``shared_partners``: the table's ``row``, and the ``name``.
    shared_partners: pd.DataFrame

    @property
    def model(self) -> Any:
        """The trained model."""
        return self.forecaster.model

    @property
    def triples_factory(self) -> GroupTriplesFactory:
        """The graph that the model was trained on."""
        return self.forecaster.triples_factory

    @property
    def extras(self) -> dict[str, Any]:
        """What :func:`save` keeps beside the model and its graph."""
        return self.forecaster.extras

    def write_table(self, path: str | os.PathLike[str]) -> None:
        """Write :attr:`table` as ``.csv`` or ``.xlsx``, or its pairs as a ``.json`` network for VOSviewer."""
        write_table(self, path)

    def write_report(self, path: str | os.PathLike[str]) -> None:
        """Write a self-contained HTML page. For a forecast of every group, the page has a search field."""
        write_report(self, path)


@dataclass(frozen=True, eq=False)
class Forecaster:
    """A trained model, with everything that its answers depend on."""

    model: Any
    triples_factory: GroupTriplesFactory
    #: The probabilities are those of a link within this many years.
    horizon: int
    #: Its ``summary`` is a sentence, and its ``by_size`` is the precision@10 by size of group.
    backtest: Backtest
    #: Display names, by label.
    group_names: Mapping[str, str]
    member_names: Mapping[str, str]
    metadata: NetworkMetadata
    #: Ranks the existing partners. Without it, ``model`` does.
    renewal_model: RenewalModel | None
    #: The top 10 new partners that the calibration has ranked already, by entity id. It is a cache, and is not saved.
    _sample_partners: pd.DataFrame | None = None

    @property
    def extras(self) -> dict[str, Any]:
        """What :func:`save` keeps beside the model and its graph."""
        return {"forecast": serialize_state(vars(self))}

    @classmethod
    def load(cls, folder: str | os.PathLike[str], *, device: DeviceHint = "cpu") -> Self:
        """Read a forecast that :func:`save` wrote."""
        saved = read_model(folder, device=device)
        factory = saved.triples_factory
        if "forecast" not in saved.extras or not isinstance(factory, GroupTriplesFactory):
            raise InputError(f"{folder} holds a model, but no forecast. Make one with `forecast --save`.")
        return cls(saved.model, factory, **deserialize_state(saved.extras["forecast"], factory))

    @cached_property
    def catalog(self) -> GroupCatalog:
        """The names, sizes and attributes of the groups."""
        return GroupCatalog(self.triples_factory, self.metadata, self.group_names, self.member_names)

    @cached_property
    def ranking(self) -> PartnerRanking:
        """The lists of partners, by entity id."""
        return PartnerRanking(
            self.model, self.triples_factory, self.metadata, self.backtest, self.renewal_model, self._sample_partners
        )

    def forecast(
        self,
        group: GroupNames | None = None,
        *,
        partner: GroupNames | None = None,
        top: int = DEFAULT_TOP,
        include_known: bool = False,
        where: str | Iterable[str] = (),
        progress: bool = True,
    ) -> Forecast:
        """List the likeliest partners of some groups, or of each. The arguments are those of :func:`forecast`."""
        arguments: dict[str, Any] = {"partner": partner, "top": top, "include_known": include_known, "where": where}
        return self.run_query(Query.from_arguments(self.catalog, group, **arguments), progress=progress)

    def list_partnerships(self, group: GroupNames | None = None, *, where: str | Iterable[str] = ()) -> pd.DataFrame:
        """Return every existing partner by its probability of renewal, with its history and whether it is dormant."""
        query = Query.from_arguments(self.catalog, group, where=where)
        return self.build_table(self.ranking.rank_known_partners(self.get_group_ids(query), query.is_allowed))

    def get_past_forecast(self, group: GroupNames) -> pd.DataFrame:
        """Return a group's top 10 in the backtest, and whether each was a ``hit``; no rows if it has none."""
        rows = self.backtest.past_partners
        return self.build_table(rows[rows["group"].isin(Query.from_arguments(self.catalog, group).group_ids)])

    def get_size_class(self, group_id: int) -> pd.Series | None:
        """Return the row of ``backtest.by_size`` for the groups of this one's size, if the backtest has one."""
        by_size = self.backtest.by_size
        if by_size.empty:
            return None
        index = by_size["max_rank"].searchsorted(self.catalog.sizes.index.get_loc(group_id) + 1)
        return by_size.iloc[min(index, len(by_size) - 1)]

    def get_group_ids(self, query: Query) -> np.ndarray:
        """Return the groups that ``query`` names, shape ``(n,)``: by default all, or else the focal group."""
        if len(query.group_ids):
            return query.group_ids
        focal_id = get_focal_id(self.triples_factory, self.metadata)
        return self.catalog.group_ids if focal_id is None else np.array([focal_id])

    def run_query(self, query: Query, *, progress: bool = True) -> Forecast:
        """Rank and explain the partners that ``query`` asks for."""
        include_known = query.include_known or self.metadata.focal_group is not None
        if len(query.partner_ids):
            rows = self._rank_pairs(query, include_known)
        else:
            rank_partners = self.ranking.rank_all_partners if include_known else self.ranking.rank_new_partners
            rows = rank_partners(self.get_group_ids(query), query.top, query.is_allowed, progress=progress)
        explanations = explain_rows(self.model, rows, self.catalog)
        table = self.build_table(rows).join(explanations.texts)
        if include_known or len(query.partner_ids):
            table["known"] = rows["known"]
        return Forecast(table, explanations.bridges, self, query, explanations.shared_partners)

    def build_table(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Return ``rows`` of :attr:`ranking` with labels, names and attributes instead of entity ids."""
        return label_rows(rows.reset_index(drop=True), self.catalog, has_names=bool(self.group_names))

    def _rank_pairs(self, query: Query, include_known: bool) -> pd.DataFrame:
        """Return the named pairs. A new pair has its rank among the new ones, unless ``include_known`` is set."""
        count = len(self.catalog.group_ids)
        rows = self.ranking.rank_all_partners(query.group_ids, count, query.is_allowed, progress=False)
        if not include_known:
            rows["rank"] = rows["rank"].where(rows["known"], (~rows["known"]).groupby(rows["group"]).cumsum())
        rows = rows[rows["partner"].isin(query.partner_ids)].reset_index(drop=True)
        if len(rows) < len(query.group_ids) * len(query.partner_ids):
            raise InputError(
                "The data holds one group's own papers, so it shows only that group's existing partners. "
                "For other pairs, use an export of the whole field."
            )
        return rows
