"""Indexes of triples by query. A query is an entity and a relation, and its target is the head or the tail."""

from pykeen.triples import CoreTriplesFactory
from pykeen.typing import LABEL_TAIL, Target
from torch import Tensor

from ..errors import InputError
from .index import GraphModule, Matches, MatrixIndices, PairIndex

#: One binary search costs about as much as reading this many pairs.
_SEARCH_COST = 16


def validate_triple_ids(triples: Tensor, num_entities: int, num_relations: int) -> None:
    """Reject ``(n, 3)`` triples with an id out of range, whose key in an index would be that of another triple."""
    if ((triples < 0) | (triples >= triples.new_tensor([num_entities, num_relations, num_entities]))).any():
        raise InputError(
            f"A triple has an id outside the model's {num_entities} entities and {num_relations} relations. "
            "Map all triples with the training factory's entity_to_id and relation_to_id."
        )


def add_inverse_triples(factory: CoreTriplesFactory, triples: Tensor) -> Tensor:
    """Map ``(n, 3)`` triples to the relation ids that a model scores, adding inverses if ``factory`` creates them.

    The result is that of the factory's ``_add_inverse_triples_if_necessary``, without its three temporary copies.
    """
    return build_directed_edges(triples) if factory.create_inverse_triples else triples


def build_directed_edges(triples: Tensor) -> Tensor:
    """Return ``(n, 3)`` triples with relation ``r`` as ``2r``, followed by their inverses with ``2r + 1``.

    >>> import torch
    >>> build_directed_edges(torch.tensor([[5, 1, 7]])).tolist()
    [[5, 2, 7], [7, 3, 5]]
    """
    result = triples.repeat(2, 1)
    result[:, 1] *= 2
    inverses = result[len(triples) :]
    inverses[:, 0] = triples[:, 2]
    inverses[:, 1] += 1
    inverses[:, 2] = triples[:, 0]
    return result


def split_triples(triples: Tensor, side: Target) -> tuple[Tensor, Tensor, Tensor]:
    """Split ``(*batch, 3)`` triples into query entities, relations and targets, where ``side`` is the target."""
    heads, relations, tails = triples.unbind(dim=-1)
    return (heads, relations, tails) if side == LABEL_TAIL else (tails, relations, heads)


class TargetIndex(PairIndex):
    """The (query, target) pairs of ``(n, 3)`` triples, with the complexity of :class:`PairIndex`.

    >>> import torch
    >>> index = TargetIndex(torch.tensor([[0, 1, 2], [0, 1, 3], [3, 0, 2]]), "tail", num_entities=4, num_relations=2)
    >>> index.find_targets(torch.tensor([0]), torch.tensor([1])).columns  # the tails of (0, 1, ?)
    tensor([2, 3])
    """

    def __init__(self, triples: Tensor, side: Target, num_entities: int, num_relations: int) -> None:
        query_entities, relations, targets = split_triples(triples, side)
        super().__init__(relations.add(query_entities, alpha=num_relations), targets, num_entities)
        self.num_relations = num_relations

    def get_query_keys(self, query_entities: Tensor, relations: Tensor) -> Tensor:
        """Return the row of each query. All shapes are ``(b,)``."""
        return query_entities * self.num_relations + relations

    def find_targets(self, query_entities: Tensor, relations: Tensor, candidates: Tensor | None = None) -> Matches:
        """Return the known targets of ``(b,)`` queries among ``(c,)`` candidates (by default, all entities)."""
        return self.find_in_block(self.get_query_keys(query_entities, relations), candidates)


class PositiveIndex(GraphModule):
    """A :class:`TargetIndex` and its transpose, for twice the memory.

    A lookup reads the triples of either the queries or the candidates, whichever are fewer, so a hub on one side does
    not slow it down.

    >>> import torch
    >>> index = PositiveIndex(torch.tensor([[0, 1, 2], [0, 1, 3]]), "tail", num_entities=4, num_relations=2)
    >>> index.find_positives(torch.tensor([3, 0]), torch.tensor([1, 1]), candidates=torch.tensor([3, 1]))  # (0, 1, 3)
    (tensor([1]), tensor([0]))
    """

    def __init__(self, triples: Tensor, side: Target, num_entities: int, num_relations: int) -> None:
        super().__init__()
        self.by_query = TargetIndex(triples, side, num_entities, num_relations)
        query_keys, targets = self.by_query.get_pairs()
        self.by_target = PairIndex(targets, query_keys, num_entities * num_relations)

    def find_positives(
        self,
        query_entities: Tensor,
        relations: Tensor,
        candidates: Tensor | None,
        segment_ids: MatrixIndices | None = None,
    ) -> MatrixIndices:
        """Return the known triples in a block of ``(b,)`` queries by ``(c,)`` candidates (``None``: all entities).

        :param segment_ids: shapes ``(b,)`` and ``(c,)``, ascending. If given, a query matches only the candidates of
            its own segment, and the result is ordered by segment.
        """
        query_keys = self.by_query.get_query_keys(query_entities, relations)
        if candidates is None or self._is_cheaper_by_query(query_keys, candidates):
            rows, columns, _ = self.by_query.find_in_block(query_keys, candidates, segment_ids)
        else:
            columns, rows, _ = self.by_target.find_in_block(candidates, query_keys, segment_ids and segment_ids[::-1])
        return rows, columns

    def _is_cheaper_by_query(self, query_keys: Tensor, candidates: Tensor) -> bool:
        cost = _count_pairs(self.by_target, candidates)
        return cost > _SEARCH_COST * len(query_keys) and cost > _count_pairs(self.by_query, query_keys)


def _count_pairs(index: PairIndex, rows: Tensor) -> int:
    starts, stops = index.get_row_ranges(rows)
    return int((stops - starts).sum())
