"""Any PyKEEN model's scores, as log-probabilities of directed queries' targets."""

from typing import NamedTuple, Self

import numpy as np
import torch
from pykeen.models import Model
from pykeen.typing import LABEL_HEAD, LABEL_TAIL
from torch import Tensor

from ...errors import DivergenceError
from ..adapters import count_floats_per_score, predict_targets
from .graph import Queries

#: A finite log-probability below that of any entity that can be a candidate.
MASK_SCORE = -1e9
#: The most elements in the temporaries of a model that holds a vector for each score.
_MAX_BATCH_FLOATS = 2**25


class BaseScores(NamedTuple):
    """The base model's scores for a batch of ``b`` queries."""

    #: Shape ``(b, num_entities)``: normalised over the entities that are not the query's targets in training.
    log_probabilities: Tensor
    #: The same, with :data:`MASK_SCORE` for the training targets.
    masked: Tensor
    #: Shape ``(b,)``: the logarithm of the probability that the base model leaves to those other entities.
    log_unknown_mass: Tensor

    @classmethod
    def from_logits(cls, logits: Tensor, queries: Queries) -> Self:
        """Normalise ``logits``, shape ``(b, num_entities)``, which are overwritten."""
        rows, targets = (torch.from_numpy(ids).to(logits.device, torch.long) for ids in queries.get_known_targets())
        logits -= logits.amax(dim=1, keepdim=True)
        positive_logits = logits[rows, targets]
        masked = logits.index_put((rows, targets), logits.new_tensor(MASK_SCORE))
        normalizers = masked.logsumexp(dim=1)
        normalizers = normalizers.where(normalizers > MASK_SCORE / 2, 0)  # every entity is a training target
        total_mass = normalizers.exp().index_add_(0, rows, positive_logits.exp())
        masked -= normalizers[:, None]
        return cls(logits.sub_(normalizers[:, None]), masked, normalizers - total_mass.log())


def score_targets(model: Model, entities: np.ndarray, relation: int, targets: np.ndarray | None = None) -> Tensor:
    """Score ``(n,)`` targets (by default, all) of a directed ``relation`` from ``(b,)`` entities; shape ``(b, n)``."""
    side = LABEL_HEAD if relation % 2 else LABEL_TAIL
    triples = torch.from_numpy(np.stack([entities, np.full_like(entities, relation // 2), entities], axis=1))
    ids = None if targets is None else torch.from_numpy(targets).to(model.device)
    num_targets = model.num_entities if ids is None else len(ids)
    batch_size = max(1, _MAX_BATCH_FLOATS // (num_targets * count_floats_per_score(model)))
    blocks = [predict_targets(model, batch.to(model.device), side, ids) for batch in triples.split(batch_size)]
    scores = (blocks[0] if len(blocks) == 1 else torch.cat(blocks)).float()
    if model.predict_with_sigmoid:
        scores = scores.logit(eps=torch.finfo(scores.dtype).eps)
    if not scores.sum().isfinite():
        raise DivergenceError(f"{type(model).__name__} gave scores that are not finite, so it cannot be reranked.")
    return scores
