"""The batches of shared negatives, sLCWA and LCWA, in a form that ranks can shard."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from pykeen.triples.instances import BatchedSLCWAInstances, LCWAInstances
from torch.utils.data import default_collate

from ..batches import SharedBatch
from ..loader import SharedNegativesLoader
from ..sampling import Sample, count_batches
from .shards import BatchSpec


class SharedNegativesSource:
    """Batches whose shards all have the same candidates."""

    def __init__(self, loader: SharedNegativesLoader) -> None:
        self.sampler = loader.sampler
        self.collator = loader.collate_fn
        self.is_cpu = loader.sampler.triples.is_cpu

    def __len__(self) -> int:
        return len(self.sampler)

    def sample_epoch(self, rng: np.random.Generator) -> Iterator[BatchSpec]:  # noqa: D102
        return self.sampler.sample_epoch(rng)

    def build_batch(self, spec: BatchSpec, rows: slice) -> SharedBatch:  # noqa: D102
        triples, candidates = spec
        return self.collator([Sample(triples[rows], candidates)])[0]


class _ShuffledSource:
    """Shuffled batches of instance indices, each with its own seed."""

    is_cpu = True

    def __init__(self, size: int, batch_size: int, drop_single: bool) -> None:
        self.size = size
        self.batch_size = batch_size
        self.drop_single = drop_single

    def __len__(self) -> int:
        return count_batches(self.size, self.batch_size, self.drop_single)

    def sample_epoch(self, rng: np.random.Generator) -> Iterator[BatchSpec]:
        for indices in torch.from_numpy(rng.permutation(self.size)).split(self.batch_size)[: len(self)]:
            yield indices, int(rng.integers(2**62))


class SLCWASource(_ShuffledSource):
    """Batches of triples, each triple with its own negatives."""

    def __init__(self, instances: BatchedSLCWAInstances, batch_size: int, drop_single: bool) -> None:
        super().__init__(len(instances.mapped_triples), batch_size, drop_single)
        self.instances = instances

    def build_batch(self, spec: BatchSpec, rows: slice) -> dict[str, Any]:
        """Corrupt the whole batch, since PyKEEN's sampler chooses the side to corrupt by a triple's index in it."""
        indices, seed = spec
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            batch: dict[str, Any] = dict(self.instances[indices.tolist()])
        return {name: tensor[rows] for name, tensor in batch.items()}


class LCWASource(_ShuffledSource):
    """Batches of heads and relations, with all their tails."""

    def __init__(self, instances: LCWAInstances, batch_size: int, drop_single: bool) -> None:
        super().__init__(len(instances), batch_size, drop_single)
        self.instances = instances

    def build_batch(self, spec: BatchSpec, rows: slice) -> dict[str, Any]:  # noqa: D102
        return default_collate([self.instances[index] for index in spec[0][rows].tolist()])
