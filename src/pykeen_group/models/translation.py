"""The base class of the translation models: their embedding tables, their loss, and PyKEEN's scoring methods."""

import logging
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import torch
from class_resolver import Hint, HintOrType, OptionalKwargs
from pykeen.losses import Loss, MarginRankingLoss, loss_resolver
from pykeen.models import ERModel
from pykeen.models.nbase import iter_slices
from pykeen.nn.modules import NormBasedInteraction
from pykeen.regularizers import Regularizer
from pykeen.triples import CoreTriplesFactory, KGInfo
from pykeen.typing import LABEL_HEAD, LABEL_TAIL, Constrainer, InductiveMode, Initializer, Target
from torch import Tensor, nn

from .._compat import count_entities
from ..datasets.factory import get_group_task
from ..errors import InputError
from ..graph.triples import add_inverse_triples
from ..nn.distance import LazyScoreMatrix
from ..nn.embedding import RowEmbedding
from ..nn.precision import disable_autocast
from ..nn.products import warm_up_allocator
from .arguments import RecordsArguments, validate_count
from .protocols import Candidates, Queries, ScoreMatrix

logger = logging.getLogger(__name__)


def get_training_triples(triples_factory: KGInfo) -> Tensor:
    """Return the ``(n, 3)`` training triples, including inverse ones, with the relation ids that a model scores."""
    if not isinstance(triples_factory, CoreTriplesFactory) or not triples_factory.num_triples:
        raise InputError("This model reads the training graph, so it needs a triples factory with at least one triple.")
    return add_inverse_triples(triples_factory, triples_factory.mapped_triples).cpu()


