"""The Lightning modules in a single process."""

import pytest
import torch
from pykeen.contrib.lightning import lit_module_resolver
from pykeen.evaluation import RankBasedEvaluator
from pykeen.training import NonFiniteLossError
from pytorch_lightning.callbacks import ModelCheckpoint

from pykeen_group import GTransL, SharedNegativesTrainingLoop
from pykeen_group._compat import map_tensors
from pykeen_group.training.lightning.shards import get_shard_rows
from pykeen_group.training.sampling import SharedNegativesSampler
from support.examples import DEVICES, build_tiny_dataset
from support.lightning_cases import CONVE, EXACT, LCWA, SHARED, SLCWA, copy_weights, define_case, fit
from support.programs import run_interpreter

pytestmark = pytest.mark.filterwarnings("ignore:::pytorch_lightning")


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", ["TransA", "TransA, refreshed", "GTransA, sparse", "TransL", "TransE"])
def test_lightning_takes_the_steps_of_the_loop(name, device, monkeypatch):
    """The loop runs on the CPU, so this covers margins, constraints, W's rate and the schedule on either device."""
    module, twin = EXACT[name](), EXACT[name]()
    result = fit(module, accelerator=device)

    sampler = module.trainer.train_dataloader.sampler
    epochs = []
    for epoch in range(2):
        sampler.set_epoch(epoch)
        epochs.append(map_tensors(torch.Tensor.cpu, list(sampler)))
    monkeypatch.setattr(SharedNegativesSampler, "__iter__", lambda _: iter(epochs.pop(0)))
    loop = SharedNegativesTrainingLoop(
        model=twin.model,
        triples_factory=twin.triples_factory,
        optimizer="sgd",
        optimizer_kwargs={"lr": twin.learning_rate},
        lr_scheduler=twin.lr_scheduler,
        lr_scheduler_kwargs=twin.lr_scheduler_kwargs,
    )
    monkeypatch.setattr(twin.model, "reset_parameters_", lambda: None)
    losses = loop.train(twin.triples_factory, num_epochs=2, batch_size=twin.batch_size, use_tqdm=False)

    torch.testing.assert_close(result["weights"], copy_weights(twin), rtol=1e-3, atol=1e-5)
    assert result["losses"] == pytest.approx(losses, rel=1e-4)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("module", [SHARED, SLCWA, LCWA])
def test_each_module_learns_with_adam(module, device):
    result = fit(define_case(module, "TransA", optimizer=None)(), accelerator=device, max_epochs=3)
    assert result["losses"][-1] < result["losses"][0]
    lengths = result["weights"]["entity_representations.0._embeddings.weight"].norm(dim=1)
    torch.testing.assert_close(lengths, torch.ones_like(lengths))


def test_gtransl_fits_itself():
    expected = GTransL(triples_factory=build_tiny_dataset().training, num_steps=10, random_seed=0).fit()
    torch.testing.assert_close(fit(EXACT["GTransL"](), max_epochs=1)["weights"], expected.state_dict())


def test_validation_gives_pykeens_filtered_metrics():
    module = SHARED(dataset="nations", model="TransA", metrics=["mrr", "hits@1"])
    result = fit(module, max_epochs=1, num_sanity_val_steps=2)
    expected = RankBasedEvaluator().evaluate(
        module.model,
        module.dataset.validation.mapped_triples,
        additional_filter_triples=module.dataset.training.mapped_triples,
        batch_size=256,
    )
    assert result["metrics"] == pytest.approx({f"val_{name}": expected.get_metric(name) for name in module.metrics})


