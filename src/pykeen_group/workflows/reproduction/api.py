"""Run a shipped experiment, and report its metrics beside the expected and the published ones."""

import logging
import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from pykeen.typing import DeviceHint

from ...datasets import GroupDataset
from ...datasets.benchmarks import load_benchmark
from ...datasets.triples import TripleDataset
from ...devices import choose_device
from ...errors import InputError
from ...evaluation import IndexedEvaluator, TripleClassifier
from ...experiments import read_config
from ...labels import validate_labels
from ...models.arguments import validate_flags
from ...models.protocols import RerankingModel
from ...persistence.directory import prepare_output_directory
from ...training.config import CONFIG_KEYS, Config, merge_configs, validate_config
from ...training.trainer import train_model
from ..completion.config import build_contrast, validate_savable_config
from ..completion.evaluation import assemble_trained_model, fit_ranking_calibration
from ..completion.reranking import fit_reranker, validate_reranker_config
from ..completion.saving import save
from ..completion.trained_model import TrainedModel
from .comparison import load_group_dataset, run_comparison, validate_comparison_config

logger = logging.getLogger(__name__)

#: The filtered metrics in Table 1 of the TransL paper.
_FILTERED_METRICS = ("mrr", "hits@1", "hits@3", "hits@10")
_DATASET_KEYS = ("dataset", "dataset_kwargs")


def reproduce(
    name: str | Path,
    data: str | os.PathLike[str] | None = None,
    folder: str | os.PathLike[str] | None = None,
    *,
    overwrite: bool = False,
    device: DeviceHint = None,
    progress: bool = True,
) -> TrainedModel:
    """Train and test as a config says, and fit thresholds on the validation triples.

    The result's ``extras["report"]`` holds the ``measured``, ``expected`` and ``published`` metrics, by names such as
    ``tail.mrr``, ``both.raw_mrr``, ``both.hits@10`` and ``accuracy``. A config with a ``comparison`` trains many
    models: the result is the first, without thresholds, and its report has the metrics of all in ``comparison``.

    :param name: A shipped config, such as ``transl-fb15k237``, or a ``.json`` file like one.
    :param data: The directory of the dataset's files, or its parent. By default they are downloaded.
    :param folder: The directory to save the model in.
    :param overwrite: Whether ``folder`` may hold a saved model of another type, such as a forecast.
    :param device: By default, a GPU if there is one.
    :param progress: Whether to show a progress bar.
    """
    start_time = time.perf_counter()
    config = read_config(name)
    validate_reranker_config(config)
    if not isinstance(config["pipeline"].get("dataset"), str):
        raise InputError("The config names no dataset. For your own triples, run `train --config`.")
    training_config = _extract_training_config(config["pipeline"])
    if is_comparison := "comparison" in config:
        validate_comparison_config(config)
    device = choose_device(device)
    dataset = load_group_dataset(config["pipeline"], data) if is_comparison else load_dataset(config, data)
    if folder is not None:
        validate_savable_config(training_config, dataset.training)
        prepare_output_directory(folder, overwrite=overwrite)

    if isinstance(dataset, GroupDataset):
        trained = run_comparison(training_config, config["comparison"], dataset, device, progress)
    else:
        trained = _run_completion(config, training_config, dataset, device, progress)
    trained.extras["report"] |= {
        "title": config.get("metadata", {}).get("title", Path(name).stem),
        "expected": config.get("results", {}) | config.get("further_results", {}),
        "published": config.get("published_results", {}),
        "seconds": time.perf_counter() - start_time,
    }
    if folder is not None:
        save(trained, folder, overwrite=overwrite)
    return trained


def _extract_training_config(pipeline: Mapping[str, Any]) -> Config:
    """Return the validated ``pipeline`` of a config, without the entries of its dataset."""
    config = merge_configs(pipeline)
    validate_labels("config key", config, (*CONFIG_KEYS, *_DATASET_KEYS))
    training_config = {key: value for key, value in config.items() if key not in _DATASET_KEYS}
    validate_config(training_config)
    return training_config


def _run_completion(
    config: Mapping[str, Any], training_config: Config, dataset: TripleDataset, device: torch.device, progress: bool
) -> TrainedModel:
    """Train one model, fit its thresholds, and report its test metrics."""
    for key in ("evaluator_kwargs", "evaluation_kwargs"):
        if training_config.get(key):
            logger.warning("The test metrics follow the published protocol, so %s does not change them.", key)
    contrast = build_contrast(dataset.training, config.get("contrast"))
    run = train_model(
        training_config, dataset.training, validation=dataset.validation, device=device, progress=progress
    )
    seed = run.config["random_seed"]
    model = fit_reranker(run.model, dataset, config["reranker"], seed) if "reranker" in config else run.model
    classifier = TripleClassifier(model, contrast=contrast)
    classifier.fit(dataset.validation, dataset.validation_negatives, known=dataset.training)
    report = {
        "measured": _compute_test_metrics(classifier, dataset),
        "parameters": model.num_parameters,
        "is_reranked": "reranker" in config,
    }
    return assemble_trained_model(classifier, dataset, report, fit_ranking_calibration(model, dataset, seed))


def load_dataset(config: Mapping[str, Any], data: str | os.PathLike[str] | None) -> TripleDataset:
    """Return the dataset that ``config`` names, with every test row."""
    pipeline = config["pipeline"]
    arguments = pipeline.get("dataset_kwargs") or {}
    validate_labels("dataset argument", arguments, ["create_inverse_triples"])
    validate_flags(**arguments)
    return load_benchmark(pipeline["dataset"], data, **arguments)


def _compute_test_metrics(classifier: TripleClassifier, dataset: TripleDataset) -> dict[str, float]:
    """Return the TransL paper's Table 2 for a dataset with negative triples, and its Table 1 for any other."""
    # The config's evaluator could rank one side, raw, or among fewer candidates, unlike the published protocol.
    triples = dataset.testing.mapped_triples
    known = [dataset.training.mapped_triples, dataset.validation.mapped_triples]
    filtered = IndexedEvaluator().evaluate(classifier.model, triples, additional_filter_triples=known, use_tqdm=False)
    if dataset.testing_negatives is not None:
        results = classifier.evaluate(dataset.testing, dataset.testing_negatives)
        return {"accuracy": results.accuracy, "f1": results.f1, "both.mrr": filtered.get_metric("both.mrr")}
    raw = None
    if not isinstance(classifier.model, RerankingModel):  # it does not rescore training targets, which raw ranks count
        raw = IndexedEvaluator(filtered=False).evaluate(classifier.model, triples, use_tqdm=False)
    metrics = {}
    for side in ("tail", "both"):
        if raw is not None:
            metrics[f"{side}.raw_mrr"] = raw.get_metric(f"{side}.mrr")
        metrics |= {f"{side}.{metric}": filtered.get_metric(f"{side}.{metric}") for metric in _FILTERED_METRICS}
    return metrics
