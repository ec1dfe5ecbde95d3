"""The options that say how to read the input files."""

import functools
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from .paths import INPUT, INPUT_TREE
from .text import print_text
lazy from .. import io
lazy from ..io.splits import find_split_files
lazy from ..io.triples import describe_triples, read_triples

type Command = Callable[..., None]

_DELIMITER_NAMES = {"tab": "\t", r"\t": "\t", "space": " "}


def _parse_columns(ctx: click.Context, param: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str | list[str]]:
    headers: dict[str, list[str]] = {}
    for pair in pairs:
        name, separator, header = pair.partition("=")
        if not separator:
            raise click.BadParameter(f"write NAME=HEADER, such as institution=Affiliation, not {pair!r}.")
        headers.setdefault(name, []).append(header)
    return {name: values[0] if len(values) == 1 else values for name, values in headers.items()}


column_option = click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="NAME=HEADER",
    callback=_parse_columns,
    help="The header of one of the columns, such as institution=Affiliation. Repeatable.",
)
_FILE_OPTIONS = [
    column_option,
    click.option("--format", metavar="NAME", help="Such as csv, excel, json, turtle or scopus.  [default: detected]"),
    click.option(
        "--delimiter",
        metavar="CHAR",
        callback=lambda ctx, param, value: _DELIMITER_NAMES.get(value, value),
        help="The character between cells, or tab or space.  [default: detected]",
    ),
    click.option("--encoding", metavar="NAME", help="Such as cp1250.  [default: UTF-8, UTF-16 or Windows-1252]"),
]
_NETWORK_OPTIONS = [
    *_FILE_OPTIONS,
    click.option("--list-separator", metavar="TEXT", help="Split cells with several institutions or authors at this."),
    click.option("--keep-na", is_flag=True, help="Read NA, N/A, NULL and nan as labels, not as missing values."),
    click.option("--aliases", type=INPUT, help="A VOSviewer thesaurus that merges, renames or drops groups."),
    click.option("--groups", type=INPUT, help="The groups' display names and attributes, such as country."),
    click.option(
        "--feature", "features", multiple=True, metavar="HEADER", help="A numeric column of --groups to learn from."
    ),
    click.option("--people", type=INPUT, help="The members' display names."),
    click.option("--citations", type=INPUT, help="A table of citing and cited papers."),
    click.option("--topics", type=INPUT, help="A table of papers and their topics."),
    click.option("--members", type=INPUT, help="A table of member and group, for links between individuals."),
    click.option("--directed", is_flag=True, help="Keep the direction of links."),
]
_TARGET_OPTION = click.option(
    "--target", type=click.Choice(["collaborates_with", "cites"]), help="The links to predict."
)


def _add_options(command: Command, options: Sequence[Callable[[Command], Command]]) -> Command:
    for option in reversed(options):
        command = option(command)
    return command


def tables_argument(*, required: bool = True) -> Callable[[Command], Command]:
    """Add the argument ``table``: a tuple of files, directories or zip archives, or ``None`` if there are none."""
    return click.argument(
        "table", type=INPUT_TREE, nargs=-1, required=required, callback=lambda ctx, param, paths: paths or None
    )


def reading_options(command: Command) -> Command:
    """Add the options of :func:`read_network`."""
    return _add_options(command, _NETWORK_OPTIONS)


def network_options(command: Command) -> Command:
    """Add the options of :func:`read_network`, and ``--target``."""
    return _add_options(command, [*_NETWORK_OPTIONS, _TARGET_OPTION])


def triple_options(command: Command) -> Command:
    """Add ``--column``, and the file options, which ``command`` receives as part of its ``triples`` path."""

    @functools.wraps(command)
    def run_command(
        triples: Path, format: str | None, delimiter: str | None, encoding: str | None, **kwargs: Any
    ) -> None:
        command(triples=io.InputPath(triples, format, delimiter, encoding), **kwargs)

    return _add_options(run_command, _FILE_OPTIONS)


def read_network(table: Sequence[Path], **options: Any) -> io.Network:
    """Read the files of a command, and print in one line what they hold."""
    network = io.read_network(table, **options)
    summary = network.describe()
    if network.skipped:
        rarest_reason = min(network.skipped, key=network.skipped.__getitem__)
        summary += f" `pykeen-group inspect` lists them, such as {network.skipped_examples[rarest_reason][0]}"
    print_text(summary, err=True)
    return network


def read_triple_tables(triples: os.PathLike[str], columns: dict[str, str]) -> list[io.Table]:
    """Read a file of triples, or the three files in the directory of a split."""
    if Path(triples).is_dir():
        return [read_triples(part.triples, columns) for part in find_split_files(triples)]
    return [read_triples(triples, columns)]


def print_triples_summary(triples: os.PathLike[str], columns: dict[str, str]) -> None:
    """Print in one line what a file of triples, or the directory of a split, holds."""
    print_text(describe_triples(read_triple_tables(triples, columns)), err=True)
