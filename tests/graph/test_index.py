"""The sorted-key indexes, against Python sets."""

import pytest
import torch
from hypothesis import given, settings, strategies

from pykeen_group.errors import LimitError
from pykeen_group.graph.index import PairIndex, argsort_indices

IDS = strategies.integers(0, 40)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(pairs=strategies.lists(strategies.tuples(IDS, IDS)), rows=strategies.lists(IDS), columns=strategies.lists(IDS))
def test_a_block_holds_the_indexed_pairs(pairs, rows, columns):
    rows = rows + [row for row, _ in pairs[::2]]
    columns = columns + [column for _, column in pairs[::3]]
    index = PairIndex(*torch.tensor(pairs, dtype=torch.long).view(-1, 2).T, num_columns=41)
    matches = index.find_in_block(torch.tensor(rows, dtype=torch.long), torch.tensor(columns, dtype=torch.long))
    sorted_pairs = sorted(set(pairs))
    expected = [
        [i, j, sorted_pairs.index((row, column))]
        for i, row in enumerate(rows)
        for j, column in enumerate(columns)
        if (row, column) in sorted_pairs
    ]
    assert sorted(torch.stack(matches, dim=1).tolist()) == expected


@pytest.mark.parametrize("num_values", [41, 2**8, 2**8 + 1, 2**16 - 1, 2**16 + 1, 2**31])
@settings(derandomize=True, max_examples=20, deadline=None)
@given(offsets=strategies.lists(strategies.integers(-3, 40)))
def test_indices_are_ordered_stably(num_values, offsets):
    indices = [offset % num_values for offset in offsets]
    order = argsort_indices(torch.tensor(indices, dtype=torch.long), num_values)
    assert order.tolist() == sorted(range(len(indices)), key=indices.__getitem__)


def test_keys_that_would_overflow_are_rejected():
    with pytest.raises(LimitError, match="too large to index"):
        PairIndex(torch.tensor([2**40]), torch.tensor([0]), num_columns=2**30)
