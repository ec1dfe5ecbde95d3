"""The common form to which the records of every bibliographic export are parsed."""

import re
from collections.abc import Sequence
from typing import NamedTuple

_PARENTHESIS_OR_SEMICOLON = re.compile("[();]")


class Authorship(NamedTuple):
    """One author at one institution. Without ``author``, it says only that the institution took part."""

    author: str | None = None
    #: The label of the institution. Without it, the label is derived from ``address``.
    institution: str | None = None
    address: str | None = None
    author_name: str | None = None
    institution_name: str | None = None
    #: An ISO 3166-1 alpha-2 code. Without it, the code is derived from ``address``.
    country: str | None = None
    type: str | None = None


class Work(NamedTuple):
    """One paper, project, trial or patent."""

    paper: str | None
    #: A year or a date.
    year: str | None
    authorships: Sequence[Authorship]
    #: The true number of authors, also if the export lists only some.
    author_count: int = 0
    title: str | None = None
    venue: str | None = None
    doi: str | None = None
    #: The labels or DOIs of the cited papers.
    references: Sequence[str | None] = ()
    topics: Sequence[str | None] = ()


def convert_field(value: object) -> str | None:
    """Return a scalar of a nested record as text, or ``None`` if it is empty.

    :raises TypeError: If ``value`` is no scalar.
    """
    if isinstance(value, str):
        # JSON can escape half of a surrogate pair, which no encoding can store.
        return (value if value.isascii() else value.encode(errors="replace").decode()).strip() or None
    if isinstance(value, int | float):
        return str(value).removesuffix(".0")
    if value is None:
        return None
    raise TypeError(f"expected text, but found a {type(value).__name__}")


def split_list(cell: str | None, separator: str = ";") -> list[str]:
    """Return the non-empty items of a list in one cell."""
    return [stripped for item in cell.split(separator) if (stripped := item.strip())] if cell else []


def split_outside_parentheses(cell: str | None) -> list[str]:
    """Split a list at the semicolons that are in no parentheses.

    >>> split_outside_parentheses("Ann (North (Oslo); South); Bo ()")
    ['Ann (North (Oslo); South)', 'Bo ()']
    """
    if cell is None or "(" not in cell:
        return split_list(cell)
    items = []
    start = depth = 0
    for match in _PARENTHESIS_OR_SEMICOLON.finditer(cell):
        if match[0] == "(":
            depth += 1
        elif match[0] == ")":
            depth = max(depth - 1, 0)
        elif depth == 0:
            items.append(cell[start : match.start()])
            start = match.end()
    return [stripped for item in (*items, cell[start:]) if (stripped := item.strip())]
