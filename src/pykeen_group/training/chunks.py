"""Shuffle triples that share work in chunks, so that they meet in a batch and an epoch does that work less often."""

from typing import NamedTuple

import torch
from torch import Tensor

from ..graph.index import argsort_indices, compute_offsets

#: A hub gets more chunks than ``target_count``, so that a batch holds at least about this many.
_CHUNKS_PER_BATCH = 16
#: A chunk may read all the edges of its head, so without this bound an epoch would be quadratic in a hub's degree.
_MAX_CHUNKS_PER_KEY = 32


class Chunking(NamedTuple):
    """Which triples share a chunk. Fewer chunks make an epoch faster, and its gradients noisier."""

    #: Each key is some columns of a triple, such as ``(0, 1)`` for the query of its head and its relation.
    keys: tuple[tuple[int, ...], ...]
    #: The number of chunks that the triples with one value of a key are split into.
    target_count: int
    #: Too few triples get fewer chunks, so that these have about this mean size.
    min_size: float

    def count_chunks(self, sizes: Tensor, batch_size: int) -> Tensor:
        """Return the number of chunks for each of the ``(k,)`` numbers of triples."""
        counts = (sizes * _CHUNKS_PER_BATCH // batch_size).clamp(self.target_count, _MAX_CHUNKS_PER_KEY)
        return counts.minimum((sizes / self.min_size).ceil().long())


class ChunkShuffler:
    """Shuffle ``(n, 3)`` triples in chunks that have the same key and the same one of ``(n,)`` partition ids.

    With several keys, each triple is chunked by the one that saves the most work for it.
    """

    def __init__(self, triples: Tensor, partition_ids: Tensor, batch_size: int, chunking: Chunking) -> None:
        keys = torch.stack([_encode_rows(partition_ids, triples[:, columns]) for columns in chunking.keys])
        if len(keys) > 1:
            savings = torch.stack([_estimate_savings(row, batch_size, chunking) for row in keys])
            choices = savings.argmax(dim=0, keepdim=True)
            keys = keys.gather(0, choices) * len(keys) + choices
        _, segment_ids, sizes = keys[0].unique(return_inverse=True, return_counts=True)
        chunk_counts = chunking.count_chunks(sizes, batch_size)
        offsets = compute_offsets(chunk_counts)
        self.num_chunks = int(offsets[-1])
        self.first_chunks = offsets[segment_ids]
        self.chunk_counts = chunk_counts[segment_ids]

    def sample_order(self, generator: torch.Generator) -> Tensor:
        """Assign each triple to a random one of its chunks, and return their order by shuffled chunk."""
        chunk_ids = torch.empty_like(self.first_chunks).random_(generator=generator) % self.chunk_counts
        ranks = sample_permutation(self.num_chunks, generator)
        return argsort_indices(ranks.index_select(0, chunk_ids.add_(self.first_chunks)), self.num_chunks)


def sample_permutation(size: int, generator: torch.Generator) -> Tensor:
    """Return a permutation, shape ``(size,)``, on the device of ``generator``."""
    return torch.randperm(size, generator=generator, device=generator.device)


def _encode_rows(partition_ids: Tensor, ids: Tensor) -> Tensor:
    """Return a number, shape ``(n,)``, that identifies each row of the ``(n, c)`` ids within its partition."""
    keys = torch.zeros_like(partition_ids)
    for column in (*ids.T, partition_ids):
        keys = keys * (column.max() + 1) + column
    return keys


def _estimate_savings(keys: Tensor, batch_size: int, chunking: Chunking) -> Tensor:
    """Return, for each of the ``(n,)`` keys, by how much chunks lower the fraction of batches with it, per triple.

    A hub saves little, since its triples would share their batches anyway.
    """
    _, segment_ids, sizes = keys.unique(return_inverse=True, return_counts=True)
    miss_probability = max(0, 1 - batch_size / len(keys))  # that one batch lacks a given triple or chunk
    savings = miss_probability ** chunking.count_chunks(sizes, batch_size) - miss_probability**sizes
    return (savings / sizes)[segment_ids]
