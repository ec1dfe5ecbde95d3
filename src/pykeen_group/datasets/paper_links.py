"""Derive the links between authors, and between institutions, from joint papers and from citations.

Every function takes *authorships*: distinct rows of the ids ``paper``, ``author`` and ``institution``, and a ``year``.
Rows are first reduced to one for each paper and endpoint, so time and memory are linear in the number of links.
"""

import logging

import numpy as np
import pandas as pd

from ..graph.masking import MAX_PAIRS_PER_ROW, validate_pair_count
from .event_graph import build_empty_events, select_events

logger = logging.getLogger(__name__)

#: The ``author`` of a row that names nobody.
NO_AUTHOR = -1
#: A paper with more authors links nobody: its pairs grow quadratically, and each is weak evidence.
MAX_AUTHORS = 100
#: In a paper with more institutions, each author counts with one affiliation.
MAX_INSTITUTIONS = 500
#: Past this many pairs of authors, and ``MAX_PAIRS_PER_ROW`` for each row, the largest teams link only institutions.
MAX_AUTHOR_PAIRS = 4_000_000

_PAPER = ["paper", "year"]
_PAIRS_PER_CHUNK = 2**21
_LIMIT_HINT = "Lower max_authors (--max-authors), so that large papers link nobody, or use fewer papers."


def select_linking_rows(authorships: pd.DataFrame, author_counts: pd.Series, max_authors: int) -> pd.DataFrame:
    """Return the authorships that make links: none of a large paper, and few affiliations of each author.

    :param author_counts: The true number of authors by paper id, where it is known. In any other paper, each
        institution without a named author counts as one author.
    """
    is_anonymous = authorships["author"] == NO_AUTHOR
    named_authors = authorships["author"].mask(is_anonymous)
    by_paper = authorships.assign(named=named_authors, anonymous=is_anonymous).groupby(_PAPER)
    named_counts = by_paper["named"].transform("nunique")
    true_counts = authorships["paper"].map(author_counts)
    sizes = np.maximum(named_counts, true_counts.fillna(named_counts + by_paper["anonymous"].transform("sum")))
    if large_count := authorships["paper"][sizes > max_authors].nunique():
        unit = "institutions" if is_anonymous.all() else "authors"
        logger.warning("Papers with more than %d %s link nobody: %d here.", max_authors, unit, large_count)

    # All rows of a single-author paper are one person, named or not. The paper's id is no author's id.
    stand_ins = by_paper["author"].transform("max").where(named_counts > 0, authorships["paper"])
    authors = authorships["author"].mask(sizes == 1, stand_ins)
    return _limit_affiliations(authorships.assign(person=authors)[sizes <= max_authors])


def _limit_affiliations(rows: pd.DataFrame) -> pd.DataFrame:
    """In a paper with over ``MAX_INSTITUTIONS``, keep each author's affiliation that most co-authors share."""
    is_affected = rows.groupby(_PAPER)["institution"].transform("nunique") > MAX_INSTITUTIONS
    affected = rows[is_affected & (rows["author"] != NO_AUTHOR)]
    if affected.empty:
        return rows
    logger.warning(
        "In papers with more than %d institutions, each author counts with one affiliation: %d here.",
        MAX_INSTITUTIONS,
        affected["paper"].nunique(),
    )
    ranked = affected.assign(frequency=affected.groupby([*_PAPER, "institution"])["author"].transform("size"))
    ranked = ranked.sort_values(["frequency", "institution"], ascending=[False, True])
    return rows.drop(index=ranked.index[ranked.duplicated([*_PAPER, "author"])])


def link_coauthors(rows: pd.DataFrame, column: str) -> pd.DataFrame:
    """Return an event for each paper and ordered pair of its ``author`` or ``institution`` values (``column``).

    :param rows: The result of :func:`select_linking_rows`.
    """
    endpoints = _list_endpoints(rows, column)
    endpoints["key"] = endpoints.groupby(_PAPER).ngroup()
    if column == "author":
        max_pair_count = _choose_max_author_pairs(endpoints["key"].value_counts() ** 2, len(rows), "papers")
        endpoints = endpoints[endpoints.groupby("key")["key"].transform("size") ** 2 <= max_pair_count]
    return _pair_endpoints(endpoints, endpoints, len(rows))


