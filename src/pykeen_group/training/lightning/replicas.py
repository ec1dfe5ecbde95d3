"""Synchronise the ranks' models where DDP does not, or would be too slow."""

import torch
from pykeen.triples import CoreTriplesFactory
from pytorch_lightning.strategies import Strategy
from torch import Tensor, distributed, nn

from ...datasets.fingerprint import compute_fingerprint
from ...errors import InputError


def validate_same_graph(triples_factory: CoreTriplesFactory, strategy: Strategy) -> None:
    """Raise an error on every rank unless all hold the same triples, in the same order."""
    digest = compute_fingerprint(triples_factory)
    if not strategy.reduce_boolean_decision(digest == strategy.broadcast(digest), all=True):
        raise InputError(
            "The ranks hold different training triples. Give every machine the same files, and any random split a "
            "fixed random_state."
        )


def list_constant_buffers(module: nn.Module) -> list[str]:
    """Return the names of the buffers that no step changes: all but the running statistics of normalisation layers."""
    return [
        name
        for prefix, part in module.named_modules()
        if not getattr(part, "track_running_stats", False)
        for name, _ in part.named_buffers(prefix, recurse=False)
    ]


def copy_from_first_rank(module: nn.Module) -> None:
    """Broadcast the ``state_dict`` of rank 0."""
    for tensor in module.state_dict().values():
        received = tensor.contiguous()
        distributed.broadcast(received, src=0)
        tensor.copy_(received)


def average_gradients(module: nn.Module) -> None:
    """Average gradients over the ranks. DDP supports sparse ones only from an ``nn.Embedding``, and only over Gloo."""
    for parameter in module.parameters():
        if parameter.grad is None:
            continue
        if parameter.grad.is_sparse:
            parameter.grad = _sum_sparse_gradient(parameter.grad.coalesce())
        else:
            distributed.all_reduce(parameter.grad)
        parameter.grad.div_(distributed.get_world_size())


def _sum_sparse_gradient(gradient: Tensor) -> Tensor:
    """Sum a sparse ``(n, d)`` gradient over the ranks, sending only its non-zero rows."""
    rows = gradient.indices()[0]
    counts = torch.cat(_gather_from_ranks(rows.new_tensor([len(rows)]))).tolist()

    def concatenate_ranks(local: Tensor) -> Tensor:
        padded = torch.cat([local, local.new_zeros(max(counts) - len(local), *local.shape[1:])])
        return torch.cat([part[:count] for part, count in zip(_gather_from_ranks(padded), counts, strict=True)])

    rows = concatenate_ranks(rows)
    values = concatenate_ranks(gradient.values())
    return torch.sparse_coo_tensor(rows[None], values, gradient.shape, check_invariants=False).coalesce()


def _gather_from_ranks(tensor: Tensor) -> list[Tensor]:
    parts = [torch.empty_like(tensor) for _ in range(distributed.get_world_size())]
    distributed.all_gather(parts, tensor)
    return parts
