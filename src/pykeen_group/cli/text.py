"""Format results for a terminal."""

import click
lazy import pandas as pd
lazy from tabulate import tabulate

from ..text import escape_control_characters

#: The number of rows that a command prints of a long table.
PREVIEW_ROWS = 20


def print_text(text: str, *, err: bool = False) -> None:
    """Print lines that may contain users' labels, with every control character but the line feed escaped."""
    click.echo("\n".join(map(escape_control_characters, text.split("\n"))), err=err)


def format_table(table: pd.DataFrame) -> str:
    """Align the columns of ``table``. Labels that look like numbers are printed unchanged."""
    text_columns = [index for index, dtype in enumerate(table.dtypes) if dtype.kind not in "iuf"]
    rows = [
        [escape_control_characters(cell) if isinstance(cell, str) else cell for cell in row]
        for row in table.itertuples(index=False)
    ]
    headers = [escape_control_characters(str(column)) for column in table.columns]
    return tabulate(rows, headers=headers, floatfmt=".4g", disable_numparse=text_columns or False)
