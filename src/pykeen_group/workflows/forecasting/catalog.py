"""Look up the groups of a forecast by name, and filter them by attribute."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property

import numpy as np
import pandas as pd
import torch

from ...datasets import GroupTriplesFactory
from ...errors import InputError
from ...io.normalization import normalize_label
from ...labels import build_unknown_label_error
from .metadata import NetworkMetadata
from .wording import format_count

#: The attributes that are shown beside a group's name.
DETAIL_ATTRIBUTES = ["country", "type"]
_MAX_LISTED_CANDIDATES = 8
_CONDITION = re.compile(r"([^=]+?)(!?=)([^=].*)", re.DOTALL)


def compute_group_sizes(factory: GroupTriplesFactory, paper_counts: Mapping[str, int]) -> pd.Series:
    """Return each group's size by entity id, the largest first: its papers if any are given, or else its partners."""
    task = factory.task
    if paper_counts:
        sizes = [paper_counts.get(label, 0) for label in factory.plain_labels(factory.group_ids)]
    else:
        undirected_links = pd.DataFrame(np.sort(task.links[:, ::2], axis=1)).drop_duplicates().to_numpy()
        sizes = np.bincount(undirected_links.ravel(), minlength=factory.num_entities)[task.groups].tolist()
    return pd.Series(sizes, index=task.groups).sort_values(ascending=False, kind="stable")


