"""The CSV of the OpenAlex website, in which lists are joined by ``|``."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from ..works import Authorship, Work, split_list
from .base import ExportFormat
from .openalex import COMMON_FIELDS, decode_nested, parse_author_id, parse_institution, shorten_id

#: A work's authorships are truncated to this many, which the current layout does not mark.
_MAX_LISTED_AUTHOR_COUNT = 100
_OBJECT = re.compile(r"\{[^{}]*\}")


def parse_row(row: Mapping[str, Any]) -> Work:
    """Parse a row. Its institutions are flattened over the authors, so they are assigned only if there is one."""
    authors = _split_aligned(row.get("authorships.author.id") or row.get("authorships.author.display_name"))
    objects = _OBJECT.findall(row.get("authorships.institutions") or "")
    authorships = list(map(_parse_institution_object, objects)) or _parse_institution_lists(row, len(authors))
    if len(authors) == 1 and (author := parse_author_id(authors[0])):
        name = row.get("authorships.author.display_name")
        authorships = [authorship._replace(author=author, author_name=name) for authorship in authorships]
    is_truncated = str(row.get("is_authors_truncated", len(authors) == _MAX_LISTED_AUTHOR_COUNT)).lower() == "true"
    return Work(
        paper=shorten_id(row.get("id") or row.get("doi")),
        year=row.get("publication_year") or row.get("publication_date"),
        authorships=authorships,
        author_count=len(authors) + is_truncated,
        title=row.get("display_name"),
        venue=row.get("primary_location.source.display_name"),
        doi=row.get("doi"),
        references=[shorten_id(reference) for reference in split_list(row.get("referenced_works"), "|")],
        topics=split_list(row.get("topics.display_name"), "|"),
    )


@lru_cache(maxsize=2**16)
def _parse_institution_object(text: str) -> Authorship:
    """Parse an item of ``authorships.institutions``, which an earlier layout has as a Python literal."""
    return parse_institution(decode_nested(text))


def _parse_institution_lists(row: Mapping[str, Any], author_count: int) -> list[Authorship]:
    names = _split_aligned(row.get("authorships.institutions.display_name"))
    ids = _split_aligned(row.get("authorships.institutions.id")) or names
    countries = _split_aligned(row.get("authorships.countries"))
    if len(set(countries)) == 1:
        countries = countries[:1] * len(ids)
    elif author_count != len(ids):
        countries = []  # the countries of one author are not in the order of the institutions
    return [
        Authorship(
            institution=shorten_id(institution),
            institution_name=names[index] if len(names) == len(ids) else None,
            country=countries[index] if len(countries) == len(ids) else None,
        )
        for index, institution in enumerate(ids)
    ]


def _split_aligned(cell: str | None) -> list[str | None]:
    """Split a list of the CSV, and keep the indices of its missing items."""
    return [None if item.strip() in ("", "None", "nan") else item.strip() for item in cell.split("|")] if cell else []


OPENALEX_WEBSITE = ExportFormat(
    "OpenAlex",
    signatures=[
        ["authorships.institutions"],
        ["authorships.institutions.id"],
        ["authorships.institutions.display_name"],
        ["authorships.author.display_name"],
        ["author_institution_ids", "publication_year"],
        ["Work ID", "Institution IDs"],
    ],
    hint="Export the works with the columns of their institutions, or as JSON from the API.",
    parse_record=parse_row,
    fields={
        **dict.fromkeys(COMMON_FIELDS, ()),
        "id": ["Work ID"],
        "publication_year": ["Year"],
        "display_name": ["title"],
        "authorships.author.id": ["Author IDs"],
        "authorships.author.display_name": ["author_names", "Author"],
        "authorships.institutions.id": ["author_institution_ids", "Institution IDs"],
        "authorships.institutions.display_name": ["author_institution_names", "Institution"],
        "authorships.institutions": [],
        "authorships.countries": [],
        "primary_location.source.display_name": ["primary_location_display_name", "Source"],
        "topics.display_name": ["primary_topic.display_name", "Topic"],
    },
    affiliation_fields=[
        "authorships.institutions",
        "authorships.institutions.id",
        "authorships.institutions.display_name",
    ],
)
