"""PyKEEN's scoring methods for a model that scores only pairs of groups."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
import torch
from pykeen.losses import MarginRankingLoss
from pykeen.models import Model
from pykeen.triples import CoreTriplesFactory
from pykeen.typing import InductiveMode
from torch import Tensor, nn

from ..datasets.factory import GroupTriplesFactory
from ..errors import InputError
from .arguments import RecordsArguments

#: The score of any triple that is not a link between two different groups.
MASK_SCORE = -1


class GroupPairModel(Model, RecordsArguments):
    """A :class:`~pykeen_group.models.group_ranker.GroupRanker` that is also a PyKEEN model.

    A subclass implements :meth:`score_groups`. Any triple but a link between two different groups scores -1.
    """

    hpo_default: ClassVar[Mapping[str, Any]] = {}

    def __init__(self, *, triples_factory: CoreTriplesFactory, **kwargs) -> None:
        if not isinstance(triples_factory, GroupTriplesFactory):
            raise InputError(f"{type(self).__name__} scores links between groups, so it needs a GroupDataset.")
        super().__init__(triples_factory=triples_factory, **kwargs)
        # PyKEEN's pipeline always passes this loss, and its HPO samples the margin.
        message = f"loss has no effect on {type(self).__name__}, which does not learn from batches. Remove it."
        if type(self.loss) is not MarginRankingLoss:
            raise InputError(message)
        if self.loss.margin != 1:
            self.ignored_argument_messages = (message,)
        task = triples_factory.task
        self.group_task = task
        #: Whether a group has the same scores for its heads as for its tails.
        self.is_symmetric = not triples_factory.schema.directed
        #: shape ``(num_entities,)``. Each entity's group index, or -1 if it is not a group.
        self.group_indices = np.full(self.num_entities, -1)
        self.group_indices[task.groups] = np.arange(len(task.groups))
        self.unused = nn.Parameter(torch.zeros(()))  # PyKEEN's pipeline cannot run a model without a parameter

    def fit(self) -> Self:
        """Learn from the training factory. A heuristic has nothing to learn."""
        return self

    @abstractmethod
    def score_groups(self, query_indices: np.ndarray, *, incoming: bool = False) -> np.ndarray:
        """Score every group as the partner of each query group, shape ``(num_queries, num_groups)``.

        :param query_indices: shape ``(num_queries,)``. Group indices.
        :param incoming: Whether the partner is the head of the link, and not its tail.
        """

    def _score_candidates(
        self, queries: Tensor, relations: Tensor, candidates: Tensor | None, incoming: bool
    ) -> Tensor:
        """Score entities as the targets of queries, shape ``(batch_size, num_candidates)``.

        :param queries: shape ``(batch_size,)``. Entity ids.
        :param relations: shape ``(batch_size,)``. Relation ids, including those of inverse relations.
        :param candidates: shape ``(num_candidates,)`` or ``(batch_size, num_candidates)``. By default, all entities.
        """
        real_relations, is_inverse = np.divmod(relations.cpu().numpy(), 2 if self.use_inverse_triples else 1)
        rows = self.group_indices[queries.cpu().numpy()]
        columns = self.group_indices if candidates is None else self.group_indices[candidates.cpu().numpy()]
        columns = np.broadcast_to(columns, (len(rows), columns.shape[-1]))
        scores = np.full(columns.shape, MASK_SCORE, dtype=np.float32)
        is_group_query = (rows >= 0) & (real_relations == self.group_task.relation)
        for inverse in (False, True):
            if (selected := is_group_query & (is_inverse == inverse)).any():
                query_indices, row_indices = np.unique(rows[selected], return_inverse=True)
                group_scores = self.score_groups(query_indices, incoming=incoming != inverse)
                is_link = (columns[selected] >= 0) & (columns[selected] != rows[selected, None])
                scores[selected] = np.where(is_link, group_scores[row_indices[:, None], columns[selected]], MASK_SCORE)
        return torch.from_numpy(scores).to(self.device) + 0 * self.unused

    def score_hrt(self, hrt_batch: Tensor, *, mode: InductiveMode | None = None) -> Tensor:  # noqa: D102
        return self.score_t(hrt_batch[:, :2], tails=hrt_batch[:, 2:])

    def score_t(self, hr_batch: Tensor, *, tails: Tensor | None = None, **kwargs) -> Tensor:  # noqa: D102
        return self._score_candidates(hr_batch[:, 0], hr_batch[:, 1], tails, incoming=False)

    def score_h(self, rt_batch: Tensor, *, heads: Tensor | None = None, **kwargs) -> Tensor:  # noqa: D102
        return self._score_candidates(rt_batch[:, 1], rt_batch[:, 0], heads, incoming=True)

    def score_r(self, ht_batch: Tensor, *, relations: Tensor | None = None, **kwargs) -> Tensor:  # noqa: D102
        relations = torch.arange(self.num_relations) if relations is None else relations
        columns = relations.expand(len(ht_batch), -1).T
        scores = [self._score_candidates(ht_batch[:, 0], column, ht_batch[:, 1:], False) for column in columns]
        return torch.cat(scores, dim=1)

    def collect_regularization_term(self) -> Tensor:  # noqa: D102
        return self.unused.new_zeros(())

    def _get_entity_len(self, *, mode: InductiveMode | None) -> int:
        return self.num_entities

    def _reset_parameters_(self) -> None:
        pass
