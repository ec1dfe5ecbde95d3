"""Apply path rules to queries."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from .graph import Graph, Queries, find_run_starts
from .mining import mine_path_rules
from .pairs import Features, Pairs, compress_range, compute_confidence, compute_log_odds
from .walks import Walks, iter_walks

_PROBABILITY_RESOLUTION = 1e-5
#: The weight, in walks, of a rule's confidence in its local odds.
_LOCAL_PRIOR_WEIGHT = 2


class PathMatches(NamedTuple):
    """The ``n`` walks of one length from a batch of queries, with the rule that each matches."""

    walks: Walks
    #: Shape ``(n,)``: the row of the rule table, or -1.
    rules: np.ndarray


class PathRules(nn.Module):
    """A sparse table of path rules. It is part of the ``state_dict``, and stays on the CPU.

    Matching a walk is a binary search among one relation's rules.
    """

    def __init__(self, graph: Graph, max_length: int) -> None:
        super().__init__()
        self.graph = graph
        self.max_length = max_length
        self._set_table(np.empty((0, 5), np.int64))

    def mine_rules(self) -> None:
        """Count the rules of the graph."""
        self._set_table(mine_path_rules(self.graph, self.max_length))

    def _set_table(self, table: np.ndarray) -> None:
        """Replace the rules by the result of :func:`~.mining.mine_path_rules`."""
        self._table = table
        # The last row is a rule without support, which index -1 selects.
        relations, self._codes, self.support, self.num_cases, num_pca_cases = np.pad(table, [(0, 1), (0, 0)]).T.copy()
        self._offsets = np.searchsorted(relations[:-1], np.arange(self.graph.num_relations + 1))
        self.confidences = compute_confidence(self.support, self.num_cases)
        self._pca_confidences = compute_confidence(self.support, num_pca_cases)

    def get_extra_state(self) -> Tensor:  # noqa: D102
        return torch.from_numpy(self._table)

    def set_extra_state(self, state: Tensor) -> None:  # noqa: D102
        self._set_table(state.numpy(force=True).copy())

    def match_rules(self, queries: Queries) -> list[PathMatches]:
        """Return the matches of each length, from 1."""
        start, stop = self._offsets[queries.relation : queries.relation + 2]
        matches = []
        for walks in iter_walks(self.graph, queries.entities, queries.edges, self.max_length):
            # Consecutive walks mostly share their code, so only the first of each run is searched.
            run_starts = find_run_starts(walks.codes)
            codes = walks.codes[run_starts]
            rules = start + np.searchsorted(self._codes[start:stop], codes)
            rules[(rules == stop) | (self._codes[rules] != codes)] = -1
            matches.append(PathMatches(walks, np.repeat(rules, np.diff(run_starts, append=len(walks.codes)))))
        return matches

    def compute_features(self, queries: Queries, matches: list[PathMatches], pairs: Pairs) -> Features:
        """Return the features of the walks that end at each pair's candidate, for each length."""
        features: Features = {}
        is_known = np.zeros((len(queries.entities), self.graph.num_entities), bool)
        is_known[queries.get_known_targets()] = True
        for length, (walks, rules) in enumerate(matches, start=1):
            indices = pairs.find_indices(walks.rows, walks.nodes[-1])
            hits = np.flatnonzero(indices >= 0)
            indices = indices[hits]
            confidences = self.confidences[rules[hits]]
            pca_confidences = self._pca_confidences[rules[hits]]
            probabilities = 1 / walks.branching[hits]
            max_confidences = pairs.reduce_max(indices, confidences)
            values = {
                "max_confidence": compress_range(max_confidences),
                "max_pca_confidence": compress_range(pairs.reduce_max(indices, pca_confidences)),
                "confidence_sum": compress_range(pairs.reduce_sum(indices, confidences)),
                "expected_confidence": compress_range(
                    pairs.reduce_sum(indices, confidences * probabilities), _PROBABILITY_RESOLUTION / 10
                ),
                "probability": compress_range(pairs.reduce_sum(indices, probabilities), _PROBABILITY_RESOLUTION),
                "count": compress_range(pairs.reduce_sum(indices), 0.5),
                "max_log_odds": compute_log_odds(max_confidences),
            }
            has_rule = rules[hits] >= 0
            local_odds = self._compute_local_odds(walks, rules, is_known)[hits[has_rule]]
            values |= self._reduce_rules(pairs, indices[has_rule], rules[hits[has_rule]], local_odds)
            prefix = "direct_edges" if length == 1 else f"paths.{length}"
            features |= {f"{prefix}.{name}": value for name, value in values.items()}
        return features

    def _reduce_rules(self, pairs: Pairs, indices: np.ndarray, rules: np.ndarray, local_odds: np.ndarray) -> Features:
        """Reduce ``n`` walks onto their pairs' ``indices``. All three arrays have shape ``(n,)``."""
        keys = np.sort(indices.astype(np.int64) * len(self.confidences) + rules)
        rule_indices, distinct_rules = np.divmod(keys[find_run_starts(keys)], len(self.confidences))
        log_odds = compute_log_odds(self.confidences[distinct_rules])
        return {
            "noisy_or": compress_range(pairs.reduce_sum(rule_indices, log_odds), 1e-2),
            "rule_count": compress_range(pairs.reduce_sum(rule_indices), 0.5),
            "max_local_odds": compress_range(pairs.reduce_max(indices, local_odds)),
            "local_odds_sum": compress_range(pairs.reduce_sum(indices, local_odds)),
        }

    def _compute_local_odds(self, walks: Walks, rules: np.ndarray, is_known: np.ndarray) -> np.ndarray:
        """Return, for each walk, the odds that a walk from its query with its rule ends at a known target.

        :param rules: shape ``(n,)``, as is the result.
        :param is_known: shape ``(b, num_entities)``. The queries' targets in training.
        """
        keys = walks.rows * len(self.confidences) + rules + 1
        run_starts = find_run_starts(keys)
        run_lengths = np.diff(run_starts, append=len(keys))
        _, groups = np.unique(keys[run_starts], return_inverse=True)
        ends_at_known = is_known.take(walks.rows * is_known.shape[1] + walks.nodes[-1])
        support = np.bincount(groups, np.add.reduceat(ends_at_known, run_starts, dtype=np.int32))[groups]
        miss_counts = np.bincount(groups, run_lengths)[groups] - support
        prior_support = _LOCAL_PRIOR_WEIGHT * self.confidences[rules[run_starts]]
        odds = (support + prior_support) / (miss_counts + _LOCAL_PRIOR_WEIGHT)
        return np.repeat(odds.astype(np.float32), run_lengths)
