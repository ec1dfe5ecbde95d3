"""The ``compare`` command."""

import sys
from pathlib import Path
from typing import Any

import click
lazy import pandas as pd

from .options import device_option, out_option, plot_option
from .reading import network_options, read_network, tables_argument
from .text import format_table, print_text
lazy from .. import workflows
lazy from ..io.writers import write_csv
lazy from ..workflows import Comparison
lazy from ..workflows.plots import plot_comparison, save_figure

_FORMATS = {"mean_rank": "{:.1f}", "mrr": "{:.4f}", "hits_at_10": "{:.3f}", "mean_rank_vs_transa": "{:+.1%}"}


@click.command()
@tables_argument()
@network_options
@click.option("--train-until", type=int, metavar="YEAR", help="The last year of training.")
@click.option("--valid-until", type=int, metavar="YEAR", help="The last year of validation.")
@click.option("--until", type=int, metavar="YEAR", help="The last year of testing.  [default: the last complete year]")
@click.option("--max-authors", type=click.IntRange(min=1), help="A paper with more links nobody.  [default: 100]")
@click.option("--models", metavar="A,B", multiple=True, help="The models to compare. Repeatable.  [default: all]")
@click.option("--seeds", type=click.IntRange(min=1), default=3, show_default=True, help="Runs of each learned model.")
@device_option
@out_option
@plot_option
def compare(
    table: tuple[Path, ...],
    train_until: int | None,
    valid_until: int | None,
    until: int | None,
    max_authors: int | None,
    models: tuple[str, ...],
    seeds: int,
    target: str | None,
    device: str | None,
    out: Path | None,
    plot: Path | None,
    **files: Any,
) -> None:
    """Measure how well each model predicts the later links in TABLE.

    TABLE is one or more files or directories of papers (an export, or the columns paper, year, institution and
    optionally author), or of links (source, target and optionally time).
    """
    comparison = workflows.compare(
        read_network(table, **files),
        train_until=train_until,
        valid_until=valid_until,
        until=until,
        models=",".join(models) if models else None,
        seeds=seeds,
        target=target,
        max_authors=max_authors,
        device=device,
        progress=sys.stderr.isatty(),
    )
    print_text(format_comparison(comparison))
    if out:
        write_csv(comparison.table, out)
    if plot:
        save_figure(plot_comparison(comparison), plot)


def format_comparison(comparison: Comparison) -> str:
    """Format the split, a table each for new links and for all links, and the verdict."""
    blocks = [comparison.describe_split()]
    for links, rows in comparison.table.set_index("model").groupby("links", sort=False):
        raw = rows[rows["ranking"] == "raw"]
        filtered = rows[rows["ranking"] == "filtered"]
        columns = {
            "mean rank, raw": raw["mean_rank"].map(_FORMATS["mean_rank"].format),
            "mean rank": _format_intervals(filtered, "mean_rank"),
            "Hits@10, raw": raw["hits_at_10"].map(_FORMATS["hits_at_10"].format),
            "Hits@10": _format_intervals(filtered, "hits_at_10"),
            "MRR": _format_intervals(filtered, "mrr"),
        }
        lines = [
            f"{str(links).capitalize()} links, filtered unless raw [95% interval]",
            format_table(pd.DataFrame(columns).reset_index()),
        ]
        if {"GTransA", "TransA"} <= set(filtered.index):
            change = _format_intervals(filtered, "mean_rank_vs_transa")["GTransA"]
            lines.append(f"GTransA's filtered mean rank against TransA's: {change}. Its paper reports -5.4%.")
        blocks.append("\n".join(lines))
    return "\n\n".join([*blocks, comparison.describe_verdict()])


def _format_intervals(rows: pd.DataFrame, metric: str) -> pd.Series:
    value, low, high = (rows[metric + suffix].map(_FORMATS[metric].format) for suffix in ("", "_low", "_high"))
    return value + " [" + low + ", " + high + "]"
