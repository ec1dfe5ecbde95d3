"""Score an ``ERModel`` from its representations and its interaction, bypassing its own scoring methods."""

import itertools
from functools import partial
from typing import Any

import torch
from pykeen.models import ERModel, Model
from pykeen.nn import Embedding
from pykeen.typing import LABEL_HEAD, LABEL_TAIL, Target
from pykeen.utils import get_batchnorm_modules, get_dropout_modules
from torch import Tensor

from ..._compat import has_forward_hooks
from ...graph.triples import split_triples
from ...nn.distance import LazyScoreMatrix
from ..protocols import Candidates, Queries, ScoreMatrix, SharedScorer
from .base import Factorization, IndexedRelations
from .broadcasting import score_by_broadcasting
from .lookup import Lookup, has_regularizer, is_plain_table, look_up_representations
from .normalization import record_statistics
from .registry import find_factorization

#: A model that overrides any of these methods may have other scores than its interaction.
_SCORING_METHODS = [name for name in dir(ERModel) if name.startswith(("score", "predict", "_get_", "_prepare_"))]


def has_standard_scoring(model: Model) -> bool:
    """Return whether the scores of ``model`` are exactly its interaction's, in single or double precision."""
    return (
        isinstance(model, ERModel)
        and not isinstance(model, SharedScorer)
        and len(model.entity_representations) > 0
        and all(getattr(getattr(model, name), "__func__", None) is getattr(ERModel, name) for name in _SCORING_METHODS)
        and not has_forward_hooks(model)
        and all(parameter.dtype in (torch.float32, torch.float64) for parameter in model.parameters())
    )


