"""The definitions of the features that depend on both groups of a pair."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from ...graph.heuristics import compute_resource_shares
from ...graph.matrices import normalize_row_lengths, normalize_row_sums, prune_rows, remove_diagonal, scale_columns
from .factorized import Matrix
from .group_matrices import GroupMatrices
from .snapshot import build_matrix

#: Features of pairs of attribute values are dense, so they cover only this many of the commonest values.
_MAX_COMMON_VALUES = 64
#: An attribute with at most this many values is coarse, like a type. Any other is fine, like a country.
_MAX_COARSE_VALUES = 12
#: The edges that each step of a pruned random walk keeps.
_WALK_WIDTH = 16

type Factors = tuple[Matrix, Matrix]


class PairFeature(NamedTuple):
    """A number for each pair (U, V): the dot product of row U and row V of two factors, clipped at 0."""

    family: str
    name: str
    #: Returns the left and the right factor, shape ``(num_groups, k)`` each.
    compute_factors: Callable[[GroupMatrices], Factors]
    #: If not, the value for (V, U) is a feature of (U, V) too.
    is_symmetric: bool = True


def list_pair_features(directed: bool, version: int) -> list[PairFeature]:
    """Return the pair features of a feature version. Saved weights rely on their order, and the prior on names."""
    features = [
        PairFeature("links", "linked", lambda m: (m.links, _build_identity(m)), not directed),
        PairFeature("links", "recent links", lambda m: (m.recent_links, _build_identity(m)), not directed),
        PairFeature("partners", "common neighbors", lambda m: _pair_with_itself(m.partners)),
        PairFeature("partners", "resource allocation", lambda m: (compute_resource_shares(m.partners), m.partners)),
        PairFeature(
            "partners", "proximity paths", lambda m: _pair_with_itself(_discount_hubs(m.proximity, m.proximity, 0.5))
        ),
        PairFeature(
            "partners", "proximity cosine", lambda m: _factor_cosine(_discount_hubs(m.proximity, m.proximity, 0.25))
        ),
    ]
    if directed:
        features += [
            PairFeature("partners", "directed paths", lambda m: (m.links, m.links.T.tocsr()), False),
            PairFeature("partners", "target cosine", lambda m: _factor_cosine(m.links)),
            PairFeature("partners", "source cosine", lambda m: _factor_cosine(m.links.T.tocsr())),
        ]
    features += [
        PairFeature("members", "member links", _factor_member_links, not directed),
        PairFeature("members", "current member links", lambda m: (m.member_neighbors, m.current_members)),
        PairFeature("members", "common member neighbors", _factor_common_member_neighbors),
        PairFeature("members", "shared members", lambda m: _pair_with_itself(m.current_members)),
        PairFeature("members", "former members", lambda m: (m.current_members, m.members), False),
        PairFeature("members", "partners of origins", _factor_partners_of_origins, False),
        PairFeature(
            "embeddings", "coarse embedding cosine", lambda m: _pair_with_itself(normalize(m.embeddings[:, :8]))
        ),
        PairFeature("embeddings", "fine embedding cosine", lambda m: _pair_with_itself(normalize(m.embeddings))),
        PairFeature("themes", "member theme cosine", lambda m: _factor_cosine(m.member_themes.sqrt())),
        PairFeature(
            "attributes", "shared values", lambda m: _pair_with_itself(_weight_values(m, m.snapshot.values, 0.5))
        ),
        PairFeature("attributes", "value affinity", _factor_value_affinity, False),
        PairFeature(
            "attributes", "shared affinities", lambda m: _pair_with_itself(_weight_values(m, m.nearby_values, 0.5))
        ),
        PairFeature("attributes", "value links", _factor_value_links, False),
        PairFeature("names", "name cosine", lambda m: _pair_with_itself(m.words)),
        PairFeature("names", "name affinity", lambda m: (m.average_nearby(m.words), m.words), False),
    ]
    if version >= 2:
        features += [
            PairFeature(
                "partners", "strength paths", lambda m: _pair_with_itself(_discount_hubs(m.strengths, m.strengths, 0.5))
            ),
            PairFeature(
                "partners",
                "strength cosine",
                lambda m: _factor_cosine(_discount_hubs(m.strengths.sqrt(), m.strengths, 0.25)),
            ),
            PairFeature("partners", "three-step walks", _factor_three_step_walks, False),
            PairFeature("members", "links to former members", lambda m: (m.member_neighbors, m.members), False),
            PairFeature(
                "embeddings", "medium embedding cosine", lambda m: _pair_with_itself(normalize(m.embeddings[:, :24]))
            ),
            PairFeature("embeddings", "embedding affinity", _factor_embedding_affinity, False),
            PairFeature("themes", "rare theme cosine", _factor_rare_themes),
            PairFeature(
                "attributes", "shared fine values", lambda m: _pair_with_itself(select_values(m, coarse=False))
            ),
            PairFeature("attributes", "fine value lift", lambda m: _factor_value_lift(m, coarse=False)),
            PairFeature("attributes", "coarse value lift", lambda m: _factor_value_lift(m, coarse=True)),
        ]
    return features


def select_values(matrices: GroupMatrices, *, coarse: bool) -> sparse.csr_array:
    """Return the columns of the snapshot's ``values`` that belong to coarse attributes, or to fine ones."""
    snapshot = matrices.snapshot
    attributes = snapshot.value_labels["attribute"].factorize()[0]
    is_used = snapshot.values.T @ snapshot.is_present > 0
    is_coarse = np.bincount(attributes, is_used)[attributes] <= _MAX_COARSE_VALUES
    return snapshot.values[:, is_used & (is_coarse == coarse)]


