"""Read which authors and institutions took part in which papers."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import pandas as pd

from ..errors import InputError
from .aliases import apply_aliases
from .authorship_tables import OPTIONAL_COLUMNS, REQUIRED_COLUMNS, clean_authorship_table, validate_paper_years
from .cells import is_in
from .columns import ColumnNames, Columns
from .details import add_groups, add_people, validate_features
from .exports import WorkCollector
from .formats import find_export
from .header import Schema
from .log import ReadLog
from .network import Network
from .sheets import Sheet, has_columns, select_sheet
from .sources import Document, NetworkSource, list_sources, read_single_table, recognize_documents
from .table import Source, Table, canonicalize_rows, combine_rows

_AUTHORSHIP_COLUMNS = ["paper", "year", "author", "institution", "venue"]
_PAPER_COLUMNS = ["paper", "title", "author_count"]
_MAX_TITLE_LENGTH = 1_000


def read_authorships(
    source: NetworkSource,
    *,
    columns: Columns | None = None,
    citations: Source | None = None,
    topics: Source | None = None,
    groups: Source | None = None,
    people: Source | None = None,
    aliases: Source | None = None,
    features: Sequence[str] = (),
    list_separator: str | None = None,
    keep_na: bool = False,
    format: str | None = None,
    delimiter: str | None = None,
    encoding: str | None = None,
) -> Network:
    """Read a collaboration network. Unusable rows are skipped, and counted in :attr:`Network.skipped`.

    :param source: Exports of a bibliographic database, or tables of ``paper``, ``year``, ``institution`` and optionally
        ``author``, ``venue`` and ``title``: a file, directory, zip archive or DataFrame, a list of those, or a list of
        OpenAlex works. A paper that occurs in several of them counts once.
    :param columns: The user's headers by column name, such as ``{"institution": "Org"}``. Several headers for
        ``institution`` are joined.
    :param citations: A table of ``citing`` and ``cited`` papers, which replaces an export's own.
    :param topics: A table of ``paper`` and ``topic``, which replaces an export's own.
    :param groups: A table of ``institution``, optionally ``name``, and any attributes.
    :param people: A table of ``author`` and ``name``.
    :param aliases: A VOSviewer thesaurus of institutions, with the columns ``label`` and ``replace by``.
    :param features: The numeric columns of ``groups`` to use as features.
    :param list_separator: Splits the author and institution cells of a table. ``""`` says that none is a list.
    :param keep_na: Whether ``NA``, ``NULL`` and the like are labels of authors and institutions, not missing values.
    :param format: The format of the files in ``source``. By default it is detected, like the next two.
    :param delimiter: The character between the cells of a text file in ``source``.
    :param encoding: The encoding of a text file in ``source``.
    :raises InputError: If a file is missing, malformed or ambiguous, or no row is usable.
    """
    validate_features(features, groups)
    names = ColumnNames(columns, known=[*REQUIRED_COLUMNS, *OPTIONAL_COLUMNS, "citing", "cited", "topic", "name"])
    has_side_table = any(table is not None for table in (citations, topics, groups, people))
    log = ReadLog()
    reader = _PaperReader(
        names.build_main_schema(REQUIRED_COLUMNS, OPTIONAL_COLUMNS),
        log,
        # Otherwise, the headers would have no effect.
        accepts_exports=has_side_table or not columns,
        list_separator=list_separator,
        keep_na=keep_na,
    )
    network = reader.read_network(list_sources(source, format=format, delimiter=delimiter, encoding=encoding))
    assert network.authorships is not None
    authorships = network.authorships

    if citations is not None:
        table = read_single_table(citations, names.build_side_schema(["citing", "cited"]))
        network = replace(network, citations=_clean_paper_table(table, authorships["paper"], "citations: ", log))
    if topics is not None:
        table = read_single_table(topics, names.build_side_schema(["paper", "topic"]))
        network = replace(network, topics=_clean_paper_table(table, authorships["paper"], "topics: ", log))
    if groups is not None:
        schema = names.build_side_schema(["institution"], ["name"])
        network = add_groups(network, groups, schema, authorships["institution"], features, log)
    if people is not None:
        network = add_people(network, people, names.build_side_schema(["author", "name"]), authorships["author"], log)
    if aliases is not None:
        network = apply_aliases(network, aliases, log)
    return log.attach_to(_drop_unknown_papers(network))


class _PaperReader:
    """Reads tables and exports into one network."""

    def __init__(
        self, schema: Schema, log: ReadLog, *, accepts_exports: bool, list_separator: str | None, keep_na: bool
    ) -> None:
        self._schema = schema
        self._log = log
        self._accepts_exports = accepts_exports
        self._list_separator = list_separator
        self._keep_na = keep_na
        self._works = WorkCollector(log)
        self._tables: list[Table] = []
        self._hint = "Check the file and the choice of columns."

    def read_network(self, sources: Sequence[object]) -> Network:
        """Return the papers in ``sources``. Citations and topics may refer to other papers too."""
        for read_document in recognize_documents(sources, self._recognize_document, self._log):
            read_document()
        if self._list_separator and not self._tables:
            raise InputError("--list-separator applies to tables, and this input is a recognised export. Remove it.")
        tables = self._tables
        network = Network()
        if len(self._works):
            network = self._works.build_network(keep_na=self._keep_na)
            tables = [Table("the exports", network.authorships), *tables]
        if not any(len(table.rows) for table in tables):
            raise self._log.build_empty_input_error(self._hint)
        if self._tables:
            validate_paper_years(tables)
        rows = pd.concat(
            [table.rows[[*_AUTHORSHIP_COLUMNS, *_PAPER_COLUMNS[1:]]] for table in tables], ignore_index=True
        )
        papers = rows[_PAPER_COLUMNS].drop_duplicates()
        papers = papers.sort_values(["paper", "author_count", "title"], ascending=[True, False, True])
        papers = papers.assign(title=papers["title"].str.slice(0, _MAX_TITLE_LENGTH)).drop_duplicates("paper")
        return replace(network, authorships=canonicalize_rows(rows[_AUTHORSHIP_COLUMNS]), papers=papers)

    def _recognize_document(self, document: Document, sheets: Sequence[Sheet]) -> Callable[[], None]:
        """Return the function that reads a document, as a table if it has the columns and else as an export."""
        is_table = not document.export and (not self._accepts_exports or has_columns(sheets, self._schema))
        if not is_table and (found := find_export(sheets, document.export)):
            export, sheet, header = found
            self._log.formats[f"{export.database} ({sheet.format})"] += 1
            self._hint = export.hint
            return partial(self._works.add_export, export, sheet, header)
        sheet, header = select_sheet(sheets, self._schema)
        self._log.formats[sheet.format] += 1
        return lambda: self._tables.append(
            clean_authorship_table(
                sheet.read_table(header), self._log, list_separator=self._list_separator, keep_na=self._keep_na
            )
        )


def _clean_paper_table(table: Table, papers: pd.Series, prefix: str, log: ReadLog) -> pd.DataFrame:
    table = table.drop_incomplete(list(table.rows.columns), log, prefix=prefix)
    return table.drop_rows(~_refers_to(table.rows, papers), f"{prefix}paper without a usable authorship", log).rows


def _drop_unknown_papers(network: Network) -> Network:
    """Keep the rows about papers with an authorship. Most references leave an export, so the rest is not counted."""
    assert network.authorships is not None
    papers = network.authorships["paper"].drop_duplicates()

    def select_rows(rows: pd.DataFrame | None) -> pd.DataFrame | None:
        return None if rows is None else combine_rows([rows[_refers_to(rows, papers)]])

    return replace(
        network,
        papers=select_rows(network.papers),
        citations=select_rows(network.citations),
        topics=select_rows(network.topics),
    )


def _refers_to(rows: pd.DataFrame, papers: pd.Series) -> pd.Series:
    if "paper" in rows:
        return is_in(rows["paper"], papers)
    return is_in(rows["citing"], papers) & is_in(rows["cited"], papers)
