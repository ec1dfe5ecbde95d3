"""Slow, literal versions of the reranker's statistics, over a set of directed edges (source, relation, target)."""

import math
from collections import defaultdict

import torch

from pykeen_group.datasets.triples import TripleDataset
from pykeen_group.models.reranker import Reranker
from support.examples import build_random_model
from support.people import PEOPLE


def build_directed_edges(factory):
    triples = factory.mapped_triples.tolist()
    return {(h, 2 * r, t) for h, r, t in triples} | {(t, 2 * r + 1, h) for h, r, t in triples}


def get_targets(edges, source, relation):
    return {t for s, r, t in edges if (s, r) == (source, relation)}


def list_walks(edges, start, length):
    """Return the (entities, relations, random-walk probability) of each walk that repeats no entity."""
    outgoing = defaultdict(list)
    for source, relation, target in edges:
        outgoing[source].append((relation, target))
    walks = [((start,), (), 1.0)]
    for _ in range(length):
        walks = [
            ((*nodes, target), (*path, relation), probability / len(outgoing[nodes[-1]]))
            for nodes, path, probability in walks
            for relation, target in outgoing[nodes[-1]]
            if target not in nodes
        ]
    return walks


def count_path_rules(edges, max_length):
    """Return (support, pairs, pairs whose head has the relation) by (relation, path), for a support of at least 2."""
    pairs = defaultdict(set)
    for start in {source for source, _, _ in edges}:
        for length in range(1, max_length + 1):
            for nodes, path, _ in list_walks(edges, start, length):
                pairs[path].add((start, nodes[-1]))
    rules = {}
    for relation in {relation for _, relation, _ in edges}:
        sources = {s for s, r, _ in edges if r == relation}
        for path, joined in pairs.items():
            support = sum((h, relation, t) in edges for h, t in joined)
            if support >= 2 and path != (relation,):
                rules[relation, path] = support, len(joined), sum(h in sources for h, _ in joined)
    return rules


def compress_range(value, resolution=1e-3):
    return math.log1p(value / resolution)


def compute_log_odds(confidence):
    return math.log(1 + confidence / (1 - confidence))


def compute_path_features(walks, rules, relation, target, known_targets):
    """Return the features of the ``walks`` of one length."""
    hits = [(rules.get((relation, path), (0, 0, 0)), p) for nodes, path, p in walks if nodes[-1] == target]
    confidences = [support / (pairs + 5) for (support, pairs, _), _ in hits]
    rule_paths = [path for nodes, path, _ in walks if nodes[-1] == target and (relation, path) in rules]
    rule_confidences = {path: rules[relation, path][0] / (rules[relation, path][1] + 5) for path in rule_paths}
    local_odds = []
    for path in rule_paths:
        outcomes = [nodes[-1] in known_targets for nodes, other, _ in walks if other == path]
        local_odds.append((outcomes.count(True) + 2 * rule_confidences[path]) / (outcomes.count(False) + 2))
    return {
        "max_confidence": compress_range(max(confidences, default=0)),
        "max_pca_confidence": compress_range(max((s / (pairs + 5) for (s, _, pairs), _ in hits), default=0)),
        "confidence_sum": compress_range(sum(confidences)),
        "expected_confidence": compress_range(sum(c * p for c, (_, p) in zip(confidences, hits, strict=True)), 1e-6),
        "probability": compress_range(sum(p for _, p in hits), 1e-5),
        "count": compress_range(len(hits), 0.5),
        "max_log_odds": compute_log_odds(max(confidences, default=0)),
        "noisy_or": compress_range(-math.log(math.prod(1 - c for c in rule_confidences.values())), 1e-2),
        "rule_count": compress_range(len(rule_confidences), 0.5),
        "max_local_odds": compress_range(max(local_odds, default=0)),
        "local_odds_sum": compress_range(sum(local_odds)),
    }


