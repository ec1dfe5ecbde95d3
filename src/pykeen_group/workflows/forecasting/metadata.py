"""What a forecast keeps of its network, beside the graph that the model learns from."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd
import torch

from ...datasets import GroupTriplesFactory, Network
from ...datasets.event_graph import EventGraph
from ...datasets.events import ATTRIBUTE_PREFIX
from ...datasets.years import find_complete_years

#: A file holds one group's own papers if that group is on this fraction of them, and there are this many.
MIN_FOCAL_FRACTION = 0.8
MIN_FOCAL_RECORDS = 5
#: If more groups than this are on half of the papers, those are a consortium's.
MAX_FREQUENT_GROUPS = 4


@dataclass(frozen=True)
class NetworkMetadata:
    """The coverage of a network and the details of its groups. Every field is a JSON value."""

    #: The years that the model learns from, or ``None`` without dates.
    first_year: int | None = None
    last_year: int | None = None
    #: The number of papers in those years, and each group's by its label. A table of links has none.
    paper_count: int | None = None
    group_paper_counts: dict[str, int] = field(default_factory=dict)
    #: By the label of a paper, for explanations that name two people and their joint paper.
    paper_titles: dict[str, str] = field(default_factory=dict)
    #: By attribute, the pairs of a group's label and a value.
    attributes: dict[str, list[list[str]]] = field(default_factory=dict)
    #: The number of papers or links after ``last_year``.
    later_record_count: int = 0
    #: The entity ids of two groups and the year, for each link after ``last_year`` if those years are incomplete.
    later_links: list[list[int]] = field(default_factory=list)
    #: The label of the group whose own papers the network consists of, if there is one.
    focal_group: str | None = None
    simulated: bool = False

    @classmethod
    def from_network(
        cls, network: Network, graph: EventGraph, factory: GroupTriplesFactory, last_year: int | None, simulated: bool
    ) -> Self:
        """Describe ``network``, whose whole ``graph`` was truncated at ``last_year`` to give ``factory``."""
        attributes = {}
        table = network.attributes if network.group_metadata is None else network.group_metadata
        if table is not None:
            by_attribute = table.groupby("attribute")
            attributes = {str(name): rows[["group", "value"]].to_numpy().tolist() for name, rows in by_attribute}
        if last_year is None:
            return cls(attributes=attributes, simulated=simulated)

        counts = network.count_rows_by_year()
        complete_years = find_complete_years(counts).index
        # An earlier last_year asks for the forecast as of that year, which must know nothing of the later ones.
        later_years = counts.index[counts.index > last_year] if last_year >= complete_years[-1] else []
        return cls(
            first_year=int(complete_years[0] if complete_years[0] <= last_year else counts.index[0]),
            last_year=last_year,
            paper_count=None if network.authorships is None else int(counts.loc[:last_year].sum()),
            group_paper_counts=count_group_papers(network, last_year),
            paper_titles=_get_paper_titles(network) if factory.has_members else {},
            attributes=attributes,
            later_record_count=int(counts.loc[last_year + 1 :].sum()),
            later_links=_encode_links(graph.group_links[graph.group_links["year"].isin(later_years)], graph, factory),
            focal_group=_find_focal_group(network, factory, last_year),
            simulated=simulated,
        )

    @classmethod
    def from_factory(cls, factory: GroupTriplesFactory) -> Self:
        """Recover the years and the attributes from the graph of a forecast that was saved without metadata."""
        attributes = {}
        for relation in factory.relation_to_id:
            if relation.startswith(ATTRIBUTE_PREFIX):
                edges = factory.get_edges(relation)
                rows = [factory.plain_labels(pair) for pair in torch.from_numpy(edges.pairs)]
                attributes[relation.removeprefix(ATTRIBUTE_PREFIX)] = rows
        if not factory.schema.dated:
            return cls(attributes=attributes)
        years = factory.get_edges(factory.schema.target_relation).years
        return cls(int(years.min()), int(years.max()), attributes=attributes)


def count_group_papers(network: Network, last_year: int | None) -> dict[str, int]:
    """Return each group's number of papers until ``last_year``, by its label; none for a table of links."""
    if network.authorships is None:
        return {}
    rows = network.authorships
    return rows[rows["year"] <= last_year].groupby("institution")["paper"].nunique().to_dict()


def _get_paper_titles(network: Network) -> dict[str, str]:
    if network.papers is None or "title" not in network.papers:
        return {}
    return network.papers.set_index("paper")["title"].dropna().to_dict()


def _encode_links(links: pd.DataFrame, graph: EventGraph, factory: GroupTriplesFactory) -> list[list[int]]:
    """Convert ``links`` from the ids of ``graph`` to those of ``factory``, without the groups that it lacks."""
    factory_ids = {
        graph_id: factory.entity_to_id.get(graph.labels[graph_id], -1)
        for graph_id in np.union1d(links["head"], links["tail"]).tolist()
    }
    links = links.assign(head=links["head"].map(factory_ids), tail=links["tail"].map(factory_ids))
    return links[(links["head"] >= 0) & (links["tail"] >= 0)].to_numpy().tolist()


def _find_focal_group(network: Network, factory: GroupTriplesFactory, last_year: int) -> str | None:
    """Return the label of the group that takes part in nearly every paper, or in nearly every link between groups."""
    if network.authorships is not None:
        rows = network.authorships.rename(columns={"paper": "record", "institution": "group"})
    elif network.links is not None and network.members is None:
        rows = network.links.reset_index(drop=True).reset_index(names="record")
        rows = rows.melt(["record", "year"], ["source", "target"], value_name="group")
    else:
        return None
    rows = rows[rows["year"] <= last_year]
    record_count = rows["record"].nunique()
    fractions = rows.groupby("group")["record"].nunique() / record_count
    if record_count < MIN_FOCAL_RECORDS or fractions.max() < MIN_FOCAL_FRACTION:
        return None
    label = str(fractions.idxmax())
    is_linked = factory.entity_to_id[f"{factory.schema.group_kind}:{label}"] in factory.task.links[:, ::2]
    return label if is_linked and (fractions > 0.5).sum() <= MAX_FREQUENT_GROUPS else None
