"""Sheets of formats that store records, each with its own keys."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any, override

import pandas as pd

from ...errors import InputError
from ..header import PREVIEW_ROW_COUNT, Header
from ..log import ReadLog
from ..sheets import NumberedRecord, Sheet

#: Yields numbered values. One that is no mapping stands for a malformed record.
type RecordReader = Callable[[], Iterable[tuple[int, Any]]]

#: The keys under which a page has its records.
_PAGE_KEYS = ("results", "works")


@dataclass(kw_only=True, eq=False)
class RecordSheet(Sheet):
    """Records, as a table with a column for each key of the first ones."""

    read_values: RecordReader

    @override
    def read_cells(self, header: Header, log: ReadLog | None) -> pd.DataFrame:
        keys = [header.cells[index] for index in header.indices.values()]
        numbers = []
        rows = []
        for number, record in self.read_nested_records(header, log):
            numbers.append(number)
            rows.append([record.get(key) for key in keys])
        return pd.DataFrame(rows, index=numbers, columns=list(header.indices), dtype=object)

    @override
    def read_nested_records(self, header: Header, log: ReadLog | None) -> Iterator[NumberedRecord]:
        for number, value in self.read_values():
            if isinstance(value, Mapping):
                yield number, value
            elif log is None:
                raise InputError(f"{self.format_location(number)}: the record is malformed. Correct or remove it.")
            else:
                log.add_skipped("malformed record", [self.format_location(number)])


def open_records(name: str, description: str, read_values: RecordReader, unit: str = "line") -> Sheet:
    """Return the sheet of the records that ``read_values`` yields each time that it is called."""
    values = islice(read_values(), PREVIEW_ROW_COUNT)
    keys = list(dict.fromkeys(str(key) for _, value in values if isinstance(value, Mapping) for key in value))
    preview = [(0, keys)] if keys else []
    return RecordSheet(name=name, format=description, preview=preview, unit=unit, read_values=read_values)


def flatten_pages(value: Any) -> Iterator[Any]:
    """Yield the records in a record, a list or an API page, at any depth."""
    if isinstance(value, Mapping):
        value = next((value[key] for key in _PAGE_KEYS if isinstance(value.get(key), list)), value)
    if isinstance(value, list):
        for item in value:
            yield from flatten_pages(item)
    else:
        yield value
