"""Read a table of queries, and a list of candidates."""

import logging
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product

import pandas as pd
import torch
from pykeen.typing import LABEL_HEAD, LABEL_TAIL, Target
from torch import Tensor

from ...errors import InputError
from ...io.columns import ColumnNames
from ...io.files import InputPath
from ...io.header import Schema
from ...io.sources import read_single_table
from ...io.table import Source, Table
from ...io.triples import TRIPLE
from .labelled_triples import Label, LabelledTriples, TrainedLabels, convert_to_source
from .queries import Query, partition_links

logger = logging.getLogger(__name__)

#: A file or a DataFrame with one column of entity labels, or the labels themselves.
type CandidateLabels = Source | Iterable[Label]

#: Like an empty cell, this marks the target of a query, unless it is an entity's label.
_PLACEHOLDER = "?"
_CANDIDATE_SCHEMA = Schema(["entity"], headers={"entity": ["entity", "candidate", "candidates"]}, require_header=False)


def read_queries(source: LabelledTriples, labels: TrainedLabels, links: LabelledTriples | None) -> list[Query]:
    """Return the distinct queries of a table in which each row has a relation, and either a head or a tail.

    Queries with an unknown label are counted in a warning and skipped, unless no other is left.
    """
    table = _read_query_table(convert_to_source(source))
    rows = table.rows.reindex(columns=TRIPLE).astype(object)
    if _PLACEHOLDER not in labels.entity_to_id:
        rows = rows.mask(rows.eq(_PLACEHOLDER) & (rows.columns != "relation"))
    if rows.empty:
        raise InputError(f"{table.name}: there are no queries below the header. Check the file.")
    if (is_invalid := (rows["head"].isna() == rows["tail"].isna()) | rows["relation"].isna()).any():
        message = "a query needs a relation, and either a head or a tail. Leave the other one empty, or write ?."
        raise table.build_error(is_invalid.idxmax(), message)
    rows = rows.drop_duplicates()
    entities = rows["head"].where(rows["head"].notna(), rows["tail"])
    links_by_entity = {} if links is None else partition_links(links, entities.unique().tolist())
    queries = []
    errors = []
    for number, entity, relation, has_head in zip(
        rows.index, entities, rows["relation"], rows["head"].notna(), strict=True
    ):
        try:
            target = LABEL_TAIL if has_head else LABEL_HEAD
            queries.append(Query.from_labels(labels, entity, relation, target, links_by_entity.get(entity)))
        except InputError as error:
            errors.append(table.build_error(number, str(error)))
            if entity in links_by_entity:  # the cause may be an invalid link, which is never skipped
                raise errors[-1] from error
    if not queries:
        raise errors[0]
    if errors:
        logger.warning("%d of %d queries are not ranked. The first is %s", len(errors), len(rows), errors[0])
    return queries


def combine_queries(
    entities: Sequence[str],
    relations: Sequence[str],
    target: Target,
    labels: TrainedLabels,
    links: LabelledTriples | None,
) -> list[Query]:
    """Return a query for each distinct combination of an entity and a relation."""
    entities = list(dict.fromkeys(entities))
    links_by_entity = {} if links is None else partition_links(links, entities)
    return [
        Query.from_labels(labels, entity, relation, target, links_by_entity.get(entity))
        for entity, relation in product(entities, dict.fromkeys(relations))
    ]


def _read_query_table(source: Source) -> Table:
    names = ColumnNames(None, known=TRIPLE)
    try:
        return read_single_table(source, names.build_main_schema(["relation"], ["head", "tail"]))
    except InputError:  # without a header, the columns are in the order of a triple
        schema = names.build_main_schema(["head", "relation"], ["tail"])
        return read_single_table(source, replace(schema, require_header=False, allows_short_rows=True))


def read_candidates(source: CandidateLabels | None, labels: TrainedLabels) -> Tensor:
    """Return the mask of the entities in ``source``, shape ``(num_entities,)``. Without a source, all are marked."""
    if source is None:
        return labels.coverage.is_trained_entity
    if isinstance(source, str | os.PathLike | pd.DataFrame):
        entities = _read_candidate_table(source).rows["entity"].dropna().tolist()
    else:
        entities = list(source)
    candidates = dict.fromkeys(map(labels.normalize_label, entities))
    unknown = [label for label in candidates if label not in labels.entity_to_id]
    if len(unknown) == len(candidates):
        raise InputError("None of the candidates has a training triple. Give entity labels, one in each row.")
    if unknown:
        message = "%d of %d candidates have no training triple and are not ranked. The first is %r."
        logger.warning(message, len(unknown), len(candidates), unknown[0])
    mask = torch.zeros_like(labels.coverage.is_trained_entity)
    mask[[labels.entity_to_id[label] for label in candidates if label in labels.entity_to_id]] = True
    return mask


def _read_candidate_table(source: Source) -> Table:
    try:
        return read_single_table(source, _CANDIDATE_SCHEMA)
    except InputError:
        if isinstance(source, pd.DataFrame):
            raise
        # A plain list has a label on each line, and its spaces and commas are no delimiters.
        return read_single_table(replace(InputPath.from_path(source), delimiter="\t"), _CANDIDATE_SCHEMA)
