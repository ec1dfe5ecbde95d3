"""TransA."""

import logging
from collections.abc import Mapping, Sequence
from itertools import chain, islice
from typing import Any, ClassVar, Self

from class_resolver import Hint, HintOrType
from pykeen.constants import DEFAULT_EMBEDDING_HPO_EMBEDDING_DIM_RANGE
from pykeen.losses import Loss
from pykeen.nn.modules import NormBasedInteraction, TransEInteraction
from pykeen.triples import CoreTriplesFactory
from pykeen.typing import LABEL_TAIL, Constrainer, Initializer, Target
from torch import Tensor
from torch.nn import functional

from ...errors import InputError
from ...graph.triples import split_triples
from ...nn.distance import LazyScoreMatrix, compute_negated_norms
from ...nn.losses import AdaptiveMarginLoss, attach_margins
from ..arguments import validate_count
from ..protocols import Candidates, Queries, TrainingHints
from ..translation import TranslationModel, get_training_triples
from .initializers import initialize_entities_, initialize_relations_
from .margins import AdaptiveMargins, MarginState, TrainingMargins
from .sums import Term, VectorSum, embed_sums

logger = logging.getLogger(__name__)

DEFAULT_MU = 0.5
DEFAULT_MIN_MARGIN = 0.15
DEFAULT_MAX_MARGIN = 0.5


