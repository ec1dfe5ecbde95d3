"""Time PyKEEN's own models under our loop and evaluator, beside PyKEEN's and PyTorch-BigGraph's.

`python benchmarks/pykeen_models.py [SECTION]...` prints a line of JSON for each comparison. Each side of one runs in a
process of its own. Memory is the peak resident size of that process in GB or, on a GPU, the peak that torch allocated.
"""

import contextlib
import json
from functools import partial

import biggraph
import click
import numpy as np
import torch
from graphs import load_graph
from processes import call_in_process
from pykeen.datasets import UMLS
from pykeen.models import model_resolver
from pykeen.training import TrainingCallback, training_loop_resolver
from timing import (
    DIMENSION,
    NUM_NEGATIVES,
    EpochTimer,
    estimate_builtin_evaluation,
    evaluate,
    graph_option,
    measure_seconds,
    read_clock,
)

from pykeen_group.nn.products import compute_row_products, warm_up_allocator
from pykeen_group.training.config import get_default_config
from pykeen_group.training.pykeen_configs import PYKEEN_CONFIGS
from pykeen_group.training.trainer import train_model

#: The number of real values in each element of a model's vectors.
MODELS = {"DistMult": 1, "ComplEx": 2, "RotatE": 2}
BIGGRAPH_OPERATORS = {"DistMult": "diagonal", "ComplEx": "complex_diagonal"}
#: PyKEEN is timed on a sample, and scaled to the whole. Its loops have their default batch size.
BATCH_SIZE = 256
NUM_SAMPLED_BATCHES = 3
NUM_SAMPLED_TEST_TRIPLES = 64


class BatchTimer(TrainingCallback):
    """Record when each batch ends, and abort the training after `NUM_SAMPLED_BATCHES`."""

    def __init__(self):
        super().__init__()
        self.ends = []

    def post_batch(self, epoch, batch, **kwargs):
        self.ends.append(read_clock())
        if len(self.ends) == NUM_SAMPLED_BATCHES:
            raise TimeoutError


def build_model(name, graph, device, **kwargs):
    kwargs = {"embedding_dim": DIMENSION, "random_seed": 0, **kwargs}
    return model_resolver.make(name, triples_factory=load_graph(graph).training, **kwargs).to(device)


def measure_shared_epoch(model, dataset):
    timer = EpochTimer()
    loop = training_loop_resolver.make("sharednegatives", model=model, triples_factory=dataset.training)
    loop.train(dataset.training, num_epochs=3, callbacks=timer, use_tqdm=False)
    return float(np.median(np.diff(timer.ends)))


def estimate_epoch(loop_name, model, dataset):
    """Scale the median time of a few batches after the first to an epoch."""
    training = dataset.training
    options = {"negative_sampler_kwargs": {"num_negs_per_pos": 2 * NUM_NEGATIVES}} if loop_name == "slcwa" else {}
    loop = training_loop_resolver.make(
        loop_name, model=model, triples_factory=training, automatic_memory_optimization=False, **options
    )
    timer = BatchTimer()
    with contextlib.suppress(TimeoutError):
        loop.train(training, num_epochs=1, batch_size=BATCH_SIZE, callbacks=timer, use_tqdm=False)
    num_rows = len(training.mapped_triples[:, :2].unique(dim=0)) if loop_name == "lcwa" else training.num_triples
    return float(np.median(np.diff(timer.ends))) * num_rows / BATCH_SIZE


def measure_indexed_evaluation(model, dataset):
    return measure_seconds(partial(evaluate, model, dataset), repeats=3)


def measure_product(dataset, dimension, device):
    """Time the product of a query for each side of each test triple with all entities, by the faster of two kernels."""
    warm_up_allocator()
    queries = torch.randn(256 if device == "cpu" else 4096, dimension, device=device)
    entities = torch.randn(dataset.num_entities, dimension, device=device)
    kernels = (partial(torch.mm, queries, entities.T), partial(compute_row_products, queries, entities))
    return (
        min(measure_seconds(kernel, repeats=9) for kernel in kernels) * 2 * dataset.testing.num_triples / len(queries)
    )


def run_measurement(measure, name, graph, device, model_kwargs):
    seconds = measure(build_model(name, graph, device, **model_kwargs), load_graph(graph))
    return seconds, None if device == "cpu" else torch.cuda.max_memory_allocated() / 1e9


