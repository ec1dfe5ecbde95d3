"""Evaluate inductive predictions for FB15k-237 entities that training never saw.

    python benchmarks/new_entities.py MODEL_DIRECTORY [validation]

The first run trains TransL into the directory, and resumes if it is interrupted. docs/results.md gives the method.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from graphs import get_data_directory

from pykeen_group import Reranker, load, train
from pykeen_group.datasets.triple_tables import TripleTables, read_split_directory
from pykeen_group.datasets.triples import PublishedDataset
from pykeen_group.graph.triples import add_inverse_triples
from pykeen_group.io.triples import TRIPLE
from pykeen_group.persistence.parts import MANIFEST
from pykeen_group.workflows.completion.labelled_triples import TrainedLabels
from pykeen_group.workflows.completion.queries import Query

NEW_ENTITY_COUNT = 500
EPOCHS = 25
MODEL_KWARGS = {"self_logit": 6.0, "dropout": 0.0}
LINK_COUNTS = {"1": 1, "3": 3, "10": 10, "all": None}


def hold_out_entities(tables):
    """Choose new entities for validation and for testing, and return them with the tables that lack them all."""
    entities = np.unique(tables.training[["head", "tail"]])
    chosen = np.random.default_rng(0).choice(entities, (2, NEW_ENTITY_COUNT), replace=False)
    remaining = (rows[~rows[["head", "tail"]].isin(chosen.ravel()).any(axis="columns")] for rows in tables)
    return dict(zip(("validation", "testing"), chosen, strict=True)), TripleTables(*remaining)


def find_links(entity, rows, labels):
    """Return the rows that join ``entity`` to a trained entity, with that entity's side and id."""
    tables = []
    for query_side, target in (("head", "tail"), ("tail", "head")):
        links = rows[rows[query_side] == entity]
        tables.append(links.assign(target=target, target_id=links[target].map(labels.entity_to_id.get)))
    return pd.concat(tables).dropna(subset="target_id").astype({"target_id": int})


def build_scorers(trained, reranker):
    """Return the methods by name. Each scores every entity as a query's target, shape ``(num_entities,)``."""
    model = trained.model
    entities = model.entity_representations[0](None)
    relations = model.relation_representations[0](None)
    edges = add_inverse_triples(trained.triples_factory, trained.triples_factory.mapped_triples)
    tail_counts = torch.zeros(model.num_relations, model.num_entities)
    tail_counts.index_put_((edges[:, 1], edges[:, 2]), torch.ones(len(edges)), accumulate=True)

    def score_by_neighbour_mean(query):
        neighbours = query.links[:, ::2].max(dim=1).values.unique()
        return -(entities[neighbours].mean(dim=0) + relations[query.scored_relation] - entities).norm(dim=1)

    return {
        "predict(links=...)": lambda query: query.score_new_entity(reranker),
        "predict(links=...) after --no-rerank": lambda query: query.score_new_entity(model),
        "unweighted mean of the neighbours": score_by_neighbour_mean,
        "the relation's most frequent targets": lambda query: tail_counts[query.scored_relation],
    }


def compute_filtered_ranks(scores, targets, filtered):
    """Return the realistic rank of each of the ``targets`` among the entities that are not ``filtered``."""
    target_scores = scores[targets, None]
    candidate_scores = scores.index_fill(0, filtered, -torch.inf)
    higher_counts = (candidate_scores > target_scores).sum(dim=1)
    return (1 + higher_counts + (candidate_scores == target_scores).sum(dim=1) / 2).tolist()


@torch.inference_mode()
def rank_new_entities(trained, scorers, tables, split, new_entities):
    """Return a rank for each method, number of links and triple of a new entity in ``split``."""
    labels = TrainedLabels.from_factory(trained.triples_factory)
    untrained = (~labels.coverage.is_trained_entity).nonzero()[:, 0].tolist()
    rows = pd.concat(tables._asdict(), names=["split", "line"]).reset_index()
    rows = rows[rows[["head", "tail"]].isin(new_entities).any(axis="columns")]
    results = []
    for entity in new_entities:
        links = find_links(entity, rows, labels)
        given_links = links[links["split"] == "training"].sample(frac=1, random_state=0)[TRIPLE]
        for (relation, target), known in links.groupby(["relation", "target"]):
            targets = torch.tensor(known.loc[known["split"] == split, "target_id"].tolist())
            if given_links.empty or not len(targets):
                continue
            filtered = torch.tensor([*known["target_id"], *untrained])
            for link_count_name, link_count in LINK_COUNTS.items():
                query = Query.from_labels(labels, entity, relation, target, given_links[:link_count])
                for method, score_candidates in scorers.items():
                    ranks = compute_filtered_ranks(score_candidates(query), targets, filtered)
                    results += [(entity, method, link_count_name, rank) for rank in ranks]
    return pd.DataFrame(results, columns=["entity", "method", "links", "rank"])


def main(model_directory, split="testing"):
    tables = read_split_directory(get_data_directory() / "fb15k237")
    new_entities, remaining = hold_out_entities(tables)
    data = PublishedDataset(remaining, create_inverse_triples=True)
    if not Path(model_directory, MANIFEST).exists():
        train(data, model_directory, model_kwargs=MODEL_KWARGS, epochs=EPOCHS, rerank=False, progress=False)
    trained = load(model_directory)
    scorers = build_scorers(trained, Reranker(trained.model, data.training).fit(data.validation))
    ranks = rank_new_entities(trained, scorers, tables, split, new_entities[split])
    ranks = ranks.assign(mrr=1 / ranks["rank"], hits_at_10=ranks["rank"] <= 10)
    groups = ranks.groupby(["method", "links"], sort=False)
    print(f"TransL's MRR on the trained entities: {trained.extras['report']['mrr']:.3f}")
    print(f"{groups.size().iloc[0]:,} {split} triples of {ranks['entity'].nunique()} new entities")
    print(groups[["mrr", "hits_at_10"]].mean().unstack(sort=False).round(3).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
