"""Dimensions, as CSV or Excel."""

import re
from collections.abc import Mapping
from typing import Any

from ..works import Authorship, Work, split_list, split_outside_parentheses
from .base import ExportFormat

_PUBLICATION_ID = re.compile(r"pub\.\d+")
_ORGANIZATIONS = "Authors Affiliations - Name of Research organization"
_COUNTRIES = "Authors Affiliations - Country of Research organization"


def parse_row(row: Mapping[str, Any]) -> Work:
    """Parse a row. The export "for bibliometric mapping" lists the institutions without their authors."""
    entries = list(map(_parse_entry, split_outside_parentheses(row.get("Authors Affiliations"))))
    raw_addresses = dict(map(_parse_entry, split_outside_parentheses(row.get("Authors (Raw Affiliation)"))))
    authorships = []
    for author, institutions in entries:
        authorships += _pair_addresses(author, institutions, raw_addresses.get(author, [])) or [Authorship(author)]
    if not any(institutions for _, institutions in entries):
        organizations = split_list(row.get(_ORGANIZATIONS))
        authorships = _pair_addresses(None, organizations, split_list(row.get(_COUNTRIES))) or authorships
    return Work(
        paper=row.get("Publication ID"),
        year=row.get("PubYear"),
        authorships=authorships,
        author_count=max(len(entries), len(split_list(row.get("Authors")))),
        title=row.get("Title"),
        venue=row.get("Source title"),
        doi=row.get("DOI"),
        references=_PUBLICATION_ID.findall(row.get("Cited references") or ""),
        topics=split_list(row.get("Fields of Research (ANZSRC 2020)")),
    )


def _parse_entry(entry: str) -> tuple[str, list[str]]:
    """Split ``Last, First (Institution; Institution)`` at the parenthesis that the last one closes."""
    start = entry.rfind("(") if entry.endswith(")") else -1
    while start > 0 and entry.count("(", start) < entry.count(")", start):
        start = entry.rfind("(", 0, start)
    if start < 0:
        return entry, []
    return entry[:start].strip(), split_outside_parentheses(entry[start + 1 : -1])


def _pair_addresses(author: str | None, institutions: list[str], addresses: list[str]) -> list[Authorship]:
    """Return a row for each institution, with the address that gives its country if the two lists align."""
    is_aligned = len(addresses) == len(institutions)
    return [
        Authorship(author, name, addresses[index] if is_aligned else None) for index, name in enumerate(institutions)
    ]


DIMENSIONS = ExportFormat(
    "Dimensions",
    signatures=[["Publication ID", "PubYear"]],
    hint="Export the full record, which has the column 'Authors Affiliations'.",
    parse_record=parse_row,
    fields={
        **dict.fromkeys(["Publication ID", "PubYear", "Title", "DOI", "Cited references", _COUNTRIES], ()),
        **dict.fromkeys(["Authors", "Authors Affiliations", "Authors (Raw Affiliation)"], ()),
        "Source title": ["Source title/Anthology title"],
        "Fields of Research (ANZSRC 2020)": ["FOR (ANZSRC) Categories"],
        _ORGANIZATIONS: ["Research Organizations - standardized"],
    },
    affiliation_fields=["Authors Affiliations", _ORGANIZATIONS],
)
