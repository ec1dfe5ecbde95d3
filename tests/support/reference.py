"""The papers' formulas, implemented literally, as slow references."""

import math

import numpy as np
import torch
from pykeen.triples import TriplesFactory

from pykeen_group import TransL
from pykeen_group.models.transl import paths
from pykeen_group.models.transl.links import LINK_GAIN
from pykeen_group.models.transl.transform import TRANSFORM_GAIN


def build_labelled_factory(triples, **kwargs):
    """Build a factory from 'head relation tail' strings."""
    return TriplesFactory.from_labeled_triples(np.array([triple.split() for triple in triples]), **kwargs)


def build_random_factory(seed, inverse=False, people=12, groups=5, links=60):
    """Draw a graph with duplicate triples, self-loops, nested groups, shared members and an entity with no triples."""
    rng = np.random.default_rng(seed)
    size = people + groups
    triples = [(rng.integers(size), rng.choice([0, 0, 2, 3]), rng.integers(size)) for _ in range(links)]
    triples += [(rng.integers(people), 1, people + rng.integers(groups)) for _ in range(people + 3)]
    triples += [(0, 1, people), (1, 1, people + 1), (0, 0, 1), (people, 0, people + 1), (2, 2, 2), *triples[:4]]
    triples += [(people + 1, 1, people + 2), (people + 2, 1, people + 3)]
    return TriplesFactory(
        torch.tensor(triples),
        entity_to_id={f"e{index}": index for index in range(size + 1)},
        relation_to_id={"link": 0, "in": 1, "likes": 2, "knows": 3},
        create_inverse_triples=inverse,
    )


def get_edges(factory):
    """Return the set of triples that a model sees, with its relation ids."""
    triples = {tuple(triple) for triple in factory.mapped_triples.tolist()}
    if not factory.create_inverse_triples:
        return triples
    return {(h, 2 * r, t) for h, r, t in triples} | {(t, 2 * r + 1, h) for h, r, t in triples}


def get_embeddings(model):
    return model.entity_representations[0](None), model.relation_representations[0](None)


def compute_transl_query(model, graph, h, r, masked_tail=None):
    entities, relations = get_embeddings(model)
    mask_pairs = model.neighbourhood.mask.mask_pairs
    connection = [(i, e) for head, i, e in graph if head == h and not (e == masked_tail and (mask_pairs or i == r))]
    connection.append((-1, h))
    entries = [(model.connection_logits[i, r], entities[e]) for i, e in connection]
    if padding := model.local_connection.padding:
        entries += [(padding.logit[0, 0], padding.vector[0])] * (padding.size - len(entries))
    logits, vectors = map(torch.stack, zip(*entries, strict=True))
    mean = logits.softmax(dim=0) @ vectors
    return build_transform_matrix(model, r) @ mean + relations[r]


def build_transform_matrix(model, r):
    """Return the matrix of a relation's scale, and then its rotation."""
    transform, matrix = model.transform, torch.diag(torch.ones_like(get_embeddings(model)[0][0]))
    if transform.scales is not None:
        matrix = torch.diag(1 + TRANSFORM_GAIN * transform.scales[r])
    if transform.angles is not None:
        angles = TRANSFORM_GAIN * transform.angles[r]
        cos, sin = torch.diag(angles.cos()), torch.diag(angles.sin())
        matrix = torch.cat([torch.cat([cos, -sin], dim=1), torch.cat([sin, cos], dim=1)]) @ matrix
    return matrix


def compute_link_term(model, graph, h, r, t, masked=None):
    between = [i for head, i, tail in graph if (head, tail) == (h, t)]
    if model.training and r in between:
        between = [] if model.neighbourhood.mask.mask_pairs or h == t else [i for i in between if i != r]
    if isinstance(model.links, paths.ShortPaths):
        between += [(1 + i) * model.num_relations + j for i, j in find_two_edge_paths(model, graph, h, t, masked)]
        between += [-1] * (h == t)
    return 0 if model.link_terms is None else LINK_GAIN * sum(model.link_terms.weights[i, r] for i in between)


