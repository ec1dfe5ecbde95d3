"""Two real processes on loopback, against a single process with the same global batch."""

import os
import socket
import sys
from functools import cache

import pytest
import torch

import pykeen_group
from pykeen_group.models.translation import get_training_triples
from support.examples import build_tiny_dataset
from support.lightning_cases import EXACT, fit
from support.programs import ForkedProgram

# One xdist worker runs this module, so that the two processes are started once.
pytestmark = [pytest.mark.filterwarnings("ignore:::pytorch_lightning"), pytest.mark.xdist_group("ddp")]


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("ddp")


@pytest.fixture(scope="module")
def ranks(directory):
    """Run every case in one pair of processes, started as a cluster's launcher would start them."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    shared = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port), "GLOO_SOCKET_IFNAME": loopback, "WORLD_SIZE": "2"}
    code = "from support.lightning_cases import main; main()"
    with (
        ForkedProgram(code, directory=directory, environment=os.environ | shared | {"LOCAL_RANK": "0"}) as first,
        ForkedProgram(code, directory=directory, environment=os.environ | shared | {"LOCAL_RANK": "1"}) as second,
    ):
        results = first.wait_for_exit(), second.wait_for_exit()
    assert [result.returncode for result in results] == [0, 0], "\n".join(result.stderr[-5000:] for result in results)
    return [torch.load(directory / f"{rank}.pt") for rank in "01"]


@cache
def fit_single_process(name):
    return fit(EXACT[name]())


def assert_same(one, other):
    torch.testing.assert_close(one, other, rtol=0, atol=0)


@pytest.mark.parametrize("name", EXACT)
def test_two_processes_train_the_model_of_one(ranks, name):
    first, second = (rank[name] for rank in ranks)
    assert_same(first["weights"], second["weights"])
    torch.testing.assert_close(first["weights"], fit_single_process(name)["weights"], rtol=1e-4, atol=1e-6)
    assert first["losses"] == second["losses"] == pytest.approx(fit_single_process(name)["losses"], rel=1e-5)
    assert first["metrics"] == second["metrics"] == pytest.approx(fit_single_process(name)["metrics"], abs=0.01)


@pytest.mark.parametrize("name", EXACT)
def test_the_ranks_shard_each_batch(ranks, name):
    for epoch, batches in fit_single_process(name)["rows"].items():
        shards = zip(*(rank[name]["rows"][epoch] for rank in ranks), strict=True)
        for batch, (first, second) in zip(batches, shards, strict=True):
            assert first + second == batch
            assert len(batch) < 4 or abs(len(first) - len(second)) <= 1


@pytest.mark.parametrize("name", ["TransA", "TransL", "TransL, summed", "TransA, sLCWA"])
def test_an_epoch_holds_every_triple_once_in_a_new_order(ranks, name):
    expected = sorted(get_training_triples(EXACT[name]().triples_factory).tolist())
    epochs = [[row for rank in ranks for shard in rank[name]["rows"][epoch] for row in shard] for epoch in (0, 1)]
    assert sorted(epochs[0]) == sorted(epochs[1]) == expected
    assert epochs[0] != epochs[1]


def test_some_batches_left_a_rank_idle(ranks):
    assert [] in ranks[1]["TransL, summed"]["rows"][0]


@pytest.mark.parametrize("name", ["TransA", "TransA, refreshed", "GTransA, sparse", "TransA, sLCWA"])
def test_margins_are_the_same_on_all_ranks_at_every_step(ranks, name):
    first, second = (rank[name]["margins"] for rank in ranks)
    assert_same(first, second)
    torch.testing.assert_close(first, fit_single_process(name)["margins"])
    assert not torch.equal(first[0], first[-1])


def test_only_running_statistics_are_sent_at_each_step(ranks):
    assert all(ranks[0][name]["sent_buffers"] == [] for name in EXACT)
    buffer_names = {name.rpartition(".")[2] for name in ranks[0]["whole"]["sent_buffers"]}
    assert buffer_names == {"running_mean", "running_var", "num_batches_tracked"}


def test_sparse_gradients_accumulate(ranks):
    single = fit(EXACT["GTransA, sparse"](), accumulate_grad_batches=2)
    torch.testing.assert_close(ranks[0]["accumulated"]["weights"], single["weights"])


def test_a_resumed_run_ends_as_an_uninterrupted_one(ranks):
    assert list(ranks[0]["resumed"]["rows"]) == [1, 2]
    assert_same(ranks[0]["resumed"]["weights"], ranks[0]["whole"]["weights"])


def test_the_ranks_stop_early_together_and_the_first_saves(ranks, directory):
    assert [list(rank["stopped"]["rows"]) for rank in ranks] == [[0, 1], [0, 1]]
    model = pykeen_group.load(directory / "model").model
    results = pykeen_group.GroupEvaluator().evaluate(model, build_tiny_dataset(True).validation.mapped_triples)
    assert results.get_metric("mrr") == pytest.approx(ranks[1]["stopped"]["metrics"]["val_mrr"])


def test_different_graphs_are_rejected_on_every_rank(ranks):
    assert all("different training triples" in rank["different graphs"] for rank in ranks)
