"""Find the triples that state the same fact, which leak into each other when they are in different splits."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

#: Two relations are redundant if each implies the other with more than this confidence.
MIN_MUTUAL_CONFIDENCE = 0.5
#: A relation is an incompletely recorded inverse if it implies the other's reverse with more than this confidence.
MIN_INVERSE_CONFIDENCE = 0.8
#: A triple follows trivially from one of a redundant relation that implies it with more than this confidence.
MIN_LEAKAGE_CONFIDENCE = 0.75

_COLUMNS = ["head", "relation", "tail"]


def find_redundant_relations(triples: np.ndarray) -> pd.DataFrame:
    """Find the symmetric relations, and the pairs of inverse or duplicate relations.

    The confidence that a relation implies another is ``(overlap - chance) / (1 - chance)``. ``overlap`` is the
    fraction of its entity pairs that the other has, and ``chance`` is the fraction of all pairs that the other has.
    The overlaps are one sparse product, so time is linear in the pairs of triples that join the same two entities.

    >>> find_redundant_relations(np.array([[0, 0, 1], [1, 0, 0], [2, 1, 3]])).round(2).to_numpy().tolist()
    [[0, 0, True, 0.61]]

    :param triples: shape ``(n, 3)``. Positive triples.
    :return: ``relation``, ``other``, ``is_inverse``, and the ``confidence`` that ``relation`` implies ``other``, in
        both orders. A symmetric relation is its own inverse.
    """
    distinct = pd.DataFrame(triples[triples[:, 0] != triples[:, 2]]).drop_duplicates()
    heads, relations, tails = distinct.to_numpy().T
    stride = triples.max(initial=0) + 1
    pair_ids, pairs = pd.factorize(np.concatenate([heads * stride + tails, tails * stride + heads]))
    sizes = np.bincount(relations, minlength=1)
    entity_count = len(np.union1d(heads, tails))
    chances = sizes / (entity_count * (entity_count - 1) + 1)
    forward, backward = (
        sparse.csr_array((np.ones(len(ids), dtype=np.int32), (relations, ids)), shape=(len(sizes), len(pairs) + 1))
        for ids in np.split(pair_ids, 2)
    )
    tables = []
    for is_inverse, incidence in ((False, forward), (True, backward)):
        shared = (forward @ incidence.T).tocoo()
        # Add-one smoothing keeps a coincidence between rare relations below the thresholds, and each chance below 1.
        confidences, converse_confidences = (
            (shared.data / (sizes[premises] + 1) - chances[conclusions]) / (1 - chances[conclusions])
            for premises, conclusions in ((shared.row, shared.col), (shared.col, shared.row))
        )
        is_redundant = np.minimum(confidences, converse_confidences) > MIN_MUTUAL_CONFIDENCE
        if is_inverse:
            is_redundant |= np.maximum(confidences, converse_confidences) > MIN_INVERSE_CONFIDENCE
        else:
            is_redundant &= shared.row != shared.col
        columns = {"relation": shared.row, "other": shared.col, "is_inverse": is_inverse, "confidence": confidences}
        tables.append(pd.DataFrame(columns)[is_redundant])
    return pd.concat(tables, ignore_index=True)


def assign_fact_ids(triples: np.ndarray, redundant_relations: pd.DataFrame) -> np.ndarray:
    """Return an id per triple, shape ``(n,)``, that is equal for repeated triples and for equivalent ones.

    >>> symmetric = pd.DataFrame({"relation": [0], "other": [0], "is_inverse": [True]})
    >>> assign_fact_ids(np.array([[0, 0, 1], [0, 1, 1], [1, 0, 0], [0, 1, 1]]), symmetric).tolist()
    [0, 1, 0, 1]

    :param triples: shape ``(n, 3)``.
    :param redundant_relations: As :func:`find_redundant_relations` returns them.
    """
    rows = pd.DataFrame(triples, columns=_COLUMNS)
    rows["node"] = rows.groupby(_COLUMNS, sort=False).ngroup()
    nodes = rows.drop_duplicates("node")
    edges = _replace_by_equivalents(nodes, redundant_relations).merge(nodes, on=_COLUMNS)
    graph = sparse.coo_array((np.ones(len(edges)), (edges["node_x"], edges["node_y"])), shape=(len(nodes), len(nodes)))
    _, components = connected_components(graph, directed=False)
    return components[rows["node"].to_numpy()]


def list_equivalent_triples(triples: np.ndarray, redundant_relations: pd.DataFrame) -> np.ndarray:
    """Return the triples, shape ``(m, 3)``, that state one of the ``(n, 3)`` triples by a redundant relation."""
    rows = _replace_by_equivalents(pd.DataFrame(triples, columns=_COLUMNS), redundant_relations)
    return rows[_COLUMNS].to_numpy(dtype=np.int64)


def _replace_by_equivalents(rows: pd.DataFrame, redundant_relations: pd.DataFrame) -> pd.DataFrame:
    matches = rows.merge(redundant_relations, on="relation")
    return matches.assign(
        head=matches["tail"].where(matches["is_inverse"], matches["head"]),
        relation=matches["other"],
        tail=matches["head"].where(matches["is_inverse"], matches["tail"]),
    )
