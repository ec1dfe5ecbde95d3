"""The shared-negatives training loop."""

import pytest
import torch
from pykeen.models import model_resolver
from pykeen.nn.init import PretrainedInitializer
from pykeen.pipeline import pipeline
from pykeen.training import NonFiniteLossError, TrainingCallback
from torch.testing import assert_close

from pykeen_group import InputError, SharedNegativesTrainingLoop
from pykeen_group.models.transh import UnitTransH
from support import reference
from support.examples import MODELS, WITH_EXTENSIONS, build_random_model, build_tiny_dataset, train


@pytest.mark.parametrize(("name", "kwargs"), WITH_EXTENSIONS)
def test_a_sparse_step_touches_only_its_own_rows(name, kwargs):
    factory = reference.build_random_factory(seed=0, people=500, links=300)
    changed = []

    class Recorder(TrainingCallback):
        def pre_batch(self):
            table = self.model.entity_representations[0].weight.detach().clone()
            changed.append((table != getattr(self, "table", table)).any(dim=1).sum())
            self.table = table

    model = build_random_model(name, factory, sparse=True, loss="crossentropy", **kwargs)
    loop = SharedNegativesTrainingLoop(model=model, triples_factory=factory, optimizer="sparseadam", num_negatives=4)
    loop.train(factory, batch_size=4, callbacks=Recorder(), use_tqdm=False)
    assert 0 < max(changed) < 50
    if name != "TransL":
        assert_close(model.entity_representations[0].weight.norm(dim=1), torch.ones(model.num_entities))


def test_connection_rate_multiplies_the_update_of_w():
    factory, steps = reference.build_random_factory(seed=0, inverse=True), []
    for rate in (1, 5):
        model = build_random_model("TransL", factory, self_logit=0)
        options = {"optimizer": "sgd", "optimizer_kwargs": {"lr": 1}, "connection_rate": rate}
        SharedNegativesTrainingLoop(model=model, triples_factory=factory, **options).train(factory, use_tqdm=False)
        steps.append(model.connection_logits.detach())
    assert steps[0].any()
    assert_close(steps[1], 5 * steps[0], atol=1e-9, rtol=1e-4)


@pytest.mark.parametrize(("schedule", "kwargs"), [("exponential", {"gamma": 0.5}), ("linear", {})])
def test_a_run_with_a_schedule_resumes(schedule, kwargs, tmp_path):
    options = {"training_loop": "sharednegatives", "lr_scheduler": schedule, "lr_scheduler_kwargs": kwargs}
    checkpoints = {"checkpoint_name": "run.pt", "checkpoint_directory": tmp_path}
    train("TransL", epochs=2, training_kwargs=checkpoints, **options)
    assert (
        train("TransL", epochs=4, training_kwargs=checkpoints, **options).losses
        == train("TransL", epochs=4, **options).losses
    )


def test_worker_processes_change_nothing():
    losses = [
        train("TransL", training_loop="sharednegatives", training_kwargs={"num_workers": n}).losses for n in (0, 1)
    ]
    assert losses[0] == losses[1]


def test_divergence_is_an_error():
    with pytest.raises(NonFiniteLossError, match="lower learning rate"):
        train("TransL", epochs=5, training_loop="sharednegatives", optimizer="sgd", optimizer_kwargs={"lr": 1e30})


@pytest.mark.parametrize("option", ["num_negatives", "temperature", "same_kind_share", "connection_rate"])
def test_bad_options_are_named(option):
    with pytest.raises(ValueError, match=f"{option} must be"):
        train("TransL", training_loop="sharednegatives", training_loop_kwargs={option: -1})


def test_a_validation_loss_does_not_replace_the_training_index():
    watching = {
        "callbacks": "evaluation-loss",
        "callbacks_kwargs": {"triples_factory": build_tiny_dataset().validation},
    }
    result = train("TransA", training_loop="sharednegatives", training_kwargs={"sub_batch_size": 16, **watching})
    assert len(result.training_loop._collator.positives["tail"].by_query.keys) > result.training.num_triples


