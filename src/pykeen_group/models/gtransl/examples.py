"""Sample training examples: held-out positive links of a query group, beside importance-sampled negatives."""

import itertools
from collections.abc import Callable, Iterable
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from ...parallel import map_blocks, split_blocks
from .features import PairFeatures
from .retrieval import RetrievalIndex
from .snapshot import GraphSnapshot, TrainingWindow

#: An example has this many slots for positives, followed by its negatives.
NUM_POSITIVES = 8
NUM_NEGATIVES = 56
#: A fit has at most this many examples, of which one window supplies at most half. Sampling an example takes time
#: in proportion to the number of groups, so a large graph gets ``_MAX_PAIRS / num_groups``, down to the minimum.
_MAX_EXAMPLES = 14_000
_MIN_EXAMPLES = 3_000
_MAX_PAIRS = 2**27
#: The fractions of the negatives that are drawn among the linked groups, and uniformly.
_KNOWN_FRACTION = 0.08
_UNIFORM_FRACTION = 0.08
#: A candidate has the relevance 1 down to this rank of the retrieval score, and never less than the minimum.
_NUM_RELEVANT = 64
_MIN_RELEVANCE = 0.02
#: A positive is weighted by its query's number of positives to this power, so that hubs do not dominate the loss.
_QUERY_WEIGHT_EXPONENT = -0.25
_BLOCK_EXAMPLES = 64


class Examples(NamedTuple):
    """Training examples, whose ``num_slots`` is ``NUM_POSITIVES`` plus the number of negatives."""

    #: shape ``(num_examples, num_slots, num_features)``.
    features: np.ndarray
    #: shape ``(num_examples, num_slots)``. The candidate's relevance, multiplied for a positive by its query's weight,
    #: and for a negative by the number of candidates that it represents. An empty slot has 0.
    weights: np.ndarray
    #: shape ``(num_examples, num_slots)``. Whether the snapshot links the pair already.
    is_known: np.ndarray

    @classmethod
    def concatenate(cls, parts: Iterable[Self]) -> Self:
        """Join one or more sets of examples."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def collect_examples(
    windows: Iterable[TrainingWindow],
    build_features: Callable[[GraphSnapshot], PairFeatures],
    num_windows: int,
    rng: np.random.Generator,
) -> Examples | None:
    """Sample examples from the first ``num_windows`` windows that have links, or return ``None`` if none has."""
    parts = []
    num_sampled = 0
    for snapshot, links in itertools.islice((window for window in windows if window.links.nnz), num_windows):
        budget = min(max(_MAX_PAIRS // snapshot.num_groups, _MIN_EXAMPLES), _MAX_EXAMPLES)
        parts.append(sample_examples(build_features(snapshot), links, min(budget - num_sampled, -(-budget // 2)), rng))
        num_sampled += len(parts[-1].weights)
        if num_sampled == budget:
            break
    return Examples.concatenate(parts) if parts else None


def sample_examples(
    features: PairFeatures,
    links: sparse.csr_array,
    max_examples: int,
    rng: np.random.Generator,
    num_negatives: int = NUM_NEGATIVES,
) -> Examples:
    """Sample up to ``max_examples`` examples of the positive ``links``, shape ``(num_groups, num_groups)``."""
    queries, positives, is_filled = _split_positives(links, rng)
    selected = np.sort(rng.permutation(len(queries))[:max_examples])
    index = RetrievalIndex(features)
    offsets = rng.random(len(queries))
    positive_weights = is_filled * np.diff(links.indptr)[queries, None] ** _QUERY_WEIGHT_EXPONENT
    features.fill_caches()

    def sample_block(rows: np.ndarray) -> Examples:
        distinct_queries, query_rows = np.unique(queries[rows], return_inverse=True)
        is_known = features.matrices.links[distinct_queries].astype(bool).toarray()
        is_negative = features.snapshot.is_present & ~links[distinct_queries].astype(bool).toarray()
        is_negative[np.arange(len(distinct_queries)), distinct_queries] = False
        scores = index.score_groups(distinct_queries)
        relevance = compute_relevance(scores, is_known)
        probabilities = _compute_proposal(scores * np.sqrt(relevance), is_known, is_negative)
        negatives, negative_weights = _sample_negatives(probabilities, query_rows, offsets[rows], num_negatives)

        candidates = np.hstack([positives[rows], negatives])
        index_pairs = np.stack([queries[rows].repeat(candidates.shape[1]), candidates.ravel()], axis=1)
        weights = np.hstack([positive_weights[rows], negative_weights], dtype=np.float32)
        return Examples(
            features=np.ascontiguousarray(features.compute_pairs(index_pairs)).reshape(*candidates.shape, -1),
            weights=weights * relevance[query_rows[:, None], candidates],
            is_known=is_known[query_rows[:, None], candidates],
        )

    return Examples.concatenate(map_blocks(sample_block, split_blocks(selected, _BLOCK_EXAMPLES)))


def compute_relevance(scores: np.ndarray, is_known: np.ndarray) -> np.ndarray:
    """Return each candidate's weight in the loss, which falls with the square of its retrieval score below the top.

    Most links are too improbable to reach a top 10, and would otherwise dominate the loss. Positives and negatives get
    the same weight, so the softmax has the same optimum: the true rates.

    :param scores: shape ``(num_queries, num_groups)``, as are ``is_known`` and the result.
    :param is_known: Linked pairs have no retrieval score, and get the relevance 1.
    """
    count = min(_NUM_RELEVANT, scores.shape[1])
    thresholds = np.partition(scores, -count, axis=1)[:, -count, None]
    ratios = np.divide(scores, thresholds, out=np.ones_like(scores), where=(scores < thresholds) & ~is_known)
    return np.square(ratios).clip(min=_MIN_RELEVANCE)


def _split_positives(links: sparse.csr_array, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Shuffle each query's positives into rows of ``NUM_POSITIVES`` slots.

    :returns: Each row's query, shape ``(num_rows,)``; and its positives and whether each slot is filled, shape
        ``(num_rows, NUM_POSITIVES)`` each.
    """
    heads, tails = links.nonzero()
    tails = tails[np.argsort(heads + rng.random(len(heads)) / 2)]
    slots = (np.arange(len(heads)) - links.indptr[heads]) % NUM_POSITIVES
    rows = np.cumsum(slots == 0) - 1
    positives = tails[slots == 0, None].repeat(NUM_POSITIVES, axis=1)
    positives[rows, slots] = tails
    return heads[slots == 0], positives, np.arange(NUM_POSITIVES) < np.bincount(rows)[:, None]


