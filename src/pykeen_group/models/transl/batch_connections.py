"""Look up the local connections of many batches together, so that they share the operations and device syncs."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor

from ...graph.index import compute_offsets, expand_ranges
from .neighbourhood import Buckets, Connections, Neighbourhood

#: Bounds the temporaries of a joint lookup, in which each batch with a hub reads all of its edges.
_MAX_JOINT_EDGES = 2**22


class Lookup(NamedTuple):
    """The arguments of :meth:`.Neighbourhood.get_connections` for one batch. It has at least one query."""

    heads: Tensor
    relations: Tensor
    masked_tails: Tensor
    extra_entities: Tensor


class _Boundary(NamedTuple):
    """The index at which a batch starts, in each sequence of the joint connections."""

    query: int
    distinct_query: int
    entry: int
    masked_edge: int
    head: int
    bucket: int
    member: int


def get_batch_connections(neighbourhood: Neighbourhood, lookups: Sequence[Lookup]) -> list[Connections]:
    """Return ``neighbourhood.get_connections(*lookup)`` for each lookup."""
    heads, relations, masked_tails = (torch.cat([lookup[index] for lookup in lookups]) for index in range(3))
    sizes, mask_sizes = heads.new_tensor([(len(lookup.heads), len(lookup.masked_tails)) for lookup in lookups]).T

    # Each batch gets its own copy of a head, so that every sequence of the result is ordered by batch.
    num_entities = neighbourhood.mask.edges.num_entities
    first_keys = torch.arange(len(lookups) + 1, device=heads.device) * num_entities
    keys = heads + first_keys[:-1].repeat_interleave(sizes, output_size=len(heads))
    keys, query_heads = keys.unique(return_inverse=True)
    distinct_heads = keys % num_entities
    if len(lookups) > 1 and neighbourhood.count_edges(distinct_heads) > _MAX_JOINT_EDGES:
        halves = lookups[: len(lookups) // 2], lookups[len(lookups) // 2 :]
        return [batch for half in halves for batch in get_batch_connections(neighbourhood, half)]

    query_starts = compute_offsets(sizes)
    _, masking_queries = expand_ranges(query_starts[:-1], query_starts[:-1] + mask_sizes)
    indices, masked_relations = neighbourhood.mask.find_edges(
        heads.take(masking_queries), relations.take(masking_queries), masked_tails
    )
    joint = neighbourhood.connect_queries(
        distinct_heads, query_heads, relations, masking_queries.take(indices), masked_relations
    )

    boundaries = _find_boundaries(joint, query_starts, head_starts=torch.searchsorted(keys, first_keys))
    batches = (_slice_connections(joint, start, stop) for start, stop in pairwise(boundaries))
    return [
        batch._replace(buckets=neighbourhood.complete_buckets(batch.buckets, lookup.extra_entities))
        for batch, lookup in zip(batches, lookups, strict=True)
    ]


def _find_boundaries(joint: Connections, query_starts: Tensor, head_starts: Tensor) -> list[_Boundary]:
    """Return the start of each of ``n`` batches, and the end of the last. Both tensors have shape ``(n + 1,)``."""
    bucket_starts = joint.buckets.head_offsets.take(head_starts)
    # Every distinct query has a first entry, since its head has a self-loop.
    distinct_starts = torch.searchsorted(joint.bucket_indices.take(joint.offsets[:-1]), bucket_starts)
    columns = (
        query_starts,
        distinct_starts,
        joint.offsets.take(distinct_starts),
        torch.searchsorted(joint.masked_queries, query_starts),
        head_starts,
        bucket_starts,
        joint.buckets.member_offsets.take(bucket_starts),
    )
    return [_Boundary(*row) for row in torch.stack(columns, dim=1).tolist()]


def _slice_connections(joint: Connections, start: _Boundary, stop: _Boundary) -> Connections:
    """Return one batch's part of ``joint``, with its indices relative to ``start``."""
    bucket_range = slice(start.bucket, stop.bucket)
    entries = slice(start.entry, stop.entry)
    masked_edges = slice(start.masked_edge, stop.masked_edge)
    return Connections(
        buckets=Buckets(
            entities=None,
            members=joint.buckets.members[start.member : stop.member],
            member_offsets=joint.buckets.member_offsets[start.bucket : stop.bucket + 1] - start.member,
            head_indices=joint.buckets.head_indices[bucket_range] - start.head,
            head_offsets=joint.buckets.head_offsets[start.head : stop.head + 1] - start.bucket,
            relations=joint.buckets.relations[bucket_range],
            sizes=joint.buckets.sizes[bucket_range],
        ),
        inverse=joint.inverse[start.query : stop.query] - start.distinct_query,
        offsets=joint.offsets[start.distinct_query : stop.distinct_query + 1] - start.entry,
        segment_ids=joint.segment_ids[entries] - start.distinct_query,
        bucket_indices=joint.bucket_indices[entries] - start.bucket,
        logit_indices=joint.logit_indices[entries],
        sizes=joint.sizes[entries],
        masked_queries=joint.masked_queries[masked_edges] - start.query,
        masked_entries=joint.masked_entries[masked_edges] - start.entry,
    )
