"""Exports that have one row for each project, trial or patent, with a list of organisations and no people."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..works import Authorship, Work, split_list
from .base import ExportFormat


def _build_format(
    database: str, *, identifier: str, date: str, title: str, institutions: Sequence[str], separator: str
) -> ExportFormat:
    """Return the export with these headers, whose ``institutions`` columns hold lists joined by ``separator``."""

    def parse_row(row: Mapping[str, Any]) -> Work:
        names = [name for column in institutions for name in split_list(row.get(column), separator)]
        return Work(row[identifier], row.get(date), [Authorship(None, name) for name in names], title=row.get(title))

    return ExportFormat(
        database,
        signatures=[[identifier, institutions[0]]],
        hint=f"Export the columns {', '.join(map(repr, [identifier, date, *institutions]))}.",
        parse_record=parse_row,
        fields=dict.fromkeys([identifier, date, title, *institutions], ()),
        affiliation_fields=institutions[-1:],
    )


CLINICAL_TRIALS = _build_format(
    "ClinicalTrials.gov",
    identifier="NCT Number",
    date="Start Date",
    title="Study Title",
    institutions=["Sponsor", "Collaborators"],
    separator="|",
)
CORDIS = _build_format(
    "CORDIS",
    identifier="rcn",
    date="startDate",
    title="title",
    institutions=["coordinator", "participants"],
    separator=";",
)
CLINICAL_TRIALS_CLASSIC = _build_format(
    "ClinicalTrials.gov",
    identifier="NCT Number",
    date="Start Date",
    title="Title",
    institutions=["Sponsor/Collaborators"],
    separator="|",
)
LENS_PATENTS = _build_format(
    "Lens patents",
    identifier="Lens ID",
    date="Publication Year",
    title="Title",
    institutions=["Applicants"],
    separator=";;",
)
