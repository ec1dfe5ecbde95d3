"""PyKEEN's own models behind the protocols, against their own scoring methods."""

import copy

import pytest
import torch
from pykeen.models import DistMult, ERModel, model_resolver
from pykeen.nn.modules import DistMultInteraction
from pykeen.regularizers import NoRegularizer
from pykeen.utils import get_batchnorm_modules
from torch.testing import assert_close

from pykeen_group.models import adapters
from pykeen_group.models.factorization import broadcasting, scorer
from pykeen_group.models.factorization.registry import FACTORIZATIONS
from pykeen_group.models.protocols import TrainingHints
from pykeen_group.nn.distance import LazyScoreMatrix
from pykeen_group.training import shared_negatives_loss
from support.batches import sample_batches
from support.examples import DEVICES, build_random_model
from support.reference import build_random_factory

TUCKER_WITHOUT_DROPOUT = {"dropout_0": 0, "dropout_1": 0, "dropout_2": 0, "relation_dim": 4}
CONVE = {"embedding_dim": 18, "input_channels": 2, "embedding_width": 3, "output_channels": 2}
CONVE_WITHOUT_DROPOUT = CONVE | {"input_dropout": 0, "output_dropout": 0, "feature_map_dropout": 0}
FACTORIZED = [
    *((name, {}) for name in ["ComplEx", "DistMA", "DistMult", "QuatE", "RESCAL", "RotatE", "TransE", "TransF", "UM"]),
    ("ComplEx", {"regularizer": "powersum"}),
    ("ComplEx", {"regularizer_kwargs": {"apply_only_once": True}}),
    ("ConvE", CONVE_WITHOUT_DROPOUT),
    ("CP", {"rank": 2, "entity_normalizer": "normalize"}),
    ("ERMLPE", {"input_dropout": 0}),
    ("HolE", {"embedding_dim": 5}),
    ("ProjE", {}),
    ("RESCAL", {"regularizer": NoRegularizer()}),
    ("SimplE", {"regularizer": "lp"}),
    ("TransE", {"scoring_fct_norm": 2, "power_norm": True, "regularizer": "lp"}),
    ("TransE", {"scoring_fct_norm": 2, "predict_with_sigmoid": True}),
    ("TuckER", TUCKER_WITHOUT_DROPOUT),
    ("TuckER", TUCKER_WITHOUT_DROPOUT | {"apply_batch_normalization": False}),
]
UNFACTORIZED = [("PairRE", {}), ("TransH", {}), ("TransR", {}), ("MuRE", {}), ("SimplE", {"clamp_score": 0.5})]


def build_case(name, options, inverse, device="cpu"):
    factory = build_random_factory(seed=0, inverse=inverse)
    model = build_random_model(name, factory, **options).double().to(device)
    for buffer_name, buffer in model.named_buffers():
        if "running" in buffer_name:
            buffer.uniform_(0.5, 2)
    model.post_parameter_update()
    return model, factory


def score_batch(shared_scorer, model, batch):
    """Return the positive scores, each side's scores and the regularisation term."""
    positives, matrices = shared_scorer.score_shared(batch.triples, batch.queries, batch.candidates, None)
    negatives = [matrix.compute_scores() if isinstance(matrix, LazyScoreMatrix) else matrix for matrix in matrices]
    return [positives, *negatives, positives.new_zeros(1) + model.collect_regularization_term()]


def compute_gradients(outputs, model):
    total = sum(output.sin().sum() for output in outputs)
    return torch.autograd.grad(total, list(model.parameters()), materialize_grads=True)


def assert_same_predictions(model, triples):
    for side in ("head", "tail"):
        for candidates in (None, torch.tensor([7, 2])):
            expected = model.predict(triples.clone(), side, ids=candidates)
            assert_close(adapters.predict_targets(model, triples, side, candidates), expected, atol=1e-4, rtol=1e-5)


