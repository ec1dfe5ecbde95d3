"""Predictions, classification, explanations and new entities, by label."""

from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import torch
from pykeen.triples import TriplesFactory

from pykeen_group import TrainedModel, TripleClassifier
from pykeen_group.evaluation.thresholds import Calibration, DecisionRule
from support.examples import DEVICES, EXTENDED, build_random_model
from support.reference import (
    build_labelled_factory,
    build_random_factory,
    compute_transl_query,
    compute_transl_score,
    get_edges,
    get_embeddings,
)

LINKS = [("new", "link", "e3"), ("new", "likes", "e4"), ("e5", "knows", "new"), ("new", "link", "e3")]


def build_trained(inverse=True, name="TransL", device="cpu", **arguments):
    factory = build_random_factory(0, inverse)
    return TrainedModel(build_random_model(name, factory, **arguments).eval().to(device), factory)


def attach_threshold(trained, threshold):
    rule = DecisionRule(np.full(trained.triples_factory.real_num_relations, threshold), Calibration((1, 1), (0.9, 0.9)))
    return replace(trained, classifier=TripleClassifier(trained.model, rule))


def get_relation_id(factory, label, is_incoming=False):
    relation = factory.relation_to_id[label]
    return 2 * relation + is_incoming if factory.create_inverse_triples else relation


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("inverse", [False, True])
@pytest.mark.parametrize("target", ["head", "tail"])
@pytest.mark.parametrize("options", [{}, EXTENDED])
def test_scores_and_effects_follow_the_formula(inverse, target, device, options):
    trained = build_trained(inverse, device=device, power_norm=not inverse, sparse=target == "head", **options)
    factory = trained.triples_factory
    graph = get_edges(factory)
    h, r, t = (1, 1, 0) if inverse and target == "head" else (0, 0, 1)
    score = compute_transl_score(trained.model, graph, h, r, t).item()

    query = {"head": "e0"} if target == "tail" else {"tail": "e1"}
    ranking = trained.predict(relation="link", **query, top=None, include_known=True)
    assert ranking["score"].is_monotonic_decreasing
    assert ranking["rank"].tolist() == list(range(1, len(ranking) + 1))
    assert ranking.query("head == 'e0' and tail == 'e1'")["score"].item() == pytest.approx(score, abs=1e-3)

    explanation = trained.explain("e0", "link", "e1", target=target)
    assert explanation["effect"].is_monotonic_decreasing
    assert explanation["weight"].sum() == pytest.approx(1)
    assert explanation.query("direction == 'self'")["neighbour"].item() == f"e{h}"
    effects = {
        (h, get_relation_id(factory, row.relation, row.direction == "incoming"), int(row.neighbour[1:])): row.effect
        for row in explanation.query("direction != 'self'").itertuples()
    }
    edges = [edge for edge in graph if edge[0] == h]
    expected = {edge: score - compute_transl_score(trained.model, graph - {edge}, h, r, t).item() for edge in edges}
    assert effects == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("inverse", "query_side"), [(False, "head"), (True, "head"), (True, "tail")])
def test_a_new_entity_follows_the_formula(inverse, query_side, device):
    trained = build_trained(inverse, device=device, sparse=query_side == "tail")
    model = trained.model
    graph = get_edges(trained.triples_factory)
    entities, relations = get_embeddings(model)
    r = get_relation_id(trained.triples_factory, "link", query_side == "tail")
    outgoing = [(0, 3), (4, 4), (7, 5)] if inverse else [(0, 3), (2, 4)]
    incoming = [(3, 1), (4, 5), (5, 6)] if inverse else [(5, 3)]
    estimates = [] if inverse else [entities[e] - relations[i] for i, e in outgoing]
    estimates += [compute_transl_query(model, graph, e, i) for e, i in incoming]
    estimates += [torch.stack([entities[t] for _, i, t in graph if i == r]).mean(dim=0) - relations[r]]
    entries = [(i, entities[e]) for i, e in outgoing] + [(-1, sum(estimates) / len(estimates))]
    weights = torch.stack([model.connection_logits[i, r] for i, _ in entries]).softmax(dim=0)
    query = sum(weight * vector for weight, (_, vector) in zip(weights, entries, strict=True)) + relations[r]
    expected = {f"e{e}": -(query - vector).norm().item() for e, vector in enumerate(entities[:-1])}

    ranking = trained.predict(**{query_side: "new"}, relation="link", links=LINKS, top=None, include_known=True)
    target = "tail" if query_side == "head" else "head"
    assert ranking.set_index(target)["score"].to_dict() == pytest.approx(expected, abs=1e-5)
    assert ranking.query("known")[target].tolist() == (["e3"] if query_side == "head" else [])
    explanation = trained.explain(*ranking.loc[0, ["head", "relation", "tail"]], target=target, links=LINKS)
    assert sorted(explanation["weight"]) == pytest.approx(sorted(weights.tolist()), abs=1e-6)
    assert set(explanation["neighbour"]) == {"new", *(f"e{e}" for _, e in outgoing)}


