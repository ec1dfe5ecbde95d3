"""TransL."""

import math
import sys
from collections.abc import Mapping
from functools import partial
from typing import Any, ClassVar

import torch
from class_resolver import Hint, HintOrType
from pykeen.constants import DEFAULT_EMBEDDING_HPO_EMBEDDING_DIM_RANGE
from pykeen.losses import Loss
from pykeen.triples import CoreTriplesFactory
from pykeen.typing import LABEL_HEAD, LABEL_TAIL, Constrainer, Initializer, Target
from torch import Tensor, nn

from ...errors import InputError
from ...nn.losses import AdaptiveMarginLoss, DistanceMarginLoss
from ..arguments import validate_count, validate_number
from ..protocols import BatchIndexer, Candidates, Queries, ScoreMatrix, TrainingHints
from ..translation import TranslationModel, get_training_triples
from .batch_indices import BatchIndices, compute_batch_indices
from .defaults import init_small_normal_, is_default_loss, scale_margins
from .edges import EdgeIndex
from .explanation import TransLExplanation
from .head_ranking import HeadScorer, HeadScorerCache
from .interaction import TransLInteraction
from .links import DirectLinks, LinkTerms, Paths
from .local_connection import LocalConnection, sum_buckets, validate_relation_count
from .neighbourhood import Connections, Neighbourhood
from .padding import Padding
from .paths import ShortPaths
from .transform import RelationTransform

#: Entry counts up to this are exact in float32.
_MAX_PADDING = 2**24


