"""Build and fit the models that ``forecast`` and ``compare`` rank groups with."""

from collections.abc import Callable
from functools import partial
from typing import Any

from pykeen.models import Model, model_resolver
from pykeen.typing import DeviceHint

from ...datasets import GroupDataset, GroupTriplesFactory
from ...errors import InputError
from ...evaluation import GroupEvaluator
from ...models.arguments import collect_parameter_defaults
from ...models.group_ranker import GroupRanker
from ...models.registry import get_registered_models
from ...models.transh import UnitTransH
from ...training.config import Config, get_default_config, merge_configs
from ...training.early_stopping import EarlyStopping
from ...training.trainer import build_model, train_model

#: A registered model's name, or a class: a PyKEEN model, or one that implements ``GroupRanker``.
type RankerHint = str | type

#: The rankers whose scores do not depend on the seed.
HEURISTICS = ("CommonNeighbors", "ResourceAllocation", "RecentPopularity")
#: The rankers that ``compare`` runs by default.
BUILT_IN_RANKERS = (*HEURISTICS, "TransE", "TransH", "TransA", "GTransA", "GTransL")

#: Every embedding model gets the same budget.
_BUDGET: Config = {
    "training_loop_kwargs": {"num_negatives": 128, "same_kind_share": 1},
    "training_kwargs": {"num_epochs": 15},
}
_MAX_EPOCHS_WITHOUT_IMPROVEMENT = 4
_FIXED_MARGIN: Config = {"loss": "marginranking", "loss_kwargs": {"margin": 0.5}, "optimizer_kwargs": {"lr": 0.003}}
_ADAPTIVE_MARGIN: Config = {"optimizer_kwargs": {"lr": 0.02}}
#: Each embedding model trains with its paper's loss. docs/results.md says how the values were chosen.
_CONFIGS = {"TransE": _FIXED_MARGIN, "TransH": _FIXED_MARGIN, "TransA": _ADAPTIVE_MARGIN, "GTransA": _ADAPTIVE_MARGIN}


def get_ranker_name(ranker: RankerHint) -> str:
    """Return the name under which ``ranker`` is reported. A name is matched in any letter case."""
    if not isinstance(ranker, str):
        return ranker.__name__
    names = {model_resolver.normalize(name): name for name in _get_ranker_classes()}
    if model_resolver.normalize(ranker) not in names:
        raise InputError(f"Unknown model {ranker!r}. Choose from {', '.join(names.values())}.")
    return names[model_resolver.normalize(ranker)]


def fit_ranker(
    ranker: RankerHint,
    data: GroupDataset | GroupTriplesFactory,
    *,
    seed: int,
    device: DeviceHint = None,
    progress: bool = True,
    config: Config | None = None,
    **context: Any,
) -> Any:
    """Return a fitted ranker. Given a dataset, an embedding model keeps the epoch that is best on its validation links.

    :param config: Overrides the ranker's training config.
    :param context: Facts about the task, such as ``horizon``. A ranker gets those that its constructor names.
    """
    name = get_ranker_name(ranker)
    ranker_class = _get_ranker_classes()[name] if isinstance(ranker, str) else ranker
    training = data.training if isinstance(data, GroupDataset) else data
    arguments = {key: value for key, value in context.items() if key in collect_parameter_defaults(ranker_class)}
    if not issubclass(ranker_class, Model):
        if not issubclass(ranker_class, GroupRanker):
            raise InputError(f"{name} is no ranker. Give a PyKEEN model, or a class with fit and score_groups.")
        fitted = ranker_class(**arguments | {"triples_factory": training, "random_seed": seed})
        fitted.fit()
        return fitted

    config = merge_configs({"model": ranker_class, "model_kwargs": arguments, "random_seed": seed}, config or {})
    if issubclass(ranker_class, GroupRanker):
        model: Any = build_model(config, training, device)
        model.fit()
        return model.eval()
    early_stopping = None
    if isinstance(data, GroupDataset) and data.validation.num_triples:
        early_stopping = EarlyStopping(
            partial(_build_validator, data), data.validation, _MAX_EPOCHS_WITHOUT_IMPROVEMENT
        )
    config = merge_configs(get_default_config(ranker_class), _BUDGET, _CONFIGS.get(name, {}), config)
    return train_model(config, training, early_stopping=early_stopping, device=device, progress=progress).model


def _get_ranker_classes() -> dict[str, type[Model]]:
    return {
        "TransH" if model_class is UnitTransH else name: model_class
        for name, model_class in get_registered_models().items()
    }


def _build_validator(dataset: GroupDataset, model: Model) -> Callable[[], float]:
    """Return a function for minus the mean rank of the new validation links, or of all if none is new."""
    evaluator = GroupEvaluator(dataset=dataset, metrics="mr", add_defaults=False)

    def compute_metric() -> float:
        results = evaluator.evaluate(model, dataset.validation.mapped_triples, use_tqdm=False)
        return -results.get_metric("new.mr" if "new" in results.to_dict() else "all.mr")

    return compute_metric
