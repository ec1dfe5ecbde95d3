"""The missing reverses of a symmetric relation, which a random split never holds out."""

from itertools import batched

import numpy as np
import pytest
import torch

from pykeen_group import load, train
from pykeen_group.workflows.completion.implied_triples import ImpliedTriples, find_unvalidated_rules


@pytest.fixture(scope="module")
def symmetric_model(tmp_path_factory):
    """Return a model of a simulated symmetric relation, and the missing reverses of its training triples."""
    generator = np.random.default_rng(0)
    pairs = sorted({tuple(sorted(pair)) for pair in generator.integers(0, 60, (200, 2)).tolist() if pair[0] != pair[1]})
    generator.shuffle(pairs)
    rows = [(f"e{a}", "knows", f"e{b}") for a, b in pairs] + [(f"e{b}", "knows", f"e{a}") for a, b in pairs[20:]]
    directory = tmp_path_factory.mktemp("symmetric")
    train(rows, directory, epochs=2, model_kwargs={"embedding_dim": 8}, progress=False)
    trained = load(directory)
    training = set(map(tuple, trained.triples_factory.triples.tolist()))
    reverses = sorted({triple[::-1] for triple in training} - training)
    assert len(reverses) > 10
    return trained, reverses


def test_classify_accepts_a_missing_reverse(symmetric_model):
    trained, reverses = symmetric_model
    rows = trained.classify(reverses)
    assert rows["prediction"].all()
    assert rows["probability"].min() > 0.9


@pytest.mark.parametrize("side", ["head", "tail"])
def test_predict_lists_missing_reverses_first(symmetric_model, side):
    trained, reverses = symmetric_model
    queries = [("?", relation, tail) if side == "head" else (head, relation, "?") for head, relation, tail in reverses]
    rows = trained.predict(queries=queries, top=4)
    likely = rows.query("probability > 0.9")[["head", "relation", "tail"]]
    assert sorted(likely.itertuples(index=False, name=None)) == reverses
    assert all(list(group) == sorted(group, reverse=True) for group in batched(rows["probability"], 4, strict=True))


def test_a_relation_alone_lists_missing_reverses_first(symmetric_model):
    trained, reverses = symmetric_model
    rows = trained.predict(relation="knows", top=len(reverses))[["head", "relation", "tail"]]
    assert sorted(rows.itertuples(index=False, name=None)) == reverses


def test_a_rule_with_an_example_in_validation_is_left_to_the_model():
    forward = torch.tensor([[head, 0, head + 10] for head in range(10)])
    training = torch.cat([forward, forward[1:].flip(1)])
    assert not find_unvalidated_rules(training, validation=forward[:1].flip(1))
    implied = ImpliedTriples.from_rules(find_unvalidated_rules(training, torch.tensor([[0, 0, 5]])), training)
    assert implied.triples.tolist() == [[10, 0, 0]]
    assert implied.find_confidences(torch.tensor([[0, 0, 5], [10, 0, 0]])).tolist() == pytest.approx([0, 0.9], abs=0.01)
