"""Tabulate why a model scores a triple as it does: the neighbours that it weights, and the rules that fired."""

from collections.abc import Sequence

import pandas as pd
from pykeen.models import Model
from pykeen.typing import LABEL_HEAD, LABEL_TAIL

from ...errors import InputError
from ...models.adapters import get_base_model
from ...models.protocols import NEW_ENTITY, ExplainableModel, RerankingModel, RuleMatch
from .queries import Query

_EDGE_COLUMNS = ["neighbour", "relation", "direction"]
_RULE_COLUMNS = ["rule", "path", "support", "cases"]
#: The variables of a path rule's intermediate entities.
_VARIABLES = "ABCD"


def tabulate_explanation(model: Model, query: Query, target_entity: int) -> pd.DataFrame:
    """List the query entity's edges, each with its effect on the base model's score and its most confident rule."""
    query, target_entity = _orient_query(query, target_entity)
    neighbours = tabulate_neighbours(model, query, target_entity)
    if not isinstance(model, RerankingModel):
        return neighbours
    rules = _tabulate_matches(model, query, target_entity).dropna().drop_duplicates(_EDGE_COLUMNS)
    if neighbours is None:
        neighbours = rules[_EDGE_COLUMNS].assign(weight=float("nan"), effect=float("nan"))
    table = neighbours.merge(rules, how="outer").astype({"support": "Int64", "cases": "Int64"})
    return table.sort_values(["effect", "support"], ascending=False, kind="stable", ignore_index=True)


def tabulate_rules(model: Model, query: Query, target_entity: int) -> pd.DataFrame:
    """List the rules that predict ``target_entity``, by descending confidence."""
    if not isinstance(model, RerankingModel):
        raise InputError(f"This {type(model).__name__} has no rules. Train it again with reranking, the default.")
    return _tabulate_matches(model, query, target_entity)[_RULE_COLUMNS]


def tabulate_neighbours(model: Model, query: Query, target_entity: int) -> pd.DataFrame | None:
    """List the neighbours by their effect on the base model's score; or ``None``, if only rules can explain it."""
    base = get_base_model(model)
    query, target_entity = _orient_query(query, target_entity)
    has_neighbours = isinstance(base, ExplainableModel) and (base.use_inverse_triples or query.target == LABEL_TAIL)
    if base is not model and not has_neighbours:
        return None
    explanation = query.explain(base)
    relations = query.labels.tabulate_relations()
    relations.loc[model.num_relations] = ["", "self"]
    table = relations.loc[explanation.relations.tolist()]
    table.insert(0, "neighbour", [_get_entity_label(query, entity) for entity in explanation.entities.tolist()])
    table["weight"] = explanation.compute_weights().tolist()
    table["effect"] = explanation.compute_effects(target_entity).tolist()
    return table.sort_values("effect", ascending=False, kind="stable", ignore_index=True)


def _orient_query(query: Query, target_entity: int) -> tuple[Query, int]:
    """Return the query and the target that the base model scores: without inverse triples, those of the head."""
    if query.target == LABEL_TAIL or query.links is not None or query.labels.factory.create_inverse_triples:
        return query, target_entity
    label = _get_entity_label(query, target_entity)
    return Query(query.labels, label, target_entity, query.relation, LABEL_TAIL), query.entity


def _tabulate_matches(model: RerankingModel, query: Query, target_entity: int) -> pd.DataFrame:
    """Return a row for each rule, with its first edge if that is an edge of the query entity."""
    rows = []
    for match in model.find_rules(query.entity, query.directed_relation, target_entity, query.links):
        entities = [_get_entity_label(query, entity) for entity in match.entities]
        relation, is_incoming = divmod(match.relations[0], 2)
        edge = (
            entities[1],
            query.labels.factory.relation_id_to_label[relation],
            "incoming" if is_incoming else "outgoing",
        )
        rows.append(
            (
                *(edge if match.entities[0] == query.entity else [None] * len(edge)),
                _format_rule(query, match, target_entity),
                _format_path(query, entities, match.relations),
                match.support,
                match.num_cases,
            )
        )
    table = pd.DataFrame(rows, columns=[*_EDGE_COLUMNS, *_RULE_COLUMNS])
    return table.astype(dict.fromkeys(table.columns[:-2], "str") | {"support": int, "cases": int})


def _format_rule(query: Query, match: RuleMatch, target_entity: int) -> str:
    if not match.has_constant:
        body = ["X", *_VARIABLES[: len(match.relations) - 1], "Y"]
        conclusion = ["X", "Y"]
    else:
        body = ["X", _get_entity_label(query, match.entities[1])]
        is_from_query = match.entities[0] == query.entity
        conclusion = ["X", _get_entity_label(query, target_entity)] if is_from_query else [query.entity_label, "X"]
    if query.target == LABEL_HEAD:
        conclusion.reverse()
    return f"{_format_path(query, body, match.relations)} => {_format_path(query, conclusion, [2 * query.relation])}"


def _format_path(query: Query, entities: Sequence[str], relations: Sequence[int]) -> str:
    """Return a path such as ``Ann -[born in]-> London <-[capital]- UK``, for relations numbered by direction."""
    parts = [entities[0]]
    for relation, entity in zip(relations, entities[1:], strict=True):
        label = query.labels.factory.relation_id_to_label[relation // 2]
        parts += [f"<-[{label}]-" if relation % 2 else f"-[{label}]->", entity]
    return " ".join(parts)


def _get_entity_label(query: Query, entity: int) -> str:
    return query.entity_label if entity == NEW_ENTITY else query.labels.factory.entity_id_to_label[entity]