def _pair_with_itself(factor: Matrix) -> Factors:
    return factor, factor


def _factor_cosine(factor: sparse.csr_array) -> Factors:
    return _pair_with_itself(normalize_row_lengths(factor))


def _build_identity(matrices: GroupMatrices) -> sparse.csr_array:
    return sparse.eye_array(matrices.snapshot.num_groups, format="csr")


def _discount_hubs(factor: sparse.csr_array, graph: sparse.csr_array, exponent: float) -> sparse.csr_array:
    """Divide each column of ``factor`` by a power of that node's weighted degree in ``graph``."""
    return scale_columns(factor, (1 + graph.sum(axis=1)) ** -exponent)


def _weight_values(matrices: GroupMatrices, values: sparse.csr_array, exponent: float) -> sparse.csr_array:
    return scale_columns(values, matrices.value_odds**exponent)


def _find_common_values(matrices: GroupMatrices, values: sparse.csr_array) -> np.ndarray:
    return np.argsort(-(values.T @ matrices.snapshot.is_present), kind="stable")[:_MAX_COMMON_VALUES]


def _factor_member_links(matrices: GroupMatrices) -> Factors:
    """Count the distinct links between the members of U and of V, as GTransA does."""
    links = build_matrix(matrices.snapshot.member_links, matrices.member_weights.shape).sign()
    if matrices.prune_edges:
        links = links.multiply(matrices.member_weights.sign())
    return matrices.members @ links, matrices.members


def _factor_common_member_neighbors(matrices: GroupMatrices) -> Factors:
    return _pair_with_itself(_discount_hubs(matrices.member_neighbors, matrices.member_weights, 0.5))


def _factor_partners_of_origins(matrices: GroupMatrices) -> Factors:
    """Measure how often V is a partner of the groups that U's members have been in."""
    return matrices.origins, normalize_row_sums(matrices.recent_partners, 1).T.tocsr()


def _factor_three_step_walks(matrices: GroupMatrices) -> Factors:
    """Approximate the probability that a random walk from U reaches V in three steps."""
    transitions = normalize_row_sums(matrices.strengths + 0.2 * matrices.proximity, 0.1)
    pruned = prune_rows(transitions, _WALK_WIDTH)
    return prune_rows(remove_diagonal(pruned @ pruned), 2 * _WALK_WIDTH), transitions.T.tocsr()


def _factor_embedding_affinity(matrices: GroupMatrices) -> Factors:
    """Average the cosine between V's embedding and those of the groups near U."""
    embeddings = normalize(matrices.embeddings)
    return matrices.average_nearby(embeddings), embeddings


def _factor_rare_themes(matrices: GroupMatrices) -> Factors:
    themes = matrices.group_themes.sqrt()
    return _factor_cosine(scale_columns(themes, (1 + themes.sum(axis=0)) ** -0.25))


def _factor_value_affinity(matrices: GroupMatrices) -> Factors:
    """Measure the fraction of the groups near U that have V's values."""
    return _weight_values(matrices, matrices.nearby_values, 1), matrices.snapshot.values


def _factor_value_links(matrices: GroupMatrices) -> Factors:
    """Measure the fraction of the links from U's values that lead to V's values."""
    common = _find_common_values(matrices, matrices.snapshot.values)
    values = matrices.snapshot.values[:, common]
    value_links = normalize_row_sums(values.T @ matrices.partners, 5) @ values
    return scale_columns(values @ value_links, matrices.value_odds[common]), values


def _factor_value_lift(matrices: GroupMatrices, *, coarse: bool) -> Factors:
    """Divide the links between U's values and V's values by the number that their degrees predict."""
    values = select_values(matrices, coarse=coarse)
    values = values[:, _find_common_values(matrices, values)]
    observed = (values.T @ matrices.recent_partners @ values).toarray()
    degrees = values.T @ matrices.recent_partners.sum(axis=1)
    expected = np.outer(degrees, degrees) / (matrices.recent_partners.sum() or 1)
    fractions = normalize_row_sums(values).toarray()
    return fractions @ ((observed + 2) / (expected + 2)), fractions
