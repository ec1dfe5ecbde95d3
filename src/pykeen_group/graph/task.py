"""The link prediction task between groups."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np


@dataclass(frozen=True, eq=False)
class GroupTask:
    """The relation to predict, and the groups that are its candidates."""

    #: The relation's id in the triples factory.
    relation: int
    #: shape ``(num_groups,)``. The groups' entity ids, in ascending order.
    groups: np.ndarray
    #: shape ``(n, 3)``. The training triples that link two groups.
    links: np.ndarray
    #: shape ``(m, 3)``. The dataset's validation triples. They are for the evaluator, and no model reads them.
    validation_links: np.ndarray = field(default_factory=lambda: np.empty((0, 3), dtype=np.int64))

    @classmethod
    def from_triples(cls, triples: np.ndarray, relation: int, groups: np.ndarray) -> Self:
        """Return the task whose training links are those among ``triples``, shape ``(n, 3)``."""
        task = cls(relation, groups, triples[:0])
        return replace(task, links=task.select_links(triples))

    def select_links(self, triples: np.ndarray) -> np.ndarray:
        """Return the rows of ``triples``, shape ``(n, 3)``, that link two different groups by the relation."""
        heads, relations, tails = triples.T
        is_between_groups = np.isin(heads, self.groups) & np.isin(tails, self.groups)
        return triples[is_between_groups & (relations == self.relation) & (heads != tails)]

    def build_self_loops(self) -> np.ndarray:
        """Return each group's self-loop, shape ``(num_groups, 3)``: a group is never its own candidate partner."""
        return np.stack([self.groups, np.full_like(self.groups, self.relation), self.groups], axis=1)
