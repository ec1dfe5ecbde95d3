"""PyKEEN's features work unchanged with each model."""

import json

import optuna
import pytest
import torch
from click.testing import CliRunner
from pykeen.cli import main
from pykeen.hpo import hpo_pipeline
from pykeen.models import ERModel, model_resolver
from pykeen.predict import predict_all, predict_target, predict_triples
from torch.testing import assert_close

from pykeen_group import GroupEvaluator
from support.examples import DEVICES, MODELS, TINY, build_tiny_dataset, train
from support.programs import run_forked

LOOPS = ["slcwa", "lcwa", "sharednegatives"]
SAMPLERS = ["basic", "bernoulli", "pseudotyped"]
PIPELINE_OPTIONS = [
    *({"training_loop": loop} for loop in LOOPS),
    {"training_loop": "symmetriclcwa"},
    {"training_loop": "lcwa", "training_loop_kwargs": {"target": "head"}},
    {"training_loop": "lcwa", "training_loop_kwargs": {"target": "relation"}},
    *(
        {"negative_sampler": sampler, "negative_sampler_kwargs": {"filtered": filtered, "num_negs_per_pos": 3}}
        for sampler in SAMPLERS
        for filtered in (False, True)
    ),
    *({"loss": loss} for loss in ("softplus", "crossentropy")),
    {"loss": "nssa", "loss_kwargs": {"margin": 1}},  # its default, 9, is beyond the reach of these scores
    {"loss": "crossentropy", "training_loop": "lcwa"},
    *({"regularizer": "lp", "regularizer_kwargs": {"weight": 0.01}, "training_loop": loop} for loop in LOOPS),
    *({"model_kwargs": {"sparse": True}, "optimizer": "sparseadam", "training_loop": loop} for loop in LOOPS),
]


@pytest.fixture(params=MODELS)
def name(request):
    return request.param


with_gtransl = pytest.mark.parametrize("name", [*MODELS, "GTransL"])


def assert_same_weights(one, other, **tolerance):
    assert_close(one.model.state_dict(), other.model.state_dict(), **(tolerance or {"atol": 0, "rtol": 0}))


def test_is_an_ermodel_with_the_usual_tables(name):
    training = build_tiny_dataset(inverse=True).training
    model = model_resolver.make(name, triples_factory=training, embedding_dim=8)
    assert isinstance(model, ERModel)
    assert model.entity_representations[0](None).shape == (training.num_entities, 8)
    assert model.relation_representations[0](None).shape == (training.num_relations, 8)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("options", PIPELINE_OPTIONS, ids=json.dumps)
def test_training_fits_the_triples(name, options, device):
    inverse = (
        MODELS.index(name) + PIPELINE_OPTIONS.index(options)
    ) % 2 == 1  # each model and each set of options gets both values
    training = build_tiny_dataset(inverse).training
    data = {"dataset": None, "training": training, "testing": training, "optimizer_kwargs": {"lr": 0.05}}
    result = train(name, inverse, epochs=8, device=device, evaluator="indexed", **data, **options)
    assert result.get_metric("adjusted_arithmetic_mean_rank") < 0.9  # chance is 1


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("inverse", [False, True])
@pytest.mark.parametrize("loop", [*LOOPS, "symmetriclcwa"])
def test_every_loop_gives_the_gtransl_that_fit_gives(loop, inverse, device):
    decay = {"lr": 0.1, "weight_decay": 0.1}
    result = train("GTransL", inverse, training_loop=loop, optimizer_kwargs=decay, evaluator="group", device=device)
    fitted = model_resolver.make(
        "GTransL", triples_factory=build_tiny_dataset().training, num_steps=30, random_seed=0
    ).fit()
    expected = GroupEvaluator(dataset=build_tiny_dataset()).evaluate(
        fitted, build_tiny_dataset().testing.mapped_triples
    )
    assert result.model.network.output.any()
    assert_close(result.model.cpu().network.state_dict(), fitted.network.state_dict(), atol=1e-3, rtol=1e-3)
    assert result.get_metric("mrr") == pytest.approx(expected.get_metric("mrr"))


def test_a_seed_fixes_gtransl():
    first, second, other = (train("GTransL", random_seed=seed) for seed in (1, 1, 2))
    assert_same_weights(first, second)
    assert not torch.equal(first.model.network.output, other.model.network.output)


def test_pykeen_train_takes_the_options_of_gtransl(tmp_path):
    command = "train gtransl --dataset SimulatedCollaboration --evaluator group -n 1 --hidden-dim 5 --without themes"
    CliRunner().invoke(main, [*command.split(), "--output-directory", str(tmp_path)], catch_exceptions=False)
    model = torch.load(tmp_path / "trained_model.pkl", weights_only=False)
    assert (bool(model.is_fitted), model.network.hidden_dim, model.without) == (True, 5, ["themes"])


@pytest.fixture
def double_precision():
    torch.set_default_dtype(torch.float64)
    yield
    torch.set_default_dtype(torch.float32)


@pytest.mark.usefixtures("double_precision")  # in float32, TransA's close initial vectors amplify rounding to 1e-4
@pytest.mark.parametrize("loop", LOOPS)
def test_sub_batches_and_slices_change_nothing(name, loop):
    splitting = {"sub_batch_size": 50, **({"slice_size": 20} if loop == "lcwa" else {})}
    options = {
        "training_loop": loop,
        "training_loop_kwargs": {"automatic_memory_optimization": False},
        "optimizer": "sgd",
        "loss": "crossentropy",
        "model_kwargs": {"dropout": 0} if name == "TransL" else {},
    }
    assert_same_weights(train(name, **options), train(name, training_kwargs=splitting, **options), atol=1e-9, rtol=0)


