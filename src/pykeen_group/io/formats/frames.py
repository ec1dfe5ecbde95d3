"""DataFrames and Parquet files, whose column names are stored apart from their rows."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, override

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ...errors import InputError
from ..cells import validate_row_count
from ..files import InputFile
from ..header import Header
from ..log import ReadLog
from ..sheets import NumberedRecord, Sheet
from .base import FileFormat

_BATCH_SIZE = 1_000


@dataclass(kw_only=True, eq=False)
class FrameSheet(Sheet):
    """A DataFrame."""

    frame: pd.DataFrame

    @override
    def read_cells(self, header: Header, log: ReadLog | None) -> pd.DataFrame:
        cells = self.frame.iloc[:, list(header.indices.values())]
        return cells.set_axis(list(header.indices), axis="columns").set_axis(range(1, len(cells) + 1))

    @override
    def read_nested_records(self, header: Header, log: ReadLog) -> Iterator[NumberedRecord]:
        cells = self.read_cells(header, log).astype(object)
        return enumerate(map(_convert_arrays, cells.where(cells.notna(), None).to_dict("records")), start=1)


def _convert_arrays(value: Any) -> Any:
    """Replace the arrays at any depth by lists. ``pandas.read_parquet`` returns a list as an array."""
    if isinstance(value, dict):
        return {key: _convert_arrays(item) for key, item in value.items()}
    return list(map(_convert_arrays, value.tolist())) if isinstance(value, np.ndarray) else value


def open_frame(frame: pd.DataFrame, name: str = "DataFrame", description: str = "DataFrame") -> Sheet:
    """Return the sheet of ``frame``, in which the named index levels are columns."""
    if levels := [level for level in frame.index.names if level is not None and level not in frame.columns]:
        frame = frame.reset_index(levels)
    return FrameSheet(name=name, format=description, preview=[(0, list(map(str, frame.columns)))], frame=frame)


@dataclass(kw_only=True, eq=False)
class ParquetSheet(Sheet):
    """A Parquet file, of which only the selected columns are decoded."""

    file: InputFile

    @override
    def read_cells(self, header: Header, log: ReadLog | None) -> pd.DataFrame:
        with _open_parquet_file(self.file) as parquet:
            table = parquet.read([header.cells[index] for index in set(header.indices.values())])
        # Python integers stay exact in a column with missing values.
        columns = {
            name: table[header.cells[index]].to_pandas(integer_object_nulls=True)
            for name, index in header.indices.items()
        }
        return pd.DataFrame(columns).set_axis(range(1, table.num_rows + 1))

    @override
    def read_nested_records(self, header: Header, log: ReadLog) -> Iterator[NumberedRecord]:
        with _open_parquet_file(self.file) as parquet:
            batches = parquet.iter_batches(
                _BATCH_SIZE, columns=[header.cells[index] for index in header.indices.values()]
            )
            yield from enumerate((record for batch in batches for record in batch.to_pylist()), start=1)


def open_parquet(file: InputFile) -> list[Sheet]:
    """Return the one sheet of a Parquet file."""
    with _open_parquet_file(file) as parquet:
        validate_row_count(file.name, parquet.metadata.num_rows)
        names = [name for name in parquet.schema_arrow.names if not name.startswith("__index_level_")]
    return [ParquetSheet(name=file.name, format="Parquet", preview=[(0, names)], file=file)]


@contextmanager
def _open_parquet_file(file: InputFile) -> Iterator[pq.ParquetFile]:
    with file.open_bytes() as stream:
        try:
            yield pq.ParquetFile(stream if stream.seekable() else io.BytesIO(stream.read()))
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{file.name}: not a readable Parquet file. Export it again.") from error


PARQUET = FileFormat(open_parquet, suffixes=(".parquet", ".pq"), options=())
