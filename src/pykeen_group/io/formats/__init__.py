"""The table of formats. A new format is one entry here, and one module that defines it."""

from collections.abc import Sequence

from ...errors import InputError
from ...labels import get_by_label
from ..files import InputFile
from ..header import Header, Schema
from ..sheets import Sheet, collect_preview_headers, select_sheet
from . import (
    aminer,
    delimited,
    dimensions,
    excel,
    frames,
    json_stream,
    openalex,
    openalex_website,
    projects,
    pubmed,
    rdf,
    scopus,
    unsupported,
    wos,
)
from .base import ExportFormat, FileFormat

#: Every format by the name that ``--format`` takes. Of two that match a file, the earlier one is used.
FORMATS: dict[str, FileFormat | ExportFormat] = {
    "csv": delimited.DELIMITED,
    "excel": excel.EXCEL,
    "parquet": frames.PARQUET,
    "json": json_stream.JSON,
    "ntriples": rdf.N_TRIPLES,
    "turtle": rdf.TURTLE,
    "rdfxml": rdf.RDF_XML,
    "wos-text": wos.WOS_TEXT,
    "pubmed-text": pubmed.PUBMED_TEXT,
    "citations": unsupported.CITATIONS,
    "scopus": scopus.SCOPUS,
    "wos": wos.WOS,
    "dimensions": dimensions.DIMENSIONS,
    "pubmed": pubmed.PUBMED,
    "openalex": openalex.OPENALEX,
    "openalex-website": openalex_website.OPENALEX_WEBSITE,
    "clinicaltrials": projects.CLINICAL_TRIALS,
    "clinicaltrials-classic": projects.CLINICAL_TRIALS_CLASSIC,
    "cordis": projects.CORDIS,
    "lens-patents": projects.LENS_PATENTS,
    "lens-scholarly": unsupported.LENS_SCHOLARLY,
    "aminer": aminer.AMINER,
}
_FILE_FORMATS = {name: entry for name, entry in FORMATS.items() if isinstance(entry, FileFormat)}
_EXPORT_FORMATS = [entry for entry in FORMATS.values() if isinstance(entry, ExportFormat)]


def get_export_format(name: str | None) -> ExportFormat | None:
    """Return the export that the value of ``--format`` names, or ``None`` if it names a file format or nothing."""
    entry = get_by_label("format", name, FORMATS) if name else None
    return entry if isinstance(entry, ExportFormat) else None


def open_sheets(file: InputFile) -> Sequence[Sheet]:
    """Open ``file`` in the given format, or else in the one that its suffix or the start of its text indicates."""
    name = file.options.format
    if name not in _FILE_FORMATS:
        name = next((name for name, entry in _FILE_FORMATS.items() if file.suffix in entry.suffixes), None)
    if name is None and file.options.delimiter is None:
        name = next((name for name, entry in _FILE_FORMATS.items() if entry.matches_prefix(file)), None)
    entry = _FILE_FORMATS[name or "csv"]
    for option in ("delimiter", "encoding"):
        if getattr(file.options, option) and option not in entry.options:
            raise InputError(f"{file.name}: --{option} does not apply to the format {name}. Remove the option.")
    return entry.open_sheets(file)


def find_export(sheets: Sequence[Sheet], expected: ExportFormat | None) -> tuple[ExportFormat, Sheet, Header] | None:
    """Return the export that ``sheets`` hold, with its sheet and header, or ``None`` if they hold none.

    :param expected: The export that the user has named, which needs no signature.
    :raises InputError: If the export has no affiliations.
    """
    rows = collect_preview_headers(sheets)
    for export in [expected] if expected else _EXPORT_FORMATS:
        signature = export.find_signature(rows) if export.file_format in (None, sheets[0].format) else None
        if signature or expected:
            sheet, header = select_sheet(sheets, signature or Schema(export.affiliation_fields[:1]))
            header = export.locate_fields(header)
            if not header.indices.keys() & export.affiliation_fields:
                raise InputError(f"{sheet.name}: this {export.database} export has no affiliations. {export.hint}")
            return export, sheet, header
    return None
