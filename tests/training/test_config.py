import copy

from pykeen.losses import MarginRankingLoss

from pykeen_group.training.config import merge_configs, pin_batch_size


def test_arguments_are_merged_one_by_one_and_no_input_changes():
    configs = [{"model_kwargs": {"a": 1, "b": 2}}, {"model_kwargs": {"b": 3, "loss": "softplus"}, "epochs": 4}]
    originals = copy.deepcopy(configs)
    expected = {"model_kwargs": {"a": 1, "b": 3}, "loss": "softplus", "training_kwargs": {"num_epochs": 4}}
    assert merge_configs(*configs) == expected
    assert configs == originals


def test_only_a_replaced_component_loses_its_arguments():
    config = {"loss": "MarginRanking", "loss_kwargs": {"margin": 2}}
    assert merge_configs(config, {"loss": MarginRankingLoss})["loss_kwargs"] == {"margin": 2}
    assert merge_configs(config, {"loss": "softplus"}) == {"loss": "softplus"}


def test_a_schedule_follows_the_number_of_epochs():
    config = {"epochs": 8, "lr_scheduler": "polynomial", "lr_scheduler_kwargs": {"total_iters": 8}}
    assert merge_configs(config, {"epochs": 20})["lr_scheduler_kwargs"] == {"total_iters": 20}
    assert config["lr_scheduler_kwargs"] == {"total_iters": 8}


def test_a_batch_size_is_pinned_only_under_the_loop_that_would_replace_it():
    assert pin_batch_size({"training_loop": "sharednegatives"})["training_loop_kwargs"] == {"choose_batch_size": False}
    assert pin_batch_size({"training_loop": "slcwa"}) == {"training_loop": "slcwa"}
