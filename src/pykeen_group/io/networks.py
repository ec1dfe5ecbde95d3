"""Read a network without being told whether the input holds papers or links."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..errors import InputError
from .authorships import read_authorships
from .columns import ColumnNames
from .header import MissingColumnError
from .links import ENDPOINTS, read_links
from .log import ReadLog
from .network import Network
from .sheets import has_columns
from .sources import UNREADABLE_FILE, NetworkSource, list_sources, recognize_documents

_PAPER_OPTIONS = ("citations", "topics", "list_separator", "keep_na")
_LINK_OPTIONS = ("members", "directed")
_FILE_OPTIONS = ("format", "delimiter", "encoding")


def read_network(source: NetworkSource, **options: Any) -> Network:
    """Call :func:`read_links` if ``options`` or the header are those of links, and else :func:`read_authorships`."""
    options = {name: value for name, value in options.items() if value is not None and value is not False}
    sources = list_sources(source, **{name: options.pop(name, None) for name in _FILE_OPTIONS})
    if not (options.keys() & _LINK_OPTIONS or options.get("columns", {}).keys() & {*ENDPOINTS, "time"}):
        try:
            return read_authorships(sources, **options)
        except MissingColumnError:
            if not has_default_header(sources, ENDPOINTS):
                if (edge_list := _read_edge_list(sources, options)) is None:
                    raise
                return edge_list
    for name in sorted(options.keys() & _PAPER_OPTIONS):
        raise InputError(f"--{name.replace('_', '-')} applies to papers, and this input is read as links. Remove it.")
    return read_links(sources, **options)


def _read_edge_list(sources: Sequence[Any], options: Mapping[str, Any]) -> Network | None:
    """Return the links in ``sources`` if every file is an edge list without a header, and else ``None``."""
    if options.keys() & _PAPER_OPTIONS:
        return None
    try:
        network = read_links(sources, **options)
    except InputError:
        return None
    return None if UNREADABLE_FILE in network.skipped else network


def has_default_header(sources: Sequence[Any], columns: Sequence[str]) -> bool:
    """Return whether a document of ``sources`` has all ``columns``, under their default headers."""
    schema = ColumnNames(None, known=()).build_main_schema(columns)
    return any(recognize_documents(sources, lambda _, sheets: has_columns(sheets, schema), ReadLog()))
