"""The default search space."""

from pykeen.models import RotatE, TuckER

from pykeen_group.workflows.tuning.defaults import add_defaults

OPTIONS = {"has_groups": False, "seed": 0, "use_current_defaults": True}


def test_a_default_value_is_kept_unless_it_is_searched():
    assert add_defaults(TuckER, {}, **OPTIONS)["model_kwargs"] == {"random_seed": 0, "dropout_1": 0}
    assert add_defaults(RotatE, {}, **OPTIONS)["training_loop_kwargs"] == {"temperature": 0.2}
    ranges = {"training_loop_kwargs_ranges": {"temperature": {"type": float, "low": 0.1, "high": 1}}}
    assert not add_defaults(RotatE, ranges, **OPTIONS)["training_loop_kwargs"]
