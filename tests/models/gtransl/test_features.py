"""GTransL's features against slow versions of their formulas."""

import itertools
import math
from collections import Counter, defaultdict

import numpy as np
import pandas as pd
import pytest

from pykeen_group import Network, simulate_collaboration
from pykeen_group.models.gtransl import group_matrices
from pykeen_group.models.gtransl.features import OPTIONAL_FAMILIES, PairFeatures
from pykeen_group.models.gtransl.from_factory import build_snapshot
from support.examples import build_whole_graph


def compute_all_features(features):
    """Return each feature's matrix of all pairs, by name."""
    rows = features.compute_rows(np.arange(features.snapshot.num_groups))
    return dict(zip(features.families, np.moveaxis(rows, -1, 0), strict=True))


def build_table(function, rows, columns):
    return np.array([[function(row, column) for column in columns] for row in rows], dtype=float)


def compute_cosine(one, other):
    return one @ other / (np.linalg.norm(one) * np.linalg.norm(other) or 1)


def list_edges(edges):
    return list(zip(edges.heads, edges.tails, edges.years, strict=True))


def build_reference_formulas(snapshot):
    """Return a function of (U, V) for each feature name, for a snapshot too small for any pruning."""
    now = snapshot.last_year
    groups = range(snapshot.num_groups)
    people = sorted(set(snapshot.memberships.heads))
    venues = sorted(set(snapshot.member_themes.tails))

    def sum_decayed(edges, years):
        totals = defaultdict(float)
        for head, tail, year in list_edges(edges):
            totals[head, tail] += math.exp((year - now) / years)
        return totals

    links = sum_decayed(snapshot.links, 3)
    affiliations = sum_decayed(snapshot.memberships, 0.7)
    activity = sum_decayed(snapshot.memberships, 3)
    member_links = sum_decayed(snapshot.member_links, 4)
    partners = [{v for v in groups if links[u, v]} for u in groups]
    recent = build_table(lambda u, v: math.log1p(links[u, v]), groups, groups)
    member = build_table(lambda u, a: affiliations[a, u] > 0, groups, people)
    current = build_table(lambda u, a: affiliations[a, u] / sum(affiliations[a, g] for g in groups), groups, people)
    current *= [math.log1p(sum(activity[a, g] for g in groups)) for a in people]
    counts = build_table(lambda a, b: math.log1p(member_links[a, b]), people, people)
    weight = counts / np.outer(1 + counts.sum(axis=1), 1 + counts.sum(axis=1)) ** 0.25
    origin = build_table(lambda u, v: current[u] @ member[v] * (u != v), groups, groups)
    near = build_table(lambda u, v: (current[u] @ weight @ current[v]) ** 0.5 * (u != v), groups, groups)
    near += recent + origin + origin.T

    member_venues = sum_decayed(snapshot.member_themes, 5)
    theme = build_table(lambda a, t: member_venues[a, t], people, venues)
    member_themes = np.sqrt(current @ (theme / theme.sum(axis=1, keepdims=True)))
    group_venues = sum_decayed(snapshot.group_themes, 5)
    group_themes = np.sqrt(build_table(lambda u, t: group_venues[u, t], groups, venues))

    papers = list_edges(snapshot.participations)
    sizes = Counter(paper for _, paper, _ in papers)
    strength = np.zeros_like(near)
    for (u, paper, year), (v, other_paper, _) in itertools.permutations(papers, 2):
        if paper == other_paper:
            strength[u, v] += math.exp((year - now) / 2) / (sizes[paper] - 1)
    step = strength + 0.2 * near
    step /= step.sum(axis=1, keepdims=True) + 0.1

    country = snapshot.values.toarray().argmax(axis=1)
    endpoints = [(country[u], country[v]) for u in groups for v in partners[u]]
    fraction = {c: (sum(own == c for own, _ in endpoints) + 10) / (len(endpoints) + 10) for c in country}
    internal_count = sum(own == other for own, other in endpoints)
    excess = max(internal_count - sum(fraction[own] for own, _ in endpoints), 0) + 1
    odds = {c: excess / (len(endpoints) - internal_count + 10) / fraction[c] for c in fraction}
    words = snapshot.words.toarray() * np.log((1 + len(groups)) / (1 + snapshot.words.sum(axis=0)))

    def compute_affinity(u, c):
        return near[u, country == c].sum() / (near[u].sum() + 0.5)

    def compute_flow(c, d):
        return endpoints.count((c, d)) / (sum(own == c for own, _ in endpoints) + 5)

    def compute_lift(c, d):
        expected = recent[country == c].sum() * recent[country == d].sum() / recent.sum()
        return (recent[country == c][:, country == d].sum() + 2) / (expected + 2)

    def list_years(u):
        return {year for _, group, year in list_edges(snapshot.memberships) if group == u}

    def get_first_year(u, v):
        return min(year for *pair, year in list_edges(snapshot.links) if pair == [u, v])

    return {
        "linked": lambda u, v: v in partners[u],
        "recent links": lambda u, v: links[u, v],
        "common neighbors": lambda u, v: len(partners[u] & partners[v]),
        "resource allocation": lambda u, v: sum(1 / len(partners[w]) for w in partners[u] & partners[v]),
        "proximity paths": lambda u, v: sum(near[u] * near[v] / (1 + near.sum(axis=1))),
        "proximity cosine": lambda u, v: compute_cosine(*(near[[u, v]] / (1 + near.sum(axis=1)) ** 0.25)),
        "strength paths": lambda u, v: sum(strength[u] * strength[v] / (1 + strength.sum(axis=1))),
        "strength cosine": lambda u, v: compute_cosine(*(strength[[u, v]] ** 0.5 / (1 + strength.sum(axis=1)) ** 0.25)),
        "three-step walks": lambda u, v: sum(step[u] @ step[:, w] * step[w, v] for w in groups if w != u),
        "member links": lambda u, v: member[u] @ (counts > 0) @ member[v],
        "current member links": lambda u, v: current[u] @ weight @ current[v],
        "links to former members": lambda u, v: current[u] @ weight @ member[v],
        "common member neighbors": lambda u, v: current[u] @ weight @ (weight @ current[v] / (1 + weight.sum(axis=1))),
        "shared members": lambda u, v: current[u] @ current[v],
        "former members": lambda u, v: current[u] @ member[v],
        "former members, reversed": lambda u, v: current[v] @ member[u],
        "partners of origins": lambda u, v: sum(origin[u] * recent[:, v] / (1 + recent.sum(axis=1))),
        "member theme cosine": lambda u, v: compute_cosine(member_themes[u], member_themes[v]),
        "rare theme cosine": lambda u, v: compute_cosine(
            *group_themes[[u, v]] / (1 + group_themes.sum(axis=0)) ** 0.25
        ),
        "shared values": lambda u, v: odds[country[u]] * (country[u] == country[v]),
        "value affinity": lambda u, v: compute_affinity(u, country[v]) * odds[country[v]],
        "shared affinities": lambda u, v: sum(compute_affinity(u, c) * compute_affinity(v, c) * odds[c] for c in odds),
        "value links": lambda u, v: compute_flow(country[u], country[v]) * odds[country[v]],
        "coarse value lift": lambda u, v: compute_lift(country[u], country[v]),
        "name cosine": lambda u, v: compute_cosine(words[u], words[v]),
        "name affinity": lambda u, v: near[u] @ [compute_cosine(w, words[v]) for w in words] / (near[u].sum() + 0.5),
        "query partners": lambda u, v: len(partners[u]),
        "query homophily": lambda u, v: compute_affinity(u, country[u]) * odds[country[u]],
        "query papers": lambda u, v: sum(group == u for group, _, _ in papers),
        "query new partners": lambda u, v: sum(math.exp((get_first_year(u, w) - now) / 2) for w in partners[u]),
        "query years since first": lambda u, v: now - min(list_years(u)),
        "query years since last": lambda u, v: now - max(list_years(u)),
        "query active years": lambda u, v: sum(math.exp((year - now) / 5) for year in list_years(u)),
        "query mean degree": lambda u, v: recent.sum() / len(groups),
        "candidate latest links": lambda u, v: sum(np.exp(snapshot.links.years[snapshot.links.heads == v] - now)),
        "candidate neighbor degree": lambda u, v: recent[v] @ (1 + recent.sum(axis=1)) / (1 + recent[v].sum()),
        "candidate members": lambda u, v: member[v].sum(),
        "candidate current members": lambda u, v: current[v].sum(),
        "candidate member mobility": lambda u, v: origin[v].sum(),
        "candidate value rarity": lambda u, v: odds[country[v]],
    }


