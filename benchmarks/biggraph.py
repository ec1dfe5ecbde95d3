"""Time PyTorch-BigGraph, the fastest peer. It runs in a process of its own, since it changes torch's threads."""

import contextlib
import importlib.util
import logging
import re
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from processes import read_peak_memory


def measure_epoch(triples, dimension, num_negatives, workers, operator="translation", comparator="cos"):
    """Return the median compute time of its epochs after the first, and the peak memory of its largest process in GB.

    Both are None if it is not installed.
    """
    if importlib.util.find_spec("torchbiggraph") is None:
        return None, None
    with tempfile.TemporaryDirectory() as directory:
        np.savetxt(Path(directory, "train.tsv"), triples, fmt="%d", delimiter="\t")
        command = [sys.executable, __file__, operator, comparator, *map(str, (dimension, num_negatives, workers))]
        process = subprocess.run(command, cwd=directory, capture_output=True, text=True, check=True)
    seconds = statistics.median(map(float, re.findall(r"edges in ([\d.]+) s", process.stderr)[1:]))
    return seconds, float(process.stdout.split()[-1])


def train(operator, comparator, dimension, num_negatives, workers):
    from torchbiggraph.config import parse_config
    from torchbiggraph.converters.import_from_tsv import convert_input_data
    from torchbiggraph.train import train

    config = parse_config(
        {
            "entity_path": "data",
            "edge_paths": ["data/train"],
            "checkpoint_path": "model",
            "entities": {"all": {"num_partitions": 1}},
            "relations": [{"name": "all", "lhs": "all", "rhs": "all", "operator": operator}],
            "dynamic_relations": True,
            "dimension": dimension,
            "global_emb": False,
            "comparator": comparator,
            "loss_fn": "softmax",
            "num_batch_negs": 0,
            "num_uniform_negs": num_negatives,
            "num_epochs": 4,
            "lr": 0.1,
            "eval_fraction": 0,
            "hogwild_delay": 0,
            "workers": workers,
        }
    )
    with contextlib.redirect_stdout(None):
        convert_input_data(
            config.entities,
            config.relations,
            "data",
            ["data/train"],
            [Path("train.tsv")],
            0,
            2,
            1,
            dynamic_relations=True,
        )
    logging.basicConfig(level=logging.INFO)
    train(config)


if __name__ == "__main__":
    train(*sys.argv[1:3], *map(int, sys.argv[3:]))
    print(max(read_peak_memory(), resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6))
