"""The two types of entry in the table of formats."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..files import InputFile
from ..header import Header, Schema, fold_header
from ..sheets import Sheet
from ..works import Work


@dataclass(frozen=True)
class FileFormat:
    """A syntax in which rows or records are stored, such as CSV or JSON."""

    open_sheets: Callable[[InputFile], Sequence[Sheet]]
    suffixes: Sequence[str] = ()
    #: A regular expression for the start of the text, which identifies a file whose suffix does not.
    prefix_pattern: str | None = None
    #: The options of :class:`~pykeen_group.io.files.InputPath` that apply.
    options: Sequence[str] = ("encoding",)

    def matches_prefix(self, file: InputFile) -> bool:
        """Return whether the text of ``file`` starts like this format."""
        return self.prefix_pattern is not None and re.match(self.prefix_pattern, file.prefix) is not None


@dataclass(frozen=True)
class ExportFormat:
    """The fields that one database exports, in any :class:`FileFormat`."""

    database: str
    #: Sets of headers, any of which identifies the export.
    signatures: Sequence[Sequence[str]]
    #: Tells the user how to get an export with affiliations.
    hint: str
    #: Parses a record, which has the keys of ``fields``. It is ``None`` if the export never has affiliations.
    parse_record: Callable[[Mapping[str, Any]], Work] | None = None
    #: The keys that ``parse_record`` reads. Each is also the preferred header, followed here by its alternatives.
    fields: Mapping[str, Sequence[str]] | None = None
    #: The keys of which the export must have at least one.
    affiliation_fields: Sequence[str] = ()
    #: Whether fields hold lists and mappings, and not only text.
    is_nested: bool = False
    #: Whether a row may have more cells than the header.
    allows_extra_cells: bool = False
    #: The only :attr:`Sheet.format` in which the export is detected, if its signature is a common header.
    file_format: str | None = None

    @cached_property
    def _folded_signatures(self) -> list[set[str]]:
        return [set(map(fold_header, signature)) for signature in self.signatures]

    def find_signature(self, rows: Sequence[set[str]]) -> Schema | None:
        """Return the schema of the first signature that one of ``rows`` of folded headers has."""
        found = (signature for signature in self._folded_signatures if any(signature <= row for row in rows))
        return next((Schema(sorted(signature)) for signature in found), None)

    def locate_fields(self, header: Header) -> Header:
        """Return ``header`` with the index of each field that it has."""
        index_by_header = {fold_header(cell): index for index, cell in enumerate(header.cells)}
        indices: dict[str, int] = {}
        for key, alternatives in (self.fields or {}).items():
            for name in map(fold_header, (key, *alternatives)):
                if name in index_by_header:
                    indices.setdefault(key, index_by_header[name])
        return header._replace(indices=indices, allows_extra_cells=self.allows_extra_cells)
