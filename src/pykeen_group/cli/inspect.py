"""The ``inspect`` command."""

from collections import Counter
from pathlib import Path
from typing import Any

import click
lazy import pandas as pd

from .paths import OutputPath
from .reading import read_triple_tables, reading_options, tables_argument
from .text import format_table, print_text
lazy from .. import io
lazy from ..io.addresses import find_likely_duplicates
lazy from ..io.header import MissingColumnError
lazy from ..io.networks import has_default_header
lazy from ..io.sources import list_sources
lazy from ..io.triples import TRIPLE, describe_triples, has_labels, parse_labels
lazy from ..io.writers import write_csv

#: The number of rows that are printed of the largest groups, and of the likely duplicates.
_LISTED_ROW_COUNT = 10


@click.command()
@tables_argument()
@reading_options
@click.option("--out", type=OutputPath(".csv"), help="Write the rows that were understood to this CSV file.")
@click.option(
    "--out-aliases",
    type=OutputPath(".txt", ".tsv"),
    help="Write the likely duplicates to this file, to edit for --aliases.",
)
@click.option("--triples", is_flag=True, help="Read TABLE as `train` does.  [default: for RDF, or by the header]")
def inspect(table: tuple[Path, ...], triples: bool, out: Path | None, out_aliases: Path | None, **options: Any) -> None:
    """Show what `forecast`, `compare` and `train` understand of TABLE, and what they skip.

    TABLE is one or more files, directories or zip archives, with exports of a database or tables of papers or links.
    """
    paths = list_sources(table, **{name: options.pop(name) for name in ("format", "delimiter", "encoding")})
    if not triples:
        try:
            return _inspect_network(io.read_network(paths, **options), out, out_aliases)
        except MissingColumnError as error:
            if not has_default_header(paths, TRIPLE):
                raise MissingColumnError(f"{error} For triples, give --triples.") from error
    columns = options.pop("columns")
    if out_aliases or any(options.values()):
        raise click.UsageError("Triples take only --column, --format, --delimiter, --encoding and --out.")
    return _inspect_triples([part for path in paths for part in read_triple_tables(path, columns)], out)


def _inspect_triples(tables: list[io.Table], out: Path | None) -> None:
    rows = pd.concat([table.rows[TRIPLE].assign(label=parse_labels(table).astype(int)) for table in tables])
    counts = rows["relation"].value_counts().head(_LISTED_ROW_COUNT).reset_index(name="triples")
    print_text(f"{describe_triples(tables)}\n\nLargest relations\n{format_table(counts)}")
    if out:
        write_csv(rows if any(map(has_labels, tables)) else rows[TRIPLE], out)
        print_text(f"\nWrote {len(rows):,} rows to {out}.")


def _inspect_network(network: io.Network, out: Path | None, out_aliases: Path | None) -> None:
    sizes = network.count_group_rows()
    name_counts: Counter[str] = Counter()
    for group, size in sizes.items():
        name_counts[network.group_names.get(group, group)] += size
    duplicates = find_likely_duplicates(name_counts)

    sections = [network.describe(), _format_years(network), _format_groups(network, sizes), _format_skipped(network)]
    if len(duplicates):
        listed = format_table(duplicates.head(_LISTED_ROW_COUNT))
        sections.append(f"Likely duplicates: {len(duplicates):,}. --out-aliases FILE writes them all.\n{listed}")
    if out:
        rows = network.links
        if network.authorships is not None:
            rows = network.authorships.drop(columns="venue").drop_duplicates()
        assert rows is not None
        write_csv(rows, out)
        sections.append(f"Wrote {len(rows):,} rows to {out}.")
    if out_aliases:
        write_csv(duplicates, out_aliases, separator="\t")
        sections.append(
            f"Wrote {len(duplicates):,} aliases to {out_aliases}. Check them, then give --aliases {out_aliases}."
        )
    print_text("\n\n".join(filter(None, sections)))


def _format_years(network: io.Network) -> str:
    counts = network.count_rows_by_year()
    unit = "links" if network.authorships is None else "papers"
    return format_table(pd.DataFrame({"year": counts.index, unit: counts.to_numpy()})) if len(counts) else ""


def _format_groups(network: io.Network, sizes: pd.Series) -> str:
    largest = sizes.head(_LISTED_ROW_COUNT)
    unit = "papers" if network.authorships is not None else "links" if network.members is None else "members"
    table = pd.DataFrame({"group": largest.index, unit: largest.to_numpy()})
    if any(network.group_names.get(group, group) != group for group in largest.index):
        table.insert(1, "name", [network.group_names.get(group, "") for group in largest.index])
    sections = [f"Largest groups\n{format_table(table)}"]
    if network.group_metadata is not None:
        features = set() if network.attributes is None else set(network.attributes["attribute"])
        attributes = (
            f"{name} ({count:,} groups{'' if name in features else ', no feature'})"
            for name, count in network.group_metadata.groupby("attribute")["group"].nunique().items()
        )
        sections.append(f"Attributes: {', '.join(attributes)}.")
    return "\n\n".join(sections)


def _format_skipped(network: io.Network) -> str:
    lines = []
    for reason, count in network.skipped.items():
        lines.append(f"Skipped, {reason}: {count:,}")
        lines += [f"  {location}" for location in dict.fromkeys(network.skipped_examples[reason])]
    return "\n".join(lines)
