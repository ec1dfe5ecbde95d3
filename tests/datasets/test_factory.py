import dataclasses
import json
import pickle

import numpy as np
import pytest
import torch
from pykeen.triples import TriplesFactory

from pykeen_group import GroupDataset, GroupTriplesFactory
from pykeen_group.datasets.factory import find_training_factory
from pykeen_group.errors import InputError
from support.authorships import AUTHORSHIPS, get_group_links


@pytest.fixture(scope="module")
def factory():
    return GroupDataset(AUTHORSHIPS).training


def test_a_saved_factory_keeps_its_groups(factory, tmp_path):
    loaded = GroupTriplesFactory.from_path_binary(factory.to_path_binary(tmp_path))
    assert (loaded, loaded.schema) == (factory, factory.schema)
    assert torch.equal(loaded.events, factory.events)
    assert torch.equal(loaded.validation_links, factory.validation_links)


def test_a_directory_of_the_first_format_opens(factory, tmp_path):
    TriplesFactory.to_path_binary(factory, tmp_path)
    labels = {"entity_to_id": factory.entity_to_id, "relation_to_id": factory.relation_to_id}
    (tmp_path / "groups.json").write_text(json.dumps({"schema": dataclasses.asdict(factory.schema), **labels}))
    np.save(tmp_path / "events.npy", factory.events.numpy())
    loaded = GroupTriplesFactory.from_path_binary(tmp_path)
    assert loaded == factory
    assert torch.equal(loaded.events, factory.events)


@pytest.mark.parametrize("name", ["base.pth", "numeric_triples.tsv.gz", "groups.json", "events.npy", "checksums.json"])
def test_a_corrupted_or_missing_file_is_detected(factory, tmp_path, name):
    path = factory.to_path_binary(tmp_path) / name
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    with pytest.raises(InputError, match=r"checksum|not a complete"):
        GroupTriplesFactory.from_path_binary(tmp_path)
    path.unlink()
    with pytest.raises(InputError, match="not a complete"):
        GroupTriplesFactory.from_path_binary(tmp_path)


def test_a_restricted_factory_keeps_its_groups(factory):
    restricted = factory.new_with_restriction(relations=["member_of", "collaborates_with"]).condense()
    assert get_group_links(restricted) == get_group_links(factory)
    assert torch.equal(restricted.events[:, :3].unique(dim=0), restricted.mapped_triples)
    assert np.array_equal(
        restricted.label_triples(restricted.validation_links), factory.label_triples(factory.validation_links)
    )


def test_a_training_factory_is_found_by_its_own_tensor_also_after_pickling():
    factory = GroupDataset(AUTHORSHIPS).training
    copy = pickle.loads(pickle.dumps(factory))
    assert find_training_factory(factory.mapped_triples) is factory
    assert find_training_factory(copy.mapped_triples) is copy
    assert find_training_factory(factory.mapped_triples.clone()) is None


def test_edges_have_named_fields(factory):
    edges = factory.get_edges("published_in")
    assert factory.plain_labels(edges.heads) == ["p1", "p2"]
    assert factory.plain_labels(edges.tails) == ["v", "v"]
    assert factory.events_of("published_in").tolist() == [[*pair, 2000] for pair in edges.pairs.tolist()]
    assert factory.events_of("absent").shape == (0, 3)