class TranslationModel(ERModel[Tensor, Tensor, Tensor], RecordsArguments):
    """A model whose score is the negated distance from a translated head to a tail.

    A subclass scores lists of triples and blocks of candidates, and PyKEEN's ``score_*`` methods are derived from
    those. The initializers, the constrainers and the regulariser are those of PyKEEN's ``Embedding``.
    """

    interaction: NormBasedInteraction
    entity_representations: Sequence[RowEmbedding]
    relation_representations: Sequence[RowEmbedding]

    def __init__(
        self,
        *,
        triples_factory: CoreTriplesFactory,
        embedding_dim: int,
        sparse: bool = False,
        paper_loss: bool = False,
        loss: HintOrType[Loss] = None,
        loss_kwargs: OptionalKwargs = None,
        regularizer: HintOrType[Regularizer] = None,
        regularizer_kwargs: OptionalKwargs = None,
        entity_initializer: Hint[Initializer] = None,
        entity_initializer_kwargs: OptionalKwargs = None,
        entity_constrainer: Hint[Constrainer] = None,
        entity_constrainer_kwargs: OptionalKwargs = None,
        relation_initializer: Hint[Initializer] = None,
        relation_initializer_kwargs: OptionalKwargs = None,
        relation_constrainer: Hint[Constrainer] = None,
        relation_constrainer_kwargs: OptionalKwargs = None,
        **kwargs: Any,
    ) -> None:
        validate_count("embedding_dim", embedding_dim)
        shared = {"shape": embedding_dim, "sparse": sparse}
        shared |= _build_embedding_kwargs("regularizer", regularizer, regularizer_kwargs)
        super().__init__(
            triples_factory=triples_factory,
            entity_representations=RowEmbedding,
            entity_representations_kwargs=shared
            | _build_embedding_kwargs("entity_initializer", entity_initializer, entity_initializer_kwargs)
            | _build_embedding_kwargs("entity_constrainer", entity_constrainer, entity_constrainer_kwargs),
            relation_representations=RowEmbedding,
            relation_representations_kwargs=shared
            | _build_embedding_kwargs("relation_initializer", relation_initializer, relation_initializer_kwargs)
            | _build_embedding_kwargs("relation_constrainer", relation_constrainer, relation_constrainer_kwargs),
            loss=self._resolve_loss(loss or self.loss_default, loss_kwargs, paper_loss),
            **kwargs,
        )
        warm_up_allocator()
        self.group_task = get_group_task(triples_factory)

    @property
    def device(self) -> torch.device:
        """The device of the embeddings. PyKEEN's property visits every module, and its loops read it at each step."""
        return self.entity_representations[0].weight.device

    @classmethod
    def _resolve_loss(cls, hint: HintOrType[Loss], loss_kwargs: OptionalKwargs, paper_loss: bool) -> Loss:
        """Build the loss. With ``paper_loss``, replace the one that ``pipeline()`` passes when none is chosen."""
        _validate_hint_kwargs("loss", hint, loss_kwargs)
        loss = loss_resolver.make(hint, loss_kwargs)
        if paper_loss and type(loss) is MarginRankingLoss and (loss.margin, loss.reduction) == (1, "mean"):
            logger.warning(
                "%s trains with its paper's %s instead of PyKEEN's default MarginRankingLoss; "
                "paper_loss=False keeps that one.",
                cls.__name__,
                cls.loss_default.__name__,
            )
            return cls.loss_default()
        return loss

    @abstractmethod
    def _score_triples(self, heads: Tensor, relations: Tensor, tails: Tensor) -> Tensor:
        """Score triples. All shapes are ``(b,)``."""

    @abstractmethod
    def _score_candidates(
        self, side: Target, query_entities: Tensor, relations: Tensor, candidates: Tensor | None
    ) -> Tensor:
        """Score ``(n,)`` candidates (``None``: all entities) as the ``side`` of ``(b,)`` queries, into ``(b, n)``."""

    @abstractmethod
    def score_shared(
        self, triples: Tensor, queries: Queries, candidates: Candidates, indices: Any
    ) -> tuple[Tensor, Sequence[ScoreMatrix]]:
        """Implement :class:`~pykeen_group.models.protocols.SharedScorer`."""

    def _attach_loss_inputs(self, scores: Tensor, heads: Tensor, relations: Tensor) -> Tensor:
        """Attach what the loss needs to ``scores``, whose shape ``heads`` and ``relations`` broadcast to."""
        return scores

    def _build_score_matrix(self, queries: Tensor, candidates: Tensor) -> LazyScoreMatrix:
        """Compare ``(b, d)`` translated queries with ``(n, d)`` candidates, under the interaction's norm."""
        return LazyScoreMatrix(queries, candidates, self.interaction.p, self.interaction.power_norm)

    def _embed_entities(self, *ids: Tensor) -> tuple[Tensor, ...]:
        """Embed several ``(n,)`` id tensors in one lookup, since each lookup's gradient is as large as the table."""
        return self.entity_representations[0](torch.cat(ids)).split([len(part) for part in ids])

    def forward(
        self,
        h_indices: Tensor,
        r_indices: Tensor,
        t_indices: Tensor,
        slice_size: int | None = None,
        slice_dim: int = 0,
        *,
        mode: InductiveMode | None = None,
    ) -> Tensor:
        """Score the triples of three broadcastable id tensors."""
        count_entities(self, mode)  # rejects an inductive mode
        ids = torch.stack(torch.broadcast_tensors(h_indices, r_indices, t_indices))
        slices = ids.split(slice_size, dim=slice_dim % (ids.ndim - 1) + 1) if slice_size else [ids]
        parts = [self._score_triples(*part.reshape(3, -1)).view(part.shape[1:]) for part in slices]
        scores = torch.cat(parts, dim=slice_dim) if slice_size else parts[0]
        return self._attach_loss_inputs(scores, h_indices, r_indices)

    def score_hrt(self, hrt_batch: Tensor, *, mode: InductiveMode | None = None) -> Tensor:
        """Score ``(b, 3)`` triples, into shape ``(b, 1)``."""
        return self.forward(*hrt_batch.split(1, dim=1), mode=mode)

    def score_r(
        self,
        ht_batch: Tensor,
        *,
        slice_size: int | None = None,
        mode: InductiveMode | None = None,
        relations: Tensor | None = None,
    ) -> Tensor:
        """Score relations (by default, all) for ``(b, 2)`` heads and tails."""
        if relations is None:
            relations = torch.arange(self.num_relations, device=ht_batch.device)
        return self.forward(ht_batch[:, :1], relations, ht_batch[:, 1:], slice_size, slice_dim=1, mode=mode)

    def score_t(
        self,
        hr_batch: Tensor,
        *,
        slice_size: int | None = None,
        mode: InductiveMode | None = None,
        tails: Tensor | None = None,
    ) -> Tensor:
        """Score tails for ``(b, 2)`` heads and relations: all entities, ``(n,)`` shared or ``(b, n)`` per query."""
        heads, relations = hr_batch.split(1, dim=1)
        if tails is not None and tails.ndim > 1:
            return self.forward(heads, relations, tails.to(heads.device), slice_size, slice_dim=1, mode=mode)
        scores = self._score_side(LABEL_TAIL, heads[:, 0], relations[:, 0], tails, slice_size, mode)
        return self._attach_loss_inputs(scores, heads, relations)

    def score_h(
        self,
        rt_batch: Tensor,
        *,
        slice_size: int | None = None,
        mode: InductiveMode | None = None,
        heads: Tensor | None = None,
    ) -> Tensor:
        """Score heads for ``(b, 2)`` relations and tails: all entities, ``(n,)`` shared or ``(b, n)`` per query."""
        relations, tails = rt_batch.split(1, dim=1)
        if heads is not None and heads.ndim > 1:
            return self.forward(heads.to(tails.device), relations, tails, slice_size, slice_dim=1, mode=mode)
        scores = self._score_side(LABEL_HEAD, tails[:, 0], relations[:, 0], heads, slice_size, mode)
        if heads is None:
            heads = torch.arange(self.num_entities, device=tails.device)
        return self._attach_loss_inputs(scores, heads, relations)

    def _score_side(
        self,
        side: Target,
        query_entities: Tensor,
        relations: Tensor,
        candidates: Tensor | None,
        slice_size: int | None,
        mode: InductiveMode | None,
    ) -> Tensor:
        """Call :meth:`_score_candidates`, which has the same shapes, on slices of at most ``slice_size`` candidates."""
        count_entities(self, mode)  # rejects an inductive mode
        if candidates is not None:
            candidates = candidates.to(query_entities.device)
        with disable_autocast(query_entities.device):
            if not slice_size or slice_size >= self.num_entities:
                return self._score_candidates(side, query_entities, relations, candidates)
            slices = iter_slices(candidates, slice_size, total=self.num_entities, device=query_entities.device)
            return torch.cat([self._score_candidates(side, query_entities, relations, part) for part in slices], dim=1)


def _validate_hint_kwargs(name: str, hint: object, hint_kwargs: OptionalKwargs) -> None:
    """Reject keyword arguments that a resolver would drop, because there is nothing to construct."""
    if hint_kwargs and (hint is None or isinstance(hint, nn.Module)):
        raise InputError(f"{name}_kwargs has no effect unless {name} is given next to it, as a name or a class.")


def _build_embedding_kwargs(name: str, hint: object, hint_kwargs: OptionalKwargs) -> dict[str, Any]:
    """Return the ``Embedding`` arguments for a model argument such as ``entity_initializer``."""
    _validate_hint_kwargs(name, hint, hint_kwargs)
    key = name.rpartition("_")[2]
    return {key: hint, f"{key}_kwargs": hint_kwargs}
