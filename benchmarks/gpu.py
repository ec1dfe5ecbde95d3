"""Time training and evaluation on a GPU, beside PyKEEN's own: `python benchmarks/gpu.py`. See docs/performance.md."""

import gc
from collections import deque
from functools import partial

import click
import torch
from graphs import load_graph
from pykeen_models import estimate_epoch
from tabulate import tabulate
from timing import (
    RUNS,
    build_model,
    evaluate,
    format_label,
    graph_option,
    measure_epoch_seconds,
    measure_seconds,
    start_benchmark,
)

from pykeen_group import IndexedEvaluator
from pykeen_group.training import shared_negatives_loader
from pykeen_group.training.options import compute_batch_size


def measure_with_memory(function):
    """Return the result of a call, and the peak GPU memory that it allocated in GB."""
    gc.collect()
    torch.cuda.reset_peak_memory_stats()
    baseline = torch.cuda.memory_allocated()
    return function(), (torch.cuda.max_memory_allocated() - baseline) / 1e9


def measure_peer(graph):
    """Time PyKEEN's TransE under its own sLCWA loop, with one negative and with as many as ours, and its evaluator."""
    dataset = load_graph(graph)
    model = build_model("TransE", graph)
    epoch, memory = measure_with_memory(partial(estimate_epoch, "slcwa", model, dataset))
    evaluation = measure_seconds(partial(evaluate, model, dataset, "rankbased"), repeats=3)
    label = "PyKEEN's TransE, as many negatives, epoch estimated"
    yield {"work": label, "epoch": epoch, "GB": memory, "evaluation": evaluation}
    epoch, memory = measure_with_memory(partial(measure_epoch_seconds, "TransE", graph, loop="slcwa", batch_size=8192))
    yield {"work": "PyKEEN's TransE, one negative", "epoch": epoch, "GB": memory}


def measure_model(graph, name, inverse, loss):
    """Time an epoch, the sampling and the lookups of its batches alone, and filtered evaluation."""
    dataset = load_graph(graph, inverse)
    epoch, memory = measure_with_memory(partial(measure_epoch_seconds, name, graph, inverse, loss, epochs=8))
    model = build_model(name, graph, inverse, loss=loss)
    loader = shared_negatives_loader(model, dataset.training, batch_size=compute_batch_size(model, dataset.training))
    mrr_evaluator = IndexedEvaluator(metrics="mrr", add_defaults=False)  # the other metrics take 0.1 s on the host
    return {
        "work": format_label(name, inverse),
        "epoch": epoch,
        "GB": memory,
        "evaluation": measure_seconds(partial(evaluate, model, dataset), repeats=5),
        "MRR alone": measure_seconds(partial(evaluate, model, dataset, mrr_evaluator), repeats=5),
        "loader": measure_seconds(partial(deque, loader, maxlen=0), repeats=5),
    }


@click.command()
@graph_option
def main(graph):
    """Print seconds, and the peak GPU memory of training."""
    if not torch.cuda.is_available():
        raise click.ClickException("torch finds no CUDA device. For the CPU, use benchmarks/run.py.")
    start_benchmark(graph)
    rows = [*measure_peer(graph), *(measure_model(graph, *run) for run in RUNS)]
    click.echo(tabulate(rows, headers="keys", tablefmt="github", floatfmt=".3g"))


if __name__ == "__main__":
    main()
