"""Derive a network's event graph: every relation that its tables support, with the year of each occurrence."""

import numpy as np
import pandas as pd

from ..errors import InputError
from ..graph.masking import compute_implied_links
from ..io.network import Network
from .event_graph import EventGraph, encode_labels, select_events
from .factory import GroupSchema
from .paper_links import MAX_AUTHORS, NO_AUTHOR, link_citations, link_coauthors, select_linking_rows

MEMBER_OF = "member_of"
WRITES = "writes"
#: From an institution to a paper, for the authorships that name no author.
PARTICIPATES_IN = "participates_in"
PUBLISHED_IN = "published_in"
HAS_TOPIC = "has_topic"
LINKS_TO = "links_to"
COLLABORATES_WITH = "collaborates_with"
CITES = "cites"
#: The relations between institutions that can be predicted from authorships.
TARGETS = (COLLABORATES_WITH, CITES)
#: The relation of a group's attribute is this prefix and the attribute's name.
ATTRIBUTE_PREFIX = "group_"


def build_event_graph(network: Network, *, target: str | None = None, max_authors: int | None = None) -> EventGraph:
    """Return the event graph of ``network``. The arguments are those of :class:`GroupDataset`."""
    if network.authorships is not None:
        max_authors = MAX_AUTHORS if max_authors is None else max_authors
        target = COLLABORATES_WITH if target is None else target
        return _build_authorship_graph(network, network.authorships, target, max_authors)
    if network.links is None:
        raise InputError("The network has neither authorships nor links.")
    for name, value in {"target": target, "max_authors": max_authors}.items():
        if value is not None:
            raise InputError(f"{name}={value!r} applies to authorships, not to a table of links. Omit it.")
    return _build_link_graph(network, network.links)


def _build_authorship_graph(network: Network, authorships: pd.DataFrame, target: str, max_authors: int) -> EventGraph:
    if target not in TARGETS:
        raise InputError(f"target must be one of {', '.join(TARGETS)}, not {target!r}.")
    if target == CITES and network.citations is None:
        raise InputError("Predicting citations needs a table of citations (citing, cited) between these papers.")
    if max_authors < 1:
        raise InputError(f"max_authors must be at least 1, not {max_authors}.")
    schema = GroupSchema("researcher", "institution", MEMBER_OF, target, directed=target == CITES, dated=True)
    graph = EventGraph(schema)
    rows = authorships.reindex(columns=["paper", "year", "author", "institution"])
    institutions = graph.add_entities("institution", rows["institution"])
    papers = graph.add_entities("paper", rows["paper"])
    researchers = graph.add_entities("researcher", rows["author"])
    rows["author"] = researchers.reindex(rows["author"], fill_value=NO_AUTHOR).to_numpy()
    rows = encode_labels(rows, paper=papers, institution=institutions).drop_duplicates(ignore_index=True)

    is_anonymous = rows["author"] == NO_AUTHOR
    graph.add_events(MEMBER_OF, rows[~is_anonymous], "author", "institution")
    graph.add_events(WRITES, rows[~is_anonymous].drop_duplicates(["paper", "year", "author"]), "author", "paper")
    graph.add_events(PARTICIPATES_IN, rows[is_anonymous], "institution", "paper")
    paper_years = rows.groupby("paper")["year"].min()
    if "venue" in authorships:
        venues = graph.add_entities("venue", authorships["venue"])
        published = encode_labels(authorships[["paper", "year", "venue"]], paper=papers, venue=venues)
        graph.add_events(PUBLISHED_IN, published.drop_duplicates(), "paper", "venue")
    if network.topics is not None:
        topics = encode_labels(network.topics, paper=papers, topic=graph.add_entities("topic", network.topics["topic"]))
        graph.add_events(HAS_TOPIC, topics.merge(paper_years.reset_index()), "paper", "topic")
    _add_attributes(graph, network, institutions, rows.groupby("institution")["year"].min())

    linking_rows = select_linking_rows(rows, _get_author_counts(network, papers), max_authors)
    if network.citations is not None:
        citations = encode_labels(network.citations[["citing", "cited"]], citing=papers, cited=papers)
        years = np.maximum(citations["citing"].map(paper_years), citations["cited"].map(paper_years))
        graph.add_events(CITES, citations.assign(year=years).dropna(), "citing", "cited")
    if target == CITES:
        graph.group_links = link_citations(linking_rows, citations, "institution")
        graph.add_events(CITES, link_citations(linking_rows, citations, "author"))
    else:
        graph.group_links = link_coauthors(linking_rows, "institution")
    graph.add_events(COLLABORATES_WITH, link_coauthors(linking_rows, "author"))
    return graph