def measure_in_process(measure, name, graph, device, **model_kwargs):
    """Return the seconds that `measure` reports for a new model, and the peak memory."""
    (seconds, gpu_memory), host_memory = call_in_process(run_measurement, measure, name, graph, device, model_kwargs)
    return seconds, gpu_memory or host_memory


def compare(name, ours, peer):
    """Return the figures of two (seconds, memory) pairs."""
    figures = {"seconds": ours[0], "peer seconds": peer[0], "times faster": peer[0] / ours[0]}
    return {"model": name, **figures, "GB": ours[1], "peer GB": peer[1], "times less memory": peer[1] / ours[1]}


def benchmark_slcwa(graph, device):
    """An epoch with each model's default loss and regulariser, beside sLCWA with as many negatives."""
    for name in MODELS:
        measures = (measure_shared_epoch, partial(estimate_epoch, "slcwa"))
        yield compare(name, *(measure_in_process(measure, name, graph, device) for measure in measures))


def benchmark_evaluation(graph, device):
    """Filtered evaluation of the test set, beside PyKEEN's evaluator and the matrix product alone."""
    for name, reals_per_element in MODELS.items():
        measures = (measure_indexed_evaluation, partial(estimate_builtin_evaluation, size=NUM_SAMPLED_TEST_TRIPLES))
        row = compare(name, *(measure_in_process(measure, name, graph, device) for measure in measures))
        product_seconds = measure_product(load_graph(graph), DIMENSION * reals_per_element, device)
        yield row | {"/ product": row["seconds"] / product_seconds}


def benchmark_biggraph(graph, device):
    """An epoch of cross-entropy without a regulariser, in `DIMENSION` real values, beside the same on the CPU."""
    triples = load_graph(graph).training.mapped_triples
    for name, operator in BIGGRAPH_OPERATORS.items():
        peer = biggraph.measure_epoch(triples, DIMENSION, NUM_NEGATIVES, torch.get_num_threads(), operator, "dot")
        if peer[0] is not None:
            options = {"embedding_dim": DIMENSION // MODELS[name], "loss": "crossentropy", "regularizer": None}
            yield compare(name, measure_in_process(measure_shared_epoch, name, graph, device, **options), peer)


def benchmark_lcwa(graph, device):
    """An epoch of cross-entropy for models without a matrix product, beside LCWA, which trains only the tails."""
    for name in ("PairRE", "TransH"):
        measures = (partial(estimate_epoch, "sharednegatives"), partial(estimate_epoch, "lcwa"))
        yield compare(name, *(measure_in_process(item, name, graph, device, loss="crossentropy") for item in measures))


def benchmark_accuracy(graph, device, names=("TransE", *PYKEEN_CONFIGS)):
    """The validation MRR after 9 epochs of each model's default config. No test triple is read, even to filter."""
    dataset = UMLS(create_inverse_triples=True) if graph == "umls" else load_graph(graph, inverse=True)
    for name in names:
        config = get_default_config(model_resolver.lookup(name)) | {"epochs": 9}
        run = train_model(config, dataset.training, device=device)
        yield {"model": name, "validation MRR": run.evaluate(dataset.validation, dataset.training).get_metric("mrr")}


SECTIONS = {
    "slcwa": benchmark_slcwa,
    "evaluation": benchmark_evaluation,
    "biggraph": benchmark_biggraph,
    "lcwa": benchmark_lcwa,
    "accuracy": benchmark_accuracy,
}


@click.command()
@click.argument("sections", nargs=-1, type=click.Choice(list(SECTIONS)))
@graph_option
@click.option("--device", default="cpu", show_default=True, type=click.Choice(["cpu", "cuda"]))
def main(sections, graph, device):
    """Run the named SECTIONS, or the first three. lcwa and accuracy need a graph as small as codex-s."""
    for section in sections or ("slcwa", "evaluation", "biggraph"):
        for row in SECTIONS[section](graph, device):
            figures = {key: float(f"{value:.3g}") if isinstance(value, float) else value for key, value in row.items()}
            click.echo(json.dumps({"section": section, "graph": graph, "device": device, **figures}))


if __name__ == "__main__":
    main()
