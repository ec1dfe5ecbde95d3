"""The shared-negatives step as a PyKEEN training loop."""

import hashlib
import logging
from collections.abc import Iterable
from typing import Any

import numpy as np
from pykeen.models import Model
from pykeen.training import NonFiniteLossError, TrainingLoop
from pykeen.training.callbacks import MultiTrainingCallback, OptimizerTrainingCallback
from pykeen.triples import CoreTriplesFactory
from torch import Tensor
from torch.utils.data import DataLoader

from ..errors import InputError
from ..models.arguments import validate_flags
from ..nn.embedding import protect_pretrained_tensors
from ..nn.precision import disable_autocast
from ..nn.products import warm_up_allocator
from .batches import SharedBatch
from .loader import shared_negatives_loader
from .optimizers import make_optimizer_rebuildable, prepare_optimizer, scale_connection_update
from .options import (
    CONNECTION_RATE,
    NUM_NEGATIVES,
    PYKEEN_BATCH_SIZE,
    SAME_KIND_SHARE,
    compute_batch_size,
    validate_options,
)
from .sampling import Sample
from .step import shared_negatives_loss

logger = logging.getLogger(__name__)


class SharedNegativesTrainingLoop(TrainingLoop[SharedBatch]):
    """Score each batch against one shared sample of candidates, by matrix product.

    Both heads and tails are predicted; with inverse triples, as the tails of either direction. A candidate that forms
    a training triple is masked. An option that would have no effect on the model or the graph is rejected.

    :param num_negatives: The number of candidates for each side.
    :param temperature: Divides the scores before a cross-entropy loss. By default it is the one that suits the scale
        of this package's model, or 1 for any other.
    :param same_kind_share: The fraction of the candidates that have the target's entity type, if the factory or the
        model defines types. With 1, the negatives of a group are all groups, and 0 ignores types.
    :param connection_rate: The learning rate of TransL's W, as a multiple of the optimiser's.
    :param choose_batch_size: Whether to replace PyKEEN's default batch size, 256, by one that suits the graph.
    """

    hpo_default = {  # noqa: RUF012
        "num_epochs": {"type": int, "low": 10, "high": 50, "q": 10},
        "batch_size": {"type": int, "low": 9, "high": 13, "scale": "power_two"},
    }

    def __init__(
        self,
        *,
        model: Model,
        triples_factory: CoreTriplesFactory,
        num_negatives: int = NUM_NEGATIVES,
        temperature: float | None = None,
        same_kind_share: float = SAME_KIND_SHARE,
        connection_rate: float = CONNECTION_RATE,
        choose_batch_size: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(model=model, triples_factory=triples_factory, **kwargs)
        validate_flags(choose_batch_size=choose_batch_size)
        validate_options(
            model,
            triples_factory,
            num_negatives=num_negatives,
            temperature=temperature,
            same_kind_share=same_kind_share,
            connection_rate=connection_rate,
        )
        if self.loss_weighter is not None:
            raise InputError("The shared-negatives loop takes no loss_weighter. Use the 'slcwa' or 'lcwa' loop.")
        self.num_negatives = num_negatives
        self.temperature = temperature
        self.same_kind_share = same_kind_share
        self.connection_rate = connection_rate
        self.choose_batch_size = choose_batch_size
        self.automatic_memory_optimization = False  # its probes would override sub_batch_size, and cost a step each
        protect_pretrained_tensors(model)
        make_optimizer_rebuildable(self.optimizer)
        prepare_optimizer(self.optimizer, model)
        self._initial_optimizer_repr = str(self.optimizer)
        self._collator: Any = None

    @property
    def checksum(self) -> str:
        """Identify the model and the optimiser. PyKEEN's includes the current learning rate, which breaks resuming."""
        return hashlib.sha256(f"{self.model}{self._initial_optimizer_repr}".encode()).hexdigest()

    def _train(self, triples_factory: CoreTriplesFactory, batch_size: int | None = None, **kwargs: Any) -> Any:  # type: ignore[override]
        if kwargs.get("slice_size") is not None:
            raise InputError("The shared-negatives loop takes no slice_size. Lower sub_batch_size or num_negatives.")
        if self.choose_batch_size and batch_size in (None, PYKEEN_BATCH_SIZE):
            batch_size = compute_batch_size(self.model, triples_factory)
            logger.info("Chose batch_size=%d for this graph and model (choose_batch_size=True).", batch_size)
        self._collator = None
        return super()._train(triples_factory=triples_factory, batch_size=batch_size, **kwargs)

    def _create_training_data_loader(
        self,
        triples_factory: CoreTriplesFactory,
        *,
        sampler: str | None,
        batch_size: int,
        drop_last: bool,
        **kwargs: Any,
    ) -> DataLoader[SharedBatch]:
        if sampler is not None:
            raise InputError(f"The shared-negatives loop samples its own batches, so it takes no sampler={sampler!r}.")
        loader = shared_negatives_loader(
            self.model,
            triples_factory,
            batch_size=batch_size,
            num_negatives=self.num_negatives,
            same_kind_share=self.same_kind_share,
            drop_single=drop_last,
            num_workers=kwargs.get("num_workers", 0),
        )
        if self._collator is None:  # a callback may request a second loader, for other triples
            self._collator = loader.collate_fn
        return loader

    def _train_epoch(
        self,
        batches: Iterable[SharedBatch],
        callbacks: MultiTrainingCallback,
        sub_batch_size: int | None,
        label_smoothing: float,
        slice_size: int | None,
        epoch: int,
        only_size_probing: bool,
        backward: bool = True,
    ) -> float:
        """Run PyKEEN's epoch, without its device sync at each step and its garbage collection."""
        warm_up_allocator()
        self._register_clipping_callbacks(callbacks)
        losses = []
        for batch in batches:
            callbacks.pre_batch()
            size = self._get_batch_size(batch)
            total = 0.0
            for start in range(0, size, sub_batch_size or size):
                stop = min(start + (sub_batch_size or size), size)
                loss = self._process_batch(batch, start, stop, label_smoothing)
                if self.loss.reduction == "mean":
                    loss = loss * ((stop - start) / size)
                if backward:
                    with disable_autocast(loss.device):
                        loss.backward()
                self.model.post_forward_pass()
                value: Any = loss.item() if loss.is_cpu else loss.detach()
                total += value
                callbacks.on_batch(epoch=epoch, batch=batch, batch_loss=value)
            callbacks.pre_step()
            with scale_connection_update(self.model, self.connection_rate):
                callbacks.post_batch(epoch=epoch, batch=batch)  # runs the optimiser's step
            losses.append(total)
        self.optimizer.zero_grad()
        mean_loss = float(sum(losses) / len(losses))
        if not np.isfinite(mean_loss):
            raise NonFiniteLossError(f"The loss of epoch {epoch} is {mean_loss}. Try a lower learning rate.")
        return mean_loss

    def _register_clipping_callbacks(self, callbacks: MultiTrainingCallback) -> None:
        """Attach the callbacks of the ``gradient_clipping_*`` arguments, which PyKEEN 1.11.1 leaves without a loop."""
        for callback in callbacks.callbacks:
            if isinstance(callback, OptimizerTrainingCallback):
                for clipping_callback in callback.pre_step_callbacks:
                    clipping_callback.register_training_loop(self)

    @staticmethod
    def _get_batch_size(batch: SharedBatch) -> int:
        return len(batch.triples)

    def _process_batch(
        self, batch: SharedBatch, start: int, stop: int, label_smoothing: float = 0.0, slice_size: int | None = None
    ) -> Tensor:
        if stop - start < len(batch.triples):
            (batch,) = self._collator([Sample(batch.triples[start:stop], batch.candidates)])
        return shared_negatives_loss(
            self.model,
            batch,
            temperature=self.temperature,
            label_smoothing=label_smoothing,
            mode=self.mode,
        )

    def _slice_size_search(self, **kwargs: Any) -> int:
        raise MemoryError("A batch does not fit in memory. Lower sub_batch_size or num_negatives.")
