"""Sums of entity and relation vectors, such as ``h + r - t``, from one pass over each table."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from ...nn.bags import sum_bags
from ...nn.embedding import RowEmbedding


class Term(NamedTuple):
    """The rows ``ids`` of a table, shape ``(b,)``, times a number or a ``(b,)`` tensor that has no gradient."""

    ids: Tensor
    weights: Tensor | float = 1


class VectorSum(NamedTuple):
    """``b`` vectors, each the sum of its terms. It needs at least one term."""

    entity_terms: Sequence[Term] = ()
    relation_terms: Sequence[Term] = ()


def embed_sums(entities: RowEmbedding, relations: RowEmbedding, sums: Sequence[VectorSum]) -> tuple[Tensor, ...]:
    """Return the vectors of each sum, shape ``(b, d)``. Each table gets a single gradient."""
    sizes = [len((*entity_terms, *relation_terms)[0].ids) for entity_terms, relation_terms in sums]
    vectors = _sum_terms(entities, [item.entity_terms for item in sums], sizes)
    return vectors.add_(_sum_terms(relations, [item.relation_terms for item in sums], sizes)).split(sizes)


def _sum_terms(embedding: RowEmbedding, terms_by_sum: list[Sequence[Term]], sizes: list[int]) -> Tensor:
    """Return one table's part of all the sums, shape ``(sum(sizes), d)``, with a bag for each row."""
    num_terms = sum(size * len(terms) for terms, size in zip(terms_by_sum, sizes, strict=True))
    weights = embedding.weight.new_empty(num_terms)
    rows = torch.empty_like(weights, dtype=torch.long)
    offsets = []
    start = 0
    for terms, size in zip(terms_by_sum, sizes, strict=True):
        stop = start + size * len(terms)
        offsets.append(
            torch.arange(start, stop, len(terms), device=rows.device) if terms else rows.new_full((size,), start)
        )
        for index, term in enumerate(terms):
            rows[start + index : stop : len(terms)] = term.ids
            weights[start + index : stop : len(terms)] = term.weights
        start = stop
    offsets.append(rows.new_full((1,), num_terms))
    if embedding.needs_row_lookup:
        vectors = embedding(rows)
        rows = torch.arange(len(rows), device=rows.device)
    else:
        vectors = embedding()
    return sum_bags(vectors, rows, torch.cat(offsets), weights)
