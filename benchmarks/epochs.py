"""Time an epoch beside PyTorch-BigGraph's: `python benchmarks/epochs.py [MODEL]...`. See docs/performance.md."""

import math

import biggraph
import click
import pandas as pd
import torch
from graphs import load_graph
from processes import call_in_process
from timing import DIMENSION, NUM_NEGATIVES, RUNS, format_label, graph_option, measure_epoch_seconds, start_benchmark

EPOCH_RUNS = [("TransE", False, "crossentropy"), *RUNS]


def measure_peer_epoch(graph):
    """Return PyTorch-BigGraph's seconds and memory, which are None if it is not installed."""
    triples = load_graph(graph).training.mapped_triples
    return biggraph.measure_epoch(triples, DIMENSION, NUM_NEGATIVES, torch.get_num_threads())


def iter_measurements(graph, runs):
    """Time each run between two of the peer's, and compare it with their mean, since a shared host's speed drifts."""
    seconds_before, _ = measure_peer_epoch(graph)
    for model, inverse, loss in runs:
        seconds, memory = call_in_process(measure_epoch_seconds, model, graph, inverse, loss)
        seconds_after, peer_memory = measure_peer_epoch(graph)
        row = {"work": f"{format_label(model, inverse)}, {loss}", "seconds": seconds, "GB": memory}
        if seconds_after:
            peer_seconds = (seconds_before + seconds_after) / 2
            row |= {"peer": peer_seconds, "times faster": peer_seconds / seconds, "memory / peer": memory / peer_memory}
        click.echo(f"{row['work']}: {seconds:.3g} s, {row.get('times faster', math.nan):.3g}x", err=True)
        yield row
        seconds_before = seconds_after


@click.command()
@click.argument("models", nargs=-1, type=click.Choice(sorted({model for model, _, _ in EPOCH_RUNS})))
@graph_option
@click.option("--repeats", default=3, show_default=True, type=click.IntRange(min=1), help="Runs of each model.")
def main(models, graph, repeats):
    """Print the medians of the named MODELS, or of all, and the range of their speed ratios."""
    start_benchmark(graph)
    runs = [run for run in EPOCH_RUNS if not models or run[0] in models]
    groups = pd.DataFrame(iter_measurements(graph, runs * repeats)).groupby("work", sort=False)
    table = groups.median()
    if "times faster" in table:
        table = table.join(groups["times faster"].agg(["min", "max"]))
    click.echo(table.to_markdown(floatfmt=".3g"))


if __name__ == "__main__":
    main()