@pytest.fixture
def small():
    """Return a model whose relation ``same`` has a self-loop, and whose ``ghost`` and ``haunts`` are untrained."""
    factory = TriplesFactory(
        torch.tensor([[0, 0, 1], [2, 0, 3], [4, 0, 5], [1, 1, 1]]),
        entity_to_id={"0": 0, "1": 1, "2": 2, "3": 3, "4": 4, "5": 5, "ghost": 6},
        relation_to_id={"7": 0, "same": 1, "haunts": 2},
        create_inverse_triples=True,
    )
    return TrainedModel(
        build_random_model("TransL", factory),
        factory,
        held_out=torch.tensor([[0, 0, 2], [6, 0, 3]]),
        training_negatives=torch.tensor([[0, 0, 3]]),
        held_out_negatives=torch.tensor([[0, 0, 4]]),
    )


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"head": "0", "relation": "7"}, "5"),
        ({"head": "0", "relation": "7", "include_known": True}, "125"),
        ({"tail": "3", "relation": "7"}, "145"),
        ({"head": "0", "relation": "same"}, "012345"),
        ({"head": "ghost", "relation": "7", "links": [("ghost", "7", "1")]}, "0245"),
    ],
)
def test_predict_omits_given_impossible_and_untrained_candidates(query, expected, small):
    rows = small.predict(**query, top=None)
    assert sorted(rows["tail" if "head" in query else "head"]) == list(expected)
    assert small.predict(**query, top=2).equals(rows[:2])


def test_classify_never_contradicts_training(small):
    triples = [(0, 7, 1), (0, 7, 2), (0, 7, 3), (0, 7, 4), (0, 7, 0), (0, "same", 0)]
    lenient, strict = (attach_threshold(small, threshold).classify(triples) for threshold in (-1e3, 1e3))
    assert lenient["prediction"].tolist() == [True, True, False, True, False, True]
    assert strict["prediction"].tolist() == [True, False, False, False, False, False]
    for rows in (lenient, strict):
        assert rows["prediction"].tolist() == (rows["probability"] > 0.5).tolist()
        assert rows["score"].equals(small.score(triples)["score"])


def test_an_untrained_label_is_unknown(small):
    for call in (
        lambda: small.predict(head="ghost", relation="7"),
        lambda: small.predict(head="0", relation="haunts"),
        lambda: small.predict(head="new", relation="7", links=[("new", "7", "ghost")]),
        lambda: small.score([("0", "7", "ghost")]),
        lambda: small.explain("0", "7", "ghost"),
        lambda: small.plot_relation_weights("haunts"),
    ):
        with pytest.raises(ValueError, match=r"Unknown .*it has no training triple"):
            call()
    rows = attach_threshold(small, 0.0).classify([("0", "7", "ghost"), ("0", "haunts", "1")])
    assert rows["error"].tolist() == ["unknown tail", "unknown relation"]
    assert rows[["score", "probability", "prediction"]].isna().all(axis=None)
    assert "ghost" not in small.embeddings()["entity"].tolist()
    assert "haunts" not in small.embeddings("relation")["relation"].tolist()


@pytest.mark.parametrize("label", [0, 0.0, np.int64(0), " 0 "])
def test_label_arguments_are_converted_like_table_cells(label, small):
    assert small.predict(head=label, relation=7).equals(small.predict(head="0", relation="7"))
    assert small.predict(tail=label, relation=7).equals(small.predict(tail="0", relation="7"))
    assert small.explain(label, 7, 5).equals(small.explain("0", "7", "5"))


def test_a_factory_with_other_ids_is_mapped_by_label(small):
    factory = small.triples_factory
    reordered = TriplesFactory.from_labeled_triples(
        factory.triples,
        entity_to_id={label: 6 - index for label, index in factory.entity_to_id.items()},
        relation_to_id={label: 2 - index for label, index in factory.relation_to_id.items()},
        create_inverse_triples=True,
    )
    expected = TrainedModel(small.model, factory, held_out=torch.tensor([[0, 0, 2]]))
    actual = TrainedModel(small.model, reordered, held_out=torch.tensor([[6, 2, 4]]))
    assert actual.predict(head="0", relation="7").equals(expected.predict(head="0", relation="7"))


