import json
import logging
from pathlib import Path

import optuna
import pandas as pd
import pytest
from pykeen.datasets import Nations
from pykeen.datasets.base import EagerDataset
from pykeen.pipeline import pipeline_from_config, pipeline_from_path
from torch.nn.init import normal_

from pykeen_group import InputError, TripleDataset, load, tune
from support.commands import run_command
from support.examples import TINY, renumber_factory

OPTIONS = {"epochs": 1, "progress": False, "device": "cpu"}


@pytest.fixture(autouse=True)
def _write_triples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYKEEN_GROUP_STORAGE", raising=False)
    rows = [(f"e{head}", f"plus{step}", f"e{(head + step) % 20}") for head in range(20) for step in (1, 2, 3)]
    pd.DataFrame(rows).to_csv("triples.tsv", sep="\t", header=False, index=False)


def run_search(data="triples.tsv", model="TransA", n_trials=2, **kwargs):
    return tune(data, model, n_trials=n_trials, **{**OPTIONS, **kwargs})


def get_sampled_values(tuning):
    return tuning.table.drop(columns="seconds")


def test_the_total_is_the_studys_and_a_resumed_study_equals_an_uninterrupted_one():
    assert len(run_search().table) == len(run_search().table) == 2
    continued, uninterrupted = run_search(n_trials=3), run_search(n_trials=3, study_name="uninterrupted")
    pd.testing.assert_frame_equal(get_sampled_values(continued), get_sampled_values(uninterrupted))
    assert continued.table["optimizer.lr"].nunique() == 3


def test_a_seeded_sampler_does_not_repeat_its_draws_in_the_next_worker():
    options = {"sampler": "random", "sampler_kwargs": {"seed": 1}}
    run_search(n_trials=1, **options)
    assert run_search(**options).table["optimizer.lr"].nunique() == 2


@pytest.mark.parametrize(
    ("data", "model", "options"),
    [
        ("nations", "TransL", {"stopper": "early", "stopper_kwargs": {"frequency": 1}}),
        ("nations", "DistMult", {"model_kwargs": {"embedding_dim": 4}, "loss": None, "training_loop": "slcwa"}),
        ("nations", "RESCAL", {"model_kwargs": {"embedding_dim": 4}}),
        ("SimulatedCollaboration", "GTransA", {"dataset_kwargs": TINY}),
        ("SimulatedCollaboration", "GTransL", {"dataset_kwargs": TINY, "model_kwargs": {"num_steps": 5}}),
        ("SimulatedCollaboration", "TransE", {"dataset_kwargs": TINY}),
    ],
)
def test_the_config_repeats_the_best_trial(data, model, options):
    tuning = run_search(data, model, **options)
    tuning.save_config("best.json")
    result = pipeline_from_path("best.json", use_testing_data=False, device="cpu", use_tqdm=False)
    assert result.get_metric("mrr") == pytest.approx(tuning.table["value"].max())


def test_train_best_measures_the_test_triples():
    tuning = run_search()
    dataset = TripleDataset("triples.tsv", create_inverse_triples=True)
    expected = pipeline_from_config(tuning.config, dataset=dataset, device="cpu", use_tqdm=False).get_metric("mrr")
    assert tuning.train_best(progress=False).get_metric("mrr") == expected != tuning.best_trial.value


def test_no_trial_touches_the_test_triples():
    nations = Nations()
    dataset = EagerDataset(training=nations.training, validation=nations.validation, testing=nations.testing)
    dataset.testing = None
    assert run_search(dataset, n_trials=1).best_trial.value > 0


def test_held_out_factories_are_matched_by_label():
    nations = Nations()
    held_out = nations.testing, nations.validation
    results = []
    for name, factories in {"same": held_out, "renumbered": map(renumber_factory, held_out)}.items():
        tuning = run_search(EagerDataset(nations.training, *factories), n_trials=1, study_name=name)
        results.append((tuning.best_trial.value, tuning.train_best(progress=False).get_metric("mrr")))
    assert results[0] == results[1]


def test_a_log_scale_and_a_batch_size_of_256_take_effect():
    ranges = {"lr": {"type": float, "low": 0.001, "high": 0.1, "scale": "log"}}
    tuning = run_search(n_trials=1, optimizer_kwargs_ranges=ranges, training_kwargs={"batch_size": 256})
    assert tuning.best_trial.distributions["optimizer.lr"].log
    assert tuning.config["pipeline"]["training_loop_kwargs"] == {"choose_batch_size": False}


