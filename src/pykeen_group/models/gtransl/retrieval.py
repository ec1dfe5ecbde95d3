"""A cheap first-stage score, for retrieving candidates and for sampling hard negatives."""

import numpy as np
from scipy import sparse

from .factorized import FactorizedMatrix
from .features import PairFeatures

#: The weight of each pair feature in the mixture, beside a weight of 1 for popularity alone.
MIXTURE_WEIGHTS = {
    "strength paths": 1.0,
    "proximity paths": 1.0,
    "three-step walks": 1.0,
    "common member neighbors": 0.5,
    "links to former members": 0.5,
    "shared members": 0.3,
    "rare theme cosine": 0.5,
    "shared values": 0.7,
    "value affinity": 0.5,
    "name cosine": 0.3,
}
#: These features do not grow with a candidate's size, so their components weight its popularity more.
_SIZE_FREE_FAMILIES = {"themes", "attributes", "names"}


class RetrievalIndex:
    """A mixture of distributions over each query group's candidates: one per pair feature, and one by popularity.

    Each component is linear in the factors of its feature, so the whole mixture is one :class:`FactorizedMatrix`, and
    a row costs as much as one wide feature.

    For example, if 3 of a group's 4 paths of length two lead to V, the component of paths gives V the probability 3/4.
    """

    def __init__(self, features: PairFeatures) -> None:
        matrices = features.matrices
        self.links = matrices.links
        popularity = (0.1 + matrices.count_recent(features.snapshot.links, 2)) * features.snapshot.is_present
        ones = np.ones((len(popularity), 1))
        components = [_normalize_component(FactorizedMatrix.from_factors(ones, ones), 1, popularity)]
        for name, weight in MIXTURE_WEIGHTS.items():
            if name in features.pair_matrices:
                exponent = 0.75 if features.families[name] in _SIZE_FREE_FAMILIES else 0.25
                components.append(_normalize_component(features.pair_matrices[name], weight, popularity**exponent))
        self.mixture = FactorizedMatrix(
            dense_left=np.hstack([one.dense_left for one in components]),
            dense_right=np.hstack([one.dense_right for one in components]),
            sparse_left=sparse.hstack([one.sparse_left for one in components], format="csr", dtype=np.float32),
            sparse_right=sparse.vstack([one.sparse_right for one in components], format="csr", dtype=np.float32),
        )

    def score_groups(self, query_indices: np.ndarray) -> np.ndarray:
        """Return the mixture, shape ``(num_queries, num_groups)``. Linked groups and the query group score 0."""
        scores = self.mixture.compute_block(query_indices)
        scores[self.links[query_indices].nonzero()] = 0
        scores[np.arange(len(query_indices)), query_indices] = 0
        return scores

    def retrieve_candidates(self, query_indices: np.ndarray, count: int, is_allowed: np.ndarray) -> np.ndarray:
        """Return each query's ``count`` best allowed groups in ascending order, shape ``(num_queries, count)``.

        :param is_allowed: shape ``(num_groups,)``. At least ``count`` entries must be true.
        """
        scores = self.score_groups(query_indices)
        scores[:, ~is_allowed] = -1
        return np.sort(np.argpartition(scores, -count, axis=1)[:, -count:], axis=1)


def _normalize_component(matrix: FactorizedMatrix, weight: float, column_weights: np.ndarray) -> FactorizedMatrix:
    """Scale the columns by ``column_weights``, shape ``(num_groups,)``, and then each row to the sum ``weight``."""
    row_weights = weight / (matrix.multiply_vector(column_weights) + 1e-6)
    return FactorizedMatrix(
        dense_left=(matrix.dense_left * row_weights[:, None]).astype(np.float32),
        dense_right=(matrix.dense_right * column_weights[:, None]).astype(np.float32),
        sparse_left=sparse.diags_array(row_weights) @ matrix.sparse_left,
        sparse_right=matrix.sparse_right @ sparse.diags_array(column_weights),
    )
