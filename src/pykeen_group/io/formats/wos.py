"""Web of Science, as plain text, tab-delimited text or Excel."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ..files import InputFile
from ..sheets import Sheet
from ..works import Authorship, Work, split_list
from ..years import MAX_YEAR, parse_year
from .base import ExportFormat, FileFormat
from .records import RecordSheet

#: The field tags, with their headers in an Excel export.
_FIELDS = {
    "UT": ["UT (Unique WOS ID)", "UT (Unique ID)"],
    "PY": ["Publication Year"],
    "EA": ["Early Access Date"],
    "TI": ["Article Title"],
    "SO": ["Source Title"],
    "DI": ["DOI"],
    "AU": ["Authors"],
    "AF": ["Author Full Names"],
    "C1": ["Addresses"],
    "RP": ["Reprint Addresses"],
    "DE": ["Author Keywords"],
    "CR": ["Cited References"],
}
#: In plain text, these have one item on each line.
_LIST_TAGS = {"AU", "AF", "CR"}
_ADDRESS_BREAK = re.compile(r"(?<=\.)\n|\n(?=\[)")
_ADDRESS = re.compile(r"(?:\[([^\[\]]*)\])?\s*([^;\s][^;]*)(?:;\s*|$)")
_REPRINT_ADDRESS = re.compile(r"\((?:reprint|corresponding) author\), ([^;]+)", re.IGNORECASE)
#: In earlier records, ``C1`` lacks the reprint address.
_FIRST_YEAR_WITH_ALL_ADDRESSES = 1998
_CITED_DOI = re.compile(r"DOI \[?(10\.[^\s,;\]]+)")


def parse_record(record: Mapping[str, Any]) -> Work:
    """Parse a record, in which ``C1`` is ``[Last, First; Last, First] address; ...``.

    Before 2008 there are no brackets, so the addresses can be assigned only if there is one author.
    """
    authors = split_list(record.get("AF") or record.get("AU"))
    only_author = authors[0] if len(authors) == 1 else None
    authorships = [
        Authorship(author, None, address.rstrip(" ."))
        for names, address in _ADDRESS.findall(record.get("C1") or "")
        for author in split_list(names) or (only_author,)
    ]
    if not authorships or (parse_year(record.get("PY") or "") or MAX_YEAR) < _FIRST_YEAR_WITH_ALL_ADDRESSES:
        authorships += [
            Authorship(only_author, None, text.rstrip(" ."))
            for text in _REPRINT_ADDRESS.findall(record.get("RP") or "")
        ]
    assigned = {authorship.author for authorship in authorships}
    if None not in assigned:
        authorships += [Authorship(author) for author in authors if author not in assigned]
    return Work(
        paper=record.get("UT") or record.get("DI") or record.get("TI"),
        year=record.get("PY") or record.get("EA"),
        authorships=authorships,
        author_count=len(authors),
        title=record.get("TI"),
        venue=record.get("SO"),
        doi=record.get("DI"),
        references=_CITED_DOI.findall((record.get("CR") or "").replace("doi ", "DOI ")),
        topics=split_list((record.get("DE") or "").lower()),
    )


def read_tagged_records(file: InputFile) -> Iterator[tuple[int, dict[str, str] | None]]:
    """Yield the records of plain text in the tab-delimited form, and ``None`` for one that has no ``ER`` line."""
    fields: dict[str, list[str]] = {}
    lines: list[str] = []
    start = 0
    for number, line in enumerate(file.read_lines(), start=1):
        tag = line[:2].strip()
        if not tag:
            lines.append(line.strip())
            continue
        if fields and tag in ("ER", "PT"):
            yield start, {key: _join_lines(key, value) for key, value in fields.items()} if tag == "ER" else None
            fields = {}
        lines = [line[2:].strip()]
        if tag == "PT" or tag in _FIELDS:
            start = start if fields else number
            fields[tag] = lines
    if fields:
        yield start, None


def _join_lines(tag: str, lines: list[str]) -> str:
    lines = [line for line in lines if line]
    if tag == "C1" and lines and lines[-1].endswith("."):  # an address may be wrapped, and ends in a full stop
        return _ADDRESS_BREAK.sub("; ", "\n".join(lines)).replace("\n", " ")
    return ("; " if tag in _LIST_TAGS or tag == "C1" else " ").join(lines)


def open_plain_text(file: InputFile) -> list[Sheet]:
    """Return the one sheet of a plain-text export."""
    preview = [(0, ["PT", *_FIELDS])]
    return [
        RecordSheet(
            name=file.name,
            format="plain text",
            preview=preview,
            unit="line",
            read_values=lambda: read_tagged_records(file),
        )
    ]


WOS_TEXT = FileFormat(open_plain_text, suffixes=(".ciw", ".isi"), prefix_pattern=r"FN .*\s+VR \d|PT [A-Z]\s*[\r\n]")
WOS = ExportFormat(
    "Web of Science",
    signatures=[["UT", "PY"], ["PT", "AU", "TI"], ["C1", "PY"], ["UT (Unique WOS ID)"], ["Article Title", "Addresses"]],
    hint="Export from the Core Collection, with the record content 'Full Record'.",
    parse_record=parse_record,
    fields=_FIELDS,
    affiliation_fields=["C1"],
)
