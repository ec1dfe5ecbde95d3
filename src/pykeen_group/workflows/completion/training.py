"""Train a model that ranks and classifies triples."""

import os
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, cast

from pykeen.datasets import dataset_resolver
from pykeen.typing import DeviceHint

from ...datasets.triples import DEFAULT_HELD_OUT_FRACTION, TripleDataset
from ...devices import choose_device
from ...errors import InputError
from ...experiments import read_config
from ...models.arguments import validate_flags
from ...models.protocols import RerankingModel
from ...persistence.directory import CHECKPOINT, prepare_output_directory
from ...training.components import build_component
from ...training.config import Config, get_num_epochs, merge_configs
from ...training.early_stopping import EarlyStopping, get_best_epoch
from ...training.trainer import TrainingRun, train_model
from .config import build_contrast, build_training_config, get_dataset_kwargs, validate_savable_config
from .evaluation import build_final_model, build_trained_model, build_validator
from .held_out import get_splits
from .labelled_triples import LabelledTriples, convert_to_source
from .reranking import fit_reranker, validate_reranker_config
from .saving import save
from .trained_model import TrainedModel

_MAX_EPOCHS_WITHOUT_IMPROVEMENT = 10


def train(
    data: LabelledTriples | TripleDataset,
    folder: str | os.PathLike[str] | None = None,
    *,
    columns: Mapping[str, str] | None = None,
    held_out: float | None = None,
    model: str | None = None,
    model_kwargs: Mapping[str, Any] | None = None,
    epochs: int | None = None,
    learning_rate: float | None = None,
    seed: int | None = None,
    config: str | os.PathLike[str] | None = None,
    rerank: bool = True,
    overwrite: bool = False,
    device: DeviceHint = None,
    progress: bool = True,
    **pipeline_kwargs: Any,
) -> TrainedModel:
    """Split triples, train until the validation MRR stops rising, fit a reranker and thresholds, and test.

    The metrics are in the result's ``extras["report"]``.

    :param data: A :class:`TripleDataset`, or a file, directory, DataFrame or list to build one from.
    :param folder: The directory to save the model in. It also holds a checkpoint, from which the same call resumes.
    :param held_out: The fraction for validation, and again for testing; by default 0.1. With 0, a run with that
        default chooses the number of epochs, and the final model is trained on every triple.
    :param model: TransL (the default), or any other model that can be saved, such as TransA, ComplEx or RotatE.
    :param epochs: The maximum number of epochs; by default 100.
    :param seed: The seed of the split and of the training; by default 0.
    :param config: A shipped config's name, or a JSON file as :func:`tune` writes. The other arguments override it.
    :param rerank: Whether to fit a :class:`Reranker` of the model on the validation split.
    :param overwrite: Whether ``folder`` may hold a saved model of another type, such as a forecast.
    :param device: By default, a GPU if there is one.
    :param progress: Whether to show a progress bar.
    :param pipeline_kwargs: The keywords of PyKEEN's ``pipeline()`` that shape training, such as ``loss``.
    """
    validate_flags(rerank=rerank)
    config_file = {} if config is None else read_config(config)
    validate_reranker_config(config_file)
    dataset_kwargs = dict(pipeline_kwargs.pop("dataset_kwargs", None) or {})
    dataset_kwargs |= {
        name: value for name, value in {"columns": columns, "held_out": held_out}.items() if value not in (None, {})
    }
    options = {
        "model": model,
        "model_kwargs": model_kwargs,
        "optimizer_kwargs": {} if learning_rate is None else {"lr": learning_rate},
        "epochs": epochs,
        "random_seed": seed,
    }
    training_config = build_training_config(config_file, options, pipeline_kwargs)
    run_training = partial(train_model, device=choose_device(device), progress=progress)
    split_data, all_data = _load_datasets(data, dataset_kwargs, get_dataset_kwargs(config_file), training_config)
    if folder is not None:
        validate_savable_config(training_config, next(filter(None, (split_data, all_data))).training)
    checkpoint_path = None if folder is None else prepare_output_directory(folder, overwrite=overwrite) / CHECKPOINT

    trained = None
    if split_data is not None:
        stages = {"reranker": config_file.get("reranker", {})} if rerank else {"contrast": config_file.get("contrast")}
        trained = _train_and_test(run_training, training_config, split_data, checkpoint_path, **stages)
    if all_data is not None:
        trained = _train_on_all_triples(run_training, training_config, all_data, trained)
    assert trained is not None
    if checkpoint_path is not None:
        save(trained, checkpoint_path.parent, overwrite=overwrite)
        checkpoint_path.unlink(missing_ok=True)
    return trained


