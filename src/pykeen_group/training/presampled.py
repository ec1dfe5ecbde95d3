"""PyKEEN's sLCWA training loop, with less overhead for each of many small batches."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

import torch
from pykeen.regularizers import Regularizer
from pykeen.training import SLCWATrainingLoop
from pykeen.triples import CoreTriplesFactory
from pykeen.triples.instances import BatchedSLCWAInstances, SLCWABatch
from pykeen.utils import get_batchnorm_modules
from torch import Tensor

from .._compat import count_entities
from ..errors import InputError
from ..models.arguments import validate_flags
from ..models.protocols import EdgeMaskingModel
from ..nn.losses import AdaptiveMarginLoss
from ..nn.products import warm_up_allocator
from .garbage_collection import freeze_garbage_collector

#: About this many positive and negative triples are sampled at once.
_BLOCK_SIZE = 2**16


class PresampledSLCWATrainingLoop(SLCWATrainingLoop):
    """Train as PyKEEN's sLCWA loop does, with its arguments and negative samplers, but sample many batches at once.

    A batch's positives and negatives are scored in one call, so each table gets one gradient. They are scored
    separately where that would change the result: with a regulariser, batch normalisation or adaptive margins.

    :param mask_positives: Whether TransL masks a positive triple in the local connection of its negatives too. PyKEEN's
        loop does not, so there the edge is present only for negatives, and the model can learn that as a label.
    """

    def __init__(self, *, mask_positives: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        validate_flags(mask_positives=mask_positives)
        self._masking_model = self.model if mask_positives and isinstance(self.model, EdgeMaskingModel) else None
        if self._masking_model is not None and self.loss_weighter is not None:
            raise InputError("With a loss_weighter, the presampled loop needs mask_positives=False.")
        self._score_together = not (
            isinstance(self.loss, AdaptiveMarginLoss)
            or get_batchnorm_modules(self.model)
            or any(isinstance(module, Regularizer) for module in self.model.modules())
        )

    def _create_training_data_loader(
        self, triples_factory: CoreTriplesFactory, *, sampler: Any, batch_size: int, drop_last: bool, **kwargs: Any
    ) -> Any:
        if sampler is not None or kwargs.get("num_workers"):
            raise InputError("The presampled loop takes neither sampler nor num_workers. Use the 'slcwa' loop.")
        loader = super()._create_training_data_loader(
            triples_factory, sampler=None, batch_size=batch_size, drop_last=drop_last, **kwargs
        )
        return _PresampledBatches(cast(BatchedSLCWAInstances, loader.dataset))

    def _train_epoch(self, *args: Any, **kwargs: Any) -> float:
        warm_up_allocator()
        with _flush_subnormal_numbers(), freeze_garbage_collector():
            return super()._train_epoch(*args, **kwargs)

    def _process_batch(
        self, batch: SLCWABatch, start: int, stop: int, label_smoothing: float = 0.0, slice_size: int | None = None
    ) -> Tensor:
        if slice_size is not None or "pos_weights" in batch:
            return super()._process_batch(batch, start, stop, label_smoothing, slice_size)
        positives = batch["positives"][start:stop]
        negatives = batch["negatives"][start:stop]
        sources = positives[:, None].expand_as(negatives)
        if (is_negative := batch.get("masks")) is not None:
            is_negative = is_negative[start:stop]
            negatives, sources = negatives[is_negative], sources[is_negative]
        negative_shape = negatives.shape[:-1]
        negatives, sources = negatives.view(-1, 3), sources.reshape(-1, 3)
        if self._score_together:
            scores = self._score_triples(torch.cat([positives, negatives]), torch.cat([positives, sources]))
            positive_scores, negative_scores = scores.tensor_split([len(positives)])
        else:
            positive_scores = self._score_triples(positives, positives)
            negative_scores = self._score_triples(negatives, sources)
        loss = self.loss.process_slcwa_scores(
            positive_scores=positive_scores,
            negative_scores=negative_scores.view(negative_shape),
            label_smoothing=label_smoothing,
            batch_filter=None if is_negative is None else is_negative.to(self.device),
            num_entities=count_entities(self.model, self.mode),
        )
        return loss if self._score_together else loss + self.model.collect_regularization_term()

    def _score_triples(self, triples: Tensor, sources: Tensor) -> Tensor:
        """Score ``(n, 3)`` triples into shape ``(n, 1)``, given the ``(n, 3)`` positives that they derive from."""
        if self._masking_model is None:
            return self.model.score_hrt(triples.to(self.device), mode=self.mode)
        return self._masking_model.score_masked(triples.to(self.device), sources.to(self.device))


@contextmanager
def _flush_subnormal_numbers() -> Iterator[None]:
    """Flush subnormal numbers to 0 inside the block. They are slow, and Adam's moments decay to them in unused rows."""
    was_flushing = bool(torch.tensor(1e-40, dtype=torch.float32, device="cpu") * 2 == 0)  # torch has no getter
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(was_flushing)


class _PresampledBatches:
    """The batches of ``instances``, reshuffled for each epoch."""

    def __init__(self, instances: BatchedSLCWAInstances) -> None:
        self.instances = instances

    def __len__(self) -> int:
        return len(self.instances)

    def __iter__(self) -> Iterator[dict[str, Tensor]]:
        batch_size = self.instances.batch_size
        triples_per_batch = batch_size * (1 + self.instances.negative_sampler.num_negs_per_pos)
        triple_ids = torch.randperm(len(self.instances.mapped_triples))[: len(self) * batch_size]
        for block_ids in triple_ids.split(batch_size * max(1, _BLOCK_SIZE // triples_per_batch)):
            block = cast(dict[str, Tensor], self.instances[block_ids])
            # PyKEEN's basic sampler corrupts the heads of the first half of its input, so the block is shuffled again.
            for rows in torch.randperm(len(block_ids)).split(batch_size):
                yield {key: values.index_select(0, rows) for key, values in block.items()}
