"""JSON of any size: an array of records, an array of pages, JSON Lines, or concatenated objects."""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

from ...errors import InputError, LimitError
from .. import limits
from ..files import InputFile
from ..sheets import Sheet
from .base import FileFormat
from .records import flatten_pages, open_records

_BLOCK_LENGTH = 2**18
#: An error this close to the end of the buffer may be an incomplete token, such as ``NumberInt(20``.
_MAX_TOKEN_LENGTH = 64
_BETWEEN_RECORDS = re.compile(r"[\s,\[\]\ufeff]*")
#: The ``"year": NumberInt(2011)`` of a MongoDB dump. Inside a string, the quote would be escaped.
_MONGO_NUMBER = re.compile(r'"(?<!\\")(\s*:\s*)NumberInt\((-?\d+)\)')
_DECODER = json.JSONDecoder(strict=False)


class _RecordScanner:
    """Decodes the objects at the top of a JSON text one by one, in time linear in its length.

    The buffer doubles until it holds the next object, so decoding it again after each read costs twice its length.
    """

    def __init__(self, name: str, stream: IO[str]) -> None:
        self._name = name
        self._stream = stream
        self._buffer = ""
        self._index = 0
        self._line_number = 1

    def scan_objects(self) -> Iterator[tuple[int, Any]]:
        """Yield each object with the number of its first line, and ``None`` for a malformed one."""
        array_depth = 0
        while True:
            gap = self._skip_gap()
            array_depth += gap.count("[") - gap.count("]")
            if self._index == len(self._buffer):
                break
            line_number = self._line_number
            try:
                value = self._decode_value()
            except InputError, UnicodeError:
                raise
            except ValueError, RecursionError:
                value = None
                if not self._skip_record(gap) and array_depth:
                    raise self._build_truncation_error(line_number) from None
            yield line_number, value
        if array_depth:
            raise self._build_truncation_error(self._line_number)

    def _skip_gap(self) -> str:
        """Advance to the next record, and return the whitespace, commas and brackets before it."""
        gaps = []
        while True:
            match = _BETWEEN_RECORDS.match(self._buffer, self._index)
            assert match is not None
            gaps.append(match[0])
            self._advance_to(match.end())
            if self._index < len(self._buffer) or not self._read_block():
                return "".join(gaps)

    def _decode_value(self) -> Any:
        while True:
            try:
                value, end = _DECODER.raw_decode(self._buffer, self._index)
            except json.JSONDecodeError as error:
                unparsed_length = len(self._buffer) - error.pos
                is_in_string = error.msg.startswith("Unterminated")
                if is_in_string and unparsed_length > limits.MAX_STRING_LENGTH:
                    raise self._build_limit_error("string", limits.MAX_STRING_LENGTH) from None
                is_incomplete = is_in_string or unparsed_length < _MAX_TOKEN_LENGTH
                if not (is_incomplete and self._read_block()):
                    raise
            else:
                self._advance_to(end)
                return value

    def _skip_record(self, gap: str) -> bool:
        """Advance to the next line that starts an object at the same indentation. Return whether there is one."""
        indentation = gap.rpartition("\n")[2].strip(",[\ufeff")
        next_record = re.compile(rf"\n,?{re.escape(indentation)}\{{")
        while not (match := next_record.search(self._buffer, self._index)):
            if not self._read_block():
                self._advance_to(len(self._buffer))
                return False
        self._advance_to(match.start())
        return True

    def _advance_to(self, index: int) -> None:
        self._line_number += self._buffer.count("\n", self._index, index)
        self._index = index

    def _read_block(self) -> bool:
        """Replace the consumed part of the buffer by further text. Return whether there was any."""
        remainder = self._buffer[self._index :]
        if len(remainder) >= limits.MAX_RECORD_LENGTH:
            raise self._build_limit_error("record", limits.MAX_RECORD_LENGTH)
        block = self._stream.read(min(max(_BLOCK_LENGTH, len(remainder)), limits.MAX_RECORD_LENGTH - len(remainder)))
        self._buffer = remainder + block
        if "NumberInt(" in self._buffer:
            self._buffer = _MONGO_NUMBER.sub(r'"\1\2', self._buffer)
        self._index = 0
        return bool(block)

    def _build_limit_error(self, description: str, limit: int) -> LimitError:
        return LimitError(
            f"{self._name}, line {self._line_number}: a JSON {description} exceeds the limit of {limit:,} characters. "
            "Check that the file is an array or JSON Lines of works."
        )

    def _build_truncation_error(self, line_number: int) -> InputError:
        return InputError(f"{self._name}, line {line_number}: the JSON is invalid or truncated. Download it again.")


def read_json_records(file: InputFile) -> Iterator[tuple[int, Any]]:
    """Yield each record with the number of the line on which it, or its API page, starts."""
    with file.open_text() as stream:
        for line_number, value in _RecordScanner(file.name, stream).scan_objects():
            for record in flatten_pages(value):
                yield line_number, record


def open_json(file: InputFile) -> list[Sheet]:
    """Return the one sheet of a JSON file."""
    sheet = open_records(file.name, "JSON", lambda: read_json_records(file))
    if not sheet.preview and next(read_json_records(file), None):
        raise InputError(f"{file.name}: the JSON is invalid, truncated, or holds no objects. Download it again.")
    return [sheet]


# The parts of an OpenAlex snapshot are called part_000.gz, and AMiner's v11 is a .txt file.
JSON = FileFormat(open_json, suffixes=(".json", ".jsonl", ".ndjson"), prefix_pattern=r'[\[\s]*\{\s*"[^"\n]*"\s*:')
