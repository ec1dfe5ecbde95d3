"""OpenAlex works, as the API and the snapshot give them."""

import ast
import json
from collections.abc import Iterator, Mapping
from typing import Any

from ..works import Authorship, Work, convert_field
from .base import ExportFormat

#: These stand for every unknown and every deleted author.
_PLACEHOLDER_AUTHORS = {"A9999999999", "A5317838346"}


def parse_work(work: Mapping[str, Any]) -> Work:
    """Parse a work object. One from before 2023 has ``host_venue`` and ``concepts``."""
    authorships = decode_nested(work["authorships"]) or []
    location = decode_nested(work.get("primary_location")) or {}
    venue = location.get("source") or decode_nested(work.get("host_venue")) or {}
    topics = decode_nested(work.get("topics", work.get("concepts"))) or []
    is_truncated = work.get("is_authors_truncated") in (True, "True", "true")
    return Work(
        paper=shorten_id(work.get("id") or work.get("doi")),
        year=convert_field(work.get("publication_year") or work.get("publication_date")),
        authorships=[row for authorship in authorships for row in _parse_authorship(authorship)],
        author_count=max(len(authorships) + is_truncated, int(float(work.get("authors_count") or 0))),
        title=convert_field(work.get("title") or work.get("display_name")),
        venue=_get_name(venue),
        doi=convert_field(work.get("doi")),
        references=[shorten_id(reference) for reference in decode_nested(work.get("referenced_works")) or []],
        topics=[_get_name(topic) for topic in topics],
    )


def _parse_authorship(authorship: Mapping[str, Any]) -> Iterator[Authorship]:
    author = authorship.get("author") or {}
    author_id = parse_author_id(author.get("id"))
    author_name = convert_field(author.get("display_name"))
    for institution in authorship.get("institutions") or [{}]:
        yield parse_institution(institution, author_id, author_name)


def parse_institution(
    institution: Mapping[str, Any], author: str | None = None, author_name: str | None = None
) -> Authorship:
    """Return the row of an institution object and, if known, its author."""
    return Authorship(
        author=author,
        institution=shorten_id(institution.get("id")),
        author_name=author_name,
        institution_name=convert_field(institution.get("display_name")),
        country=convert_field(institution.get("country_code")),
        type=convert_field(institution.get("type")),
    )


def parse_author_id(url: object) -> str | None:
    """Return the short id of an author, or ``None`` for a placeholder."""
    author = shorten_id(url)
    return None if author in _PLACEHOLDER_AUTHORS else author


def shorten_id(url: object) -> str | None:
    """Return an id such as ``W123``, without its URL prefix."""
    text = convert_field(url)
    return text and text.removeprefix("https://openalex.org/")


def _get_name(entity: Mapping[str, Any]) -> str | None:
    return convert_field(entity.get("display_name")) or shorten_id(entity.get("id"))


def decode_nested(value: Any) -> Any:
    """Decode a field that a table stores as JSON or, as pandas writes it, as a Python literal."""
    if not isinstance(value, str):
        return value
    try:
        return json.loads(value)
    except json.JSONDecodeError:
        return ast.literal_eval(value)


COMMON_FIELDS = ["id", "doi", "publication_year", "publication_date", "is_authors_truncated", "referenced_works"]
_WORK_FIELDS = ["authorships", "authors_count", "title", "display_name", "primary_location", "host_venue", "topics"]
OPENALEX = ExportFormat(
    "OpenAlex",
    signatures=[["authorships"]],
    hint="Select the fields id, publication_year and authorships.",
    parse_record=parse_work,
    fields=dict.fromkeys([*COMMON_FIELDS, *_WORK_FIELDS, "concepts"], ()),
    affiliation_fields=["authorships"],
    is_nested=True,
)