def _load_datasets(
    data: LabelledTriples | TripleDataset, dataset_kwargs: dict[str, Any], defaults: dict[str, Any], config: Config
) -> tuple[TripleDataset | None, TripleDataset | None]:
    """Return the dataset with held-out splits, and the one with every triple in training. At most one is ``None``."""
    if isinstance(data, TripleDataset):
        if dataset_kwargs:
            raise InputError(f"A TripleDataset is split already. Pass {', '.join(dataset_kwargs)} to its constructor.")
        return (data, None) if data.validation.num_triples else (None, data)

    def build_dataset(**overrides: Any) -> TripleDataset:
        arguments = defaults | {"random_seed": config["random_seed"]} | dataset_kwargs | overrides
        dataset_config = {"dataset": TripleDataset, "dataset_kwargs": arguments}
        dataset = build_component(dataset_resolver, dataset_config, "dataset", data=convert_to_source(data))
        return cast(TripleDataset, dataset)

    if dataset_kwargs.get("held_out") != 0:
        return build_dataset(), None
    all_data = build_dataset()
    try:
        return build_dataset(held_out=DEFAULT_HELD_OUT_FRACTION), all_data
    except InputError:  # the input was readable above, so the graph is too small or too sparse to split
        return None, all_data


def _train_and_test(
    run_training: Callable[..., TrainingRun],
    config: Config,
    data: TripleDataset,
    checkpoint_path: Path | None,
    *,
    reranker: Mapping[str, Any] | None = None,
    contrast: Mapping[str, Any] | None = None,
) -> TrainedModel:
    """Train with early stopping. ``reranker`` and ``contrast`` hold the arguments of those optional stages."""
    seed = config["random_seed"]
    normalizer = build_contrast(data.training, contrast)
    early_stopping = EarlyStopping(
        partial(build_validator, data=data, seed=seed),
        data.validation,
        _MAX_EPOCHS_WITHOUT_IMPROVEMENT,
        checkpoint_path,
    )
    run = run_training(config, data.training, early_stopping=early_stopping)
    report = {
        "model": type(run.model).__name__,
        "epochs": len(run.validation_history),
        "best_epoch": get_best_epoch(run.validation_history),
        "validation_mrr": max(run.validation_history),
    }
    model = run.model if reranker is None else fit_reranker(run.model, data, reranker, seed)
    return build_trained_model(model, data, seed=seed, report=report, contrast=normalizer)


def _train_on_all_triples(
    run_training: Callable[..., TrainingRun], config: Config, data: TripleDataset, reference: TrainedModel | None
) -> TrainedModel:
    """Train for the best number of epochs of the ``reference`` run, or without one, for the maximum."""
    if reference is not None:
        config = merge_configs(config, {"epochs": reference.extras["report"]["best_epoch"]})
    model = run_training(config, data.training).model
    if reference is not None:
        if isinstance(reference.model, RerankingModel):
            model = reference.model.transfer_scorer(model, data.training)
        return build_final_model(model, data, reference, seed=config["random_seed"])
    report = {"model": type(model).__name__, "epochs": get_num_epochs(config)}
    negatives = get_splits(data)[0].negatives
    return TrainedModel(model, data.training, extras={"report": report}, training_negatives=negatives)
