"""Every hyperparameter takes effect or is rejected."""

import math

import pytest
import torch
from hypothesis import given, settings, strategies
from pykeen.losses import CrossEntropyLoss
from pykeen.models import model_resolver

from pykeen_group import InputError, SharedNegativesTrainingLoop
from pykeen_group.models.arguments import collect_parameter_defaults, reject_ignored_arguments
from support.examples import MODELS, build_random_model
from support.reference import build_random_factory

FACTORY = build_random_factory(seed=0, inverse=True)
GROUPS = {"member_relation": "in", "target_relation": "link"}
FRACTIONS = strategies.floats(0.1, 0.4)
TRUE = strategies.just(True)

#: By model and hyperparameter, values other than the default.
MODEL_VALUES = {
    "TransL": {
        "embedding_dim": strategies.sampled_from([4, 8]),
        "leave_out": strategies.just("pair"),
        "entity_initializer_kwargs": strategies.fixed_dictionaries({"std": FRACTIONS}),
        "relation_initializer_kwargs": strategies.fixed_dictionaries({"std": FRACTIONS}),
        "entity_constrainer": strategies.just("normalize"),
        "relation_constrainer": strategies.just("normalize"),
        "regularizer": strategies.just("lp"),
        "loss_kwargs": strategies.fixed_dictionaries({"gamma_neg": strategies.floats(0.25, 0.3)}),
        **dict.fromkeys(["self_logit", "dropout", "self_dropout"], FRACTIONS),
        **dict.fromkeys(["power_norm", "scale", "rotation", "link_terms", "path_terms", "predict_with_sigmoid"], TRUE),
    },
    "TransA": {
        "scoring_fct_norm": strategies.just(1),
        "mu": FRACTIONS,
        "min_margin": strategies.floats(1, 2),
        "max_margin": strategies.floats(0.2, 0.3),
        "margin_refresh_steps": strategies.integers(1, 2),
    },
    "GTransA": {"delta": FRACTIONS, "member_link_relation": strategies.just("likes"), "mu": FRACTIONS},
}
LOOP_VALUES = [
    ("TransL", "num_negatives", strategies.integers(2, 6)),
    ("TransL", "temperature", FRACTIONS),
    ("TransL", "connection_rate", FRACTIONS),
    ("GTransA", "same_kind_share", FRACTIONS),
]


def train_and_predict(name, model_kwargs, **loop_kwargs):
    # From TransA's default initial values, every hinge of the first epoch is active, whatever its margin.
    spread = {"entity_initializer": "normal", "relation_initializer": "normal_norm", "max_margin": 4}
    defaults = {"TransA": spread, "GTransA": spread | GROUPS}.get(name, {})
    options = {"embedding_dim": 6, "random_seed": 0, **defaults, **model_kwargs}
    model = model_resolver.make(name, triples_factory=FACTORY, **options)
    loop_kwargs = {"optimizer_kwargs": {"lr": 0.1}, "num_negatives": 8, **loop_kwargs}
    loop = SharedNegativesTrainingLoop(model=model, triples_factory=FACTORY, **loop_kwargs)
    loop.train(FACTORY, batch_size=32, use_tqdm=False)
    return model.predict_hrt(FACTORY.mapped_triples)


@pytest.mark.parametrize(("name", "argument"), [(name, key) for name in MODEL_VALUES for key in MODEL_VALUES[name]])
@settings(derandomize=True, max_examples=2, deadline=None)
@given(data=strategies.data())
def test_each_model_hyperparameter_changes_the_scores(name, argument, data):
    value = data.draw(MODEL_VALUES[name][argument])
    assert not torch.equal(train_and_predict(name, {argument: value}), train_and_predict(name, {}))


@pytest.mark.parametrize(("name", "option", "values"), LOOP_VALUES)
@settings(derandomize=True, max_examples=2, deadline=None)
@given(data=strategies.data())
def test_each_loop_option_changes_the_scores(name, option, values, data):
    loss = {"loss": "crossentropy"}
    assert not torch.equal(train_and_predict(name, loss, **{option: data.draw(values)}), train_and_predict(name, loss))


@pytest.mark.parametrize("name", [*MODELS, "GTransL", "CommonNeighbors"])
def test_every_flag_rejects_text(name):
    model_class = model_resolver.lookup(name)
    flags = [key for key, default in collect_parameter_defaults(model_class).items() if isinstance(default, bool)]
    assert "predict_with_sigmoid" in flags
    for flag in flags:
        with pytest.raises(InputError, match=f"{flag} must be true or false"):
            model_class(triples_factory=FACTORY, **{flag: "false"})


@pytest.mark.parametrize(
    ("name", "kwargs", "message"),
    [
        ("TransL", {"self_logits": 1}, "Unknown argument of TransL 'self_logits'. Did you mean 'self_logit'"),
        ("TransL", {"interaction_kwargs": {"p": 1}}, "Unknown argument of TransL"),
        ("TransL", {"self_logit": math.nan}, "self_logit must be a finite number, not nan"),
        ("TransL", {"dropout": "0.1"}, "dropout must be a finite number, at least 0 and below 1, not '0.1'"),
        ("TransL", {"embedding_dim": 0}, "embedding_dim must be an integer of at least 1"),
        ("TransL", {"regularizer_kwargs": {"weight": 1}}, "regularizer_kwargs has no effect"),
        ("TransL", {"entity_constrainer_kwargs": {"p": 1}}, "entity_constrainer_kwargs has no effect"),
        ("TransA", {"loss": CrossEntropyLoss(), "loss_kwargs": {"reduction": "sum"}}, "loss_kwargs has no effect"),
        ("TransA", {"loss": "crossentropy", "margin_refresh_steps": 2}, "margin_refresh_steps=2 has no effect"),
    ],
)
def test_invalid_arguments_are_rejected(name, kwargs, message):
    with pytest.raises(InputError, match=message):
        build_random_model(name, FACTORY, **kwargs)


def test_an_unused_margin_warns_in_pykeen_and_is_rejected_in_the_workflows(caplog):
    reject_ignored_arguments(build_random_model("TransA", FACTORY, mu=0.9))
    reject_ignored_arguments(build_random_model("TransA", FACTORY, loss="crossentropy"))
    assert "has no effect" not in caplog.text
    model = build_random_model("TransA", FACTORY, loss="crossentropy", mu=0.9)
    assert "mu=0.9 has no effect with CrossEntropyLoss" in caplog.text
    with pytest.raises(InputError, match=r"mu=0\.9 has no effect"):
        reject_ignored_arguments(model)
