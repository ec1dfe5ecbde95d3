"""Evaluate a model on the held-out splits of its dataset, and fit its classifier."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd
import torch
from pykeen.datasets import Dataset
from pykeen.models import Model
from torch import Tensor

from ...evaluation import Contrast, IndexedEvaluator, TripleClassifier
from ...evaluation.coverage import TrainingCoverage
from ...evaluation.negatives import is_imbalanced, sample_negatives
from ...evaluation.ranking_calibration import RankingCalibration
from ...evaluation.validation_scores import iter_scored_queries
from ...evaluation.vocabulary import ensure_labels
from ...models.protocols import RerankingModel
from .evaluation_data import EvaluationData
from .held_out import SplitRows, get_splits, is_published
from .implied_triples import find_unvalidated_rules
from .trained_model import CALIBRATION_KEY, UNVALIDATED_RULES_KEY, TrainedModel

#: Early stopping ranks at most this many validation triples, which keeps it cheaper than an epoch.
_MAX_VALIDATION_TRIPLES = 4096
_RANK_METRICS = {"mrr": "mrr", "hits_at_1": "hits@1", "hits_at_3": "hits@3", "hits_at_10": "hits@10"}


def build_validator(model: Model, data: Dataset, seed: int) -> Callable[[], float]:
    """Return the function that computes the validation MRR. For a reranker, it is cross-fitted."""
    splits = EvaluationData(data)
    triples = splits.select_validation_rows().rows.positives
    order = torch.randperm(len(triples), generator=torch.Generator().manual_seed(seed))
    sample = triples[order[:_MAX_VALIDATION_TRIPLES]]
    if isinstance(model, RerankingModel):
        return partial(_compute_cross_fitted_mrr, model, splits, sample)
    known = splits.collect_positives(splits.training, splits.validation)
    return lambda: splits.rank_triples(model, sample, known, metrics="mrr", add_defaults=False).get_metric("mrr")


def _compute_cross_fitted_mrr(model: Model, splits: EvaluationData, sample: Tensor) -> float:
    """Rank without the evaluator, which would give the triples of one query the same scores, whatever their folds."""
    blocks = iter_scored_queries(model, splits.coverage, splits.training.positives, splits.validation.positives, sample)
    return torch.cat([block.compute_ranks(splits.candidates) for block in blocks]).reciprocal().mean().item()


def build_trained_model(
    model: Model, data: Dataset, *, seed: int, report: Mapping[str, Any], contrast: Contrast | None = None
) -> TrainedModel:
    """Fit the classifier on the validation split, and add the row counts and any test metrics to ``report``."""
    splits = EvaluationData(data)
    validation = splits.select_validation_rows()
    testing = splits.select_test_rows()
    # A benchmark's protocol fits the thresholds on every validation row.
    examples = splits.validation if splits.is_published and len(splits.validation.negatives) else validation.rows
    if isinstance(model, RerankingModel):
        report = {**report, "reranked_validation_mrr": build_validator(model, data, seed)()}
        if not splits.is_published:
            examples = splits.select_fitting_rows()
    known = splits.collect_positives(splits.training, splits.validation)
    classifier = TripleClassifier(model, contrast=contrast).fit(*examples, known=known, random_seed=seed)

    all_rows = {"training": splits.training, "validation": splits.validation, "testing": splits.testing}
    report = {
        **report,
        "triples": {name: len(rows.positives) for name, rows in all_rows.items()},
        "rows": {name: rows.row_count for name, rows in all_rows.items()},
        "leaked": {"validation": validation.leaked_count, "testing": testing.leaked_count},
        "unscorable": {"validation": validation.unscorable_count, "testing": testing.unscorable_count},
    }
    if len(testing.rows.positives):
        report |= _compute_test_metrics(classifier, splits, testing.rows, seed)
    report |= _compute_published_metrics(classifier, splits, testing.rows)
    return assemble_trained_model(classifier, data, report, fit_ranking_calibration(model, data, seed))


def fit_ranking_calibration(model: Model, data: Dataset, seed: int) -> dict[str, float]:
    """Return the fields of the :class:`RankingCalibration` of ``model`` on the validation split."""
    splits = EvaluationData(data)
    positives = splits.select_fitting_rows().positives
    return RankingCalibration.fit(model, splits.coverage, splits.training.positives, positives, seed)._asdict()


def build_final_model(model: Model, data: Dataset, reference: TrainedModel, *, seed: int) -> TrainedModel:
    """Give a model that was trained on every triple the classifier and the report of an earlier run.

    No held-out triple is left to fit thresholds on. Each of ``reference``'s is therefore shifted by the median change
    in the score of its relation's sampled negatives, which neither model was trained on.

    :param data: The dataset of ``model``, with empty validation and test splits.
    :param reference: What :func:`build_trained_model` returned for a regular split of the same triples.
    """
    previous = reference.classifier
    if previous is None or reference.triples_factory.entity_to_id != ensure_labels(data.training).entity_to_id:
        raise ValueError("reference must have a classifier, and the same entities as data.")
    contrast = previous.contrast and Contrast(data.training, previous.contrast.temperature, previous.contrast.sides)
    known = data.training.mapped_triples
    negatives = sample_negatives(reference.held_out, known, model.num_entities, seed)
    negatives = negatives[TrainingCoverage(reference.triples_factory).is_trained(negatives)]
    classifier = TripleClassifier(model, contrast=contrast)
    if classifier.scorer and previous.scorer:
        classifier.scorer.set_weights(previous.scorer.get_weights())
    changes = pd.Series(classifier.score(negatives) - previous.score(negatives))
    shifts = changes.groupby(negatives[:, 1].numpy()).median().reindex(range(model.num_real_relations))
    thresholds = previous.rule.thresholds + shifts.fillna(changes.median()).fillna(0).to_numpy()
    classifier.rule = replace(previous.rule, thresholds=thresholds)
    report = reference.extras["report"] | {"final_training_triples": len(known)}
    return assemble_trained_model(classifier, data, report, reference.extras[CALIBRATION_KEY])


def assemble_trained_model(
    classifier: TripleClassifier, data: Dataset, report: dict[str, Any], calibration: dict[str, float]
) -> TrainedModel:
    """Return the classifier's model with every triple that ``data`` gives, and with ``report``."""
    training, validation, testing = get_splits(data)
    rules = [] if is_published(data) else find_unvalidated_rules(training.positives, torch.cat(validation))
    return TrainedModel(
        classifier.model,
        ensure_labels(data.training),
        classifier,
        held_out=torch.cat([validation.positives, testing.positives]),
        extras={"report": report, CALIBRATION_KEY: calibration, UNVALIDATED_RULES_KEY: rules},
        training_negatives=training.negatives,
        held_out_negatives=torch.cat([validation.negatives, testing.negatives]),
    )