def train_in_loop(name="TransL", model_kwargs=None, training_kwargs=None, **kwargs):
    factory = reference.build_random_factory(seed=0)
    model = build_random_model(name, factory, **(model_kwargs or {}))
    loop = SharedNegativesTrainingLoop(model=model, triples_factory=factory, **kwargs)
    loop.train(factory, **{"num_epochs": 2, "use_tqdm": False, **(training_kwargs or {})})
    return model.state_dict()


@pytest.mark.parametrize(
    ("name", "kwargs", "message"),
    [
        ("TransL", {"temperature": 0.5}, "temperature has no effect with DistanceMarginLoss"),
        ("TransA", {"connection_rate": 2}, "connection_rate has no effect on TransA"),
        ("TransA", {"same_kind_share": 0.5}, "same_kind_share has no effect"),
        ("TransA", {"choose_batch_size": "false"}, "choose_batch_size must be true or false"),
        ("TransA", {"training_kwargs": {"slice_size": 3}}, "no slice_size"),
    ],
)
def test_options_without_effect_are_rejected(name, kwargs, message):
    with pytest.raises(InputError, match=message):
        train_in_loop(name, **kwargs)


def test_adamw_is_adam_with_decoupled_weight_decay():
    options = {"lr": 0.1, "weight_decay": 0.5}
    adamw = train_in_loop(optimizer="adamw", optimizer_kwargs=options)
    assert_close(adamw, train_in_loop(optimizer="adam", optimizer_kwargs={**options, "decoupled_weight_decay": True}))
    with pytest.raises(AssertionError, match="not close"):
        assert_close(adamw, train_in_loop(optimizer="adam", optimizer_kwargs=options))


@pytest.mark.parametrize("keyword", ["gradient_clipping_max_norm", "gradient_clipping_max_abs_value"])
def test_gradient_clipping_bounds_the_update(keyword):
    initial, clipped, unclipped = (
        train_in_loop(optimizer="sgd", optimizer_kwargs={"lr": rate}, training_kwargs=clipping)
        for rate, clipping in [(0, {}), (1, {keyword: 1e-5}), (1, {})]
    )
    key = "relation_representations.0._embeddings.weight"
    assert 0 < (clipped[key] - initial[key]).abs().max() < 1e-4 < (unclipped[key] - initial[key]).abs().max()


@pytest.mark.parametrize(("name", "kwargs"), [*WITH_EXTENSIONS, ("TransL", {"link_terms": True})])
def test_deterministic_mode_gives_the_same_weights(name, kwargs):
    expected = train_in_loop(name, kwargs)
    torch.use_deterministic_algorithms(True)
    try:
        assert_close(train_in_loop(name, kwargs), expected)
    finally:
        torch.use_deterministic_algorithms(False)


@pytest.mark.parametrize("name", [*MODELS, UnitTransH, "TransE"])
def test_pretrained_vectors_are_used_and_not_overwritten(name):
    factory = reference.build_random_factory(seed=0)
    expected = [torch.eye(6)[torch.arange(size) % 6] for size in (factory.num_entities, factory.num_relations)]
    tensors = [tensor.clone() for tensor in expected]
    options = {"member_relation": "in", "target_relation": "link"} if name == "GTransA" else {}
    model = model_resolver.make(
        name,
        triples_factory=factory,
        embedding_dim=6,
        entity_initializer=PretrainedInitializer(tensors[0]),
        relation_initializer=PretrainedInitializer(tensors[1]),
        **options,
    )
    loop = SharedNegativesTrainingLoop(model=model, triples_factory=factory, optimizer_kwargs={"lr": 1e-3})
    loop.train(factory, use_tqdm=False)
    assert_close(tensors, expected, atol=0, rtol=0)
    assert_close(list(reference.get_embeddings(model)), expected, atol=0.02, rtol=0)


def test_transl_reaches_its_pinned_mrr_on_umls():
    result = pipeline(
        dataset="umls",
        dataset_kwargs={"create_inverse_triples": True},
        model="TransL",
        model_kwargs={"embedding_dim": 32},
        loss="crossentropy",
        optimizer_kwargs={"lr": 0.01},
        training_loop="sharednegatives",
        evaluator="indexed",
        epochs=3,
        random_seed=0,
        device="cpu",
        use_tqdm=False,
    )
    assert result.get_metric("mrr") == pytest.approx(0.84, abs=0.02)  # seeds differ by about 0.01
