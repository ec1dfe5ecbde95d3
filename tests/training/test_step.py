"""The loss of a batch with shared negatives, against a slow reference."""

import copy

import pytest
import torch
from pykeen.losses import loss_resolver
from pykeen.models import model_resolver
from torch.testing import assert_close

from pykeen_group import SharedNegativesTrainingLoop
from pykeen_group.models.transh import UnitTransH
from pykeen_group.training import shared_negatives_loader, shared_negatives_loss
from pykeen_group.training.sampling import Sample
from support import reference
from support.batches import corrupt_triples, sample_batches
from support.examples import EXTENDED, MODELS, WITH_EXTENSIONS, build_random_model, build_tiny_dataset

LOSSES = sorted(loss_resolver.lookup_dict)


def compute_negative_score(model, graph, side, positive, h, r, t):
    """TransL also masks the positive triple when it scores the negatives. A negative head keeps its own neighbours."""
    query = reference.compute_transl_query(model, graph, h, r, positive[2] if side == "tail" else None)
    distance = (query - reference.get_embeddings(model)[0][t]).norm()
    return reference.compute_link_term(model, graph, h, r, t, positive) - distance ** (1 + model.interaction.power_norm)


def compute_reference_loss(model, factory, batch, temperature):
    """Score each candidate as a triple, and let PyKEEN's loss filter the positives."""
    graph, losses = reference.get_edges(factory), []
    for side in batch.candidates:
        triples = corrupt_triples(batch, side)
        is_negative = torch.tensor([[tuple(triple) not in graph for triple in row] for row in triples.tolist()])
        positives, negatives = model.score_hrt(batch.triples), model.score_hrt(triples.view(-1, 3)).view_as(is_negative)
        if type(model).__name__ == "TransL":
            rows = zip(map(tuple, batch.triples.tolist()), triples.tolist(), strict=True)
            scores = [
                compute_negative_score(model, graph, side, positive, *triple)
                for positive, row in rows
                for triple in row
            ]
            negatives = torch.stack(scores).view_as(is_negative)
        if temperature is not None:
            positives, negatives = positives / temperature, negatives / temperature
        losses.append(model.loss.process_slcwa_scores(positives, negatives[is_negative], batch_filter=is_negative))
    return sum(losses) / (len(losses) if model.loss.reduction == "mean" else 1)


