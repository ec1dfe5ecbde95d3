"""TransH, as a baseline for ``compare``."""

from typing import Any

import torch
from pykeen.nn.init import xavier_uniform_, xavier_uniform_norm_
from pykeen.nn.modules import TransEInteraction
from pykeen.triples import CoreTriplesFactory
from pykeen.typing import LABEL_TAIL, Target
from torch import Tensor
from torch.nn import functional

from ..graph.triples import split_triples
from ..nn.distance import compute_pairwise_scores, convert_squares_to_scores
from ..nn.embedding import RowEmbedding
from .protocols import Candidates, Queries, TrainingHints
from .translation import TranslationModel


class UnitTransH(TranslationModel):
    """A translation within each relation's hyperplane, with unit-norm entities and normals (Wang et al., 2014).

    PyKEEN's TransH normalises the translation instead of the normal, and ranks in O(b n d) memory, so it would be a
    weak and slow baseline.
    """

    training_hints = TrainingHints(temperature=0.1)

    def __init__(self, *, triples_factory: CoreTriplesFactory, embedding_dim: int = 100, **kwargs: Any) -> None:
        defaults: dict[str, Any] = {
            "entity_initializer": xavier_uniform_,
            "entity_constrainer": functional.normalize,
            "relation_initializer": xavier_uniform_norm_,
        }
        super().__init__(
            triples_factory=triples_factory,
            interaction=TransEInteraction(p=2),
            embedding_dim=embedding_dim,
            **defaults | kwargs,
        )
        self.normals = RowEmbedding(
            max_id=self.num_relations,
            shape=embedding_dim,
            initializer=xavier_uniform_,
            constrainer=functional.normalize,
            sparse=kwargs.get("sparse", False),
        )
        self.normals.post_parameter_update()

    def _score_triples(self, heads: Tensor, relations: Tensor, tails: Tensor) -> Tensor:
        h, t = (_project_to_hyperplane(x, self.normals(relations)) for x in self._embed_entities(heads, tails))
        return self.interaction(h, self.relation_representations[0](relations), t)

    def _score_candidates(
        self, side: Target, query_entities: Tensor, relations: Tensor, candidates: Tensor | None
    ) -> Tensor:
        entities = self.entity_representations[0]
        return self._score_vectors(side, entities(query_entities), relations, entities(candidates))

    def score_shared(  # noqa: D102
        self, triples: Tensor, queries: Queries, candidates: Candidates, indices: Any
    ) -> tuple[Tensor, list[Tensor]]:
        negatives = []
        for side, ids in candidates.items():
            query_entities, relations, _ = split_triples(queries[side], side)
            entity_vectors, candidate_vectors = self._embed_entities(query_entities, ids)
            negatives.append(self._score_vectors(side, entity_vectors, relations, candidate_vectors))
        return self.score_hrt(triples), negatives

    def _score_vectors(self, side: Target, entities: Tensor, relations: Tensor, candidates: Tensor) -> Tensor:
        """Score ``(n, d)`` candidate vectors for ``(b, d)`` query entity vectors and ``(b,)`` relation ids.

        Projecting a candidate c along the normal w adds ``(w.c) (2 w.q - w.c)`` to ``|q - c|^2``.
        """
        normals = self.normals(relations)
        translations = self.relation_representations[0](relations)
        queries = _project_to_hyperplane(entities, normals) + (translations if side == LABEL_TAIL else -translations)
        normal_components = normals @ candidates.T
        correction = normal_components * (2 * torch.linalg.vecdot(normals, queries)[:, None] - normal_components)
        squares = correction - compute_pairwise_scores(queries, candidates, power_norm=True)
        return convert_squares_to_scores(squares, power_norm=False)


def _project_to_hyperplane(vectors: Tensor, normals: Tensor) -> Tensor:
    """Remove the component along each unit normal. Both shapes are ``(b, d)``."""
    return vectors - torch.linalg.vecdot(vectors, normals)[:, None] * normals
