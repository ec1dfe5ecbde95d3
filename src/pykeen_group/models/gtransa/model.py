"""GTransA."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from class_resolver import HintOrType
from pykeen.losses import Loss
from pykeen.triples import CoreTriplesFactory
from pykeen.typing import LABEL_HEAD, Target
from torch import Tensor

from ...graph.task import GroupTask
from ...nn.distance import LazyScoreMatrix
from ..protocols import BatchIndexer
from ..transa.model import DEFAULT_MAX_MARGIN, DEFAULT_MIN_MARGIN, DEFAULT_MU, TransA
from ..transa.sums import Term, VectorSum
from .block_scores import compute_block_scores
from .groups import get_target_relation_id, group_weights
from .interaction import GTransAInteraction
from .scaled_links import ScaledBlock, ScaledLinks
from .weights import GroupWeights


class GTransA(TransA):
    r"""TransA with the score :math:`-\|h + w \cdot r - t\|_p`, where *w* measures the links between groups' members.

    The weight is 1 unless the relation is the target and both ends are groups. A factory of a
    :class:`~pykeen_group.GroupDataset` needs none of the first four arguments. The others are :class:`TransA`'s.

    :param member_relation: The relation from a member, an individual or a group, to its group.
    :param membership: Instead of ``member_relation``, the labels of each group's members, by the group's label.
    :param target_relation: The relation to predict between groups.
    :param member_link_relation: The relation between members, if it is not the target.
    :param delta: The coefficient of the links between two groups in *w*. That of the links inside is ``1 - delta``.

    ---
    name: GTransA
    citation:
        author: Su
        year: 2020
        link: https://dblp.org/search?q=Link+Prediction+between+Group+Entities+in+Knowledge+Graphs
    """

    hpo_default: ClassVar[Mapping[str, Any]] = {**TransA.hpo_default, "delta": {"type": float, "low": 0.0, "high": 1.0}}
    interaction_class = GTransAInteraction

    # `pykeen train` makes its options from this signature alone, so it repeats TransA's simple arguments.
    def __init__(
        self,
        *,
        triples_factory: CoreTriplesFactory,
        member_relation: str | None = None,
        membership: Mapping[str, Collection[str]] | None = None,
        target_relation: str | None = None,
        member_link_relation: str | None = None,
        delta: float = 0.9,
        embedding_dim: int = 100,
        scoring_fct_norm: int = 2,
        mu: float = DEFAULT_MU,
        min_margin: float = DEFAULT_MIN_MARGIN,
        max_margin: float = DEFAULT_MAX_MARGIN,
        margin_refresh_steps: int | None = None,
        sparse: bool = False,
        paper_loss: bool = True,
        loss: HintOrType[Loss] = None,
        **kwargs,
    ) -> None:
        super().__init__(
            triples_factory=triples_factory,
            embedding_dim=embedding_dim,
            scoring_fct_norm=scoring_fct_norm,
            mu=mu,
            min_margin=min_margin,
            max_margin=max_margin,
            margin_refresh_steps=margin_refresh_steps,
            sparse=sparse,
            paper_loss=paper_loss,
            loss=loss,
            **kwargs,
        )
        weights = group_weights(
            triples_factory,
            member_relation=member_relation,
            membership=membership,
            target_relation=target_relation,
            member_link_relation=member_link_relation,
            delta=delta,
        )
        target = get_target_relation_id(triples_factory, target_relation)
        self.scaled_links = ScaledLinks(weights, target, self.use_inverse_triples)
        if self.group_task is None or any(x is not None for x in (member_relation, membership, target_relation)):
            groups = np.flatnonzero(weights.is_group.numpy())
            self.group_task = GroupTask.from_triples(triples_factory.mapped_triples.numpy(), target, groups)

    @property
    def group_weights(self) -> GroupWeights:
        """The weight function: ``group_weights.parts("U", "V")`` gives a pair's weight, alpha, beta and counts."""
        return self.scaled_links.weights

    def create_batch_indexer(self) -> BatchIndexer:  # noqa: D102
        return self.scaled_links.find_blocks

    def _get_relation_weights(self, heads: Tensor, relations: Tensor, tails: Tensor) -> Tensor:
        return self.scaled_links(heads, relations, tails)

    def _compute_side_indices(
        self, side: Target, query_entities: Tensor, relations: Tensor, candidates: Tensor | None
    ) -> ScaledBlock | None:
        return self.scaled_links.find_block(side, query_entities, relations, candidates)

    def _build_query_sums(
        self, side: Target, query_entities: Tensor, relations: Tensor, indices: ScaledBlock | None
    ) -> list[VectorSum]:
        """Add the entities and the translations of the scaled rows, apart."""
        sums = super()._build_query_sums(side, query_entities, relations, indices)
        if indices is not None:
            sums.append(VectorSum(entity_terms=[Term(query_entities[indices.rows])]))
            sums.append(VectorSum(relation_terms=[Term(relations[indices.rows], -1 if side == LABEL_HEAD else 1)]))
        return sums

    def _build_side_matrix(
        self, query_vectors: Sequence[Tensor], candidates: Tensor, indices: ScaledBlock | None
    ) -> LazyScoreMatrix:
        matrix = super()._build_side_matrix(query_vectors, candidates, indices)
        if indices is None:
            return matrix
        _, entities, translations = query_vectors
        scores = compute_block_scores(entities, translations, candidates, indices, self.interaction.p)
        return matrix._replace(override_rows=indices.rows, override_scores=scores)
