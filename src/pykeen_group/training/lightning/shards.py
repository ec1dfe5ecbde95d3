"""Give each rank its shard of each batch.

Every rank samples the same batches and builds only its own rows of them. So the ranks take the same number of steps,
whatever the batch sizes, and an epoch does not depend on the number of ranks.
"""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple, Protocol

import numpy as np
from torch import Tensor
from torch.utils.data import Dataset, DistributedSampler

#: Batch normalisation needs at least this many rows.
_MIN_SHARD_ROWS = 2

#: A batch before it is built: its rows, shape ``(b, *)``, and what they have in common, such as a seed.
type BatchSpec = tuple[Tensor, Any]


class BatchSource(Protocol):
    """The batches of one training approach."""

    #: Whether batches are built on the CPU, so that workers can build them, and not on the model's device.
    is_cpu: bool

    def __len__(self) -> int:
        """Return the number of batches in an epoch."""

    def sample_epoch(self, rng: np.random.Generator) -> Iterator[BatchSpec]:
        """Sample an epoch that depends only on ``rng``."""

    def build_batch(self, spec: BatchSpec, rows: slice) -> Any:
        """Return the input of a training step for some rows of a batch."""


class Shard(NamedTuple):
    """One rank's part of a batch."""

    batch: Any
    #: Its fraction of the batch's rows. At 0, the rank repeats another's rows, since DDP needs a gradient from each.
    fraction: float


def get_shard_rows(batch_size: int, rank: int, world_size: int) -> tuple[slice, float]:
    """Return a rank's rows of a batch, and their fraction. They are contiguous, to preserve any grouping by head."""
    num_shards = max(1, min(world_size, batch_size // _MIN_SHARD_ROWS))
    start, stop = (batch_size * (rank % num_shards + end) // num_shards for end in (0, 1))
    return slice(start, stop), (stop - start) / batch_size if rank < num_shards else 0.0


class ShardDataset(Dataset[Shard]):
    """Build a rank's shard of a batch. It is indexed by :data:`BatchSpec`."""

    def __init__(self, source: BatchSource, rank: int, world_size: int) -> None:
        self.source = source
        self.rank = rank
        self.world_size = world_size

    def __getitem__(self, spec: BatchSpec) -> Shard:
        rows, fraction = get_shard_rows(len(spec[0]), self.rank, self.world_size)
        return Shard(self.source.build_batch(spec, rows), fraction)


def collate_identity(shard: Any) -> Any:
    """Return ``shard`` unchanged, for a data loader whose items are whole batches."""
    return shard


class BatchSpecSampler(DistributedSampler[BatchSpec]):
    """Yield the same batches on every rank. Lightning would distribute those of any other sampler class among them.

    :param start: The number of batches, over all epochs, that a resumed run has completed.
    """

    def __init__(self, source: BatchSource, seed: int, start: int) -> None:
        super().__init__(source, num_replicas=1, rank=0, seed=seed)  # type: ignore[arg-type]
        self.source = source
        self.first_epoch, self.first_batch = divmod(start, max(1, len(source)))
        self.set_epoch(self.first_epoch)  # Lightning starts the workers before it sets the epoch

    def __iter__(self) -> Iterator[BatchSpec]:
        specs = self.source.sample_epoch(np.random.default_rng([self.seed, self.epoch]))
        yield from islice(specs, self.first_batch if self.epoch == self.first_epoch else 0, None)
