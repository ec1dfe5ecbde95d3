"""Select each query's candidates, and compute the features of (query, candidate) pairs."""

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from pykeen.models import Model
from torch import Tensor, nn

from ...nn.precision import disable_autocast
from ...parallel import map_blocks
from ..adapters import supports_concurrent_scoring
from .base_scores import MASK_SCORE, BaseScores, score_targets
from .constant_rules import ConstantMatches, ConstantRules
from .degrees import DegreeFeatures
from .graph import Graph, Queries
from .inverse_query import InverseQueryFeatures
from .pairs import Features, Pairs, compress_range
from .path_rules import PathMatches, PathRules
from .similarity import SimilarityFeatures

FEATURE_GROUPS = ("direct_edges", "paths", "constants", "degrees", "similarity", "inverse_query")
#: A batch has at most this many queries, and this many scores.
_MAX_BATCH_SIZE = 128
_MAX_BATCH_SCORES = 2**22
#: Log-probabilities are clamped to this magnitude as features, since a base model's tails can be arbitrarily long.
_MAX_LOG_PROBABILITY = 25.0
#: The weight of the base log-probability beside the log-confidence, when rules select candidates.
_RETRIEVAL_BASE_WEIGHT = 0.25
#: The smoothed count of an entity that is never a target of the relation.
_UNSEEN_TARGET_COUNT = 0.01


class QueryBatch(NamedTuple):
    """``b`` distinct queries that share a relation, which stand for ``m`` queries of a longer list."""

    queries: Queries
    #: Shape ``(m,)``: their indices in that list.
    indices: Tensor
    #: Shape ``(m,)``: the row in ``queries`` of each.
    rows: Tensor
    #: The number of distinct queries in the earlier batches.
    offset: int


class Evidence(NamedTuple):
    """What the base model and the rules say about any target of a batch of queries."""

    queries: Queries
    base: BaseScores
    paths: list[PathMatches]
    constants: ConstantMatches
    #: That of the base scores, or ``None`` if the query entities have no trained vector.
    temperature: float | None


class Candidates(NamedTuple):
    """The ``k`` candidates of each of ``b`` queries."""

    #: Shape ``(b, k)``, distinct in each row.
    entities: Tensor
    #: Shape ``(b, k)``: false for a training target, which only pads a query that has too few other entities.
    is_valid: Tensor
    #: Shape ``(b, k, num_features)``.
    features: Tensor


