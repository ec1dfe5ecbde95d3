"""What a forecast needs from a model of links between groups.

A *group index* is a position in ``triples_factory.group_ids``, from 0 to ``num_groups - 1``.
"""

from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self, runtime_checkable

import numpy as np
import pandas as pd
import torch
from pykeen.models import Model

from ..graph.task import GroupTask
from .adapters import predict_targets


@runtime_checkable
class GroupRanker(Protocol):
    """Scores groups as partners of each other. It is constructed as ``cls(triples_factory=..., random_seed=...)``."""

    def fit(self) -> object:
        """Learn from the triples factory. The return value is ignored."""

    def score_groups(self, query_indices: np.ndarray, /) -> np.ndarray:
        """Score every group as the partner of each query group. Higher is likelier, and NaN is an error.

        :param query_indices: shape ``(num_queries,)``. Group indices.
        :returns: shape ``(num_queries, num_groups)``. A group's score for itself is ignored.
        """


@runtime_checkable
class CandidateRetriever(Protocol):
    """A ranker that finds a group's top new partners without scoring every pair."""

    def retrieve_candidates(self, query_indices: np.ndarray, count: int, is_allowed: np.ndarray, /) -> np.ndarray:
        """Return a shortlist that is likely to contain the top ``count`` unlinked partners of each query group.

        :param query_indices: shape ``(num_queries,)``. Group indices.
        :param is_allowed: shape ``(num_groups,)``. Which groups may be partners.
        :returns: shape ``(num_queries, num_candidates)``. Group indices, ascending in each row. A row may be padded
            with linked or disallowed groups, or with the query group.
        """

    def score_pairs(self, index_pairs: np.ndarray, /) -> np.ndarray:
        """Return the scores that ``score_groups`` gives to ``index_pairs``, shape ``(num_pairs, 2)``."""


class PairExplanations(NamedTuple):
    """The evidence for pairs of groups. The column ``pair`` is a row index into the explained pairs.

    Each table but the first is sorted by ``pair``, with the strongest evidence first.
    """

    #: One row per pair: ``reasons``, ``bridging_members`` and ``shared_partners`` as text, and the number
    #: ``shared_partner_count``.
    table: pd.DataFrame
    #: ``pair``; the entity ids ``member`` and ``partner_member``, which are equal for a member of both groups; the last
    #: year in which each was seen in their group, ``member_last_year`` and ``partner_member_last_year``; whether both
    #: are still there, ``is_current``; and the entity id of their latest joint ``paper`` and the ``year`` of their
    #: latest link. The years and ``paper`` are nullable integers, missing where the data has none.
    bridges: pd.DataFrame
    #: ``pair``, and the entity id ``shared_partner`` of a group that is linked to both.
    shared_partners: pd.DataFrame
    #: ``pair``; ``attribute``, which is ``venue``, ``topic`` or a group attribute such as ``country``; and ``value``.
    shared_values: pd.DataFrame


@runtime_checkable
class PairExplainer(Protocol):
    """A ranker that can name the evidence for a pair of groups."""

    def explain_pairs(self, id_pairs: np.ndarray, names: pd.Series, /) -> PairExplanations:
        """Explain ``id_pairs``, shape ``(num_pairs, 2)``, which are entity ids of groups.

        :param names: shape ``(num_entities,)``. The display name of each entity, such as a paper's title, or its plain
            label if it has none.
        """


@dataclass(frozen=True)
class PyKEENRanker:
    """Adapts a trained PyKEEN model to :class:`GroupRanker`."""

    model: Model
    task: GroupTask

    def fit(self) -> Self:
        """Do nothing, since a training loop has trained the model."""
        return self

    @torch.inference_mode()
    def score_groups(self, query_indices: np.ndarray) -> np.ndarray:
        """Score the task's relation from each query group to every group, shape ``(num_queries, num_groups)``."""
        group_ids = torch.as_tensor(self.task.groups, device=self.model.device)
        heads = group_ids[query_indices]
        triples = torch.stack([heads, torch.full_like(heads, self.task.relation), heads], dim=1)
        return predict_targets(self.model, triples, "tail", group_ids).cpu().numpy()


def to_group_ranker(model: GroupRanker | Model, task: GroupTask) -> GroupRanker:
    """Return ``model`` if it is a :class:`GroupRanker`, and otherwise its adapter."""
    return model if isinstance(model, GroupRanker) else PyKEENRanker(model, task)
