"""The ``classify`` command."""

import re
from decimal import Decimal
from pathlib import Path

import click

from .options import device_option, out_option
from .paths import INPUT, INPUT_MODEL
from .reading import triple_options
from .text import PREVIEW_ROWS, format_table, print_text
lazy from ..io.triples import TRIPLE
lazy from ..io.writers import write_csv
lazy from ..workflows import load

_NEGATIVE_NUMBER = re.compile(r"-(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]{1,3})?")


@click.command()
@click.argument("directory", metavar="DIR", type=INPUT_MODEL)
@click.argument("triples", type=INPUT)
@triple_options
@device_option
@out_option
def classify(directory: Path, triples: Path, columns: dict[str, str], device: str | None, out: Path | None) -> None:
    """Predict which of TRIPLES are true, by the model saved in DIR.

    Every row gets a score, a probability and a prediction, in the input's order. A row with an unknown label gets an
    error instead.
    """
    rows = load(directory, device=device).classify(triples, columns)
    text_columns = rows.drop(columns=TRIPLE).select_dtypes(exclude=["number", "bool"])
    if out:
        write_csv(rows.assign(**{name: cells.map(_parse_negative_number) for name, cells in text_columns.items()}), out)
        print_text(f"Wrote {len(rows):,} rows to {out}.")
    else:
        print_text(format_table(rows.head(PREVIEW_ROWS).fillna(dict.fromkeys(text_columns, ""))))
        if len(rows) > PREVIEW_ROWS:
            print_text(f"... {len(rows):,} rows; --out FILE saves them all.")
    classified_count = rows["prediction"].count()
    print_text(f"{rows['prediction'].sum():,} of {classified_count:,} are predicted to be true.")
    if unknown_count := len(rows) - classified_count:
        first = rows[rows["prediction"].isna()].iloc[0]
        print_text(
            f"Not classified: {unknown_count:,} of {len(rows):,} rows have a label without training triples. "
            f"The first is {tuple(first[TRIPLE])}: {first['error']}."
        )


def _parse_negative_number(cell: object) -> object:
    """Convert a negative number without changing its digits, since as text it would be escaped as a formula."""
    return Decimal(cell) if isinstance(cell, str) and _NEGATIVE_NUMBER.fullmatch(cell) else cell