@pytest.mark.parametrize("num_workers", [0, 1])
@pytest.mark.parametrize(
    "when", [{"save_on_train_epoch_end": True}, {"save_on_train_epoch_end": False}, {"every_n_train_steps": 1}]
)
def test_a_resumed_run_ends_as_an_uninterrupted_one(tmp_path, when, num_workers):
    whole = fit(CONVE(), ModelCheckpoint(tmp_path, "{step}", save_top_k=-1, **when))
    checkpoint = tmp_path / f"step={len(whole['rows'][0])}.ckpt"
    resumed = fit(CONVE(seed=5, num_workers=num_workers), ckpt_path=checkpoint)
    assert resumed["rows"] == {1: whole["rows"][1]}
    torch.testing.assert_close(resumed["weights"], whole["weights"], rtol=0, atol=0)


@pytest.mark.parametrize("num_workers", [0, 1])
def test_a_run_resumes_within_an_epoch(tmp_path, num_workers):
    whole = fit(EXACT["TransL"](), ModelCheckpoint(tmp_path, "{step}", save_top_k=-1, every_n_train_steps=2))
    resumed = fit(EXACT["TransL"](seed=5, num_workers=num_workers), ckpt_path=tmp_path / "step=2.ckpt")
    assert resumed["rows"] == {0: whole["rows"][0][2:], 1: whole["rows"][1]}
    torch.testing.assert_close(resumed["weights"], whole["weights"], rtol=0, atol=0)


def test_a_plateau_lowers_the_rate():
    schedule = {"lr_scheduler": "ReduceLROnPlateau", "lr_scheduler_kwargs": {"patience": 0, "threshold": 0.9}}
    module = EXACT["TransE"](**schedule)
    fit(module)
    assert module.trainer.optimizers[0].param_groups[0]["lr"] == pytest.approx(module.learning_rate / 10)


@pytest.mark.parametrize("world_size", [1, 2, 3, 8])
def test_shards_cover_a_batch_once_and_none_is_empty(world_size):
    for size in range(1, 40):
        shards = [get_shard_rows(size, rank, world_size) for rank in range(world_size)]
        rows = list(range(size))
        assert [row for part, fraction in shards if fraction for row in rows[part]] == rows
        assert all(len(rows[part]) >= min(size, 2) for part, _ in shards)
        assert all(fraction in (0, len(rows[part]) / size) for part, fraction in shards)


def test_the_modules_are_registered_by_name():
    names = "sharednegatives", "shardedslcwa", "shardedlcwa"
    assert [lit_module_resolver.lookup(name) for name in names] == [SHARED, SLCWA, LCWA]


@pytest.mark.parametrize(
    ("kwargs", "message"),
    [
        ({"batch_size": 0}, "batch_size must"),
        ({"num_negatives": 0}, "num_negatives must"),
        ({"optimizer_kwargs": {"lr": 0.1}}, "pass learning_rate"),
        ({"optimizer": "adam"}, "Adam takes no sparse gradients"),
    ],
)
def test_bad_options_are_rejected(kwargs, message):
    with pytest.raises(ValueError, match=message):
        fit(EXACT["GTransA, sparse"](**kwargs))


def test_half_precision_is_rejected():
    with pytest.raises(ValueError, match="Use precision=32"):
        fit(EXACT["TransA"](), precision="bf16-mixed")


def test_a_diverged_run_stops():
    with pytest.raises(NonFiniteLossError, match="lower learning rate"):
        fit(EXACT["TransL"](learning_rate=1e30), limit_val_batches=0)


def test_lightning_is_optional():
    code = """
import sys
import pykeen_group.training, pykeen_group.workflows
assert "pytorch_lightning" not in sys.modules
sys.modules["pytorch_lightning"] = None
try:
    import pykeen_group.training.lightning
except ModuleNotFoundError as error:
    print(error)
"""
    assert 'pip install ".[lightning]"' in run_interpreter(code)


def test_adamw_is_adam_with_decoupled_weight_decay():
    adamw, adam = (
        fit(EXACT["TransA"](optimizer=name, optimizer_kwargs={"weight_decay": 0.5, **kwargs}), limit_val_batches=0)
        for name, kwargs in [("adamw", {}), ("adam", {"decoupled_weight_decay": True})]
    )
    torch.testing.assert_close(adamw["weights"], adam["weights"])
