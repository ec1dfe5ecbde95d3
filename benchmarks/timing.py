"""Build, train and evaluate models with timing."""

import os
import statistics
import time
from functools import partial

import click
import numpy as np
import torch
from graphs import GROUPS, load_graph
from processes import suppress_warnings
from pykeen.evaluation import evaluator_resolver
from pykeen.models import model_resolver
from pykeen.training import TrainingCallback, training_loop_resolver
from pykeen.utils import resolve_device

DIMENSION = 128
NUM_NEGATIVES = 512
#: Each of our models, whether it has inverse triples, and its loss.
RUNS = [
    ("TransA", False, "adaptivemargin"),
    ("GTransA", False, "adaptivemargin"),
    ("TransL", True, "crossentropy"),
    ("TransL", False, "crossentropy"),
]

graph_option = click.option("--graph", default="fb15k237", show_default=True, help="A directory in PYKEEN_GROUP_DATA.")


def start_benchmark(graph):
    """Suppress warnings, and print what the figures are measured on."""
    suppress_warnings()
    gpu = f"; {torch.cuda.get_device_name()}" if torch.cuda.is_available() else ""
    click.echo(f"{graph}; torch {torch.__version__}; {torch.get_num_threads()} threads of {os.cpu_count()} cores{gpu}")


def format_label(model, inverse):
    return f"{model}, inverse triples" if inverse else model


def read_clock():
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter()


def measure_seconds(function, repeats=1):
    """Return the median time of a call to `function`."""
    times = []
    for _ in range(repeats):
        start = read_clock()
        function()
        times.append(read_clock() - start)
    return statistics.median(times)


class EpochTimer(TrainingCallback):
    """Record when each epoch ends."""

    def __init__(self):
        super().__init__()
        self.ends = []

    def post_epoch(self, epoch, epoch_loss, **kwargs):
        self.ends.append(read_clock())


def build_model(model, graph, inverse=False, **kwargs):
    options = {"TransL": {}, "GTransA": {"scoring_fct_norm": 2, **GROUPS.get(graph, {})}}
    kwargs = {"embedding_dim": DIMENSION, "random_seed": 0, **options.get(model, {"scoring_fct_norm": 2}), **kwargs}
    return model_resolver.make(model, triples_factory=load_graph(graph, inverse).training, **kwargs).to(
        resolve_device()
    )


def time_epochs(model, graph, inverse=False, loss=None, loop="sharednegatives", batch_size=None, epochs=4, lr=0.001):
    """Return the seconds of each epoch after the first."""
    training = load_graph(graph, inverse).training
    timer = EpochTimer()
    model = build_model(model, graph, inverse, loss=loss)
    loop = training_loop_resolver.make(loop, model=model, triples_factory=training, optimizer_kwargs={"lr": lr})
    loop.train(training, num_epochs=epochs, batch_size=batch_size, callbacks=timer, use_tqdm=False)
    return np.diff(timer.ends)


def measure_epoch_seconds(*args, **kwargs):
    """Return the median of `time_epochs`."""
    return float(np.median(time_epochs(*args, **kwargs)))


def evaluate(model, dataset, evaluator="indexed", triples=None, **kwargs):
    """Rank triples (by default, the test set), filtered by all three sets."""
    return evaluator_resolver.make(evaluator).evaluate(
        model,
        dataset.testing.mapped_triples if triples is None else triples,
        additional_filter_triples=[factory.mapped_triples for factory in dataset.factory_dict.values()],
        use_tqdm=False,
        **kwargs,
    )


def estimate_builtin_evaluation(model, dataset, size=512, **kwargs):
    """Scale the time of PyKEEN's evaluator from about `size` test triples, or on a GPU all. Its setup counts once."""
    batches = dataset.testing.mapped_triples.split(32)
    sample = torch.cat(batches[:: max(1, 32 * len(batches) // size) if model.device.type == "cpu" else 1])
    rank_triples = partial(evaluate, model, dataset, "rankbased", **kwargs)
    rank_triples(sample[:1])  # on a GPU, the first call also loads the kernels
    setup, total = (measure_seconds(partial(rank_triples, triples)) for triples in (sample[:1], sample))
    return setup + (total - setup) * dataset.testing.num_triples / len(sample)