def find_two_edge_paths(model, graph, h, t, masked):
    """Return the relations of each path that leaves no hub, and uses neither a self-loop nor the masked triple."""

    def is_step(edge):
        is_masked = masked and (edge[::2] == masked[::2] if model.neighbourhood.mask.mask_pairs else edge == masked)
        return not is_masked and edge[0] != edge[2] and sum(x[0] == edge[0] for x in graph) <= paths.MAX_DEGREE

    firsts, seconds = [edge for edge in graph if edge[0] == h], [edge for edge in graph if edge[2] == t]
    return [(a[1], b[1]) for a in firsts for b in seconds if a[2] == b[0] and is_step(a) and is_step(b)]


def compute_transl_score(model, graph, h, r, t):
    distance = (
        compute_transl_query(model, graph, h, r, t if model.training else None) - get_embeddings(model)[0][t]
    ).norm()
    return compute_link_term(model, graph, h, r, t) - (distance**2 if model.interaction.power_norm else distance)


def compute_margin(model, graph, h, r, mu, min_margin):
    entities, relations = get_embeddings(model)

    def compute_norm(vector):
        return vector.norm(p=model.interaction.p).item()

    own = {relation for head, relation, _ in graph if head == h}
    tails = {tail for head, _, tail in graph if head == h}
    gaps = []
    for relation in own:
        positive = {tail for tail in tails if (h, relation, tail) in graph}
        pairs = [(t, other) for t in positive for other in tails - positive]
        gaps.append(
            min(
                (
                    abs(compute_norm(entities[h] - entities[b]) - compute_norm(entities[h] - entities[a]))
                    for a, b in pairs
                ),
                default=0,
            )
        )
    entity_margin = sum(gaps) / len(gaps) if gaps else 0
    relation_margin = min((compute_norm(relations[other] - relations[r]) for other in own - {r}), default=0)
    return max(mu * entity_margin + (1 - mu) * relation_margin, min_margin)


def find_group_members(factory, member_relation=1):
    """Return the individuals of each group."""
    direct = [(h, t) for h, r, t in factory.mapped_triples.tolist() if r == member_relation]
    groups = {group for _, group in direct}

    def find_individuals(group):
        members = {member for member, parent in direct if parent == group}
        return (members - groups).union(*(find_individuals(inner) for inner in members & groups))

    return {group: find_individuals(group) for group in groups}


def compute_weight_parts(factory, head, tail, delta, link_relation=0):
    groups = find_group_members(factory)
    u, v = groups[head], groups[tail]
    links = {(h, t) for h, r, t in factory.mapped_triples.tolist() if r == link_relation}
    between = {(a, b) for a, b in links if a in u and b in v}
    in_head = {(e, a) for e, a in links if e in u and a in {a for a, _ in between}}
    in_tail = {(e, b) for e, b in links if e in v and b in {b for _, b in between}}
    counts = [len(part) for part in (between, in_head, in_tail, u, v)]
    if not between:
        return 0, 0, 0, *counts
    if len(u) == len(v) == 1:
        return 1, 1, 1, *counts
    logs = [math.log(count) if count else 0 for count in counts]
    alpha, beta = logs[0] / (logs[3] + logs[4]), (logs[1] + logs[2]) / (logs[3] + logs[4])
    return delta * alpha + (1 - delta) * beta, alpha, beta, *counts


def compute_translation_score(model, factory, h, r, t, delta=None):
    """Return TransA's score, or with `delta`, GTransA's."""
    entities, relations = get_embeddings(model)
    real, is_inverse = divmod(r, 2) if factory.create_inverse_triples else (r, False)
    weight = 1
    if delta is not None and real == 0 and {h, t} <= find_group_members(factory).keys():
        weight = compute_weight_parts(factory, *((t, h) if is_inverse else (h, t)), delta)[0]
    return -(entities[h] + weight * relations[r] - entities[t]).norm(p=model.interaction.p)


def compute_reference_scores(model, factory, triples, delta=None):
    """Score `(n, 3)` triples by the formula of TransL, of TransA or, with `delta`, of GTransA."""
    if isinstance(model, TransL):
        graph = get_edges(factory)
        return torch.stack([compute_transl_score(model, graph, *triple) for triple in triples.tolist()])
    return torch.stack([compute_translation_score(model, factory, *triple, delta) for triple in triples.tolist()])


def enumerate_triples(model):
    """Return every possible triple, shape `(entities, relations, entities, 3)`."""
    sizes = (model.num_entities, model.num_relations, model.num_entities)
    return torch.cartesian_prod(*map(torch.arange, sizes)).view(*sizes, 3)