def link_citations(rows: pd.DataFrame, citations: pd.DataFrame, column: str) -> pd.DataFrame:
    """Return an event for each citing paper, year, own value of ``column``, and value in a paper that it cites.

    :param rows: The result of :func:`select_linking_rows`.
    :param citations: The paper ids ``citing`` and ``cited``. A citation has the later of the two papers' years.
    """
    endpoints = _list_endpoints(rows, column)
    endpoints["paper_key"] = endpoints.groupby(_PAPER).ngroup()
    papers = endpoints.groupby([*_PAPER, "paper_key"], as_index=False).size()
    citations = citations.merge(papers.add_prefix("citing_"), left_on="citing", right_on="citing_paper")
    citations = citations.merge(papers.add_prefix("cited_"), left_on="cited", right_on="cited_paper")
    row_count = len(rows) + len(citations)
    if column == "author":
        pair_counts = citations["citing_size"] * citations["cited_size"]
        citations = citations[pair_counts <= _choose_max_author_pairs(pair_counts, row_count, "citations")]
    validate_pair_count(int(citations["cited_size"].sum()), row_count, _LIMIT_HINT)

    citations["year"] = np.maximum(citations["citing_year"], citations["cited_year"])
    citations["key"] = citations.groupby(["citing_paper_key", "year"]).ngroup()
    endpoints = endpoints[["paper_key", "entity", "person"]]
    citing = citations[["key", "year", "citing_paper_key"]].drop_duplicates()
    citing = citing.merge(endpoints, left_on="citing_paper_key", right_on="paper_key")
    cited = citations[["key", "cited_paper_key"]].merge(endpoints, left_on="cited_paper_key", right_on="paper_key")
    return _pair_endpoints(citing, _find_sole_persons(cited, ["key", "entity"]), row_count)


def _choose_max_author_pairs(pair_counts: pd.Series, row_count: int, unit: str) -> int:
    """Return the largest of ``pair_counts``, one for each paper or citation, up to which their sum fits the budget."""
    budget = max(MAX_AUTHOR_PAIRS, MAX_PAIRS_PER_ROW * row_count)
    totals = pair_counts.groupby(pair_counts).sum().cumsum()
    max_pair_count = int(totals.index[totals <= budget].to_numpy().max(initial=0))
    if excluded_count := (pair_counts > max_pair_count).sum():
        logger.warning(
            "The %s join over %s pairs of authors, so the largest link only their institutions: %s here.",
            unit,
            f"{budget:,}",
            f"{excluded_count:,}",
        )
    return max_pair_count


def _list_endpoints(rows: pd.DataFrame, column: str) -> pd.DataFrame:
    """Return ``paper``, ``year``, each distinct value of ``column`` as ``entity``, and its sole ``person``."""
    return _find_sole_persons(rows.assign(entity=rows[column])[rows[column] != NO_AUTHOR], [*_PAPER, "entity"])


def _find_sole_persons(rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Return the distinct ``keys``, with the one ``person`` of all their rows, or else ``NO_AUTHOR``."""
    persons = rows.groupby(keys)["person"].agg(["min", "max"])
    return persons["min"].where(persons["min"] == persons["max"], NO_AUTHOR).reset_index(name="person")


def _pair_endpoints(heads: pd.DataFrame, tails: pd.DataFrame, row_count: int) -> pd.DataFrame:
    """Pair the different entities of each ``key``, unless one and the same ``person`` is all that joins them."""
    tail_counts = heads["key"].map(tails["key"].value_counts())
    validate_pair_count(int(tail_counts.sum()), row_count, _LIMIT_HINT)
    tails = tails[["key", "entity", "person"]].sort_values("key")
    heads = heads[["key", "year", "entity", "person"]].assign(tail_count=tail_counts).sort_values("key")
    parts = [build_empty_events()]
    for _, chunk in heads.groupby(heads.pop("tail_count").cumsum() // _PAIRS_PER_CHUNK):
        start, stop = tails["key"].searchsorted([chunk["key"].min(), chunk["key"].max() + 1])
        pairs = chunk.merge(tails[start:stop], on="key", suffixes=("_head", "_tail"))
        is_one_person = (pairs["person_head"] == pairs["person_tail"]) & (pairs["person_head"] != NO_AUTHOR)
        is_link = (pairs["entity_head"] != pairs["entity_tail"]) & ~is_one_person
        parts.append(select_events(pairs, "entity_head", "entity_tail")[is_link])
    return pd.concat(parts, ignore_index=True)