class GroupCatalog:
    """The labels, names, sizes and attributes of a graph's entities, by entity id."""

    def __init__(
        self,
        factory: GroupTriplesFactory,
        metadata: NetworkMetadata,
        group_names: Mapping[str, str],
        member_names: Mapping[str, str],
    ) -> None:
        self.group_ids = factory.task.groups
        #: shape ``(num_entities,)``. The labels as in the input.
        self.labels = pd.Series(factory.plain_labels(torch.arange(factory.num_entities)), dtype="str")
        #: shape ``(num_entities,)``. The display name of each group or member, the title of each paper, or the label.
        self.names = self.labels.copy()
        schema = factory.schema
        names_by_kind = {
            schema.group_kind: group_names,
            schema.member_kind: member_names,
            "paper": metadata.paper_titles,
        }
        for kind, names in names_by_kind.items():
            labels = self.labels[factory.entity_kinds == kind]
            self.names[labels.index] = labels.map(pd.Series(dict(names), dtype="str")).fillna(labels)
        self.sizes = compute_group_sizes(factory, metadata.group_paper_counts)
        self.size_unit = "paper" if metadata.group_paper_counts else "partner"

        self.id_by_label = pd.Series(self.group_ids, index=self.labels.array[self.group_ids])
        self._values_by_attribute = {}
        for attribute, rows in metadata.attributes.items():
            table = pd.DataFrame(rows, columns=["group", "value"], dtype="str").drop_duplicates()
            table = table.merge(self.id_by_label.rename("id"), left_on="group", right_index=True)
            self._values_by_attribute[attribute] = table.set_index("id")["value"].sort_values()

    @cached_property
    def attributes(self) -> pd.DataFrame:
        """A row for each group and a column for each attribute. Several values are joined, and none is empty text."""
        columns = {}
        for attribute, values in self._values_by_attribute.items():
            is_repeated = values.index.duplicated(keep=False)
            joined = pd.concat([values[~is_repeated], values[is_repeated].groupby(level=0).agg("; ".join)])
            columns[attribute] = joined.reindex(self.group_ids, fill_value="")
        return pd.DataFrame(columns, index=self.group_ids, dtype="str")

    @cached_property
    def details(self) -> pd.Series:
        """Each group's country and type, as far as they are known, such as ``"DE, company"``."""
        rows = self.attributes.filter(DETAIL_ATTRIBUTES).to_numpy().tolist()
        return pd.Series([", ".join(filter(None, values)) for values in rows], index=self.group_ids, dtype="str")

    @cached_property
    def descriptions(self) -> pd.Series:
        """Each group's :attr:`details` and size, such as ``"DE, company, 12 papers"``."""
        sizes = self.sizes[self.group_ids].map(lambda size: format_count(size, self.size_unit))
        return (self.details + ", ").where(self.details != "", "") + sizes

    def find_groups(self, names: Iterable[str]) -> np.ndarray:
        """Return the distinct entity ids of the groups with these labels or, in any letter case, these names."""
        return pd.unique(np.array([self._find_group(name) for name in names], dtype=np.int64))

    def match_conditions(self, conditions: Iterable[str]) -> np.ndarray:
        """Return which groups meet conditions such as ``type=company`` and ``country!=DE``, shape ``(num_groups,)``.

        Several ``=`` conditions on one attribute are alternatives. A group without the attribute meets only ``!=``.
        """
        is_allowed = np.ones(len(self.group_ids), dtype=bool)
        alternatives = defaultdict(list)
        for condition in conditions:
            if not (match := _CONDITION.fullmatch(condition)):
                raise InputError(f"A condition is ATTRIBUTE=VALUE or ATTRIBUTE!=VALUE, not {condition!r}.")
            attribute = self._find_attribute(match[1])
            values = self._values_by_attribute[attribute]
            matching_ids = values.index[values.map(_fold_text) == _fold_text(match[3])]
            if matching_ids.empty:
                examples = ", ".join(map(repr, values.value_counts().index[:_MAX_LISTED_CANDIDATES]))
                raise InputError(f"No group has the {attribute} {match[3]!r}. The most frequent values are {examples}.")
            if match[2] == "=":
                alternatives[attribute].extend(matching_ids)
            else:
                is_allowed &= ~np.isin(self.group_ids, matching_ids)
        for group_ids in alternatives.values():
            is_allowed &= np.isin(self.group_ids, group_ids)
        return is_allowed

    def _find_attribute(self, name: str) -> str:
        if not self._values_by_attribute:
            raise InputError(f"The groups have no attribute {name!r}, nor any other. Give attributes with --groups.")
        for attribute in self._values_by_attribute:
            if _fold_text(name) in (_fold_text(attribute), _fold_text(f"partner_{attribute}")):
                return attribute
        raise InputError(f"Unknown attribute {name!r}. Choose from {', '.join(self._values_by_attribute)}.")

    def _find_group(self, name: str) -> int:
        for label in (name, normalize_label(name)):
            if label in self.id_by_label:
                return self.id_by_label[label]
        query = _fold_text(name)
        matches = self._search_keys.index[(self._search_keys == query).any(axis="columns")]
        if len(matches) == 1:
            return matches[0]
        problem = f"Several groups are called {name!r}"
        if matches.empty and query:
            matches = self._search_keys.index[self._search_keys["name"].str.contains(query, regex=False)]
            problem = f"No group is called exactly {name!r}"
        if matches.empty:
            known_names = [*self.labels[self.group_ids], *self.names[self.group_ids]]
            raise build_unknown_label_error("group", name, known_names)
        candidates = "; ".join(map(self._describe_candidate, matches[:_MAX_LISTED_CANDIDATES]))
        remaining_count = len(matches) - _MAX_LISTED_CANDIDATES
        suffix = f"; and {remaining_count:,} smaller ones" if remaining_count > 0 else ""
        raise InputError(f"{problem}. Choose one by its quoted label, or by a unique full name: {candidates}{suffix}.")

    def _describe_candidate(self, group_id: int) -> str:
        label = self.labels[group_id]
        name = self.names[group_id]
        return f"{label!r} ({'' if name == label else f'{name}, '}{self.descriptions[group_id]})"

    @cached_property
    def _search_keys(self) -> pd.DataFrame:
        """The folded ``label`` and ``name`` of each group, the largest group first."""
        return pd.DataFrame({"label": self.labels, "name": self.names}).loc[self.sizes.index].map(_fold_text)


def _fold_text(text: str) -> str:
    """Remove differences of letter case, Unicode form and spacing."""
    return normalize_label(text).casefold()
