"""Collect the works of any number of exports into tables."""

from collections.abc import Callable

import pandas as pd

from .addresses import extract_countries, extract_institutions
from .cells import RowBuffer, find_most_frequent, map_labels, quote_cell
from .details import build_attribute_rows
from .formats.base import ExportFormat
from .header import Header
from .log import ReadLog
from .network import Network
from .normalization import mask_missing_values, normalize_labels
from .sheets import Sheet
from .table import combine_rows
from .works import Authorship, Work
from .years import FUTURE_YEAR, MAX_YEAR, MIN_YEAR, parse_year

#: What a parser raises for a record whose fields have unexpected types or values.
_PARSE_ERRORS = (AttributeError, LookupError, TypeError, ValueError, OverflowError, SyntaxError, RecursionError)
_ATTRIBUTES = ("country", "type")
_MAX_AUTHOR_COUNT = 10**9


class WorkCollector:
    """Buffers the usable works. Of those with the same label, or the same DOI in two databases, the first is kept."""

    def __init__(self, log: ReadLog) -> None:
        self._log = log
        self._papers = RowBuffer("The papers", ["paper", "year", "author_count", "venue", "title", "doi"])
        # The next three are indexed by the index of the paper.
        self._authorships = RowBuffer("The authorships", Authorship._fields)
        self._references = RowBuffer("The citations", ["cited"])
        self._topics = RowBuffer("The topics", ["topic"])
        self._labels: set[str] = set()
        self._database_by_doi: dict[str, str] = {}

    def __len__(self) -> int:
        return len(self._labels)

    def add_export(self, export: ExportFormat, sheet: Sheet, header: Header) -> None:
        """Add the works of one file."""
        assert export.parse_record is not None
        read_records = sheet.read_nested_records if export.is_nested else sheet.read_text_records
        for number, record in read_records(header, self._log):
            try:
                work = export.parse_record(record)
            except _PARSE_ERRORS:
                self._log.add_skipped("malformed record", [sheet.format_location(number)])
            else:
                self._add_work(work, export.database, sheet.format_location(number))

    def _add_work(self, work: Work, database: str, location: str) -> None:
        doi = work.doi and work.doi.lower().rpartition("doi.org/")[2]
        if work.paper in self._labels or (doi and self._database_by_doi.get(doi, database) != database):
            self._log.notes["duplicate records"] += 1
            return
        if work.paper is None:
            self._log.add_skipped("no paper", [location])
            return
        location = f"{location} ({quote_cell(work.paper)})"
        year = parse_year(work.year) if work.year else None
        if year is None or not MIN_YEAR <= year <= MAX_YEAR:
            reason = FUTURE_YEAR if year and year > MAX_YEAR else "invalid year" if work.year else "no year"
            self._log.add_skipped(reason, [location])
            return
        authorships = [row for row in work.authorships if row.institution or row.address]
        self._log.add_skipped("no institution", [location], max(len(work.authorships), 1) - len(authorships))
        if not authorships:
            return

        index = len(self._labels)
        self._labels.add(work.paper)
        if doi:
            self._database_by_doi[doi] = database
        author_count = str(min(work.author_count, _MAX_AUTHOR_COUNT)) if work.author_count else None
        self._papers.add_row(index, (work.paper, str(year), author_count, work.venue, work.title, doi))
        for authorship in authorships:
            self._authorships.add_row(index, authorship)
        for reference in work.references:
            self._references.add_row(index, (reference,))
        for topic in work.topics:
            self._topics.add_row(index, (topic,))

    def build_network(self, *, keep_na: bool) -> Network:
        """Return all that the works tell. ``authorships`` also has the columns of ``papers``, and is not sorted."""
        papers = self._papers.to_frame().astype({"year": "int64", "author_count": "Int64"})
        papers = papers.assign(paper=normalize_labels(papers["paper"]), venue=normalize_labels(papers["venue"]))
        rows = _resolve_addresses(self._authorships.to_frame().join(papers.drop(columns="doi")).reset_index(drop=True))
        for column in ("author", "institution"):
            rows[column] = normalize_labels(rows[column] if keep_na else mask_missing_values(rows[column]))
        unresolved = rows[rows["institution"].isna()]
        locations = (f"{quote_cell(row.paper)}: {quote_cell(row.address)}" for row in unresolved.itertuples())
        self._log.add_skipped("no institution in the address", locations, len(unresolved))
        rows = rows.dropna(subset="institution")
        self._log.notes["rows without an author"] += int(rows["author"].isna().sum()) * bool(rows["author"].count())

        citations = self._references.to_frame().join(papers["paper"].rename("citing"))
        paper_by_doi = papers.dropna(subset="doi").drop_duplicates("doi").set_index("doi")["paper"]
        cited = map_labels(citations["cited"].str.lower(), paper_by_doi).fillna(citations["cited"])
        topics = self._topics.to_frame().join(papers["paper"])
        # Features come from an institution's first year, so that no later row reaches a training graph.
        is_first_year = rows["year"] == rows.groupby("institution")["year"].transform("min")
        return Network(
            authorships=rows,
            citations=citations[["citing"]].assign(cited=cited).dropna(),
            topics=topics[["paper"]].assign(topic=normalize_labels(topics["topic"])).dropna(),
            attributes=_collect_attributes(rows[is_first_year]),
            group_metadata=_collect_attributes(rows),
            group_names=find_most_frequent(rows["institution"], rows["institution_name"]).to_dict(),
            member_names=find_most_frequent(rows["author"], rows["author_name"]).to_dict(),
        )


def _resolve_addresses(rows: pd.DataFrame) -> pd.DataFrame:
    """Derive the missing institutions and countries from the addresses.

    A name that also occurs with an id gets that id, so that an institution never has two labels.
    """
    is_unlabelled = rows["institution"].isna()
    has_name = rows["institution_name"].notna()
    names = _map_addresses(rows["address"].where(is_unlabelled | has_name), extract_institutions)
    names = normalize_labels(names.fillna(rows["institution_name"]))
    institutions = rows["institution"]
    if is_unlabelled.any():
        institutions = institutions.fillna(map_labels(names, find_most_frequent(names, institutions))).fillna(names)
    return rows.assign(
        institution=institutions,
        institution_name=names.where(has_name),
        country=rows["country"].fillna(_map_addresses(rows["address"], extract_countries)),
    )


def _map_addresses(addresses: pd.Series, extract: Callable[[list[str]], list[str | None]]) -> pd.Series:
    distinct = sorted(addresses.dropna().unique().tolist())
    return map_labels(addresses, pd.Series(extract(distinct) if distinct else [], index=distinct, dtype="str"))


def _collect_attributes(rows: pd.DataFrame) -> pd.DataFrame | None:
    values = {name: find_most_frequent(rows["institution"], rows[name]) for name in _ATTRIBUTES}
    return combine_rows(build_attribute_rows(value.index.to_series(), name, value) for name, value in values.items())
