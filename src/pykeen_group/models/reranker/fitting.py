"""Fit a reranker: count its rules, choose the base model's temperature, and train its scorers."""

from collections.abc import Collection
from functools import partial

import numpy as np
import torch
from pykeen.models import Model
from pykeen.triples import CoreTriplesFactory, TriplesFactory
from torch import Tensor

from ...errors import InputError
from ...graph.triples import build_directed_edges, validate_triple_ids
from ...labels import build_unknown_label_error
from ...nn.products import warm_up_allocator
from ...nn.temperature import fit_temperature
from .base_scores import score_targets
from .examples import build_ranking_examples
from .features import FEATURE_GROUPS
from .graph import Graph, Queries
lazy from .model import Reranker

#: The scorers are fitted on a sample of at most this many held-out triples.
MAX_FITTED_TRIPLES = 20_000
#: The numbers of links that a simulated new entity keeps, on average.
_SIMULATED_LINK_COUNTS = (1, 2, 3, 5, 10, 30)
#: The temperature is fitted on about this many scores, from at least this many triples.
_TEMPERATURE_SCORES = 2**23
_MIN_TEMPERATURE_TRIPLES = 32


def validate_factory(base: Model, factory: CoreTriplesFactory) -> None:
    """Raise an error unless ``factory`` has the ids that ``base`` was trained with, and at least one triple."""
    sizes = (factory.num_entities, factory.num_relations, factory.create_inverse_triples)
    has_same_sizes = sizes == (base.num_entities, base.num_relations, base.use_inverse_triples)
    if not (has_same_sizes and _has_same_labels(base, factory) and factory.num_triples):
        raise InputError("triples_factory is not the factory that base was trained on. Give that one.")


def map_triples(model: Reranker, triples: CoreTriplesFactory | Tensor) -> Tensor:
    """Return ``triples`` in the ids of ``model``, shape ``(n, 3)``. Those with an unknown label are dropped."""
    if isinstance(triples, TriplesFactory) and model.label_maps and not _has_same_labels(model, triples):
        entity_to_id, relation_to_id = model.label_maps
        triples = TriplesFactory.from_labeled_triples(
            triples.triples, entity_to_id=entity_to_id, relation_to_id=relation_to_id, compact_id=False
        )
    ids = triples.mapped_triples if isinstance(triples, CoreTriplesFactory) else triples
    if not isinstance(ids, Tensor) or ids.shape[1:] != (3,) or ids.dtype != torch.long:
        raise InputError("The triples must be a triples factory, or a tensor of int64 ids with the shape (n, 3).")
    validate_triple_ids(ids, model.num_entities, model.num_real_relations)
    return ids.cpu()


def _has_same_labels(model: Model, factory: CoreTriplesFactory) -> bool:
    label_maps = getattr(model, "label_maps", None)
    if label_maps is None or not isinstance(factory, TriplesFactory):
        return True
    return label_maps == (factory.entity_to_id, factory.relation_to_id)


@torch.no_grad()
def fit_scorers(
    model: Reranker, held_out: Tensor, unlabelled: Tensor | None, features: Collection[str], random_seed: int
) -> None:
    """Implement :meth:`.Reranker.fit`."""
    features = [features] if isinstance(features, str) else features
    for group in set(features) - set(FEATURE_GROUPS):
        raise build_unknown_label_error("feature group", group, FEATURE_GROUPS)
    feature_mask = model.extractor.get_feature_mask(features)
    generator = torch.Generator().manual_seed(random_seed)
    warm_up_allocator()
    triples, non_negatives = prepare_fitting(model, held_out, unlabelled, generator)
    examples = build_ranking_examples(model.extractor, model.collect_evidence, triples, [non_negatives])
    model.scorer.fit(examples, feature_mask, generator)
    del examples
    fit_inductive_scorer(model, triples, non_negatives, feature_mask, random_seed)


@torch.no_grad()
def prepare_fitting(
    model: Reranker, held_out: Tensor, unlabelled: Tensor | None, generator: torch.Generator
) -> tuple[Tensor, Graph]:
    """Count the rules and fit the temperature. Return a shuffled sample of ``held_out``, and what is no negative."""
    triples = held_out.unique(dim=0)
    triples = triples[~model.extractor.graph.contains_triples(triples.numpy())]
    if not len(triples):
        raise InputError(
            "held_out has no triple outside the training triples. Give some, such as the validation split."
        )
    all_triples = triples if unlabelled is None else torch.cat([triples, unlabelled])
    non_negatives = Graph(all_triples.numpy(), model.num_entities, model.num_real_relations)
    triples = triples[torch.randperm(len(triples), generator=generator)[:MAX_FITTED_TRIPLES]]
    model.extractor.path_rules.mine_rules()
    sample_size = max(_TEMPERATURE_SCORES // (2 * model.num_entities), _MIN_TEMPERATURE_TRIPLES)
    model.temperature.fill_(_fit_base_temperature(model, triples[:sample_size], non_negatives))
    return triples, non_negatives


def _fit_base_temperature(model: Reranker, triples: Tensor, non_negatives: Graph) -> float:
    entities, relations, positives = build_directed_edges(triples).numpy().T
    scores = model.temperature.new_empty(len(positives), model.num_entities)
    is_negative = torch.empty_like(scores, dtype=torch.bool)
    for queries, indices, rows, _ in model.extractor.iter_batches(entities, relations):
        scores[indices] = score_targets(model.base, queries.entities, queries.relation)[rows]
        is_positive = is_negative.new_zeros(len(queries.entities), model.num_entities)
        is_positive[queries.get_known_targets()] = True
        is_positive[non_negatives.build_queries(queries.entities, queries.relation).get_known_targets()] = True
        is_negative[indices] = ~is_positive[rows]
    return fit_temperature(scores, torch.from_numpy(positives).to(scores.device), is_negative)


@torch.no_grad()
def fit_inductive_scorer(
    model: Reranker, triples: Tensor, non_negatives: Graph, feature_mask: Tensor, random_seed: int
) -> None:
    """Fit on ``(n, 3)`` held-out triples as if their query entities had no vector, and only a few of their edges."""
    generator = np.random.default_rng(random_seed)
    extractor = model.extractor

    def sample_edges(queries: Queries) -> Queries:
        edges = queries.edges
        link_counts = generator.choice(_SIMULATED_LINK_COUNTS, len(queries.entities))
        is_kept = (
            generator.random(len(edges.rows)) * extractor.graph.degrees[queries.entities[edges.rows]]
            < link_counts[edges.rows]
        )
        return queries._replace(edges=edges.select_edges(is_kept))

    collect_evidence = partial(extractor.collect_inductive_evidence, device=model.device)
    filters = [non_negatives, extractor.graph]
    examples = build_ranking_examples(extractor, collect_evidence, triples, filters, sample_edges)
    model.inductive_scorer.fit(examples, feature_mask, torch.Generator().manual_seed(random_seed))
