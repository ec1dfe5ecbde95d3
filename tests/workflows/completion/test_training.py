import json
from pathlib import Path

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close

from pykeen_group import AdaptiveMarginLoss, InputError, load, train
from pykeen_group.persistence.directory import CHECKPOINT
from pykeen_group.training.early_stopping import EarlyStoppingCallback
from support.commands import run_command
from support.people import PEOPLE

OPTIONS = {
    "model_kwargs": {"embedding_dim": 16},
    "learning_rate": 0.01,
    "device": "cpu",
    "progress": False,
    "rerank": False,
}
TRAIN_COMMAND = "train people.tsv --save model --no-rerank"


@pytest.fixture(autouse=True)
def _write_triples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    PEOPLE.to_csv("people.tsv", sep="\t", header=False, index=False)


def interrupt_training(monkeypatch, should_interrupt):
    post_epoch = EarlyStoppingCallback.post_epoch

    def run_and_interrupt(callback, epoch, **kwargs):
        post_epoch(callback, epoch, **kwargs)
        if should_interrupt(callback):
            monkeypatch.setattr(EarlyStoppingCallback, "post_epoch", post_epoch)
            raise KeyboardInterrupt

    monkeypatch.setattr(EarlyStoppingCallback, "post_epoch", run_and_interrupt)


def is_second_epoch(callback):
    return len(callback.history) == 2


def get_entity_weights(trained):
    return trained.model.entity_representations[0](None).detach()


def test_training_learns_and_stops_after_the_best_epoch():
    output = run_command(f"{TRAIN_COMMAND} --dimension 16 --learning-rate 0.01").stdout
    trained = load("model")
    report = trained.extras["report"]
    assert "384 for training, 48 for validation, 48 for testing" in output
    assert report["mrr"] > 0.4
    assert report["accuracy"] > 0.75
    assert report["epochs"] == report["best_epoch"] + 10
    shorter = train(PEOPLE, epochs=report["best_epoch"], **OPTIONS)
    assert torch.equal(get_entity_weights(trained), get_entity_weights(shorter))
    assert not Path("model", CHECKPOINT).exists()


@pytest.mark.parametrize(
    ("arguments", "should_interrupt"),
    [
        ({}, is_second_epoch),
        ({"epochs": 100}, lambda callback: callback.should_stop),
        ({"model": "transa"}, is_second_epoch),
        ({"optimizer": "sgd"}, is_second_epoch),
        ({"lr_scheduler": "polynomial", "lr_scheduler_kwargs": {"total_iters": 5}}, is_second_epoch),
    ],
)
def test_a_resumed_run_equals_an_uninterrupted_one(arguments, should_interrupt, monkeypatch, caplog):
    arguments = {"epochs": 5, **OPTIONS, **arguments}
    expected = train(PEOPLE, **arguments)
    interrupt_training(monkeypatch, should_interrupt)
    with pytest.raises(KeyboardInterrupt):
        train(PEOPLE, "model", **arguments)
    Path("model/.DS_Store").touch()
    resumed = train(PEOPLE, "model", **arguments)
    assert "Resuming after epoch" in caplog.text
    assert_close(resumed.model.state_dict(), expected.model.state_dict(), atol=0, rtol=0)
    assert resumed.extras == expected.extras


def test_a_checkpoint_resumes_only_its_own_run(monkeypatch):
    interrupt_training(monkeypatch, is_second_epoch)
    assert "same command again" in run_command(TRAIN_COMMAND, exit_code=1).stderr
    assert "unfinished" in run_command("predict model --head 001 --relation knows", exit_code=1).stderr
    for option in ("--held-out 0.05", "--dimension 4", "--learning-rate 0.5", "--set loss=softplus"):
        assert "other triples or options" in run_command(f"{TRAIN_COMMAND} {option}", exit_code=1).stderr
    with pytest.raises(InputError, match="other triples or options"):
        train(PEOPLE, "model", model_kwargs={"entity_initializer": torch.nn.init.uniform_}, progress=False)
    assert train(PEOPLE, "model", epochs=1, rerank=False, progress=False).extras["report"]["epochs"] == 2


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[: len(data) // 2],
        lambda data: data[: len(data) // 2] + bytes(64) + data[len(data) // 2 + 64 :],
        lambda data: data.replace(b"[0.", b"[1.", 1),
    ],
    ids=["truncated", "zeroed weights", "changed history"],
)
def test_a_damaged_checkpoint_is_rejected(damage, monkeypatch):
    interrupt_training(monkeypatch, is_second_epoch)
    run_command(TRAIN_COMMAND, exit_code=1)
    path = Path("model", CHECKPOINT)
    path.write_bytes(damage(path.read_bytes()))
    assert f"{CHECKPOINT} is damaged" in run_command(TRAIN_COMMAND, exit_code=1).stderr


@settings(max_examples=3, derandomize=True, deadline=None)
@given(st.integers(0, 2**32 - 1))
def test_the_result_does_not_depend_on_row_order_or_container(random_state):
    rows = PEOPLE.sample(frac=1, random_state=random_state).to_numpy().tolist()
    assert train(rows, epochs=1, **OPTIONS).extras == train(PEOPLE, epochs=1, **OPTIONS).extras


