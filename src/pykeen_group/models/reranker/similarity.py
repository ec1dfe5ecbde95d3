"""Features from the base model's entity vectors: cosines with centroids, and the votes of nearest neighbours."""

import numpy as np
import torch
from pykeen.models import Model
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn import functional

from .constant_rules import MAX_BODIES
from .graph import Graph, Queries, build_count_matrix, sample_rows
from .pairs import Features, Pairs, compress_range

#: The most entities in a centroid.
MAX_CENTROID_SIZE = 32
#: The number of entities that vote, and the powers of their cosines that weight the votes.
NUM_VOTERS = 64
VOTE_POWERS = (2, 8)
_EPSILON = 1e-6


class SimilarityFeatures:
    """Compare each query entity with its candidates, and with the entities that have the query's relation."""

    def __init__(self, model: Model, graph: Graph) -> None:
        self.model = model
        self.graph = graph
        self._sampled_members = sample_rows(graph.members, MAX_CENTROID_SIZE)

    def compute_features(self, queries: Queries, pairs: Pairs, *, is_inductive: bool) -> Features:
        """Return the features of each pair. If ``is_inductive``, a query entity's own vector is never read."""
        shape = (len(queries.entities), self.graph.num_entities)
        candidates, candidate_indices = np.unique(pairs.entities, return_inverse=True)
        candidate_vectors = self._embed_entities(candidates)
        candidate_sets = self._sampled_members[self.graph.find_sets(candidates, queries.relation ^ 1)]
        candidate_centroids = self._compute_centroids(candidate_sets)
        query_vectors = self._estimate_vectors(queries) if is_inductive else self._embed_entities(queries.entities)
        target_centroids, neighbour_centroids = (
            self._compute_centroids(sample_rows(build_count_matrix(*edges, shape).sign(), MAX_CENTROID_SIZE))
            for edges in (queries.get_known_targets(), (queries.edges.rows, queries.edges.targets))
        )
        cosines = {
            "pair": candidate_vectors @ query_vectors.T,
            "query_targets": candidate_vectors @ target_centroids.T,
            "candidate_targets": candidate_centroids @ query_vectors.T,
            "neighbours": candidate_vectors @ neighbour_centroids.T,
            "neighbours_and_candidate_targets": candidate_centroids @ neighbour_centroids.T,
        }
        features = {name: matrix.numpy(force=True)[candidate_indices, pairs.rows] for name, matrix in cosines.items()}
        features |= self._count_votes(queries, query_vectors, pairs)
        return {f"similarity.{name}": values for name, values in features.items()}

    def _count_votes(self, queries: Queries, query_vectors: Tensor, pairs: Pairs) -> Features:
        """Return the weighted fraction of the query entity's nearest sources of the relation that have the target."""
        sets = self.graph.get_relation_sets(queries.relation)
        sources = self.graph.set_sources[sets]
        is_query_entity = torch.from_numpy(queries.entities[:, None] == sources).to(query_vectors.device)
        matrix = (query_vectors @ self._embed_entities(sources).T).clamp_(min=0).masked_fill_(is_query_entity, 0)
        cosines, voters = (tensor.numpy(force=True) for tensor in matrix.topk(min(NUM_VOTERS, len(sources))))
        votes = self.graph.bounded_members[sets[voters.ravel()]].tocoo()
        indices = pairs.find_indices(np.indices(voters.shape)[0].ravel()[votes.row], votes.col)
        is_hit = indices >= 0
        features = {}
        for power in VOTE_POWERS:
            weights = (cosines / (cosines[:, :1] + _EPSILON)) ** power
            weights /= weights.sum(axis=1, keepdims=True) + _EPSILON
            totals = pairs.reduce_sum(indices[is_hit], weights.ravel()[votes.row[is_hit]])
            features[f"votes_{power}"] = compress_range(totals, 1e-2)
        return features

    def _estimate_vectors(self, queries: Queries) -> Tensor:
        """Return the direction of the other entities that share each query entity's edges, shape ``(b, d)``."""
        rows, relations, targets = queries.edges
        shape = (len(queries.entities), len(self.graph.set_sizes))
        bodies = build_count_matrix(rows, self.graph.find_sets(targets, relations ^ 1), shape)
        rows, bodies = sample_rows(bodies, MAX_BODIES).tocoo().coords
        edges, members = self._sampled_members[bodies].tocoo().coords
        is_other = members != queries.entities[rows[edges]]
        edges = edges[is_other]
        weights = 1 / (np.bincount(edges)[edges] + 1)  # each edge has about the same total weight
        shape = (len(queries.entities), self.graph.num_entities)
        return self._compute_centroids(csr_array((weights, (rows[edges], members[is_other])), shape=shape))

    def _compute_centroids(self, weights: csr_array) -> Tensor:
        """Return the direction of each row's weighted sum of entity vectors, or 0 for an empty row."""
        entities, columns = np.unique(np.pad(weights.indices, (0, 1)), return_inverse=True)  # never empty
        vectors = self._embed_entities(entities)
        indices, offsets = (torch.from_numpy(ids).to(vectors.device, torch.long) for ids in (columns, weights.indptr))
        values = torch.from_numpy(weights.data).to(vectors)
        sums = functional.embedding_bag(indices[:-1], vectors, offsets[:-1], mode="sum", per_sample_weights=values)
        return functional.normalize(sums)

    def _embed_entities(self, entities: np.ndarray) -> Tensor:
        """Return unit vectors, shape ``(n, d)``. They are 0 for a model without entity representations."""
        ids = torch.from_numpy(entities).to(self.model.device, torch.long)
        if not (representations := getattr(self.model, "entity_representations", None)):
            return torch.zeros(len(ids), 1, device=ids.device)
        vectors = representations[0](ids).detach()
        vectors = torch.view_as_real(vectors) if vectors.is_complex() else vectors
        return functional.normalize(vectors[..., None].flatten(start_dim=1).float())
