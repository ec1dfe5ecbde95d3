"""A link prediction query: an entity and a relation, whose head or tail is the target."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import torch
from pykeen.models import Model
from pykeen.typing import LABEL_HEAD, LABEL_TAIL, Target
from torch import Tensor

from ...errors import InputError
from ...graph.triples import add_inverse_triples, split_triples
from ...io.table import Table
from ...io.triples import parse_labels
from ...models.protocols import NEW_ENTITY, ExplainableModel, QueryExplanation, RerankingModel
from .labelled_triples import Label, LabelledTriples, TrainedLabels, read_triple_table


def build_unsupported_error(feature: str, model: Model, hint: str = "Use TransL.") -> InputError:
    """Return the error for a ``model`` that lacks the protocol that ``feature`` needs."""
    return InputError(f"{feature} needs a model that weights neighbours, unlike {type(model).__name__}. {hint}")


def partition_links(links: LabelledTriples, entities: Sequence[str]) -> dict[str, Table]:
    """Return the rows of ``links`` for each of the ``entities`` that has any."""
    table = read_triple_table(links)
    ends = table.rows[["head", "tail"]]
    if not (is_used := ends.isin(entities).any(axis="columns")).all():
        raise table.build_error(
            is_used.idxmin(), f"a link must have {' or '.join(map(repr, entities))} at one end. Remove it."
        )
    masks = {entity: ends.eq(entity).any(axis="columns") for entity in entities}
    return {entity: replace(table, rows=table.rows[mask]) for entity, mask in masks.items() if mask.any()}


@dataclass(frozen=True, eq=False)
class Query:
    """A query in the ids of a training factory."""

    labels: TrainedLabels
    entity_label: str
    #: :data:`NEW_ENTITY` if there are ``links``.
    entity: int
    relation: int
    target: Target
    #: shape ``(n, 3)``. The triples of a new entity.
    links: Tensor | None = None

    @classmethod
    def from_labels(
        cls,
        labels: TrainedLabels,
        entity: Label,
        relation: Label,
        target: Target,
        links: LabelledTriples | Table | None,
    ) -> Self:
        """Look up the labels. With ``links``, the entity must be one without training triples."""
        if target not in (LABEL_HEAD, LABEL_TAIL):
            raise InputError(f"target must be 'head' or 'tail', not {target!r}.")
        relation_id = labels.get_id("relation", relation)
        label = labels.normalize_label(entity)
        if links is None:
            return cls(labels, label, labels.get_id("entity", label), relation_id, target)
        if label in labels.entity_to_id:
            raise InputError(f"The model knows {label!r} already. Omit the links, or give the entity a new label.")
        table = read_triple_table(links)
        is_valid = (table.rows[["head", "tail"]].eq(label).sum(axis="columns") == 1) & parse_labels(table)
        if not is_valid.all():
            raise table.build_error(
                is_valid.idxmin(), f"a link must be a positive triple with {label!r} at one end. Remove it."
            )
        extended_labels = replace(labels, entity_to_id={**labels.entity_to_id, label: NEW_ENTITY})
        return cls(labels, label, NEW_ENTITY, relation_id, target, extended_labels.map_table(table))

    @property
    def directed_relation(self) -> int:
        """``2r`` if the target is the tail, and ``2r + 1`` if it is the head."""
        return 2 * self.relation + (self.target == LABEL_HEAD)

    @property
    def scored_relation(self) -> int:
        """The model's id of the relation from the query entity to the target."""
        return self.directed_relation if self.labels.factory.create_inverse_triples else self.relation

    def build_triple(self, target_entity: int) -> tuple[int, int, int]:
        """Return the ids of the head, the relation and the tail, with ``target_entity`` as the target."""
        if self.target == LABEL_HEAD:
            return target_entity, self.relation, self.entity
        return self.entity, self.relation, target_entity

    def find_targets(self, *triple_sets: Tensor) -> Tensor:
        """Return the targets, shape ``(m,)``, that this query has among sets of triples of shape ``(n, 3)``."""
        # An entity without training triples is new, but has an id in the held-out triples.
        entity_ids = torch.tensor([self.entity, self.labels.factory.entity_to_id.get(self.entity_label, self.entity)])
        entities, relations, targets = split_triples(torch.cat([triples.cpu() for triples in triple_sets]), self.target)
        return targets[torch.isin(entities, entity_ids) & (relations == self.relation)]

    def explain(self, model: Model) -> QueryExplanation:
        """Return the neighbours that ``model`` scores this query from."""
        if not isinstance(model, ExplainableModel):
            feature = "An explanation" if self.links is None else "A new entity"
            raise build_unsupported_error(feature, model, "Train with the reranker, or use TransL.")
        if self.links is None:
            return model.explain_query(self.entity, self.scored_relation)
        factory = self.labels.factory
        if self.target == LABEL_HEAD and not factory.create_inverse_triples:
            raise InputError("The heads of a new entity need a model with inverse triples. Rank tails, or train again.")
        return model.explain_query(NEW_ENTITY, self.scored_relation, add_inverse_triples(factory, self.links))

    def score_new_entity(self, model: Model) -> Tensor:
        """Score every entity as the target of a new entity, shape ``(num_entities,)``, without dropout."""
        if self.links is not None and isinstance(model, RerankingModel):
            return model.score_new_entity(self.directed_relation, self.links)
        return self.explain(model).score_tails()
