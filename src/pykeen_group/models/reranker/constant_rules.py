"""Rules with constants: "an entity with the edge (i, x) also has the edge (r, t)".

A rule's *body* is the neighbour set of the entities with (i, x). No table is stored: the rules that a batch needs are
counted by one sparse product, over a fixed sample of each body.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from .graph import MAX_MEMBER_EDGES, Graph, Queries, build_count_matrix, expand_rows, sample_rows
from .pairs import Features, Pairs, compress_range, compute_confidence, compute_log_odds

#: The most bodies that are applied to one entity.
MAX_BODIES = 64
#: The most members of a body that are counted.
MAX_MEMBERS = 256
_LIFT_RESOLUTION = 0.3


class ConstantMatches(NamedTuple):
    """``n`` rules whose body holds for a query's entity. Each field but the last has shape ``(n,)``."""

    rows: np.ndarray
    targets: np.ndarray
    bodies: np.ndarray
    confidences: np.ndarray
    #: Shape ``(n,)``: the confidence among the body's members that have some edge with the query's relation.
    pca_confidences: np.ndarray
    #: Shape ``(b,)``: the number of bodies applied to each query.
    body_counts: np.ndarray


class ConstantRules:
    """Count and apply rules with constants, from the query's side and from the candidate's."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        bodies, members = graph.members.tocoo().coords
        is_shared = graph.set_sizes[bodies] > 1
        shared_sets = build_count_matrix(bodies[is_shared], members[is_shared], graph.members.shape)
        #: Entities by the bodies that are applied to them.
        self._entity_bodies = sample_rows(shared_sets.T.tocsr(), MAX_BODIES)
        #: Entities by the bodies in which they are counted, and its transpose.
        self._counted_bodies = sample_rows(sample_rows(shared_sets, MAX_MEMBERS).T.tocsr(), MAX_MEMBER_EDGES)
        self._counted_members = self._counted_bodies.T.tocsr()
        self._num_cases = np.diff(self._counted_members.indptr)

    def match_rules(self, queries: Queries) -> ConstantMatches:
        """Return the rules from the query entities' edges to any target."""
        query_bodies = self._find_query_bodies(queries).tocoo()
        bodies, body_indices = np.unique(query_bodies.col, return_inverse=True)
        members = self._counted_members[bodies]
        adjacency = self._build_adjacency(queries.relation)
        support = members @ adjacency
        num_pca_cases = members @ (np.diff(adjacency.indptr) > 0).astype(np.float32)
        rule_counts = np.diff(support.indptr)
        confidences = compute_confidence(support.data, np.repeat(self._num_cases[bodies], rule_counts))
        pca_confidences = compute_confidence(support.data, np.repeat(num_pca_cases, rule_counts))
        lengths, rules = expand_rows(support.indptr, body_indices)
        return ConstantMatches(
            rows=np.repeat(query_bodies.row.astype(np.int64), lengths),
            targets=support.indices[rules],
            bodies=np.repeat(query_bodies.col, lengths),
            confidences=confidences[rules],
            pca_confidences=pca_confidences[rules],
            body_counts=np.bincount(query_bodies.row, minlength=len(queries.entities)),
        )

    def compute_features(self, queries: Queries, matches: ConstantMatches, pairs: Pairs) -> Features:
        """Return the features of the rules that predict each pair, from either of its entities."""
        indices = pairs.find_indices(matches.rows, matches.targets)
        hits = np.flatnonzero(indices >= 0)
        indices = indices[hits]
        confidences = matches.confidences[hits]
        pca_confidences = matches.pca_confidences[hits]
        body_counts = np.maximum(matches.body_counts[pairs.rows], 1)
        query_side = self._reduce_rules(pairs, indices, confidences, matches.bodies[hits], queries.relation ^ 1)
        query_side["mean_confidence"] = compress_range(pairs.reduce_sum(indices, confidences) / body_counts, 1e-4)
        max_pca_confidences = pairs.reduce_max(indices, pca_confidences)
        query_side["max_pca_confidence"] = compress_range(max_pca_confidences)
        query_side["mean_pca_confidence"] = compress_range(pairs.reduce_sum(indices, pca_confidences) / body_counts)
        query_side["max_pca_log_odds"] = compute_log_odds(max_pca_confidences)
        # A rule's lift is its confidence over the prior: the fraction of the relation's sources with that target.
        priors = self._compute_priors(queries.relation, pairs.entities)
        log_lifts = compress_range(pca_confidences / priors[indices], _LIFT_RESOLUTION)
        query_side["max_lift"] = pairs.reduce_max(indices, log_lifts)
        query_side["mean_log_lift"] = pairs.reduce_sum(indices, log_lifts) / body_counts
        query_side["log_prior"] = np.log(priors)

        indices, bodies, confidences = self.match_candidate_rules(queries, pairs)
        body_counts = np.maximum(np.diff(self._entity_bodies.indptr)[pairs.entities], 1)
        candidate_side = self._reduce_rules(pairs, indices, confidences, bodies, queries.relation)
        candidate_side["mean_confidence"] = compress_range(pairs.reduce_sum(indices, confidences) / body_counts, 1e-4)
        return {f"constants.query.{name}": value for name, value in query_side.items()} | {
            f"constants.candidate.{name}": value for name, value in candidate_side.items()
        }

    def match_candidate_rules(self, queries: Queries, pairs: Pairs) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the pair index, the body and the confidence of the rules from a candidate's edges to its query."""
        targets = build_count_matrix(*queries.get_known_targets(), (len(queries.entities), self.graph.num_entities))
        support = (targets @ self._counted_bodies).tocoo()
        # A dense table over only the bodies with support. Its column 0 stands for all others.
        columns = np.zeros(support.shape[1], np.int32)
        columns[support.col] = 1
        supported_bodies = np.flatnonzero(columns)
        columns[supported_bodies] = np.arange(len(supported_bodies)) + 1
        table = np.zeros((support.shape[0], len(supported_bodies) + 1), np.float32)
        table[support.row, columns[support.col]] = compute_confidence(support.data, self._num_cases[support.col])

        candidate_bodies = self._entity_bodies[pairs.entities]
        indices = np.repeat(np.arange(len(pairs)), np.diff(candidate_bodies.indptr))
        confidences = table.take((pairs.rows * table.shape[1])[indices] + columns[candidate_bodies.indices])
        hits = np.flatnonzero(confidences)
        return indices[hits], candidate_bodies.indices[hits], confidences[hits]

    def _reduce_rules(
        self, pairs: Pairs, indices: np.ndarray, confidences: np.ndarray, bodies: np.ndarray, set_relation: int
    ) -> Features:
        """Reduce rules onto pairs. A body with ``set_relation`` shares a target: that is collaborative filtering."""
        shares_target = self.graph.set_relations[bodies] == set_relation
        max_confidences = pairs.reduce_max(indices, confidences)
        return {
            "max_confidence": compress_range(max_confidences),
            "max_log_odds": compute_log_odds(max_confidences),
            "squared_confidence_sum": compress_range(pairs.reduce_sum(indices, confidences**2), 1e-4),
            "shared_target_sum": compress_range(pairs.reduce_sum(indices, confidences * shares_target)),
            "count": compress_range(pairs.reduce_sum(indices), 0.5),
        }

    def _compute_priors(self, relation: int, targets: np.ndarray) -> np.ndarray:
        source_counts = self.graph.set_sizes[self.graph.find_sets(targets, relation ^ 1)]
        return (source_counts + 1) / (len(self.graph.get_relation_sets(relation)) + 1)

    def _find_query_bodies(self, queries: Queries) -> csr_array:
        rows, relations, targets = queries.edges
        bodies = self.graph.find_sets(targets, relations ^ 1)
        has_cases = self._num_cases[bodies] > 0
        shape = (len(queries.entities), len(self._num_cases))
        return sample_rows(build_count_matrix(rows[has_cases], bodies[has_cases], shape), MAX_BODIES)

    def _build_adjacency(self, relation: int) -> csr_array:
        sets = self.graph.get_relation_sets(relation)
        entity_sets = np.full(self.graph.num_entities, len(self._num_cases) - 1)
        entity_sets[self.graph.set_sources[sets]] = sets
        return self.graph.bounded_members[entity_sets]
