"""Every use of a private PyKEEN, torch or importlib name, so that an upgrade has one file to check.

Overrides of protected hooks, such as ``Model._reset_parameters_``, stay in their subclasses. Registration imports this
module while PyKEEN may be partially initialised, so every third-party import is lazy.
"""

from collections.abc import Callable, Mapping, MutableMapping
from pathlib import Path
from types import ModuleType
from typing import Any

lazy import numpy as np
lazy import torch
lazy from pykeen.evaluation.rank_based_evaluator import _iter_ranks
lazy from pykeen.losses import Loss
lazy from pykeen.models import Model
lazy from pykeen.nn import Embedding
lazy from pykeen.training import TrainingLoop
lazy from pykeen.triples import CoreTriplesFactory
lazy from pykeen.typing import InductiveMode
lazy from torch import Tensor, nn
lazy from torch.utils._pytree import tree_map_only


def is_initializing(module: ModuleType | None) -> bool:
    """Return whether the import of ``module`` is still in progress."""
    return getattr(getattr(module, "__spec__", None), "_initializing", False)


def read_binary_factory_state(directory: Path) -> MutableMapping[str, Any]:
    """Read the constructor arguments that ``CoreTriplesFactory.to_path_binary`` wrote."""
    return CoreTriplesFactory._from_path_binary(directory)


def count_entities(model: Model, mode: InductiveMode | None) -> int:
    """Return the number of entities that ``model`` scores in ``mode``. An unsupported mode raises an error."""
    return model._get_entity_len(mode=mode)


def get_torch_embedding(embedding: Embedding) -> nn.Embedding:
    """Return the torch module that holds the weights of a PyKEEN embedding."""
    return embedding._embeddings


def reject_loss_weights(loss: Loss, *weights: Tensor | None) -> None:
    """Raise PyKEEN's error for a loss without sample weights, unless all ``weights`` are ``None``."""
    for weight in weights:
        loss._raise_on_weights(weight)


def iter_rank_packs(ranks: Mapping[Any, list[np.ndarray]], num_candidates: Mapping[Any, list[np.ndarray]]) -> Any:
    """Yield the input of ``RankBasedMetricResults.from_ranks``, from ranks by (side, rank type) and counts by side."""
    return _iter_ranks(ranks, num_candidates)


def set_should_stop(loop: TrainingLoop, should_stop: bool) -> None:
    """Set whether ``loop`` stops after the current epoch."""
    loop._should_stop = should_stop


def set_completed_epochs(loop: TrainingLoop, epoch_count: int) -> None:
    """Make ``loop`` continue after ``epoch_count`` epochs, whose losses are recorded as NaN."""
    loop._epoch = epoch_count
    loop.losses_per_epochs = [np.nan] * epoch_count


def map_tensors[T](function: Callable[[Tensor], Tensor], container: T) -> T:
    """Apply ``function`` to every tensor in nested tuples, lists and dicts."""
    return tree_map_only(Tensor, function, container)


def get_uncoalesced_rows(gradient: Tensor) -> Tensor:
    """Return the row indices, shape ``(nnz,)``, of a sparse gradient, with duplicates and without a device sync."""
    return gradient._indices()[0]


def has_onednn_linear() -> bool:
    """Return whether this build of torch supports :func:`apply_onednn_linear`."""
    return hasattr(torch.ops.mkldnn, "_linear_pointwise")


def apply_onednn_linear(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """Return ``inputs @ weight.T + bias`` from oneDNN, for shapes ``(b, d)``, ``(n, d)`` and ``(n,)``."""
    return torch.ops.mkldnn._linear_pointwise(inputs.contiguous(), weight.contiguous(), bias, "none", [], "")


def exclude_from_ddp(module: nn.Module, names: list[str]) -> None:
    """Exclude the parameters and buffers in ``names`` from DDP's broadcasts and gradient reduction."""
    nn.parallel.DistributedDataParallel._set_params_and_buffers_to_ignore_for_model(module, names)


def has_forward_hooks(module: nn.Module) -> bool:
    """Return whether a hook can change the result of the ``forward`` of ``module`` or of a submodule."""
    if nn.modules.module._global_forward_hooks or nn.modules.module._global_forward_pre_hooks:
        return True
    return any(child._forward_hooks or child._forward_pre_hooks for child in module.modules())
