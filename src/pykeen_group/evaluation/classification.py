"""Triple classification."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import torch
from pykeen.models import Model
from pykeen.triples import TriplesFactory
from torch import Tensor

from ..errors import InputError
from ..models.protocols import RerankingModel
from .contrast import Contrast
from .negatives import is_imbalanced, sample_negatives, select_unmatched_positives
from .ranking import validate_scores
from .thresholds import DecisionRule
from .triple_sets import create_empty_triples, sort_triples
from .vocabulary import Triples, Vocabulary, find_vocabulary, map_to_model_ids

_BATCH_SIZE = 2048


@dataclass(frozen=True, eq=False)
class ClassificationResults:
    """The metrics of triple classification. F1 is that of the positive class."""

    accuracy: float
    f1: float
    #: ``relation``, ``rows``, ``accuracy`` and ``f1``.
    by_relation: pd.DataFrame

    @classmethod
    def from_predictions(cls, relations: np.ndarray, labels: np.ndarray, predictions: np.ndarray) -> Self:
        """Compute the metrics from arrays of shape ``(n,)``. ``labels`` and ``predictions`` are boolean."""
        outcomes = pd.DataFrame({"rows": 1, "errors": labels != predictions, "true_positives": labels & predictions})
        counts = outcomes.groupby(relations).sum().rename_axis("relation")
        overall = _compute_metrics(counts.agg(["sum"])).iloc[0]
        return cls(float(overall["accuracy"]), float(overall["f1"]), _compute_metrics(counts).reset_index())


def _compute_metrics(counts: pd.DataFrame) -> pd.DataFrame:
    f1 = 2 * counts["true_positives"] / (2 * counts["true_positives"] + counts["errors"])
    return counts[["rows"]].assign(accuracy=(counts["rows"] - counts["errors"]) / counts["rows"], f1=f1.fillna(0))


class TripleClassifier:
    """Classify triples by any PyKEEN model's score, with a threshold for each relation.

    A labelled factory is mapped to the model's ids by label. A tensor holds the model's ids, shape ``(n, 3)``.

    :param rule: The result of an earlier :meth:`fit` with the same model.
    :param contrast: Replaces a triple's score by its log-probability among the candidates of its query. A
        reranker needs none: it gets a learned ``scorer``, whose log-odds share one threshold.
    """

    def __init__(self, model: Model, rule: DecisionRule | None = None, *, contrast: Contrast | None = None) -> None:
        self.model = model
        self.contrast = contrast
        self.scorer = model.create_triple_scorer() if isinstance(model, RerankingModel) else None
        if self.scorer and contrast:
            raise InputError("A reranker's scores are normalised already, so contrast has no effect. Remove it.")
        self.vocabulary: Vocabulary | None = find_vocabulary(model, contrast.training if contrast else None)
        self._rule = rule

    @property
    def rule(self) -> DecisionRule:
        """The thresholds and the calibration."""
        if self._rule is None:
            raise InputError("The classifier has no thresholds yet. Call fit with validation triples first.")
        return self._rule

    @rule.setter
    def rule(self, rule: DecisionRule) -> None:
        self._rule = rule

    def fit(
        self,
        positives: Triples,
        negatives: Triples | None = None,
        *,
        known: Triples | Sequence[Triples] | None = None,
        random_seed: int = 0,
    ) -> Self:
        """Choose the thresholds and calibrate the probabilities, on triples that the model was not trained on.

        :param negatives: By default, one is sampled for each positive. If there are few, or none for some relation,
            and ``known`` is given, sampled ones are added.
        :param known: The other positive triples, the training factory first, which negative sampling must avoid.
        """
        self.vocabulary = self.vocabulary or find_vocabulary(self.model, *_list_sources(known), positives)
        triples, labels = self._build_examples(positives, negatives, known, random_seed, balance_each_relation=True)
        relations = triples[:, 1].numpy()
        if self.scorer is None:
            scores = self.score(triples)
        else:
            scores = self.scorer.fit(triples, torch.from_numpy(labels), random_seed).double().numpy()
            relations = np.zeros_like(relations)
        self._rule = DecisionRule.fit(scores, relations, labels, self.model.num_real_relations)
        return self

    def evaluate(
        self,
        positives: Triples,
        negatives: Triples | None = None,
        *,
        known: Triples | Sequence[Triples] | None = None,
        random_seed: int = 1,
    ) -> ClassificationResults:
        """Compute accuracy and F1 over every row.

        The arguments are as for :meth:`fit`, but sampled negatives are added only if there are few given ones overall.
        """
        triples, labels = self._build_examples(positives, negatives, known, random_seed, balance_each_relation=False)
        relations = triples[:, 1].numpy()
        if isinstance(positives, TriplesFactory):
            relation_to_id = (self.vocabulary or positives).relation_to_id
            relations = pd.Series(relations).map({index: label for label, index in relation_to_id.items()}).to_numpy()
        predictions = self.classify(triples)["prediction"].to_numpy()
        return ClassificationResults.from_predictions(relations, labels, predictions)

    def classify(self, triples: Triples) -> pd.DataFrame:
        """Return the ``score``, the ``probability`` and the boolean ``prediction`` of each triple, in order."""
        rule = self.rule
        ids = self._map_triples(triples)
        scores = self.score(ids)
        relations = ids[:, 1].numpy()
        return pd.DataFrame(
            {
                "score": scores,
                "probability": rule.compute_probabilities(scores, relations),
                "prediction": rule.predict(scores, relations),
            }
        )

    def score(self, triples: Triples) -> np.ndarray:
        """Return the scores that are compared with the thresholds, shape ``(n,)``."""
        if self.scorer is not None:
            return self.scorer.score_triples(self._map_triples(triples)).double().numpy()
        if self.contrast is None:
            return score_triples(self.model, self._map_triples(triples))
        return self.contrast.score(self.model, self._map_triples(triples)).double().numpy()

    def _map_triples(self, triples: Triples) -> Tensor:
        return map_to_model_ids(triples, self.model, self.vocabulary)

    def _build_examples(
        self,
        positives: Triples,
        negatives: Triples | None,
        known: Triples | Sequence[Triples] | None,
        random_seed: int,
        *,
        balance_each_relation: bool,
    ) -> tuple[Tensor, np.ndarray]:
        """Return the positives followed by the negatives, shape ``(n, 3)``, and their labels, shape ``(n,)``."""
        if negatives is None and known is None:
            raise InputError("Give negatives, or the training triples as known, so that no positive is sampled.")
        positives = sort_triples(self._map_triples(positives))
        negatives = create_empty_triples() if negatives is None else sort_triples(self._map_triples(negatives))
        if not len(positives):
            raise InputError("There are no positive triples. Give at least one.")
        if known is not None and (balance_each_relation or is_imbalanced(positives, negatives)):
            all_positives = torch.cat([positives, *map(self._map_triples, _list_sources(known))])
            unmatched = select_unmatched_positives(positives, negatives, random_seed)
            sampled = sample_negatives(unmatched, all_positives, self.model.num_entities, random_seed)
            negatives = torch.cat([negatives, sampled])
        if not len(negatives):
            raise InputError("There are no negative triples, given or to be sampled. Give at least one.")
        triples = torch.cat([positives, negatives])
        return triples, np.arange(len(triples)) < len(positives)


@torch.inference_mode()
def score_triples(model: Model, triples: Tensor) -> np.ndarray:
    """Score triples of shape ``(n, 3)`` in evaluation mode and in bounded memory."""
    if not len(triples):
        return np.empty(0)
    scores = torch.cat([model.predict_hrt(batch)[:, 0].cpu() for batch in triples.split(_BATCH_SIZE)])
    validate_scores(model, scores)
    return scores.double().numpy()


def _list_sources(known: Triples | Sequence[Triples] | None) -> Sequence[Triples]:
    if known is None:
        return []
    return known if isinstance(known, Sequence) else [known]
