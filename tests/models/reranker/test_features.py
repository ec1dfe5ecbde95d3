"""Each statistic against its literal definition, and the bounds on work."""

import math

import numpy as np
import pytest
import torch

from pykeen_group.models.reranker import constant_rules, walks
from pykeen_group.models.reranker.features import FeatureExtractor
from pykeen_group.models.reranker.graph import Graph
from pykeen_group.models.reranker.mining import mine_path_rules
from support import reranking as reference
from support.examples import build_random_model
from support.reference import build_random_factory

MAX_LENGTH = 3


def build_graph(factory):
    return Graph(factory.mapped_triples.numpy(), factory.num_entities, factory.real_num_relations)


def build_hub_graph(size):
    """Join each of ``size`` entities to one hub, and to its successor."""
    entities = np.arange(1, size + 1)
    to_hub = np.stack([entities, 0 * entities, 0 * entities], axis=1)
    to_successor = np.stack([entities, 0 * entities + 1, entities % size + 1], axis=1)
    return Graph(np.concatenate([to_hub, to_successor]), size + 1, 2)


@pytest.mark.parametrize("seed", range(3))
def test_path_rules_equal_a_literal_count(seed):
    factory = build_random_factory(seed, links=35)
    graph = build_graph(factory)
    actual = {
        (relation, tuple(walks.decode_path(code, graph.num_relations))): tuple(counts)
        for relation, code, *counts in mine_path_rules(graph, MAX_LENGTH).tolist()
    }
    assert len(actual) > 50
    assert actual == reference.count_path_rules(reference.build_directed_edges(factory), MAX_LENGTH)


@pytest.mark.parametrize(("seed", "relation"), [(0, 0), (1, 3), (2, 4)])
def test_every_feature_equals_its_definition(seed, relation):
    factory = build_random_factory(seed, inverse=True, links=35)
    edges = reference.build_directed_edges(factory)
    rules = reference.count_path_rules(edges, MAX_LENGTH)
    base = build_random_model("TransL", factory).eval().requires_grad_(False)
    extractor = FeatureExtractor(base, build_graph(factory), MAX_LENGTH, num_candidates=8)
    extractor.path_rules.mine_rules()
    entities = np.array([0, 2, 12, 17])
    all_logits = {
        r: base.score_t(torch.tensor([[entity, r] for entity in range(factory.num_entities)])) / 2
        for r in (relation, relation ^ 1)
    }
    logits = all_logits[relation][entities]
    evidence = extractor.collect_evidence(extractor.graph.build_queries(entities, relation), temperature=2.0)
    rows, targets = np.indices(logits.shape).reshape(2, -1)
    features = extractor.compute_named_features(evidence, rows, targets)

    relation_edges = [(s, t) for s, r, t in edges if r == relation]
    source_count, target_count = (len(set(ends)) for ends in zip(*relation_edges, strict=True))
    loop_rate = sum(s == t for s, t in relation_edges) / (source_count + 5)
    for index, (row, target) in enumerate(zip(rows, targets, strict=True)):
        entity = entities[row]
        known_targets = reference.get_targets(edges, entity, relation)
        unknown = sorted(set(range(factory.num_entities)) - known_targets)
        log_probabilities = logits[row] - logits[row, unknown].logsumexp(0)
        best = log_probabilities[unknown].max().item()
        inverse_logits = all_logits[relation ^ 1][target]
        references = {source for source, _ in relation_edges}
        normalizer = inverse_logits[list(references)].logsumexp(0)
        log_odds = (inverse_logits[entity] - normalizer).item()
        known_sources = reference.get_targets(edges, target, relation ^ 1)
        neighbours = {neighbour for source, _, neighbour in edges if source == entity}
        unknown_references = references - known_sources
        log_mass = max((inverse_logits[list(unknown_references)].logsumexp(0) - normalizer).item(), -15)
        groups = {
            "inverse_query": {
                "log_odds": log_odds,
                "log_softplus": math.log1p(math.log1p(math.exp(-log_odds))),
                "filtered_log_odds": log_odds - log_mass,
                "log_filtered_mass": log_mass,
            },
            "similarity": {
                "pair": reference.compute_similarity(base, {entity}, {target}),
                "query_targets": reference.compute_similarity(base, {target}, known_targets),
                "candidate_targets": reference.compute_similarity(base, {entity}, known_sources),
                "neighbours": reference.compute_similarity(base, neighbours, {target}),
                "neighbours_and_candidate_targets": reference.compute_similarity(base, neighbours, known_sources),
                "votes_2": reference.compute_votes(base, edges, entity, relation, target, 2),
                "votes_8": reference.compute_votes(base, edges, entity, relation, target, 8),
            },
            "base": {
                "log_probability": log_probabilities[target].item(),
                "best_log_probability": best,
                "log_gap": reference.compress_range(max(best - log_probabilities[target].item(), 0), 0.5),
                "log_unknown_mass": logits[row].softmax(0)[unknown].sum().log().item(),
            },
            "constants.query": reference.compute_constant_features(edges, entity, relation, target),
            "constants.candidate": reference.compute_constant_features(edges, target, relation ^ 1, entity),
            "degrees.query": reference.compute_degree_features(edges, entity, relation),
            "degrees.candidate": reference.compute_degree_features(edges, target, relation ^ 1),
            "degrees": {
                "fan_out": math.log1p(len(relation_edges) / source_count),
                "fan_in": math.log1p(len(relation_edges) / target_count),
                "is_loop": entity == target,
                "loop_rate": reference.compress_range(loop_rate * (entity == target)),
            },
        }
        for length, group in enumerate(["direct_edges", "paths.2", "paths.3"], start=1):
            entity_walks = reference.list_walks(edges, entity, length)
            groups[group] = reference.compute_path_features(entity_walks, rules, relation, target, known_targets)
        groups["direct_edges"] |= reference.compute_only_link_features(edges, target, relation ^ 1)
        expected = {f"{group}.{name}": float(value) for group in groups for name, value in groups[group].items()}
        actual = {name: float(values[index]) for name, values in features.items()}
        assert actual == pytest.approx({name: expected[name] for name in actual}, abs=1e-4)


