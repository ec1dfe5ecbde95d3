"""Sets of id pairs, stored as sorted integer keys and searched in batches."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ..errors import LimitError

#: The row indices and the column indices, each of shape ``(m,)``, of ``m`` elements of a matrix.
MatrixIndices = tuple[Tensor, Tensor]

_SENTINEL_KEY = torch.iinfo(torch.long).max


def expand_ranges(starts: Tensor, stops: Tensor) -> tuple[Tensor, Tensor]:
    """Concatenate ``range(start, stop)`` over ``starts`` and ``stops`` of shape ``(b,)``.

    >>> expand_ranges(torch.tensor([5, 0, 2]), torch.tensor([7, 0, 3]))
    (tensor([0, 0, 2]), tensor([5, 6, 2]))

    :return: For each element, the index of its range (its segment id) and its value.
    """
    lengths = stops - starts
    segment_ids = torch.repeat_interleave(lengths)
    shifts = stops - lengths.cumsum(0)
    return segment_ids, torch.arange(len(segment_ids), device=segment_ids.device) + shifts.index_select(0, segment_ids)


def compute_offsets(lengths: Tensor) -> Tensor:
    """Return the CSR offsets, shape ``(b + 1,)``, of consecutive segments with ``lengths`` of shape ``(b,)``."""
    return nn.functional.pad(lengths.cumsum(0), (1, 0))


def group_equal_keys(keys: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Group ``(n,)`` keys by their ``k`` distinct values, in ascending order.

    >>> group_equal_keys(torch.tensor([7, 2, 7]))
    (tensor([1, 0, 2]), tensor([0, 1, 1]), tensor([0, 1, 3]))

    :return: The keys' stable order and each sorted key's group, shape ``(n,)``, and the CSR offsets, ``(k + 1,)``.
    """
    sorted_keys, order = keys.sort(stable=True)
    _, group_ids, sizes = sorted_keys.unique_consecutive(return_inverse=True, return_counts=True)
    return order, group_ids, compute_offsets(sizes)


def argsort_indices(indices: Tensor, num_values: int) -> Tensor:
    """Return the stable order of ``(n,)`` indices below ``num_values``, which is at most 2^31.

    >>> argsort_indices(torch.tensor([7, 2, 7]), num_values=8)
    tensor([1, 0, 2])
    """
    if indices.is_cpu and num_values < 2**16:  # NumPy has a radix sort for integers of up to 16 bits
        return torch.from_numpy(indices.numpy().astype(np.min_scalar_type(num_values)).argsort(kind="stable"))
    # With the positions in the low bits, an unstable sort of the keys alone gives the order.
    keys = torch.arange(len(indices), device=indices.device).add_(indices, alpha=2**32)
    return sort_keys_(keys).bitwise_and_(2**32 - 1)


def sort_keys_(keys: Tensor) -> Tensor:
    """Sort ``(n,)`` keys in place. On the CPU, NumPy takes half of torch's time, as it computes no order."""
    if not keys.is_cpu:
        return keys.copy_(keys.sort().values)
    keys.numpy().sort()
    return keys


def validate_key_count(num_keys: int) -> None:
    """Reject a graph that needs more distinct keys than int64 has."""
    if num_keys >= _SENTINEL_KEY:
        raise LimitError("The graph is too large to index: entities^2 x relations must stay below 2^63.")


class GraphModule(nn.Module):
    """Tensors derived from the training triples. They follow ``.to(device)``, and are not in the ``state_dict``."""

    def register_graph_buffers(self, **tensors: Tensor) -> None:
        """Register each tensor as a non-persistent buffer."""
        for name, tensor in tensors.items():
            self.register_buffer(name, tensor, persistent=False)


class Matches(NamedTuple):
    """The ``m`` elements of a block that are in a :class:`PairIndex`. Each field has shape ``(m,)``."""

    #: Indices into the block's rows and columns.
    rows: Tensor
    columns: Tensor
    #: Indices into the sorted pairs.
    pair_indices: Tensor


