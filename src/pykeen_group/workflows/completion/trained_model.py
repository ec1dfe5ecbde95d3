"""A trained model with a label-based interface."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol

import pandas as pd
import torch
from pykeen.models import Model
from pykeen.pipeline import PipelineResult
from pykeen.triples import CoreTriplesFactory, TriplesFactory
from pykeen.typing import LABEL_HEAD, LABEL_TAIL, Target
from torch import Tensor
lazy from matplotlib.figure import Figure

from ...errors import InputError
from ...evaluation.classification import TripleClassifier, score_triples
from ...evaluation.ranking_calibration import RankingCalibration
from ...evaluation.triple_sets import create_empty_triples
from ...evaluation.vocabulary import align_factory, ensure_labels, find_vocabulary, map_to_model_ids
from ...models.adapters import get_base_model
from ...persistence.saved_model import GIVEN_TRIPLE_NAMES
from .embeddings import tabulate_embeddings, write_embeddings
from .explanations import tabulate_explanation, tabulate_rules
from .implied_triples import ImpliedTriples
from .labelled_triples import Label, LabelledTriples, TrainedLabels, read_triple_table
from .queries import Query
from .query_tables import CandidateLabels, read_candidates, read_queries
from .ranking import CandidateRanker
from .relation_weights import plot_weights
from .results import classify_rows, join_results

#: The key in ``extras`` of the fields of a :class:`RankingCalibration`.
CALIBRATION_KEY = "ranking_calibration"
#: The key in ``extras`` of the rules that give :class:`ImpliedTriples`.
UNVALIDATED_RULES_KEY = "unvalidated_rules"


class WorkflowResult(Protocol):
    """The result of a workflow. If it has a dictionary of ``extras``, that is saved too."""

    @property
    def model(self) -> Model: ...  # noqa: D102

    @property
    def triples_factory(self) -> TriplesFactory: ...  # noqa: D102


type Result = PipelineResult | WorkflowResult


@dataclass(frozen=True, eq=False)
class TrainedModel:
    """A model with the graph that it was trained on, as :func:`load` and :func:`train` return it.

    An entity or a relation without a training triple is unknown to every method.
    """

    model: Model
    #: The training triples. A factory with other ids than the model's is mapped by label.
    triples_factory: TriplesFactory
    classifier: TripleClassifier | None = None
    #: shape ``(n, 3)``. The positive validation and test triples. They count as known, and change no score.
    held_out: Tensor = field(default_factory=create_empty_triples, repr=False)
    #: A workflow's own data, in the types of JSON.
    extras: dict[str, Any] = field(default_factory=dict, repr=False)
    #: shape ``(n, 3)``. The given negatives of the training split, which are neither ranked nor accepted.
    training_negatives: Tensor = field(default_factory=create_empty_triples, repr=False)
    #: shape ``(n, 3)``. The given negatives of the other splits, which are not ranked.
    held_out_negatives: Tensor = field(default_factory=create_empty_triples, repr=False)

    def __post_init__(self) -> None:
        model = self.model
        factory = self.triples_factory
        if (model.num_entities, model.num_relations) != (factory.num_entities, factory.num_relations):
            raise InputError("The model was not built on this triples factory. Give the one that it was trained on.")
        vocabulary = find_vocabulary(model, factory)
        if (aligned := align_factory(factory, model)) is not factory:
            object.__setattr__(self, "triples_factory", aligned)
            for name in GIVEN_TRIPLE_NAMES:
                given = factory.clone_and_exchange_triples(getattr(self, name))
                object.__setattr__(self, name, map_to_model_ids(given, model, vocabulary))
        if self.classifier is not None:
            if self.classifier.model is not model:
                raise InputError("The classifier belongs to another model. Fit one for this model.")
            self.classifier.vocabulary = vocabulary

    @classmethod
    def of(cls, result: Result, *, classifier: TripleClassifier | None = None) -> TrainedModel:
        """Wrap a ``PipelineResult`` or a workflow's result. A graph without labels gets its ids as labels."""
        result = getattr(result, "trained_model", result)
        if isinstance(result, TrainedModel):
            base = get_base_model(result.model)
            if classifier is not None and classifier.model is base and base is not result.model:
                # The report and the calibration in extras describe the reranker, which is dropped here.
                return replace(result, model=base, classifier=classifier, extras={})
            return replace(result, classifier=classifier or result.classifier)
        factory = result.training if isinstance(result, PipelineResult) else getattr(result, "triples_factory", None)
        if not isinstance(factory, CoreTriplesFactory):
            raise InputError(f"A {type(result).__name__} has no triples factory. Give TrainedModel(model, factory).")
        return cls(result.model, ensure_labels(factory), classifier, extras=getattr(result, "extras", {}))

    @cached_property
    def labels(self) -> TrainedLabels:
        """The entities and relations that have a training triple."""
        return TrainedLabels.from_factory(self.triples_factory)

    @cached_property
    def _implied(self) -> ImpliedTriples:
        rules = self.extras.get(UNVALIDATED_RULES_KEY, [])
        return ImpliedTriples.from_rules(rules, self.triples_factory.mapped_triples.cpu())

    @cached_property
    def _ranker(self) -> CandidateRanker:
        negatives = torch.cat([self.training_negatives, self.held_out_negatives])
        calibration = RankingCalibration(**fields) if (fields := self.extras.get(CALIBRATION_KEY)) else None
        return CandidateRanker(self.model, self.labels, self.held_out, negatives, self._implied, calibration)

    @torch.inference_mode()
    def predict(
        self,
        *,
        head: Label | None = None,
        relation: Label | None = None,
        tail: Label | None = None,
        queries: LabelledTriples | None = None,
        candidates: CandidateLabels | None = None,
        top: int | None = 10,
        include_known: bool = False,
        links: LabelledTriples | None = None,
    ) -> pd.DataFrame:
        """Rank the tails of a head, the heads of a tail, or with neither, the new triples of a relation.

        A given negative is never listed, nor is a self-loop of a relation that has none in training. Ties are ordered
        by label.

        :param queries: Instead of one query, a table or a list of many: triples that lack the head or the tail.
        :param candidates: The only entities to list, as labels or as a file. For a whole relation, the only tails.
        :param top: The number of rows for each query; ``None`` lists all.
        :param include_known: Whether to list the given positive triples too, marked in a column ``known``.
        :param links: A few triples that link each new query entity to known ones.
        :return: ``head``, ``relation``, ``tail``, ``rank`` and ``score``; and for a model from :func:`train`, the
            ``probability`` that a candidate is a missing target, given that its query has one.
        """
        if top is not None and top < 1:
            raise InputError(f"top must be at least 1, not {top}.")
        if include_known not in (False, True):
            raise InputError(f"include_known must be True or False, not {include_known!r}.")
        entity = tail if head is None else head
        if queries is not None and entity is None and relation is None:
            parsed = read_queries(queries, self.labels, links)
        elif queries is not None or relation is None:
            raise InputError("Give either queries, or a relation with an optional head or tail.")
        elif head is not None and tail is not None:
            raise InputError("Give either a head, to rank its tails, or a tail, to rank its heads.")
        elif entity is not None:
            parsed = [
                Query.from_labels(self.labels, entity, relation, LABEL_HEAD if head is None else LABEL_TAIL, links)
            ]
        elif top is None or include_known or links is not None:
            raise InputError("include_known, links and top=None need either a head or a tail. Give one.")
        else:
            is_allowed = read_candidates(candidates, self.labels)
            return self._ranker.rank_relation(self.labels.get_id("relation", relation), top, is_allowed)
        return self.rank_queries(parsed, candidates, top, bool(include_known)).reset_index(drop=True)

    @torch.inference_mode()
    def rank_queries(
        self, queries: Sequence[Query], candidates: CandidateLabels | None, top: int | None, include_known: bool
    ) -> pd.DataFrame:
        """As :meth:`predict` for parsed ``queries``. The result's index is that of each row's query."""
        is_allowed = read_candidates(candidates, self.labels)
        return self._ranker.rank_queries(queries, top, is_allowed, include_known=include_known)

    def score(self, triples: LabelledTriples, columns: Mapping[str, str] | None = None) -> pd.DataFrame:
        """Return every row in order, with the model's ``score``. An unknown label is an error.

        :param triples: A file or a DataFrame of triples, or a list of (head, relation, tail).
        :param columns: The table's own header for any of head, relation, tail and label.
        """
        table = read_triple_table(triples, columns)
        scores = score_triples(self.model, self.labels.map_table(table))
        rows = table.rows.reset_index(drop=True)
        return join_results(rows, pd.DataFrame({"score": scores}))

    def classify(self, triples: LabelledTriples, columns: Mapping[str, str] | None = None) -> pd.DataFrame:
        """As :meth:`score`, but with the classifier's score, a ``probability`` and a boolean ``prediction``.

        A prediction never contradicts the training split, and never accepts a self-loop of a relation that has none
        there. A row with an unknown label gets missing values, and its cause in an additional column ``error``.
        """
        if self.classifier is None:
            raise InputError("This model has no thresholds. Make one with train, or save it with a TripleClassifier.")
        rows = read_triple_table(triples, columns).rows.reset_index(drop=True)
        results = classify_rows(self.classifier, self.labels, rows, self.training_negatives, self._implied)
        return join_results(rows, results)

    @torch.inference_mode()
    def explain(
        self,
        head: Label,
        relation: Label,
        tail: Label,
        *,
        target: Target = LABEL_TAIL,
        links: LabelledTriples | None = None,
    ) -> pd.DataFrame:
        """List the neighbours behind one of TransL's scores by descending effect, each with its best rule.

        :param target: The predicted side. With inverse triples, a head is predicted from the tail's neighbours.
        :param links: As for :meth:`predict`.
        :return: ``neighbour``; its ``relation`` and ``direction`` (outgoing, incoming, or self for the entity itself);
            its ``weight`` in the local connection; and its ``effect``, by which TransL's score would fall without it.
            A reranked model adds the columns of :meth:`explain_rules`, for the best rule that starts with the edge.
        """
        return tabulate_explanation(self.model, *self._parse_triple(head, relation, tail, target, links))

    def explain_rules(
        self,
        head: Label,
        relation: Label,
        tail: Label,
        *,
        target: Target = LABEL_TAIL,
        links: LabelledTriples | None = None,
    ) -> pd.DataFrame:
        """List the reranker's rules that predict a triple, by descending confidence. Arguments as for :meth:`explain`.

        :return: The ``rule``; the ``path`` that it matched; and its record, ``support`` right among its ``cases``.
        """
        return tabulate_rules(self.model, *self._parse_triple(head, relation, tail, target, links))

    def _parse_triple(
        self, head: Label, relation: Label, tail: Label, target: Target, links: LabelledTriples | None
    ) -> tuple[Query, int]:
        entity, target_entity = (tail, head) if target == LABEL_HEAD else (head, tail)
        query = Query.from_labels(self.labels, entity, relation, target, links)
        return query, self.labels.get_id("entity", target_entity)

    def plot_relation_weights(self, relations: Label | list[Label] | None = None, *, top: int | None = None) -> Figure:
        """Plot TransL's weight of a neighbour, by the neighbour's relation and the query's relation.

        :param relations: The relations to show.
        :param top: Instead, the number of the most frequent relations to show; by default 12.
        """
        return plot_weights(get_base_model(self.model), self.labels, relations, top)

    def embeddings(self, kind: str = "entity") -> pd.DataFrame:
        """Return the label of each ``entity`` or ``relation``, and its vector in the columns ``x0``, ``x1``, ..."""
        return tabulate_embeddings(get_base_model(self.model), self.labels, kind)

    def export_embeddings(self, path: str | os.PathLike[str], kind: str = "entity") -> None:
        """Write :meth:`embeddings` to a ``.parquet`` or ``.tsv`` file."""
        write_embeddings(self.embeddings(kind), path)
