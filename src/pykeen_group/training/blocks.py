"""Split a score matrix into blocks of rows that fit the CPU's cache."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from ..graph.index import argsort_indices
from ..models.protocols import SharedRows
from .batches import SideIndices

#: A block on the CPU has about this many scores. On a GPU the matrix is one block, which takes fewest kernel launches.
_BLOCK_SIZE = 3 * 2**19
#: A block's row count is a multiple of this, which an efficient matrix product needs.
_ROW_MULTIPLE = 256


class QueryBlock(NamedTuple):
    """``k`` consecutive rows of a score matrix, and the ``m`` triples whose queries they score."""

    #: shape ``(k, d)``.
    queries: Tensor
    #: shapes ``(m,)`` and ``(m - k,)``, from :meth:`RowBlocks.group_triples`.
    triple_indices: Tensor
    duplicate_rows: Tensor
    #: The positives among the scores, as indices into the flattened block.
    masked_elements: Tensor


class RowBlocks:
    """A partition of a ``(num_queries, num_columns)`` matrix. Grouping ``m`` indices by block takes O(m) time.

    >>> blocks = RowBlocks(num_queries=512, num_columns=6000, split=True)  # two blocks of 256 rows
    >>> blocks.group_rows(torch.tensor([300, 5, 257]))
    [(tensor([1]), tensor([5])), (tensor([0, 2]), tensor([44,  1]))]

    :param split: Whether there may be more than one block.
    """

    def __init__(self, num_queries: int, num_columns: int, split: bool) -> None:
        self.num_queries = num_queries
        self.num_columns = num_columns
        target_count = max(1, round(num_queries * num_columns / _BLOCK_SIZE)) if split else 1
        self.rows_per_block = math.ceil(num_queries / target_count / _ROW_MULTIPLE) * _ROW_MULTIPLE
        self.num_blocks = math.ceil(num_queries / self.rows_per_block)

    def iter_blocks(self, queries: Tensor, side: SideIndices) -> Iterator[QueryBlock]:
        """Split ``(num_queries, d)`` queries and their indices."""
        for block, triples, (_, masked_elements) in zip(
            queries.split(self.rows_per_block),
            self.group_triples(side.shared_rows, queries.device),
            self.group_elements(*side.positive_indices),
            strict=True,
        ):
            yield QueryBlock(block, *triples, masked_elements)

    def group_triples(self, shared_rows: SharedRows | None, device: torch.device) -> list[tuple[Tensor, Tensor]]:
        """Return, for each block, the indices of its triples, and the rows within it of those that are duplicates.

        The representatives come first, in the order of their rows, and then the duplicates.
        """
        if shared_rows is None:
            rows = torch.arange(self.num_queries, device=device)
            return [(block, rows[:0]) for block in rows.split(self.rows_per_block)]
        rows, representatives, duplicates = shared_rows
        groups = zip(
            representatives.split(self.rows_per_block), self.group_rows(rows.index_select(0, duplicates)), strict=True
        )
        return [
            (torch.cat([block, duplicates[indices]]), duplicate_rows) for block, (indices, duplicate_rows) in groups
        ]

    def group_rows(self, rows: Tensor) -> list[tuple[Tensor | slice, Tensor]]:
        """Return, for each block, which of the ``(m,)`` rows lie in it, and their indices within it."""
        return self._group_indices(rows, self.rows_per_block)

    def group_elements(self, rows: Tensor, columns: Tensor) -> list[tuple[Tensor | slice, Tensor]]:
        """Return, for each block, which of ``m`` elements lie in it, and their indices within the flattened block."""
        return self._group_indices(columns.add(rows, alpha=self.num_columns), self.rows_per_block * self.num_columns)

    def join_rows(self, tensors: list[Tensor]) -> Tensor:
        """Concatenate a tensor for each block, of shape ``(k, *)``. A single block is not copied."""
        return tensors[0] if self.num_blocks == 1 else torch.cat(tensors)

    def _group_indices(self, indices: Tensor, stride: int) -> list[tuple[Tensor | slice, Tensor]]:
        if self.num_blocks == 1:
            return [(slice(None), indices)]
        block_ids = indices // stride
        sizes = block_ids.bincount(minlength=self.num_blocks).tolist()
        groups = argsort_indices(block_ids, self.num_blocks).split(sizes)
        return [(group, indices.index_select(0, group) - index * stride) for index, group in enumerate(groups)]
