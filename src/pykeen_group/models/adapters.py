"""Give any PyKEEN model the interface of :mod:`.protocols`, with matrix products where its interaction allows them."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from pykeen.models import ERModel, Model
from pykeen.nn import Embedding, Representation
from pykeen.typing import LABEL_HEAD, LABEL_TAIL, InductiveMode, Target
from torch import Tensor, nn

from .._compat import has_forward_hooks
from ..graph.triples import split_triples
from ..nn.precision import disable_autocast
from .factorization.broadcasting import count_floats_per_pair
from .factorization.scorer import InteractionScorer, has_standard_scoring
from .protocols import (
    Candidates,
    HintedModel,
    Queries,
    RerankingModel,
    ScoreMatrix,
    SharedScorer,
    TrainingHints,
    VersionedModel,
)


def supports_matrix_scoring(model: Model) -> bool:
    """Return whether a training step on ``b`` queries and ``n`` shared candidates takes O(b n) memory, not O(b n d)."""
    if isinstance(model, SharedScorer):
        return True
    return has_standard_scoring(model) and InteractionScorer(model).trains_by_matrix_product


def supports_concurrent_scoring(model: Model) -> bool:
    """Return whether ``model`` scores by matrix product, in code that is known to be thread-safe."""
    return (
        supports_matrix_scoring(model) and not has_forward_hooks(model) and all(map(_is_thread_safe, model.modules()))
    )


def _is_thread_safe(module: nn.Module) -> bool:
    """Exclude what may store intermediate results: a user's code, and PyKEEN's other representations."""
    if _get_package(module) == "pykeen" and isinstance(module, Representation) and type(module) is not Embedding:
        return False
    functions = [module, getattr(module, "normalizer", None) or module]
    return all(_get_package(function) in ("torch", "pykeen", "pykeen_group") for function in functions)


def _get_package(function: object) -> str:
    return str(getattr(function, "__module__", "")).partition(".")[0]


def count_floats_per_score(model: Model, side: Target = LABEL_HEAD) -> int:
    """Return the memory per score of :func:`predict_targets`, in floats. Tails never need more than heads."""
    if isinstance(model, SharedScorer) or not isinstance(model, ERModel) or _predicts_by_product(model, side):
        return 1
    return count_floats_per_pair(model)


def get_training_hints(model: Model) -> TrainingHints:
    """Return the model's hints, or the defaults."""
    hints = model.training_hints if isinstance(model, HintedModel) else TrainingHints()
    if not has_standard_scoring(model):
        return hints
    # With dropout or batch normalisation, that scorer needs a row of scores for each triple.
    return dataclasses.replace(hints, deduplicate_queries=InteractionScorer(model).is_deterministic)


def get_base_model(model: Model) -> Model:
    """Return the first stage of a reranking model, and any other model itself."""
    return model.get_base_model() if isinstance(model, RerankingModel) else model


def get_legacy_arguments(model_class: type[Model]) -> Mapping[str, Any]:
    """Return the :attr:`~.protocols.VersionedModel.legacy_arguments` of a class, if it has any."""
    return model_class.legacy_arguments if isinstance(model_class, VersionedModel) else {}


def get_previous_defaults(model_class: type[Model]) -> Mapping[str, Any]:
    """Return the :attr:`~.protocols.VersionedModel.previous_defaults` of a class, if it has any."""
    return model_class.previous_defaults if isinstance(model_class, VersionedModel) else {}


def get_shared_scorer(model: Model, mode: InductiveMode | None) -> SharedScorer:
    """Return the fastest scorer that has the scores of ``model``."""
    if isinstance(model, SharedScorer):
        return model
    return InteractionScorer(model) if mode is None and has_standard_scoring(model) else _MethodScorer(model, mode)


class _MethodScorer:
    """A :class:`~.protocols.SharedScorer` that calls the model's own scoring methods."""

    def __init__(self, model: Model, mode: InductiveMode | None) -> None:
        self.model = model
        self.mode = mode

    def score_shared(
        self, triples: Tensor, queries: Queries, candidates: Candidates, indices: Any
    ) -> tuple[Tensor, list[ScoreMatrix]]:
        positives = self.model.score_hrt(triples, mode=self.mode)
        return positives, [self._score_side(queries[side], side, ids) for side, ids in candidates.items()]

    def _score_side(self, triples: Tensor, side: Target, candidates: Tensor) -> ScoreMatrix:
        if side == LABEL_TAIL:
            return self.model.score_t(triples[:, :2], tails=candidates, mode=self.mode)
        return self.model.score_h(triples[:, 1:], heads=candidates, mode=self.mode)


def predict_targets(
    model: Model, triples: Tensor, side: Target, candidates: Tensor | None = None, mode: InductiveMode | None = None
) -> Tensor:
    """Return ``model.predict``, shape ``(b, n)``, for ``(b, 3)`` triples and ``(n,)`` candidates (``None``: all)."""
    if mode is not None or not has_standard_scoring(model):
        return model.predict(triples, target=side, ids=candidates, mode=mode)
    device = model.device
    query_entities, relations, _ = split_triples(triples.to(device), side)
    if model.use_inverse_triples:  # a head is predicted as the tail of the inverse relation
        relations = 2 * relations + (side == LABEL_HEAD)
        side = LABEL_TAIL
    candidates = None if candidates is None else candidates.to(device)
    with disable_autocast(device):
        scores = InteractionScorer(model.eval()).score_candidates(side, query_entities, relations, candidates)
    return scores.sigmoid() if model.predict_with_sigmoid else scores


def _predicts_by_product(model: Model, side: Target) -> bool:
    side = LABEL_TAIL if model.use_inverse_triples else side
    return has_standard_scoring(model) and InteractionScorer(model).get_factorization(side, training=False) is not None