class TransL(TranslationModel):
    r"""A translation from the head's local connection: :math:`-\|E(h, r) + r - t\|_2`, or its square.

    :math:`E(h, r)` is a mean of *h* and its neighbours, weighted by a softmax over ``connection_logits[i, r]``, where
    *i* is the relation to the neighbour. In training mode, the triple being scored is masked in it.

    :param power_norm: Whether to square the distance, as the paper does and its authors' code does not. Both forms
        rank alike, and the unsquared one trains better.
    :param leave_out: What training masks in a triple's own score: the ``triple``, or every edge of its ``pair``.
    :param self_logit: The initial logit of the head itself. That of its neighbours is 0.
    :param padding: The number of entries to which a smaller local connection is padded, with copies of one learned
        entity. The authors' program pads to 50, and 0 disables padding.
    :param scale: An extension: whether each relation scales the coordinates of :math:`E(h, r)`.
    :param rotation: An extension: whether each relation rotates pairs of those coordinates.
    :param link_terms: An extension: whether each training edge from *h* to *t* adds a learned term to the score.
    :param path_terms: An extension: link terms, a term for each two-edge path from *h* to *t*, and one for *t* = *h*.
    :param dropout: The dropout probability of the coordinates of :math:`E(h, r)`.
    :param self_dropout: The probability that a training query's :math:`E(h, r)` excludes the head itself.
    :param max_relations: The limit on relations, including inverse ones, since memory grows with their square.
    :param sparse: Whether gradients are sparse, for an optimiser such as ``sparseadam``.
    :param paper_loss: Whether :class:`DistanceMarginLoss` replaces a ``MarginRankingLoss`` with default settings.

    ---
    name: TransL
    citation:
        author: Cui
        year: 2020
        link: https://github.com/KGCompletion/TransL
    """

    interaction: TransLInteraction
    loss_default = DistanceMarginLoss
    loss_default_kwargs = None
    hpo_default: ClassVar[Mapping[str, Any]] = {
        "embedding_dim": DEFAULT_EMBEDDING_HPO_EMBEDDING_DIM_RANGE,
        "power_norm": {"type": bool},
        "self_logit": {"type": float, "low": 0.0, "high": 8.0},
    }
    legacy_arguments: ClassVar[Mapping[str, Any]] = {"max_relations": sys.maxsize}
    previous_defaults: ClassVar[Mapping[str, Any]] = {"self_logit": 6.0, "dropout": 0.0}

    def __init__(
        self,
        *,
        triples_factory: CoreTriplesFactory,
        embedding_dim: int = 128,
        power_norm: bool = False,
        leave_out: str = "triple",
        self_logit: float = 3.0,
        padding: int = 0,
        scale: bool = False,
        rotation: bool = False,
        link_terms: bool = False,
        path_terms: bool = False,
        dropout: float = 0.2,
        self_dropout: float = 0.0,
        max_relations: int = 4096,
        sparse: bool = False,
        paper_loss: bool = True,
        loss: HintOrType[Loss] = None,
        entity_initializer: Hint[Initializer] = init_small_normal_,
        entity_constrainer: Hint[Constrainer] = None,
        relation_initializer: Hint[Initializer] = init_small_normal_,
        relation_constrainer: Hint[Constrainer] = None,
        **kwargs,
    ) -> None:
        validate_number("self_logit", self_logit, -math.inf)
        validate_number("dropout", dropout, 0, 1, interval="[)")
        validate_number("self_dropout", self_dropout, 0, 1, interval="[)")
        validate_number("padding", padding, 0, _MAX_PADDING)
        if padding:
            validate_count("padding", padding)
        if leave_out not in ("triple", "pair"):
            raise InputError(f"leave_out must be 'triple' or 'pair', not {leave_out!r}.")
        validate_relation_count(triples_factory.num_relations, max_relations)
        triples = get_training_triples(triples_factory)
        super().__init__(
            triples_factory=triples_factory,
            interaction=TransLInteraction(power_norm=power_norm),
            embedding_dim=embedding_dim,
            sparse=sparse,
            paper_loss=paper_loss,
            loss=loss,
            entity_initializer=entity_initializer,
            entity_constrainer=entity_constrainer,
            relation_initializer=relation_initializer,
            relation_constrainer=relation_constrainer,
            **kwargs,
        )
        if isinstance(self.loss, AdaptiveMarginLoss):
            raise InputError("TransL has no margins for AdaptiveMarginLoss: use TransA, or choose another loss.")
        if is_default_loss(loss, kwargs.get("loss_kwargs")) and isinstance(self.loss, DistanceMarginLoss):
            self.loss = scale_margins(self.loss, len(triples), embedding_dim)
        edges = EdgeIndex(triples, self.num_entities, self.num_relations)
        mask_pairs = leave_out == "pair"
        compact = self.entity_representations[0].needs_row_lookup
        links = None
        if link_terms or path_terms:
            links = (ShortPaths if path_terms else DirectLinks)(triples, edges, mask_pairs)
        del triples  # the neighbourhood's temporaries then reuse its memory
        self.neighbourhood = Neighbourhood(edges, mask_pairs, compact)
        self.local_connection = LocalConnection(
            self.num_relations,
            self_logit=self_logit,
            dropout=dropout,
            self_dropout=self_dropout,
            padding=Padding.from_entities(padding, self.entity_representations[0].weight, sparse) if padding else None,
            sparse=sparse,
        )
        self.transform = RelationTransform(
            self.num_relations, embedding_dim, scale=scale, rotation=rotation, sparse=sparse
        )
        self.links: DirectLinks | ShortPaths | None = links
        self.link_terms = None if links is None else LinkTerms(links.num_path_types, self.num_relations, sparse)
        self._head_scorer_cache = HeadScorerCache()
        # Equal queries mask different edges, so sharing a row adds noise. Without dropout, the loss stays exact.
        shares_rows = bool(dropout) and self.use_inverse_triples and self.links is None
        self.training_hints = TrainingHints(
            temperature=0.09, deduplicate_queries=shares_rows, group_by_head=True, relation_dependent_heads=True
        )

    @property
    def connection_logits(self) -> nn.Parameter:
        """W, shape ``(relations + 1, relations)``: the neighbour's relation (last, "self") by the query relation."""
        return self.local_connection.connection_logits

    def explain_query(self, head: int, relation: int, links: Tensor | None = None) -> TransLExplanation:
        """Return the neighbours behind a query's scores. A new head is given by its ``(n, 3)`` ``links``."""
        if links is None:
            return TransLExplanation.from_known_head(self, head, relation)
        return TransLExplanation.from_links(self, links, relation)

    def embed_heads(self, connections: Connections, relations: Tensor, allow_dropout: bool = True) -> Tensor:
        """Return each E(h, r) after any scale and rotation, shape ``(b, d)``, for ``(b,)`` or ``(1,)`` relations."""
        [bucket_sums] = self._sum_bags(connections)
        return self.transform(self.local_connection(bucket_sums, connections, allow_dropout=allow_dropout), relations)

    def score_means(self, means: Tensor, relations: Tensor, tail_vectors: Tensor, paths: Paths | None = None) -> Tensor:
        """Score ``b`` triples from ``(b, d)`` vectors E(h, r), ``(b,)`` relations and ``(b, d)`` tails, broadcast."""
        query_vectors = self.transform(means, relations) + self.relation_representations[0](relations)
        return self._score_vectors(query_vectors, tail_vectors, paths)

    def _score_vectors(self, query_vectors: Tensor, tail_vectors: Tensor, paths: Paths | None) -> Tensor:
        """Score broadcastable ``(b, d)`` vectors, and add the terms of their ``paths``, into shape ``(b,)``."""
        scores = self.interaction.score_differences(query_vectors - tail_vectors)
        return scores if self.link_terms is None or paths is None else scores + self.link_terms(paths, len(scores))

    def _sum_bags(self, connections: Connections, *extra_counts: int) -> tuple[Tensor, ...]:
        """Return the ``(k, d)`` bucket sums, and then the extra entities' vectors, split by ``extra_counts``."""
        buckets = connections.buckets
        sums = sum_buckets(self.entity_representations[0](buckets.entities), buckets)
        return sums.split([len(buckets.sizes), *extra_counts])

    def score_masked(self, triples: Tensor, positives: Tensor) -> Tensor:  # noqa: D102
        heads, relations, tails = triples.unbind(dim=1)
        masked_tails = positives[:, 2].where((triples[:, :2] == positives[:, :2]).all(dim=1), tails)
        return self._score_triples(heads, relations, tails, masked_tails)[:, None]

    def _score_triples(
        self, heads: Tensor, relations: Tensor, tails: Tensor, masked_tails: Tensor | None = None
    ) -> Tensor:
        """In training mode, mask each head's edge to its tail, or to the one in ``masked_tails``."""
        entities = [tails] if masked_tails is None else [tails, masked_tails]
        masked_tails = entities[-1] if self.training else None
        connections = self.neighbourhood.get_connections(heads, relations, masked_tails, torch.cat(entities))
        bucket_sums, *vectors = self._sum_bags(connections, *map(len, entities))
        means = self.local_connection(bucket_sums, connections, masked_vectors=vectors[-1] if self.training else None)
        paths = None if self.links is None else self.links.find_for_triples(heads, relations, tails, self.training)
        return self.score_means(means, relations, vectors[0], paths)

    def _score_candidates(
        self, side: Target, query_entities: Tensor, relations: Tensor, candidates: Tensor | None
    ) -> Tensor:
        entities = self.entity_representations[0]
        r = self.relation_representations[0](relations)
        if side == LABEL_TAIL:
            h = self.embed_heads(self.neighbourhood.get_connections(query_entities, relations), relations)
            scores = self._build_score_matrix(h + r, entities(candidates)).compute_scores()
        elif candidates is None and not torch.is_grad_enabled():
            parameters = entities.weight, *self.local_connection.parameters(), *self.transform.parameters()
            scorer = self._head_scorer_cache.get_scorer(self._build_head_scorer, *parameters)
            scores = scorer.score_queries(relations, entities(query_entities) - r, is_reused=True)
        else:
            scores = self._build_head_scorer(candidates).score_queries(relations, entities(query_entities) - r)
        if self.links is not None and self.link_terms is not None:
            elements, paths = self.links.find_for_block(side, query_entities, relations, candidates)
            scores = self.link_terms.add_to_scores(scores, elements, paths)
        if not self.training:
            return scores

        # Rescore each positive candidate with its own edge masked.
        rows, columns, _ = self.neighbourhood.mask.find_candidates(side, query_entities, relations, candidates)
        targets = columns if candidates is None else candidates[columns]
        heads, tails = (query_entities[rows], targets) if side == LABEL_TAIL else (targets, query_entities[rows])
        return scores.index_put((rows, columns), self._score_triples(heads, relations[rows], tails))

    def _build_head_scorer(self, heads: Tensor | None = None) -> HeadScorer:
        heads = torch.arange(self.num_entities, device=self.device) if heads is None else heads
        buckets = self.neighbourhood.get_buckets(heads)
        neighbours = self.entity_representations[0](buckets.entities)
        logits = self.local_connection.read_logits()
        return HeadScorer(
            buckets, neighbours, logits, self.local_connection.padding, self.transform, self.interaction.power_norm
        )

    def create_batch_indexer(self) -> BatchIndexer:  # noqa: D102
        return partial(compute_batch_indices, self.neighbourhood, self.links)

    def score_shared(  # noqa: D102
        self, triples: Tensor, queries: Queries, candidates: Candidates, indices: BatchIndices
    ) -> tuple[Tensor, list[ScoreMatrix]]:
        bucket_sums, t, candidate_tails = self._sum_bags(indices.connections, len(triples), len(candidates[LABEL_TAIL]))
        shared_rows = indices.shared_rows
        dropout_ids = None if shared_rows is None else shared_rows.rows
        # As at test time, the negatives are scored in a graph that lacks a positive: their own, or their row's.
        h = self.local_connection(bucket_sums, indices.connections, masked_vectors=t, dropout_ids=dropout_ids)
        h = self.transform(h, indices.relations)
        r = self.relation_representations[0](triples[:, 1])
        matrices: dict[Target, ScoreMatrix] = {}
        if LABEL_HEAD in candidates:
            h, *run_heads = h.split([len(triples), *[len(candidates[LABEL_HEAD])] * len(indices.run_sizes)])
            blocks = list(map(self._build_score_matrix, (t - r).split(indices.run_sizes), run_heads, strict=True))
            matrices[LABEL_HEAD] = (
                blocks[0] if len(blocks) == 1 else torch.cat([block.compute_scores() for block in blocks])
            )
        query_vectors = h + r
        row_vectors = query_vectors
        if shared_rows is not None:
            row_vectors = query_vectors.index_select(0, shared_rows.representatives)
        matrices[LABEL_TAIL] = self._build_score_matrix(row_vectors, candidate_tails)
        if self.link_terms is not None:
            for side, (elements, paths) in indices.candidate_paths.items():
                matrices[side] = self.link_terms.add_to_matrix(matrices[side], elements, paths)
        return self._score_vectors(query_vectors, t, indices.paths)[:, None], [matrices[side] for side in candidates]
