"""Rank the candidates of many queries in batches, without impossible, untrained or given triples."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import batched
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from pykeen.models import Model
from pykeen.typing import LABEL_HEAD, LABEL_TAIL, Target
from torch import Tensor

from ...evaluation.ranking import choose_block_shape, validate_scores
from ...evaluation.ranking_calibration import RankingCalibration
from ...evaluation.triple_sets import is_among
from ...graph.index import MatrixIndices
from ...graph.triples import TargetIndex
from ...models.adapters import get_base_model, get_training_hints, predict_targets
from .implied_triples import ImpliedTriples
from .labelled_triples import TrainedLabels
from .queries import Query

#: To rank a whole relation, this many of its tails propose heads, and at least this many heads are then ranked.
_NUM_RELATION_QUERIES = 1024


class _Block(NamedTuple):
    """``b`` queries by their index among all. The tensors have shape ``(b, num_entities)``."""

    indices: Tensor
    scores: Tensor
    #: A given positive triple.
    is_known: Tensor
    #: A possible triple that was not given.
    is_new: Tensor
    #: A new triple that is among the :class:`ImpliedTriples`.
    is_implied: Tensor


class CandidateRanker:
    """Build the tables of :meth:`.TrainedModel.predict`.

    :param held_out: shape ``(n, 3)``. The known positives that are not training triples.
    :param negatives: shape ``(m, 3)``.
    """

    def __init__(
        self,
        model: Model,
        labels: TrainedLabels,
        held_out: Tensor,
        negatives: Tensor,
        implied: ImpliedTriples,
        calibration: RankingCalibration | None,
    ) -> None:
        self.model = model
        self.labels = labels
        self.held_out = held_out
        self.negatives = negatives
        self.implied = implied
        self.calibration = calibration
        self._softmax = calibration or RankingCalibration(get_training_hints(get_base_model(model)).temperature)
        self._entity_labels = pd.Series(labels.factory.entity_id_to_label)
        self._get_indexes = cache(self._build_indexes)

    def rank_queries(
        self, queries: Sequence[Query], top: int | None, is_allowed: Tensor, *, include_known: bool
    ) -> pd.DataFrame:
        """Return the ``top`` rows of each query, indexed by query. ``is_allowed`` has shape ``(num_entities,)``."""
        parts = []
        for block in self._iter_blocks(queries):
            is_listed = (block.is_new | block.is_known & include_known) & is_allowed
            is_selected = _mark_best(block.scores, is_listed, top) | block.is_implied & is_allowed
            rows, targets = is_selected.nonzero(as_tuple=True)
            part = {"query": block.indices[rows], "target": targets, "score": block.scores[rows, targets].double()}
            part["priority"] = torch.zeros(len(rows), dtype=torch.double)
            if self.calibration and queries[int(block.indices[0])].links is None:
                log_softmax = self.calibration.normalize_scores(block.scores, block.is_new)[rows, targets]
                probabilities = self.calibration.compute_probabilities(log_softmax, block.is_known.sum(dim=1)[rows])
                confidences = self._find_confidences(queries, part["query"], targets, block.is_implied[rows, targets])
                part["probability"] = torch.from_numpy(probabilities).maximum(confidences)
                part["probability"].masked_fill_(block.is_known[rows, targets], 1)
                # Without an implied triple, a query's scores have the order of its probabilities.
                part["priority"] = part["probability"] * block.is_implied.any(dim=1)[rows]
            if include_known:
                part["known"] = block.is_known[rows, targets]
            parts.append(pd.DataFrame({name: values.numpy() for name, values in part.items()}))
        table = pd.concat(parts, ignore_index=True)
        table["target"] = self._entity_labels[table["target"]].to_numpy()
        table = table.sort_values(["query", "priority", "score", "target"], ascending=[True, False, False, True])
        table.insert(0, "rank", table.groupby("query").cumcount() + 1)
        return self._label_rows(queries, table if top is None else table[table["rank"] <= top])

    def rank_relation(self, relation: int, top: int, is_allowed: Tensor) -> pd.DataFrame:
        """Return the likeliest new triples of ``relation``, scored by ``log P(head) + log P(tail | head)``.

        ``P(head)`` is the mean of ``P(head | tail)`` over the relation's most frequent tails, by their frequency. An
        implied triple's score is the logarithm of its confidence.
        """
        triples = self.labels.factory.mapped_triples.cpu()
        tail_counts = triples[triples[:, 1] == relation, 2].bincount(minlength=len(is_allowed))
        tails = _find_largest(tail_counts * (1 + is_allowed * len(triples)), _NUM_RELATION_QUERIES)
        tail_weights = tail_counts[tails] / tail_counts[tails].sum()
        head_weights = torch.zeros(len(is_allowed))
        for block in self._iter_blocks(self._build_queries(tails, relation, LABEL_HEAD)):
            head_weights += (
                tail_weights[block.indices] @ self._softmax.normalize_scores(block.scores, block.is_new).exp()
            )

        heads = _find_largest(head_weights, max(top, _NUM_RELATION_QUERIES))
        parts = [self._tabulate_implied_triples(relation, is_allowed)]
        for block in self._iter_blocks(self._build_queries(heads, relation, LABEL_TAIL)):
            scores = self._softmax.normalize_scores(block.scores, block.is_new)
            scores += head_weights[heads[block.indices], None].log()
            is_listed = block.is_new & ~block.is_implied & is_allowed
            rows, targets = np.nonzero(
                _mark_best(scores.view(1, -1), is_listed.view(1, -1), top).view_as(scores).numpy()
            )
            part = {"head": heads[block.indices].numpy()[rows], "tail": targets, "score": scores.numpy()[rows, targets]}
            parts.append(pd.DataFrame(part))
        table = pd.concat(parts, ignore_index=True)
        table = table.assign(**{side: self._entity_labels[table[side]].to_numpy() for side in ("head", "tail")})
        table = table.sort_values(["score", "head", "tail"], ascending=[False, True, True], ignore_index=True)[:top]
        table.insert(1, "relation", self.labels.factory.relation_id_to_label[relation])
        table.insert(3, "rank", table.index + 1)
        return table

    def _find_confidences(
        self, queries: Sequence[Query], indices: Tensor, targets: Tensor, is_implied: Tensor
    ) -> Tensor:
        """Return the confidence of the target of each query index, or 0. All shapes are ``(n,)``."""
        confidences = torch.zeros(len(targets), dtype=torch.double)
        if is_implied.any():
            cells = zip(indices[is_implied].tolist(), targets[is_implied].tolist(), strict=True)
            triples = torch.tensor([queries[index].build_triple(target) for index, target in cells])
            confidences[is_implied] = self.implied.find_confidences(triples)
        return confidences

    def _tabulate_implied_triples(self, relation: int, is_allowed: Tensor) -> pd.DataFrame:
        triples, confidences = self.implied
        is_listed = (triples[:, 1] == relation) & is_allowed[triples[:, 2]]
        is_listed &= ~is_among(triples, torch.cat([self.held_out, self.negatives]))
        heads, _, tails = triples[is_listed].numpy().T
        return pd.DataFrame({"head": heads, "tail": tails, "score": confidences[is_listed].log().numpy()})

    def _build_queries(self, entities: Tensor, relation: int, target: Target) -> list[Query]:
        id_to_label = self.labels.factory.entity_id_to_label
        return [Query(self.labels, id_to_label[entity], entity, relation, target) for entity in entities.tolist()]

    def _label_rows(self, queries: Sequence[Query], table: pd.DataFrame) -> pd.DataFrame:
        """Replace the columns ``query`` and ``target`` by ``head``, ``relation`` and ``tail``."""
        relation_labels = self.labels.factory.relation_id_to_label
        fields = [(query.entity_label, relation_labels[query.relation], query.target) for query in queries]
        entities, relations, sides = np.array(fields, dtype=object)[table["query"]].T
        triples = {
            "head": np.where(sides == LABEL_HEAD, table["target"], entities),
            "relation": relations,
            "tail": np.where(sides == LABEL_TAIL, table["target"], entities),
        }
        columns = [name for name in ("rank", "score", "probability", "known") if name in table]
        return (
            pd.DataFrame(triples, dtype="str")
            .join(table[columns].reset_index(drop=True))
            .set_axis(table["query"].to_numpy())
        )

    def _build_indexes(self, side: Target) -> list[TargetIndex]:
        positives = torch.cat([self.labels.factory.mapped_triples.cpu(), self.held_out])
        sizes = self.model.num_entities, self.model.num_real_relations
        return [TargetIndex(triples, side, *sizes) for triples in (positives, self.negatives, self.implied.triples)]

    def _iter_blocks(self, queries: Sequence[Query]) -> Iterator[_Block]:
        row_count, column_count = choose_block_shape(self.model, self.model.num_entities)
        batch_size = max(1, row_count * column_count // self.model.num_entities)
        for side in (LABEL_HEAD, LABEL_TAIL):
            # Sorting lets a model share work among the queries of one relation.
            keys = sorted(
                (query.relation, query.entity, index)
                for index, query in enumerate(queries)
                if query.target == side and query.links is None
            )
            for batch in batched(keys, batch_size, strict=False):
                relations, entities, indices = torch.tensor(batch).unbind(dim=1)
                scores = predict_targets(self.model, torch.stack([entities, relations, entities], dim=1), side)
                is_possible = self.labels.coverage.mark_possible_targets(entities, relations)
                cells = [index.find_targets(entities, relations)[:2] for index in self._get_indexes(side)]
                yield self._build_block(indices, scores, is_possible, *cells)
        for index, query in enumerate(queries):
            if query.links is not None:
                targets = [
                    query.find_targets(query.links, self.held_out),
                    *map(query.find_targets, (self.negatives, self.implied.triples)),
                ]
                cells = [(torch.zeros_like(columns), columns) for columns in targets]
                scores = query.score_new_entity(self.model)[None]
                yield self._build_block(
                    torch.tensor([index]), scores, self.labels.coverage.is_trained_entity[None], *cells
                )

    def _build_block(
        self,
        indices: Tensor,
        scores: Tensor,
        is_possible: Tensor,
        known_cells: MatrixIndices,
        negative_cells: MatrixIndices,
        implied_cells: MatrixIndices,
    ) -> _Block:
        validate_scores(self.model, scores)
        is_known = torch.zeros_like(is_possible)
        is_known[known_cells] = True
        is_new = is_possible & ~is_known
        is_new[negative_cells] = False
        is_implied = torch.zeros_like(is_new)
        is_implied[implied_cells] = True
        return _Block(indices, scores.float().cpu(), is_known & is_possible, is_new, is_implied & is_new)


def _mark_best(scores: Tensor, is_listed: Tensor, top: int | None) -> Tensor:
    """Mark each row's ``top`` listed scores, and any that tie with the last. All shapes are ``(b, n)``."""
    if top is None or top >= scores.shape[1]:
        return is_listed
    return is_listed & (scores >= scores.masked_fill(~is_listed, -torch.inf).topk(top).values[:, -1:])


def _find_largest(weights: Tensor, count: int) -> Tensor:
    """Return the indices of at most ``count`` of the largest positive ``weights``, shape ``(n,)``."""
    indices = weights.argsort(descending=True, stable=True)[:count]
    return indices[weights[indices] > 0]