def compute_constant_features(edges, source, relation, target):
    """Return the features of the rules from the edges of ``source`` to (relation, target)."""
    bodies = [(i, get_targets(edges, x, i ^ 1)) for s, i, x in edges if s == source]
    bodies = [(i, members) for i, members in bodies if len(members) > 1]
    sources = {s for s, r, _ in edges if r == relation}
    supports = [len(members & get_targets(edges, target, relation ^ 1)) for _, members in bodies]
    confidences = [s / (len(members) + 5) for s, (_, members) in zip(supports, bodies, strict=True)]
    pca_confidences = [s / (len(members & sources) + 5) for s, (_, members) in zip(supports, bodies, strict=True)]
    prior = (len(get_targets(edges, target, relation ^ 1)) + 1) / (len(sources) + 1)
    log_lifts = [compress_range(confidence / prior, 0.3) for confidence in pca_confidences]
    return {
        "max_log_odds": compute_log_odds(max(confidences, default=0)),
        "max_pca_log_odds": compute_log_odds(max(pca_confidences, default=0)),
        "max_lift": max(log_lifts, default=0),
        "mean_log_lift": sum(log_lifts) / max(len(bodies), 1),
        "log_prior": math.log(prior),
        "max_confidence": compress_range(max(confidences, default=0)),
        "squared_confidence_sum": compress_range(sum(c**2 for c in confidences), 1e-4),
        "shared_target_sum": compress_range(
            sum(c for c, (i, _) in zip(confidences, bodies, strict=True) if i == relation)
        ),
        "count": compress_range(sum(s > 0 for s in supports), 0.5),
        "mean_confidence": compress_range(sum(confidences) / max(len(bodies), 1), 1e-4),
        "max_pca_confidence": compress_range(max(pca_confidences, default=0)),
        "mean_pca_confidence": compress_range(sum(pca_confidences) / max(len(bodies), 1)),
    }


def compute_degree_features(edges, entity, relation):
    def get_sources(other):
        return {s for s, r, _ in edges if r == other}

    others = [get_sources(other) for other in {r for s, r, _ in edges if s == entity} - {relation}]
    confidences = [len(sources & get_sources(relation)) / (len(sources) + 5) for sources in others]
    expected = [sum(len(get_targets(edges, s, relation)) for s in sources) / (len(sources) + 5) for sources in others]
    return {
        "degree": math.log1p(sum(s == entity for s, _, _ in edges)),
        "relation_degree": math.log1p(len(get_targets(edges, entity, relation))),
        "has_relation": entity in get_sources(relation),
        "inverse_degree": math.log1p(len(get_targets(edges, entity, relation ^ 1))),
        "max_type_confidence": max(confidences, default=0),
        "mean_type_confidence": compress_range(sum(confidences) / max(len(others), 1), 1e-2),
        "expected_relation_degree": compress_range(sum(expected) / max(len(others), 1), 1e-1),
    }


def compute_similarity(model, first, second):
    """Return the cosine between the sums of the unit vectors of two sets of entities."""
    vectors = model.entity_representations[0](None)
    sums = [torch.nn.functional.normalize(vectors[list(entities)]).sum(dim=0) for entities in (first, second)]
    return torch.cosine_similarity(*sums, dim=0).item()


def compute_votes(model, edges, entity, relation, target, power):
    """Return the fraction of the relation's other sources that have ``target``, weighted by a power of their cosine."""
    sources = {source for source, other, _ in edges if other == relation} - {entity}
    weights = {source: max(compute_similarity(model, {entity}, {source}), 0) ** power for source in sources}
    total = sum(weight for source, weight in weights.items() if (source, relation, target) in edges)
    return compress_range(total and total / sum(weights.values()), 1e-2)


def compute_only_link_features(edges, entity, relation):
    targets = get_targets(edges, entity, relation)
    count = sum(sum((s, t) == (entity, target) for s, _, t in edges) == 1 for target in targets)
    return {"only_link_degree": math.log1p(count), "only_link_fraction": (count + 0.5) / (len(targets) + 1)}


def fit_people_reranker(name="TransL", inverse=True):
    """Return a reranker of an untrained model on `PEOPLE`, so that all it knows is rules, and the dataset."""
    data = TripleDataset(PEOPLE, create_inverse_triples=inverse)
    torch.manual_seed(0)
    base = build_random_model(name, data.training)
    return Reranker(base, data.training, num_candidates=16, max_path_length=3).fit(data.validation), data
