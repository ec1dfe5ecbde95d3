"""Save the result of a pipeline or a workflow, and load it as a :class:`TrainedModel`."""

import os

from pykeen.typing import DeviceHint

from ...evaluation.classification import TripleClassifier
from ...persistence.saved_model import GIVEN_TRIPLE_NAMES, SavedModel, read_model, write_model
from .trained_model import Result, TrainedModel


def save(
    result: Result,
    folder: str | os.PathLike[str],
    *,
    classifier: TripleClassifier | None = None,
    overwrite: bool = False,
) -> None:
    """Write a model as safetensors and JSON. If the write fails, the directory's previous model is intact.

    :param result: A ``PipelineResult``, or the result of one of this package's workflows.
    :param folder: A new or empty directory, or that of a saved model.
    :param classifier: A fitted classifier of the model, to save with it.
    :param overwrite: Whether to replace a saved model of another type: a forecast by a completion model or the
        reverse, or a real forecast by one of simulated data.
    """
    trained = TrainedModel.of(result, classifier=classifier)
    given_triples = {name: getattr(trained, name) for name in GIVEN_TRIPLE_NAMES}
    saved = SavedModel(trained.model, trained.triples_factory, trained.extras, trained.classifier, given_triples)
    write_model(saved, folder, overwrite=overwrite)


def load(folder: str | os.PathLike[str], *, device: DeviceHint = "cpu") -> TrainedModel:
    """Read what :func:`save` wrote. Nothing in the directory is unpickled or executed.

    :param device: Where to compute, wherever the model was trained. ``None`` is a GPU, if there is one.
    :raises FileNotFoundError: If a file is missing.
    :raises ValueError: If a file is damaged, or has a newer format version.
    """
    saved = read_model(folder, device=device)
    return TrainedModel(
        saved.model, saved.triples_factory, saved.classifier, extras=saved.extras, **saved.given_triples
    )
