"""Links that are stored in one direction."""

import pytest

from pykeen_group import SimulatedCollaboration
from pykeen_group.datasets.orientation import orient_links
from pykeen_group.errors import InputError


@pytest.fixture(scope="module")
def dataset():
    return SimulatedCollaboration(num_researchers=90, num_institutions=25, num_papers=120)


def get_triples(factory):
    return set(map(tuple, factory.mapped_triples.tolist()))


@pytest.mark.parametrize("split", ["training", "validation", "testing"])
def test_each_link_keeps_exactly_one_direction_and_other_triples_are_unchanged(dataset, split):
    triples = get_triples(getattr(orient_links(dataset), split))
    reversed_links = {(t, r, h) for h, r, t in triples if r == dataset.training.task.relation}
    assert reversed_links
    assert triples.isdisjoint(reversed_links)
    assert triples | reversed_links == get_triples(getattr(dataset, split))


def test_member_links_point_the_same_way_as_the_links_of_their_first_groups(dataset):
    training = orient_links(dataset).training
    first_groups = dict(sorted(training.events_of("member_of")[:, :2].tolist(), reverse=True))
    links = training.events_of("collaborates_with").tolist()
    assert any(head in first_groups for head, _, _ in links)
    assert all(first_groups.get(head, head) <= first_groups.get(tail, tail) for head, tail, _ in links)


def test_directed_links_are_rejected(dataset):
    with pytest.raises(InputError, match="directed already"):
        orient_links(orient_links(dataset))