def _compute_test_metrics(
    classifier: TripleClassifier, splits: EvaluationData, rows: SplitRows, seed: int
) -> dict[str, Any]:
    known = splits.collect_positives(splits.training, splits.validation, splits.testing)
    ranking = splits.rank_triples(classifier.model, rows.positives, known)
    classification = classifier.evaluate(*rows, known=known, random_seed=seed + 1)
    negative_sources = {"given": len(rows.negatives) > 0, "sampled": is_imbalanced(*rows)}
    return {
        **{name: ranking.get_metric(metric) for name, metric in _RANK_METRICS.items()},
        "negatives": " and ".join(name for name, is_used in negative_sources.items() if is_used),
        "accuracy": classification.accuracy,
        "f1": classification.f1,
    }


def _compute_published_metrics(
    classifier: TripleClassifier, splits: EvaluationData, counted: SplitRows
) -> dict[str, Any]:
    """Return the metrics of the published protocol, if it counts test rows that are not in ``counted``."""
    rows = splits.select_distinct_rows(splits.testing, splits.training, splits.validation)
    if rows.row_count == counted.row_count or not len(rows.positives):
        return {}
    known = [split.positives for split in (splits.training, splits.validation, splits.testing)]
    ranking = IndexedEvaluator().evaluate(
        classifier.model, rows.positives, additional_filter_triples=known, use_tqdm=False
    )
    metrics = {"mrr": ranking.get_metric("mrr")}
    if len(rows.negatives) and not is_imbalanced(*rows):
        metrics["accuracy"] = classifier.evaluate(*rows).accuracy
    return {"published_protocol": metrics}
