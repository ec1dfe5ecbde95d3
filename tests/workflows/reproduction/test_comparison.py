"""The config that compares GTransA with TransA over several seeds."""

import inspect
import json
import re
from pathlib import Path

import numpy as np
import pytest
from pykeen.pipeline import pipeline

from pykeen_group import GroupEvaluator, load, reproduce
from pykeen_group.datasets.orientation import orient_links
from pykeen_group.experiments import read_config
from pykeen_group.training.trainer import train_model
from pykeen_group.workflows.reproduction.comparison import load_group_dataset
from support.commands import run_command
from support.examples import DEVICES, TINY, build_tiny_dataset

NAME = "gtransa-vis-paper"


@pytest.fixture
def config(tmp_path, monkeypatch):
    """Write the shipped config as ``tiny.json``, with a tiny simulated dataset, two epochs and two seeds."""
    monkeypatch.chdir(tmp_path)
    config = read_config(NAME)
    config["pipeline"] |= {"dataset": "SimulatedCollaboration", "dataset_kwargs": TINY}
    config["pipeline"]["training_kwargs"]["num_epochs"] = 2
    config["pipeline"]["stopper_kwargs"]["frequency"] = 2
    config["comparison"]["num_seeds"] = 2
    Path("tiny.json").write_text(json.dumps(config))
    return config


@pytest.mark.parametrize("device", DEVICES)
def test_the_baseline_row_is_the_mean_of_separately_trained_seeds(config, device):
    assert config["pipeline"].keys() <= inspect.signature(pipeline).parameters.keys()
    report = reproduce("tiny.json", device=device, progress=False).extras["report"]
    rows = {(row["direction"], row["links"], row["ranking"], row["model"]): row for row in report["comparison"]}
    dataset = orient_links(build_tiny_dataset())
    baseline = {key: value for key, value in config["pipeline"].items() if "dataset" not in key} | {"model": "TransA"}
    del baseline["model_kwargs"]["delta"]
    mean_ranks = []
    for seed in range(2):
        run = train_model(
            baseline | {"random_seed": seed}, dataset.training, validation=dataset.validation, device=device
        )
        metrics = GroupEvaluator(all_entities=True).evaluate(run.model, dataset.testing.mapped_triples, use_tqdm=False)
        mean_ranks.append(metrics.get_metric("all.mean_rank"))
    assert mean_ranks[0] != mean_ranks[1]
    assert rows["one", "all", "filtered", "TransA"]["mean_rank"] == pytest.approx(np.mean(mean_ranks), rel=0.01)
    row = rows["one", "all", "filtered", "GTransA"]
    assert row["mean_rank_vs_transa"] == pytest.approx(row["mean_rank"] / np.mean(mean_ranks) - 1, abs=0.01)


def test_the_command_prints_each_interval_and_saves_the_first_model(config):
    output = run_command("reproduce tiny.json --save model").stdout
    for direction in ("both", "one"):
        assert re.search(rf"{direction} +all +filtered +GTransA .*% \[.*%, .*%\] +[+-]\d", output)
    assert "The published change is -5.4%" in output
    assert "all entities; seeds: 2" in output
    assert type(load("model").model).__name__ == "GTransA"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"num_seeds": 2', '"num_seeds": 0', "num_seeds must"),
        ('"num_seeds"', '"num_seed"', "num_seeds"),
        ('["both", "one"]', '"one"', "directions must"),
        ('"model": "GTransA"', '"model": "transa"', "is the baseline"),
        ('"SimulatedCollaboration"', '"Nations"', "needs groups"),
        ('"comparison"', '"reranker": {}, "comparison"', "no effect on a comparison"),
        ('"random_seed": 0', '"random_seed": "0"', "The seed must"),
        ('"random_seed": 0', '"evaluation_kwargs": {"targets": ["tail"]}', "no effect on a comparison"),
        ("-0.054", '"-5.4%"', "mean_rank_vs_transa in published_results must"),
        ('"group", "evaluator_kwargs": {"all_entities": true,', '"indexed", "evaluator_kwargs": {', "to 'group'"),
    ],
)
def test_a_mistake_in_the_config_gets_one_line(config, old, new, message):
    Path("tiny.json").write_text(json.dumps(config).replace(old, new))
    (line,) = run_command("reproduce tiny.json", exit_code=1).stderr.splitlines()
    assert message in line


@pytest.mark.parametrize(("name", "message"), [(NAME, "no openalex_author_df.csv"), ("tiny.json", "reads no data")])
def test_a_wrong_data_directory_gets_one_line(config, name, message):
    assert message in run_command(f"reproduce {name} --data .", exit_code=1).stderr


def test_the_data_is_found_in_its_directory_or_the_parent(data_directory):
    for directory in (data_directory, data_directory / "vis"):
        assert load_group_dataset(read_config(NAME)["pipeline"], directory).training.num_triples == 38747
