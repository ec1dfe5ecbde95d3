"""N-Triples, Turtle and RDF/XML, as a table of head, relation and tail."""

import re
from codecs import BOM_UTF8
from functools import partial
from typing import Any

lazy import pyoxigraph

from ...errors import InputError
from ..cells import RowBuffer, quote_cell
from ..files import InputFile
from ..sheets import Sheet
from .base import FileFormat
from .frames import open_frame

#: The parser gives each anonymous blank node a random identifier of this form.
_RANDOM_IDENTIFIER = re.compile("[0-9a-f]{28,32}")


def open_rdf(file: InputFile, extension: str, description: str) -> list[Sheet]:
    """Return the triples of ``file``, which has the syntax of ``extension``.

    The label of an IRI has no angle brackets, and that of a literal is its text.
    """
    syntax = pyoxigraph.RdfFormat.from_extension(extension)
    assert syntax is not None
    anonymous_nodes: dict[str, str] = {}

    def get_label(term: Any) -> str:
        if isinstance(term, pyoxigraph.BlankNode) and _RANDOM_IDENTIFIER.fullmatch(term.value):
            return anonymous_nodes.setdefault(term.value, f"_:anonymous{len(anonymous_nodes) + 1}")
        is_named = isinstance(term, pyoxigraph.NamedNode | pyoxigraph.Literal) and term.value.strip()
        return term.value if is_named else str(term)

    buffer = RowBuffer(file.name, ["head", "relation", "tail"])
    try:
        with file.open_bytes() as stream:
            if stream.peek(len(BOM_UTF8)).startswith(BOM_UTF8):  # type: ignore[attr-defined]
                stream.read(len(BOM_UTF8))
            for number, quad in enumerate(pyoxigraph.parse(stream, syntax, lenient=True), start=1):
                buffer.add_row(number, [get_label(quad.subject), quad.predicate.value, get_label(quad.object)])
    except (SyntaxError, MemoryError) as error:  # the parser raises the latter for a term above its buffer limit
        location = f"{file.name}, line {number}" if (number := getattr(error, "lineno", None) or 0) else file.name
        cause = quote_cell(getattr(error, "msg", str(error)).rpartition(": ")[2])
        raise InputError(f"{location}: not valid {description} ({cause}). Correct it, or give the --format.") from error
    return [open_frame(buffer.to_frame(), file.name, description)]


_TERM = r"(?:<[^<>\s]*>|_:\S+)"
# N-Quads is N-Triples with an optional graph name, which is ignored.
N_TRIPLES = FileFormat(
    partial(open_rdf, extension="nq", description="N-Triples"),
    suffixes=(".nt", ".nq"),
    prefix_pattern=rf"(?:#.*+\s++)*+{_TERM}[ \t]+{_TERM}[ \t]+[<\"_].*\.[ \t]*(?:[\r\n]|$)",
    options=(),
)
TURTLE = FileFormat(
    partial(open_rdf, extension="ttl", description="Turtle"),
    suffixes=(".ttl",),
    prefix_pattern=r"(?:#.*+\s++)*+(?:(?:@prefix|PREFIX)\s+\S*:|@base|BASE)\s+<",
    options=(),
)
RDF_XML = FileFormat(partial(open_rdf, extension="rdf", description="RDF/XML"), suffixes=(".rdf", ".owl"), options=())
