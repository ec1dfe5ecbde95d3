"""Small networks and shared forecasts for the tests of the forecast workflow."""

from dataclasses import replace
from functools import cache

import pandas as pd

from pykeen_group import forecast, simulate_collaboration
from pykeen_group.workflows.forecasting.tables import BRIDGE_COLUMNS

#: 50 institutions, from 2010 to 2021.
NETWORK = simulate_collaboration()
ROWS = NETWORK.authorships

#: Labels that a terminal, a spreadsheet, XML or HTML would interpret.
MARKUP_LABELS = ["=1+1", "#REF!", "_x0041_", "007", "</script><img src=x>", "$\\frac{a$ & b", "A\x1b[2J\x07B", "nul\0x"]


@cache
def get_forecast(model="GTransL"):
    """Return the forecast of every group of ``NETWORK``."""
    return forecast(NETWORK, model=model, progress=False)


def run_quick_forecast(data, **kwargs):
    return forecast(data, **{"model": "ResourceAllocation", "progress": False, **kwargs})


def replace_rows(rows):
    """Return ``NETWORK`` with other authorships."""
    return replace(NETWORK, authorships=rows.reset_index(drop=True))


def build_authorships(papers):
    """Return the authorships of ``papers``, each a year and its institutions, with one author for each institution."""
    rows = [
        (f"p{index}", year, f"{institution} author", institution)
        for index, (year, *institutions) in enumerate(papers)
        for institution in institutions
    ]
    return pd.DataFrame(rows, columns=["paper", "year", "author", "institution"])


def build_markup_authorships():
    """Return a ring of the ``MARKUP_LABELS``."""
    return build_authorships((2020, label, MARKUP_LABELS[index - 1]) for index, label in enumerate(MARKUP_LABELS))


def build_bridges(rows):
    """Return ``Forecast.bridges`` without papers, from ``rows`` of its first six columns."""
    return pd.DataFrame([(*row, None, None) for row in rows], columns=BRIDGE_COLUMNS)


def list_links(rows):
    """Return ``group``, ``partner``, ``paper`` and ``year`` of each link that ``rows`` imply."""
    pairs = rows.merge(rows, on=["paper", "year"]).query("author_x != author_y and institution_x != institution_y")
    links = pairs.rename(columns={"institution_x": "group", "institution_y": "partner"})
    return links[["group", "partner", "paper", "year"]].drop_duplicates()


def mark_linked(table, rows):
    """Return whether ``rows`` link each pair of a forecast's ``table``."""
    ends = ["group", "partner"]
    return pd.MultiIndex.from_frame(table[ends]).isin(pd.MultiIndex.from_frame(list_links(rows)[ends]))
