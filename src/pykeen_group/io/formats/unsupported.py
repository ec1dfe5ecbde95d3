"""Formats that are recognised only to tell the user what to export instead."""

from typing import NoReturn

from ...errors import InputError
from ..files import InputFile
from .base import ExportFormat, FileFormat


def _reject_citations(file: InputFile) -> NoReturn:
    raise InputError(
        f"{file.name}: RIS, BibTeX and PubMed XML files are not read. Export CSV from Scopus, plain text from Web of "
        "Science, or the format 'PubMed' from PubMed."
    )


CITATIONS = FileFormat(
    _reject_citations,
    suffixes=(".ris", ".bib"),
    prefix_pattern=r"TY  - |@\w+\{|<\?xml[^>]*>\s*<!DOCTYPE PubmedArticleSet",
)
LENS_SCHOLARLY = ExportFormat(
    "Lens scholarly",
    signatures=[["Lens ID", "Author/s"]],
    hint="Export the same works from OpenAlex, Scopus, Web of Science or Dimensions.",
)
