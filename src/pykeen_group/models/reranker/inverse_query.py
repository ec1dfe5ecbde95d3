"""Features from the base model's score of the inverse query, which starts at the candidate."""

import numpy as np
import torch
from pykeen.models import Model
from torch import Tensor

from .base_scores import MASK_SCORE, score_targets
from .graph import Graph, Queries
from .pairs import Features, Pairs

FEATURE_NAMES = (
    "inverse_query.log_odds",
    "inverse_query.log_softplus",
    "inverse_query.filtered_log_odds",
    "inverse_query.log_filtered_mass",
)
#: The inverse query's score is compared with those of this many of its relation's most frequent targets.
NUM_REFERENCE_TARGETS = 128
_MAX_LOG_ODDS = 25.0
#: The floor of the log-probability that a candidate's known targets leave to the other reference targets.
_MIN_LOG_MASS = -15.0


class InverseQueryFeatures:
    """Compute :data:`FEATURE_NAMES`, with a bounded number of scores for each pair."""

    def __init__(self, model: Model, graph: Graph) -> None:
        self.model = model
        self.graph = graph

    def compute_features(self, queries: Queries, pairs: Pairs, temperature: float | None) -> Features:
        """Return the features of each pair. All are 0 without a ``temperature``, which is for new entities."""
        if temperature is None:
            return dict.fromkeys(FEATURE_NAMES, np.zeros(len(pairs), np.float32))
        candidates, candidate_indices = np.unique(pairs.entities, return_inverse=True)
        matrices = torch.broadcast_tensors(*self._score_inverse_queries(queries, candidates, temperature))
        log_odds, *others = (matrix.numpy(force=True)[candidate_indices, pairs.rows] for matrix in matrices)
        return dict(zip(FEATURE_NAMES, [log_odds, np.log1p(np.logaddexp(0, -log_odds)), *others], strict=True))

    def _score_inverse_queries(self, queries: Queries, candidates: np.ndarray, temperature: float) -> list[Tensor]:
        """Compare each query entity with the reference targets of each of the ``(c,)`` candidates' inverse queries.

        :return: The log-odds against all references, shape ``(c, b)``; those against the references that are not the
            candidate's known targets; and the log-probability of those references among all, shape ``(c, 1)``.
        """
        sets = self.graph.get_relation_sets(queries.relation)
        references = self.graph.set_sources[
            sets[np.argsort(-self.graph.set_sizes[sets], kind="stable")[:NUM_REFERENCE_TARGETS]]
        ]
        targets = np.concatenate([queries.entities, references])
        logits = score_targets(self.model, candidates, queries.relation ^ 1, targets) / temperature
        own_logits, reference_logits = logits.tensor_split([len(queries.entities)], dim=1)
        known_targets = self.graph.bounded_members[self.graph.find_sets(candidates, queries.relation ^ 1)]
        is_known = torch.from_numpy(known_targets[:, references].toarray() > 0).to(logits.device)
        normalizers = reference_logits.logsumexp(dim=1, keepdim=True)
        log_mass = (reference_logits - normalizers).masked_fill_(is_known, MASK_SCORE).logsumexp(dim=1, keepdim=True)
        log_mass = log_mass.clamp_(min=_MIN_LOG_MASS)
        log_odds = own_logits - normalizers
        return [*(odds.clamp(-_MAX_LOG_ODDS, _MAX_LOG_ODDS) for odds in (log_odds, log_odds - log_mass)), log_mass]
