"""Find the rules that predict one triple, each with its matching path and its record."""

from collections.abc import Iterator

import numpy as np
from torch import Tensor

from ..protocols import RuleMatch
from .features import FeatureExtractor
from .graph import Graph, Queries
from .mining import MIN_SUPPORT
from .pairs import PSEUDO_COUNT, Pairs
from .walks import decode_path


def find_rule_matches(
    extractor: FeatureExtractor, entity: int, relation: int, target: int, links: Tensor | None
) -> list[RuleMatch]:
    """Implement :meth:`.Reranker.find_rules`. If the triple is in the graph, it is in no path, and is no case."""
    graph = extractor.graph
    if links is None:
        queries = graph.build_queries(np.array([entity]), relation)
    else:
        queries = graph.build_inductive_queries(links.numpy(force=True), relation)
    is_own_edge = (queries.edges.relations == relation) & (queries.edges.targets == target)
    is_training_triple = links is None and bool(is_own_edge.any())
    if entity == target:  # a self-loop is also an edge of its entity under the inverse relation
        is_own_edge |= (queries.edges.relations == relation ^ 1) & (queries.edges.targets == target)
    queries = queries._replace(edges=queries.edges.select_edges(~is_own_edge))
    matches = [
        match._replace(support=match.support - is_training_triple, num_cases=match.num_cases - is_training_triple)
        for match in _iter_path_matches(extractor, queries, target)
    ]
    matches += _iter_constant_matches(extractor, queries, target)
    matches = [match for match in matches if match.support >= MIN_SUPPORT]
    return sorted(matches, key=lambda match: (-match.support / (match.num_cases + PSEUDO_COUNT), len(match.relations)))


def _iter_path_matches(extractor: FeatureExtractor, queries: Queries, target: int) -> Iterator[RuleMatch]:
    """Yield each path rule once, with its most probable walk."""
    table = extractor.path_rules
    for walks, rules in table.match_rules(queries):
        hits = np.flatnonzero((walks.nodes[-1] == target) & (rules >= 0))
        hits = hits[np.argsort(walks.branching[hits], kind="stable")]
        for index in hits[np.unique(rules[hits], return_index=True)[1]]:
            yield RuleMatch(
                entities=[int(column[index]) for column in walks.nodes],
                relations=decode_path(int(walks.codes[index]), extractor.graph.num_relations),
                has_constant=False,
                support=int(table.support[rules[index]]),
                num_cases=int(table.num_cases[rules[index]]),
            )


def _iter_constant_matches(extractor: FeatureExtractor, queries: Queries, target: int) -> Iterator[RuleMatch]:
    graph = extractor.graph
    [entity] = queries.entities.tolist()
    matches = extractor.constant_rules.match_rules(queries)
    sources = graph.members[graph.find_sets(np.array([target]), queries.relation ^ 1)].indices
    yield from _count_constant_rules(graph, entity, matches.bodies[matches.targets == target], sources)
    if entity == target:  # the candidate's edges are those of the query entity
        return
    pairs = Pairs(np.array([0]), np.array([target]), (1, graph.num_entities))
    _, bodies, _ = extractor.constant_rules.match_candidate_rules(queries, pairs)
    bodies = bodies[bodies != graph.find_sets(queries.entities, queries.relation)]
    yield from _count_constant_rules(graph, target, bodies, queries.get_known_targets()[1])


def _count_constant_rules(graph: Graph, entity: int, bodies: np.ndarray, positives: np.ndarray) -> Iterator[RuleMatch]:
    """Count, over the whole graph, how many members of each body are ``positives``. ``entity`` itself is no case."""
    for body in bodies:
        members = np.setdiff1d(graph.members[[body]].indices, [entity], assume_unique=True)
        yield RuleMatch(
            entities=[entity, int(graph.set_sources[body])],
            relations=[int(graph.set_relations[body]) ^ 1],
            has_constant=True,
            support=int(np.isin(members, positives).sum()),
            num_cases=len(members),
        )