def assert_same_loss(name, factory, loss, batch_size=32, **kwargs):
    temperature = 0.5 if loss in ("crossentropy", "infonce") else None
    # Under the mean of a hinge, the step counts a masked positive as a pair with no loss, where PyKEEN drops it.
    reduction = "mean" if loss in ("crossentropy", "mse", "nssa") else "sum"
    model = build_random_model(name, factory, loss=loss, loss_kwargs={"reduction": reduction}, **kwargs).double()
    model.post_parameter_update()
    parameters = [parameter for name, parameter in model.named_parameters() if not name.startswith("normals")]
    for batch in sample_batches(model, factory, batch_size, num_negatives=9)[:3]:
        losses = (
            shared_negatives_loss(model, batch, temperature=temperature),
            compute_reference_loss(model, factory, batch, temperature),
        )
        assert_close(*losses, atol=1e-3, rtol=1e-5)
        assert_close(*(torch.autograd.grad(x, parameters) for x in losses), atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize("inverse", [False, True])
@pytest.mark.parametrize("loss", ["crossentropy", "distancemargin", "nssa"])
@pytest.mark.parametrize(
    ("name", "kwargs"),
    [
        *((name, {}) for name in [*MODELS, "TransE", UnitTransH, "DistMult"]),
        ("TransL", EXTENDED),
        ("TransL", {"link_terms": True, "power_norm": True}),
        ("TransL", {"path_terms": True, "leave_out": "pair"}),
        ("GTransA", {"scoring_fct_norm": 1}),
        ("TransE", {"scoring_fct_norm": 2}),
    ],
)
def test_the_step_scores_each_model_as_it_scores_itself(name, kwargs, loss, inverse):
    factory = reference.build_random_factory(seed=3, inverse=inverse)
    if name == "DistMult":  # its own regulariser depends on which rows are looked up
        kwargs = {"regularizer": "no", "regularizer_kwargs": {}}
    assert_same_loss(name, factory, loss, **kwargs)


@pytest.mark.parametrize("loss", sorted(set(LOSSES) - {"doublemargin"}))
def test_the_step_applies_each_loss_as_pykeen_does(loss):
    assert_same_loss("GTransA", reference.build_random_factory(seed=4), loss, paper_loss=False)


@pytest.mark.parametrize("loss", LOSSES)
def test_positive_candidates_do_not_change_the_loss(loss):
    factory = reference.build_labelled_factory(["a r b", "a r c", "d r a"], create_inverse_triples=True)
    model = build_random_model("TransA", factory, loss=loss, paper_loss=False)
    collator = shared_negatives_loader(model, factory, batch_size=1).collate_fn
    [batch] = collator([Sample(torch.tensor([[0, 0, 1]]), {"tail": torch.arange(4)})])
    smoothing = 0.1 if loss in ("crossentropy", "bcewithlogits") else 0
    shared_negatives_loss(model, batch, label_smoothing=smoothing).backward()
    gradient = model.entity_representations[0].weight.grad
    assert gradient.isfinite().all()
    assert not gradient[2].any()


@pytest.mark.parametrize(("norm", "smoothing"), [(2, 0), (1, 0), (2, 0.1)])
def test_sharing_a_row_among_equal_queries_changes_no_loss(norm, smoothing):
    factory = reference.build_random_factory(seed=0)
    model = build_random_model("GTransA", factory, loss="crossentropy", scoring_fct_norm=norm)
    collator = shared_negatives_loader(model, factory, batch_size=1).collate_fn
    sample = Sample(factory.mapped_triples, {"head": torch.arange(9, 17), "tail": torch.arange(5, 15)})
    [shared] = collator([sample])
    collator.deduplicate = False
    [unshared] = collator([sample])
    assert len(shared.queries["head"]) < factory.num_triples
    assert_close(*(shared_negatives_loss(model, batch, label_smoothing=smoothing) for batch in (shared, unshared)))


def test_a_batch_without_negatives_has_no_loss():
    factory = reference.build_labelled_factory([f"{h} r {t}" for h in "ab" for t in "ab"])
    model = build_random_model("TransL", factory, loss="crossentropy")
    assert shared_negatives_loss(model, sample_batches(model, factory)[0], temperature=0.01) == 0


@pytest.mark.parametrize(("name", "kwargs"), WITH_EXTENSIONS)
@pytest.mark.parametrize("loss", [None, "crossentropy", "nssa", "softplus"])
@pytest.mark.parametrize("inverse", [False, True])
def test_the_step_needs_no_device_sync(name, kwargs, loss, inverse):
    """A meta tensor has no values, so an operation that would need them fails."""
    factory = build_tiny_dataset(inverse).training
    model = model_resolver.make(name, triples_factory=factory, loss=loss, **kwargs)
    meta_model = copy.deepcopy(model).to("meta")
    if name != "TransL":  # measured once an epoch
        margins = model.adaptive_margins.compute_training_margins(model._compute_margin_state())
        meta_model._training_margins = margins._replace(values=margins.values.to("meta"))
    for batch in sample_batches(model, factory, batch_size=200):
        shared_negatives_loss(meta_model, batch.to("meta")).backward()
    assert all(parameter.grad.is_meta for parameter in meta_model.parameters())


@pytest.mark.parametrize("loss", ["crossentropy", "adaptivemargin"])
def test_a_batch_of_group_links_alone(loss):
    factory = reference.build_labelled_factory(
        ["a in U", "b in U", "x in V", "y in W", "a link x", "b link x", "U link V", "W link U"]
    )
    model = build_random_model("GTransA", factory, loss=loss, loss_kwargs={"reduction": "sum"}).double()
    temperature = 1 if loss == "crossentropy" else None
    links = torch.from_numpy(model.group_task.links)
    collator = shared_negatives_loader(model, factory, batch_size=2).collate_fn
    [batch] = collator([Sample(links, {side: torch.tensor([1, 2, 3, 5]) for side in ("head", "tail")})])
    losses = (
        shared_negatives_loss(model, batch, temperature=temperature),
        compute_reference_loss(model, factory, batch, temperature),
    )
    assert_close(*losses, atol=1e-3, rtol=0)
    assert_close(shared_negatives_loss(model, batch._replace(model_indices=None), temperature=temperature), losses[0])
    assert_close(*(torch.autograd.grad(x, list(model.parameters())) for x in losses), atol=1e-3, rtol=0)


@pytest.mark.parametrize("kwargs", [{"leave_out": "pair"}, EXTENDED])
def test_transl_scores_candidate_heads_under_each_relation_of_a_batch(kwargs):
    factory = reference.build_random_factory(seed=3)
    batches = sample_batches(build_random_model("TransL", factory), factory, batch_size=60, num_negatives=9)
    assert max(len(batch.triples[:, 1].unique()) for batch in batches) > 1
    assert max(len(batch.triples) for batch in batches) <= 60
    assert sorted(torch.cat([batch.triples for batch in batches]).tolist()) == sorted(factory.mapped_triples.tolist())
    assert_same_loss("TransL", factory, "crossentropy", batch_size=60, **kwargs)


@pytest.mark.parametrize("leave_out", ["triple", "pair"])
def test_with_dropout_transl_scores_the_negatives_of_a_query_as_for_one_of_its_triples(leave_out):
    factory = reference.build_random_factory(seed=0, inverse=True)
    model = build_random_model("TransL", factory, leave_out=leave_out, dropout=1e-12)
    batch = sample_batches(model, factory, batch_size=64)[0]
    rows = batch.sides[0].shared_rows.rows
    assert len(batch.queries["tail"]) < len(batch.triples)
    positives, [matrix] = model.score_shared(batch.triples, batch.queries, batch.candidates, batch.model_indices)
    assert_close(positives, model.score_hrt(batch.triples))
    graph = reference.get_edges(factory)
    for row, query_vector in enumerate(matrix.queries):
        vectors = [
            reference.compute_transl_query(model, graph, *triple) for triple in batch.triples[rows == row].tolist()
        ]
        assert any(torch.allclose(query_vector, vector, atol=1e-5) for vector in vectors)


@pytest.mark.parametrize("name", [*MODELS, "TransE", "DistMult"])
def test_autocast_changes_no_loss(name):
    factory = reference.build_random_factory(seed=0)
    model = build_random_model(name, factory)
    batch = sample_batches(model, factory, 32, num_negatives=9)[0]
    with torch.autocast("cpu"):
        loss = shared_negatives_loss(model, batch)
    assert_close(loss, shared_negatives_loss(model, batch))


def test_autocast_changes_no_gradient_in_the_loop():
    factory = reference.build_random_factory(seed=0)

    def train_model():
        model = build_random_model("GTransA", factory, loss="softmarginranking")
        SharedNegativesTrainingLoop(model=model, triples_factory=factory, optimizer="sgd").train(
            factory, use_tqdm=False
        )
        return model.state_dict()

    expected = train_model()
    with torch.autocast("cpu"):
        assert_close(train_model(), expected, atol=0, rtol=0)
