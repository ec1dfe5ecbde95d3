"""Apply the user's column names to the tables of one input."""

from collections.abc import Mapping, Sequence

from ..errors import InputError
from ..labels import build_unknown_label_error
from .header import Schema

#: The user's header for each of our column names. An empty header means that the column is absent.
type Columns = Mapping[str, str | Sequence[str]]

_GROUP_HEADERS = ["organisation", "organization"]
#: The headers that are recognised for a column whose name is not the only one, as in :attr:`Schema.headers`.
_HEADERS = {
    "institution": ["institution", "group", "institutions", *_GROUP_HEADERS],
    "group": ["group", "institution", *_GROUP_HEADERS],
    "author": ["author", "member", "authors", "author id"],
    "member": ["member", "author"],
    "source": ["source", "from"],
    "target": ["target", "to"],
    "time": ["year", "time", "date", "datetime", "timestamp"],
    "head": ["head", "head label", "subject", "source", "from", "head entity", "entity1", "e1", "h"],
    "relation": ["relation", "relation label", "predicate", "relationship", "property", "rel", "r"],
    "tail": ["tail", "tail label", "object", "target", "to", "tail entity", "entity2", "e2", "t"],
}
#: The one column that may have several headers, whose cells are then joined.
_JOINABLE = "institution"


class ColumnNames:
    """The user's headers, by column name.

    :param known: The column names that ``columns`` may have.
    """

    def __init__(self, columns: Columns | None, *, known: Sequence[str]) -> None:
        self._headers: dict[str, list[str]] = {}
        for name, headers in (columns or {}).items():
            self._headers[name] = list(map(str, headers)) if isinstance(headers, list | tuple) else [str(headers)]
            if name not in known:
                raise build_unknown_label_error("column to rename", name, known)
            if len(self._headers[name]) != 1 and (name != _JOINABLE or not headers):
                raise InputError(f"The {name} column takes one header. Only {_JOINABLE} may have several.")

    def __contains__(self, name: str) -> bool:
        return name in self._headers

    def build_main_schema(self, required: Sequence[str], optional: Sequence[str] = ()) -> Schema:
        """Return a schema that requires every column that the user has named.

        Further headers of ``institution`` become the columns ``institution 2``, ``institution 3`` and so on.
        """
        headers = dict(_HEADERS)
        for name in self._headers.keys() & {*required, *optional}:
            for index, header in enumerate(self._headers[name]):
                headers[f"{name} {index + 1}" if index else name] = [header]
        named = [name for name in optional if name in self and headers[name] != [""]]
        joined = [name for name in headers if name.startswith(f"{_JOINABLE} ")]
        return Schema([*required, *named, *joined], [name for name in optional if name not in self], headers)

    def build_side_schema(self, required: Sequence[str], optional: Sequence[str] = ()) -> Schema:
        """Return the schema of a further table, which may have either the user's headers or the default ones."""
        names = (*required, *optional)
        headers = {name: [*filter(None, self._headers.get(name, [])), *_HEADERS.get(name, [name])] for name in names}
        return Schema(required, optional, headers)