def test_every_factorization_has_a_case():
    models = [build_case(name, options, inverse=True)[0] for name, options in FACTORIZED]
    assert {type(scorer.InteractionScorer(model).factorization) for model in models} == {*FACTORIZATIONS.values()}
    assert {adapters.count_floats_per_score(model) for model in models} == {1}


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("inverse", [False, True])
@pytest.mark.parametrize(("name", "options"), FACTORIZED + UNFACTORIZED)
def test_scores_regularization_and_gradients_equal_pykeens(name, options, inverse, device, monkeypatch):
    monkeypatch.setattr(broadcasting, "_CPU_SLICE_SIZE", 500)
    model, factory = build_case(name, options, inverse, device)
    with torch.no_grad():
        assert_same_predictions(model, factory.mapped_triples)
    batch = sample_batches(model.train(), factory, num_negatives=9)[0]
    for layer in get_batchnorm_modules(model):
        layer.train(inverse)  # PyKEEN's score_h would normalise the candidate heads by their own statistics
    actual = score_batch(adapters.get_shared_scorer(model, None), model, batch)
    expected = score_batch(adapters._MethodScorer(model, None), model, batch)
    if name == "RotatE":  # its score_hrt rotates the tail, so its gradient differs along the modulus of the relation
        assert_close(actual[0], expected[0])
        expected[0] = model.score_t(batch.triples[:, :2]).gather(1, batch.triples[:, 2:])
    assert_close(actual, expected, atol=1e-6, rtol=1e-6)
    assert_close(compute_gradients(actual, model), compute_gradients(expected, model), atol=1e-5, rtol=1e-5)


@pytest.mark.parametrize(("name", "options"), [("ConvE", CONVE), ("ERMLPE", {}), ("TuckER", {"dropout_1": 0})])
def test_dropout_and_batch_statistics_equal_those_of_score_t(name, options):
    model, factory = build_case(name, options, inverse=True)
    reference = copy.deepcopy(model)
    batch = sample_batches(model, factory, num_negatives=9)[0]
    torch.manual_seed(0)
    actual = score_batch(adapters.get_shared_scorer(model, None), model, batch)[:2]
    torch.manual_seed(0)
    scores = reference.score_t(batch.triples[:, :2])
    expected = [scores.gather(1, batch.triples[:, 2:]), scores[:, batch.candidates["tail"]]]
    assert_close(actual, expected)
    assert_close(compute_gradients(actual, model), compute_gradients(expected, reference))
    assert_close(model.state_dict(), reference.state_dict())


def test_a_large_block_is_recomputed_with_the_same_dropout_instead_of_stored(monkeypatch):
    model, factory = build_case("ConvKB", {"num_filters": 20, "hidden_dropout_rate": 0.5}, inverse=False)
    batch = sample_batches(model, factory, num_negatives=9)[0]

    def run_step():
        sizes = []
        torch.manual_seed(0)
        with torch.autograd.graph.saved_tensors_hooks(
            lambda tensor: sizes.append(tensor.numel()) or tensor, lambda x: x
        ):
            outputs = score_batch(adapters.get_shared_scorer(model, None), model, batch)
        return compute_gradients(outputs, model), sum(sizes)

    expected, stored_count = run_step()
    monkeypatch.setattr(broadcasting, "_MAX_STORED_FLOATS", 0)
    actual, reduced_count = run_step()
    assert_close(actual, expected)
    assert reduced_count < stored_count / 5


@pytest.mark.parametrize(
    ("name", "options", "expected"), [("ConvKB", {"num_filters": 20}, 120), ("ERMLP", {"hidden_dim": 50}, 50)]
)
def test_the_memory_of_a_score_includes_the_widest_layer(name, options, expected):
    assert adapters.count_floats_per_score(build_case(name, options, inverse=False)[0]) == expected


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("max_stored_floats", [0, 2**27])
@pytest.mark.parametrize("is_factorized", [False, True])
@pytest.mark.parametrize(("name", "options"), [("ConvE", CONVE_WITHOUT_DROPOUT), ("TuckER", TUCKER_WITHOUT_DROPOUT)])
def test_batch_normalization_scores_a_triple_alike_as_a_positive_and_as_a_candidate(
    name, options, is_factorized, max_stored_floats, device, monkeypatch
):
    monkeypatch.setattr(broadcasting, "_CPU_SLICE_SIZE", 5000)
    monkeypatch.setattr(broadcasting, "_MAX_STORED_FLOATS", max_stored_floats)
    model, factory = build_case(name, options, inverse=False, device=device)
    if not is_factorized:
        monkeypatch.delitem(FACTORIZATIONS, type(model.interaction))
    reference = copy.deepcopy(model)
    batch = sample_batches(model, factory)[0]  # every entity is a candidate
    positives, heads, tails, _ = score_batch(adapters.get_shared_scorer(model, None), model, batch)
    actual = [positives, heads.gather(1, batch.triples[:, :1]), tails.gather(1, batch.triples[:, 2:])]
    expected = [reference.score_hrt(batch.triples)] * 3
    assert_close(actual, expected)
    assert_close(compute_gradients(actual, model), compute_gradients(expected, reference))
    assert_close(model.state_dict(), reference.state_dict())


