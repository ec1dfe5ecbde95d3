"""Split an epoch into batches, and sample each batch's shared negatives, on the device of the triples."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import batched
from typing import NamedTuple

import numpy as np
import torch
from pykeen.constants import TARGET_TO_INDEX
from pykeen.typing import Target
from torch import Tensor
from torch.utils.data import Sampler

from ..graph.index import argsort_indices, compute_offsets
from ..models.protocols import Candidates
from .chunks import Chunking, ChunkShuffler, sample_permutation


def count_batches(num_rows: int, batch_size: int, drop_single: bool) -> int:
    """Return the number of batches. With ``drop_single``, a last batch of one row does not count."""
    num_full_batches, remainder = divmod(num_rows, batch_size)
    return num_full_batches + (remainder > (1 if drop_single else 0))


class Sample(NamedTuple):
    """The ``(b, 3)`` triples of a batch, and its candidates."""

    triples: Tensor
    candidates: Candidates


class CandidateSampler:
    """Sample distinct candidates for many batches at once, as consecutive windows of a permutation of the entities.

    Entities of one type are therefore candidates equally often, to within one batch.

    :param entity_types: shape ``(num_entities,)``.
    :param same_type_fraction: The fraction of the candidates that have the target's type, if it has enough entities.
    """

    def __init__(self, entity_types: Tensor, num_negatives: int, same_type_fraction: float) -> None:
        self.num_negatives = min(num_negatives, len(entity_types))
        self.same_type_fraction = same_type_fraction
        self.entities_by_type = entity_types.argsort(stable=True)
        self.type_offsets = compute_offsets(entity_types.bincount()).tolist()

    def sample_candidates(self, target_type: int, num_batches: int, generator: torch.Generator) -> Tensor:
        """Return the ascending candidates of each batch, shape ``(num_batches, n)``."""
        start, stop = self.type_offsets[target_type : target_type + 2]
        same = self.entities_by_type[start:stop]
        other = torch.cat([self.entities_by_type[:start], self.entities_by_type[stop:]])
        num_same = round(self.same_type_fraction * self.num_negatives)
        num_same = min(len(same), max(num_same, self.num_negatives - len(other)))
        num_other = 0 if self.same_type_fraction == 1 else self.num_negatives - num_same
        windows = []
        for entities, size in ((same, num_same), (other, num_other)):
            if size:
                indices = torch.arange(num_batches * size, device=entities.device) % len(entities)
                windows.append(entities[sample_permutation(len(entities), generator)[indices]].view(num_batches, size))
        return torch.cat(windows, dim=1).sort(dim=1).values


class SharedNegativesSampler(Sampler[Sample]):
    """Yield shuffled batches of ``(n, 3)`` triples, each with one sample of distinct candidates for each side.

    Each epoch is seeded from torch's global generator, which PyKEEN's checkpoints restore. It is sampled by a few
    operations over all its batches, without a device sync.

    :param entity_types: shape ``(num_entities,)``. The targets on one side of a batch all have the same type.
    :param same_type_fraction: As for :class:`CandidateSampler`.
    :param group_by_relation: Whether a batch consists of a few *runs* of triples, each with a single relation.
    :param chunking: Without it, the triples are shuffled one by one.
    """

    def __init__(
        self,
        triples: Tensor,
        *,
        sides: tuple[Target, ...],
        batch_size: int,
        num_negatives: int,
        entity_types: Tensor,
        same_type_fraction: float,
        group_by_relation: bool,
        chunking: Chunking | None,
        drop_single: bool,
    ) -> None:
        self.triples = triples
        self.candidate_sampler = CandidateSampler(entity_types, num_negatives, same_type_fraction)

        # No run mixes triples with different partition keys.
        num_types = len(self.candidate_sampler.type_offsets)
        keys = triples[:, 1] * group_by_relation
        for side in reversed(sides):
            keys = keys * num_types + entity_types[triples[:, TARGET_TO_INDEX[side]]]
        distinct_keys, self.partition_ids, sizes = keys.unique(return_inverse=True, return_counts=True)
        self.num_partitions = len(sizes)
        # Small relations share a batch. Each run embeds the candidates again, so a full one must outnumber them.
        max_runs = min(batch_size * self.num_partitions // len(triples), batch_size // (2 * num_negatives))
        self.runs_per_batch = max(1, max_runs) if group_by_relation else 1
        run_size = batch_size // self.runs_per_batch
        self.shuffler = chunking and ChunkShuffler(triples, self.partition_ids, batch_size, chunking)

        #: By the key of the target types, each run's rows of the triples, once they are sorted by partition.
        self.run_rows: dict[int, list[slice]] = defaultdict(list)
        offsets = compute_offsets(sizes).tolist()
        for key, start, stop in zip(distinct_keys.tolist(), offsets[:-1], offsets[1:], strict=True):
            for first_row in range(start, stop, run_size)[: count_batches(stop - start, run_size, drop_single)]:
                self.run_rows[key % num_types ** len(sides)].append(slice(first_row, min(first_row + run_size, stop)))
        batch_keys = [key for key, runs in self.run_rows.items() for _ in runs[:: self.runs_per_batch]]
        self.num_batches = len(batch_keys)
        #: By side and target type, the indices of the batches.
        self.batch_indices: dict[tuple[Target, int], list[int]] = defaultdict(list)
        for index, key in enumerate(batch_keys):
            for digit, side in enumerate(sides):
                self.batch_indices[side, key // num_types**digit % num_types].append(index)
        self.sides = sides

    def __len__(self) -> int:
        return self.num_batches

    def __iter__(self) -> Iterator[Sample]:
        yield from self.sample_epoch(np.random.default_rng(int(torch.randint(2**62, ()))))

    def sample_epoch(self, rng: np.random.Generator) -> Iterator[Sample]:
        """Yield an epoch that depends only on ``rng`` and the device type, so that each rank samples the same one."""
        generator = torch.Generator(self.triples.device).manual_seed(int(rng.integers(2**62)))
        triples = self._shuffle_triples(generator)
        candidates: dict[Target, dict[int, Tensor]] = {side: {} for side in self.sides}
        for (side, target_type), indices in self.batch_indices.items():
            sampled = self.candidate_sampler.sample_candidates(target_type, len(indices), generator)
            candidates[side].update(zip(indices, sampled, strict=True))
        batches = [batch for runs in self.run_rows.values() for batch in self._group_runs(runs, rng)]
        for index in rng.permutation(len(self)).tolist():
            batch_triples = torch.cat([triples[rows] for rows in batches[index]])
            yield Sample(batch_triples, {side: candidates[side][index] for side in self.sides})

    def _group_runs(self, runs: list[slice], rng: np.random.Generator) -> Iterator[tuple[slice, ...]]:
        """Return the runs of each batch."""
        if self.runs_per_batch > 1:
            runs = [runs[index] for index in rng.permutation(len(runs))]
        return batched(runs, self.runs_per_batch, strict=False)

    def _shuffle_triples(self, generator: torch.Generator) -> Tensor:
        """Return the triples, shape ``(n, 3)``, sorted by partition and shuffled within each."""
        if self.shuffler is None:
            order = sample_permutation(len(self.triples), generator)
        else:
            order = self.shuffler.sample_order(generator)
        if self.num_partitions > 1:
            partition_ids = self.partition_ids.index_select(0, order)
            order = order.index_select(0, argsort_indices(partition_ids, self.num_partitions))
        return self.triples.index_select(0, order)