def test_a_mean_rank_is_minimised():
    tuning = run_search(metric="mr")
    assert tuning.best_trial.value == tuning.study.best_value == tuning.table["value"].min() >= 1


def test_ranges_and_values_replace_the_defaults():
    table = run_search(
        epochs=None,
        model_kwargs={"embedding_dim": 4},
        training_kwargs_ranges={"num_epochs": {"type": int, "low": 1, "high": 2}},
        optimizer_kwargs_ranges={"lr": {"type": float, "low": 0.2, "high": 0.3}},
    ).table
    assert [name for name in table if "." in name] == [
        "model.min_margin",
        "model.mu",
        "model.scoring_fct_norm",
        "optimizer.lr",
        "training.num_epochs",
    ]
    assert table["optimizer.lr"].between(0.2, 0.3).all()


@pytest.mark.parametrize("batch_size", [8, 256])  # the loss overflows in the epoch, or only the scores after it
def test_a_diverging_trial_counts_and_the_study_continues(batch_size, caplog):
    tuning = run_search(
        model="TransL",
        sampler="grid",
        sampler_kwargs={"search_space": {"optimizer.lr": [1e30, 0.01]}},
        model_kwargs={"embedding_dim": 4, "power_norm": True, "self_logit": 1.0},
        optimizer_kwargs_ranges={"lr": {"type": "categorical", "choices": [1e30, 0.01]}},
        training_kwargs={"batch_size": batch_size},
    )
    assert sorted(zip(tuning.table.state, tuning.table.note, strict=True)) == [("complete", ""), ("pruned", "diverged")]
    assert tuning.best_trial.params == {"optimizer.lr": 0.01}
    assert [record.name.partition(".")[0] for record in caplog.records] == ["pykeen_group"]


def test_a_study_without_a_result_says_why():
    tuning = run_search(model="TransL", n_trials=1, optimizer_kwargs={"lr": 1e30}, epochs=3)
    with pytest.raises(ValueError, match=r"No trial .* has a result \(diverged\)"):
        tuning.save_config("best.json")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"data": "nations"}, "other data"),
        ({"seed": 1}, "another split"),
        ({"epochs": 2}, "num_epochs is 1 there and 2 here"),
        ({"model": "TransL"}, "model is TransA there and TransL here"),
        ({"metric": "mr"}, "direction is maximize there"),
        ({"model_kwargs_ranges": {"embedding_dim": {"type": int, "low": 2, "high": 4}}}, "ranges.embedding_dim"),
        ({"heartbeat": 1}, "heartbeat is 15 there"),
    ],
)
def test_another_search_is_rejected_and_changes_nothing(change, message):
    first = run_search(n_trials=1, study_name="s")
    attributes = first.study.user_attrs
    with pytest.raises(ValueError, match=f"{message}.*--study"):
        run_search(study_name="s", **change)
    assert (len(first.study.trials), first.study.user_attrs) == (1, attributes)


def test_a_copy_of_the_data_joins():
    run_search(n_trials=1)
    shuffled = pd.read_csv("triples.tsv", sep="\t", names=["head", "relation", "tail"]).sample(frac=1, random_state=0)
    assert len(run_search(shuffled).table) == 2


def test_a_foreign_study_is_rejected():
    optuna.create_study(storage="sqlite:///tuning.db", study_name="TransA").optimize(lambda trial: 0, n_trials=1)
    with pytest.raises(ValueError, match="not made by pykeen-group"):
        run_search()


def test_an_unknown_argument_ends_the_worker_and_leaves_the_study_reusable():
    with pytest.raises(ValueError, match="Unknown argument of TransA 'dimension'"):
        run_search(model_kwargs={"dimension": 4})
    assert run_search(model_kwargs={"embedding_dim": 4}).table.state.tolist() == ["failed", "complete", "complete"]


