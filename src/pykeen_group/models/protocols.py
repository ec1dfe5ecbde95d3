"""The optional capabilities of a model. Code outside ``models`` tests for these protocols, never for a model class.

Relation ids are those that the model scores: with inverse triples, ``2r`` and ``2r + 1`` for the factory's ``r``.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, runtime_checkable

from pykeen.models import Model
from pykeen.triples import CoreTriplesFactory
from pykeen.typing import Target
from torch import Tensor

from ..graph.task import GroupTask
from ..nn.distance import LazyScoreMatrix

#: By side, the ``(n,)`` candidate entities that a whole batch shares.
type Candidates = dict[Target, Tensor]
#: By side, a ``(q, 3)`` triple for each row of scores: the batch itself, unless its queries are deduplicated.
type Queries = dict[Target, Tensor]
#: Scores of shape ``(q, n)``. A lazy matrix lets the loop fuse the loss with the distances.
type ScoreMatrix = Tensor | LazyScoreMatrix
#: Maps batches to each one's ``indices`` for :meth:`SharedScorer.score_shared`: tensors, in tuples, lists and dicts.
type BatchIndexer = Callable[[Sequence[BatchInputs]], Sequence[Any]]

#: The entity id of an entity that the model was not trained on.
NEW_ENTITY = -1


class SharedRows(NamedTuple):
    """The mapping between the ``b`` triples of a batch and the rows of its ``q`` distinct queries."""

    #: shape ``(b,)``. The row of each triple.
    rows: Tensor
    #: shape ``(q,)``. The last triple of each row.
    representatives: Tensor
    #: shape ``(b - q,)``. The other triples.
    duplicates: Tensor


class BatchInputs(NamedTuple):
    """What a :data:`BatchIndexer` gets for each batch."""

    #: shape ``(b, 3)``.
    triples: Tensor
    candidates: Candidates
    queries: Queries
    #: By side, or ``None`` if queries are not deduplicated.
    shared_rows: dict[Target, SharedRows | None]


@runtime_checkable
class SharedScorer(Protocol):
    """A model that scores ``b`` queries against ``n`` shared candidates in O(b n) memory.

    The loop and the evaluators then choose large batches, so ``score_h`` and ``score_t`` must have that bound too.
    """

    def score_shared(
        self, triples: Tensor, queries: Queries, candidates: Candidates, indices: Any
    ) -> tuple[Tensor, Sequence[ScoreMatrix]]:
        """Return the scores of the ``(b, 3)`` positive triples, shape ``(b, 1)``, and a matrix for each side.

        The loop masks the candidates that are positives. To avoid a device sync, no shape should depend on values.

        :param indices: The result of the model's :data:`BatchIndexer`, or ``None`` if it has none.
        """


@runtime_checkable
class BatchIndexingModel(Protocol):
    """A :class:`SharedScorer` that looks up the training graph for each batch."""

    def create_batch_indexer(self) -> BatchIndexer:
        """Return a picklable function that does the lookups on the model's device, possibly in a loader's worker."""


@dataclass(frozen=True)
class TrainingHints:
    """How the shared-negatives loop should sample and scale for a model."""

    #: The default softmax temperature, which suits the scale of the model's scores.
    temperature: float = 1.0
    #: Whether a candidate's score depends only on the query, so that equal queries can share a row of scores.
    deduplicate_queries: bool = False
    #: Whether triples with the same head should share a batch, because embedding a head is expensive.
    group_by_head: bool = False
    #: Whether a head's vector depends on the relation, so that a batch with candidate heads needs few relations.
    relation_dependent_heads: bool = False


@runtime_checkable
class HintedModel(Protocol):
    """A model that overrides the default :class:`TrainingHints`."""

    training_hints: TrainingHints


@runtime_checkable
class EdgeMaskingModel(Protocol):
    """A model that reads the training graph, and in training mode masks the triple being scored in it."""

    def score_masked(self, triples: Tensor, positives: Tensor) -> Tensor:
        """Score ``(b, 3)`` triples, into shape ``(b, 1)``. One that shares its positive's query gets its mask."""


@runtime_checkable
class GroupAwareModel(Protocol):
    """A model that may know which entities are groups. The loop samples negatives by that type."""

    group_task: GroupTask | None


@runtime_checkable
class SelfFittingModel(Protocol):
    """A model that learns in its own ``fit``, and nothing from the batches of a training loop."""

    def fit(self) -> object:
        """Fit the model to the graph that it was built on."""


