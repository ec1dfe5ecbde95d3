"""The ``reproduce`` command."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click
lazy from tabulate import tabulate

from ..experiments import CONFIGS, read_config
from .options import device_option, overwrite_option
from .paths import OUTPUT_MODEL, NameOrPath, SplitPath
from .text import print_text
lazy from .. import workflows

_PROTOCOL_TITLES = {"tail": "Tails only", "both": "Both sides"}
_RERANKER_NOTE = "The reranker learns from the validation triples, which published models use only for tuning.\n"
_CHANGE = "mean_rank_vs_transa"
_METRIC_TITLES = {"raw_mrr": "MRR, raw", "mrr": "MRR", "accuracy": "Accuracy", "f1": "F1"}


@click.command(epilog="\b\nThe experiments:\n" + "\n".join(f"  {name}" for name in CONFIGS))
@click.argument("name", type=NameOrPath())
@click.option(
    "--data",
    metavar="DIR",
    type=SplitPath(exists=True, file_okay=False),
    help="The dataset's directory, or its parent.  [default: download it]",
)
@click.option(
    "--save",
    "output_directory",
    metavar="DIR",
    type=OUTPUT_MODEL,
    help="Save the model here, for predict and classify.",
)
@overwrite_option
@device_option
def reproduce(name: str, data: Path | None, output_directory: Path | None, overwrite: bool, device: str | None) -> None:
    """Run the experiment NAME, and print its test metrics beside the published ones.

    NAME is one of those below, or a .json file like them.
    """
    read_config(name)  # a mistyped name should not wait for torch
    trained = workflows.reproduce(
        name, data, output_directory, overwrite=overwrite, device=device, progress=sys.stderr.isatty()
    )
    print_text(_format_report(trained.extras["report"]))
    if output_directory:
        print_text(f"Saved the model to {output_directory}.")


def _format_report(report: Mapping[str, Any]) -> str:
    body = _format_comparison(report) if "comparison" in report else _format_completion(report)
    minutes, seconds = divmod(round(report["seconds"]), 60)
    return f"{report['title']}\n\n{body}; {minutes} min {seconds} s."


def _format_completion(report: Mapping[str, Any]) -> str:
    rows = []
    for key, value in report["measured"].items():
        side, _, metric = key.rpartition(".")
        names = _PROTOCOL_TITLES.get(side, "Classification"), _METRIC_TITLES.get(metric, metric.capitalize())
        rows.append((*names, value, report["expected"].get(key), report["published"].get(key)))
    headers = ["protocol", "metric", "this run", "expected", "published"]
    return (
        f"{tabulate(rows, headers, floatfmt='.3f', missingval='-')}\n\n"
        "Every test row counts, and ranks are filtered unless marked raw. The TransL paper ranks tails only.\n"
        f"{_RERANKER_NOTE if report['is_reranked'] else ''}"
        f"{report['parameters']:,} parameters"
    )


def _format_comparison(report: Mapping[str, Any]) -> str:
    rows = []
    for row in report["comparison"]:
        protocol = row["direction"], row["links"], row["ranking"]
        changes = []
        if row["model"] != "TransA":
            estimate, low, high = (_format_change(row[f"{_CHANGE}{suffix}"]) for suffix in ("", "_low", "_high"))
            expected = report["expected"].get(".".join([*protocol, _CHANGE]))
            changes = [f"{estimate} [{low}, {high}]", _format_change(expected)]
        rows.append((*protocol, row["model"], f"{row['mean_rank']:.1f}", f"{row['hits_at_10']:.3f}", *changes))
    headers = ["direction", "links", "ranks", "model", "mean rank", "Hits@10", "change [95% interval]", "expected"]
    published = report["published"].get(_CHANGE)
    published_note = "" if published is None else f" The published change is {_format_change(published)}."
    return (
        f"{tabulate(rows, headers, disable_numparse=True)}\n\n"
        f"The change is that of the mean rank from TransA's, so a negative one is a gain.{published_note}\n"
        "Each link is stored in both directions or in one, and new links are those absent from earlier years.\n"
        f"Ranked among all {'entities' if report['all_entities'] else 'groups'}; seeds: {row['seeds']}"
    )


def _format_change(change: float | None) -> str:
    return "-" if change is None else f"{change:+.1%}"
