"""Rebuild the search of a study that an earlier release created, with other defaults or another split.

A study's trials are comparable only under the setup that it was created with, so such a study keeps that setup.
"""

from collections.abc import Mapping
from typing import Any

from pykeen.datasets.base import EagerDataset
from pykeen.models import Model
from pykeen.triples.splitting import split

from ...datasets import TripleDataset
from ...datasets.triples import DEFAULT_HELD_OUT_FRACTION
from ...evaluation.triple_sets import sort_triples
from ...models.adapters import get_legacy_arguments
from ...models.group_ranker import GroupRanker
from ...training.config import merge_configs
from .data import StudyData
from .search import Search


def build_version_2_search(search: Search, options: Mapping[str, Any]) -> Search:
    """Return the search that the caller's ``options`` described when PyKEEN's models had no default configs."""
    return Search(
        search.data, search.model_class, options, seed=search.seed, device=search.device, use_current_defaults=False
    )


def build_version_1_search(search: Search, options: Mapping[str, Any]) -> Search:
    """Return the search that the arguments of ``search`` described in format 1.

    There, every model had the cross-entropy loss at the loop's own temperature, a table was split without regard to
    reverse triples, and every validation row counted.

    :param options: The keywords that the caller gave.
    """
    data = search.data
    dataset = data.dataset if data.table is None else _split_table(data)
    version_1_data = data._replace(dataset=dataset, counts_every_row=True)
    defaults: dict[str, Any] = {"model_kwargs": get_legacy_arguments(search.model_class)}
    if not issubclass(search.model_class, GroupRanker):
        defaults["loss"] = "crossentropy"
    options = merge_configs(defaults, options)
    version_1 = Search(
        version_1_data,
        search.model_class,
        options,
        seed=search.seed,
        device=search.device,
        version=1,
        use_current_defaults=False,
    )
    version_1.options["training_loop_kwargs"] = options.get("training_loop_kwargs")
    return version_1


def remove_ignored_entries(model_class: type[Model], setup: Mapping[str, Any]) -> dict[str, Any]:
    """Return ``setup`` without the entries that had no effect in format 1, and that ``tune`` now rejects."""
    ignored_prefixes = (
        ("loss", "optimizer", "lr_scheduler", "training_kwargs") if issubclass(model_class, GroupRanker) else ()
    )
    result = {}
    for key, value in setup.items():
        if key.endswith("_ranges"):
            value = {
                name: bounds for name, bounds in value.items() if name not in setup.get(key.removesuffix("_ranges"), {})
            }
        elif key == "model_kwargs":  # format 1 implies the legacy arguments
            value = {**get_legacy_arguments(model_class), **value}
        if value and not key.startswith(ignored_prefixes):
            result[key] = value
    return result


def _split_table(data: StudyData) -> EagerDataset:
    assert data.table is not None
    fraction = data.dataset_kwargs.get("held_out", DEFAULT_HELD_OUT_FRACTION)
    arguments: dict[str, Any] = {**data.dataset_kwargs, "held_out": 0}
    factory = TripleDataset(data.table, **arguments).training
    ratios = [1 - 2 * fraction, fraction, fraction]
    training, *held_out = split(factory.mapped_triples, ratios=ratios, random_state=data.dataset_kwargs["random_seed"])
    validation, testing = (factory.clone_and_exchange_triples(rows, create_inverse_triples=False) for rows in held_out)
    return EagerDataset(factory.clone_and_exchange_triples(sort_triples(training)), testing, validation)
