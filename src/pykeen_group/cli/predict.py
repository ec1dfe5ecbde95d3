"""The ``predict`` command."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource
lazy import pandas as pd

from ..text import escape_control_characters
from .options import device_option, out_option
from .paths import INPUT, INPUT_MODEL
from .text import PREVIEW_ROWS, format_table, print_text
lazy from ..io.triples import TRIPLE
lazy from ..io.writers import write_csv
lazy from ..models.protocols import RerankingModel
lazy from ..workflows import TrainedModel, load
lazy from ..workflows.completion.explanations import tabulate_neighbours, tabulate_rules
lazy from ..workflows.completion.queries import Query
lazy from ..workflows.completion.query_tables import combine_queries, read_candidates, read_queries

#: The numbers of neighbours and of rules that ``--explain`` gives for each triple.
_EXPLAINED_NEIGHBOUR_COUNT = 5
_EXPLAINED_RULE_COUNT = 3
_RANKING_OPTIONS = ("top", "include_known", "links", "candidates")


@click.command()
@click.argument("directory", metavar="DIR", type=INPUT_MODEL)
@click.option("--head", "heads", metavar="LABEL", multiple=True, help="Rank the tails of this entity. Repeatable.")
@click.option(
    "--relation",
    "relations",
    metavar="LABEL",
    multiple=True,
    help="Without --head and --tail, list this relation's likeliest new triples. Repeatable.",
)
@click.option(
    "--tail",
    "tails",
    metavar="LABEL",
    multiple=True,
    help="Rank the heads of this entity; with --head, classify the triple. Repeatable.",
)
@click.option("--queries", type=INPUT, help="A table of triples that lack the head or the tail, to rank in batches.")
@click.option("--candidates", type=INPUT, help="The only entities to list, one in each row.")
@click.option("--top", type=click.IntRange(min=1), default=10, show_default=True, help="The rows for each query.")
@click.option("--include-known", is_flag=True, help="Also list the positive triples of the input.")
@click.option("--links", type=INPUT, help="A few triples of each entity that has no training triple.")
@click.option("--explain", is_flag=True, help="Show the rules that fired, and the neighbours with the largest effect.")
@device_option
@out_option
def predict(
    directory: Path,
    heads: tuple[str, ...],
    relations: tuple[str, ...],
    tails: tuple[str, ...],
    queries: Path | None,
    explain: bool,
    device: str | None,
    out: Path | None,
    **ranking_options: Any,
) -> None:
    """List the likeliest tails of a head, heads of a tail, or new triples of a relation, by the model saved in DIR."""
    if (heads or relations or tails) if queries else not relations:
        raise click.UsageError("Give either --queries, or --relation with an optional --head or --tail.")
    if heads and tails:
        _reject_options(_RANKING_OPTIONS, "is for ranking. Give either --head or --tail with it.")
    elif not (heads or tails or queries):
        _reject_options(("include_known", "links"), "is not for a whole relation. Give --head or --tail with it.")
    trained = load(directory, device=device)
    links = ranking_options.pop("links")
    candidates = ranking_options.pop("candidates")
    parsed = None
    if heads and tails:
        rows = _classify_triples(trained, heads, relations, tails)
    elif heads or tails or queries:
        parsed = (
            read_queries(queries, trained.labels, links)
            if queries
            else combine_queries(heads or tails, relations, "tail" if heads else "head", trained.labels, links)
        )
        rows = trained.rank_queries(parsed, candidates=candidates, **ranking_options)
    else:
        if candidates is not None:  # read once, so that unknown ones give one warning
            ids = read_candidates(candidates, trained.labels).nonzero()[:, 0].tolist()
            candidates = [trained.triples_factory.entity_id_to_label[index] for index in ids]
        rankings = [
            trained.predict(relation=relation, candidates=candidates, **ranking_options)
            for relation in dict.fromkeys(relations)
        ]
        rows = pd.concat(rankings, ignore_index=True)

    printed_count = PREVIEW_ROWS if queries and out else len(rows)
    sections = [
        format_table(rows[:printed_count]) if len(rows) else "No candidate is left: the input has all of them already."
    ]
    if explain:
        explanations = [
            _explain_triple(trained, triple, parsed[query_index] if parsed else None, is_printed=index < printed_count)
            for index, (query_index, *triple) in enumerate(rows[TRIPLE].itertuples())
        ]
        sections += [text for text, _ in explanations[:printed_count]]
        if isinstance(trained.model, RerankingModel):
            rows = rows.assign(explanation=["; ".join(rules) for _, rules in explanations])
    if out:
        write_csv(rows, out)
        if len(rows) > printed_count:
            sections.append(f"Wrote all {len(rows):,} rows to {out}.")
    print_text("\n\n".join(sections))


def _reject_options(names: Sequence[str], reason: str) -> None:
    context = click.get_current_context()
    for name in names:
        if context.get_parameter_source(name) is not ParameterSource.DEFAULT:
            raise click.UsageError(f"--{name.replace('_', '-')} {reason}")


def _classify_triples(
    trained: TrainedModel, heads: Sequence[str], relations: Sequence[str], tails: Sequence[str]
) -> pd.DataFrame:
    """Classify every combination. Its probability is that of a ranked candidate, if the model has that calibration."""
    triples = list(dict.fromkeys(product(heads, relations, tails)))
    rows = trained.score(triples)  # raises an error for an unknown label
    if trained.classifier:
        rows = trained.classify(triples)
    queries = combine_queries(heads, relations, "tail", trained.labels, None)
    ranking = trained.rank_queries(queries, candidates=tails, top=None, include_known=True)
    if "probability" in ranking:
        rows["probability"] = rows[TRIPLE].merge(ranking, how="left")["probability"].fillna(0.0)
    return rows


def _explain_triple(
    trained: TrainedModel, triple: list[str], query: Query | None, *, is_printed: bool
) -> tuple[str, list[str]]:
    """Return the text to print, and the best rules."""
    query = query or Query.from_labels(trained.labels, triple[0], triple[1], "tail", None)
    target_entity = trained.labels.get_id("entity", triple[TRIPLE.index(query.target)])
    lines = [f"Why {' | '.join(map(escape_control_characters, triple))}"]
    rules = []
    if isinstance(trained.model, RerankingModel):
        rules = [
            f"{rule.path}: right in {rule.support:,} of {rule.cases:,} cases"
            for rule in tabulate_rules(trained.model, query, target_entity)[:_EXPLAINED_RULE_COUNT].itertuples()
        ]
        lines += [f"  {escape_control_characters(rule)}" for rule in rules or ["No rule fired."]]
    # A reranker scores a new entity without the base model's neighbour weights.
    has_weights = query.links is None or not isinstance(trained.model, RerankingModel)
    if (
        is_printed
        and has_weights
        and (neighbours := tabulate_neighbours(trained.model, query, target_entity)) is not None
    ):
        strongest = neighbours.loc[neighbours["effect"].abs().nlargest(_EXPLAINED_NEIGHBOUR_COUNT).index]
        lines.append(format_table(strongest))
    return "\n".join(lines), rules