@pytest.mark.parametrize("loop", LOOPS)
def test_a_seed_fixes_the_result(name, loop):
    first, second, other = (train(name, training_loop=loop, random_seed=seed) for seed in (1, 1, 2))
    assert_same_weights(first, second)
    assert first.losses != other.losses


@with_gtransl
@pytest.mark.parametrize("loop", LOOPS)
def test_a_resumed_run_equals_an_uninterrupted_one(name, loop, tmp_path):
    checkpoints = {"checkpoint_name": "run.pt", "checkpoint_directory": tmp_path, "checkpoint_frequency": 0}
    train(name, epochs=2, training_loop=loop, training_kwargs=checkpoints)
    resumed = train(name, epochs=4, training_loop=loop, training_kwargs=checkpoints)
    assert_same_weights(resumed, train(name, epochs=4, training_loop=loop))


@with_gtransl
@pytest.mark.parametrize(("loop", "evaluator"), [("slcwa", "rankbased"), ("sharednegatives", "indexed")])
def test_early_stopping(name, loop, evaluator):
    stopping = {"frequency": 1, "patience": 1, "relative_delta": 0.5}
    result = train(name, epochs=50, training_loop=loop, evaluator=evaluator, stopper="early", stopper_kwargs=stopping)
    assert result.stopper.stopped
    assert len(result.losses) < 50


@with_gtransl
@pytest.mark.parametrize("inverse", [False, True])
def test_evaluators_and_predictions(name, inverse):
    result, dataset = train(name, inverse, epochs=10, evaluator="classification"), build_tiny_dataset(inverse)
    assert 0 < result.metric_results.to_dict()["both"]["average_precision_score"] <= 1
    head, relation, tail = dataset.training.triples[0]
    options = {"model": result.model, "triples_factory": dataset.training}
    score = predict_triples(triples=[(head, relation, tail)], **options).scores.item()
    tails = predict_target(head=head, relation=relation, **options).df
    assert tails.set_index("tail_label").score[tail] == pytest.approx(score, abs=1e-4)
    heads = predict_target(relation=relation, tail=tail, **options).df
    assert len(heads) == dataset.num_entities
    if not inverse:  # PyKEEN's own predict_all fails on inverse triples
        assert heads.set_index("head_label").score[head] == pytest.approx(score, abs=1e-4)
        best = predict_all(model=result.model, k=5, batch_size=64)
        assert_close(best.scores, result.model.predict_hrt(best.result)[:, 0], atol=2e-3, rtol=0)


@with_gtransl
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_scores_on_a_gpu_equal_those_on_the_cpu(name):
    model, triples = train(name).model, build_tiny_dataset().training.mapped_triples
    expected = [model.predict(triples, side) for side in ("head", "tail")]
    model.to("cuda")
    rtol = 1e-5 if name == "GTransL" else 0  # its rates can exceed 10^5
    assert_close([model.predict(triples, side).cpu() for side in ("head", "tail")], expected, atol=2e-3, rtol=rtol)


@with_gtransl
def test_graph_data_moves_with_the_model(name):
    model = train(name).model.to("meta")
    tensors = [value for module in model.modules() for value in vars(module).values() if torch.is_tensor(value)]
    assert {tensor.device.type for tensor in [*tensors, *model.buffers()]} == {"meta"}


class PruneSecondTrial(optuna.pruners.BasePruner):
    def prune(self, study, trial):
        return trial.number == 1


REPLAY_BEST_TRIALS = """
import json, sys, torch
from pykeen.pipeline import pipeline_from_path
for name, (seed, number) in json.loads(sys.argv[1]).items():
    config = f"{name}/best_pipeline/pipeline_config.json"
    replay = pipeline_from_path(config, random_seed=seed, use_testing_data=False)
    model = torch.load(f"{name}/{number}/trained_model.pkl", weights_only=False)
    for side in ("head", "tail"):
        assert torch.equal(*(m.predict(replay.training.mapped_triples, side) for m in (model, replay.model))), name
    print(replay.get_metric("mrr"))
"""


def test_a_search_prunes_and_its_best_trial_replays_and_loads_in_a_fresh_process(tmp_path):
    best_trials = {}
    for name in [*MODELS, "GTransL"]:
        result = hpo_pipeline(
            dataset="SimulatedCollaboration",
            dataset_kwargs=TINY,
            model=name,
            epochs=2,
            n_trials=3,
            pruner=PruneSecondTrial,
            stopper="early",
            stopper_kwargs={"frequency": 2},
            save_model_directory=str(tmp_path / name),
        )
        assert [trial.state.name for trial in result.study.trials] == ["COMPLETE", "PRUNED", "COMPLETE"]
        result.save_to_directory(tmp_path / name)
        best_trials[name] = result.study.best_trial
    arguments = {name: (trial.user_attrs["random_seed"], trial.number) for name, trial in best_trials.items()}
    output = run_forked(REPLAY_BEST_TRIALS, json.dumps(arguments), directory=tmp_path).stdout
    assert list(map(float, output.split())) == pytest.approx([trial.value for trial in best_trials.values()])
