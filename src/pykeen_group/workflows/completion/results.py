"""Build the result tables of :class:`TrainedModel`."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from ...evaluation.classification import TripleClassifier
from ...evaluation.triple_sets import is_among
from .implied_triples import ImpliedTriples
from .labelled_triples import TrainedLabels


def classify_rows(
    classifier: TripleClassifier,
    labels: TrainedLabels,
    rows: pd.DataFrame,
    training_negatives: Tensor,
    implied: ImpliedTriples,
) -> pd.DataFrame:
    """Classify labelled ``rows``, and correct each prediction that contradicts the training split.

    Held-out triples are deliberately not looked up, so that classifying the test split measures the model.

    :param training_negatives: shape ``(n, 3)``.
    :param implied: The triples whose probability is at least the confidence of a rule.
    """
    ids = labels.find_ids(rows)
    known_ids = ids.dropna()
    triples = torch.tensor(known_ids.to_numpy(dtype=np.int64))
    results = classifier.classify(triples).set_axis(known_ids.index)
    confidences = implied.find_confidences(triples).numpy()
    results["probability"] = results["probability"].clip(lower=confidences)
    results["prediction"] |= confidences > 0.5

    is_positive = is_among(triples, labels.factory.mapped_triples.cpu()).numpy()
    is_negative = (labels.coverage.is_impossible(triples) | is_among(triples, training_negatives)).numpy()
    predictions = is_positive | (results["prediction"] & ~is_negative)
    probabilities = results["probability"].mask(predictions != results["prediction"], predictions.astype(float))
    results = results.assign(probability=probabilities, prediction=predictions)
    if len(known_ids) == len(rows):
        return results
    unknown_roles = ids.drop(index=known_ids.index).isna().idxmax(axis="columns")
    return results.astype({"prediction": "boolean"}).reindex(rows.index).assign(error="unknown " + unknown_roles)


def join_results(rows: pd.DataFrame, results: pd.DataFrame) -> pd.DataFrame:
    """Append ``results`` to the user's ``rows``. A header that both have gets the suffix ``_given`` in ``rows``."""
    for header in results.columns.intersection(rows.columns):
        renamed = f"{header}_given"
        while renamed in rows:
            renamed += "_given"
        rows = rows.rename(columns={header: renamed})
    if "label" in rows and rows["label"].isin(["1", "+1", "0", "-1"]).all():
        rows = rows.astype({"label": int})
    return rows.join(results).reset_index(drop=True)
