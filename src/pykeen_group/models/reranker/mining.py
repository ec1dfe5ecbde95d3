"""Count path rules: "a path with these relations from h to t implies (h, r, t)"."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from .graph import Edges, Graph, expand_rows, find_run_starts
from .walks import iter_walks

MIN_SUPPORT = 2
#: Counting stops after this many walks, or this many distinct (start entity, path) pairs.
_MAX_WALKS = 2**26
_MAX_PATH_COUNTS = 2**24
#: A batch has at most this many start entities, and this many (start entity, target) cells.
_MAX_BATCH_SIZE = 64
_MAX_BATCH_CELLS = 2**24


def mine_path_rules(graph: Graph, max_length: int) -> np.ndarray:
    """Count the rules over all start entities, or over a fixed random sample of them on a large graph.

    :return: shape ``(num_rules, 5)``, sorted. The columns are the directed relation r; the path code; the number of
        distinct (h, t) pairs that the path joins and that have r (the support); the number of all its pairs; and the
        number of its pairs whose h has some edge with r.
    """
    support_batches = []
    count_batches = []
    num_walks = 0
    num_counts = 0
    for entities in _iter_start_entities(graph):
        edges = graph.get_edges(entities)
        num_cells = len(entities) * graph.num_entities
        for walks in iter_walks(graph, entities, edges, max_length):
            keys = np.sort(walks.codes * num_cells + walks.rows * graph.num_entities + walks.nodes[-1])
            keys = keys[find_run_starts(keys)]
            support_batches.append(_count_support(graph, edges, keys, num_cells))
            path_rows, counts = _count_sorted(keys // graph.num_entities)
            codes, rows = np.divmod(path_rows, len(entities))
            count_batches.append((codes, entities[rows].astype(np.int32), counts.astype(np.int32)))
            num_walks += len(walks.rows)
            num_counts += len(codes)
        if num_walks > _MAX_WALKS or num_counts > _MAX_PATH_COUNTS:
            break

    rule_keys, counts = map(np.concatenate, zip(*support_batches, strict=True))
    rule_keys, rule_indices = np.unique(rule_keys, return_inverse=True)
    support = np.bincount(rule_indices, counts).astype(np.int64)
    codes, relations = np.divmod(rule_keys, graph.num_relations)
    rules = np.stack([relations, codes, support], axis=1)[(support >= MIN_SUPPORT) & (codes != relations + 1)]
    rules = rules[np.argsort(rules[:, 0], kind="stable")]
    return np.concatenate([rules, _count_cases(graph, rules, count_batches)], axis=1)


def _iter_start_entities(graph: Graph) -> Iterator[np.ndarray]:
    entities = np.random.default_rng(0).permutation(graph.num_entities)
    batch_size = np.clip(_MAX_BATCH_CELLS // graph.num_entities, 1, _MAX_BATCH_SIZE)
    return iter(np.split(entities, range(batch_size, len(entities), batch_size)))


def _count_sorted(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct values of the sorted, non-negative ``keys``, and their counts."""
    starts = find_run_starts(keys)
    return keys[starts], np.diff(starts, append=len(keys))


def _count_support(graph: Graph, edges: Edges, keys: np.ndarray, num_cells: int) -> tuple[np.ndarray, np.ndarray]:
    """Join the distinct ``code * num_cells + cell`` keys with ``edges``, and count each ``code * R + relation``."""
    edge_cells = edges.rows * graph.num_entities + edges.targets
    order = np.argsort(edge_cells)
    linked_cells, multiplicities = _count_sorted(edge_cells[order])
    is_linked = np.zeros(num_cells, bool)
    is_linked[linked_cells] = True
    codes, cells = np.divmod(keys[is_linked[keys % num_cells]], num_cells)
    offsets = np.cumulative_sum(multiplicities, include_initial=True)
    lengths, indices = expand_rows(offsets, np.searchsorted(linked_cells, cells))
    return _count_sorted(np.sort(np.repeat(codes, lengths) * graph.num_relations + edges.relations[order[indices]]))


def _count_cases(graph: Graph, rules: np.ndarray, count_batches: Sequence[tuple[np.ndarray, ...]]) -> np.ndarray:
    """Return the last two columns of :func:`mine_path_rules`, from (path code, start entity, pair count) arrays."""
    cases = np.zeros((len(rules), 2), np.int64)
    if not len(rules):
        return cases
    rule_codes, rule_columns = np.unique(rules[:, 1], return_inverse=True)
    codes, entities, counts = map(np.concatenate, zip(*count_batches, strict=True))
    columns = np.searchsorted(rule_codes, codes)
    is_used = rule_codes.take(columns, mode="clip") == codes
    shape = (graph.num_entities, len(rule_codes))
    pair_counts = csr_array((counts[is_used], (entities[is_used], columns[is_used])), shape=shape)
    cases[:, 0] = pair_counts.sum(axis=0)[rule_columns]
    offsets = np.searchsorted(rules[:, 0], np.arange(graph.num_relations + 1))
    for relation, (start, stop) in enumerate(pairwise(offsets)):
        if start < stop:
            sources = graph.set_sources[graph.get_relation_sets(relation)]
            cases[start:stop, 1] = pair_counts[sources].sum(axis=0)[rule_columns[start:stop]]
    return cases
