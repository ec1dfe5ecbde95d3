"""Fit a reranker on a dataset's validation split."""

from collections.abc import Mapping
from typing import Any

import torch
from pykeen.datasets import Dataset
from pykeen.models import Model
from torch import Tensor

from ...errors import InputError
from ...evaluation.triple_sets import is_among
from ...labels import build_unknown_label_error
from ...models.arguments import validate_count
from ...models.reranker import Reranker
from .evaluation_data import EvaluationData
from .implied_triples import ImpliedTriples, find_unvalidated_rules

#: A relation is partly symmetric if at least this fraction of its training triples also occur reversed.
_MIN_SYMMETRY = 0.05


def validate_reranker_config(config_file: Mapping[str, Any]) -> None:
    """Reject an invalid ``reranker`` entry of a config file, before the base model is trained."""
    if "reranker" in config_file and "contrast" in config_file:
        raise InputError("The config's contrast has no effect with its reranker. Remove one of the two.")
    names = Reranker.__init__.__kwdefaults__ or {}
    for name, value in config_file.get("reranker", {}).items():
        if name not in names:
            raise build_unknown_label_error("argument of Reranker", name, names)
        validate_count(name, value)


def fit_reranker(model: Model, data: Dataset, options: Mapping[str, Any], seed: int) -> Reranker:
    """Return a :class:`Reranker` of ``model`` with the constructor's ``options``, fitted on the validation split."""
    splits = EvaluationData(data)
    positives = splits.select_fitting_rows().positives
    unlabelled = None if splits.is_published else _list_unlabelled_triples(splits.training.positives, positives)
    return Reranker(model, data.training, **options).fit(positives, unlabelled=unlabelled, random_seed=seed)


def _list_unlabelled_triples(training: Tensor, validation: Tensor) -> Tensor:
    """Return the likely equivalents of training triples that the split never holds out. All shapes are ``(n, 3)``.

    Their absence from ``validation`` does not show that they are false. They are the equivalents under redundant
    relations, and the reverses under a partly symmetric one.
    """
    equivalents = ImpliedTriples.from_rules(find_unvalidated_rules(training, validation), training).triples
    reverses = training.flip(1)
    relations = training[:, 1]
    symmetry = relations.bincount(is_among(reverses, training).float()) / relations.bincount()
    reverses = reverses[symmetry[relations] >= _MIN_SYMMETRY]
    return equivalents if is_among(validation, reverses).any() else torch.cat([equivalents, reverses])
