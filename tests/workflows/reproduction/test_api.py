"""The shipped experiments, and the command that runs them."""

import inspect
import json
import re
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from pykeen.datasets import FB15k237
from pykeen.pipeline import pipeline

from benchmarks import search
from pykeen_group import InputError, SharedNegativesTrainingLoop, load, reproduce
from pykeen_group.datasets.benchmarks import SIZES, load_benchmark
from pykeen_group.experiments import CONFIGS, read_config
from pykeen_group.workflows.reproduction.api import load_dataset
from support.commands import run_command
from support.examples import DEVICES
from support.reference import build_random_factory

RESULTS = (Path(__file__).parents[3] / "docs/results.md").read_text()


@pytest.fixture(autouse=True)
def _write_datasets(tmp_path, monkeypatch):
    """Write a tiny random graph under the name of each data set. One test row has an entity that training lacks."""
    monkeypatch.chdir(tmp_path)
    rows = [f"e{h}\tr{r}\te{t}" for h, r, t in build_random_factory(0, links=300).mapped_triples.unique(dim=0).tolist()]
    parts = {"train": [row for i, row in enumerate(rows) if i % 8 > 1], "valid": rows[::8], "test": rows[1::8]}
    parts["test"].append("stranger\tr0\te1")
    for name in SIZES:
        (directory := Path("data", name)).mkdir(parents=True)
        for part, lines in parts.items():
            if name in ("wn11", "fb13") and part != "train":
                lines = [f"{line}\t{(-1) ** index}" for index, line in enumerate(lines)]
            (directory / f"{part}.txt").write_text("\n".join(lines))


def write_one_epoch_config(name):
    config = read_config(name)
    config["pipeline"]["training_kwargs"]["num_epochs"] = 1
    if "reranker" in config:
        config["reranker"] = {"num_candidates": 8, "max_path_length": 2}
    (path := Path(f"{name}.json")).write_text(json.dumps(config))
    return path


@pytest.mark.parametrize("name", [name for name in CONFIGS if "comparison" not in read_config(name)])
def test_every_config_runs_and_is_in_the_manual_with_its_metrics(name):
    assert read_config(name)["pipeline"].keys() <= inspect.signature(pipeline).parameters.keys()
    report = reproduce(write_one_epoch_config(name), "data", progress=False).extras["report"]
    assert {*report["expected"], *report["published"]} <= report["measured"].keys()
    rows = " ".join(re.findall(rf"^\|.*`{name}`.*", RESULTS, flags=re.MULTILINE))
    assert rows
    for key in {"fb15k237": ["tail.mrr", "both.mrr"], "wn18rr": ["both.mrr"]}.get(name.split("-")[1], ["accuracy"]):
        if metric := report["expected"].get(key):
            assert (f"{100 * metric:.1f}" if key == "accuracy" else f"{metric:.3f}") in rows


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", [f"transl-{name}" for name in SIZES])
def test_a_saved_model_predicts_and_classifies_as_it_did(name, device):
    trained = reproduce(write_one_epoch_config(name), "data", "model", device=device, progress=False)
    triples = [("e0", "r0", "e1"), ("e3", "r2", "e7"), ("stranger", "r0", "e1")]
    pd.testing.assert_frame_equal(load("model", device=device).classify(triples), trained.classify(triples), atol=1e-4)
    assert "Why e0" in run_command("predict model --head e0 --relation r2 --explain").stdout
    assert "predicted to be true" in run_command(f"classify model data/{name.removeprefix('transl-')}/test.txt").stdout


def test_the_command_prints_its_metrics_beside_the_published_ones():
    result = run_command(f"reproduce {write_one_epoch_config('transl-fb15k237-bern')} --data data/fb15k237")
    assert re.search(r"Tails only +MRR +0\.\d{3} +\S+ +0\.355", result.stdout)
    assert "not comparable" in result.stderr
    assert len(result.stderr.splitlines()) == 1


@pytest.mark.parametrize(
    "entry",
    [
        {"evaluator_kwargs": {"filtered": False}},
        {"evaluation_kwargs": {"targets": ["tail"]}},
        {"evaluator": "classification"},
    ],
)
def test_the_configs_evaluator_does_not_change_the_test_protocol(entry, caplog):
    path = write_one_epoch_config("transl-fb15k237-bern")
    expected = reproduce(path, "data", device="cpu", progress=False).extras["report"]["measured"]
    config = read_config(path)
    config["pipeline"] |= entry
    path.write_text(json.dumps(config))
    assert reproduce(path, "data", device="cpu", progress=False).extras["report"]["measured"] == expected
    assert ("published protocol" in caplog.text) == ("evaluator" not in entry)


