"""AMiner's DBLP citation network, from v10 on."""

from collections.abc import Iterator, Mapping
from typing import Any

from ..works import Authorship, Work, convert_field
from .base import ExportFormat


def parse_paper(paper: Mapping[str, Any]) -> Work:
    """Parse a paper. v13 has ``_id`` for ``id``; a venue, topic or author is an object or, in some versions, text."""
    authors = paper.get("authors") or []
    venue = paper.get("venue")
    if isinstance(venue, Mapping):
        venue = venue.get("raw") or venue.get("name_d") or venue.get("name") or _get_id(venue)
    topics = paper.get("fos") or paper.get("keywords") or []
    return Work(
        paper=_get_id(paper),
        year=convert_field(paper.get("year") or None),  # an unknown year is 0
        authorships=[row for author in authors for row in _parse_author(author if isinstance(author, Mapping) else {})],
        author_count=len(authors),
        title=convert_field(paper.get("title")),
        venue=convert_field(venue),
        doi=convert_field(paper.get("doi")),
        references=[convert_field(reference) for reference in paper.get("references") or []],
        topics=[convert_field(topic.get("name") if isinstance(topic, Mapping) else topic) for topic in topics],
    )


def _parse_author(author: Mapping[str, Any]) -> Iterator[Authorship]:
    """Yield a row for ``org``, to which the organisation's id belongs, and one for each further item of ``orgs``."""
    author_id = _get_id(author)
    name = convert_field(author.get("name"))
    institution = convert_field(author.get("orgid") or author.get("org_id"))
    addresses = dict.fromkeys(filter(None, map(convert_field, [author.get("org"), *(author.get("orgs") or [])])))
    for address in addresses or [None]:
        yield Authorship(author_id, institution, address, name, address)
        institution = None


def _get_id(entity: Mapping[str, Any]) -> str | None:
    value = entity.get("_id", entity.get("id"))
    return convert_field(value.get("$oid") if isinstance(value, dict) else value)


AMINER = ExportFormat(
    "AMiner",
    signatures=[["id", "year", "authors"]],  # matches _id too
    hint="AMiner has affiliations from v11 on.",
    parse_record=parse_paper,
    fields=dict.fromkeys(["id", "year", "authors", "title", "venue", "doi", "references", "fos", "keywords"], ()),
    affiliation_fields=["authors"],
    is_nested=True,
    file_format="JSON",
)
