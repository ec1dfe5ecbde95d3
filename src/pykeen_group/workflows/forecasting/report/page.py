"""Render a forecast as one self-contained HTML page.

Every section is rendered here, by autoescaping templates. A searchable page carries its sections in compressed chunks,
which its script inflates on demand.
"""

import base64
import gzip
import json
import logging
import os
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ....io.writers import open_atomic_path
from ....text import escape_control_characters
from ..descriptions import (
    describe_coverage,
    describe_forecast_years,
    describe_list,
    describe_pair_ranks,
    describe_past_list,
    get_record_noun,
    list_data_notes,
)
from ..ranking import DORMANT_YEARS
from ..wording import format_count, format_probability, format_range
from .sections import MAX_LISTED, build_sections

if TYPE_CHECKING:
    from ..forecaster import Forecast

logger = logging.getLogger(__name__)

#: A searchable page includes groups, the largest first, until their sections and search entries fill this size.
MAX_SEARCH_BYTES = 24_000_000
_GROUPS_PER_CHUNK = 200


def write_report(forecast: Forecast, path: str | os.PathLike[str]) -> None:
    """Write the report of the groups that ``forecast`` names or, if it names none, a searchable one."""
    forecaster = forecast.forecaster
    query = forecast.query
    is_own_papers = forecaster.metadata.focal_group is not None
    if query.include_known and not len(query.partner_ids) and not is_own_papers:
        # Existing partners have a section of their own.
        forecast = forecaster.run_query(replace(query, include_known=False), progress=False)
    environment = _build_environment(forecast)
    section_template = environment.get_template("section.html")

    def render_sections(group_ids: np.ndarray) -> list[str]:
        return [section_template.render(section=section) for section in build_sections(forecast, group_ids)]

    search = None
    group_ids = forecaster.get_group_ids(query)
    if not len(query.group_ids) and not is_own_papers:
        search = _build_search_data(forecast, render_sections)
        group_ids = forecaster.catalog.sizes.index[:1].to_numpy()
    page = environment.get_template("page.html").render(
        names=forecaster.catalog.names[group_ids].tolist(),
        sections=list(map(Markup, render_sections(group_ids))),
        search=search,
    )
    with open_atomic_path(path) as temporary:
        temporary.write_text(page, encoding="utf-8")


def _build_environment(forecast: Forecast) -> Environment:
    forecaster = forecast.forecaster
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        finalize=_escape_value,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(probability=format_probability, count_of=format_count, range=format_range)
    environment.globals.update(
        list_title=describe_list(forecast),
        past_list_title=describe_past_list(forecast),
        rank_note=describe_pair_ranks(forecast),
        has_named_partners=len(forecast.query.partner_ids) > 0,
        is_filtered=bool(forecast.query.conditions),
        forecast_years=describe_forecast_years(forecaster),
        coverage=describe_coverage(forecaster),
        notes=list_data_notes(forecaster),
        backtest=forecaster.backtest,
        size_classes=forecaster.backtest.by_size.to_dict("records"),
        size_unit=forecaster.catalog.size_unit,
        group_count=len(forecaster.catalog.group_ids),
        group_noun=forecaster.triples_factory.schema.group_kind,
        record_noun=get_record_noun(forecaster),
        is_own_papers=forecaster.metadata.focal_group is not None,
        max_listed=MAX_LISTED,
        dormant_years=DORMANT_YEARS,
    )
    return environment


def _escape_value(value: object) -> object:
    """Escape the control characters in each text that a template prints. Autoescaping handles only markup."""
    return escape_control_characters(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _build_search_data(forecast: Forecast, render_sections: Callable[[np.ndarray], list[str]]) -> dict[str, object]:
    """Return the name, description and label of each included group, and the base64 gzip of each chunk's sections."""
    catalog = forecast.forecaster.catalog
    entries: list[list[str]] = []
    chunks: list[str] = []
    byte_count = 0
    for start in range(0, len(catalog.sizes), _GROUPS_PER_CHUNK):
        group_ids = catalog.sizes.index[start : start + _GROUPS_PER_CHUNK].to_numpy()
        chunk = base64.b64encode(gzip.compress(json.dumps(render_sections(group_ids)).encode(), 6, mtime=0)).decode()
        fields = zip(catalog.names[group_ids], catalog.descriptions[group_ids], catalog.labels[group_ids], strict=True)
        chunk_entries = [list(map(escape_control_characters, entry)) for entry in fields]
        byte_count += len(chunk) + len(json.dumps(chunk_entries))
        if chunks and byte_count > MAX_SEARCH_BYTES:
            logger.warning("The report has room for the %d largest groups. Use --for for another.", len(entries))
            break
        chunks.append(chunk)
        entries.extend(chunk_entries)
    return {"entries": entries, "chunks": chunks, "chunkSize": _GROUPS_PER_CHUNK}
