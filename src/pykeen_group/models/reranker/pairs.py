"""The (query, candidate) pairs that features are computed for, and reductions of evidence onto them."""

import numpy as np

#: Feature values, each of shape ``(num_pairs,)``, by name. A name starts with its feature group and a dot.
type Features = dict[str, np.ndarray]

#: Added to a confidence's denominator, so that a rule with few cases has a low confidence.
PSEUDO_COUNT = 5
#: Keeps the odds finite where single precision rounds a confidence to 1.
_MAX_CONFIDENCE = 1 - 1e-6


def compute_confidence(support: np.ndarray, num_cases: np.ndarray) -> np.ndarray:
    """Return the smoothed fraction of a rule's cases in which it is right."""
    return np.divide(support, num_cases + PSEUDO_COUNT, dtype=np.float32)


def compute_log_odds(confidences: np.ndarray) -> np.ndarray:
    """Return ``log(1 + odds)``, which separates confidences near 1. A pair that such a rule misses is likely true."""
    return -np.log1p(-np.minimum(confidences, _MAX_CONFIDENCE))


def compress_range(values: np.ndarray, resolution: float = 1e-3) -> np.ndarray:
    """Return ``log(1 + values / resolution)``, which is logarithmic above ``resolution`` and 0 at 0."""
    return np.log1p(values.astype(np.float32) / np.float32(resolution))


class Pairs:
    """Distinct (query row, candidate) pairs, with a dense ``O(1)`` lookup that takes ``O(b * num_entities)`` memory.

    >>> pairs = Pairs(np.array([0, 1]), np.array([2, 0]), shape=(2, 3))
    >>> pairs.find_indices(np.array([1, 1]), np.array([0, 2]))
    array([ 1, -1], dtype=int32)

    :param rows: shape ``(n,)``.
    :param entities: shape ``(n,)``.
    :param shape: The numbers of queries and of entities.
    """

    def __init__(self, rows: np.ndarray, entities: np.ndarray, shape: tuple[int, int]) -> None:
        self.rows = rows
        self.entities = entities
        self._indices = np.full(shape, -1, np.int32)
        self._indices[rows, entities] = np.arange(len(rows))

    def __len__(self) -> int:
        return len(self.rows)

    def find_indices(self, rows: np.ndarray, entities: np.ndarray) -> np.ndarray:
        """Return the index of each (row, entity) among the pairs, or -1."""
        return self._indices.take(rows * self._indices.shape[1] + entities)

    def reduce_sum(self, indices: np.ndarray, values: np.ndarray | None = None) -> np.ndarray:
        """Return each pair's sum of the ``values`` at its ``indices``; by default, their count."""
        return np.bincount(indices, values, len(self))

    def reduce_max(self, indices: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Return each pair's maximum of the non-negative ``values`` at its ``indices``, or 0."""
        maxima = np.zeros(len(self), values.dtype)
        np.maximum.at(maxima, indices, values)
        return maxima