def test_the_search_leaves_logging_and_the_users_options_alone():
    options, level = {"model_kwargs": {"entity_initializer": normal_}}, logging.getLogger("optuna").level
    tuning = run_search(n_trials=1, **options)
    assert (options, logging.getLogger("optuna").level) == ({"model_kwargs": {"entity_initializer": normal_}}, level)
    with pytest.raises(ValueError, match="JSON cannot hold"):
        tuning.save_config("best.json")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_trials": 0}, "n_trials must be above 0"),
        ({"n_jobs": 2}, "Start several processes"),
        ({"model_kwarg": {}}, "Did you mean 'model_kwargs'"),
        ({"loss": "nothing"}, "nothing"),
        ({"n_trials": 1.5}, "an integer"),
        ({"data": "nations", "seed": -1}, "seed must be"),
        ({"data": "nations", "dataset_kwargs": {"create_inverse_triples": "false"}}, "true or false"),
        ({"training_kwargs": {"num_epochs": 2}}, "epochs are set both"),
        ({"training_kwargs_ranges": {"num_epochs": {"type": int, "low": 1, "high": 2}}}, "fixed value and a range"),
        ({"model_kwargs_ranges": {"mu": [0, 1]}}, "must be like"),
        ({"model_kwargs_ranges": {"mu": {"type": "flaot", "low": 0, "high": 1}}}, "Did you mean 'float'"),
        ({"model_kwargs_ranges": {"mu": {"type": float, "low": 0, "high": 1, "setp": 1}}}, "Did you mean 'step'"),
        ({"model_kwargs_ranges": {"mu": {"type": float, "low": 1, "high": 0}}}, "low <= high"),
        ({"model_kwargs_ranges": {"mu": {"type": float, "low": 0, "high": 1, "log": True}}}, "above 0"),
        ({"model_kwargs_ranges": {"mu": {"type": "categorical"}}}, "list of choices"),
        ({"metric": "head.mrr", "evaluation_kwargs": {"targets": ["tail"]}}, "evaluation has no head"),
        ({"pruner": "median"}, "without the results of a stopper"),
        ({"sampler_kwargs": {"sead": 1}}, "sead"),
        ({"training_kwargs": {"checkpoint_name": "run.pt"}}, "same checkpoint_name"),
        ({"evaluation_relation_whitelist": ["minus1"]}, "unknown label 'minus1'"),
        ({"data": "SimulatedCollaboration", "dataset_kwargs": TINY, "model": "GTransL", "epochs": 2}, "fits itself"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        run_search(**options)


def test_the_command():
    overrides = "--set model.embedding_dim=4 --set model.power_norm=False --set model.leave_out=pair"
    result = run_command(f"tune triples.tsv --trials 2 --epochs 1 {overrides} --out t.csv --config c.json --save m")
    assert "'TransL' in tuning.db: 2 complete" in result.stdout
    assert result.stderr == ""
    table, config = pd.read_csv("t.csv"), json.loads(Path("c.json").read_text())
    assert config["metadata"]["trial"] == table["value"].idxmax()
    assert config["pipeline"]["model_kwargs"]["power_norm"] is False
    assert load("m").model.base.arguments["self_logit"] == config["pipeline"]["model_kwargs"]["self_logit"]


@pytest.mark.parametrize(("model", "option"), [("TransR", ""), ("SimplE", "--set clamp_score=1.0")])
def test_a_model_that_cannot_be_saved_is_rejected_before_the_search(model, option):
    [line] = run_command(
        f"tune triples.tsv --model {model} {option} --trials 1 --epochs 1 --save m", exit_code=1
    ).stderr.splitlines()
    assert f"{model} cannot be saved" in line
    assert [path.name for path in Path().iterdir()] == ["triples.tsv"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("natons", "Did you mean 'Nations'"),
        ("missing.tsv", "no such file"),
        ("triples.tsv --model TransLL", "Did you mean 'TransL'"),
        ("triples.tsv --model GTransA", "needs groups"),
        ("triples.tsv --metric best", "no metric 'best'"),
        ("triples.tsv --metric hits@0", "no metric 'hits@0'"),
        ("triples.tsv --device nowhere", "device"),
        ("triples.tsv --set dataset.size=1", "'size'"),
        ("nations --set dataset.size=1", "Cannot load the dataset Nations"),
        ("nations --storage triples.tsv", "file is not a database"),
        ("nations --column head=a", "applies to a table"),
        ("nations --held-out 0.2", "applies to a table"),
        ("triples.tsv --held-out 0", "no validation triples"),
        ("triples.tsv --storage sqlite://", "in memory"),
        ("triples.tsv --save .", "holds other files"),
    ],
)
def test_errors_are_one_line(arguments, message):
    before = Path("triples.tsv").read_bytes()
    [line] = run_command(f"tune {arguments}", exit_code=1).stderr.splitlines()
    assert message in line
    assert Path("triples.tsv").read_bytes() == before
