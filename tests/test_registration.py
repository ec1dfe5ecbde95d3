"""PyKEEN finds the components by name, whatever is imported first."""

import json

import pytest
from click.testing import CliRunner
from pykeen.cli import main

from support.examples import MODELS, TINY
from support.programs import run_forked, run_interpreter

CHECK = """
import pykeen.cli, pykeen.datasets, pykeen.evaluation, pykeen.losses, pykeen.models, pykeen.nn, pykeen.training
import sys, types
assert {"transl", "transa", "gtransa"} <= pykeen.cli.train.commands.keys()
pykeen.datasets.dataset_resolver.lookup("SimulatedCollaboration")
pykeen.nn.interaction_resolver.lookup("GTransA")
pykeen.losses.loss_resolver.lookup("adaptivemargin")
pykeen.training.training_loop_resolver.lookup("sharednegatives")
pykeen.evaluation.evaluator_resolver.lookup("indexed")
assert type(pykeen) is type(sys.modules["pykeen_group"]) is types.ModuleType
"""


FIRST_IMPORTS = [
    "from pykeen.pipeline import pipeline",
    "from pykeen.models import model_resolver; model_resolver.lookup('TransL')",
    "from pykeen.training import training_loop_resolver as loops; loops.lookup('sharednegatives')",
    "from pykeen.evaluation import evaluator_resolver; evaluator_resolver.lookup('indexed')",
    "import pykeen.nn",
    "import pykeen.datasets",
    "import pykeen.cli",
    "import pykeen.losses, pykeen_group; pykeen.losses.loss_resolver.lookup('distancemargin')",
    "import pykeen_group",
    "from pykeen_group import TransL",
    "import pykeen_group.datasets.simulated",
    "import pykeen_group.nn.losses",
    "import pykeen_group.graph.triples",
    "import pykeen_group.training",
]
BROKEN_COMPONENT = """
import sys
sys.modules["pykeen_group.training"] = None
from pykeen.models import model_resolver
model_resolver.lookup("TransL")
"""
OPTIMIZE_LOSSES = """
import pykeen.cli
from unittest import mock
for arguments, expected in [
    ("transa", None),
    ("TransL", None),
    ("transa --loss marginranking", pykeen.losses.MarginRankingLoss),
    ("conve", pykeen.losses.MarginRankingLoss),
]:
    with mock.patch("pykeen.hpo.cli.hpo_pipeline") as hpo_pipeline:
        pykeen.cli.main(f"optimize {arguments} nations --n-trials 1".split(), standalone_mode=False)
    assert hpo_pipeline.call_args.kwargs["loss"] is expected, arguments
"""


@pytest.mark.parametrize("first_import", FIRST_IMPORTS)
def test_every_import_order_registers(first_import):
    assert run_forked(first_import + CHECK).stderr == ""


def test_a_broken_component_only_warns():
    warning = run_forked(BROKEN_COMPONENT).stderr
    assert "could not register pykeen_group.training" in warning
    assert "Traceback" not in warning


def test_optimize_leaves_an_omitted_loss_to_our_models_only():
    run_forked(OPTIMIZE_LOSSES)


def test_importing_the_package_does_not_import_torch():
    assert run_interpreter("import sys, pykeen_group; print('torch' in sys.modules)") == "False\n"


def run_pykeen(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


@pytest.mark.parametrize(
    ("component", "name"),
    [
        ("models", "GTransA"),
        ("losses", "Adaptive margin"),
        ("datasets", "Simulated collaboration"),
        ("training-loops", "sharednegatives"),
        ("evaluators", "indexed"),
    ],
)
def test_ls(component, name):
    result = run_pykeen("ls", component)
    assert name in result.stdout
    assert "pykeen_group" not in result.stderr


@pytest.mark.parametrize(
    "command",
    [
        "transl --dataset nations --power-norm false --leave-out pair",
        "transl --dataset nations -I --loss crossentropy --training-loop sharednegatives --evaluator indexed",
        "transa --dataset nations --mu 0.3 --scoring-fct-norm 1",
        "gtransa --dataset umls --member-relation isa --target-relation interacts_with",
        "gtransa --dataset SimulatedCollaboration --delta 0.5",
    ],
)
def test_train(command, tmp_path):
    run_pykeen("train", *command.split(), "-n", 1, "--output-directory", tmp_path)
    assert json.loads((tmp_path / "results.json").read_text())["losses"][0] > 0


@pytest.mark.parametrize("model", MODELS)
def test_experiments(model, tmp_path):
    pipeline = {"dataset": "SimulatedCollaboration", "dataset_kwargs": TINY, "model": model, "epochs": 1}
    config = tmp_path / "config.json"
    config.write_text(json.dumps({"metadata": {}, "pipeline": pipeline, "optuna": {"n_trials": 1}}))
    run_pykeen("experiments", "run", config, "--directory", tmp_path / "run")
    run_pykeen("experiments", "optimize", config, "--directory", tmp_path / "search")
    assert list(tmp_path.glob("run/**/results.json"))
    assert list(tmp_path.glob("search/**/pipeline_config.json"))


@pytest.mark.parametrize("model", MODELS)
def test_optimize(model, tmp_path, monkeypatch):
    one_epoch = {"num_epochs": {"type": "categorical", "choices": [1]}}
    monkeypatch.setattr("pykeen.training.TrainingLoop.hpo_default", one_epoch)
    run_pykeen("optimize", model, "SimulatedCollaboration", "--n-trials", 1, "--output", tmp_path)
    assert "COMPLETE" in (tmp_path / "trials.tsv").read_text()
