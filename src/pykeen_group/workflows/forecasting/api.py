"""Backtest a model, fit it on all the data, and list each group's likeliest partners."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from pykeen.typing import DeviceHint

from ...datasets import GroupTriplesFactory, Network, simulate_collaboration
from ...datasets.events import build_event_graph
from ...datasets.group_dataset import build_training_factory, load_network
from ...datasets.years import find_last_complete_year
from ...errors import InputError
from ...io import NetworkSource
from .backtest import Backtest
from .calibration import CalibrationCurve
from .catalog import GroupCatalog, compute_group_sizes
from .forecaster import Forecast, Forecaster
from .holdout import ShortHistoryError, build_holdout
from .metadata import NetworkMetadata, count_group_papers
from .partner_backtest import backtest_new_partners
from .query import DEFAULT_TOP, GroupNames, Query
from .rankers import RankerHint, fit_ranker, get_ranker_name
from .ranking import build_link_history, get_focal_id
from .renewal import RenewalModel
from .renewal_backtest import backtest_own_renewals, describe_renewal_backtest
from .sampling import find_sample_partners, sample_groups

logger = logging.getLogger(__name__)

DEFAULT_MODEL = "GTransL"
DEFAULT_HORIZON = 2


def forecast(
    data: Network | NetworkSource | None = None,
    *,
    group: GroupNames | None = None,
    partner: GroupNames | None = None,
    top: int = DEFAULT_TOP,
    include_known: bool = False,
    where: str | Iterable[str] = (),
    horizon: int = DEFAULT_HORIZON,
    until: int | None = None,
    model: RankerHint = DEFAULT_MODEL,
    target: str | None = None,
    max_authors: int | None = None,
    seed: int = 0,
    device: DeviceHint = None,
    progress: bool = True,
) -> Forecast:
    """Backtest on the latest years, learn from all of them, and list each group's likeliest partners.

    :param data: A :class:`Network`, or files of papers or links. By default, a simulated network.
    :param group: The label or the name of the group to forecast for, or a list of them. By default, every group.
    :param partner: List only this partner of ``group``, or these, whatever the rank and whether or not they are linked.
    :param top: How many partners to list for each group, whatever their scores. Equal scores go by label.
    :param include_known: Whether to list existing partners too, by their probability of renewal.
    :param where: Conditions on the partners' attributes, such as ``["type=company", "country!=DE"]``.
    :param horizon: The probabilities are those of a link within this many years.
    :param until: The last year to learn from. By default, the last complete year.
    :param model: The name of a model, or a class that has ``fit`` and ``score_groups``.
    :param target: As for :class:`GroupDataset`, as is ``max_authors``.
    :param device: By default, a GPU if there is one.
    :param progress: Whether to show progress bars.
    """
    name = get_ranker_name(model)
    if horizon < 1:
        raise InputError(f"horizon must be at least 1 year, not {horizon}.")
    network = _simulate_network() if data is None else load_network(data)
    last_year = find_last_complete_year(network, until)
    if last_year is None and horizon != DEFAULT_HORIZON:
        raise InputError(f"horizon={horizon} needs dated links. Add a time column, or omit it.")
    graph = build_event_graph(network, target=target, max_authors=max_authors)
    factory = build_training_factory(graph.truncate_years(last_year))
    metadata = NetworkMetadata.from_network(network, graph, factory, last_year, simulated=data is None)
    catalog = GroupCatalog(factory, metadata, network.group_names, network.member_names)
    query = Query.from_arguments(catalog, group, partner=partner, top=top, include_known=include_known, where=where)
    fit_model = partial(
        fit_ranker, model, seed=seed, device=device, progress=progress, horizon=horizon, names=network.group_names
    )

    uncalibrated = None
    backtest = Backtest("")
    if metadata.focal_group is None:
        try:
            holdout = build_holdout(graph, factory, last_year, horizon)
        except ShortHistoryError as error:
            backtest = Backtest(
                f"There is too little history for a backtest, or for probabilities of new links: {error}."
            )
        else:
            sizes = compute_group_sizes(holdout.training, count_group_papers(network, holdout.last_year))
            uncalibrated = backtest_new_partners(
                fit_model(holdout.training), name, holdout, sizes, query.group_ids, progress
            )
            del holdout
    del graph  # as large as the factory, and no longer needed

    ranker = fit_model(factory)
    sample_partners = None
    if uncalibrated is not None:
        sample_partners = find_sample_partners(ranker, factory.task, sample_groups(catalog.sizes), progress=progress)
        backtest = uncalibrated.calibrate_model(ranker, factory, sample_partners, horizon)
    backtest, renewal_model = _fit_renewals(backtest, factory, metadata, horizon)
    forecaster = Forecaster(
        ranker,
        factory,
        horizon,
        backtest,
        network.group_names,
        network.member_names,
        metadata,
        renewal_model,
        sample_partners,
    )
    return forecaster.run_query(query, progress=progress)


def _simulate_network() -> Network:
    logger.warning("No data was given, so this forecast is for a simulated network.")
    return simulate_collaboration(num_researchers=3000, num_institutions=200, num_papers=4000, num_countries=12)


def _fit_renewals(
    backtest: Backtest, factory: GroupTriplesFactory, metadata: NetworkMetadata, horizon: int
) -> tuple[Backtest, RenewalModel | None]:
    """Return ``backtest`` with its results for existing partners, and the model of their renewal."""
    if metadata.last_year is None:
        return replace(backtest, known=CalibrationCurve([0.0], [1.0])), None  # an undated link simply exists
    history = build_link_history(factory, metadata)
    period: dict[str, Any] = {"last_year": metadata.last_year, "horizon": horizon, "directed": factory.schema.directed}
    if (focal_id := get_focal_id(factory, metadata)) is not None:
        backtest = backtest_own_renewals(history, focal_id, **period)
    backtest = replace(backtest, renewal_summary=describe_renewal_backtest(history, **period))
    return backtest, RenewalModel.fit(history, **period)
