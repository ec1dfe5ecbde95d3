"""Runs that are compared between one process and two. As a script, it is one of the two."""

import gc
import logging
import os
from pathlib import Path

import torch
from pykeen.datasets import EagerDataset
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.callbacks import EarlyStopping, ModelCheckpoint

import pykeen_group
from pykeen_group.training.lightning import ShardedLCWALitModule, ShardedSLCWALitModule, SharedNegativesLitModule
from support.examples import EXTENDED, build_tiny_dataset
from support.reference import build_random_factory

SHARED, SLCWA, LCWA = SharedNegativesLitModule, ShardedSLCWALitModule, ShardedLCWALitModule
SOFTMAX, SUMMED = {"loss": "crossentropy"}, {"loss_kwargs": {"reduction": "sum"}}
SCHEDULE = {"lr_scheduler": "exponential", "lr_scheduler_kwargs": {"gamma": 0.5}}


def define_case(module, model, model_kwargs=None, inverse=False, **kwargs):
    """Return a function that builds a module. It uses SGD, since Adam would normalise away a wrong gradient scale."""

    def build_module(seed=0, **overrides):
        sizes = {"GTransL": {"num_steps": 10}, "CommonNeighbors": {}}.get(model, {"embedding_dim": 8})
        defaults = {
            "dataset": build_tiny_dataset(inverse),
            "optimizer": "sgd",
            "learning_rate": 0.05,
            "batch_size": 101,
        }
        if module is SHARED:
            defaults["num_negatives"] = 16
        if model == "TransL":
            sizes["dropout"] = 0  # its masks would differ between processes
        if model in (
            "TransA",
            "GTransA",
        ):  # the default initial distances are near 0, where rounding errors are largest
            sizes |= {"entity_initializer": "xavier_uniform", "relation_initializer": "xavier_uniform_norm"}
        arguments = {**sizes, "random_seed": seed, **(model_kwargs or {})}
        return module(model=model, model_kwargs=arguments, **defaults | kwargs | overrides)

    return build_module


def wrap_in_dataset(factory):
    return EagerDataset(factory, factory)


#: Two processes give the weights of one, up to rounding.
EXACT = {
    "TransL, own loss": define_case(SHARED, "TransL", inverse=True, learning_rate=0.001),
    "TransL, extended": define_case(SHARED, "TransL", SOFTMAX | EXTENDED, inverse=True, learning_rate=0.001),
    "TransA": define_case(SHARED, "TransA", {"min_margin": 0.0}, **SCHEDULE),
    "TransA, refreshed": define_case(SHARED, "TransA", {"min_margin": 0.0, "margin_refresh_steps": 2}),
    "GTransA": define_case(SHARED, "GTransA", SOFTMAX, inverse=True),
    "GTransA, sparse": define_case(SHARED, "GTransA", {"sparse": True}),
    "TransL": define_case(SHARED, "TransL", SOFTMAX, inverse=True, learning_rate=0.001),
    "TransL, sparse": define_case(SHARED, "TransL", {**SOFTMAX, "sparse": True}, learning_rate=0.001),
    # Most of these batches are too small to shard.
    "TransL, summed": define_case(
        SHARED,
        "TransL",
        {"loss": "distancemargin", **SUMMED},
        dataset=wrap_in_dataset(build_random_factory(0, links=6)),
        batch_size=4,
        learning_rate=0.001,
    ),
    "TransE": define_case(SHARED, "TransE"),
    "DistMult, regularised": define_case(SLCWA, "DistMult"),
    "TransA, sLCWA": define_case(SLCWA, "TransA", negative_sampler_kwargs={"num_negs_per_pos": 3}),
    "TransL, sLCWA": define_case(SLCWA, "TransL", learning_rate=0.001),
    "GTransA, LCWA": define_case(LCWA, "GTransA", SOFTMAX),
    "GTransL": define_case(SHARED, "GTransL"),
    "CommonNeighbors": define_case(SLCWA, "CommonNeighbors"),
}
#: Dropout and batch normalisation make it differ from a single process.
CONVE = define_case(
    LCWA, "ConvE", {"embedding_dim": 16, "output_channels": 2}, inverse=True, optimizer="adam", **SCHEDULE
)


class Recorder(Callback):
    """Keeps what a rank has seen, by epoch."""

    def __init__(self):
        self.rows, self.margins, self.losses, self.sent_buffers = {}, [], [], None

    def on_train_start(self, trainer, module):
        self.start = copy_weights(module)
        self.sent_buffers = list(getattr(trainer.strategy.model, "named_module_buffers", []))

    def on_train_batch_start(self, trainer, module, shard, index):
        batch = shard.batch
        rows = batch.get("positives", batch.get("pairs")) if isinstance(batch, dict) else batch.triples
        self.rows.setdefault(trainer.current_epoch, []).append(rows.tolist() if shard.fraction else [])

    def on_before_backward(self, trainer, module, loss):
        if margins := getattr(module.model, "_training_margins", None):
            self.margins.append(margins.values.cpu())

    def on_train_epoch_end(self, trainer, module):
        if trainer.current_epoch in self.rows:  # a resumed run may first close an epoch that has no batch left
            self.losses.append(float(trainer.callback_metrics["train_loss"]))


def copy_weights(module):
    return {name: tensor.cpu().clone() for name, tensor in module.model.state_dict().items()}


def fit(module, *callbacks, ckpt_path=None, **kwargs):
    """Train quietly, and return what there is to compare."""
    recorder = Recorder()
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False, "num_sanity_val_steps": 0}
    saves = any(isinstance(callback, ModelCheckpoint) for callback in callbacks)
    defaults = {"accelerator": "cpu", "devices": 1, "max_epochs": 2, "enable_checkpointing": saves, **quiet}
    trainer = Trainer(callbacks=[recorder, *callbacks], **defaults | kwargs)
    trainer.fit(module, ckpt_path=ckpt_path)
    metrics = {name: float(value) for name, value in trainer.callback_metrics.items() if name.startswith("val_")}
    seen = {name: getattr(recorder, name) for name in ("start", "rows", "margins", "losses", "sent_buffers")}
    return {"weights": copy_weights(module), "metrics": metrics, **seen}


def run_rank(directory, rank):
    ddp = {"strategy": "ddp", "devices": 2}
    # Rank 1 has a seed of its own, as when the user sets none.
    results = {name: fit(build(seed=rank), **ddp) for name, build in EXACT.items()}
    results["accumulated"] = fit(EXACT["GTransA, sparse"](), accumulate_grad_batches=2, **ddp)

    results["whole"] = fit(CONVE(), ModelCheckpoint(directory, "{epoch}", save_top_k=-1), max_epochs=3, **ddp)
    results["resumed"] = fit(CONVE(seed=5), ckpt_path=directory / "epoch=0.ckpt", max_epochs=3, **ddp)

    module = EXACT["GTransA"]()
    stopper = EarlyStopping("val_mrr", mode="max", min_delta=1, patience=1)
    results["stopped"] = fit(module, stopper, max_epochs=9, **ddp)
    if rank == 0:
        pykeen_group.save(module, directory / "model")

    try:
        fit(SHARED(dataset=wrap_in_dataset(build_random_factory(rank))), **ddp)
    except ValueError as error:
        results["different graphs"] = str(error)
    torch.save(results, directory / f"{rank}.pt")


def main():
    gc.freeze()
    logging.disable(logging.WARNING)
    run_rank(Path.cwd(), int(os.environ["LOCAL_RANK"]))
