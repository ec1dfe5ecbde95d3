import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pykeen_group.datasets import Network
from pykeen_group.datasets.events import build_event_graph
from pykeen_group.datasets.splits import split_at_random


def build_random_network(seed, *, directed=False, nested_count=0, shared_count=0):
    """Return 60 members in 20 groups. Some groups are nested in others, and some members have a second group."""
    rng = np.random.default_rng(seed)
    members = pd.DataFrame({"member": [*range(60), *range(shared_count)]})
    members["group"] = [*range(20), *rng.integers(20, size=40 + shared_count)]
    children = 19 - np.arange(nested_count)
    nesting = pd.DataFrame({"member": children, "group": rng.integers(children // 2)})
    links = pd.DataFrame(rng.integers(60, size=(150, 2)), columns=["source", "target"])
    return Network(links=links.astype(str), members=members.astype(str), nesting=nesting.astype(str), directed=directed)


def get_pairs(graph, events):
    labels = [label.partition(":")[2] for label in graph.labels]
    return {(labels[head], labels[tail]) for head, tail, _ in events.itertuples(index=False)}


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.integers(0, 1000), st.booleans(), st.integers(0, 14), st.integers(0, 60))
def test_no_held_out_link_is_derivable_from_training(seed, directed, nested_count, shared_count):
    network = build_random_network(seed, directed=directed, nested_count=nested_count, shared_count=shared_count)
    graph = build_event_graph(network)
    split = split_at_random(graph, seed)
    parents = dict(network.nesting.to_numpy())
    groups = network.members.groupby("member")["group"].agg(set).to_dict()
    for member_groups in groups.values():
        for _ in parents:
            member_groups |= {parents.get(group, group) for group in member_groups}

    def lift_links(member_links):
        pairs = (pair for a, b in member_links if a != b for pair in itertools.product(groups[a], groups[b]))
        return {frozenset(pair) for pair in pairs if pair[0] != pair[1]}

    training, validation, testing = ({*map(frozenset, get_pairs(graph, part))} for part in split[1:])
    assert training | validation | testing == lift_links(network.links.to_numpy())
    assert len(training) + len(validation) + len(testing) == len(training | validation | testing)  # no reverse link
    # The training graph is a whole network in which the held-out pairs are not linked.
    assert lift_links(get_pairs(graph, split.events["links_to"])) == training
    for pairs, held_out in [(training, validation | testing), (validation, testing)]:
        for group, partner in (ordered for pair in pairs for ordered in itertools.permutations(pair)):
            assert frozenset([parents.get(group), partner]) not in held_out
    assert validation
    assert testing
    assert 0.7 < len(training) / len(training | validation | testing) < 0.82


@pytest.mark.parametrize("has_members", [False, True])
def test_a_tenth_of_the_pairs_is_held_out_twice_depending_on_the_seed(has_members):
    network = build_random_network(0)
    graph = build_event_graph(network if has_members else Network(links=network.links))
    split = split_at_random(graph, seed=0)
    pair_count = len(get_pairs(graph, graph.group_links)) // 2
    assert len(get_pairs(graph, split.validation)) == len(get_pairs(graph, split.testing)) == 2 * round(pair_count / 10)
    assert split.testing.equals(split_at_random(graph, seed=0).testing)
    assert not split.testing.equals(split_at_random(graph, seed=1).testing)
