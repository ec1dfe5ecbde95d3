"""Compute the feature vectors of pairs of groups, a block at a time."""

from collections.abc import Callable, Collection
from functools import cached_property

import numpy as np

from .factorized import FactorizedMatrix
from .group_matrices import GroupMatrices
from .node_features import NodeFeature, list_node_features
from .pair_features import PairFeature, list_pair_features
from .snapshot import GraphSnapshot

#: The feature families that ``without`` can name. ``recency`` is the time decay within all families.
OPTIONAL_FAMILIES = ("members", "embeddings", "themes", "attributes", "names", "recency")
#: Version 1 is the feature set of models that were saved before the pretrained prior existed.
LATEST_VERSION = 2


class PairFeatures:
    """The features of a pair (U, V): the pair features, then the node features of U, then those of V.

    Only factors are stored, on first use, so memory grows with the graph and not with the number of pairs.

    :param without: Some of :data:`OPTIONAL_FAMILIES`.
    :param version: The version of the feature set.
    """

    def __init__(self, snapshot: GraphSnapshot, without: Collection[str] = (), version: int = LATEST_VERSION) -> None:
        self.snapshot = snapshot
        self.matrices = GroupMatrices(
            snapshot,
            use_recency="recency" not in without,
            use_members="members" not in without,
            prune_edges=version > 1,
        )
        self._excluded = {*without} if snapshot.values.shape[1] else {*without, "attributes"}
        self._version = version

        #: The family of each feature, by its name, in the order of the feature vector.
        self.families: dict[str, str] = {}
        #: The permutation that turns the features of (U, V) into those of (V, U).
        self.mirror: list[int] = []
        for family, name, _, is_symmetric in self._select_features(list_pair_features):
            names = [name] if is_symmetric else [name, f"{name}, reversed"]
            self.mirror.extend(reversed(range(len(self.mirror), len(self.mirror) + len(names))))
            self.families.update(dict.fromkeys(names, family))
        node_features = self._select_features(list_node_features)
        num_node_features = len(node_features)
        self.mirror.extend((len(self.mirror) + np.roll(np.arange(2 * num_node_features), num_node_features)).tolist())
        for side in ("query", "candidate"):
            self.families.update({f"{side} {name}": family for family, name, _ in node_features})

    @cached_property
    def pair_matrices(self) -> dict[str, FactorizedMatrix]:
        """Each pair feature for all pairs, by name."""
        matrices = {}
        for _, name, compute_factors, is_symmetric in self._select_features(list_pair_features):
            matrices[name] = FactorizedMatrix.from_factors(*compute_factors(self.matrices))
            if not is_symmetric:
                matrices[f"{name}, reversed"] = matrices[name].transpose()
        return matrices

    @cached_property
    def node_values(self) -> np.ndarray:
        """The node features, shape ``(num_node_features, num_groups)``."""
        features = self._select_features(list_node_features)
        return np.stack([feature.compute_values(self.matrices) for feature in features], dtype=np.float32)

    def fill_caches(self) -> None:
        """Compute the cached properties now, so that concurrent threads do not each compute them."""
        _ = self.pair_matrices, self.node_values

    def _select_features[T: (PairFeature, NodeFeature)](self, list_features: Callable[[bool, int], list[T]]) -> list[T]:
        """Return the definitions in use. They are not stored, since PyKEEN pickles a model and they hold lambdas."""
        features = list_features(self.snapshot.directed, self._version)
        return [feature for feature in features if feature.family not in self._excluded]

    def compute_rows(self, query_indices: np.ndarray) -> np.ndarray:
        """Return the features of each query group with every group, shape ``(num_queries, num_groups, num_features)``.

        :param query_indices: shape ``(num_queries,)``.
        """
        features = np.empty((len(self.mirror), len(query_indices), self.snapshot.num_groups), dtype=np.float32)
        for plane, matrix in zip(features, self.pair_matrices.values(), strict=False):
            np.maximum(matrix.compute_block(query_indices), 0, out=plane)
        query_planes, candidate_planes = np.split(features[len(self.pair_matrices) :], 2)
        query_planes[:] = self.node_values[:, query_indices, None]
        candidate_planes[:] = self.node_values[:, None, :]
        return np.moveaxis(features, 0, -1)

    def compute_pairs(self, index_pairs: np.ndarray) -> np.ndarray:
        """Return the features of some pairs, shape ``(num_pairs, num_features)``.

        Time and memory follow the number of distinct queries times the number of distinct candidates.

        :param index_pairs: shape ``(num_pairs, 2)``. The group indices of a query and a candidate.
        """
        queries, rows = np.unique(index_pairs[:, 0], return_inverse=True)
        candidates, columns = np.unique(index_pairs[:, 1], return_inverse=True)
        flat_indices = rows * len(candidates) + columns
        features = np.empty((len(self.mirror), len(index_pairs)), dtype=np.float32)
        for plane, matrix in zip(features, self.pair_matrices.values(), strict=False):
            np.maximum(matrix.compute_block(queries, candidates).take(flat_indices), 0, out=plane)
        for planes, groups in zip(np.split(features[len(self.pair_matrices) :], 2), index_pairs.T, strict=True):
            planes[:] = self.node_values.take(groups, axis=1)
        return features.T
