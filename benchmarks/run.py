"""Time the package beside its peers: `python benchmarks/run.py [SECTION]...`. See docs/performance.md."""

from functools import partial

import click
import scale
import torch
from epochs import measure_peer_epoch
from graphs import load_graph
from processes import call_in_process
from pykeen.pipeline import pipeline
from pykeen.training import TrainingCallback
from tabulate import tabulate
from timing import (
    DIMENSION,
    RUNS,
    build_model,
    estimate_builtin_evaluation,
    evaluate,
    format_label,
    graph_option,
    measure_epoch_seconds,
    measure_seconds,
    read_clock,
    start_benchmark,
    time_epochs,
)

from pykeen_group import SharedNegativesTrainingLoop
from pykeen_group._compat import set_should_stop

PAPER_MRR = 0.355


def benchmark_margins(graph):
    """The mean epoch of 30 with the adaptive margin, at the learning rate of `train`, beside PyTorch-BigGraph's."""
    peer_seconds, _ = measure_peer_epoch(graph)
    yield {"work": "PyTorch-BigGraph", "seconds": peer_seconds}
    for model in ("TransA", "GTransA"):
        seconds = time_epochs(model, graph, loss="adaptivemargin", epochs=30, lr=0.01)
        for work, mean in (f"{model}, all epochs", seconds.mean()), (f"{model}, last 10", seconds[-10:].mean()):
            yield {"work": work, "seconds": mean, "times faster": peer_seconds and peer_seconds / mean}


def benchmark_evaluation(graph):
    """Filtered evaluation of the test set by the indexed evaluator, beside built-in TransE under PyKEEN's."""
    dataset = load_graph(graph)
    builtin_seconds = estimate_builtin_evaluation(build_model("TransE", graph), dataset)
    queries, entities = torch.randn(256, DIMENSION), torch.randn(dataset.num_entities, DIMENSION)
    out = queries @ entities.T
    product = (
        measure_seconds(lambda: torch.mm(queries, entities.T, out=out), 20) * 2 * dataset.testing.num_triples / 256
    )
    yield {"work": "Built-in TransE and evaluator", "seconds": builtin_seconds}
    yield {"work": "torch.mm alone, on the CPU", "seconds": product}
    for name, inverse, _ in RUNS:
        model = build_model(name, graph, inverse)
        time = measure_seconds(lambda model=model: evaluate(model, dataset), repeats=3)
        yield {
            "work": format_label(name, inverse),
            "seconds": time,
            "times faster": builtin_seconds / time,
            "/ product": time / product,
        }


def benchmark_builtin(graph):
    """Our models under PyKEEN's own evaluator and sLCWA loop (batches of 1,024), beside TransE."""
    dataset = load_graph(graph)
    baseline = None
    for name in ("TransE", "TransA", "GTransA", "TransL"):
        model = build_model(name, graph)
        if name == "TransE":
            both = estimate_builtin_evaluation(model, dataset)
            ratio = None
        else:  # the whole test set, over which TransL's setup is spread
            both = measure_seconds(partial(evaluate, model, dataset, "rankbased"))
            heads = measure_seconds(partial(evaluate, build_model(name, graph), dataset, "rankbased", targets=["head"]))
            ratio = heads / estimate_builtin_evaluation(model, dataset, targets=["tail"])
        epoch = measure_epoch_seconds(name, graph, loop="slcwa", batch_size=1024, epochs=3)
        baseline = baseline or (both, epoch)
        yield {
            "model": name,
            "evaluation": both,
            "times faster": baseline[0] / both,
            "heads / tails": ratio,
            "epoch": epoch,
            "/ TransE": epoch / baseline[1],
        }


def benchmark_convergence(graph):
    """TransL's training time until the tail-only validation MRR reaches its paper's, and the test MRR then."""
    dataset = load_graph(graph, inverse=True)
    model = build_model("TransL", graph, inverse=True, loss="crossentropy")

    class TargetMRRStopper(TrainingCallback):
        paused = 0

        def post_epoch(self, epoch, epoch_loss, **kwargs):
            start = read_clock()
            mrr = evaluate(model, dataset, triples=dataset.validation.mapped_triples, targets=["tail"]).get_metric(
                "mrr"
            )
            set_should_stop(self.training_loop, mrr >= PAPER_MRR)
            self.paused += read_clock() - start

    target = TargetMRRStopper()
    loop = SharedNegativesTrainingLoop(model=model, triples_factory=dataset.training)
    time = (
        measure_seconds(lambda: loop.train(dataset.training, num_epochs=30, callbacks=target, use_tqdm=False))
        - target.paused
    )
    peer_seconds, _ = measure_peer_epoch(graph)
    yield {
        "epochs": len(loop.losses_per_epochs),
        "seconds": time,
        "PyTorch-BigGraph epochs": peer_seconds and time / peer_seconds,
        "test MRR, tails only": evaluate(model, dataset, targets=["tail"]).get_metric("mrr"),
    }


def benchmark_accuracy(graph):
    """TransL through `pipeline()` with cross-entropy, inverse triples, 30 epochs and otherwise the defaults."""
    options = {"training_loop": "sharednegatives", "loss": "crossentropy", "evaluator": "indexed", "epochs": 30}
    result = pipeline(dataset=load_graph(graph, inverse=True), model="TransL", random_seed=0, use_tqdm=False, **options)
    yield {
        "test MRR": result.get_metric("mrr"),
        "tails only": result.get_metric("tail.mrr"),
        "Hits@10": result.get_metric("hits@10"),
        "training seconds": result.train_seconds,
    }


def benchmark_growth(graph):
    """Seconds and memory on simulated graphs, with sparse gradients and Adagrad."""
    for model in ("TransL", "GTransA"):
        for size in (10**6, 10**7):
            seconds, memory = call_in_process(scale.measure_stages, model, size)
            yield {"model": model, "triples": f"{size:,}", **seconds, "GB": memory}


SECTIONS = {
    "margins": benchmark_margins,
    "evaluation": benchmark_evaluation,
    "builtin": benchmark_builtin,
    "convergence": benchmark_convergence,
    "accuracy": benchmark_accuracy,
    "growth": benchmark_growth,
}


@click.command()
@click.argument("sections", nargs=-1, type=click.Choice(list(SECTIONS)))
@graph_option
def main(sections, graph):
    """Run the named SECTIONS, or all."""
    start_benchmark(graph)
    for name in sections or SECTIONS:
        table = tabulate(list(SECTIONS[name](graph)), headers="keys", tablefmt="github", floatfmt=".3g")
        click.echo(f"\n{SECTIONS[name].__doc__}\n\n{table}")


if __name__ == "__main__":
    main()
