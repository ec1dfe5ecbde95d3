"""Each group's local connection as sparse matrices: its partners, members, themes and attributes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from ...graph.edges import DatedEdges
from ...graph.heuristics import compute_recent_counts
from ...graph.matrices import (
    normalize_row_lengths,
    normalize_row_sums,
    prune_rows,
    remove_diagonal,
    scale_columns,
    scale_rows,
)
from .snapshot import GraphSnapshot, build_matrix, reverse_edges

# An event's weight is exp(-age / years). People change groups faster than they stop collaborating.
_LINK_YEARS = 3
_STRENGTH_YEARS = 2
_MEMBER_LINK_YEARS = 4
_AFFILIATION_YEARS = 0.7
_ACTIVITY_YEARS = 3
_THEME_YEARS = 5

# These bound the products of the matrices, which would otherwise grow with the square of a paper's size.
_MAX_AFFILIATIONS = 4
_MAX_MEMBER_NEIGHBORS = 32
_MAX_PAPER_GROUPS = 100
_MAX_MEAN_DEGREE = 256

_EMBEDDING_DIM = 64
#: A word is dropped if it occurs in more than this many names and more than this fraction of them.
_MAX_WORD_COUNT = 20
_MAX_WORD_FRACTION = 0.05
#: The pseudo-count that shrinks an attribute's odds while there are few links.
_SMOOTHING_LINKS = 10


@dataclass(frozen=True, eq=False)
class GroupMatrices:
    """Matrices of a snapshot, computed on first use. In shapes, G is ``num_groups`` and E is ``num_entities``."""

    snapshot: GraphSnapshot
    #: Whether events decay with age.
    use_recency: bool = True
    #: Whether members' links and affiliations add to :attr:`proximity`.
    use_members: bool = True
    #: Whether a node with very many edges keeps only the heaviest.
    prune_edges: bool = True

    def _limit_density(self, weights: sparse.csr_array) -> sparse.csr_array:
        """Prune symmetric ``weights``, shape ``(G, G)``, if the mean degree exceeds ``_MAX_MEAN_DEGREE``."""
        if self.prune_edges and weights.nnz > _MAX_MEAN_DEGREE * weights.shape[0]:
            return _prune_symmetrically(weights, _MAX_MEAN_DEGREE // 2)
        return weights

    def compute_ages(self, years: np.ndarray) -> np.ndarray:
        """Return the age of each of ``years``, shape ``(n,)``."""
        return (self.snapshot.last_year - years) * self.use_recency

    def count_recent(self, edges: DatedEdges, decay_years: float) -> np.ndarray:
        """Return the time-decayed number of ``edges`` that have each group as their head, shape ``(G,)``."""
        return compute_recent_counts(edges.heads, self.compute_ages(edges.years), self.snapshot.num_groups, decay_years)

    def sum_recent(self, edges: DatedEdges, decay_years: float, shape: tuple[int, int]) -> sparse.csr_array:
        """Return the time-decayed number of ``edges`` from each head to each tail."""
        return build_matrix(edges, shape, np.exp(-self.compute_ages(edges.years) / decay_years))

    @cached_property
    def recent_links(self) -> sparse.csr_array:
        """The time-decayed link counts, shape ``(G, G)``."""
        return self.sum_recent(self.snapshot.links, _LINK_YEARS, (self.snapshot.num_groups,) * 2)

    @cached_property
    def links(self) -> sparse.csr_array:
        """The 0/1 adjacency matrix, shape ``(G, G)``."""
        return build_matrix(self.snapshot.links, self.recent_links.shape).sign()

    @cached_property
    def partners(self) -> sparse.csr_array:
        """The 0/1 adjacency matrix without direction, shape ``(G, G)``."""
        return (self.links + self.links.T).sign() if self.snapshot.directed else self.links

    @cached_property
    def recent_partners(self) -> sparse.csr_array:
        """The logarithm of :attr:`recent_links` without direction, shape ``(G, G)``."""
        return _symmetrize_counts(self.recent_links)

    @cached_property
    def strengths(self) -> sparse.csr_array:
        """Time-decayed joint papers, where a paper of k groups counts 1 / (k - 1), shape ``(G, G)``.

        Without papers, each link counts as a paper of two groups.
        """
        snapshot = self.snapshot
        if not len(snapshot.participations):
            counts = self.sum_recent(snapshot.links, _STRENGTH_YEARS, self.links.shape)
            return self._limit_density((counts + counts.T) / 2)
        papers = self.sum_recent(snapshot.participations, 2 * _STRENGTH_YEARS, self.members.shape)
        sizes = np.bincount(papers.indices, minlength=snapshot.num_entities)
        papers = scale_columns(papers, (sizes <= _MAX_PAPER_GROUPS) / np.sqrt(np.maximum(sizes - 1, 1)))
        papers.eliminate_zeros()
        return self._limit_density(remove_diagonal(papers @ papers.T))

    @cached_property
    def members(self) -> sparse.csr_array:
        """1 where an individual has ever been in a group, shape ``(G, E)``."""
        shape = (self.snapshot.num_groups, self.snapshot.num_entities)
        return build_matrix(reverse_edges(self.snapshot.memberships), shape).sign()

    @cached_property
    def current_members(self) -> sparse.csr_array:
        """The probability that an individual is in a group now, times the log of their activity, shape ``(G, E)``."""
        shape = self.members.shape[::-1]
        affiliations = self.sum_recent(self.snapshot.memberships, _AFFILIATION_YEARS, shape)
        if self.prune_edges:
            affiliations = prune_rows(affiliations, _MAX_AFFILIATIONS)
        activity = self.sum_recent(self.snapshot.memberships, _ACTIVITY_YEARS, shape).sum(axis=1)
        return scale_rows(normalize_row_sums(affiliations), np.log1p(activity)).T.tocsr()

    @cached_property
    def member_weights(self) -> sparse.csr_array:
        """The symmetric edge weights between individuals, discounted by their degrees, shape ``(E, E)``."""
        shape = (self.snapshot.num_entities,) * 2
        weights = _symmetrize_counts(self.sum_recent(self.snapshot.member_links, _MEMBER_LINK_YEARS, shape))
        weights = _scale_symmetrically(weights, (1 + weights.sum(axis=1)) ** -0.25)
        return _prune_symmetrically(weights, _MAX_MEMBER_NEIGHBORS) if self.prune_edges else weights

    @cached_property
    def member_neighbors(self) -> sparse.csr_array:
        """The weight of each individual's edges to a group's current members, shape ``(G, E)``."""
        return self.current_members @ self.member_weights

    @cached_property
    def origins(self) -> sparse.csr_array:
        """The weight of a group's current members who have been in another group, shape ``(G, G)``."""
        return remove_diagonal(self.current_members @ self.members.T)

    @cached_property
    def proximity(self) -> sparse.csr_array:
        """How close two groups are, by their own links and through their members, shape ``(G, G)``."""
        if not (self.use_members and self.members.nnz):
            return self._limit_density(self.recent_partners)
        member_links = remove_diagonal(self.member_neighbors @ self.current_members.T)
        return self._limit_density(self.recent_partners + self.origins + self.origins.T + member_links.sqrt())

    @cached_property
    def embeddings(self) -> np.ndarray:
        """Spectral embeddings of :attr:`proximity`, leading eigenvectors first, shape ``(G, min(G, 64))``."""
        degrees = self.proximity.sum(axis=1)
        # Adding the mean degree keeps tiny components from taking the leading eigenvectors.
        walk = _scale_symmetrically(self.proximity, (degrees + (degrees.mean() or 1)) ** -0.5)
        shifted = walk + sparse.diags_array(0.5 * (degrees > 0))  # favours the positive eigenvalues: communities
        vectors = randomized_svd(shifted, min(_EMBEDDING_DIM, len(degrees)), n_iter=6, random_state=0)[0]
        return walk @ (walk @ vectors)

    @cached_property
    def group_themes(self) -> sparse.csr_array:
        """The time-decayed number of a group's papers with each theme, shape ``(G, E)``."""
        return self.sum_recent(self.snapshot.group_themes, _THEME_YEARS, self.members.shape)

    @cached_property
    def member_themes(self) -> sparse.csr_array:
        """The themes of a group's current members, or its own themes if it has none, shape ``(G, E)``."""
        themes = self.sum_recent(self.snapshot.member_themes, _THEME_YEARS, (self.snapshot.num_entities,) * 2)
        own_themes = scale_rows(self.group_themes, self.members.sum(axis=1) == 0)
        return self.current_members @ normalize_row_sums(themes) + own_themes

    @cached_property
    def words(self) -> sparse.csr_array:
        """The unit-length IDF vector of the rare words in each group's name, shape ``(G, num_words)``."""
        num_present = self.snapshot.is_present.sum()
        counts = self.snapshot.words.T @ self.snapshot.is_present
        is_rare = counts <= max(_MAX_WORD_COUNT, _MAX_WORD_FRACTION * num_present)
        words = scale_columns(self.snapshot.words, np.log((1 + num_present) / (1 + counts)) * is_rare)
        words.eliminate_zeros()
        return normalize_row_lengths(words)

    @cached_property
    def value_odds(self) -> np.ndarray:
        """What sharing each attribute value adds to the odds of a link, shape ``(num_values,)``.

        If a fraction k of all links must stay within a value, and the rest go anywhere, then a value with the
        fraction s of the links' endpoints multiplies the odds by ``1 + k / (1 - k) / s``. A rare value counts more.
        """
        values = self.snapshot.values
        endpoint_counts = values.T @ self.partners.sum(axis=1)
        internal_counts = (self.partners @ values).multiply(values).sum(axis=0)
        fractions = (endpoint_counts + _SMOOTHING_LINKS) / (self.partners.sum() + _SMOOTHING_LINKS)
        attributes = self.snapshot.value_labels["attribute"].factorize()[0]
        excess_counts = np.maximum(np.bincount(attributes, internal_counts - endpoint_counts * fractions), 0) + 1
        external_counts = np.bincount(attributes, endpoint_counts - internal_counts) + _SMOOTHING_LINKS
        return (excess_counts / external_counts)[attributes] / fractions

    @cached_property
    def nearby_values(self) -> sparse.csr_array:
        """The :meth:`average_nearby` attribute values, shape ``(G, num_values)``."""
        return self.average_nearby(self.snapshot.values)

    def average_nearby[T: (sparse.csr_array, np.ndarray)](self, rows: T) -> T:
        """Average ``rows``, shape ``(G, k)``, for each group, weighted by :attr:`proximity` to it."""
        return normalize_row_sums(self.proximity, 0.5) @ rows


def _prune_symmetrically(weights: sparse.csr_array, count: int) -> sparse.csr_array:
    """Keep the edges that are among the ``count`` heaviest of either endpoint."""
    pruned = prune_rows(weights, count)
    return pruned.maximum(pruned.T)


def _symmetrize_counts(counts: sparse.csr_array) -> sparse.csr_array:
    return ((counts + counts.T) / 2).log1p()


def _scale_symmetrically(matrix: sparse.csr_array, weights: np.ndarray) -> sparse.csr_array:
    return scale_rows(scale_columns(matrix, weights), weights)
