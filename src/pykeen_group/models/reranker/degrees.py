"""Features of a pair's two entities and of its relation, apart from any path between them."""

import numpy as np
from scipy.sparse import csr_array

from .graph import Graph, Queries, build_count_matrix
from .pairs import Features, Pairs, compress_range, compute_confidence


class DegreeFeatures:
    """Degrees, fan-outs, self-loops, and how well an entity's relations predict that it takes another one."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        sources = np.repeat(np.arange(graph.num_entities), graph.degrees)
        #: Entities by relations: the number of edges.
        self._edge_counts = build_count_matrix(sources, graph.relations, (graph.num_entities, graph.num_relations))
        has_relation = self._edge_counts.sign()
        self._source_counts = has_relation.sum(axis=0)
        #: Relations by relations: the number of entities with both, and their edges with the first.
        self._cooccurrences = (has_relation.T @ has_relation).tocsr()
        self._cooccurring_edges = (self._edge_counts.T @ has_relation).tocsr()
        relation_sizes = self._edge_counts.sum(axis=0)
        self._fanouts = relation_sizes / np.maximum(self._source_counts, 1)
        loop_counts = np.bincount(graph.relations[sources == graph.targets], minlength=graph.num_relations)
        _, pair_indices, pair_counts = np.unique(
            sources * graph.num_entities + graph.targets, return_inverse=True, return_counts=True
        )
        is_only_link = pair_counts[pair_indices] == 1
        only_link_sets = graph.find_sets(sources[is_only_link], graph.relations[is_only_link])
        #: For each neighbour set, the number of members that no other edge joins to its source.
        self._only_link_counts = np.bincount(only_link_sets, minlength=len(graph.set_sizes))
        self._loop_rates = compute_confidence(loop_counts, self._source_counts)

    def compute_features(self, queries: Queries, pairs: Pairs) -> Features:
        """Return the features of each pair."""
        relation = queries.relation
        candidates, candidate_indices = np.unique(pairs.entities, return_inverse=True)
        shape = (len(queries.entities), self.graph.num_relations)
        query_counts = build_count_matrix(queries.edges.rows, queries.edges.relations, shape)
        query_side = self._describe_entities(query_counts, relation)
        candidate_side = self._describe_entities(self._edge_counts[candidates], relation ^ 1)
        is_loop = queries.entities[pairs.rows] == pairs.entities
        sets = self.graph.find_sets(candidates, relation ^ 1)[candidate_indices]
        only_link_counts = self._only_link_counts[sets]
        return {
            "direct_edges.only_link_degree": np.log1p(only_link_counts),
            "direct_edges.only_link_fraction": (only_link_counts + 0.5) / (self.graph.set_sizes[sets] + 1),
            **{f"degrees.query.{name}": value[pairs.rows] for name, value in query_side.items()},
            **{f"degrees.candidate.{name}": value[candidate_indices] for name, value in candidate_side.items()},
            "degrees.fan_out": np.full(len(pairs), np.log1p(self._fanouts[relation])),
            "degrees.fan_in": np.full(len(pairs), np.log1p(self._fanouts[relation ^ 1])),
            "degrees.is_loop": is_loop,
            "degrees.loop_rate": is_loop * compress_range(self._loop_rates[relation]),
        }

    def _describe_entities(self, edge_counts: csr_array, relation: int) -> Features:
        """Describe the entities in the rows of ``edge_counts`` as sources of ``relation``."""
        num_rows = edge_counts.shape[0]
        rows = np.repeat(np.arange(num_rows), np.diff(edge_counts.indptr))
        relations = edge_counts.indices
        is_other = relations != relation
        other_counts = np.maximum(np.bincount(rows, is_other, num_rows), 1)
        confidences, expected_edges = (
            compute_confidence(_densify_row(table, relation), self._source_counts)[relations] * is_other
            for table in (self._cooccurrences, self._cooccurring_edges)
        )
        max_confidences = np.zeros(num_rows, np.float32)
        np.maximum.at(max_confidences, rows, confidences)
        relation_degrees = np.bincount(rows, edge_counts.data * ~is_other, num_rows)
        return {
            "degree": np.log1p(np.bincount(rows, edge_counts.data, num_rows)),
            "relation_degree": np.log1p(relation_degrees),
            "has_relation": relation_degrees > 0,
            "inverse_degree": np.log1p(np.bincount(rows, edge_counts.data * (relations == relation ^ 1), num_rows)),
            "max_type_confidence": max_confidences,
            "mean_type_confidence": compress_range(np.bincount(rows, confidences, num_rows) / other_counts, 1e-2),
            "expected_relation_degree": compress_range(np.bincount(rows, expected_edges, num_rows) / other_counts, 0.1),
        }


def _densify_row(matrix: csr_array, row: int) -> np.ndarray:
    """Return one row, shape ``(num_columns,)``. SciPy's indexing has a fixed cost that would dominate a small batch."""
    entries = slice(*matrix.indptr[row : row + 2])
    return np.bincount(matrix.indices[entries], matrix.data[entries], matrix.shape[1])
