"""The graph lookups for TransL's batches with shared negatives."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from pykeen.typing import LABEL_HEAD, LABEL_TAIL, Target
from torch import Tensor

from ...graph.index import MatrixIndices
from ...graph.triples import split_triples
from ..protocols import BatchInputs, SharedRows
from .batch_connections import Lookup, get_batch_connections
from .links import DirectLinks, Paths
from .neighbourhood import Connections, Neighbourhood
from .paths import ShortPaths


class BatchIndices(NamedTuple):
    """The ``indices`` of ``TransL.score_shared``. Each positive triple is masked in all of them."""

    #: The local connections of the positive triples' heads, and then those of any candidate heads, once for each run.
    #: The extra entities are the positive tails, and then the candidate tails.
    connections: Connections
    #: The relation of each of those local connections.
    relations: Tensor
    #: With candidate heads, the sizes of the batch's runs of triples that have the same relation.
    run_sizes: list[int]
    #: If queries are deduplicated, their rows of scores. A row uses the query vector of its representative.
    shared_rows: SharedRows | None
    #: With link terms, the paths of the positive triples, and those of each side's candidates.
    paths: Paths | None
    candidate_paths: dict[Target, tuple[MatrixIndices, Paths]]


def compute_batch_indices(
    neighbourhood: Neighbourhood, links: DirectLinks | ShortPaths | None, batches: Sequence[BatchInputs]
) -> list[BatchIndices]:
    """Look up each batch. Queries are deduplicated only without candidate heads and without ``links``."""
    lookups, run_sizes = zip(*map(_build_lookup, batches), strict=True)
    return [
        BatchIndices(connections, lookup.relations, sizes, batch.shared_rows[LABEL_TAIL], *_find_paths(links, batch))
        for batch, lookup, sizes, connections in zip(
            batches, lookups, run_sizes, get_batch_connections(neighbourhood, lookups), strict=True
        )
    ]


def _build_lookup(batch: BatchInputs) -> tuple[Lookup, list[int]]:
    """Return the queries whose local connections a batch needs, and its ``run_sizes``."""
    heads, relations, tails = batch.triples.unbind(dim=1)
    run_sizes = []
    if (candidate_heads := batch.candidates.get(LABEL_HEAD)) is not None:
        run_relations, counts = relations.unique_consecutive(return_counts=True)
        run_sizes = counts.tolist()
        heads = torch.cat([heads, candidate_heads.repeat(len(run_sizes))])
        relations = torch.cat([relations, run_relations.repeat_interleave(len(candidate_heads))])
    return Lookup(heads, relations, tails, torch.cat([tails, batch.candidates[LABEL_TAIL]])), run_sizes


def _find_paths(
    links: DirectLinks | ShortPaths | None, batch: BatchInputs
) -> tuple[Paths | None, dict[Target, tuple[MatrixIndices, Paths]]]:
    """Return a batch's ``paths`` and ``candidate_paths``."""
    if links is None:
        return None, {}
    candidate_paths = {}
    for side, ids in batch.candidates.items():
        query_entities, relations, targets = split_triples(batch.triples, side)
        candidate_paths[side] = links.find_for_block(side, query_entities, relations, ids, masked_targets=targets)
    heads, relations, tails = batch.triples.unbind(dim=1)
    return links.find_for_triples(heads, relations, tails, mask=True), candidate_paths
