"""Time each interface from start to finish, imports included: `python benchmarks/interfaces.py [GRAPH]...`."""

import gzip
import sys
import tempfile
from pathlib import Path

import click
from graphs import get_data_directory
from processes import measure_command
from pykeen.datasets.umls import UMLS_TRAIN_PATH
from tabulate import tabulate
from timing import DIMENSION

NUM_EPOCHS = 3
SPLITS = {"training": "train", "validation": "valid", "testing": "test"}
PEER = "pipeline(), without the plugin's loop and evaluator"


def copy_graph(graph, directory):
    """Write the splits of a graph as plain text, and return the head and the relation of its first triple."""
    directory.mkdir()
    for name in SPLITS.values():
        if graph == "umls":
            content = UMLS_TRAIN_PATH.with_stem(name).read_bytes()
        else:
            content = gzip.decompress((get_data_directory() / graph / f"{name}.tsv.gz").read_bytes())
        (directory / f"{name}.tsv").write_bytes(content)
    return (directory / "train.tsv").read_text().split("\t", 2)[:2]


def build_commands(head, relation):
    """Return, by label, commands that train DistMult on `data/` and evaluate it. A search has two trials."""
    paths = {split: f"data/{name}.tsv" for split, name in SPLITS.items()}
    builtin = paths | {"model": "DistMult", "model_kwargs": {"embedding_dim": DIMENSION}}
    builtin["training_kwargs"] = {"num_epochs": NUM_EPOCHS, "batch_size": 256}
    fast = builtin | {"training_loop": "sharednegatives", "evaluator": "indexed"}
    pykeen_options = (
        f"-t {paths['training']} -q {paths['testing']} -n {NUM_EPOCHS} --embedding-dim {DIMENSION} "
        "--training-loop sharednegatives --evaluator indexed"
    )
    options = f"data --model DistMult --epochs {NUM_EPOCHS} --set model.embedding_dim={DIMENSION}"
    return {
        PEER: build_python_command("pipeline", "pipeline", builtin),
        "pipeline()": build_python_command("pipeline", "pipeline", fast),
        "hpo_pipeline()": build_python_command("hpo", "hpo_pipeline", fast | {"n_trials": 2}),
        "pykeen train": f"pykeen train distmult {pykeen_options}".split(),
        "pykeen-group tune": f"pykeen-group tune {options} --trials 2".split(),
        "pykeen-group train --no-rerank": f"pykeen-group train {options} --save model --no-rerank".split(),
        "pykeen-group train": f"pykeen-group train {options} --save model".split(),
        "pykeen-group predict": ["pykeen-group", "predict", "model", "--head", head, "--relation", relation],
    }


def build_python_command(module, function, arguments):
    return [sys.executable, "-c", f"from pykeen.{module} import {function}; {function}(**{arguments!r})"]


@click.command()
@click.argument("graphs", nargs=-1)
def main(graphs):
    """Run on the named GRAPHS, by default UMLS, CoDEx-S and FB15k-237."""
    for graph in graphs or ("umls", "codex-s", "fb15k237"):
        with tempfile.TemporaryDirectory() as directory:
            commands = build_commands(*copy_graph(graph, Path(directory, "data")))
            results = {label: measure_command(command, directory) for label, command in commands.items()}
        peer_seconds, peer_memory = results[PEER]
        rows = [
            (label, seconds, peer_seconds / seconds, memory, memory / peer_memory)
            for label, (seconds, memory) in results.items()
        ]
        headers = (graph, "seconds", "times faster", "peak GB", "/ peer")
        click.echo(tabulate(rows, headers, tablefmt="github", floatfmt=".3g") + "\n")


if __name__ == "__main__":
    main()
