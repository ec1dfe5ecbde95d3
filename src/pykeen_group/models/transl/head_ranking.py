"""Score candidate heads under TransL, where a candidate's vector E(h, r) depends on the query relation."""

import threading
from collections.abc import Callable

import torch
from torch import Tensor

from ...nn.bags import sum_bags
from ...nn.distance import compute_pairwise_scores, compute_squared_norms, convert_squares_to_scores
from ...nn.products import compute_row_products
from .local_connection import sum_buckets
from .neighbourhood import Buckets
from .padding import Padding
from .segments import compute_segment_softmax, sum_segments
from .transform import RelationTransform

#: A relation with fewer queries is cheaper to score from the bucket sums than from its own table.
_MIN_TABLE_QUERIES = 12
#: Bounds the temporary matrices of buckets x queries.
_MAX_BLOCK_ELEMENTS = 2**22
#: Bounds the cached statistics, which would otherwise grow with relations x candidates.
_MAX_CACHE_ELEMENTS = 2**25
#: Scoring from bucket sums shifts every candidate's softmax by one maximum, so a wider range of logits would underflow.
_MAX_LOGIT_RANGE = 50


class HeadScorer:
    """Score ``n`` candidate heads with ``k`` buckets in total, for fixed parameters. It is thread-safe.

    A frequent relation gets a table of every E(h, r), in O(k d) time, and then costs O(n d) per query. Rare relations
    are scored together from the bucket sums, in O(k d) per query.

    :param neighbour_vectors: shape ``(m, d)``. The vectors of ``buckets.entities``.
    :param logits: shape ``(num_relations + 1, num_relations)``. W.
    """

    def __init__(
        self,
        buckets: Buckets,
        neighbour_vectors: Tensor,
        logits: Tensor,
        padding: Padding | None,
        transform: RelationTransform,
        power_norm: bool,
    ) -> None:
        self.buckets = buckets
        self.logits = logits
        self.padding = padding
        self.transform = transform
        self.power_norm = power_norm
        self.bucket_sums = sum_buckets(neighbour_vectors, buckets)
        self.bucket_indices = torch.arange(len(self.bucket_sums), device=self.bucket_sums.device)
        self.num_candidates = len(buckets.head_offsets) - 1
        self._last_table: tuple[int | None, Tensor | None] = None, None
        #: By relation, each candidate's squared norm of E(h, r), and its reciprocal softmax denominator.
        self._statistics: dict[int, tuple[Tensor, Tensor]] = {}

    def score_queries(self, relations: Tensor, queries: Tensor, is_reused: bool = False) -> Tensor:
        """Score the candidates, into shape ``(b, n)``, for ``(b,)`` relations and ``(b, d)`` vectors ``V[t] - R[r]``.

        :param is_reused: Whether many more calls follow, which amortises the statistics of the rare relations.
        """
        distinct, inverse, counts = relations.unique(return_inverse=True, return_counts=True)
        min_logits, max_logits = self.logits[:, distinct].detach().aminmax(dim=0)
        is_rare = (counts < _MIN_TABLE_QUERIES) & (max_logits - min_logits < _MAX_LOGIT_RANGE) & is_reused
        is_rare &= self.transform.is_identity and self.padding is None  # the bucket sums include neither
        if len(distinct) == 1 and not is_rare:
            return self._score_from_table(int(distinct), queries)
        scores = queries.new_empty(len(queries), self.num_candidates)
        for relation in distinct[~is_rare].tolist():
            rows = (relations == relation).nonzero()[:, 0]
            scores.index_copy_(0, rows, self._score_from_table(relation, queries[rows]).to(scores.dtype))
        if is_rare.any():
            for rows in is_rare[inverse].nonzero()[:, 0].split(max(1, _MAX_BLOCK_ELEMENTS // len(self.bucket_sums))):
                scores.index_copy_(0, rows, self._score_from_buckets(relations[rows], queries[rows]).to(scores.dtype))
        return scores

    def _compute_table(self, relation: int) -> tuple[Tensor, Tensor]:
        """Return every candidate's E(h, r), shape ``(n, d)``, and its unpadded log-normaliser, shape ``(n,)``."""
        buckets = self.buckets
        logits = self.logits[:, relation].contiguous().index_select(0, buckets.relations)
        weights, normalisers = compute_segment_softmax(logits, buckets.sizes, buckets.head_indices, self.num_candidates)
        table = sum_bags(self.bucket_sums, self.bucket_indices, buckets.head_offsets, weights)
        if self.padding is not None:
            entry_counts = sum_segments(buckets.sizes, buckets.head_indices, self.num_candidates)
            table = self.padding(table, self.padding.compute_weights(normalisers, entry_counts))
        return table, normalisers

    def _score_from_table(self, relation: int, queries: Tensor) -> Tensor:
        last_relation, table = self._last_table
        if table is None or last_relation != relation:
            table = self.transform(self._compute_table(relation)[0], self.bucket_indices.new_tensor([relation]))
            self._last_table = relation, table
        return compute_pairwise_scores(queries, table, power_norm=self.power_norm)

    def _score_from_buckets(self, relations: Tensor, queries: Tensor) -> Tensor:
        """Expand ``|E(h, r) - q|^2``, in which ``E(h, r).q`` is a weighted sum of the buckets' products with q."""
        if len(self._statistics) * self.num_candidates > _MAX_CACHE_ELEMENTS:
            self._statistics = {}  # not cleared, since another thread may be reading it
        cache = self._statistics
        for relation in set(relations.tolist()) - cache.keys():
            table, normalisers = self._compute_table(relation)
            reciprocals = (self.logits[:, relation].max() - normalisers).exp()
            cache[relation] = compute_squared_norms(table), reciprocals
        statistics = [cache[relation] for relation in relations.tolist()]
        squared_norms, reciprocals = (torch.stack(part) for part in zip(*statistics, strict=True))
        logits = self.logits[:, relations]
        weights = (logits - logits.amax(dim=0)).exp().index_select(0, self.buckets.relations)
        bucket_products = weights.mul_(compute_row_products(self.bucket_sums, queries))
        products = sum_bags(bucket_products, self.bucket_indices, self.buckets.head_offsets)
        squares = squared_norms.addcmul_(products.T, reciprocals, value=-2)
        return convert_squares_to_scores(squares.add_(compute_squared_norms(queries)[:, None]), self.power_norm)


class HeadScorerCache:
    """Keep a :class:`HeadScorer` between batches, until the value of a parameter changes.

    Values are compared, because a write through ``.data`` does not increment a tensor's version counter.
    """

    def __init__(self) -> None:
        self._scorer: HeadScorer | None = None
        self._parameters: list[Tensor] = []
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return type(self), ()  # a pickled or copied model starts with an empty cache

    def get_scorer(self, build_scorer: Callable[[], HeadScorer], *parameters: Tensor) -> HeadScorer:
        """Return the cached scorer, or rebuild it if ``parameters`` have changed."""
        with self._lock:
            if self._scorer is None or not all(map(_is_identical, parameters, self._parameters, strict=True)):
                self._scorer = build_scorer()
                self._parameters = [parameter.clone() for parameter in parameters]
            return self._scorer


def _is_identical(first: Tensor, second: Tensor) -> bool:
    return (first.device, first.dtype) == (second.device, second.dtype) and torch.equal(first, second)
