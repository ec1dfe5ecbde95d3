"""Compare a config's model with TransA on links between groups, over several seeds."""

import itertools
import math
import os
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, cast

import torch
from pykeen.datasets import dataset_resolver
from pykeen.evaluation import evaluator_resolver
from tqdm.auto import tqdm

from ...datasets import GroupDataset
from ...datasets.orientation import orient_links
from ...datasets.vis import VISCollaboration, find_vis_file
from ...errors import InputError
from ...evaluation.group import GroupEvaluator
from ...labels import validate_labels
from ...models.arguments import collect_parameter_defaults, validate_count, validate_number
from ...models.registry import get_model_class
from ...training.components import build_component, get_component_class
from ...training.config import Config
from ...training.garbage_collection import freeze_garbage_collector
from ...training.trainer import train_model
from ..completion.trained_model import TrainedModel
from ..forecasting.bootstrap import RunRanks, summarize_ranks

_BASELINE = "TransA"
#: Whether an undirected link is stored as two triples, or as one.
_DIRECTIONS = ("both", "one")


def validate_comparison_config(config_file: Mapping[str, Any]) -> None:
    """Reject an entry that a comparison ignores, and a metric that its report cannot print, before any training."""
    for key in ("contrast", "reranker", "evaluation_kwargs"):
        if key in config_file or config_file["pipeline"].get(key):
            raise InputError(f"{key} has no effect on a comparison. Remove one of the two.")
    for key in ("results", "further_results", "published_results"):
        for name, value in config_file.get(key, {}).items():
            validate_number(f"{name} in {key}", value, -math.inf)


def load_group_dataset(pipeline: Mapping[str, Any], data: str | os.PathLike[str] | None) -> GroupDataset:
    """Return the dataset that the ``pipeline`` of a config names, from the directory ``data`` if that is given."""
    dataset_class = get_component_class(dataset_resolver, "dataset", pipeline["dataset"])
    if not issubclass(dataset_class, GroupDataset):
        raise InputError(f"A comparison needs groups, and {dataset_class.__name__} has none. Use VISCollaboration.")
    if data is not None and not issubclass(dataset_class, VISCollaboration):
        raise InputError(f"{dataset_class.__name__} reads no data directory. Omit it.")
    arguments = {} if data is None else {"path": find_vis_file(data)}
    return cast("GroupDataset", build_component(dataset_resolver, pipeline, "dataset", **arguments))


def run_comparison(
    config: Config, options: Mapping[str, Any], dataset: GroupDataset, device: torch.device, progress: bool
) -> TrainedModel:
    """Train the model of ``config`` and TransA with each seed and in each direction, and rank the test links.

    :param options: The ``comparison`` object of a config: ``num_seeds`` and ``directions``.
    :return: The first run of the config's model. The ``comparison`` of its report has the rows of
        :func:`summarize_ranks` for each ``direction``, set of ``links`` and ``ranking``.
    """
    num_seeds, directions = _parse_options(options)
    configs = _build_model_configs(config)
    evaluator = build_component(evaluator_resolver, config, "evaluator")
    if not isinstance(evaluator, GroupEvaluator):
        raise InputError("A comparison ranks the links between groups. Set the config's evaluator to 'group'.")
    datasets = {direction: dataset if direction == "both" else orient_links(dataset) for direction in directions}
    first_seed = config.get("random_seed", 0)
    runs = list(itertools.product(datasets, configs, range(first_seed, first_seed + num_seeds)))

    report: dict[str, Any] = {"comparison": [], "all_entities": evaluator.all_entities}
    ranks: dict[tuple[str, ...], dict[str, list[RunRanks]]] = defaultdict(lambda: defaultdict(list))
    with freeze_garbage_collector():
        for direction, name, seed in tqdm(runs, desc="Comparing", unit="run", leave=False, disable=not progress):
            splits = datasets[direction]
            seeded_config = configs[name] | {"random_seed": seed}
            model = train_model(seeded_config, splits.training, validation=splits.validation, device=device).model
            if (direction, name, seed) == runs[0]:
                trained = TrainedModel(model, splits.training, extras={"report": report})
            for protocol, by_side in evaluator.rank(model, splits.testing.mapped_triples, use_tqdm=False).items():
                ranks[direction, *protocol][name].append(by_side)

    for (direction, links, ranking), runs_by_model in ranks.items():
        table = summarize_ranks(runs_by_model).assign(direction=direction, links=links, ranking=ranking)
        report["comparison"] += table.to_dict("records")
    return trained


def _parse_options(options: Mapping[str, Any]) -> tuple[int, list[str]]:
    """Return the validated ``num_seeds`` and ``directions``."""
    validate_labels("comparison key", options, ("num_seeds", "directions"))
    num_seeds = options.get("num_seeds", 10)
    validate_count("num_seeds", num_seeds)
    directions = options.get("directions", ["both"])
    if not (isinstance(directions, list) and directions and all(item in _DIRECTIONS for item in directions)):
        raise InputError(f"directions must be a list of 'both', 'one' or the two, not {directions!r}.")
    return num_seeds, directions


def _build_model_configs(config: Config) -> dict[str, Config]:
    """Return ``config`` and that of the baseline, by model name. The baseline gets the arguments that it accepts."""
    name = get_model_class(config["model"]).__name__
    if name == _BASELINE:
        raise InputError(f"{_BASELINE} is the baseline of a comparison. Name another model, such as GTransA.")
    accepted = collect_parameter_defaults(get_model_class(_BASELINE))
    model_kwargs = {key: value for key, value in config.get("model_kwargs", {}).items() if key in accepted}
    return {name: config, _BASELINE: config | {"model": _BASELINE, "model_kwargs": model_kwargs}}
