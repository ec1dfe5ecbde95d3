"""PubMed's text format, which is also the content of an ``.nbib`` file."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ..files import InputFile
from ..sheets import Sheet
from ..works import Authorship, Work
from .base import ExportFormat, FileFormat
from .records import open_records

_YEAR = re.compile(r"\d{4}")
#: An address has at least an institution, a city and a country.
_MIN_COMMA_COUNT = 2
_EMAIL = re.compile(r"\s(?:Electronic address: )?[^\s@]+@\S+")
#: Some journals number the addresses of one author, as in ``1] North University [2] South Institute``.
_ADDRESS_NUMBER = re.compile(r"^\s*\[?1\] | \[\d\d?\] ")
#: The tags that start a person or a group. An address after one belongs to no earlier author.
_OTHER_NAME_TAGS = {"CN", "FIR", "IR", "FED", "ED"}


def parse_record(record: Mapping[str, Any]) -> Work:
    """Parse the tagged ``lines`` of a record, in which each ``AD`` follows its author's ``FAU`` and ``AU``."""
    values: dict[str, list[str]] = {}
    authors: list[tuple[str, list[str]]] = []
    addresses: list[str] = []
    previous_tag = None
    for tag, text in record["lines"]:
        if tag == "FAU" or (tag == "AU" and previous_tag != "FAU"):
            addresses = []
            authors.append((text, addresses))
        elif tag in _OTHER_NAME_TAGS:
            addresses = []
        elif tag == "AD":
            for part in filter(None, _ADDRESS_NUMBER.split(_EMAIL.sub("", f" {text}") if "@" in text else text)):
                addresses += _split_addresses(part)
        else:
            values.setdefault(tag, []).append(text)
        previous_tag = tag
    year = _YEAR.search(" ".join(values.get("DP", [])))
    identifiers = [*values.get("LID", []), *values.get("AID", [])]
    return Work(
        paper=record["PMID"],
        year=year[0] if year else None,
        authorships=[
            Authorship(author, None, address.strip(" .") or None)
            for author, texts in authors
            for address in texts or [""]
        ],
        author_count=len(authors),
        title=next(iter(values.get("TI", [])), None),
        venue=next(iter(values.get("JT", [])), None),
        doi=next((text.removesuffix(" [doi]") for text in identifiers if text.endswith(" [doi]")), None),
        topics=[heading.partition("/")[0].lstrip("*") for heading in values.get("MH", []) if "*" in heading],
    )


def _split_addresses(text: str) -> list[str]:
    """Split ``text`` at the semicolons between complete addresses. Some publishers use them inside an address too."""
    addresses: list[str] = []
    for part in text.split("; "):
        if addresses and (addresses[-1].count(",") < _MIN_COMMA_COUNT or "," not in part):
            addresses[-1] += f"; {part}"
        else:
            addresses.append(part)
    return [address.replace(";", ",") for address in addresses]


def read_tagged_records(file: InputFile) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield each record's ``PMID`` and its ``lines``, as pairs of a tag and its unwrapped text."""
    fields: list[tuple[str, list[str]]] = []
    start = 1
    for number, line in enumerate(file.read_lines(), start=1):
        if line[4:5] == "-" and line[0] != " ":
            if line.startswith("PMID"):
                if fields:
                    yield start, _build_record(fields)
                fields = []
                start = number
            fields.append((line[:4].rstrip(), [line[5:].strip()]))
        elif fields and not line.isspace():
            fields[-1][1].append(line.strip())
    if fields:
        yield start, _build_record(fields)


def _build_record(fields: list[tuple[str, list[str]]]) -> dict[str, Any]:
    lines = [(tag, " ".join(parts)) for tag, parts in fields]
    return {"PMID": lines[0][1] if lines[0][0] == "PMID" else None, "lines": lines}


def open_pubmed_text(file: InputFile) -> list[Sheet]:
    """Return the one sheet of a file in PubMed format."""
    return [open_records(file.name, "plain text", lambda: read_tagged_records(file))]


PUBMED_TEXT = FileFormat(open_pubmed_text, suffixes=(".nbib",), prefix_pattern=r"PMID- ?\d")
PUBMED = ExportFormat(
    "PubMed",
    signatures=[["PMID", "lines"], ["PMID", "Citation", "First Author"]],  # the latter is PubMed's CSV
    hint="Save the results with the format 'PubMed'.",
    parse_record=parse_record,
    fields={"PMID": [], "lines": []},
    affiliation_fields=["lines"],
    is_nested=True,
)
