"""The adjacency lists of TransL. A *bucket* is the set of one head's neighbours by one relation."""

from typing import NamedTuple

import torch
from torch import Tensor

from ...graph.index import GraphModule, compute_offsets, expand_ranges, sort_keys_, validate_key_count
from .edge_mask import EdgeMask
from .edges import EdgeIndex


class Buckets(NamedTuple):
    """The ``k`` buckets of ``h`` heads, as two nested CSR structures.

    After the buckets come ``x`` extra entities, as bags of one member. A single pass over all the bags then reads
    every vector that a batch needs, and the entity table gets a single gradient.
    """

    #: The distinct members, or ``None`` for all entities.
    entities: Tensor | None
    #: shape ``(m,)``. The members of all bags, as indices into ``entities``.
    members: Tensor
    #: shape ``(k + x + 1,)``. Where each bag starts in ``members``.
    member_offsets: Tensor
    #: shape ``(k,)``. The index of each bucket's head.
    head_indices: Tensor
    #: shape ``(h + 1,)``. Where each head's buckets start.
    head_offsets: Tensor
    #: shape ``(k,)``. Each bucket's relation, and its number of members.
    relations: Tensor
    sizes: Tensor


class Connections(NamedTuple):
    """The local connections of ``b`` queries, of which ``q`` are distinct in their head, relation or masked buckets.

    There are ``e`` entries: one for each distinct query and each bucket of its head.
    """

    buckets: Buckets
    #: shape ``(b,)``. Each query's index among the distinct ones.
    inverse: Tensor
    #: shape ``(q + 1,)``. Where each distinct query's entries start.
    offsets: Tensor
    #: shape ``(e,)``. The index of each entry's distinct query, of its bucket, and of its logit in the flattened W.
    segment_ids: Tensor
    bucket_indices: Tensor
    logit_indices: Tensor
    #: shape ``(e,)``. The size of each entry's bucket, minus 1 if an edge is masked.
    sizes: Tensor
    #: For each masked edge, the index of its query among all ``b``, and of its entry.
    masked_queries: Tensor
    masked_entries: Tensor