def _get_author_counts(network: Network, papers: pd.Series) -> pd.Series:
    """Return the true number of authors by paper id, for the papers that state one."""
    if network.papers is None or "author_count" not in network.papers:
        return pd.Series(dtype=float)
    counts = encode_labels(network.papers, paper=papers).groupby("paper")["author_count"].max().astype(float)
    return counts[counts > 0]


def _build_link_graph(network: Network, links: pd.DataFrame) -> EventGraph:
    schema = GroupSchema("member", "group", MEMBER_OF, LINKS_TO, directed=network.directed, dated="year" in links)
    graph = EventGraph(schema)
    if network.members is None:
        groups = graph.add_entities("group", pd.concat([links["source"], links["target"]]))
        graph.group_links = _encode_links(links, groups, schema)
        endpoints = graph.group_links.melt(id_vars="year", value_name="group")
        _add_attributes(graph, network, groups, endpoints.groupby("group")["year"].min())
        return graph

    groups = graph.add_entities("group", network.members["group"])
    members = graph.add_entities("member", network.members["member"])
    links = _encode_links(links, members, schema)
    graph.add_events(LINKS_TO, links)
    first_year = links["year"].min()  # memberships have no dates, so they hold from the start
    memberships = [encode_labels(network.members, member=members, group=groups)]
    if network.nesting is not None:
        parents = network.nesting["group"]
        all_groups = pd.concat([groups, graph.add_entities("supergroup", parents[~parents.isin(groups.index)])])
        memberships.append(encode_labels(network.nesting, member=all_groups, group=all_groups))
    graph.add_events(MEMBER_OF, pd.concat(memberships).assign(year=first_year), "member", "group")
    _add_attributes(graph, network, groups, pd.Series(first_year, index=groups.to_numpy()))

    membership = graph.compute_membership(transitive=True)
    implied = compute_implied_links(links["head"].to_numpy(), links["tail"].to_numpy(), membership)
    years = links["year"].to_numpy()[implied.edge_indices]
    graph.group_links = select_events(
        pd.DataFrame({"head": implied.head_groups, "tail": implied.tail_groups, "year": years})
    )
    return graph


def _encode_links(links: pd.DataFrame, ids: pd.Series, schema: GroupSchema) -> pd.DataFrame:
    """Return the distinct events of a table of links, in both directions unless ``schema`` is directed."""
    links = encode_labels(links if schema.dated else links.assign(year=0), source=ids, target=ids)
    events = select_events(links[links["source"] != links["target"]], "source", "target")
    if events.empty:
        raise InputError("No link joins two different members. Check that both tables use the same labels.")
    if not schema.directed:
        events = pd.concat([events, select_events(events, "tail", "head")])
    return events.drop_duplicates(ignore_index=True)


def _add_attributes(graph: EventGraph, network: Network, groups: pd.Series, first_years: pd.Series) -> None:
    """Link each group to the values of its attributes, from its entry in ``first_years`` (by group id)."""
    if network.attributes is None:
        return
    for attribute, table in network.attributes.groupby("attribute"):
        relation = f"{ATTRIBUTE_PREFIX}{attribute}"
        values = graph.add_entities(relation.replace(":", "_"), table["value"])
        table = encode_labels(table[["group", "value"]], group=groups, value=values)
        graph.add_events(relation, table.assign(year=table["group"].map(first_years)).dropna(), "group", "value")
