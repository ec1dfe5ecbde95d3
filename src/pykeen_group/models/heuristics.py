"""Counting baselines for links between groups."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from pykeen.triples import CoreTriplesFactory
from scipy import sparse

from ..datasets.factory import GroupTriplesFactory
from ..graph.heuristics import build_undirected_adjacency, compute_recent_counts, compute_resource_shares
from .arguments import validate_number
from .group_pairs import GroupPairModel

#: Above this fraction of linked pairs, a dense product is faster than a sparse one.
_MIN_DENSE_FRACTION = 0.15


class CommonNeighbors(GroupPairModel):
    """The number of partners that two groups share, in the unweighted and undirected graph of groups.

    ---
    name: Common Neighbors
    citation:
        author: Liben-Nowell
        year: 2007
        link: https://dblp.org/search?q=The+link-prediction+problem+for+social+networks
    """

    def __init__(self, *, triples_factory: CoreTriplesFactory, **kwargs) -> None:
        super().__init__(triples_factory=triples_factory, **kwargs)
        links = self.group_indices[self.group_task.links[:, ::2]]
        adjacency = build_undirected_adjacency(links, len(self.group_task.groups))
        self.weighted_adjacency = self._weight_neighbors(adjacency)
        is_dense = adjacency.nnz > _MIN_DENSE_FRACTION * adjacency.shape[0] ** 2
        self.adjacency = adjacency.toarray() if is_dense else adjacency

    def _weight_neighbors(self, adjacency: sparse.csr_array) -> sparse.csr_array:
        """Scale each column of ``adjacency`` by what that group adds to a score as a common neighbour."""
        return adjacency

    def score_groups(self, query_indices: np.ndarray, *, incoming: bool = False) -> np.ndarray:  # noqa: D102
        rows = self.weighted_adjacency[query_indices]
        if isinstance(self.adjacency, np.ndarray):
            return (rows.toarray() @ self.adjacency).astype(np.float32)
        return (rows @ self.adjacency).astype(np.float32).toarray()


class ResourceAllocation(CommonNeighbors):
    """Common Neighbors, where a shared partner counts 1 / its number of partners.

    ---
    name: Resource Allocation
    citation:
        author: Zhou
        year: 2009
        link: https://dblp.org/search?q=Predicting+missing+links+via+local+information
    """

    def _weight_neighbors(self, adjacency: sparse.csr_array) -> sparse.csr_array:
        return compute_resource_shares(adjacency)


class RecentPopularity(GroupPairModel):
    """The candidate's links, one for each paper and partner, each weighted by ``exp(-age / decay_years)``.

    A tail is scored by its incoming links, and a head by its outgoing ones. Without dates, every link has the age 0.

    ---
    name: Recent popularity
    citation:
        author: pykeen-group
        year: 2027
        link: docs/groups.md
    """

    hpo_default: ClassVar[Mapping[str, Any]] = {"decay_years": {"type": float, "low": 0.5, "high": 16.0, "log": True}}

    def __init__(self, *, triples_factory: GroupTriplesFactory, decay_years: float = 2.0, **kwargs) -> None:
        validate_number("decay_years", decay_years, 0, interval="(]")
        super().__init__(triples_factory=triples_factory, **kwargs)
        links = triples_factory.get_edges(triples_factory.schema.target_relation)
        links = links[self.group_indices[links.heads] >= 0]
        ages = links.years.max(initial=0) - links.years
        num_groups = len(self.group_task.groups)
        self.outgoing_counts = compute_recent_counts(self.group_indices[links.heads], ages, num_groups, decay_years)
        self.incoming_counts = compute_recent_counts(self.group_indices[links.tails], ages, num_groups, decay_years)

    def score_groups(self, query_indices: np.ndarray, *, incoming: bool = False) -> np.ndarray:  # noqa: D102
        counts = self.outgoing_counts if incoming else self.incoming_counts
        return np.broadcast_to(counts.astype(np.float32), (len(query_indices), len(counts)))
