"""A Lightning module for each training approach."""

from typing import Any

from pykeen.contrib.lightning import LCWALitModule, SLCWALitModule
from pykeen.triples import CoreTriplesFactory
from pykeen.triples.instances import BatchedSLCWAInstances, LCWAInstances
from torch import Tensor

from ...errors import InputError
from ...nn.products import warm_up_allocator
from ..batches import SharedBatch
from ..loader import shared_negatives_loader
from ..optimizers import scale_connection_update
from ..options import (
    CONNECTION_RATE,
    NUM_NEGATIVES,
    SAME_KIND_SHARE,
    compute_batch_size,
    validate_options,
)
from ..step import shared_negatives_loss
from .base import ShardedLitModule
from .shards import BatchSource
from .sources import LCWASource, SharedNegativesSource, SLCWASource


class SharedNegativesLitModule(ShardedLitModule):
    """The step of :class:`~pykeen_group.SharedNegativesTrainingLoop`, with its options and its choice of batch size.

    :param kwargs: As for :class:`ShardedLitModule`.
    """

    def __init__(
        self,
        *,
        num_negatives: int = NUM_NEGATIVES,
        temperature: float | None = None,
        same_kind_share: float = SAME_KIND_SHARE,
        connection_rate: float = CONNECTION_RATE,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        validate_options(
            self.model,
            self.triples_factory,
            num_negatives=num_negatives,
            temperature=temperature,
            same_kind_share=same_kind_share,
            connection_rate=connection_rate,
        )
        self.num_negatives = num_negatives
        self.temperature = temperature
        self.same_kind_share = same_kind_share
        self.connection_rate = connection_rate
        warm_up_allocator()

    def setup(self, stage: str) -> None:  # noqa: D102
        if self.trainer.precision not in ("32-true", "64-true"):
            raise InputError(
                f"The shared-negatives step does not support precision={self.trainer.precision!r}. Use precision=32."
            )
        super().setup(stage)

    def _get_default_batch_size(self) -> int:
        return compute_batch_size(self.model, self.triples_factory)

    def _create_batch_source(self, triples_factory: CoreTriplesFactory, drop_single: bool) -> BatchSource:
        loader = shared_negatives_loader(
            self.model,
            triples_factory,
            batch_size=self.batch_size,
            num_negatives=self.num_negatives,
            same_kind_share=self.same_kind_share,
            drop_single=drop_single,
        )
        return SharedNegativesSource(loader)

    def _step(self, batch: SharedBatch, prefix: str) -> Tensor:
        loss = shared_negatives_loss(
            self.model, batch, temperature=self.temperature, label_smoothing=self.label_smoothing, mode=self.mode
        )
        self.log(f"{prefix}_loss", loss)
        return loss

    def optimizer_step(self, *args: Any, **kwargs: Any) -> None:
        """Step, with the learning rate of TransL's W multiplied by ``connection_rate``."""
        with scale_connection_update(self.model, self.connection_rate):
            super().optimizer_step(*args, **kwargs)


class ShardedSLCWALitModule(ShardedLitModule, SLCWALitModule):
    """PyKEEN's sLCWA step, with its ``negative_sampler`` and the arguments of :class:`ShardedLitModule`."""

    def _create_batch_source(self, triples_factory: CoreTriplesFactory, drop_single: bool) -> BatchSource:
        instances = BatchedSLCWAInstances.from_triples_factory(
            triples_factory,
            negative_sampler=self.negative_sampler,
            negative_sampler_kwargs=self.negative_sampler_kwargs,
        )
        return SLCWASource(instances, self.batch_size, drop_single)


class ShardedLCWALitModule(ShardedLitModule, LCWALitModule):
    """PyKEEN's LCWA step, with the arguments of :class:`ShardedLitModule`."""

    def _create_batch_source(self, triples_factory: CoreTriplesFactory, drop_single: bool) -> BatchSource:
        return LCWASource(LCWAInstances.from_triples_factory(triples_factory), self.batch_size, drop_single)