def _compute_proposal(scores: np.ndarray, is_known: np.ndarray, is_negative: np.ndarray) -> np.ndarray:
    """Mix the retrieval ``scores``, which favour hard negatives, with uniform draws among known and all groups.

    Every array has the shape ``(num_queries, num_groups)``. The rows of the result are not normalised.
    """
    totals = scores.sum(axis=1, keepdims=True) + 1e-6
    known_scores = _KNOWN_FRACTION * totals / (1 + is_known.sum(axis=1, keepdims=True, dtype=np.float32))
    return (np.where(is_known, known_scores, scores) + _UNIFORM_FRACTION * totals / scores.shape[1]) * is_negative


def _sample_negatives(
    probabilities: np.ndarray, query_rows: np.ndarray, offsets: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Draw ``count`` negatives per example by systematic sampling.

    :param probabilities: shape ``(num_queries, num_groups)``. Unnormalised.
    :param query_rows: shape ``(num_examples,)``. Each example's row of ``probabilities``.
    :param offsets: shape ``(num_examples,)``. Uniform random numbers from 0 to 1.
    :returns: The group indices and their importance weights, shape ``(num_examples, count)`` each.
    """
    bounds = probabilities.cumsum(axis=1, dtype=float)
    steps = bounds[query_rows, -1:] / count
    points = (offsets[:, None] + np.arange(count)) * steps
    negatives = np.stack([bounds[row, :-1].searchsorted(x, "right") for row, x in zip(query_rows, points, strict=True)])
    sampled = probabilities[query_rows[:, None], negatives]
    return negatives, np.divide(steps, sampled, out=np.zeros(sampled.shape), where=sampled > 0)