@pytest.mark.parametrize("name", ["TransL", "TransA", "TransE"])
def test_the_named_model_is_what_runs(name):
    trained = train(PEOPLE, "model", model=name.lower(), epochs=1, **OPTIONS)
    assert trained.extras["report"]["model"] == name
    assert run_command("predict model --head 001 --relation knows").stdout
    assert isinstance(trained.model.loss, AdaptiveMarginLoss) == (name == "TransA")


@pytest.mark.parametrize(
    ("model", "option"),
    [
        ("TransA", "--set model.mu=0.9"),
        ("TransA", "--set min_margin=2"),
        ("TransL", "--set model.power_norm=true"),
        ("TransL", "--set loss=marginranking"),
        ("TransL", "--set regularizer=lp"),
        ("TransL", "--set optimizer=adamw"),
        ("TransL", "--set optimizer.weight_decay=.1"),
        ("TransL", "--set training.batch_size=64"),
        ("TransL", "--set training_loop.temperature=0.5"),
        ("TransL", "--set training_loop=slcwa"),
        ("TransL", "--seed 1"),
    ],
)
def test_an_option_changes_the_weights(model, option):
    command = f"{TRAIN_COMMAND} --model {model} --dimension 8 --epochs 1"
    if model == "TransA":  # from its default initial values, every hinge of the first epoch is active
        command += " --set entity_initializer=normal --set relation_initializer=normal_norm --set max_margin=4"
    run_command(command)
    default_weights = get_entity_weights(load("model"))
    run_command(f"{command} {option}")
    assert not torch.equal(get_entity_weights(load("model")), default_weights)


def test_options_override_a_shipped_config():
    run_command(f"{TRAIN_COMMAND} --config transl-wn11 --dimension 8 --epochs 2")
    trained = load("model")
    assert get_entity_weights(trained).shape[1] == 8
    assert trained.classifier.contrast is not None


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--model TransLL", "Did you mean 'TransL'"),
        ("--model TransR", "cannot be saved"),
        ("--model TransA --config transl-wn11", "The config is for TransL"),
        ("--set model.dimension=4", "Unknown argument of TransL 'dimension'"),
        ("--set model.embedding_dim=many", "embedding_dim"),
        ("--set modle.dropout=0.1", "Did you mean 'model_kwargs'"),
        ("--set loss=nothing", "Unknown loss"),
        ("--set loss.margin=2", "Unknown argument of CrossEntropyLoss"),
        ("--set training.batch=2", "'batch_size'"),
        ("--set training.batch_size=0", "above 0"),
        ("--model ERMLPE --set training.batch_size=1", "batch_size must be at least 2"),
        ("--set negative_sampler=bernoulli", "takes no negative_sampler"),
        ("--set lr_scheduler.gamma=0.5", "no effect without"),
        ("--set evaluator.filtered=false", "no effect"),
        ("--set dataset.size=1", "'size'"),
        ("--set optimizer.lr=0.1 --learning-rate 0.2", "Give one of the two"),
        ("--learning-rate 0", "above 0"),
        ("--learning-rate 1e30 --set power_norm=true", "diverged"),
    ],
)
def test_an_invalid_option_gets_one_line(option, message):
    assert message in run_command(f"{TRAIN_COMMAND} {option}", exit_code=1).stderr.splitlines()[-1]


def test_a_directory_with_other_files_is_rejected_before_training(monkeypatch):
    monkeypatch.setattr("pykeen_group.training.trainer.build_model", lambda *args: pytest.fail("It trained."))
    assert "holds other files" in run_command("train people.tsv --save .", exit_code=1).stderr


def test_train_repeats_the_split_and_hyperparameters_of_tune():
    run_command("tune people.tsv --trials 1 --epochs 1 --held-out 0.05 --seed 3 --config best.json --save tuned")
    run_command(f"{TRAIN_COMMAND} --config best.json")
    trained = load("model")
    tuned = load("tuned")
    assert torch.equal(trained.triples_factory.mapped_triples, tuned.triples_factory.mapped_triples)
    assert torch.equal(get_entity_weights(trained), get_entity_weights(tuned))
    assert (
        trained.extras["report"]["epochs"]
        == json.loads(Path("best.json").read_text())["pipeline"]["training_kwargs"]["num_epochs"]
    )
    assert torch.equal(trained.held_out, tuned.held_out)
    assert "probability" in tuned.classify(PEOPLE[:2])


def test_held_out_0_trains_on_every_triple():
    assert "all 480 triples" in run_command(f"{TRAIN_COMMAND} --held-out 0 --epochs 3").stdout
    trained = load("model")
    assert trained.triples_factory.num_triples == len(PEOPLE)
    assert trained.classify([("001", "speaks", "language 2")])["probability"].notna().all()


def test_held_out_0_takes_a_graph_that_cannot_be_split():
    Path("people.tsv").write_text("a\tlikes\tb\nb\tlikes\tc\n")
    assert "no metrics" in run_command(f"{TRAIN_COMMAND} --held-out 0 --epochs 2").stdout
    assert load("model").predict(head="a", relation="likes")["tail"].tolist() == ["c"]