class FeatureExtractor(nn.Module):
    """All statistics of the training graph that the scorer reads.

    :param max_path_length: The number of edges in the longest path rules.
    """

    def __init__(self, base: Model, graph: Graph, max_path_length: int, num_candidates: int) -> None:
        super().__init__()
        self.graph = graph
        self.num_candidates = min(num_candidates, int(np.count_nonzero(graph.degrees)))
        self.inverse_query_features = InverseQueryFeatures(base, graph)
        self.similarity_features = SimilarityFeatures(base, graph)
        self.path_rules = PathRules(graph, max_path_length)
        self.constant_rules = ConstantRules(graph)
        self.degree_features = DegreeFeatures(graph)
        queries = graph.build_queries(np.zeros(1, np.int64), relation=0)
        evidence = self.collect_inductive_evidence(queries, torch.device("cpu"))
        self.feature_names = list(self.compute_named_features(evidence, queries.entities, queries.entities))

    @property
    def base(self) -> Model:
        """The base model. As an attribute it would be a submodule, and so occur twice in the ``state_dict``."""
        return self.similarity_features.model

    def get_feature_mask(self, groups: Collection[str]) -> Tensor:
        """Mark the features of the base score and of some :data:`FEATURE_GROUPS`, shape ``(num_features,)``."""
        return torch.tensor([name.partition(".")[0] in {"base", *groups} for name in self.feature_names])

    def iter_batches(self, entities: np.ndarray, relations: np.ndarray) -> Iterator[QueryBatch]:
        """Split the queries of ``(n,)`` entities and ``(n,)`` directed relations into batches."""
        num_entities = self.graph.num_entities
        batch_size = np.clip(_MAX_BATCH_SCORES // num_entities, 1, _MAX_BATCH_SIZE)
        keys, key_indices = np.unique(relations * num_entities + entities, return_inverse=True)
        order = np.argsort(key_indices, kind="stable")
        offsets = np.searchsorted(key_indices[order], np.arange(len(keys) + 1))
        start = 0
        while start < len(keys):
            relation = int(keys[start] // num_entities)
            stop = int(min(start + batch_size, np.searchsorted(keys, (relation + 1) * num_entities)))
            indices = order[offsets[start] : offsets[stop]]
            queries = self.graph.build_queries(keys[start:stop] % num_entities, relation)
            yield QueryBatch(queries, torch.from_numpy(indices), torch.from_numpy(key_indices[indices] - start), start)
            start = stop

    def map_batches[Result](
        self, function: Callable[[QueryBatch], Result], batches: Iterable[QueryBatch]
    ) -> list[Result]:
        """Apply ``function`` to each batch; concurrently, if the base model allows it."""
        map_function = map_blocks if supports_concurrent_scoring(self.base) else map
        with disable_autocast(self.base.device):  # as in any other thread; NumPy has no bfloat16
            return list(map_function(function, batches))

    def collect_evidence(self, queries: Queries, temperature: float) -> Evidence:
        """Score every target of ``queries`` with the base model, and match their rules."""
        logits = score_targets(self.base, queries.entities, queries.relation) / temperature
        paths = self.path_rules.match_rules(queries)
        constants = self.constant_rules.match_rules(queries)
        return Evidence(queries, BaseScores.from_logits(logits, queries), paths, constants, temperature)

    def collect_inductive_evidence(self, queries: Queries, device: torch.device) -> Evidence:
        """Match the rules of entities without a trained vector. Target frequency and rules replace the base model."""
        graph = self.graph
        paths = self.path_rules.match_rules(queries)
        constants = self.constant_rules.match_rules(queries)
        sets = graph.get_relation_sets(queries.relation ^ 1)
        counts = np.full(graph.num_entities, _UNSEEN_TARGET_COUNT, np.float32)
        counts[graph.set_sources[sets]] = graph.set_sizes[sets]
        logits = torch.from_numpy(self._sum_confidences(paths, constants) + counts / counts.sum()).log_()
        return Evidence(queries, BaseScores.from_logits(logits.to(device), queries), paths, constants, None)

    def select_candidates(self, evidence: Evidence) -> Candidates:
        """Select half of the candidates by the base model, and the rest by rules and by a lack of such an edge."""
        graph = self.graph
        masked = evidence.base.masked
        # An entity without edges is in the vocabulary only because of a held-out triple, so rescoring it would leak.
        base_priorities = masked + torch.from_numpy(np.where(graph.degrees, 0, -np.inf)).to(masked)
        num_candidates = self.num_candidates
        # An entity without any edge of the relation often lacks just the edge in question.
        is_linked = np.zeros(graph.num_entities, bool)
        is_linked[graph.set_sources[graph.get_relation_sets(evidence.queries.relation ^ 1)]] = True
        unlinked_bonus = torch.from_numpy(np.where(is_linked, 0, _MAX_LOG_PROBABILITY).astype(np.float32))
        confidence_sums = torch.from_numpy(self._sum_confidences(evidence.paths, evidence.constants))
        rule_bonus = confidence_sums.mul_(1e3).log1p_().div_(_RETRIEVAL_BASE_WEIGHT)

        num_by_rules = 3 * num_candidates // 8
        num_unlinked = num_candidates // 8
        entities = base_priorities.topk(num_candidates - num_by_rules - num_unlinked, sorted=False).indices
        for bonus, count in ((rule_bonus, num_by_rules), (unlinked_bonus, num_unlinked)):
            priorities = (base_priorities + bonus.to(masked.device)).scatter_(1, entities, -torch.inf)
            entities = torch.cat([entities, priorities.topk(count, sorted=False).indices], dim=1)
        rows = np.repeat(np.arange(len(entities)), num_candidates)
        features = self.compute_features(evidence, rows, entities.numpy(force=True).ravel())
        return Candidates(entities, masked.gather(1, entities) > MASK_SCORE / 2, features.view(*entities.shape, -1))

    def compute_features(self, evidence: Evidence, rows: np.ndarray, entities: np.ndarray) -> Tensor:
        """Return the features of ``n`` distinct (row, entity) pairs, shape ``(n, num_features)``."""
        columns = np.stack(list(self.compute_named_features(evidence, rows, entities).values()), dtype=np.float32)
        return torch.from_numpy(columns).to(evidence.base.masked.device).T.contiguous()

    def compute_named_features(self, evidence: Evidence, rows: np.ndarray, entities: np.ndarray) -> Features:
        """Return the columns of :meth:`compute_features` by name."""
        queries, base, paths, constants, temperature = evidence
        pairs = Pairs(rows, entities, (len(queries.entities), self.graph.num_entities))
        log_probabilities = base.log_probabilities[rows, entities].numpy(force=True)
        best = base.masked.amax(dim=1).numpy(force=True)[rows]
        base_features = {
            "base.log_probability": log_probabilities,
            "base.best_log_probability": best,
            "base.log_gap": compress_range(np.maximum(best - log_probabilities, 0), 0.5),
            "base.log_unknown_mass": base.log_unknown_mass.numpy(force=True)[rows],
        }
        return {
            **{name: value.clip(-_MAX_LOG_PROBABILITY, _MAX_LOG_PROBABILITY) for name, value in base_features.items()},
            **self.path_rules.compute_features(queries, paths, pairs),
            **self.constant_rules.compute_features(queries, constants, pairs),
            **self.inverse_query_features.compute_features(queries, pairs, temperature),
            **self.similarity_features.compute_features(queries, pairs, is_inductive=temperature is None),
            **self.degree_features.compute_features(queries, pairs),
        }

    def _sum_confidences(self, paths: list[PathMatches], constants: ConstantMatches) -> np.ndarray:
        """Return the sum of the confidences of the rules that predict each target, shape ``(b, num_entities)``."""
        num_entities = self.graph.num_entities
        sums = np.zeros(len(constants.body_counts) * num_entities, np.float32)
        for walks, rules in paths:
            np.add.at(sums, walks.rows * num_entities + walks.nodes[-1], self.path_rules.confidences[rules])
        np.add.at(sums, constants.rows * num_entities + constants.targets, constants.confidences**2)
        return sums.reshape(-1, num_entities)
