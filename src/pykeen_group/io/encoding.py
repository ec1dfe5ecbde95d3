"""Detect the encoding of a text file."""

from functools import partial
from typing import IO

import charset_normalizer

#: The encodings that are detected, by preference.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_BLOCK_SIZE = 2**18


def detect_encoding(stream: IO[bytes]) -> str:
    """Return the encoding of the first block that is not ASCII. If none matches, UTF-8, whose decoder then fails."""
    block = next((block for block in iter(partial(stream.read, _BLOCK_SIZE), b"") if not block.isascii()), b"")
    while not block[-2:].isascii() and len(block) < 2 * _BLOCK_SIZE and (pair := stream.read(2)):
        block += pair  # end between two characters
    matches = charset_normalizer.from_bytes(block, cp_isolation=_ENCODINGS, preemptive_behaviour=False)
    candidates = {name for match in matches for name in match.could_be_from_charset}
    return next((name for name in _ENCODINGS if name in candidates), "utf_8")
