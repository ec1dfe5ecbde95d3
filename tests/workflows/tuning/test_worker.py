"""Several workers and one database. PYKEEN_GROUP_TEST_STORAGE names a server's URL to test beside SQLite."""

import os
import socket
import sqlite3
import sys
import threading
import time
import traceback
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import optuna
import pandas as pd
import pytest
import sqlalchemy
from optuna.trial import TrialState

from pykeen_group import SharedNegativesTrainingLoop, tune
from pykeen_group.workflows.tuning.storage import format_url, open_storage, parse_url
from pykeen_group.workflows.tuning.worker import Worker
from support.programs import ForkedProgram

pytestmark = pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning", "ignore:Heartbeat of storage")

#: The command, except that a worker reports its first epoch and stays in it until the file `go` appears.
BLOCKING_WORKER = """
import pathlib, sys, time
from pykeen_group import SharedNegativesTrainingLoop as Loop
from pykeen_group.cli import main

def wait_and_train(*args, train=Loop._train_epoch, **kwargs):
    pathlib.Path(sys.argv[1]).touch()
    while not pathlib.Path("go").exists():
        time.sleep(0.05)
    return train(*args, **kwargs)

Loop._train_epoch = wait_and_train
main(sys.argv[2:])
"""


@pytest.fixture(autouse=True)
def _enter_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["sqlite", "server"])
def storage(request):
    if request.param == "sqlite":
        return "tuning.db"
    if "PYKEEN_GROUP_TEST_STORAGE" not in os.environ:
        pytest.skip("PYKEEN_GROUP_TEST_STORAGE does not name a database")
    return os.environ["PYKEEN_GROUP_TEST_STORAGE"]


def run_search(n_trials=1, **kwargs):
    small = {"epochs": 1, "model_kwargs": {"embedding_dim": 4}, "progress": False, "device": "cpu"}
    return tune("nations", "TransA", n_trials=n_trials, **small, **kwargs)


def call_before_first_epoch(monkeypatch, action):
    train, pending = SharedNegativesTrainingLoop._train_epoch, [action]

    def train_epoch(*args, **kwargs):
        if pending:
            pending.pop()()
        return train(*args, **kwargs)

    monkeypatch.setattr(SharedNegativesTrainingLoop, "_train_epoch", train_epoch)


def test_the_study_continues_when_one_of_two_workers_is_killed(storage):
    command = f"tune nations --model TransA --trials 4 --epochs 1 --heartbeat 1 --study {uuid.uuid4()} --out t.csv"
    environment = os.environ | {"PYKEEN_GROUP_STORAGE": storage}
    with (
        ForkedProgram(BLOCKING_WORKER, "victim", *command.split(), environment=environment) as victim,
        ForkedProgram(BLOCKING_WORKER, "survivor", *command.split(), environment=environment) as survivor,
    ):
        deadline = time.monotonic() + 300
        while not (Path("victim").exists() and Path("survivor").exists()):
            assert time.monotonic() < deadline
            for worker in victim, survivor:
                assert worker.process.is_alive(), worker.wait_for_exit()
            time.sleep(0.05)
        victim.process.kill()
        victim.wait_for_exit()
        Path("go").touch()
        result = survivor.wait_for_exit()

    output = result.stderr + result.stdout
    assert result.returncode == 0, output
    table = pd.read_csv("t.csv")
    complete, [killed] = table[table.state == "complete"], table[table.state != "complete"].to_dict("records")
    assert len(complete) == complete["optimizer.lr"].nunique() == 4
    assert (killed["state"], killed["note"]) == ("failed", "interrupted")
    retry = complete[complete.note == f"repeats trial {killed['trial']}"]
    assert retry["optimizer.lr"].tolist() == [killed["optimizer.lr"]]
    assert output.startswith(f"The heartbeat of trial {killed['trial']} timed out")
    assert parse_url(storage).password is None or parse_url(storage).password not in output


def test_workers_that_start_together_create_the_tables_and_take_a_waiting_trial_once(storage):
    barrier, name = threading.Barrier(4, timeout=120), str(uuid.uuid4())

    def start_worker(_):
        barrier.wait()
        with open_storage(parse_url(storage), heartbeat=15) as database:
            study = optuna.create_study(storage=database, study_name=name, load_if_exists=True)
            if barrier.wait() == 0:
                study.enqueue_trial({})
            barrier.wait()
            return study.ask().number

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(start_worker, range(4))) == [0, 1, 2, 3]