class QueryExplanation(Protocol):
    """The ``n`` neighbours that one (head, relation) query is scored from, including the head itself."""

    @property
    def entities(self) -> Tensor:
        """The neighbours' entity ids, shape ``(n,)``."""

    @property
    def relations(self) -> Tensor:
        """The relation from the head to each neighbour, shape ``(n,)``. It is ``num_relations`` for the head itself."""

    def compute_weights(self) -> Tensor:
        """Return each neighbour's weight, shape ``(n,)``. They sum to 1, less the weight of any padding."""

    def compute_effects(self, tail: int) -> Tensor:
        """Return the decrease in the score of ``tail`` when each neighbour is removed, shape ``(n,)``. Never NaN."""

    def score_tails(self) -> Tensor:
        """Score every entity as the tail, shape ``(num_entities,)``."""


@runtime_checkable
class ExplainableModel(Protocol):
    """A model that attributes a score to the head's neighbours, and so can also score a new entity (inductively)."""

    def explain_query(self, head: int, relation: int, links: Tensor | None = None) -> QueryExplanation:
        """Return the explanation of a query. It applies no dropout, whatever the model's mode.

        :param head: An entity id, or :data:`NEW_ENTITY`.
        :param links: shape ``(n, 3)``. For a new head, its triples, each with :data:`NEW_ENTITY` at one end.
        """


@runtime_checkable
class RelationWeightingModel(Protocol):
    """A model that weights a neighbour by its relation and the query's relation.

    The shared-negatives loop multiplies the learning rate of these logits by its ``connection_rate``.
    """

    @property
    def connection_logits(self) -> Tensor:
        """Shape ``(num_relations + 1, num_relations)``: the neighbour's relation (last, the head) by the query's."""


@runtime_checkable
class EpochCachingModel(Protocol):
    """A model that caches values which depend on its parameters, for one epoch of training."""

    def clear_epoch_cache(self) -> None:
        """Invalidate the values. The shared-negatives loader calls this after its last batch."""


@runtime_checkable
class NormalizedModel(Protocol):
    """A model that normalises a score over all entities, so that scoring a subset of the candidates saves nothing."""

    normalizes_over_entities: bool


@runtime_checkable
class SymmetricModel(Protocol):
    """A model that may give a link and its reverse the same score, so that ranking one side suffices."""

    is_symmetric: bool


@runtime_checkable
class VersionedModel(Protocol):
    """A model class whose constructor has changed since a release that saved models and tuning studies."""

    #: For each newer argument, the value under which a model that was saved without it keeps its scores.
    legacy_arguments: Mapping[str, Any]
    #: The earlier defaults, with which an earlier study resumes.
    previous_defaults: Mapping[str, Any]


class TripleScorer(Protocol):
    """Learns a score for triple classification. Triples have shape ``(n, 3)`` and a factory's ids; results ``(n,)``."""

    def fit(self, triples: Tensor, labels: Tensor, random_seed: int) -> Tensor:
        """Fit to the boolean ``labels``, and return each triple's score from a fit that did not include it."""

    def score_triples(self, triples: Tensor) -> Tensor:
        """Return the log-odds that each triple is positive."""

    def get_weights(self) -> dict[str, Tensor]:
        """Return what :meth:`fit` learned."""

    def set_weights(self, weights: Mapping[str, Tensor]) -> None:
        """Restore the result of :meth:`get_weights`."""


class RuleMatch(NamedTuple):
    """A rule that predicts a triple, and the path that it matched. Relation ``2r + 1`` is the inverse of ``2r``."""

    #: The path's entities. The first is the triple's query entity or, for a rule with a constant, either entity.
    entities: list[int]
    relations: list[int]
    #: Whether the rule holds for the path's last entity only, and not for any path with these relations.
    has_constant: bool
    #: The training graph has ``num_cases`` cases of the rule, of which ``support`` are right.
    support: int
    num_cases: int


@runtime_checkable
class RerankingModel(Protocol):
    """A second stage over a trained model, fitted on held-out triples. Its relations are as in :class:`RuleMatch`."""

    def get_base_model(self) -> Model:
        """Return the first stage."""

    def predict_out_of_fold(self, triples: Tensor, side: Target) -> Tensor:
        """Score one side of ``(b, 3)`` held-out triples as unseen ones, into shape ``(b, num_entities)``."""

    def transfer_scorer(self, base: Model, triples_factory: CoreTriplesFactory) -> Model:
        """Return the same second stage over another first stage and its graph."""

    def migrate_weights(self, weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """Return a ``state_dict`` that any version saved, in the current layout."""

    def create_triple_scorer(self) -> TripleScorer:
        """Return an unfitted scorer for triple classification."""

    def find_rules(self, entity: int, relation: int, target: int, links: Tensor | None = None) -> list[RuleMatch]:
        """Return the rules that predict ``target``. ``links`` are as for :meth:`ExplainableModel.explain_query`."""

    def score_new_entity(self, relation: int, links: Tensor) -> Tensor:
        """Score every entity as the target of a new entity with ``(n, 3)`` links, shape ``(num_entities,)``."""