def test_test_triples_of_known_entities_change_no_weight_or_threshold():
    path = write_one_epoch_config("transl-fb13")
    before = reproduce(path, "data", device="cpu", progress=False).classify([("e0", "r0", "e1")])
    test = Path("data/fb13/test.txt")
    test.write_text("\n".join(test.read_text().splitlines()[10:]))
    after = reproduce(path, "data", device="cpu", progress=False).classify([("e0", "r0", "e1")])
    pd.testing.assert_frame_equal(before, after)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("transl-wn12", "transl-wn11"),
        ("transl-wn11.json", "without .json"),
        ("broken.json", "not valid JSON"),
        ("empty.json", "needs a 'pipeline'"),
        ("transl-wn11 --data .", "train"),
    ],
)
def test_bad_input_gets_one_line(arguments, message):
    Path("broken.json").write_text("{")
    Path("empty.json").write_text("{}")
    (line,) = run_command(f"reproduce {arguments}", exit_code=1).stderr.splitlines()
    assert message in line


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"TransL", "model_kwargs"', '"TransLL", "model_kwargs"', "Unknown model"),
        ('"TransL", "model_kwargs"', '"TransR", "model_kwargs"', "TransR"),
        ('"leave_out"', '"leaveout"', "leaveout"),
        ('"leave_out"', '"scale": "false", "leave_out"', "without quotes"),
        ('"contrast"', '"contrats"', "contrats"),
        ('"contrast"', '"reranker": {}, "contrast"', "Remove one of the two"),
        ('"contrast"', '"reranker"', "Unknown argument of Reranker 'temperature'"),
        ('["tail"]', '["tail", "tail"]', "sides must be"),
        ('"contrast": {"temperature"', '"contrast": {"temp"', "Did you mean 'temperature'"),
        ('"contrast": {"temperature": ', '"contrast": {"temperature": -', "contrast's temperature must"),
        ('"WN11"', "null", "names no dataset"),
        ('"dataset_kwargs"', '"dataset_kwarg"', "Did you mean 'dataset_kwargs'"),
        ('"create_inverse_triples"', '"create_inverse"', "Did you mean 'create_inverse_triples'"),
        ('"create_inverse_triples": true', '"create_inverse_triples": "false"', "without quotes"),
        ('{"create_inverse_triples": true}', "[true]", "dataset_kwargs must map"),
        ('"num_epochs": 1', '"num_epochs": 99', "total_iters"),
    ],
)
def test_a_mistake_in_a_config_gets_one_line_before_training(old, new, message, monkeypatch):
    monkeypatch.setattr(SharedNegativesTrainingLoop, "train", lambda *args, **kwargs: pytest.fail("It trained."))
    path = write_one_epoch_config("transl-wn11")
    path.write_text(path.read_text().replace(old, new))
    assert message in run_command(f"reproduce {path} --data data --save model", exit_code=1).stderr.splitlines()[-1]


def test_an_option_that_cannot_be_saved_is_rejected_before_training(monkeypatch):
    monkeypatch.setattr("pykeen.training.TrainingLoop.train", lambda *args, **kwargs: pytest.fail("It trained."))
    config = {"pipeline": {"dataset": "WN11", "model": "SimplE", "model_kwargs": {"clamp_score": 1.0}}}
    Path("simple.json").write_text(json.dumps(config))
    result = run_command("reproduce simple.json --data data --save model", exit_code=1)
    assert "option that would be lost" in result.stderr


@pytest.mark.parametrize("path", ["missing", "data/wn11/train.txt"])
def test_data_that_is_no_directory_is_an_input_error(path):
    with pytest.raises(InputError, match=f"There is no directory {path}"):
        reproduce("transl-wn11", path)


def test_a_download_keeps_the_test_rows_that_pykeen_drops(monkeypatch):
    def write_archive(url, path):
        with zipfile.ZipFile(path, "w") as archive:
            for file in Path("data/fb15k237").iterdir():
                archive.write(file, f"Release/{file.name}")

    monkeypatch.setattr("pykeen.datasets.base.download", write_archive)
    monkeypatch.setattr(FB15k237, "_help_cache", lambda self, root: Path.cwd())
    downloaded, local = load_benchmark("FB15k237"), load_benchmark("FB15k237", "data")
    assert downloaded.testing.triples.tolist() == local.testing.triples.tolist()
    assert FB15k237().testing.num_triples == local.testing.num_triples - 1


@pytest.mark.parametrize("name", ["transl-wn18rr", "transl-fb13"])
def test_the_search_returns_its_best_trial(name):
    config = read_config(write_one_epoch_config(name))
    config["search"]["trials"] = 2
    dataset = load_dataset(config, "data")
    best = search.search_config(config, dataset)
    assert "results" not in best
    for path, bounds in config["search"]["ranges"].items():
        key, argument = path.split(".")
        assert bounds["low"] <= best["pipeline"][key][argument] <= bounds["high"]
    assert best["pipeline"]["optimizer_kwargs"] != config["pipeline"]["optimizer_kwargs"]
    Path("best.json").write_text(json.dumps(best))
    assert reproduce("best.json", "data", progress=False).extras["report"]["expected"] == {}


def test_real_data_keeps_every_row_and_is_told_apart(data_directory):
    assert load_benchmark("WN18RR", data_directory).testing.num_triples == 3134
    with pytest.raises(ValueError, match="holds wn18rr"):
        load_benchmark("WN11", data_directory / "wn18rr")
