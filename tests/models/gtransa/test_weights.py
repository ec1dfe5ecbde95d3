import itertools
import math

import pytest
import torch
from pykeen.triples import KGInfo

from pykeen_group import GTransA, TransA, TransL, group_weights
from support import reference
from support.examples import build_tiny_dataset

LINKS = [f"{a} link {b}" for a, b in ["ax", "ay", "bx", "ba", "ca", "ac", "yx", "UV"]]
MEMBERSHIP = {"U": ["a", "b", "c"], "V": ["x", "y"]}
EXAMPLE = LINKS + [f"{member} in {group}" for group, members in MEMBERSHIP.items() for member in members]
NAMES = {"member_relation": "in", "target_relation": "link"}


@pytest.mark.parametrize(
    ("triples", "kwargs"), [(EXAMPLE, NAMES), (LINKS, {"membership": MEMBERSHIP, "target_relation": "link"})]
)
def test_worked_example(triples, kwargs):
    weights = GTransA(triples_factory=reference.build_labelled_factory(triples), **kwargs).group_weights
    alpha, beta = math.log(3) / math.log(6), math.log(2) / math.log(6)
    assert weights.parts("U", "V") == pytest.approx((0.5905, alpha, beta, 3, 2, 1, 3, 2), abs=1e-4)
    assert weights.parts("V", "U") == (0, 0, 0, 0, 0, 0, 2, 3)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("link_relation", ["link", "likes"])
def test_weights_follow_the_definition(seed, link_relation):
    factory, delta = reference.build_random_factory(seed, links=100), seed / 11
    weights = group_weights(factory, member_link_relation=link_relation, delta=delta, **NAMES)
    for head, tail in itertools.product(reference.find_group_members(factory), repeat=2):
        expected = reference.compute_weight_parts(factory, head, tail, delta, factory.relation_to_id[link_relation])
        assert weights.parts(head, tail) == pytest.approx(expected)
        assert weights(torch.tensor([head]), torch.tensor([tail])).item() == pytest.approx(expected[0], abs=1e-6)


def test_linked_groups_of_one_weigh_1():
    assert (
        group_weights(reference.build_labelled_factory(["a in U", "b in V", "a link b"]), **NAMES)
        .parts("U", "V")
        .weight
        == 1
    )


def test_a_factory_with_groups_needs_no_arguments():
    factory = build_tiny_dataset().training
    named = group_weights(factory, member_relation="member_of", target_relation="collaborates_with")
    assert torch.equal(group_weights(factory).values, named.values)


def test_a_factory_without_labels_takes_ids():
    factory = reference.build_labelled_factory(EXAMPLE)
    weights = group_weights(factory.to_core_triples_factory(), member_relation=0, target_relation=1)
    assert weights.parts(0, 1) == group_weights(factory, **NAMES).parts("U", "V")


@pytest.mark.parametrize(
    ("triples", "kwargs", "message"),
    [
        (EXAMPLE, {**NAMES, "target_relation": "lnik"}, "Unknown relation 'lnik'. Did you mean 'link'"),
        (EXAMPLE, {"target_relation": "link"}, "needs groups"),
        (EXAMPLE, {"member_relation": "in"}, "needs target_relation"),
        (EXAMPLE, {**NAMES, "membership": MEMBERSHIP}, "not both"),
        (LINKS, {"membership": {}, "target_relation": "link"}, "names no member"),
        (LINKS, {"membership": {"a": "U"}, "target_relation": "link"}, "list of its members"),
        (LINKS, {"membership": {"U": ["aa"]}, "target_relation": "link"}, "Unknown member 'aa'"),
        (["a in U", "b in V", "U link V"], NAMES, "No training triple links two members"),
        ([*EXAMPLE, "U in V", "V in W", "W in U"], NAMES, "cycle: U -> V -> W -> U"),
        ([*EXAMPLE, "V in V"], NAMES, "cycle: V -> V"),
        (EXAMPLE, {**NAMES, "delta": 1.1}, "delta must be a finite number, at least 0 and at most 1"),
        (EXAMPLE, {**NAMES, "delta": math.nan}, "delta must be a finite number, at least 0 and at most 1"),
        (EXAMPLE, {**NAMES, "mu": -0.1}, "mu must be a finite number, at least 0 and at most 1"),
        (EXAMPLE, {**NAMES, "scoring_fct_norm": 3}, "must be 1 or 2"),
    ],
)
def test_bad_arguments_are_named(triples, kwargs, message):
    with pytest.raises(ValueError, match=message):
        GTransA(triples_factory=reference.build_labelled_factory(triples), **kwargs)


@pytest.mark.parametrize("model", [TransL, TransA, GTransA])
def test_a_factory_without_triples_is_rejected(model):
    factory = reference.build_labelled_factory(EXAMPLE)
    for empty in (KGInfo(5, 2, False), factory.clone_and_exchange_triples(factory.mapped_triples[:0])):
        with pytest.raises(ValueError, match="at least one triple"):
            model(triples_factory=empty)
