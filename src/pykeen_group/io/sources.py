"""Open the things that a user can pass as input."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd

from ..errors import InputError, LimitError
from .files import InputPath, list_files
from .formats import get_export_format, open_sheets
from .formats.base import ExportFormat
from .formats.frames import open_frame
from .formats.records import flatten_pages, open_records
from .header import Schema
from .log import ReadLog
from .sheets import Sheet, select_sheet
from .table import Source, Table

#: A file, directory, zip archive or DataFrame; several of those; or records, such as OpenAlex works or pages of them.
type NetworkSource = Source | Mapping[str, Any] | Iterable[Any]

#: The reason under which an unrelated file of a directory or archive is skipped.
UNREADABLE_FILE = "unreadable file"


class Document(NamedTuple):
    """One file, DataFrame or list of records, not yet opened."""

    name: str
    open_sheets: Callable[[], Sequence[Sheet]]
    #: The export that ``--format`` names.
    export: ExportFormat | None = None
    #: Whether it was found in a directory or archive.
    is_entry: bool = False


def list_sources(source: NetworkSource, **options: str | None) -> list[Any]:
    """Return the items of ``source``, with the given ``options`` of :class:`InputPath` applied to its paths."""
    is_single = isinstance(source, str | os.PathLike | pd.DataFrame | Mapping) or not isinstance(source, Iterable)
    items = [source] if is_single else list(source)  # type: ignore[arg-type]
    if given := {name: value for name, value in options.items() if value is not None}:
        if not all(isinstance(item, str | os.PathLike) for item in items):
            raise InputError(f"{next(iter(given))} applies only to files. Remove it.")
        return [replace(InputPath.from_path(item), **given) for item in items]  # type: ignore[arg-type]
    return items


def list_documents(sources: Sequence[Any]) -> Iterator[Document]:
    """Yield the documents of the result of :func:`list_sources`."""
    if any(isinstance(item, Mapping | list) for item in sources):
        records = list(enumerate(flatten_pages(list(sources)), start=1))
        yield Document("list", lambda: [open_records("list", "JSON", lambda: records, unit="record")])
        return
    for item in sources:
        if isinstance(item, pd.DataFrame):
            yield Document("DataFrame", lambda frame=item: [open_frame(frame)])  # type: ignore[misc]
        elif isinstance(item, str | os.PathLike):
            export = get_export_format(InputPath.from_path(item).format)
            for file in list_files(item):
                yield Document(file.name, lambda file=file: open_sheets(file), export, file.is_entry)  # type: ignore[misc]
        else:
            raise InputError(f"Expected a path, a DataFrame or a list of works, but got a {type(item).__name__}.")


def recognize_documents[T](
    sources: Sequence[Any], recognize: Callable[[Document, Sequence[Sheet]], T], log: ReadLog
) -> Iterator[T]:
    """Yield ``recognize(document, sheets)`` for each document. Empty and unrelated files are recorded in ``log``.

    :raises InputError: That of a file that the user named; or that of the first file, if none is recognised.
    """
    first_error = None
    recognized_count = 0
    for document in list_documents(sources):
        is_optional = document.is_entry
        try:
            sheets = document.open_sheets()
            is_optional |= not any(sheet.preview for sheet in sheets)
            result = recognize(document, sheets)
        except InputError as error:
            if isinstance(error, LimitError) or not is_optional:
                raise
            first_error = first_error or error
            log.add_skipped(UNREADABLE_FILE, [str(error)])
        else:
            recognized_count += 1
            yield result
    if not recognized_count:
        raise first_error or InputError(f"{', '.join(map(str, sources)) or 'The input'}: there is no file to read.")


def select_table(document: Document, sheets: Sequence[Sheet], schema: Schema) -> Callable[[], Table]:
    """Find the columns of ``schema`` in a document, and return the function that reads them."""
    if document.export:
        raise InputError(f"{document.name}: the format {document.export.database} holds papers, not this table.")
    sheet, header = select_sheet(sheets, schema)
    return lambda: sheet.read_table(header)


def read_tables(sources: Sequence[Any], schema: Schema, log: ReadLog) -> Iterator[Table]:
    """Read the columns of ``schema`` from each document."""
    for read in recognize_documents(sources, lambda document, sheets: select_table(document, sheets, schema), log):
        yield read()


def read_single_table(source: Source, schema: Schema) -> Table:
    """Read the columns of ``schema`` as text from one file or DataFrame, in its order and without its blank rows.

    :raises InputError: If the table is missing, malformed or ambiguous, or lacks a required column.
    """
    table, *others = read_tables([source], schema, ReadLog())
    if others:
        raise InputError(f"Expected one table, but found {table.name} and {others[0].name}. Give one of them.")
    return table
