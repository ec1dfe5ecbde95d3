"""TransA's margins, and how they reach the loss."""

import copy

import pytest
import torch
from pykeen.training import LCWATrainingLoop, SLCWATrainingLoop, SymmetricLCWATrainingLoop, TrainingCallback
from pykeen.triples import CoreTriplesFactory
from torch.testing import assert_close

from pykeen_group.training import shared_negatives_loader, shared_negatives_loss
from support import reference
from support.examples import build_random_model, train


@pytest.mark.parametrize("seed", range(12))
def test_margins_follow_the_definition(seed, monkeypatch):
    if seed % 4 >= 2:  # as on a graph with thousands of relations
        monkeypatch.setattr("pykeen_group.models.transa.margins._MAX_DENSE_RELATIONS", 0)
        monkeypatch.setattr("pykeen_group.models.transa.margins._MAX_RELATION_PAIRS", 50)
    factory = reference.build_random_factory(seed, inverse=seed % 2 == 1, links=10 * seed)
    options = {"mu": seed / 11, "min_margin": 0.3 * (seed % 3)}
    model = build_random_model("TransA", factory, scoring_fct_norm=1 + seed // 6, max_margin=1e9, **options)
    queries, graph = (
        torch.cartesian_prod(torch.arange(18), torch.arange(model.num_relations)),
        reference.get_edges(factory),
    )
    margins = model.margins(queries)
    assert not margins.requires_grad
    expected = [reference.compute_margin(model, graph, *query, **options) for query in queries.tolist()]
    assert margins.tolist() == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("max_table_size", [0, 2**22])
def test_training_margins_are_those_of_the_buckets_and_otherwise_the_minimum(max_table_size, monkeypatch):
    monkeypatch.setattr("pykeen_group.models.transa.margins._MAX_TABLE_SIZE", max_table_size)
    factory = reference.build_random_factory(seed=0)
    model = build_random_model("TransA", factory, min_margin=0.01, max_margin=1e9)
    queries = torch.cartesian_prod(torch.arange(18), torch.arange(model.num_relations))
    is_bucket = (queries[:, None] == factory.mapped_triples[:, :2]).all(dim=2).any(dim=1)
    assert 0 < is_bucket.sum() < len(queries)
    assert_close(model._get_training_margins(*queries.T), torch.where(is_bucket, model.margins(queries), 0.01))


@pytest.mark.parametrize(("norm", "min_margin", "upper_bound"), [(2, 0.1, 1.5), (1, 0.1, 3.0), (2, 2.0, 2.0)])
def test_max_margin_is_scaled_to_the_norm_and_yields_to_min_margin(norm, min_margin, upper_bound):
    factory = reference.build_random_factory(seed=0)
    options = {"embedding_dim": 4, "scoring_fct_norm": norm, "min_margin": min_margin}
    unbounded, bounded = (
        build_random_model("TransA", factory, max_margin=bound, **options).margins(factory.mapped_triples[:, :2])
        for bound in (1e9, 1.5)
    )
    assert unbounded.max() > upper_bound or min_margin == upper_bound
    assert_close(bounded, unbounded.clamp_max(upper_bound))


def test_the_default_margin_keeps_the_loss_from_growing_at_a_high_learning_rate():
    options = {"dataset": "nations", "epochs": 8, "optimizer_kwargs": {"lr": 0.1}, "training_loop": "sharednegatives"}
    bounded, unbounded = (
        train("TransA", model_kwargs={"embedding_dim": 64, **kwargs}, **options).losses
        for kwargs in ({}, {"max_margin": 1e9})
    )
    assert bounded[-1] < 0.5 < unbounded[-1]


@pytest.fixture(params=["TransA", "GTransA"])
def margin_case(request):
    factory = reference.build_random_factory(seed=1)
    model = build_random_model(request.param, factory, min_margin=0, max_margin=1e9)
    return model, factory, factory.mapped_triples[:20]


def compute_hinges(model, positive, negatives):
    return (model.score_hrt(negatives) - model.score_hrt(positive[None]) + model.margins(positive[None, :2])).relu()


def replace_column(triple, column, entities):
    triples = triple.repeat(len(entities), 1)
    triples[:, column] = torch.tensor(entities)
    return triples


@pytest.mark.parametrize("filtered", [False, True])
def test_margins_reach_the_loss_under_slcwa(margin_case, filtered):
    model, factory, positives = margin_case
    negatives = torch.stack([replace_column(triple, 0, [3, 4, 13]) for triple in positives])
    masks = torch.rand(20, 3) < (0.6 if filtered else 1)
    batch = {"positives": positives, "negatives": negatives, **({"masks": masks} if filtered else {})}
    expected = torch.cat(
        [compute_hinges(model, positives[row], negatives[row])[masks[row]] for row in range(5, 15)]
    ).mean()
    assert_close(SLCWATrainingLoop(model=model, triples_factory=factory)._process_batch(batch, 5, 15), expected)


@pytest.mark.parametrize("slice_size", [None, 4])
def test_margins_reach_the_loss_under_lcwa(margin_case, slice_size):
    model, factory, triples = margin_case
    labels = torch.zeros(20, 18).scatter_(1, triples[:, 2:], 1)
    expected = {
        column: torch.cat(
            [
                compute_hinges(
                    model, triple, replace_column(triple, column, list({*range(18)} - {triple[column].item()}))
                )
                for triple in triples
            ]
        ).mean()
        for column in (0, 2)
    }
    options = {"model": model, "triples_factory": factory}
    one_side = LCWATrainingLoop(**options)._process_batch(
        {"pairs": triples[:, :2], "target": labels}, 0, 20, 0, slice_size
    )
    both_sides = SymmetricLCWATrainingLoop(**options)._process_batch((triples,), 0, 20, 0, slice_size)
    assert_close(one_side, expected[2], atol=1e-3, rtol=0)
    assert_close(both_sides, expected[0] + expected[2], atol=1e-3, rtol=0)


@pytest.mark.parametrize(("steps", "distinct"), [(None, 2), (2, 4)])
def test_margins_are_recomputed_when_due(steps, distinct):
    seen = []

    class Recorder(TrainingCallback):
        def on_batch(self, **kwargs):
            seen.append(self.model.margins(torch.tensor([[0, 0]])).item())

    train(
        "TransA",
        model_kwargs={"min_margin": 0, "max_margin": 1e9, "margin_refresh_steps": steps},
        training_kwargs={"callbacks": Recorder(), "batch_size": 80},
        training_loop_kwargs={"automatic_memory_optimization": False},
    )
    assert len(seen) in (6, 8)
    assert len(set(seen)) == distinct


def test_saved_scores_do_not_carry_the_model(margin_case, tmp_path):
    model, _, triples = margin_case
    scores = model.requires_grad_(False).predict_t(triples[:, :2])
    torch.save(scores, tmp_path / "scores.pt")
    assert torch.equal(torch.load(tmp_path / "scores.pt"), scores)


def test_margins_need_no_matrix_of_all_relations():
    factory = CoreTriplesFactory(torch.tensor([[0, 0, 1], [0, 1, 2]]), 3, num_relations=10**6)
    model = build_random_model("TransA", factory, embedding_dim=2, mu=0, min_margin=0, max_margin=1e9)
    relations = model.relation_representations[0].weight
    assert_close(model.margins(torch.tensor([[0, 0]]))[0], (relations[0] - relations[1]).norm())


def test_each_pass_over_the_loader_ends_with_current_margins():
    factory = reference.build_random_factory(seed=0)
    model = build_random_model("TransA", factory, min_margin=0, max_margin=1e9).train()
    optimizer = torch.optim.Adam(model.parameters(), lr=0.1)
    loader = shared_negatives_loader(model, factory, batch_size=16)
    queries = factory.mapped_triples[:, :2]
    expected = model.margins(queries)
    for _ in range(2):
        for batch in loader:
            optimizer.zero_grad()
            shared_negatives_loss(model, batch).backward()
            optimizer.step()
            model.post_parameter_update()
            assert_close(model.margins(queries), expected)
        assert not torch.allclose(model.margins(queries), expected)
        expected = copy.deepcopy(model).eval().margins(queries)
        assert_close(model.margins(queries), expected)