def test_a_new_entity_gets_the_weighted_centroid_of_the_other_entities_with_its_edges():
    factory = build_random_factory(0, inverse=True, links=35)
    edges = reference.build_directed_edges(factory)
    base = build_random_model("TransL", factory).eval().requires_grad_(False)
    extractor = FeatureExtractor(base, build_graph(factory), max_path_length=2, num_candidates=8)
    vectors = torch.nn.functional.normalize(base.entity_representations[0](None))
    targets = np.arange(factory.num_entities)
    for entity in (0, 2, 12):
        bodies = [reference.get_targets(edges, t, r ^ 1) - {entity} for s, r, t in edges if s == entity]
        estimate = sum(vectors[list(members)].sum(dim=0) / (len(members) + 1) for members in bodies)
        queries = extractor.graph.build_queries(np.array([entity]), relation=0)
        evidence = extractor.collect_inductive_evidence(queries, base.device)
        actual = extractor.compute_named_features(evidence, 0 * targets, targets)["similarity.pair"]
        assert actual == pytest.approx(torch.cosine_similarity(vectors, estimate).numpy(), abs=1e-5)


def test_work_does_not_grow_with_a_hub(monkeypatch):
    monkeypatch.setattr(walks, "WALK_BUDGETS", {2: 100, 3: 100})
    for size in (400, 4000):
        graph = build_hub_graph(size)
        queries = graph.build_queries(np.array([0, 1]), relation=2)
        _, *longer = walks.iter_walks(graph, queries.entities, queries.edges, 3)
        assert all(0 < np.bincount(walks_of_length.rows).max() <= 100 for walks_of_length in longer)
        matches = constant_rules.ConstantRules(graph).match_rules(queries)
        assert 0 < len(matches.rows) <= constant_rules.MAX_MEMBERS


def test_pruning_keeps_the_most_probable_walks_whatever_the_batch(monkeypatch):
    monkeypatch.setattr(walks, "WALK_BUDGETS", {2: 20})
    factory = build_random_factory(0)
    graph = build_graph(factory)
    entities = np.arange(factory.num_entities)
    _, together = walks.iter_walks(graph, entities, graph.get_edges(entities), 2)
    for entity in entities[:5]:
        _, alone = walks.iter_walks(graph, entities[[entity]], graph.get_edges(entities[[entity]]), 2)
        assert np.array_equal(alone.nodes, np.array(together.nodes)[:, together.rows == entity])
        probabilities = [p for *_, p in reference.list_walks(reference.build_directed_edges(factory), entity, 2)]
        assert 0 < len(alone.rows) < len(probabilities)
        assert np.sort(1 / alone.branching) == pytest.approx(sorted(probabilities)[-len(alone.rows) :])


def test_a_sparse_graph_gets_longer_paths_than_a_dense_one():
    generator = np.random.default_rng(0)
    sparse, dense = (Graph(generator.integers([400, 4, 400], size=(size, 3)), 400, 4) for size in (500, 30_000))
    assert walks.choose_max_length(sparse) == 5
    assert walks.choose_max_length(dense) == 2
