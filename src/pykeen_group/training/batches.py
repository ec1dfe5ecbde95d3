"""Do the index lookups of batches ahead of their steps, so that a step needs no device sync."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import torch
from pykeen.models import Model
from pykeen.typing import Target
from torch import Tensor

from .._compat import map_tensors
from ..graph.index import MatrixIndices, expand_ranges, group_equal_keys
from ..graph.triples import PositiveIndex, split_triples
from ..models.adapters import get_training_hints
from ..models.protocols import BatchIndexingModel, BatchInputs, Candidates, Queries, SharedRows
from .sampling import Sample


class SideIndices(NamedTuple):
    """How the ``(q, n)`` score matrix of one side relates to the ``b`` triples of a batch."""

    #: The elements that are positive triples, and so are masked.
    positive_indices: MatrixIndices
    #: ``None`` if triple ``i`` has row ``i``.
    shared_rows: SharedRows | None

    def expand_to_triples(self, values: Tensor) -> Tensor:
        """Map values of shape ``(q, *)`` to shape ``(b, *)``."""
        return values if self.shared_rows is None else values.index_select(0, self.shared_rows.rows)


class SharedBatch(NamedTuple):
    """The inputs of one training step."""

    #: shape ``(b, 3)``.
    triples: Tensor
    candidates: Candidates
    queries: Queries
    #: In the order of ``candidates``.
    sides: list[SideIndices]
    #: The result of the model's batch indexer, if it has one.
    model_indices: Any

    def to(self, device: torch.device) -> Self:
        """Return the batch on ``device``."""
        return self if self.triples.device == device else map_tensors(lambda tensor: tensor.to(device), self)


class BatchCollator:
    """Build batches from samples, on the device of ``positives``.

    The masks of all the samples are looked up together, so the operations and device syncs are shared among them.

    :param positives: shape ``(n, 3)``. The triples that are never negatives, with the relation ids that are scored.
    """

    def __init__(self, model: Model, positives: Tensor, sides: tuple[Target, ...], num_entities: int) -> None:
        self.indexer = model.create_batch_indexer() if isinstance(model, BatchIndexingModel) else None
        self.positives = {side: PositiveIndex(positives, side, num_entities, model.num_relations) for side in sides}
        self.num_queries = num_entities * model.num_relations
        self.deduplicate = get_training_hints(model).deduplicate_queries

    def __call__(self, samples: Sequence[Sample]) -> list[SharedBatch]:
        """Return the batch of each sample."""
        triples = _Segments.from_tensors([sample.triples for sample in samples])
        results = {
            side: self._index_side(
                triples, _Segments.from_tensors([sample.candidates[side] for sample in samples]), side
            )
            for side in self.positives
        }
        batches = []
        inputs = []
        for index, sample in enumerate(samples):
            queries = {side: side_queries[index] for side, (side_queries, _) in results.items()}
            sides = [side_indices[index] for _, side_indices in results.values()]
            batches.append(SharedBatch(*sample, queries, sides, model_indices=None))
            shared_rows = {side: indices.shared_rows for side, indices in zip(results, sides, strict=True)}
            inputs.append(BatchInputs(*sample, queries, shared_rows))
        if self.indexer is None:
            return batches
        return [batch._replace(model_indices=item) for batch, item in zip(batches, self.indexer(inputs), strict=True)]

    def _index_side(
        self, triples: _Segments, candidates: _Segments, side: Target
    ) -> tuple[Sequence[Tensor], list[SideIndices]]:
        """Return each batch's queries, shape ``(q, 3)``, and its indices."""
        queries = triples
        shared_rows: Sequence[SharedRows | None] = [None] * len(triples.sizes)
        if self.deduplicate:
            queries, shared_rows = self._deduplicate_queries(triples, side)
        query_entities, relations, _ = split_triples(queries.values, side)
        rows, columns = self.positives[side].find_positives(
            query_entities, relations, candidates.values, segment_ids=(queries.segment_ids, candidates.segment_ids)
        )
        sizes = queries.count_by_segment(rows)
        positive_indices = zip(
            queries.split_indices(rows, sizes), candidates.split_indices(columns, sizes), strict=True
        )
        return queries.values.split(queries.sizes), list(map(SideIndices, positive_indices, shared_rows, strict=True))

    def _deduplicate_queries(self, triples: _Segments, side: Target) -> tuple[_Segments, list[SharedRows]]:
        """Return one triple for each distinct query of each batch, and each batch's rows."""
        keys = self.positives[side].by_query.get_query_keys(*split_triples(triples.values, side)[:2])
        order, sorted_rows, offsets = group_equal_keys(keys.add_(triples.segment_ids, alpha=self.num_queries))
        representatives = order.index_select(0, offsets[1:] - 1)
        duplicates = order[:-1][sorted_rows.diff() == 0]
        queries = _Segments(triples.values.index_select(0, representatives), triples.count_by_segment(representatives))
        rows = torch.empty_like(order).scatter_(0, order, sorted_rows)
        shared_rows = map(
            SharedRows,
            queries.split_indices(rows, triples.sizes),
            triples.split_indices(representatives, queries.sizes),
            triples.split_indices(duplicates, triples.count_by_segment(duplicates)),
            strict=True,
        )
        return queries, list(shared_rows)


class _Segments:
    """The concatenation of one tensor for each batch, shape ``(sum(sizes), *)``."""

    def __init__(self, values: Tensor, sizes: list[int]) -> None:
        self.values = values
        self.sizes = sizes
        lengths = torch.tensor(sizes, device=values.device)
        self.segment_ids, self.local_indices = expand_ranges(torch.zeros_like(lengths), lengths)

    @classmethod
    def from_tensors(cls, tensors: list[Tensor]) -> Self:
        return cls(torch.cat(tensors), [len(tensor) for tensor in tensors])

    def split_indices(self, indices: Tensor, sizes: list[int]) -> tuple[Tensor, ...]:
        """Split ``(m,)`` indices into ``values`` by ``sizes``, and make each relative to the start of its segment."""
        return self.local_indices.index_select(0, indices).split(sizes)

    def count_by_segment(self, indices: Tensor) -> list[int]:
        """Return how many of the ``(m,)`` indices into ``values``, which are ordered by segment, lie in each one."""
        boundaries = torch.arange(len(self.sizes) + 1, device=indices.device)
        return torch.searchsorted(self.segment_ids.index_select(0, indices), boundaries).diff().tolist()
