"""List the files of a path, and open them as bytes or text."""

import io
import os
import zipfile
from collections.abc import Callable, Iterator
from compression import bz2, gzip, lzma, zlib, zstd
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, Self, override

from ..errors import InputError, InputFileNotFoundError, LimitError
from . import limits
from .encoding import detect_encoding

_DECOMPRESSORS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": zstd.open,
}
_DECOMPRESSION_ERRORS = (EOFError, gzip.BadGzipFile, zlib.error, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile)
_PREFIX_LENGTH = 2**12


@dataclass(frozen=True)
class InputPath(os.PathLike[str]):
    """A path with the options for reading it. Every function that takes the path of a table accepts one."""

    path: str | os.PathLike[str]
    #: A key of :data:`~pykeen_group.io.formats.FORMATS`. Like the next two, it is detected by default.
    format: str | None = None
    delimiter: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise InputError(f"The delimiter must be one character, and no quote, not {self.delimiter!r}.")
        try:
            "a".encode(self.encoding or "utf-8")
        except LookupError as error:
            raise InputError(f"Unknown encoding {self.encoding!r}. Use a name such as utf-8 or cp1250.") from error

    @classmethod
    def from_path(cls, path: str | os.PathLike[str]) -> Self:
        """Return ``path`` itself if it has options already."""
        return path if isinstance(path, cls) else cls(path)

    def __fspath__(self) -> str:
        return str(Path(self.path).expanduser())

    def __str__(self) -> str:
        return os.fspath(self.path)


@dataclass(frozen=True)
class InputFile:
    """One file, on disk or in a zip archive, which may be compressed."""

    name: str
    options: InputPath
    open_raw: Callable[[], IO[bytes]]
    #: Whether the file was found in a directory or archive, where it may have nothing to do with the input.
    is_entry: bool

    @cached_property
    def suffix(self) -> str:
        """The lower-case suffix, without that of the compression."""
        path = PurePosixPath(self.name.lower())
        return PurePosixPath(path.stem).suffix if path.suffix in _DECOMPRESSORS else path.suffix

    @cached_property
    def encoding(self) -> str:
        """The given encoding, or else the detected one."""
        if self.options.encoding:
            return self.options.encoding
        with self.open_bytes() as stream:
            return detect_encoding(stream)

    @cached_property
    def prefix(self) -> str:
        """The start of the text, without leading whitespace."""
        with self.open_text() as stream:
            return stream.read(_PREFIX_LENGTH).lstrip("\ufeff \t\r\n")

    @contextmanager
    def open_bytes(self) -> Iterator[IO[bytes]]:
        """Open the decompressed content."""
        decompress = _DECOMPRESSORS.get(PurePosixPath(self.name.lower()).suffix)
        try:
            with self.open_raw() as raw:
                yield io.BufferedReader(_LimitedReader(decompress(raw), raw, self.name)) if decompress else raw
        except _DECOMPRESSION_ERRORS as error:
            raise InputError(f"{self.name}: corrupt or truncated ({error}). Download or compress it again.") from error

    @contextmanager
    def open_text(self) -> Iterator[IO[str]]:
        """Open the decoded content, with its line endings unchanged."""
        encoding = self.encoding
        try:
            with self.open_bytes() as stream, io.TextIOWrapper(stream, encoding, newline="") as text:
                yield text
        except UnicodeError as error:
            raise InputError(
                f"{self.name}: this is not {encoding.replace('_', '-')} text. Save it as UTF-8, or give its "
                "--encoding (such as cp1252, cp1250 or gbk) or --format."
            ) from error

    def read_lines(self) -> Iterator[str]:
        """Yield the lines with their endings, and without the byte-order mark that each concatenated file has."""
        with self.open_text() as stream:
            for number, line in enumerate(iter(partial(stream.readline, limits.MAX_LINE_LENGTH + 1), ""), start=1):
                if len(line) > limits.MAX_LINE_LENGTH:
                    raise LimitError(
                        f"{self.name}, line {number}: the line exceeds the limit of {limits.MAX_LINE_LENGTH:,} "
                        "characters. Check that this is the right file."
                    )
                yield line.removeprefix("\ufeff")


class _LimitedReader(io.RawIOBase):
    """Checks the compression ratio of a stream as it is read."""

    def __init__(self, decompressed: io.BufferedIOBase, compressed: IO[bytes], name: str) -> None:
        self._decompressed = decompressed
        self._compressed = compressed
        self._name = name

    @override
    def readable(self) -> bool:
        return True

    @override
    def readinto(self, buffer: Any) -> int:
        byte_count = self._decompressed.readinto(buffer)
        validate_compression_ratio(self._name, self._decompressed.tell(), self._compressed.tell())
        return byte_count


def validate_compression_ratio(name: str, size: int, compressed_size: int) -> None:
    """Raise a :class:`LimitError` if ``compressed_size`` bytes expand to too many."""
    if size > max(limits.MAX_UNCHECKED_SIZE, limits.MAX_COMPRESSION_RATIO * compressed_size):
        raise LimitError(
            f"{name}: the decompressed size exceeds the limit of {limits.MAX_COMPRESSION_RATIO} times the compressed "
            "size. If the content is right, decompress the file first."
        )


def list_files(source: str | os.PathLike[str]) -> Iterator[InputFile]:
    """Yield a file, or the files below a directory or in a zip archive, by name and without the hidden ones."""
    options = InputPath.from_path(source)
    root = Path(options)
    if root.is_dir():
        paths = sorted(path for path in root.rglob("*") if path.is_file() and _is_visible(path.relative_to(root).parts))
    elif root.is_file():
        paths = [root]
    else:
        cause = "this is not a regular file" if root.exists() else "no such file"
        raise InputFileNotFoundError(f"{root}: {cause}. Check the path.")
    for path in paths:
        if path.suffix.lower() == ".zip":
            yield from _list_archive(path, options)
        else:
            yield InputFile(str(path), options, partial(_open_file, path), is_entry=path != root)


def _open_file(path: Path) -> IO[bytes]:
    return path.open("rb")


def _list_archive(path: Path, options: InputPath) -> Iterator[InputFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            entries = [entry for entry in archive.infolist() if _is_visible(PurePosixPath(entry.filename).parts)]
            entries = sorted((entry for entry in entries if not entry.is_dir()), key=lambda entry: entry.filename)
            validate_compression_ratio(str(path), sum(entry.file_size for entry in entries), path.stat().st_size)
            for entry in entries:
                archive.open(entry).close()  # fails for a password or an unsupported compression method
                yield InputFile(f"{path}/{entry.filename}", options, partial(archive.open, entry), is_entry=True)
    except (zipfile.BadZipFile, RuntimeError) as error:
        raise InputError(f"{path}: the zip archive is corrupt or has a password. Extract it first.") from error


def _is_visible(path_parts: tuple[str, ...]) -> bool:
    return not any(part.startswith((".", "~$", "__MACOSX")) for part in path_parts)
