"""PyKEEN's own models through train, load and predict."""

import pytest
from pykeen.regularizers import NoRegularizer, Regularizer

from pykeen_group import InputError, load, train
from pykeen_group.training import SharedNegativesTrainingLoop
from pykeen_group.training.pykeen_configs import PYKEEN_CONFIGS
from support.people import PEOPLE

OPTIONS = {"epochs": 1, "device": "cpu", "progress": False}


@pytest.mark.parametrize("name", PYKEEN_CONFIGS)
def test_a_model_trains_with_its_defaults_and_predicts_after_loading(name, tmp_path):
    trained = train(PEOPLE, tmp_path, model=name, rerank=name == "ComplEx", **OPTIONS)
    assert trained.extras["report"]["model"] == name
    assert load(tmp_path).predict(tail="001", relation="knows").equals(trained.predict(tail="001", relation="knows"))
    assert len(trained.embeddings("entity")) == trained.model.num_entities


def test_an_option_that_cannot_be_saved_is_rejected_before_training(tmp_path, monkeypatch):
    monkeypatch.setattr(SharedNegativesTrainingLoop, "train", lambda *args, **kwargs: pytest.fail("It trained."))
    with pytest.raises(InputError, match="option that would be lost"):
        train(PEOPLE, tmp_path, model="SimplE", model_kwargs={"clamp_score": 1.0}, **OPTIONS)


def test_an_explanation_without_a_reranker_suggests_one():
    trained = train(PEOPLE, model="DistMult", rerank=False, **OPTIONS)
    with pytest.raises(InputError, match="Train with the reranker"):
        trained.explain("001", "knows", "002")


@pytest.mark.parametrize("options", [{"regularizer": None}, {"model_kwargs": {"regularizer": None}}])
@pytest.mark.parametrize("name", ["ComplEx", "RESCAL"])
def test_removing_the_regularizer_does_not_enable_pykeens(name, options):
    model = train(PEOPLE, model=name, rerank=False, **options, **OPTIONS).model
    assert {type(module) for module in model.modules() if isinstance(module, Regularizer)} == {NoRegularizer}


@pytest.mark.filterwarnings("ignore:Initializing zero-element")
@pytest.mark.parametrize("embedding_dim", [4, 17])
def test_a_dimension_too_narrow_for_conves_kernel_is_an_input_error(embedding_dim):
    with pytest.raises(InputError, match=f"kernel exceeds .* embedding_dim={embedding_dim}"):
        train(PEOPLE, model="ConvE", model_kwargs={"embedding_dim": embedding_dim}, **OPTIONS)
