"""Shuffling in chunks."""

import pytest
import torch

from pykeen_group.training.chunks import Chunking, ChunkShuffler
from support.examples import DEVICES

BOTH_QUERIES = Chunking(((0, 1), (2, 1)), target_count=8, min_size=4)
BATCH_SIZE = 400


def build_stars(num_stars, size):
    """Return triples in which each of `num_stars` heads has `size` tails of its own."""
    tails = torch.arange(num_stars * size)
    return torch.stack([tails // size, torch.zeros_like(tails), tails + num_stars], dim=1)


def shuffle_triples(triples, seed=0):
    shuffler = ChunkShuffler(triples, torch.zeros_like(triples[:, 0]), BATCH_SIZE, BOTH_QUERIES)
    order = shuffler.sample_order(torch.Generator(triples.device).manual_seed(seed))
    assert sorted(order.tolist()) == list(range(len(triples)))
    return triples[order]


def count_runs(triples, columns):
    return len(triples[:, columns].unique_consecutive(dim=0))


@pytest.mark.parametrize("device", DEVICES)
def test_each_triple_is_chunked_by_the_query_that_it_shares(device):
    one_to_many = build_stars(500, 4)
    many_to_one = one_to_many.flip(1) + torch.tensor([0, 1, 0])
    triples = shuffle_triples(torch.cat([one_to_many, many_to_one]).to(device))
    assert count_runs(triples[triples[:, 1] == 0], [0, 1]) == 500
    assert count_runs(triples[triples[:, 1] == 1], [2, 1]) == 500


def test_a_small_query_takes_precedence_over_a_hub():
    triples = build_stars(1000, 4)
    triples[:, 2] = torch.arange(len(triples)) % 4  # every head has the same four tails
    assert count_runs(shuffle_triples(triples), [0, 1]) == 1000


@pytest.mark.parametrize(("size", "expected"), [(1, 1), (4, 1), (5, 2), (32, 8), (200, 8), (400, 16), (4000, 32)])
def test_larger_queries_get_more_chunks(size, expected):
    assert BOTH_QUERIES.count_chunks(torch.tensor([size]), BATCH_SIZE).tolist() == [expected]


def test_a_chunk_does_not_span_partitions():
    triples = build_stars(500, 4)
    partition_ids = torch.arange(len(triples)) % 2  # splits each query in two
    assert ChunkShuffler(triples, partition_ids, BATCH_SIZE, BOTH_QUERIES).num_chunks == 1000


@pytest.mark.parametrize("size", [1, 9])
def test_a_graph_smaller_than_a_batch_is_permuted(size):
    assert len(shuffle_triples(build_stars(1, size))) == size


def test_the_order_depends_on_the_seed_alone():
    triples = build_stars(50, 9)
    assert torch.equal(shuffle_triples(triples), shuffle_triples(triples))
    assert not torch.equal(shuffle_triples(triples), shuffle_triples(triples, seed=1))
