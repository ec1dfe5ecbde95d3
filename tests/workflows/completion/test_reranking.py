"""The default of train: a reranked model, its explanations, batched queries and probabilities."""

import pandas as pd
import pytest
import torch

from pykeen_group import load, train
from pykeen_group.errors import InputError
from pykeen_group.workflows.completion.reranking import _list_unlabelled_triples
from support.commands import run_command
from support.people import PEOPLE

OPTIONS = {"model_kwargs": {"embedding_dim": 8}, "epochs": 2, "progress": False}
#: The facts that training never sees: the language of one person in each town.
IS_HIDDEN = PEOPLE["relation"].eq("speaks") & (PEOPLE["head"] < "012")
LINKS = [("Ada", "lives in", "town 4"), ("016", "knows", "Ada")]


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("reranked")
    train(PEOPLE[~IS_HIDDEN], directory, **OPTIONS)
    return directory


@pytest.fixture(scope="module")
def trained(directory):
    return load(directory)


def test_reranking_improves_on_the_base_model(trained):
    report = trained.extras["report"]
    assert report["model"] == "TransL"
    assert report["reranked_validation_mrr"] > report["validation_mrr"] + 0.2
    assert report["mrr"] > train(PEOPLE[~IS_HIDDEN], rerank=False, **OPTIONS).extras["report"]["mrr"] + 0.2


def test_the_final_model_keeps_the_reranker():
    final = train(PEOPLE[~IS_HIDDEN], held_out=0, **OPTIONS)
    assert final.triples_factory.num_triples == (~IS_HIDDEN).sum()
    assert final.predict(head="007", relation="speaks")["tail"][0] == "language 1"
    triples = [("007", "speaks", "language 1"), ("007", "speaks", "language 2")]
    assert final.classify(triples)["prediction"].tolist() == [True, False]


def test_probabilities_match_the_rate_of_hidden_targets(trained):
    hidden = PEOPLE[IS_HIDDEN]
    rows = trained.predict(queries=hidden[["head", "relation"]], top=5)
    is_positive = rows.merge(hidden, how="left", indicator=True)["_merge"].eq("both")
    assert is_positive.sum() == len(hidden)
    assert rows["probability"].mean() == pytest.approx(is_positive.mean(), abs=0.07)
    assert rows.groupby("head")["probability"].is_monotonic_decreasing.all()


def test_a_table_of_queries_equals_single_queries(trained):
    queries = [("007", "speaks", "?"), (None, "knows", "020"), ("Ada", "speaks", ""), ("007", "speaks", None)]
    singles = [
        trained.predict(head="007", relation="speaks", top=3),
        trained.predict(tail="020", relation="knows", top=3),
        trained.predict(head="Ada", relation="speaks", top=3, links=LINKS),
    ]
    rows = trained.predict(queries=queries, top=3, links=LINKS)
    pd.testing.assert_frame_equal(rows, pd.concat(singles, ignore_index=True), atol=1e-4)
    assert rows["tail"][6] == "language 4"


def test_a_query_with_an_unknown_label_is_reported_and_the_rest_are_ranked(trained, caplog):
    rows = trained.predict(queries=[("07", "speaks", "?"), ("007", "speaks", "?"), ("007", "sings", "?")])
    pd.testing.assert_frame_equal(rows, trained.predict(head="007", relation="speaks"))
    assert "2 of 3 queries are not ranked" in caplog.text
    assert "row 1: Unknown entity '07'" in caplog.text


def test_candidates_restrict_the_rows_and_change_no_probability(trained, caplog):
    everything = trained.predict(head="007", relation="speaks", top=None).set_index("tail")
    rows = trained.predict(head="007", relation="speaks", candidates=["language 1", "town 2", "007", "Klingon"])
    assert rows["tail"].tolist() == ["language 1", "town 2"]
    assert rows["probability"].tolist() == pytest.approx(everything["probability"][rows["tail"]].tolist())
    assert "1 of 4 candidates" in caplog.text


def test_a_relation_alone_lists_its_missing_triples(trained):
    rows = trained.predict(relation="speaks", top=8)
    assert rows["rank"].tolist() == list(range(1, 9))
    assert len(rows.merge(PEOPLE[IS_HIDDEN])) >= 7
    assert rows.merge(PEOPLE[~IS_HIDDEN]).empty


def test_explanations_give_rules_by_label_beside_the_neighbours(trained):
    rules = trained.explain_rules("007", "speaks", "language 1")
    assert "X -[lives in]-> town 7 => X -[speaks]-> language 1" in rules["rule"].tolist()
    assert "007 -[lives in]-> town 7" in rules["path"].tolist()
    assert (rules["support"] <= rules["cases"]).all()
    reverse = trained.explain_rules("007", "speaks", "language 1", target="head")
    assert "X -[lives in]-> town 7 => X -[speaks]-> language 1" in reverse["rule"].tolist()
    neighbours = trained.explain("007", "speaks", "language 1").set_index("neighbour")
    assert neighbours["weight"].sum() == pytest.approx(1)
    assert neighbours["path"]["town 7"].startswith("007 -[lives in]-> town 7")
    assert trained.plot_relation_weights().axes


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"queries": [("007", "speaks", "language 1")]}, "row 1: a query needs"),
        ({"queries": [("07", "speaks", "?"), ("007", "sings", "?")]}, "row 1: Unknown entity '07'"),
        ({"queries": [("007", "speaks", "?")], "relation": "speaks"}, "either queries"),
        ({"relation": "speaks", "include_known": True}, "either a head"),
        ({"relation": "speaks", "candidates": ["Klingon"]}, "None of the candidates"),
    ],
)
def test_invalid_arguments_are_rejected(trained, arguments, message):
    with pytest.raises(InputError, match=message):
        trained.predict(**arguments)


@pytest.mark.parametrize("text", ["007\tspeaks\n", "007,speaks,?\n", "relation,head\nspeaks,007\n"])
def test_the_command_writes_explained_queries(directory, tmp_path, text):
    queries, candidates, out = (tmp_path / name for name in ("queries.txt", "candidates.txt", "out.csv"))
    queries.write_text(text)
    candidates.write_text("language 1\nlanguage 2\n")
    options = ["--queries", queries, "--candidates", candidates, "--explain", "--out", out]
    assert "Why 007 | speaks | language 1\n  007 -[" in run_command("predict", directory, *options).output
    rows = pd.read_csv(out)
    assert rows["tail"].tolist() == ["language 1", "language 2"]
    assert ": right in " in rows["explanation"][0]


def test_the_command_gives_a_whole_triple_its_ranking_probability(directory, trained, tmp_path):
    triple = ["--head", "007", "--relation", "speaks", "--tail", "language 2"]
    run_command("predict", directory, *triple, "--out", tmp_path / "out.csv")
    expected = trained.predict(head="007", relation="speaks", candidates=["language 2"])["probability"].item()
    assert pd.read_csv(tmp_path / "out.csv")["probability"].item() == pytest.approx(expected)
    assert "language" in run_command("predict", directory, "--relation", "speaks", "--explain", "--top", 1).output


def test_reverses_of_a_partly_symmetric_relation_are_no_negatives_unless_the_split_holds_some_out():
    chain = [[index, relation, index + 1 + relation] for index in range(10) for relation in (0, 1)]
    training = torch.tensor([*chain, [1, 0, 0]])
    unlabelled = _list_unlabelled_triples(training, torch.tensor([[0, 0, 5]])).tolist()
    assert [3, 0, 2] in unlabelled
    assert [4, 1, 2] not in unlabelled
    assert not len(_list_unlabelled_triples(training, torch.tensor([[3, 0, 2]])))