class TransA(TranslationModel):
    r"""TransE's score, :math:`-\|h + r - t\|_p`, trained with a margin that adapts to each head and relation.

    :param scoring_fct_norm: The order of the norm, 1 or 2.
    :param mu: The weight of the entity margin. That of the relation margin is ``1 - mu``.
    :param min_margin: The lower bound of the margin. The formula alone gives 0 to a head with one relation.
    :param max_margin: The upper bound, unless ``min_margin`` is higher. Under L1 it is multiplied by the square root
        of ``embedding_dim``. The formula alone lets the margins and the relation vectors increase each other.
    :param margin_refresh_steps: Also recompute the margins after this many steps, not only as each epoch starts.
    :param sparse: Whether gradients are sparse, for an optimiser such as ``sparseadam``.
    :param paper_loss: Whether :class:`AdaptiveMarginLoss` replaces a ``MarginRankingLoss`` with default settings.

    ---
    name: TransA
    citation:
        author: Jia
        year: 2016
        link: https://dblp.org/search?q=Locally+Adaptive+Translation+for+Knowledge+Graph+Embedding
    """

    loss_default = AdaptiveMarginLoss
    loss_default_kwargs = None
    hpo_default: ClassVar[Mapping[str, Any]] = {
        "embedding_dim": DEFAULT_EMBEDDING_HPO_EMBEDDING_DIM_RANGE,
        "scoring_fct_norm": {"type": int, "low": 1, "high": 2},
        "mu": {"type": float, "low": 0.0, "high": 1.0},
        "min_margin": {"type": float, "low": 0.05, "high": 4.0, "log": True},
    }
    training_hints = TrainingHints(temperature=0.1, deduplicate_queries=True)
    legacy_arguments: ClassVar[Mapping[str, Any]] = {"max_margin": 1e9}
    previous_defaults: ClassVar[Mapping[str, Any]] = {
        **legacy_arguments,
        "min_margin": 0.25,
        "entity_initializer": "xavier_uniform",
        "relation_initializer": "xavier_uniform_norm",
    }
    interaction_class: ClassVar[type[NormBasedInteraction]] = TransEInteraction

    # Defaults on the class, since ERModel's constructor already resets and updates the parameters.
    margin_refresh_steps: int | None = None
    _training_margins: TrainingMargins | None = None
    _margin_age = 0

    def __init__(
        self,
        *,
        triples_factory: CoreTriplesFactory,
        embedding_dim: int = 100,
        scoring_fct_norm: int = 2,
        mu: float = DEFAULT_MU,
        min_margin: float = DEFAULT_MIN_MARGIN,
        max_margin: float = DEFAULT_MAX_MARGIN,
        margin_refresh_steps: int | None = None,
        sparse: bool = False,
        paper_loss: bool = True,
        loss: HintOrType[Loss] = None,
        entity_initializer: Hint[Initializer] = initialize_entities_,
        entity_constrainer: Hint[Constrainer] = functional.normalize,
        relation_initializer: Hint[Initializer] = initialize_relations_,
        relation_constrainer: Hint[Constrainer] = None,
        **kwargs,
    ) -> None:
        if scoring_fct_norm not in (1, 2):
            raise InputError(f"scoring_fct_norm must be 1 or 2, not {scoring_fct_norm!r}.")
        if margin_refresh_steps is not None:
            validate_count("margin_refresh_steps", margin_refresh_steps)
        triples = get_training_triples(triples_factory)
        super().__init__(
            triples_factory=triples_factory,
            interaction=self.interaction_class(p=int(scoring_fct_norm)),
            embedding_dim=embedding_dim,
            sparse=sparse,
            paper_loss=paper_loss,
            loss=loss,
            entity_initializer=entity_initializer,
            entity_constrainer=entity_constrainer,
            relation_initializer=relation_initializer,
            relation_constrainer=relation_constrainer,
            **kwargs,
        )
        self.margin_refresh_steps = margin_refresh_steps
        bounds = {"min_margin": min_margin, "max_margin": max_margin}
        self.adaptive_margins = AdaptiveMargins(
            triples, self.num_entities, self.num_relations, mu=mu, p=scoring_fct_norm, **bounds
        )
        if not isinstance(self.loss, AdaptiveMarginLoss):
            self._report_unused_margin_arguments(mu=mu, **bounds)

    def _report_unused_margin_arguments(self, **arguments: float) -> None:
        """Reject ``margin_refresh_steps``. Only warn about the others, which PyKEEN's HPO samples under any loss."""
        reason = f"has no effect with {type(self.loss).__name__}. Remove it, or use the loss 'adaptivemargin'."
        if self.margin_refresh_steps is not None:
            raise InputError(f"margin_refresh_steps={self.margin_refresh_steps} {reason}")
        defaults = {"mu": DEFAULT_MU, "min_margin": DEFAULT_MIN_MARGIN, "max_margin": DEFAULT_MAX_MARGIN}
        self.ignored_argument_messages = tuple(
            f"{name}={value} {reason}"
            for name, value in arguments.items()
            if value not in (defaults[name], self.previous_defaults.get(name))  # earlier configs hold those
        )
        for message in self.ignored_argument_messages:
            logger.warning(message)

    def margins(self, hr_batch: Tensor) -> Tensor:
        """Return the margins, shape ``(b,)``, of the ``(b, 2)`` heads and relations that ``score_t`` takes.

        During an epoch these are the margins that the loss is using; otherwise they follow the current embeddings.
        """
        state = (
            self._training_margins.state if self.training and self._training_margins else self._compute_margin_state()
        )
        return self.adaptive_margins(state, *hr_batch.to(self.device).unbind(dim=1))

    def _compute_margin_state(self) -> MarginState:
        return self.adaptive_margins.compute_state(
            self.entity_representations[0].weight, self.relation_representations[0].weight
        )

    def _get_training_margins(self, heads: Tensor, relations: Tensor) -> Tensor:
        if self._training_margins is None:
            self._training_margins = self.adaptive_margins.compute_training_margins(self._compute_margin_state())
            self._margin_age = 0
        return self.adaptive_margins.get_training_margins(self._training_margins, heads, relations)

    def train(self, mode: bool = True) -> Self:
        """Set the training mode and invalidate the cached margins. PyKEEN calls this at the start of each epoch."""
        self.clear_epoch_cache()
        return super().train(mode)

    def clear_epoch_cache(self) -> None:
        """Invalidate the cached margins."""
        self._training_margins = None

    def post_parameter_update(self) -> None:
        """Apply the constraints, and invalidate the cached margins after ``margin_refresh_steps`` steps."""
        super().post_parameter_update()
        self._margin_age += 1
        if self._margin_age == self.margin_refresh_steps:
            self.clear_epoch_cache()

    def _reset_parameters_(self) -> None:
        super()._reset_parameters_()
        self.clear_epoch_cache()

    def _load_from_state_dict(self, *args: Any, **kwargs: Any) -> None:
        super()._load_from_state_dict(*args, **kwargs)
        self.clear_epoch_cache()

    def _apply(self, *args: Any, **kwargs: Any) -> Self:
        self.clear_epoch_cache()  # the cache would keep its old device and dtype
        return super()._apply(*args, **kwargs)

    def _attach_loss_inputs(self, scores: Tensor, heads: Tensor, relations: Tensor) -> Tensor:
        attach_margins(scores, self._get_training_margins, heads, relations)
        return scores

    def _score_triples(self, heads: Tensor, relations: Tensor, tails: Tensor) -> Tensor:
        weights = self._get_relation_weights(heads, relations, tails)
        [differences] = self._embed_sums(_build_differences(heads, relations, tails, weights))
        return compute_negated_norms(differences, self.interaction.p)

    def _score_candidates(
        self, side: Target, query_entities: Tensor, relations: Tensor, candidates: Tensor | None
    ) -> Tensor:
        indices = self._compute_side_indices(side, query_entities, relations, candidates)
        vectors = self._embed_sums(*self._build_query_sums(side, query_entities, relations, indices))
        return self._build_side_matrix(vectors, self.entity_representations[0](candidates), indices).compute_scores()

    def score_shared(  # noqa: D102
        self, triples: Tensor, queries: Queries, candidates: Candidates, indices: Any
    ) -> tuple[Tensor, list[LazyScoreMatrix]]:
        heads, relations, tails = triples.unbind(dim=1)
        side_queries = {side: split_triples(queries[side], side)[:2] for side in candidates}
        if indices is None:
            indices = {
                side: self._compute_side_indices(side, *side_queries[side], ids) for side, ids in candidates.items()
            }
        side_sums = {
            side: [VectorSum([Term(ids)]), *self._build_query_sums(side, *side_queries[side], indices[side])]
            for side, ids in candidates.items()
        }
        # Every triple has a query on each side, so one side without scaled queries leaves no triple scaled.
        weights = 1 if None in indices.values() else self._get_relation_weights(heads, relations, tails)
        differences = _build_differences(heads, relations, tails, weights)
        vectors = iter(self._embed_sums(differences, *chain(*side_sums.values())))
        positives = compute_negated_norms(next(vectors), self.interaction.p)[:, None]
        negatives = []
        for side, sums in side_sums.items():
            candidate_vectors, *query_vectors = islice(vectors, len(sums))
            negatives.append(self._build_side_matrix(query_vectors, candidate_vectors, indices[side]))
        return self._attach_loss_inputs(positives, heads[:, None], relations[:, None]), negatives

    def _embed_sums(self, *sums: VectorSum) -> tuple[Tensor, ...]:
        return embed_sums(self.entity_representations[0], self.relation_representations[0], sums)

    # GTransA overrides the next four methods.

    def _get_relation_weights(self, heads: Tensor, relations: Tensor, tails: Tensor) -> Tensor | float:
        """Return the factor ``w`` of each triple's relation vector. All shapes are ``(b,)``."""
        return 1

    def _compute_side_indices(
        self, side: Target, query_entities: Tensor, relations: Tensor, candidates: Tensor | None
    ) -> Any:
        """Return the ``indices`` of the next two methods, from ``(b,)`` queries and ``(n,)`` candidates.

        ``None`` means that ``w`` is 1 for these queries, with any entity as the target.
        """
        return None

    def _build_query_sums(
        self, side: Target, query_entities: Tensor, relations: Tensor, indices: Any
    ) -> list[VectorSum]:
        """Return the vectors that :meth:`_build_side_matrix` needs. The first are the ``(b,)`` translated entities."""
        return [VectorSum([Term(query_entities)], [Term(relations, 1 if side == LABEL_TAIL else -1)])]

    def _build_side_matrix(self, query_vectors: Sequence[Tensor], candidates: Tensor, indices: Any) -> LazyScoreMatrix:
        """Compare the vectors of :meth:`_build_query_sums` with ``(n, d)`` candidates."""
        return self._build_score_matrix(query_vectors[0], candidates)


def _build_differences(heads: Tensor, relations: Tensor, tails: Tensor, weights: Tensor | float) -> VectorSum:
    """Return ``h + w r - t`` for ``(b,)`` ids."""
    return VectorSum([Term(heads), Term(tails, -1)], [Term(relations, weights)])
