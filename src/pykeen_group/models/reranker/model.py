"""The reranker as a PyKEEN model."""

from collections.abc import Collection, Mapping, Sequence
from typing import Self, cast

import torch
from pykeen.models import ERModel, Model
from pykeen.nn import Representation
from pykeen.triples import CoreTriplesFactory, TriplesFactory
from pykeen.typing import LABEL_HEAD, InductiveMode, Target
from pykeen.utils import NoRandomSeedNecessary
from torch import Tensor

from ...errors import InputError
from ...graph.triples import split_triples
from ..arguments import validate_count
from ..protocols import RuleMatch
from .classification import PairScorer
from .ensemble import Ensemble, assign_folds
from .explanation import find_rule_matches
from .features import FEATURE_GROUPS, Evidence, FeatureExtractor, QueryBatch
from .fitting import fit_scorers, map_triples, validate_factory
from .graph import Graph, Queries
from .migration import migrate_scorer_weights
from .scoring import rescore_out_of_fold, rescore_targets
from .walks import choose_max_length, get_length_limit


class Reranker(Model):
    """Rescore a trained model's best candidates with rules and degrees that are counted in its training graph.

    A score is the log-probability of a query's target, among the entities that are not its targets in training. A
    triple's score is that of its tail; ``score_h`` ranks by the inverse query, as PyKEEN does with inverse triples.
    Until :meth:`fit` is called, the ranks are those of ``base``.

    :param base: Any trained, transductive PyKEEN model. It is not changed.
    :param triples_factory: The triples that ``base`` was trained on.
    :param num_candidates: How many entities are rescored for each query. The others keep the base model's order.
    :param max_path_length: The most edges in a path rule, from 1 to 5. By default, the graph's density decides.
    """

    temperature: Tensor
    #: Implements :class:`~pykeen_group.models.protocols.NormalizedModel`.
    normalizes_over_entities = True

    def __init__(
        self,
        base: Model,
        triples_factory: CoreTriplesFactory,
        *,
        num_candidates: int = 128,
        max_path_length: int | None = None,
    ) -> None:
        super().__init__(triples_factory=triples_factory, random_seed=NoRandomSeedNecessary)  # type: ignore[arg-type]
        validate_factory(base, triples_factory)
        validate_count("num_candidates", num_candidates)
        graph = Graph(triples_factory.mapped_triples.numpy(force=True), self.num_entities, self.num_real_relations)
        if max_path_length is None:
            max_path_length = choose_max_length(graph)
        validate_count("max_path_length", max_path_length)
        if max_path_length > (limit := get_length_limit(graph)):
            raise InputError(f"max_path_length must be at most {limit} on this graph, not {max_path_length}.")
        self.base = base
        self.arguments = {"num_candidates": num_candidates, "max_path_length": max_path_length}
        self.label_maps = None
        if isinstance(triples_factory, TriplesFactory):
            self.label_maps = triples_factory.entity_to_id, triples_factory.relation_to_id
        self.extractor = FeatureExtractor(base, graph, max_path_length, num_candidates)
        self.scorer = Ensemble(len(self.extractor.feature_names), graph.num_relations)
        self.inductive_scorer = Ensemble(len(self.extractor.feature_names), graph.num_relations)
        self.register_buffer("temperature", torch.ones(()))
        self.to(base.device).eval()

    @property
    def entity_representations(self) -> Sequence[Representation]:
        """The base model's, if it has them."""
        return cast(ERModel, self.base).entity_representations

    @property
    def relation_representations(self) -> Sequence[Representation]:
        """The base model's, if it has them."""
        return cast(ERModel, self.base).relation_representations

    def fit(
        self,
        held_out: CoreTriplesFactory | Tensor,
        *,
        unlabelled: CoreTriplesFactory | Tensor | None = None,
        features: Collection[str] = FEATURE_GROUPS,
        random_seed: int = 0,
    ) -> Self:
        """Count the rules, and fit the scorer on both sides of triples that ``base`` was not trained on.

        :param held_out: A factory, or ids of shape ``(n, 3)``. Training triples among them are ignored.
        :param unlabelled: As ``held_out``. Triples that may be true, and so are not used as negatives.
        :param features: The feature groups that the scorer reads besides the base score.
        """
        unlabelled = None if unlabelled is None else map_triples(self, unlabelled)
        fit_scorers(self, map_triples(self, held_out), unlabelled, features, random_seed)
        return self

    def transfer_scorer(self, base: Model, triples_factory: CoreTriplesFactory) -> Reranker:
        """Return a reranker with this one's fitted scorer, for a model that was trained alike on other triples."""
        reranker = Reranker(base, triples_factory, **self.arguments)
        reranker.extractor.path_rules.mine_rules()
        reranker.scorer.load_state_dict(self.scorer.state_dict())
        reranker.inductive_scorer.load_state_dict(self.inductive_scorer.state_dict())
        reranker.temperature.copy_(self.temperature)
        return reranker

    def migrate_weights(self, weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """Return a ``state_dict`` that any version saved, in the current layout."""
        return migrate_scorer_weights(weights, self.extractor.feature_names)

    def get_base_model(self) -> Model:
        """Return the model that is reranked."""
        return self.base

    def create_triple_scorer(self) -> PairScorer:
        """Return an unfitted scorer for triple classification."""
        return PairScorer(self)

    def find_rules(self, entity: int, relation: int, target: int, links: Tensor | None = None) -> list[RuleMatch]:
        """Return the rules that predict ``target`` for a directed ``relation``, by descending confidence."""
        return find_rule_matches(self.extractor, entity, relation, target, links)

    @torch.no_grad()
    def score_new_entity(self, relation: int, links: Tensor) -> Tensor:
        """Score every target of a directed ``relation`` from the rules of a new entity's ``(n, 3)`` links."""
        queries = self.extractor.graph.build_inductive_queries(links.numpy(force=True), relation)
        evidence = self.extractor.collect_inductive_evidence(queries, self.device)
        return rescore_targets(self.extractor, self.inductive_scorer, evidence)[0]

    @torch.no_grad()
    def predict_out_of_fold(self, triples: Tensor, side: Target) -> Tensor:
        """Score every target on one side of ``(b, 3)`` triples, each by the network that was not fitted on it."""
        entities, relations, _ = split_triples(triples.cpu(), side)
        relations = 2 * relations + (side == LABEL_HEAD)
        folds = assign_folds(triples)
        scores = self.temperature.new_empty(len(triples), self.num_entities)

        def score_batch(batch: QueryBatch) -> None:
            queries, indices, rows, _ = batch
            evidence = self.collect_evidence(queries)
            scores[indices] = rescore_out_of_fold(self.extractor, self.scorer, evidence, rows, folds[indices])

        self.extractor.map_batches(score_batch, self.extractor.iter_batches(entities.numpy(), relations.numpy()))
        return scores

    def collect_evidence(self, queries: Queries) -> Evidence:
        """Return the base model's scores and the matching rules."""
        return self.extractor.collect_evidence(queries, self.temperature.item())

    @torch.no_grad()
    def _score_queries(self, entities: Tensor, relations: Tensor, targets: Tensor | None, inverse: bool) -> Tensor:
        """Score ``targets``, shape ``(n,)`` or ``(b, n)``, for queries with the relation ids of ``score_t``."""
        relations = (relations if self.use_inverse_triples else 2 * relations) ^ inverse
        scores = self.temperature.new_empty(len(entities), self.num_entities if targets is None else targets.shape[-1])

        def score_batch(batch: QueryBatch) -> None:
            queries, indices, rows, _ = batch
            block = rescore_targets(self.extractor, self.scorer, self.collect_evidence(queries))
            rows = rows.to(block.device)
            if targets is None:
                scores[indices] = block[rows]
            else:
                scores[indices] = block[rows[:, None], targets if targets.dim() == 1 else targets[indices]]

        batches = self.extractor.iter_batches(entities.numpy(force=True), relations.numpy(force=True))
        self.extractor.map_batches(score_batch, batches)
        return scores

    def score_hrt(self, hrt_batch: Tensor, *, mode: InductiveMode | None = None) -> Tensor:  # noqa: D102
        return self.score_t(hrt_batch[:, :2], tails=hrt_batch[:, 2:], mode=mode)

    def score_t(  # noqa: D102
        self,
        hr_batch: Tensor,
        *,
        slice_size: int | None = None,
        mode: InductiveMode | None = None,
        tails: Tensor | None = None,
    ) -> Tensor:
        self._get_entity_len(mode=mode)
        return self._score_queries(hr_batch[:, 0], hr_batch[:, 1], tails, inverse=False)

    def score_h(  # noqa: D102
        self,
        rt_batch: Tensor,
        *,
        slice_size: int | None = None,
        mode: InductiveMode | None = None,
        heads: Tensor | None = None,
    ) -> Tensor:
        self._get_entity_len(mode=mode)
        return self._score_queries(rt_batch[:, 1], rt_batch[:, 0], heads, inverse=True)

    def score_r(  # noqa: D102
        self,
        ht_batch: Tensor,
        *,
        slice_size: int | None = None,
        mode: InductiveMode | None = None,
        relations: Tensor | None = None,
    ) -> Tensor:
        if relations is None:
            relations = torch.arange(self.num_relations, device=ht_batch.device)
        triples = torch.stack(torch.broadcast_tensors(ht_batch[:, :1], relations, ht_batch[:, 1:]), dim=-1)
        return self.score_hrt(triples.view(-1, 3), mode=mode).view(triples.shape[:2])

    def collect_regularization_term(self) -> Tensor:  # noqa: D102
        return torch.zeros_like(self.temperature)

    def _get_entity_len(self, *, mode: InductiveMode | None) -> int:
        if mode is not None:
            raise InputError(f"Reranker is transductive, so mode must be None, not {mode!r}.")
        return self.num_entities

    def _reset_parameters_(self) -> None:
        raise InputError("A Reranker is not trained by a training loop. Train its base model, and call fit.")