class InteractionScorer:
    """The :class:`~..protocols.SharedScorer` of a model for which :func:`has_standard_scoring` holds.

    A step adds the same regularisation term as ``score_hrt`` of the triples, and ``score_h`` and ``score_t`` of the
    queries and candidates.
    """

    def __init__(self, model: Any) -> None:
        self.model = model
        self.factorization = find_factorization(model)

    def get_factorization(self, side: Target, training: bool) -> Factorization | None:
        """Return the factorization, if it holds for ``side`` in the given mode."""
        return self.factorization if self.factorization and self.factorization.supports_side(side, training) else None

    @property
    def is_deterministic(self) -> bool:
        """Whether equal queries are known to get equal scores in training mode, whatever else is in the batch."""
        representations = [*self.model.entity_representations, *self.model.relation_representations]
        return (
            all(type(representation) is Embedding for representation in representations)
            and not get_batchnorm_modules(self.model)
            and not any(dropout.p for dropout in get_dropout_modules(self.model))
        )

    @property
    def trains_by_matrix_product(self) -> bool:
        """Whether a step on ``b`` triples and ``n`` candidates takes O(b n + b d) memory."""
        side = LABEL_TAIL if self.model.use_inverse_triples else LABEL_HEAD
        factorization = self.get_factorization(side, training=True)
        if factorization is None or factorization.copies_relation_matrices:
            return False
        return not factorization.has_relation_matrices or self._can_share_relations(training=True)

    def _can_share_relations(self, training: bool) -> bool:
        """Return whether looking up each relation once is equivalent to looking it up for each query."""
        [relations] = self.model.relation_representations
        return is_plain_table(relations) and not (training and has_regularizer(relations))

    def score_shared(  # noqa: D102
        self, triples: Tensor, queries: Queries, candidates: Candidates, indices: Any
    ) -> tuple[Tensor, list[ScoreMatrix]]:
        blocks = [(LABEL_TAIL, *split_triples(triples, LABEL_TAIL))]
        blocks += [(side, *split_triples(queries[side][:, None], side)[:2], ids) for side, ids in candidates.items()]
        positive_inputs, *negative_inputs = self._look_up_blocks(blocks)
        inputs = dict(zip(candidates, negative_inputs, strict=True))
        with record_statistics(self.model.interaction) as statistics:
            matrices = {side: self._build_lazy_matrix(side, *inputs[side]) for side in candidates}
            positives = self._score_positives(*positive_inputs, matrices.get(LABEL_TAIL))
        score_side = partial(score_by_broadcasting, self.model, statistics=statistics)
        return positives, [
            score_side(side, *inputs[side]) if matrix is None else matrix for side, matrix in matrices.items()
        ]

    def score_candidates(self, side: Target, entities: Tensor, relations: Tensor, candidates: Tensor | None) -> Tensor:
        """Score ``(n,)`` candidates (``None``: all entities) as the ``side`` of ``(b,)`` queries, into ``(b, n)``.

        Any batch normalisation must be in evaluation mode.
        """
        [inputs] = self._look_up_blocks([(side, entities[:, None], relations[:, None], candidates)])
        matrix = self._build_lazy_matrix(side, *inputs)
        return score_by_broadcasting(self.model, side, *inputs, {}) if matrix is None else matrix.compute_scores()

    def _look_up_blocks(self, blocks: list[tuple[Target, Tensor, Tensor, Any]]) -> list[tuple[Any, Any, Any]]:
        """Replace the ids in each (side, query entities, relations, candidates) by their representations."""
        model = self.model
        heads = [model.entity_representations[index] for index in model.interaction.head_indices]
        tails = [model.entity_representations[index] for index in model.interaction.tail_indices]
        lookups = []
        relation_indices = []
        for side, entities, relations, candidates in blocks:
            relations, indices = self._deduplicate_relations(side, relations)
            relation_indices.append(indices)
            lookups.append(Lookup(heads if side == LABEL_TAIL else tails, entities))
            lookups.append(Lookup(model.relation_representations, relations))
            lookups.append(Lookup(tails if side == LABEL_TAIL else heads, candidates))
        values = itertools.batched(look_up_representations(lookups), 3, strict=True)
        return [
            (entities, relations if indices is None else IndexedRelations(relations, indices), candidates)
            for (entities, relations, candidates), indices in zip(values, relation_indices, strict=True)
        ]

    def _deduplicate_relations(self, side: Target, relations: Tensor) -> tuple[Tensor, Tensor | None]:
        """Return the ids to look up for ``b`` relations and, if they are matrices, each one's index among those."""
        factorization = self.get_factorization(side, self.model.training)
        if factorization is None or not factorization.has_relation_matrices:
            return relations, None
        if self._can_share_relations(self.model.training):
            if relations.is_cpu:
                return relations.flatten().unique(return_inverse=True)
            if self.model.num_relations < len(relations):  # unique() would force a device sync
                return torch.arange(self.model.num_relations, device=relations.device), relations.flatten()
        return relations, torch.arange(len(relations), device=relations.device)

    def _build_lazy_matrix(
        self, side: Target, entities: Any, relations: Any, candidates: Any
    ) -> LazyScoreMatrix | None:
        """Compare the representations of ``b`` queries and ``n`` candidates, if ``side`` has a factorization."""
        factorization = self.get_factorization(side, self.model.training)
        if factorization is None:
            return None
        queries = factorization.encode_queries(side, entities, relations)
        return factorization.build_matrix(queries, factorization.encode_candidates(side, candidates))

    def _score_positives(self, h: Any, r: Any, t: Any, tail_matrix: LazyScoreMatrix | None) -> Tensor:
        """Score the representations of ``b`` triples, into shape ``(b, 1)``."""
        factorization = self.get_factorization(LABEL_TAIL, self.model.training)
        if factorization is None:
            return self.model.interaction.score_hrt(h, r, t)
        if tail_matrix is not None and not self.is_deterministic:
            queries = tail_matrix.queries  # as under LCWA, a positive and its negatives share one dropout mask
        else:
            queries = factorization.encode_queries(LABEL_TAIL, h, r)
        matrix = factorization.build_matrix(queries, factorization.encode_candidates(LABEL_TAIL, t))
        return matrix.compute_diagonal()[:, None]
