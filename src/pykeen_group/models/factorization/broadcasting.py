"""Apply an interaction that has no factorization to every pair of a query and a candidate, in bounded memory."""

from functools import partial
from typing import Any

import torch
from pykeen.models import ERModel
from pykeen.nn.modules import parallel_slice_batches, parallel_unsqueeze
from pykeen.typing import LABEL_TAIL, Target
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from .normalization import BatchStatistics, replay_statistics

#: The floats in a slice's largest tensor: on the CPU, few enough for its cache.
_CPU_SLICE_SIZE = 2**20
_GPU_SLICE_SIZE = 2**27
#: If the largest tensors of all slices have more floats, the backward pass recomputes them instead of storing them.
_MAX_STORED_FLOATS = 2**27


def count_floats_per_pair(model: ERModel) -> int:
    """Return the size of the largest vector that the interaction computes for a score: an entity's or a layer's."""
    representations = model.entity_representations or model.relation_representations
    layers = [module for module in model.interaction.modules() if isinstance(module, nn.Linear)]
    return max(
        [torch.Size(representation.shape).numel() for representation in representations]
        + [max(layer.in_features, layer.out_features) for layer in layers]
    )


def score_by_broadcasting(
    model: ERModel, side: Target, entities: Any, relations: Any, candidates: Any, statistics: BatchStatistics
) -> Tensor:
    """Score the representations of ``n`` candidates for those of ``b`` queries, into shape ``(b, n)``.

    :param statistics: Those of the positive triples, for every batch normalisation layer that is training.
    """
    query_tensor = _get_first_tensor(entities)
    floats_per_query = len(_get_first_tensor(candidates)) * count_floats_per_pair(model)
    slice_size = max(1, (_CPU_SLICE_SIZE if query_tensor.is_cpu else _GPU_SLICE_SIZE) // floats_per_query)
    should_recompute = torch.is_grad_enabled() and len(query_tensor) * floats_per_query > _MAX_STORED_FLOATS

    def score_slice(h: Any, r: Any, t: Any) -> Tensor:
        with replay_statistics(statistics):
            return model.interaction(h=h, r=r, t=t)

    entities = parallel_unsqueeze(entities, dim=1)
    candidates = parallel_unsqueeze(candidates, dim=0)
    h, t = (entities, candidates) if side == LABEL_TAIL else (candidates, entities)
    slices = parallel_slice_batches(h, parallel_unsqueeze(relations, dim=1), t, split_size=slice_size, dim=0)
    compute_scores = partial(checkpoint, score_slice, use_reentrant=False) if should_recompute else score_slice
    return torch.cat([compute_scores(*representations) for representations in slices])


def _get_first_tensor(values: Any) -> Tensor:
    return values if isinstance(values, Tensor) else values[0]