def test_training_mode_applies_no_dropout():
    trained = build_trained(dropout=0.5, self_dropout=0.5)
    for call in (
        lambda: trained.predict(head="new", relation="link", links=LINKS),
        lambda: trained.predict(head="e0", relation="link"),
        lambda: trained.score([("e0", "link", "e1")]),
        lambda: trained.explain("e0", "link", "e1"),
    ):
        trained.model.eval()
        expected = call()
        trained.model.train()
        assert call().equals(expected)


def test_result_columns_never_replace_the_users(small):
    rows = small.score(
        pd.DataFrame([[0, 7, 1, "a", "b"]], columns=["head", "relation", "tail", "score", "score_given"])
    )
    assert rows.columns.is_unique
    assert rows.iloc[0, 3:5].tolist() == ["a", "b"]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"head": "E10"}, "Unknown entity 'E10'. Did you mean 'e10'"),
        ({"head": "e0", "relation": "lik"}, "Unknown relation 'lik'. Did you mean 'likes'"),
        ({"relation": None}, "Give either queries"),
        ({"head": "e0", "top": 0}, "at least 1"),
        ({"head": "e0", "include_known": "false"}, "True or False"),
        ({"head": "e0", "links": LINKS}, "knows 'e0' already"),
        ({"head": "new", "links": [*LINKS, ("e0", "link", "e1")]}, "row 5: a link must be .* 'new' at one end"),
        ({"head": "new", "links": [("new", "link", "e33")]}, "row 1: Unknown tail 'e33'. Did you mean 'e3'"),
        ({"head": "new", "links": LINKS[0]}, "'new' is not a triple. Give a list"),
        ({"head": "new", "links": [("new", "link")]}, "is not a triple"),
        ({"head": "new", "links": []}, "no triples"),
        ({"tail": "new", "links": LINKS}, "inverse triples"),
    ],
)
def test_invalid_queries_are_rejected(query, message):
    with pytest.raises(ValueError, match=message):
        build_trained(inverse=False).predict(**{"relation": "link", **query})


def test_a_missing_capability_is_named():
    trained = build_trained(name="TransA")
    with pytest.raises(ValueError, match="unlike TransA"):
        trained.explain("e0", "link", "e1")
    with pytest.raises(ValueError, match="no thresholds"):
        trained.classify([("e0", "link", "e1")])


def test_the_plot_shows_the_weights_and_keeps_labels_as_text(tmp_path):
    factory = build_labelled_factory([r"a $\cost$ b", "a rare c", "b usual\x1b c", "c usual\x1b a", r"b $\cost$ c"])
    trained = TrainedModel(build_random_model("TransL", factory), factory)
    figure = trained.plot_relation_weights(top=2)
    figure.savefig(tmp_path / "weights.svg")  # raises an error if the label is parsed as a formula
    ElementTree.parse(tmp_path / "weights.svg")
    assert [label.get_text() for label in figure.axes[0].get_yticklabels()] == [r"$\cost$", r"usual\x1b"]
    assert trained.plot_relation_weights("rare").axes[0].images[0].get_array().shape == (1, 1)
    with pytest.raises(ValueError, match="top has no effect"):
        trained.plot_relation_weights("rare", top=2)
    plotted = np.asarray(figure.axes[0].images[0].get_array())
    logits = trained.model.connection_logits.detach().numpy()
    assert plotted[0] - plotted[1] == pytest.approx(logits[0, ::2] - logits[2, ::2], abs=1e-5)


def test_embeddings_are_exported_with_their_labels(tmp_path):
    factory = TriplesFactory(torch.tensor([[0, 0, 1], [1, 0, 2]]), {"NA": 1, "=A1": 2, "001": 0}, {"r": 0}, True)
    trained = TrainedModel(build_random_model("TransL", factory), factory)
    entities, relations = (table.detach().numpy() for table in get_embeddings(trained.model))
    for name in ("entities.parquet", "entities.tsv"):
        trained.export_embeddings(tmp_path / name)
    from_parquet = pd.read_parquet(tmp_path / "entities.parquet").set_index("entity")
    from_text = pd.read_csv(tmp_path / "entities.tsv", sep="\t", keep_default_na=False).set_index("entity")
    assert from_parquet.index.tolist() == ["001", "NA", "=A1"]
    assert from_text.index.tolist() == ["001", "NA", "'=A1"]
    assert np.array_equal(from_parquet, entities)
    assert np.array_equal(from_text.astype("float32"), entities)
    table = trained.embeddings("relation").set_index(["relation", "direction"])
    assert np.array_equal(table.loc["r", "incoming"], relations[1])
    with pytest.raises(ValueError, match="Parquet or TSV"):
        trained.export_embeddings(tmp_path / "entities.npy")
