"""Scopus CSV, in the layouts from before and after 2023."""

import html
import re
from collections.abc import Mapping, Sequence
from typing import Any

from ..works import Authorship, Work, split_list, split_outside_parentheses
from .base import ExportFormat

_EID = re.compile(r"2-s2\.0-\d+")
_HTML_ENTITY = re.compile(r"&(?:amp|apos|quot|lt|gt|#\d+|#x\w+);")
_FULL_NAME = re.compile(r"\s*([^;]*?) \((\d+)\)")


def parse_row(row: Mapping[str, Any]) -> Work:
    """Parse a row. If its authors cannot be aligned with their entries, its addresses are kept without authors."""
    ids = split_list(row.get("Author(s) ID"))
    addresses = sorted(dict.fromkeys(split_list(_decode_entities(row.get("Affiliations")))), key=len, reverse=True)
    entries = split_outside_parentheses(cell := _decode_entities(row.get("Authors with affiliations")))
    if ids and len(entries) != len(ids):
        entries = split_list(cell)  # an address has an unbalanced parenthesis
    full_names = {author: name for name, author in _FULL_NAME.findall(row.get("Author full names") or "")}

    authorships = []
    unassigned = dict.fromkeys(addresses)
    for index, entry in enumerate(entries if len(ids) in (0, len(entries)) else []):
        name, own_addresses = _parse_entry(entry, addresses)
        # A spreadsheet rounds a single id to 5.72E+10, which many authors would share.
        author = name if not ids else ids[index] if ids[index].isdigit() else None
        for address in own_addresses or [None]:
            authorships.append(Authorship(author, None, address, full_names.get(author, name)))
            unassigned.pop(address, None)
    # A row with an extra "Funding Text" cell has the EID one column further right, but also in its link.
    eid = _EID.search(f"{row.get('EID')} {row.get('Link')}")
    return Work(
        paper=eid[0] if eid else row.get("DOI") or row.get("Title"),
        year=row.get("Year"),
        authorships=authorships + [Authorship(address=address) for address in unassigned],
        author_count=len(ids or entries),
        title=row.get("Title"),
        venue=row.get("Source title"),
        doi=row.get("DOI"),
        topics=split_list((row.get("Author Keywords") or "").lower()),
    )


def _decode_entities(cell: str | None) -> str | None:
    """Decode ``&amp;`` and the like, whose semicolon would end an address."""
    return cell and _HTML_ENTITY.sub(lambda match: html.unescape(match[0]), cell)


def _parse_entry(entry: str, addresses: Sequence[str]) -> tuple[str, list[Any]]:
    """Split ``Last F., address, address`` into the name and the addresses.

    :param addresses: All addresses of the paper, longest first, since one can be a suffix of another.
    """
    found = []
    for address in addresses:
        if address in entry:
            found.append(address)
            entry = entry.replace(address, "\0")
    return entry.partition("\0")[0].strip(" ,("), found


SCOPUS = ExportFormat(
    "Scopus",
    signatures=[["Authors with affiliations"], ["Author(s) ID"], ["EID", "Source title"]],
    hint="Export CSV with 'Citation information' and 'Affiliations' selected.",
    parse_record=parse_row,
    fields=dict.fromkeys(
        [
            *("EID", "Link", "DOI", "Title", "Year", "Source title", "Author Keywords"),
            *("Author(s) ID", "Author full names", "Affiliations", "Authors with affiliations"),
        ],
        (),
    ),
    affiliation_fields=["Affiliations"],
    allows_extra_cells=True,
)
