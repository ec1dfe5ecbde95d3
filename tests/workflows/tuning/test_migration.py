"""Studies of format 1, from a dump of their SQLite database."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from pykeen_group import TrainedModel, TransA, TransL, tune
from pykeen_group.training.pykeen_configs import PYKEEN_CONFIGS
from pykeen_group.workflows.tuning.trial import train_and_evaluate

FIXTURE = Path(__file__).parents[2] / "saved/study-version-1"
NETWORK_SIZES = {"num_researchers": 30, "num_institutions": 10, "num_papers": 40, "num_years": 6}


@pytest.mark.parametrize(
    ("data", "model"),
    [
        (FIXTURE / "triples.tsv", "TransL"),
        (FIXTURE / "triples.tsv", "TransA"),
        ("nations", "TransE"),
        ("SimulatedCollaboration", "GTransA"),
        ("SimulatedCollaboration", "GTransL"),
    ],
)
def test_a_study_of_format_1_resumes_under_its_own_setup(data, model, tmp_path):
    with closing(sqlite3.connect(tmp_path / "study.db")) as connection:
        connection.executescript((FIXTURE / "study.sql").read_text())
    options = {"dataset_kwargs": NETWORK_SIZES} if data == "SimulatedCollaboration" else {}
    tuning = tune(
        data, model, n_trials=2, epochs=1, storage=tmp_path / "study.db", device="cpu", progress=False, **options
    )
    assert tuning.table["state"].tolist() == ["complete", "complete"]
    stored_trial = tuning.study.trials[0]
    repeated = train_and_evaluate(tuning._search, tuning._search.build_config(stored_trial.params))
    assert repeated.get_metric("mrr") == pytest.approx(stored_trial.value, abs=0.01)
    assert TrainedModel.of(tuning.train_best(progress=False)).classifier is not None


def test_a_study_from_before_a_models_default_config_resumes_without_it(tmp_path, monkeypatch):
    options = {"epochs": 1, "storage": tmp_path / "study.db", "device": "cpu", "progress": False}
    with monkeypatch.context() as patch:
        patch.delitem(PYKEEN_CONFIGS, "ComplEx")
        tune("nations", "ComplEx", n_trials=1, **options)
    tuning = tune("nations", "ComplEx", n_trials=2, **options)
    assert tuning.table["state"].tolist() == ["complete", "complete"]
    assert "regularizer" not in tuning.config["pipeline"]


def test_a_study_from_before_a_default_changed_resumes_with_the_previous_value(tmp_path, monkeypatch):
    options = {"epochs": 1, "storage": tmp_path / "study.db", "device": "cpu", "progress": False}
    with monkeypatch.context() as patch:
        patch.setattr(TransL, "previous_defaults", {})
        tune("nations", "TransL", n_trials=1, **options)
    resumed = tune("nations", "TransL", n_trials=1, **options)
    assert resumed.config["pipeline"]["model_kwargs"]["dropout"] == 0
    assert resumed.config["pipeline"]["model_kwargs"]["self_logit"] == resumed.study.best_params["model.self_logit"]
    assert (
        "dropout"
        not in tune("nations", "TransL", n_trials=1, study_name="new", **options).config["pipeline"]["model_kwargs"]
    )


def test_a_transa_study_from_before_max_margin_resumes_with_unbounded_margins(tmp_path, monkeypatch):
    options = {"n_trials": 1, "epochs": 1, "storage": tmp_path / "study.db", "device": "cpu", "progress": False}
    with monkeypatch.context() as patch:
        patch.setattr(TransA, "previous_defaults", {})
        tune("nations", "TransA", **options)
    assert tune("nations", "TransA", **options).config["pipeline"]["model_kwargs"]["max_margin"] == 1e9