def test_tuckers_relation_dropout_has_pykeens_distribution():
    options = {"dropout_0": 0, "dropout_1": 0.4, "dropout_2": 0, "apply_batch_normalization": False}
    model, _ = build_case("TuckER", options, inverse=True)
    queries = torch.tensor([[1, 2]]).repeat(20_000, 1)
    candidates = torch.arange(3)
    actual = scorer.InteractionScorer(model).score_candidates("tail", *queries.T, candidates)
    expected = model.score_t(queries, tails=candidates)
    assert_close(actual.std(dim=0), expected.std(dim=0), atol=0, rtol=0.05)
    assert_close(actual.mean(dim=0), expected.mean(dim=0), atol=0.05 * expected.std().item(), rtol=0)


@pytest.mark.parametrize(
    ("name", "options", "inverse", "expected"),
    [
        ("DistMult", {}, False, True),
        ("ConvE", CONVE, True, True),
        ("ConvE", CONVE, False, False),
        ("TuckER", {"dropout_1": 0}, True, True),
        ("TuckER", {}, True, False),
        ("RESCAL", {"regularizer": NoRegularizer()}, False, True),
        ("RESCAL", {}, False, False),
        ("PairRE", {}, True, False),
    ],
)
def test_large_batches_need_a_step_of_bounded_memory(name, options, inverse, expected):
    assert adapters.supports_matrix_scoring(build_case(name, options, inverse)[0]) is expected


class ShiftedScores(DistMult):
    def score_t(self, *args, **kwargs):
        return super().score_t(*args, **kwargs) + 1


class ShiftedPredictions(DistMult):
    def predict_h(self, *args, **kwargs):
        return super().predict_h(*args, **kwargs) + 1


class ShiftedRepresentations(DistMult):
    def _get_representations(self, *args, **kwargs):
        return [values + 1 for values in super()._get_representations(*args, **kwargs)]


class ShiftedInteraction(DistMultInteraction):
    def forward(self, h, r, t):
        return super().forward(h, r, t) + 1


def build_hooked_model(factory):
    model = build_random_model(DistMult, factory)
    model.interaction.register_forward_hook(lambda module, inputs, scores: scores + 1)
    return model


def build_composed_model(factory, interaction="distmult", representation=None, **options):
    return ERModel(
        triples_factory=factory,
        interaction=interaction,
        entity_representations=representation,
        entity_representations_kwargs={"shape": 4, **options},
        relation_representations_kwargs={"shape": 4},
        random_seed=0,
    )


@pytest.mark.filterwarnings("ignore:.*is not complex", "ignore:x=")
@pytest.mark.parametrize(
    "build",
    [
        lambda factory: build_random_model(ShiftedScores, factory),
        lambda factory: build_random_model(ShiftedPredictions, factory),
        lambda factory: build_random_model(ShiftedRepresentations, factory),
        build_hooked_model,
        lambda factory: build_composed_model(factory, ShiftedInteraction),
        lambda factory: build_composed_model(factory, "rotate"),  # with real vectors
        lambda factory: build_composed_model(factory, representation="lowrank", num_bases=2),
        lambda factory: build_composed_model(factory, normalizer="normalize", regularizer="lp"),
    ],
)
def test_a_customized_model_keeps_its_scores(build):
    factory = build_random_factory(seed=0)
    model = build(factory)
    assert_same_predictions(model, factory.mapped_triples)
    batch = sample_batches(model.train(), factory, num_negatives=9)[0]
    scorers = (adapters.get_shared_scorer(model, None), adapters._MethodScorer(model, None))
    assert_close(*(score_batch(item, model, batch) for item in scorers), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ("name", "options"),
    [("ComplEx", {}), ("RotatE", {}), ("PairRE", {}), ("ConvE", CONVE), ("TuckER", TUCKER_WITHOUT_DROPOUT)],
)
@pytest.mark.parametrize("inverse", [False, True])
def test_the_step_needs_no_device_sync(name, options, inverse):
    """A meta tensor has no values, so an operation that would need them fails."""
    factory = build_random_factory(seed=0, inverse=inverse)
    model = model_resolver.make(name, triples_factory=factory, random_seed=0, **options)
    batch = sample_batches(model, factory)[0].to(torch.device("meta"))
    shared_negatives_loss(model.to("meta"), batch).backward()
    assert all(parameter.grad.is_meta for parameter in model.parameters())


def test_queries_with_dropout_are_not_deduplicated_despite_a_hint():
    model, _ = build_case("ERMLPE", {}, inverse=True)
    model.training_hints = TrainingHints(temperature=0.5, deduplicate_queries=True)
    assert adapters.get_training_hints(model) == TrainingHints(temperature=0.5)
