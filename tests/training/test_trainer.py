import pytest
from pykeen.pipeline import pipeline
from torch.testing import assert_close

from pykeen_group import InputError
from pykeen_group.training.trainer import train_model
from support.examples import build_tiny_dataset


@pytest.mark.parametrize(
    "config",
    [
        {"model": "TransL", "loss": "crossentropy", "training_loop": "sharednegatives", "lr_scheduler": "polynomial"},
        {"model": "TransA", "loss": "adaptivemargin", "training_loop": "slcwa", "negative_sampler": "bernoulli"},
        {"model": "DistMult", "loss": "softplus", "training_loop": "lcwa", "regularizer": "lp"},
    ],
)
def test_a_config_gives_the_weights_and_metrics_of_the_pipeline(config):
    dataset = build_tiny_dataset()
    config = {**config, "model_kwargs": {"embedding_dim": 4}, "epochs": 2, "evaluator": "indexed", "random_seed": 1}
    expected = pipeline(dataset=dataset, device="cpu", use_tqdm=False, **config)
    run = train_model(config, dataset.training, device="cpu")
    assert_close(run.model.state_dict(), expected.model.state_dict(), atol=0, rtol=0)
    metrics = run.evaluate(dataset.testing, dataset.training, dataset.validation)
    assert metrics.get_metric("mrr") == expected.get_metric("mrr")


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"evaluation_kwargs": {"target": "head"}}, "Did you mean 'targets'"),
        ({"training_kwargs": {"batchsize": 8}}, "Did you mean 'batch_size'"),
        ({"stopper": "early", "stopper_kwargs": {"frequenzy": 1}}, "Did you mean 'frequency'"),
        ({"negative_sampler_kwargs": {"num_negs": 2}}, "Did you mean 'num_negs_per_pos'"),
        ({"model_kwargs": {"entity_initializer": "nothing"}}, "Cannot build TransA"),
        ({"training_kwargs": {"label_smoothing": 0.1}}, "Remove label_smoothing"),
        (
            {
                "model": "TuckER",
                "model_kwargs": {"embedding_dim": 4},
                "training_kwargs": {"sub_batch_size": 8},
                "training_loop": "sharednegatives",
            },
            "batch",
        ),
        ({"optimizer": "sparseadam"}, "only sparse gradients"),
        ({"optimizer": "rmsprop", "model_kwargs": {"sparse": True}}, "no sparse gradients"),
        ({"optimizer": "adagrad", "optimizer_kwargs": {"weight_decay": 1}, "model_kwargs": {"sparse": True}}, "decay"),
        ({"optimizer_kwargs": {"lr": None}}, "learning rate"),
    ],
)
def test_a_mistake_in_a_config_is_an_input_error(config, message):
    with pytest.raises(InputError, match=message):
        train_model({"model": "TransA", "evaluator": "indexed", **config}, build_tiny_dataset().training, device="cpu")


def test_a_defect_in_a_constructor_keeps_its_type(monkeypatch):
    monkeypatch.setattr("pykeen_group.models.transa.model.get_training_triples", lambda factory: max([]))
    with pytest.raises(ValueError, match="empty") as caught:
        train_model({"model": "TransA", "model_kwargs": {"embedding_dim": 4}}, build_tiny_dataset().training)
    assert not isinstance(caught.value, InputError)
