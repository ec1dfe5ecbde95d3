"""Write files atomically, and CSV that is safe to open in a spreadsheet."""

import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
from pandas.api.types import is_numeric_dtype

from ..errors import InputError, InputFileNotFoundError

#: Text that a spreadsheet evaluates, or that looks escaped already. The readers remove the added apostrophe.
_FORMULA_PATTERN = r"'*[=+\-@\t\r]"


@contextmanager
def open_atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path to write to, which replaces ``path`` only if the block succeeds.

    It has the same suffix, so that a library that picks a format by name picks the right one.

    :raises FileNotFoundError: If the directory does not exist.
    :raises InputError: If the path is a directory or a device.
    """
    given = Path(path).expanduser()
    if given.exists() and not given.is_file():
        raise InputError(f"{path}: this is not a regular file. Give the name of a file to write.")
    target = given.resolve()  # write through a symbolic link, not over it
    if not target.parent.is_dir():
        raise InputFileNotFoundError(
            f"{path}: the directory {target.parent} does not exist. Create it, or choose another."
        )
    temporary = target.with_name(f".{uuid.uuid4().hex}{''.join(given.suffixes[-2:])}")
    try:
        temporary.touch(exist_ok=False)
    except OSError as error:
        raise OSError(
            error.errno, error.strerror, str(path)
        ) from error  # report the user's path, not the temporary one
    try:
        yield temporary
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def write_csv(frame: pd.DataFrame, path: str | os.PathLike[str], *, separator: str = ",") -> None:
    """Write a table atomically, as UTF-8 and without its index.

    Text that a spreadsheet would run as a formula, such as ``=A1``, gets an apostrophe in front. Numbers do not.
    """
    escaped = frame.rename(columns=_escape_formula)
    for index, (_, column) in enumerate(frame.items()):
        if isinstance(column.dtype, pd.StringDtype):  # in bulk, since a long forecast has millions of cells
            escaped.isetitem(index, column.mask(column.str.match(_FORMULA_PATTERN, na=False), "'" + column))
        elif not is_numeric_dtype(column):
            escaped.isetitem(index, pd.Series(map(_escape_formula, column), index=frame.index, dtype=object))
    with open_atomic_path(path) as temporary:
        escaped.to_csv(temporary, sep=separator, index=False)


def _escape_formula(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and re.match(_FORMULA_PATTERN, cell) else cell