def test_features_follow_their_formulas():
    factory = build_whole_graph(simulate_collaboration(num_researchers=50, num_institutions=12, num_papers=60))
    names = {f"I{i}": f"{['Écoles', 'ecoles', 'Labs'][i % 3]} of {['North', 'South'][i % 2]}" for i in range(8)}
    snapshot = build_snapshot(factory, names)
    assert snapshot.words.shape[1] == 5  # the accent and the capital make no new word
    actual = compute_all_features(PairFeatures(snapshot))
    groups = range(snapshot.num_groups)
    for name, formula in build_reference_formulas(snapshot).items():
        expected = build_table(formula, groups, groups)
        assert expected.any(), name
        np.testing.assert_allclose(actual[name], expected, rtol=1e-4, atol=1e-6, err_msg=name)


def test_link_features_follow_the_direction(undated_factory):
    snapshot = build_snapshot(undated_factory)
    actual = compute_all_features(PairFeatures(snapshot))
    links = set(map(tuple, snapshot.links.pairs))
    paths = actual["directed paths" if snapshot.directed else "common neighbors"]
    for u, v in itertools.product(range(20), repeat=2):
        assert actual["linked"][u, v] == ((u, v) in links)
        assert paths[u, v] == sum((u, w) in links and (w, v) in links for w in range(20))


