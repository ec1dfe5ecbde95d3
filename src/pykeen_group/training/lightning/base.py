"""The base class of the Lightning modules: sharding, resuming and validation."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from class_resolver import HintOrType, OptionalKwargs
from class_resolver.contrib.torch import lr_scheduler_resolver, optimizer_resolver
from pykeen.contrib.lightning import LitModule
from pykeen.evaluation import Evaluator, evaluator_resolver
from pykeen.training import NonFiniteLossError
from pykeen.triples import CoreTriplesFactory
from pykeen.utils import get_batchnorm_modules
from pytorch_lightning.strategies import DDPStrategy, SingleDeviceStrategy
from torch import Tensor, nn
from torch.optim.lr_scheduler import LRScheduler, ReduceLROnPlateau
from torch.utils.data import DataLoader

from ..._compat import exclude_from_ddp
from ...datasets import GroupDataset
from ...errors import InputError
from ...evaluation import GroupEvaluator, IndexedEvaluator
from ...evaluation.vocabulary import find_vocabulary, map_to_model_ids
from ...models.arguments import validate_count
from ...models.protocols import SelfFittingModel
from ...nn.embedding import protect_pretrained_tensors
from ..optimizers import has_sparse_gradients, prepare_optimizer
from ..options import PYKEEN_BATCH_SIZE
from .replicas import average_gradients, copy_from_first_rank, list_constant_buffers, validate_same_graph
from .shards import BatchSource, BatchSpecSampler, Shard, ShardDataset, collate_identity


class ShardedLitModule(LitModule):
    """A PyKEEN Lightning module whose ranks shard each batch, and together take the step of a single process.

    It logs ``train_loss`` for each epoch, and ``val_<metric>`` for each validation.

    :param batch_size: The size of a batch, over all ranks together.
    :param lr_scheduler: Steps after each epoch. ``ReduceLROnPlateau`` follows ``train_loss``.
    :param evaluator: Ranks the validation triples. By default ``group`` for a ``GroupDataset``, else ``indexed``.
    :param metrics: The names of the evaluator's metrics to log.
    :param num_workers: The number of processes that build batches on the CPU, for each rank.
    :param kwargs: As for PyKEEN's ``LitModule``: ``dataset``, ``model``, ``optimizer``, ``learning_rate`` and so on.
    """

    def __init__(
        self,
        *,
        batch_size: int | None = None,
        lr_scheduler: HintOrType[LRScheduler] = None,
        lr_scheduler_kwargs: OptionalKwargs = None,
        evaluator: HintOrType[Evaluator] = None,
        evaluator_kwargs: OptionalKwargs = None,
        metrics: str | Sequence[str] = ("mrr", "hits@10"),
        num_workers: int = 0,
        **kwargs: Any,
    ) -> None:
        if batch_size is not None:
            validate_count("batch_size", batch_size)
        if "lr" in (kwargs.get("optimizer_kwargs") or {}):
            raise InputError("Under Lightning, pass learning_rate instead of 'lr' in optimizer_kwargs.")
        super().__init__(**kwargs)
        self.batch_size = batch_size or self._get_default_batch_size()
        self.lr_scheduler = lr_scheduler
        self.lr_scheduler_kwargs = lr_scheduler_kwargs
        self.num_workers = num_workers
        protect_pretrained_tensors(self.model)
        if evaluator is None and isinstance(self.dataset, GroupDataset):
            evaluator = GroupEvaluator
            evaluator_kwargs = {"dataset": self.dataset, **(evaluator_kwargs or {})}
        self.evaluator = evaluator_resolver.make(evaluator or IndexedEvaluator, evaluator_kwargs)
        self.metrics = [metrics] if isinstance(metrics, str) else list(metrics)
        #: Seeds the batches and the dropout of every epoch. It is derived from the model's ``random_seed``.
        self.seed = int(torch.randint(2**62, ()))
        # A sparse model's parameters are excluded from DDP, which rejects a module without any.
        self.dummy_parameter = nn.Parameter(torch.zeros(())) if has_sparse_gradients(self.model) else None

    @property
    def triples_factory(self) -> CoreTriplesFactory:
        """The training graph. With it, :func:`pykeen_group.save` takes the module as it is."""
        return self.dataset.training

    def _get_default_batch_size(self) -> int:
        return PYKEEN_BATCH_SIZE

    @abstractmethod
    def _create_batch_source(self, triples_factory: CoreTriplesFactory, drop_single: bool) -> BatchSource:
        """Return the batches that ``_step`` takes, without those of a single row if ``drop_single``."""

    # Starting and resuming

    def setup(self, stage: str) -> None:
        """Validate the graph, broadcast the seed, and exclude the graph's buffers from DDP's broadcast at each step."""
        strategy = self.trainer.strategy
        if not isinstance(strategy, DDPStrategy | SingleDeviceStrategy):
            raise InputError(f"Every rank needs the whole model: use strategy='ddp', not {type(strategy).__name__}.")
        validate_same_graph(self.triples_factory, strategy)
        self.seed = strategy.broadcast(self.seed)
        ignored = list_constant_buffers(self)
        if self.dummy_parameter is not None:
            ignored += [name for name, _ in self.model.named_parameters("model", remove_duplicate=False)]
        exclude_from_ddp(self, ignored)

    def on_fit_start(self) -> None:
        """Broadcast the model of rank 0, after any checkpoint has been loaded."""
        if isinstance(self.model, SelfFittingModel) and self.trainer.is_global_zero and not self.trainer.ckpt_path:
            self.model.fit()
        if self.trainer.world_size > 1:
            copy_from_first_rank(self.model)
        self.train()

    def on_fit_end(self) -> None:
        """Switch to evaluation mode."""
        self.eval()

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:  # noqa: D102
        checkpoint["epoch_seed"] = self.seed

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:  # noqa: D102
        self.seed = checkpoint.get("epoch_seed", self.seed)

    def configure_optimizers(self) -> Any:  # noqa: D102
        optimizer = optimizer_resolver.make(
            self.optimizer, self.optimizer_kwargs, params=self.model.get_grad_params(), lr=self.learning_rate
        )
        prepare_optimizer(optimizer, self.model)
        if self.lr_scheduler is None:
            return {"optimizer": optimizer}
        scheduler = lr_scheduler_resolver.make(self.lr_scheduler, self.lr_scheduler_kwargs, optimizer=optimizer)
        monitor = "train_loss" if isinstance(scheduler, ReduceLROnPlateau) else None
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": scheduler, "monitor": monitor}}

    # Training

    def _dataloader(self, triples_factory: CoreTriplesFactory, shuffle: bool = False) -> DataLoader[Shard]:
        source = self._create_batch_source(triples_factory, drop_single=bool(get_batchnorm_modules(self.model)))
        return DataLoader(
            ShardDataset(source, self.global_rank, self.trainer.world_size),
            sampler=BatchSpecSampler(source, self.seed, start=self._count_completed_batches(len(source))),
            batch_size=None,
            collate_fn=collate_identity,
            num_workers=self.num_workers if source.is_cpu else 0,
            pin_memory=source.is_cpu and self.device.type == "cuda",
            generator=torch.Generator(),  # otherwise starting the loader would advance dropout's generator
        )

    def _count_completed_batches(self, batches_per_epoch: int) -> int:
        """Read the progress of a checkpoint. ``current_epoch`` lags behind until the resumed run has started."""
        epochs: Any = self.trainer.fit_loop.epoch_progress.current
        batches: Any = self.trainer.fit_loop.epoch_loop.batch_progress.current
        return epochs.processed * batches_per_epoch + (batches.processed if epochs.started > epochs.processed else 0)

    def on_train_batch_start(self, batch: Shard, batch_idx: int) -> None:
        """Start an epoch. Lightning's own hook for that is skipped after some resumes."""
        if batch_idx == 0:
            self.model.train()  # invalidates TransA's cached margins, on all ranks at the same step
            seeds = np.random.SeedSequence([self.seed, self.current_epoch], spawn_key=[self.global_rank])
            torch.manual_seed(int(seeds.generate_state(1)[0]))  # each rank needs its own dropout masks

    def training_step(self, batch: Shard, batch_idx: int) -> Tensor:
        """Return the loss of this rank's shard, weighted so that the mean over the ranks is the batch's loss."""
        weight = batch.fraction if self.loss.reduction == "mean" else float(batch.fraction > 0)
        loss = self._step(batch.batch, prefix="share") * (weight * self.trainer.world_size)
        self.log("train_loss", loss, on_step=False, on_epoch=True, prog_bar=True, sync_dist=True, batch_size=1)
        return loss if self.dummy_parameter is None else loss + 0 * self.dummy_parameter

    def on_before_zero_grad(self, optimizer: torch.optim.Optimizer) -> None:
        """Do nothing. PyKEEN applies the constraints here, which is after the next forward pass has read the rows."""

    def on_after_backward(self) -> None:  # noqa: D102
        self.model.post_forward_pass()
        if self.dummy_parameter is not None and self.trainer.world_size > 1:
            average_gradients(self.model)

    def optimizer_step(self, *args: Any, **kwargs: Any) -> None:
        """Step, and apply the model's constraints."""
        super().optimizer_step(*args, **kwargs)
        self.model.post_parameter_update()

    def on_train_epoch_end(self) -> None:
        """Stop all ranks if the loss is not finite, before a checkpoint is written."""
        loss = self.trainer.callback_metrics.get("train_loss")
        if loss is not None and not loss.isfinite():
            raise NonFiniteLossError(f"The loss of epoch {self.current_epoch} is {loss}. Try a lower learning rate.")

    # Validation

    def val_dataloader(self) -> Any:
        """Return a single step, since the evaluator makes its own batches."""
        validation = self.dataset.validation
        return range(1) if validation is not None and validation.num_triples else []

    def validation_step(self, *args: Any, **kwargs: Any) -> None:
        """Rank all validation triples, on every rank: most metrics cannot be averaged over shards."""
        assert self.dataset.validation is not None
        vocabulary = find_vocabulary(self.model, self.triples_factory)
        results = self.evaluator.evaluate(
            self.model,
            map_to_model_ids(self.dataset.validation, self.model, vocabulary),
            additional_filter_triples=[self.triples_factory.mapped_triples],
            use_tqdm=False,
        )
        values = {f"val_{name}": float(results.get_metric(name)) for name in self.metrics}
        self.log_dict(values, prog_bar=True, sync_dist=True, batch_size=1)
