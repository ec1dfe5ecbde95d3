"""A request for partners, validated against the groups of a forecast."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from ...errors import InputError
from ...io.cells import convert_label
from .catalog import GroupCatalog

DEFAULT_TOP = 10

#: One label or name, or several.
type GroupNames = str | int | Iterable[str | int]


@dataclass(frozen=True, eq=False)
class Query:
    """The arguments of :meth:`Forecaster.forecast`, with the groups as entity ids."""

    #: shape ``(n,)``. Empty for every group.
    group_ids: np.ndarray
    #: shape ``(m,)``. Empty for the top partners.
    partner_ids: np.ndarray
    top: int
    include_known: bool
    conditions: tuple[str, ...]
    #: shape ``(num_groups,)``. Which groups meet the conditions.
    is_allowed: np.ndarray

    @classmethod
    def from_arguments(
        cls,
        catalog: GroupCatalog,
        group: GroupNames | None = None,
        *,
        partner: GroupNames | None = None,
        top: int = DEFAULT_TOP,
        include_known: bool = False,
        where: str | Iterable[str] = (),
    ) -> Self:
        """Resolve the names and the conditions, and raise an :class:`InputError` for an invalid combination."""
        if top < 1:
            raise InputError(f"top must be at least 1, not {top}.")
        if not isinstance(include_known, bool | np.bool_):
            raise InputError(f"include_known must be True or False, not {include_known!r}.")
        group_ids = catalog.find_groups(_convert_names(group))
        partner_ids = catalog.find_groups(_convert_names(partner))
        conditions = (where,) if isinstance(where, str) else tuple(where)
        if len(partner_ids) and not len(group_ids):
            raise InputError("A pair needs its other group too. Give it with --for (group=).")
        if len(partner_ids) and (conditions or top != DEFAULT_TOP):
            raise InputError("--partner (partner=) names the partner, so it takes neither --where nor --top.")
        if len(repeated_ids := np.intersect1d(group_ids, partner_ids)):
            raise InputError(f"{catalog.names[repeated_ids[0]]!r} cannot be its own partner. Name another group.")
        return cls(group_ids, partner_ids, top, include_known, conditions, catalog.match_conditions(conditions))


def _convert_names(names: GroupNames | None) -> list[str]:
    """Convert each name as the readers convert a cell, so that the number 7 finds the label ``"7"``."""
    if names is None:
        return []
    values = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    if not values:
        raise InputError("The list of groups is empty. Name a group, or pass None.")
    return list(map(convert_label, values))