class Neighbourhood(GraphModule):
    """The outgoing edges of each entity, plus a last one to itself with the relation id ``num_relations``.

    It takes O(n + entities) memory for n triples. A lookup is linear in the edges of the distinct heads, plus the
    buckets of each distinct query's head.

    >>> triples = torch.tensor([[0, 0, 1], [0, 0, 2], [0, 1, 2]])
    >>> neighbourhood = Neighbourhood(EdgeIndex(triples, 3, 2), mask_pairs=False, compact=False)
    >>> buckets = neighbourhood.get_buckets(torch.tensor([0]))  # {1, 2} by relation 0, {2} by 1, and the head itself
    >>> buckets.relations, buckets.sizes, buckets.members
    (tensor([0, 1, 2]), tensor([2, 1, 1]), tensor([1, 2, 2, 0]))
    >>> connections = neighbourhood.get_connections(*triples.T)  # the first two mask an edge of the same bucket
    >>> connections.inverse, connections.sizes
    (tensor([0, 0, 1]), tensor([1, 1, 1, 2, 0, 1]))

    :param mask_pairs: As for :class:`EdgeMask`.
    :param compact: Whether buckets list their distinct members, so that no other entity's vector is read.
    """

    neighbours: Tensor
    bucket_relations: Tensor
    bucket_sizes: Tensor
    #: Where each head's neighbours start, and where its buckets start.
    edge_offsets: Tensor
    bucket_offsets: Tensor

    def __init__(self, edges: EdgeIndex, mask_pairs: bool, compact: bool) -> None:
        super().__init__()
        self.mask = EdgeMask(edges, mask_pairs)
        self.compact = compact
        self.num_relations = num_relations = edges.num_relations
        num_entities = edges.num_entities
        edge_keys = _encode_edges(edges)
        neighbours = edge_keys % num_entities
        edge_keys //= num_entities
        keys, sizes = edge_keys.unique_consecutive(return_counts=True)
        first_keys = torch.arange(num_entities + 1) * (num_relations + 1)
        self.register_graph_buffers(
            neighbours=neighbours,
            bucket_sizes=sizes,
            edge_offsets=torch.searchsorted(edge_keys, first_keys),
            bucket_offsets=torch.searchsorted(keys, first_keys),
            bucket_relations=keys.remainder_(num_relations + 1),  # after the last use of the keys
        )

    def extra_repr(self) -> str:  # noqa: D102
        return f"edges={len(self.neighbours)}, mask_pairs={self.mask.mask_pairs}"

    def count_edges(self, heads: Tensor) -> int:
        """Return the total number of neighbours of ``(h,)`` heads."""
        starts, stops = _get_ranges(self.edge_offsets, heads)
        return int((stops - starts).sum())

    def get_buckets(self, heads: Tensor) -> Buckets:
        """Return the buckets of ``(h,)`` heads."""
        return self.complete_buckets(self._read_buckets(heads))

    def complete_buckets(self, buckets: Buckets, extra_entities: Tensor | None = None) -> Buckets:
        """Append the bags of ``(x,)`` extra entities and, with ``compact``, list the distinct members."""
        _, members, offsets, *other_fields = buckets
        if extra_entities is not None:
            extra_offsets = torch.arange(len(members), len(members) + len(extra_entities) + 1, device=members.device)
            offsets = torch.cat([offsets[:-1], extra_offsets])
            members = torch.cat([members, extra_entities])
        entities, members = members.unique(return_inverse=True) if self.compact else (None, members)
        return Buckets(entities, members, offsets, *other_fields)

    def _read_buckets(self, heads: Tensor) -> Buckets:
        starts, stops = _get_ranges(self.bucket_offsets, heads)
        head_indices, buckets = expand_ranges(starts, stops)
        _, edges = expand_ranges(*_get_ranges(self.edge_offsets, heads))
        sizes = self.bucket_sizes.index_select(0, buckets)
        return Buckets(
            entities=None,
            members=self.neighbours.index_select(0, edges),
            member_offsets=compute_offsets(sizes),
            head_indices=head_indices,
            head_offsets=compute_offsets(stops - starts),
            relations=self.bucket_relations.index_select(0, buckets),
            sizes=sizes,
        )

    def get_connections(
        self, heads: Tensor, relations: Tensor, masked_tails: Tensor | None = None, extra_entities: Tensor | None = None
    ) -> Connections:
        """Return the local connections of ``(b,)`` queries.

        :param masked_tails: shape ``(m,)``, for ``m <= b``. The first ``m`` queries mask their edges to these tails.
        :param extra_entities: As for :meth:`complete_buckets`.
        """
        masked_queries = masked_relations = heads[:0]
        if masked_tails is not None:
            count = len(masked_tails)
            masked_queries, masked_relations = self.mask.find_edges(heads[:count], relations[:count], masked_tails)
        distinct_heads, head_indices = heads.unique(return_inverse=True)
        connections = self.connect_queries(distinct_heads, head_indices, relations, masked_queries, masked_relations)
        return connections._replace(buckets=self.complete_buckets(connections.buckets, extra_entities))

    def connect_queries(
        self, heads: Tensor, query_heads: Tensor, relations: Tensor, masked_queries: Tensor, masked_relations: Tensor
    ) -> Connections:
        """Return the local connections of ``b`` queries, ordered as ``heads`` are, before :meth:`complete_buckets`.

        :param heads: shape ``(h,)``. An entity that repeats gets its buckets again.
        :param query_heads: shape ``(b,)``, as is ``relations``. Each query's index into ``heads``.
        :param masked_queries: With ``masked_relations``, the result of :meth:`EdgeMask.find_edges`.
        """
        query_keys, inverse = self._deduplicate_queries(query_heads, relations, masked_queries, masked_relations)
        head_indices = query_keys // self.num_relations
        buckets = self._read_buckets(heads)

        starts, stops = _get_ranges(buckets.head_offsets, head_indices)
        segment_ids, bucket_indices = expand_ranges(starts, stops)
        offsets = compute_offsets(stops - starts)
        logit_indices = (query_keys % self.num_relations).index_select(0, segment_ids)
        logit_indices.add_(buckets.relations.index_select(0, bucket_indices), alpha=self.num_relations)

        masked_segments = inverse.index_select(0, masked_queries)
        masked_entries = torch.searchsorted(
            buckets.relations.add(buckets.head_indices, alpha=self.num_relations + 1),
            masked_relations.add(head_indices.index_select(0, masked_segments), alpha=self.num_relations + 1),
        ).add_((offsets[:-1] - starts).index_select(0, masked_segments))
        sizes = buckets.sizes.index_select(0, bucket_indices)
        sizes.scatter_(0, masked_entries, sizes.index_select(0, masked_entries) - 1)  # once, for a repeated entry
        return Connections(
            buckets, inverse, offsets, segment_ids, bucket_indices, logit_indices, sizes, masked_queries, masked_entries
        )

    def get_tails(self, relation: int) -> Tensor:
        """Return the tail of each edge of ``relation``, by a scan of all edges."""
        return self.neighbours[(self.bucket_relations == relation).repeat_interleave(self.bucket_sizes)]

    def _deduplicate_queries(
        self, heads: Tensor, relations: Tensor, masked_queries: Tensor, masked_relations: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return the ascending ``head * num_relations + relation`` of each distinct query, and the inverse indices.

        Queries that mask an edge of the same bucket have the same weights. One that masks several is kept distinct.
        """
        mask_ids = torch.zeros_like(heads).index_add_(0, masked_queries, masked_relations + 1)
        num_mask_ids = self.num_relations + 1
        if self.mask.mask_pairs:
            edge_counts = torch.zeros_like(heads).index_add_(0, masked_queries, torch.ones_like(masked_queries))
            mask_ids = mask_ids.where(edge_counts < 2, torch.arange(len(heads), device=heads.device) + num_mask_ids)
            num_mask_ids += len(heads)
        mask_ids.add_(relations.add(heads, alpha=self.num_relations), alpha=num_mask_ids)
        keys, inverse = mask_ids.unique(return_inverse=True)
        return keys // num_mask_ids, inverse


def _encode_edges(edges: EdgeIndex) -> Tensor:
    """Return the sorted keys ``(head * (num_relations + 1) + relation) * num_entities + tail``, self-loops included.

    They are computed in place, since on a large graph a temporary's page faults take longer than the arithmetic.
    """
    num_entities = edges.num_entities
    num_relations = edges.num_relations
    validate_key_count(num_entities**2 * (num_relations + 1))
    pairs, relations = edges.get_pairs()  # a pair is head * num_entities + tail
    keys = relations.mul_(num_entities).add_(pairs)
    heads = pairs.floor_divide_(num_entities)
    keys.add_(heads, alpha=num_relations * num_entities)
    entities = torch.arange(num_entities)
    loop_keys = (entities * (num_relations + 1) + num_relations) * num_entities + entities
    return sort_keys_(torch.cat([keys, loop_keys]))


def _get_ranges(offsets: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
    """Return the starts and the stops, each of shape ``(b,)``, of ``(b,)`` rows of a CSR structure."""
    return offsets.index_select(0, rows), offsets[1:].index_select(0, rows)