def test_the_mirror_reverses_a_pair(factory, undated_factory):
    for snapshot in map(build_snapshot, (factory, undated_factory)):
        features = PairFeatures(snapshot)
        rows = features.compute_rows(np.arange(snapshot.num_groups))
        np.testing.assert_allclose(rows[..., features.mirror], rows.swapaxes(0, 1), rtol=1e-4, atol=1e-6)


def test_selected_pairs_have_the_features_of_full_rows(factory):
    features = PairFeatures(build_snapshot(factory))
    pairs = np.random.default_rng(0).integers(features.snapshot.num_groups, size=(60, 2))
    expected = features.compute_rows(np.arange(features.snapshot.num_groups))[*pairs.T]
    np.testing.assert_allclose(features.compute_pairs(pairs), expected, rtol=1e-6, atol=1e-12)


def test_embeddings_separate_communities():
    pairs = [(a, b) for a, b in itertools.combinations(range(60), 2) if a // 6 == b // 6 and b - a != 3]
    links = pd.DataFrame(pairs, columns=["source", "target"]).map("g{:02}".format)
    snapshot = build_snapshot(build_whole_graph(Network(links=links)))
    cosines = compute_all_features(PairFeatures(snapshot))["fine embedding cosine"][0]
    assert cosines[3] > 0.5 > cosines[6:].max()  # 0 and 3 are in one community, but not linked


def test_without_people_activity_and_themes_come_from_papers(network):
    rows = network.authorships.drop(columns="author").drop_duplicates()
    features = PairFeatures(build_snapshot(build_whole_graph(Network(authorships=rows))))
    actual = compute_all_features(features)
    assert actual["query papers"][:, 0].tolist() == rows.groupby("institution").size().tolist()
    assert actual["member theme cosine"].diagonal() == pytest.approx(1)
    assert not any(actual[name].any() for name, family in features.families.items() if family == "members")


def test_member_matrices_grow_linearly_with_affiliations():
    rows = pd.DataFrame(
        [("p", 2020, f"a{author}", f"g{author}-{index}") for author in range(100) for index in range(20)],
        columns=["paper", "year", "author", "institution"],
    )
    matrices = PairFeatures(build_snapshot(build_whole_graph(Network(authorships=rows)))).matrices
    assert matrices.proximity.nnz < 60 * len(rows)  # all pairs of affiliations would be 2,000 per row


@pytest.mark.parametrize("family", OPTIONAL_FAMILIES)
def test_a_family_can_be_omitted(factory, family):
    full = PairFeatures(build_snapshot(factory))
    reduced = PairFeatures(full.snapshot, [family])
    assert set(reduced.families.values()) == set(full.families.values()) - {family}
    assert not np.array_equal(full.compute_rows(np.arange(3)), reduced.compute_rows(np.arange(3)))


def test_a_nearly_complete_graph_is_pruned_symmetrically(monkeypatch):
    monkeypatch.setattr(group_matrices, "_MAX_MEAN_DEGREE", 4)
    rows = pd.DataFrame({"paper": "p", "year": 2020, "institution": [f"g{index}" for index in range(30)]})
    matrices = PairFeatures(build_snapshot(build_whole_graph(Network(authorships=rows)))).matrices
    for weights in (matrices.proximity, matrices.strengths):
        assert 0 < weights.nnz <= 4 * 30
        assert (weights != weights.T).nnz == 0
