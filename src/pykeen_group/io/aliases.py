"""Merge, rename and drop groups by a VOSviewer thesaurus."""

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from ..errors import InputError
from .cells import quote_cell
from .cycles import find_cycle
from .details import override_attributes
from .header import Schema
from .log import ReadLog
from .network import Network
from .normalization import normalize_label
from .sources import read_single_table
from .table import Source, combine_rows

#: The new label by the old one. ``None`` drops the group.
type Replacements = dict[str, str | None]


def apply_aliases(network: Network, source: Source, log: ReadLog) -> Network:
    """Apply a table of ``label`` and ``replace by``. Both match a group's label or display name, in any case."""
    groups = network.count_group_rows().index.tolist()
    if network.nesting is not None:
        groups += network.nesting["group"].tolist()
    replacements = _resolve_aliases(_read_aliases(source), list(dict.fromkeys(groups)), network.group_names, log)

    def replace_groups(rows: pd.DataFrame | None, *columns: str) -> pd.DataFrame | None:
        if rows is None:
            return None
        labels = {column: _replace_labels(rows[column], replacements) for column in columns}
        rows = rows.assign(**labels).dropna(subset=columns)
        return combine_rows([rows[rows[columns[0]] != rows[columns[1]]] if len(columns) == 2 else rows])

    def merge_attributes(rows: pd.DataFrame | None) -> pd.DataFrame | None:
        """Keep a group's own attributes in preference to those of the groups that are merged into it."""
        own = None if rows is None else rows[~rows["group"].isin(list(replacements))]
        return override_attributes(replace_groups(rows, "group"), own)

    dropped = [group for group, replacement in replacements.items() if replacement is None]
    log.notes["groups dropped by aliases"] += len(dropped)
    log.notes["groups replaced by aliases"] += len(replacements) - len(dropped)
    network = replace(
        network,
        authorships=replace_groups(network.authorships, "institution"),
        links=replace_groups(network.links, "source", "target") if network.members is None else network.links,
        members=replace_groups(network.members, "group"),
        nesting=replace_groups(network.nesting, "member", "group"),
        attributes=merge_attributes(network.attributes),
        group_metadata=merge_attributes(network.group_metadata),
        group_names={group: name for group, name in network.group_names.items() if group not in replacements},
    )
    if network.authorships is None and network.links is None:
        raise InputError("The aliases leave no usable row. Check their empty replacements.")
    return network


def _fold_label(label: str) -> str:
    return normalize_label(label).casefold()


def _read_aliases(source: Source) -> Replacements:
    """Return the final replacement of each folded label, following chains such as a -> b -> c."""
    table = read_single_table(source, Schema(["label", "replace by"], allows_short_rows=True))
    aliases: Replacements = {}
    for number, label, cell in table.rows.dropna(subset="label").itertuples():
        replacement = normalize_label(cell) if isinstance(cell, str) else None
        if _fold_label(aliases.setdefault(_fold_label(label), replacement) or "") != _fold_label(replacement or ""):
            raise table.build_error(number, f"the label {quote_cell(label)} has two replacements. Remove one.")
    successors = {label: new.casefold() for label, new in aliases.items() if new and new.casefold() != label}
    if cycle := find_cycle(successors.items()):
        raise InputError(f"{table.name}: the aliases form a cycle: {' -> '.join(map(quote_cell, cycle))}. Remove one.")
    for label in aliases:
        last = label
        while successors.get(last) in aliases:
            last = successors[last]
        aliases[label] = aliases[last]
    return aliases


def _resolve_aliases(aliases: Replacements, groups: list[str], names: Mapping[str, str], log: ReadLog) -> Replacements:
    """Return the replacements by exact label. ``groups`` are sorted by size, so a shared name denotes the largest."""
    keys = {group: [group.casefold(), _fold_label(names.get(group, group))] for group in groups}
    group_by_key = {key: group for group in reversed(groups) for key in keys[group]}
    log.notes["aliases that match no group"] += len(aliases.keys() - group_by_key.keys())
    replacements: Replacements = {}
    for group in groups:
        if matches := [aliases[key] for key in keys[group] if key in aliases]:
            target = matches[0]
            # A replacement denotes the group that it matches, unless it only changes the case of that group's label.
            if target is not None and target not in keys and target.casefold() != group.casefold():
                target = group_by_key.get(target.casefold(), target)
                target = aliases.get(target.casefold()) or target
            if target != group:
                replacements[group] = target
    return replacements


def _replace_labels(column: pd.Series, replacements: Replacements) -> pd.Series:
    return column.mask(column.isin(list(replacements)), column.map(replacements).astype("str"))
