"""Tables of triples as datasets, and their split."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pykeen.datasets import get_dataset

from pykeen_group import TripleDataset
from pykeen_group.datasets.redundancy import find_redundant_relations
from pykeen_group.datasets.triple_tables import read_labelled_triples

TRIPLE = ["head", "relation", "tail"]
FILES = {
    "train.txt": "001\tr_inverse\tNA\n001\tr_inverse\tNA\n1\ts\t001\n",
    "valid.txt": "1\ts\tNA\t1\n1\ts\t1\t-1\n",
    "test.txt": "unseen\ts\tNA\t1\nunseen\ts\tNA\t1\nNA\ts\tonly negative\t-1\n",
}
DENSE = pd.DataFrame([(f"a{i}", "r", f"b{j}") for i in range(10) for j in range(10)], columns=TRIPLE)


def list_triples(factory):
    entities = factory.entity_id_to_label
    return [(entities[h], factory.relation_id_to_label[r], entities[t]) for h, r, t in factory.mapped_triples.tolist()]


def list_splits(dataset):
    return [list_triples(factory) for factory in (dataset.training, dataset.validation, dataset.testing)]


@pytest.fixture
def split_directory(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def test_a_dataset_by_name_keeps_its_labels_and_every_test_row(split_directory):
    arguments = {"path": str(split_directory), "create_inverse_triples": True}
    for _ in range(2):  # the second call would read PyKEEN's cache
        dataset = get_dataset(dataset="WN11", dataset_kwargs=arguments)
        assert list_triples(dataset.training) == [("001", "r_inverse", "NA"), ("1", "s", "001")]
        assert list_triples(dataset.testing) == [("unseen", "s", "NA")] * 2
        assert list_triples(dataset.testing_negatives) == [("NA", "s", "only negative")]
        assert list_triples(dataset.validation_negatives) == [("1", "s", "1")]
        assert dataset.training.num_relations == 4


def test_a_path_that_resembles_the_cache_is_written(tmp_path):
    directory = tmp_path / "datasets" / "triple" / "cache" / "key"
    TripleDataset(DENSE).to_directory_binary(directory)
    assert (directory / "training").is_dir()


def test_negatives_in_a_file_of_their_own(split_directory):
    (split_directory / "valid_negatives.tsv").write_text("NA\ts\tNA\n")
    assert list_triples(TripleDataset(split_directory).validation_negatives) == [("1", "s", "1"), ("NA", "s", "NA")]


def test_the_split_is_a_seeded_partition_of_the_distinct_rows():
    dataset = TripleDataset(DENSE)
    splits = list_splits(dataset)
    assert splits == list_splits(TripleDataset(pd.concat([DENSE[::-1], DENSE])))
    assert splits != list_splits(TripleDataset(DENSE, random_seed=1))
    assert list(map(len, splits)) == [80, 10, 10]
    assert sorted(triple for split in splits for triple in split) == list(DENSE.itertuples(index=False, name=None))
    assert dataset.testing_negatives is None


@settings(derandomize=True, max_examples=20, deadline=None)
@given(seed=st.integers(0, 1000), completeness=st.sampled_from([0.3, 0.7, 1.0]))
def test_no_held_out_triple_is_derivable_from_another_split(seed, completeness):
    rng = np.random.default_rng(seed)
    facts = [[("e0", "rare", "e1"), ("e1", "rare inverse", "e0")], [("e0", "loop", "e0")], [("e0", "loop", "e1")]]
    facts += [[(f"e{i}", "rare", f"e{i + 1}"), (f"e{i + 1}", "rare inverse", f"e{i}")] for i in (2, 4)]
    for h, t in (map("e{}".format, pair) for pair in rng.integers(40, size=(80, 2))):
        is_recorded = rng.random() < completeness
        facts.append([(h, "married", t), (t, "married", h)][: 1 + is_recorded])
    for h, t in (map("e{}".format, pair) for pair in rng.integers(40, size=(80, 2))):
        facts.append([(h, "parent", t), (t, "child", h)][: 1 + (rng.random() < completeness)])
    for h, t in (map("e{}".format, pair) for pair in rng.integers(40, size=(40, 2))):
        facts.append([(h, "employs", t), (h, "pays", t)])
    rows = pd.DataFrame([triple for fact in facts for triple in fact], columns=TRIPLE)

    splits = list_splits(TripleDataset(rows, held_out=0.25, random_seed=seed))
    split_indices = {triple: index for index, split in enumerate(splits) for triple in split}
    assert all(len({split_indices[triple] for triple in fact}) == 1 for fact in facts)
    assert {label for triple in splits[0] for label in triple} == set(rows.to_numpy().flat)
    assert ("e0", "loop", "e0") in splits[0]


@pytest.mark.parametrize("seed", range(5))
def test_redundant_relations_equal_a_brute_force_search(seed):
    rng = np.random.default_rng(seed)
    triples = rng.integers([8, 3, 8], size=(60, 3))
    copies = [triples + np.array([0, 3, 0]), triples[:, ::-1] + np.array([0, 6, 0]), triples[:, ::-1]]
    triples = np.concatenate([triples, *(rows[rng.random(60) < rng.uniform(0.3, 1)] for rows in copies)])
    pairs = [{(h, t) for h, r, t in triples.tolist() if r == relation and h != t} for relation in range(9)]

    def compute_confidence(premises, conclusions):
        chance = len(conclusions) / (8 * 7 + 1)
        return (len(premises & conclusions) / (len(premises) + 1) - chance) / (1 - chance)

    expected = {}
    for relation, other, is_inverse in product(range(9), range(9), (False, True)):
        others = {pair[::-1] for pair in pairs[other]} if is_inverse else pairs[other]
        confidences = compute_confidence(pairs[relation], others), compute_confidence(others, pairs[relation])
        if (is_inverse or relation != other) and (min(confidences) > 0.5 or (is_inverse and max(confidences) > 0.8)):
            expected[relation, other, is_inverse] = confidences[0]
    actual = find_redundant_relations(triples).set_index(["relation", "other", "is_inverse"])["confidence"]
    assert expected
    assert actual.to_dict() == pytest.approx(expected)


@pytest.mark.parametrize("density", [0.6, 0.9])
def test_independent_dense_relations_are_not_redundant(density):
    triples = np.argwhere(np.random.default_rng(0).random((20, 6, 20)) < density)
    assert find_redundant_relations(triples).empty


def test_negatives_are_split_like_positives_and_never_trained_on():
    dataset = TripleDataset(DENSE.assign(label=[1, 0] * 50))
    negatives = [list_triples(getattr(dataset, f"{name}_negatives")) for name in ("training", "validation", "testing")]
    expected = set(DENSE[1::2].itertuples(index=False, name=None))
    assert list(map(len, negatives)) == [40, 5, 5]
    assert {triple for split in negatives for triple in split} == expected
    assert not expected & {triple for split in list_splits(dataset) for triple in split}


def test_held_out_zero_keeps_every_triple_for_training(split_directory):
    assert list(map(len, list_splits(TripleDataset(DENSE, held_out=0)))) == [100, 0, 0]
    merged = TripleDataset(split_directory, held_out=0)
    assert list(map(len, list_splits(merged))) == [4, 0, 0]
    assert merged.training_negatives.num_triples == 2
    with pytest.raises(ValueError, match="split already"):
        TripleDataset(split_directory, held_out=0.2)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (DENSE.assign(head=range(100)), "too sparse to split.*Hold out less"),
        (DENSE[:5], "too few"),
        (DENSE.assign(label=0), "too few"),
        (DENSE[:0], "no triples"),
        (DENSE.assign(label=2011), "row 1: the label '2011' is neither"),
        (pd.concat([DENSE.assign(label=1), DENSE[:1].assign(label=0)]), "'a0', 'r', 'b0'.*both true and false"),
    ],
)
def test_unusable_tables_are_rejected(table, message):
    with pytest.raises(ValueError, match=message):
        TripleDataset(table)


@pytest.mark.parametrize("index", [0, 1])
def test_a_triple_of_header_names_is_data_if_its_labels_recur(index, tmp_path):
    lines = ["e0\tr\te1\n", "e2\tr\te0\n"]
    lines.insert(index, "e1\tr\te2\n")
    (tmp_path / "triples.tsv").write_text("".join(lines))
    assert len(read_labelled_triples(tmp_path / "triples.tsv")) == 3


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("007\tr\tNA\n", None),
        ("007,r,NA,\n", None),
        ("007;r;NA;TRUE\n", None),
        ("Subject,Predicate,Object\n007,r,NA\n", None),
        ("tail,year,head,relation\nNA,2011,007,r\n", None),
        ("who,how,whom\n007,r,NA\n", {"head": "who", "relation": "how", "tail": "whom"}),
    ],
)
def test_file_layouts(text, columns, tmp_path):
    (tmp_path / "triples.csv").write_text(text)
    assert read_labelled_triples(tmp_path / "triples.csv", columns).to_numpy().tolist() == [["007", "r", "NA", True]]
