"""Read links between groups, or between their members."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from ..errors import InputError
from .aliases import apply_aliases
from .cells import is_in, quote_cell
from .columns import ColumnNames, Columns
from .details import add_groups, add_people, validate_features
from .header import Schema
from .log import ReadLog
from .nesting import split_nesting
from .network import Network
from .normalization import normalize_labels
from .sheets import Sheet, select_sheet
from .sources import Document, NetworkSource, list_sources, read_single_table, recognize_documents, select_table
from .table import Source, Table, canonicalize_rows, combine_rows
from .years import MAX_YEAR, parse_year, parse_year_column

ENDPOINTS = ["source", "target"]
#: A column of smaller numbers, such as weights, is not taken for years.
_MIN_PLAUSIBLE_YEAR = 1900


def read_links(
    source: NetworkSource,
    members: Source | None = None,
    *,
    directed: bool = False,
    columns: Columns | None = None,
    groups: Source | None = None,
    people: Source | None = None,
    aliases: Source | None = None,
    features: Sequence[str] = (),
    format: str | None = None,
    delimiter: str | None = None,
    encoding: str | None = None,
) -> Network:
    """Read a network of links. Unusable rows are skipped, and counted in :attr:`Network.skipped`.

    :param source: One or more tables of ``source``, ``target`` and optionally ``time``: years, dates, Unix times or
        numbered periods.
    :param members: A table of ``member`` and ``group``, where a member may itself be a group. Without it, the links
        join groups.
    :param directed: Whether to keep the direction. If not, each link is stored once, with its ends in sorted order.
    :param columns: The user's headers by column name, such as ``{"source": "From"}``.
    :param groups: A table of ``group``, optionally ``name``, and any attributes.
    :param people: A table of ``member`` and ``name``.
    :param aliases: Like the remaining parameters, as in :func:`read_authorships`.
    :raises InputError: If a file is missing, malformed or ambiguous, groups contain each other, or no link is usable.
    """
    validate_features(features, groups)
    if members is None and people is not None:
        raise InputError("--people names the members of groups, so it needs --members.")
    names = ColumnNames(columns, known=[*ENDPOINTS, "time", "member", "group", "name"])
    log = ReadLog()
    sources = list_sources(source, format=format, delimiter=delimiter, encoding=encoding)
    tables = _read_link_tables(sources, names, log)
    network = Network(directed=directed)
    if members is not None:
        linked = pd.concat([table.rows[end] for table in tables for end in ENDPOINTS])
        network = _add_members(network, members, names, linked, log)
    links = combine_rows(_clean_links(table, network.members, log) for table in tables)
    if links is None:
        raise log.build_empty_input_error()
    network = replace(network, links=links.rename(columns={"time": "year"}))

    if groups is not None:
        labels = network.count_group_rows().index.to_series()
        labels = labels if network.nesting is None else pd.concat([labels, network.nesting["group"]])
        network = add_groups(network, groups, names.build_side_schema(["group"], ["name"]), labels, features, log)
    if people is not None and network.members is not None:
        schema = names.build_side_schema(["member", "name"])
        network = add_people(network, people, schema, network.members["member"], log)
    if aliases is not None:
        network = apply_aliases(network, aliases, log)
    return log.attach_to(network if directed else replace(network, links=_sort_endpoints(network.links)))


def _read_link_tables(sources: Sequence[object], names: ColumnNames, log: ReadLog) -> list[Table]:
    schema = _allow_missing_header(names.build_main_schema(ENDPOINTS, ["time"]), names)

    def recognize_document(document: Document, sheets: Sequence[Sheet]) -> Table:
        table = _clean_pairs(select_table(document, sheets, schema)(), schema)
        if "time" not in names:
            _validate_time_column(table, select_sheet(sheets, schema)[0])
        return table

    tables = list(recognize_documents(sources, recognize_document, log))
    log.formats.update(table.format for table in tables)
    for table in tables:
        if ("time" in table.rows) != ("time" in tables[0].rows):
            raise InputError(f"Only one of {tables[0].name} and {table.name} has a time column. Give both one.")
    return tables


def _allow_missing_header(schema: Schema, names: ColumnNames) -> Schema:
    """Accept an edge list without a header, unless the user has named one of its headers."""
    return replace(
        schema, require_header=any(name in names for name in schema.required) and not schema.numbered_indices
    )


def _clean_pairs(table: Table, schema: Schema) -> Table:
    """Normalise the first two columns, and reject a first row that was read as data but may be an unknown header.

    A row is data if it follows a comment, has a number for a label, or has a label that recurs below it.
    """
    header = table.header
    columns = list(schema.required[:2])
    if header and header.is_data and header.number <= 1 and not schema.numbered_indices:
        labels = [cell.strip() for cell in header.cells[:2]]
        recurs = table.rows[columns].iloc[header.number :].isin(labels).any(axis=None)
        if not (recurs or any(label.isdigit() for label in labels)):
            raise schema.build_missing_column_error(header.cells, table.format_location(1))
    return table.assign_columns(**{column: normalize_labels(table.rows[column]) for column in columns})


def _validate_time_column(table: Table, sheet: Sheet) -> None:
    """Reject dates under an unknown header, and a third column without a header that holds no dates."""
    header = table.header
    assert header is not None
    if "time" in table.rows:
        if header.is_data and not _are_dates(table.rows["time"].dropna().head(100).tolist()):
            raise table.build_error(
                header.number,
                "the third column has no header and no dates. Add a header, or ignore the column with "
                "--column source=1 --column target=2. If it holds periods, also give --column time=3.",
            )
        return
    others = {cell: index for index, cell in enumerate(header.cells) if index not in header.indices.values()}
    if others and not header.is_data:
        cells = sheet.read_cells(header._replace(indices=others), None).head(100).astype("str")
        if candidates := [name for name in others if _are_dates(cells[name].dropna().tolist())]:
            raise InputError(
                f"{table.name}: {' or '.join(map(quote_cell, candidates))} could be the time of a link. Choose it with "
                "--column time=HEADER, or ignore it with --column time=."
            )


def _are_dates(cells: list[str]) -> bool:
    years = [parse_year(cell.strip()) or 0 for cell in cells if cell.strip()]
    return 2 * sum(_MIN_PLAUSIBLE_YEAR <= year <= MAX_YEAR for year in years) > len(years)


def _add_members(network: Network, source: Source, names: ColumnNames, linked: pd.Series, log: ReadLog) -> Network:
    schema = _allow_missing_header(names.build_main_schema(["member", "group"]), names)
    table = _clean_pairs(read_single_table(source, schema), schema)
    table = table.drop_incomplete(["member", "group"], log, prefix="members: ")
    individuals, nesting = split_nesting(table, linked=linked)
    if individuals.empty:
        raise InputError(f"{table.name}: no usable rows. Check the file and the choice of columns.")
    return replace(network, members=canonicalize_rows(individuals), nesting=combine_rows([nesting]))


def _clean_links(table: Table, members: pd.DataFrame | None, log: ReadLog) -> pd.DataFrame:
    table = table.drop_incomplete(ENDPOINTS, log)
    if "time" in table.rows:
        table = parse_year_column(table, "time", log)
    table = table.drop_rows(table.rows["source"] == table.rows["target"], "link to itself", log)
    if members is not None:
        for end in ENDPOINTS:
            table = table.drop_rows(~is_in(table.rows[end], members["member"]), f"{end} in no group", log)
    return table.rows


def _sort_endpoints(links: pd.DataFrame) -> pd.DataFrame:
    is_sorted = links["source"] < links["target"]
    source = links["source"].where(is_sorted, links["target"])
    target = links["target"].where(is_sorted, links["source"])
    return canonicalize_rows(links.assign(source=source, target=target))