def test_the_loser_of_a_race_for_the_last_slot_trains_nothing(monkeypatch):
    optimize = Worker._optimize_study

    def optimize_after_other_worker(worker, *args):
        worker.study.add_trial(optuna.trial.create_trial(value=0.5))
        optimize(worker, *args)

    monkeypatch.setattr(Worker, "_optimize_study", optimize_after_other_worker)
    tuning = run_search()
    assert tuning.table["value"].tolist() == [0.5]
    assert [trial.params for trial in tuning.study.trials] == [{}, {}]


def test_a_worker_that_died_before_its_first_heartbeat_is_noticed():
    run_search(heartbeat=1)
    optuna.load_study(study_name="TransA", storage="sqlite:///tuning.db").ask()
    assert run_search(2, heartbeat=1, timeout=120).table.state.tolist() == ["complete", "failed", "complete"]


def test_a_timeout_ends_the_wait_for_other_workers():
    run_search()
    optuna.load_study(study_name="TransA", storage="sqlite:///tuning.db").ask()
    assert run_search(2, timeout=0.5).table.state.tolist() == ["complete", "running"]


def test_a_worker_whose_trial_timed_out_continues(monkeypatch):
    def fail_trial():
        optuna.load_study(study_name="TransA", storage="sqlite:///tuning.db").tell(0, state=TrialState.FAIL)

    call_before_first_epoch(monkeypatch, fail_trial)
    assert run_search().table.state.tolist() == ["failed", "complete"]


def test_a_study_continues_after_ctrl_c(monkeypatch):
    def raise_interrupt():
        raise KeyboardInterrupt

    call_before_first_epoch(monkeypatch, raise_interrupt)
    with pytest.raises(KeyboardInterrupt):
        run_search()
    assert run_search().table.note.tolist() == ["interrupted", ""]


def test_a_trial_that_runs_out_of_memory_counts(monkeypatch):
    def raise_memory_error():
        raise MemoryError

    call_before_first_epoch(monkeypatch, raise_memory_error)
    assert run_search(2).table.note.tolist() == ["ran out of memory", ""]


def test_a_heartbeat_that_fails_is_skipped(caplog):
    with open_storage(parse_url("tuning.db"), heartbeat=15) as database:
        with database.engine.begin() as connection:
            connection.exec_driver_sql("DROP TABLE trial_heartbeats")
        database.record_heartbeat(1)
    assert "did not reach the database" in caplog.text


def test_a_database_that_breaks_during_a_trial_is_one_line(monkeypatch):
    def drop_table():
        connection = sqlite3.connect("tuning.db", timeout=60)
        connection.execute("DROP TABLE trials")
        connection.close()

    call_before_first_epoch(monkeypatch, drop_table)
    with pytest.raises(ConnectionError, match=r"^Cannot use the database tuning.db: no such table: trials\. .*$"):
        run_search()


@pytest.fixture
def closed_port():
    with socket.socket() as reserved:  # bound, so that nothing else has it, and not listening
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("postgresql+psycopg://ada:{0}@127.0.0.1:{1}/db", "Cannot use the database .*127.0.0.1"),
        ("postgresql+psycopg://127.0.0.1:{1}/db?password={0}", "Cannot use the database"),
        ("postgresql+pg8000://ada:{0}@127.0.0.1:{1}/db", "driver for postgresql.pg8000 is missing"),
        ("postgres://ada:{0}@127.0.0.1:{1}/db", "Unknown database dialect 'postgres'"),
        ("postgresql://ada:a@{0}@127.0.0.1:{1}/db", "write @ as %40"),
        ("postgresql://ada:{0}/db", "neither a file nor a URL"),
        ("postgresql:/ada:{0}@127.0.0.1/db", "neither a file nor a URL"),
        ("host=127.0.0.1 password={0}", "neither a file nor a URL"),
    ],
)
def test_a_bad_url_is_one_line_without_the_password(url, message, closed_port, monkeypatch):
    if "psycopg" in url:
        pytest.importorskip("psycopg")
    monkeypatch.setitem(sys.modules, "pg8000", None)
    password = uuid.uuid4().hex
    with pytest.raises((ValueError, ConnectionError), match=message) as caught:
        run_search(storage=url.format(password, closed_port))
    assert "\n" not in str(caught.value)
    assert password not in "".join(traceback.format_exception(caught.value))
    assert not any(Path().iterdir())


def test_a_database_is_described_without_credentials():
    url = sqlalchemy.make_url("postgresql+psycopg://ada:secret@host:5433/db?sslpassword=secret")
    assert format_url(url) == "postgresql+psycopg://host:5433/db"


@pytest.mark.parametrize("name", ["a b{0}%20?.db", "a@b.db"])
def test_a_file_may_have_any_name(name):
    with open_storage(parse_url(name), heartbeat=15):
        assert [path.name for path in Path().iterdir()] == [name]