class PairIndex(GraphModule):
    """A set of ``n`` (row, column) pairs, stored as the sorted keys ``row * num_columns + column``.

    Construction takes O(n log n) time and O(n) memory, however many rows are empty. A lookup takes O(log n).

    >>> index = PairIndex(torch.tensor([7, 0, 7]), torch.tensor([3, 2, 1]), num_columns=4)
    >>> index.get_pairs()
    (tensor([0, 7, 7]), tensor([2, 1, 3]))
    >>> index.find_in_block(rows=torch.tensor([7, 0]), columns=torch.tensor([2, 3]))  # (7, 3) and (0, 2)
    Matches(rows=tensor([0, 1]), columns=tensor([1, 0]), pair_indices=tensor([2, 0]))

    :param rows: shape ``(n,)``. A duplicate pair is stored once.
    :param columns: shape ``(n,)``.
    """

    keys: Tensor

    def __init__(self, rows: Tensor, columns: Tensor, num_columns: int) -> None:
        super().__init__()
        if len(rows):
            validate_key_count((int(rows.max()) + 1) * num_columns)
        self.num_columns = num_columns
        # The sentinel keeps the result of every binary search in bounds.
        keys = torch.cat([columns, columns.new_tensor([_SENTINEL_KEY])])
        keys[:-1].add_(rows, alpha=num_columns)
        self.register_graph_buffers(keys=sort_keys_(keys).unique_consecutive())

    def get_pairs(self) -> tuple[Tensor, Tensor]:
        """Return the rows and the columns, each of shape ``(n,)``, in sorted order."""
        return self.keys[:-1] // self.num_columns, self.keys[:-1] % self.num_columns

    def find_pairs(self, rows: Tensor, columns: Tensor) -> tuple[Tensor, Tensor]:
        """Return each pair's index (0 if absent) and whether it is present, for broadcastable rows and columns."""
        keys = (rows * self.num_columns + columns).contiguous()
        pair_indices = torch.searchsorted(self.keys, keys)
        is_present = self.keys.take(pair_indices) == keys
        return pair_indices * is_present, is_present

    def get_row_ranges(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """Return the pair indices at which each of the ``(b,)`` rows starts and stops."""
        first_keys = rows * self.num_columns
        return torch.searchsorted(self.keys, first_keys), torch.searchsorted(self.keys, first_keys + self.num_columns)

    def find_in_block(
        self, rows: Tensor, columns: Tensor | None = None, segment_ids: MatrixIndices | None = None
    ) -> Matches:
        """Return the pairs in ``rows`` x ``columns``, in O(b log n + (k + c) log c) time for k pairs in ``rows``.

        They are ordered by their index into ``rows``.

        :param rows: shape ``(b,)``. Ids may repeat.
        :param columns: shape ``(c,)``, by default all. Ids may repeat.
        :param segment_ids: shapes ``(b,)`` and ``(c,)``. If given, a row matches only the columns of its own segment.
        """
        block_rows, pair_indices = expand_ranges(*self.get_row_ranges(rows))
        column_ids = self.keys.index_select(0, pair_indices) - (rows * self.num_columns).index_select(0, block_rows)
        if columns is None:
            return Matches(block_rows, column_ids, pair_indices)
        if segment_ids is not None:
            column_ids.add_(segment_ids[0].index_select(0, block_rows), alpha=self.num_columns)
            columns = columns.add(segment_ids[1], alpha=self.num_columns)
        # Most pairs lie outside the block. A Bloom filter on the low bits rejects them faster than a binary search.
        bit_mask = 2 ** (len(columns).bit_length() + 3) - 1
        bloom_filter = columns.new_zeros(bit_mask + 1, dtype=torch.bool).index_fill_(0, columns & bit_mask, True)
        selected = bloom_filter.index_select(0, column_ids & bit_mask).nonzero()[:, 0]
        column_ids = column_ids.index_select(0, selected)
        sorted_columns, order = columns.sort(stable=True)
        hits, sorted_indices = expand_ranges(
            torch.searchsorted(sorted_columns, column_ids), torch.searchsorted(sorted_columns, column_ids, right=True)
        )
        return Matches(
            rows=block_rows.index_select(0, selected).index_select(0, hits),
            columns=order.index_select(0, sorted_indices),
            pair_indices=pair_indices.index_select(0, selected).index_select(0, hits),
        )
