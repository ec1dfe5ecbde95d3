"""The graph of some groups as it was known at one time, and the training windows cut from it."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

from ...graph.edges import DatedEdges
from ...graph.masking import compute_pair_keys, find_leaking_edges

#: Without dates, the linked pairs are split into this many folds, and a window masks one.
NUM_FOLDS = 10


@dataclass(frozen=True, eq=False)
class GraphSnapshot:
    """Dated edges and static attributes. A group is a group index, and any other node is an entity id.

    A *theme* is a venue or a topic.
    """

    num_groups: int
    num_entities: int
    directed: bool
    #: Group to group, once per paper. An undirected link is listed in both directions.
    links: DatedEdges
    #: Individual to individual, likewise.
    member_links: DatedEdges
    #: Individual to group.
    memberships: DatedEdges
    #: Individual to paper.
    authorships: DatedEdges
    #: Group to paper, whether or not the paper names an author from the group.
    participations: DatedEdges
    #: Individual to theme, once per paper.
    member_themes: DatedEdges
    #: Group to theme, once per paper.
    group_themes: DatedEdges
    #: shape ``(num_groups, num_values)``. 1 where a group has an attribute value, such as a country or a parent group.
    values: sparse.csr_array
    #: The ``attribute`` and the ``value`` of each column of ``values``.
    value_labels: pd.DataFrame
    #: shape ``(num_groups, num_words)``. 1 where a group's name contains a word.
    words: sparse.csr_array

    @cached_property
    def appearances(self) -> DatedEdges:
        """Edges with a group as their head, for every membership, paper and link of the group."""
        links = DatedEdges.concatenate([self.links, reverse_edges(self.links)]) if self.directed else self.links
        has_papers = len(self.participations) > 0  # if so, every link has a paper
        return DatedEdges.concatenate([reverse_edges(self.memberships), self.participations if has_papers else links])

    @cached_property
    def is_present(self) -> np.ndarray:
        """Whether each group has a member, a paper or a link yet, shape ``(num_groups,)``."""
        return np.bincount(self.appearances.heads, minlength=self.num_groups) > 0

    @cached_property
    def last_year(self) -> int:
        """The year of the latest edge, or 0 without dates."""
        return int(max(self.appearances.years.max(initial=0), self.links.years.max(initial=0)))

    def truncate_after(self, year: int) -> Self:
        """Return the snapshot without the edges that are later than ``year``."""
        attributes = {field.name: getattr(self, field.name) for field in fields(self)}
        edge_sets = {name: edges for name, edges in attributes.items() if isinstance(edges, DatedEdges)}
        truncated: dict[str, Any] = {name: edges[edges.years <= year] for name, edges in edge_sets.items()}
        return replace(self, **truncated)

    def compute_link_keys(self) -> np.ndarray:
        """Return a key for each link that identifies its unordered pair of groups, shape ``(num_links,)``."""
        return compute_pair_keys(self.links.heads, self.links.tails, self.num_groups)

    def mask_links(self, keys: np.ndarray) -> Self:
        """Remove the links with ``keys``, shape ``(num_keys,)``, and the member links that would leak them."""
        membership = build_matrix(self.memberships, (self.num_entities, self.num_groups))
        is_leaking = find_leaking_edges(self.member_links.heads, self.member_links.tails, membership, keys)
        links = self.links[~np.isin(self.compute_link_keys(), keys)]
        return replace(self, links=links, member_links=self.member_links[~is_leaking])


class TrainingWindow(NamedTuple):
    """A graph ``snapshot``, and the held-out positive ``links`` to predict from it."""

    snapshot: GraphSnapshot
    #: shape ``(num_groups, num_groups)``. Non-zero for the held-out links between groups that are present.
    links: sparse.csr_array


def iter_windows(snapshot: GraphSnapshot, horizon: int, rng: np.random.Generator) -> Iterator[TrainingWindow]:
    """Yield each year's snapshot with the links of the next ``horizon`` years, latest first.

    If all links have the same year, yield random folds of them instead, unless they come from papers: the other links
    of a paper would leak a masked one.
    """
    years = snapshot.links.years
    distinct_years = np.unique(years)
    for cutoff, next_year in zip(distinct_years[-2::-1], distinct_years[:0:-1], strict=True):
        is_held_out = (cutoff < years) & (years <= max(cutoff + horizon, next_year))
        yield _build_window(snapshot.truncate_after(cutoff), snapshot.links[is_held_out])
    if len(distinct_years) == 1 and not len(snapshot.participations):
        keys = snapshot.compute_link_keys()
        for fold in np.array_split(rng.permutation(np.unique(keys)), NUM_FOLDS):
            yield _build_window(snapshot.mask_links(fold), snapshot.links[np.isin(keys, fold)])


def _build_window(snapshot: GraphSnapshot, links: DatedEdges) -> TrainingWindow:
    links = links[snapshot.is_present[links.heads] & snapshot.is_present[links.tails]]
    return TrainingWindow(snapshot, build_matrix(links, (snapshot.num_groups, snapshot.num_groups)))


def reverse_edges(edges: DatedEdges) -> DatedEdges:
    """Swap the heads and the tails."""
    return DatedEdges(edges.tails, edges.heads, edges.years)


def build_matrix(edges: DatedEdges, shape: tuple[int, int], weights: np.ndarray | None = None) -> sparse.csr_array:
    """Sum ``weights``, shape ``(num_edges,)``, into a matrix of heads by tails. By default, count the edges."""
    coordinates = (edges.heads.astype(np.int32, copy=False), edges.tails.astype(np.int32, copy=False))
    return sparse.csr_array((np.ones(len(edges)) if weights is None else weights, coordinates), shape=shape)
