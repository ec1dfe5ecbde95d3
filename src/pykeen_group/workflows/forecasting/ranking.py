"""Rank new and existing partners by their probability. Groups are given and returned as entity ids."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...datasets import GroupTriplesFactory
from ...graph.task import GroupTask
from .backtest import PRECISION_RANK, Backtest
from .history import LinkHistory, get_group_links
from .metadata import NetworkMetadata
from .partners import find_top_partners, score_pairs
from .renewal import RenewalModel

#: The columns that describe an existing partnership in a dated network, with their types.
HISTORY_COLUMNS = {"joint_papers": "Int64", "first_year": "Int64", "last_year": "Int64", "dormant": "boolean"}
#: A dormant partnership, which the outputs call fading, has at least this many joint papers and no likely renewal.
#: The age of its last paper is at least ``DORMANT_YEARS``, and below ``MAX_DORMANT_YEARS``.
MIN_DORMANT_PAPERS = 2
DORMANT_YEARS = 2
MAX_DORMANT_YEARS = 10


def get_focal_id(factory: GroupTriplesFactory, metadata: NetworkMetadata) -> int | None:
    """Return the entity id of the group whose own papers the network consists of, if there is one."""
    label = metadata.focal_group
    return None if label is None else factory.entity_to_id[f"{factory.schema.group_kind}:{label}"]


def build_link_history(factory: GroupTriplesFactory, metadata: NetworkMetadata) -> LinkHistory:
    """Return every link, with those of incomplete years. Of one group's own papers, only that group's links count."""
    later_links = pd.DataFrame(metadata.later_links, columns=["head", "tail", "year"], dtype="int64")
    links = pd.concat([get_group_links(factory), later_links], ignore_index=True)
    if (focal_id := get_focal_id(factory, metadata)) is not None:
        links = links[(links["head"] == focal_id) | (links["tail"] == focal_id)]
    return LinkHistory(links)


@dataclass(frozen=True, eq=False)
class PartnerRanking:
    """Lists of partners, with ``group``, ``partner``, ``rank``, ``score``, ``probability`` and ``known``."""

    model: Any
    factory: GroupTriplesFactory
    metadata: NetworkMetadata
    backtest: Backtest
    renewal_model: RenewalModel | None
    #: A result of :func:`~.sampling.find_sample_partners` for ``model``. In a small network it covers every group.
    sample_partners: pd.DataFrame | None

    def rank_new_partners(
        self, group_ids: np.ndarray, count: int, is_allowed: np.ndarray, *, progress: bool
    ) -> pd.DataFrame:
        """Return the top ``count`` unlinked partners of ``group_ids``, shape ``(n,)``.

        :param is_allowed: shape ``(num_groups,)``. Which groups may be partners.
        """
        sample = self.sample_partners
        is_like_sample = count == PRECISION_RANK and is_allowed.all() and not self.metadata.later_links
        if sample is not None and is_like_sample and np.array_equal(sample["group"].unique(), group_ids):
            rows = sample.drop(columns="weight")
        else:
            rows = find_top_partners(self.model, self._task, group_ids, count, is_allowed=is_allowed, progress=progress)
        return rows.assign(probability=self.backtest.compute_probabilities(rows["score"].to_numpy(), known=False))

    def rank_known_partners(self, group_ids: np.ndarray, is_allowed: np.ndarray) -> pd.DataFrame:
        """Return all linked partners, with the :data:`HISTORY_COLUMNS` if the network is dated."""
        rows = self._partnerships
        rows = rows[rows["group"].isin(group_ids) & rows["partner"].isin(self._task.groups[is_allowed])]
        if self.renewal_model is None:
            scores = score_pairs(self.model, self._task, rows[["group", "partner"]].to_numpy())
            rows = rows.assign(score=scores, probability=self.backtest.compute_probabilities(scores, known=True))
        if (last_year := self.metadata.last_year) is not None:
            is_paused = (last_year - rows["last_year"]).between(DORMANT_YEARS, MAX_DORMANT_YEARS, inclusive="left")
            is_paused &= rows["joint_papers"] >= MIN_DORMANT_PAPERS
            rows = rows.assign(dormant=is_paused & ~(rows["probability"] >= 0.5)).astype(HISTORY_COLUMNS)
        return _assign_ranks(rows, group_ids)

    def rank_all_partners(
        self, group_ids: np.ndarray, count: int, is_allowed: np.ndarray, *, progress: bool
    ) -> pd.DataFrame:
        """Return the top ``count`` partners, linked or not. One group's own papers show only linked ones."""
        rows = self.rank_known_partners(group_ids, is_allowed)
        if self.metadata.focal_group is None:
            new_rows = self.rank_new_partners(group_ids, count, is_allowed, progress=progress)
            rows = _assign_ranks(pd.concat([rows[rows["rank"] <= count], new_rows], ignore_index=True), group_ids)
        if "joint_papers" in rows:
            rows = rows.fillna({"joint_papers": 0, "dormant": False})
        return rows[rows["rank"] <= count].reset_index(drop=True)

    @cached_property
    def _task(self) -> GroupTask:
        """The factory's task, in which the pairs that were linked in incomplete years are known too."""
        task = self.factory.task
        later_links = np.array(self.metadata.later_links, dtype=np.int64).reshape(-1, 3)
        later_triples = np.insert(later_links[:, :2], 1, task.relation, axis=1)
        return replace(task, links=np.concatenate([task.links, later_triples]))

    @cached_property
    def _partnerships(self) -> pd.DataFrame:
        """Every linked pair, with its ``score`` and ``probability`` if there is a renewal model."""
        history = build_link_history(self.factory, self.metadata)
        rows = history.table.assign(known=True)
        if (last_year := self.metadata.last_year) is None:
            return rows[["group", "partner", "known"]]
        if self.renewal_model is None:
            return rows
        scores = self.renewal_model.score_pairs(history, last_year)
        return rows.assign(score=scores, probability=self.renewal_model.compute_probabilities(scores))


def _assign_ranks(rows: pd.DataFrame, group_ids: np.ndarray) -> pd.DataFrame:
    """Sort each group's rows by probability, and number them. Without any probabilities, linked pairs come first."""
    probabilities = rows["probability"].to_numpy()
    if np.isnan(probabilities).any():
        probabilities = rows["known"].to_numpy(dtype=float)
    group_order = pd.Index(group_ids).get_indexer(rows["group"])
    rows = rows.iloc[np.lexsort((rows["partner"], -rows["score"], -probabilities, group_order))]
    return rows.assign(rank=rows.groupby("group").cumcount() + 1).reset_index(drop=True)
