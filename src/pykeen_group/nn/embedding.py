"""An embedding with optional sparse gradients."""

import math
from typing import Any

import torch
from pykeen.nn import Embedding
from pykeen.nn.init import PretrainedInitializer
from pykeen.utils import compose
from torch import Tensor, nn
from torch.nn import functional

from .._compat import get_torch_embedding, get_uncoalesced_rows

#: On the CPU, this many values stay in the cache between the two passes of a normalisation.
_NORMALIZATION_CHUNK_SIZE = 2**20


class RowEmbedding(Embedding):
    """PyKEEN's embedding, with an option for sparse gradients.

    :param sparse: Whether gradients, and the constrainer after each step, touch only the rows that were looked up.
    """

    def __init__(self, *, sparse: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        get_torch_embedding(self).sparse = sparse

    @property
    def weight(self) -> Tensor:
        """The table, shape ``(max_id, d)``. Reading it does not update the regulariser."""
        return get_torch_embedding(self).weight

    @property
    def needs_row_lookup(self) -> bool:
        """Whether a sparse gradient or a regulariser needs the rows in use, so that :attr:`weight` cannot be summed."""
        return get_torch_embedding(self).sparse or self.regularizer is not None

    def reset_parameters(self) -> None:
        """Initialise the table. The gradient is cleared, so that the next constraint applies to every row."""
        table = self.weight.data
        super().reset_parameters()
        if not self.weight.is_set_to(table):  # not initialised in place, so it may be the caller's own tensor
            self.weight.data = self.weight.data.clone()
        self.weight.grad = None

    @torch.no_grad()
    def post_parameter_update(self) -> None:
        """Constrain the rows that the last step changed."""
        gradient = self.weight.grad
        if self.constrainer is not None and gradient is not None and gradient.is_sparse:
            rows = get_uncoalesced_rows(gradient)
            self.weight.index_copy_(0, rows, self.constrainer(self.weight.index_select(0, rows)))
        elif self.constrainer is functional.normalize:
            _normalize_rows_(self.weight.data)
        else:
            super().post_parameter_update()

    def _plain_forward(self, indices: Tensor | None = None) -> Tensor:
        embedding = get_torch_embedding(self)
        if embedding.sparse and torch.is_grad_enabled():
            return read_table(self.weight, sparse=True) if indices is None else embedding(indices)
        if indices is None:
            return self.weight
        # The backward pass of index_select is three times faster than that of an embedding lookup.
        return self.weight.index_select(0, indices.to(self.weight.device).flatten()).view(*indices.shape, *self.shape)


def _normalize_rows_(table: Tensor) -> None:
    """Normalise an ``(n, d)`` table in place. The last rows come first, since the optimiser left them in the cache."""
    rows_per_chunk = math.ceil(_NORMALIZATION_CHUNK_SIZE / table.shape[1]) if table.is_cpu else len(table)
    for chunk in reversed(table.split(rows_per_chunk)):
        functional.normalize(chunk, out=chunk)


def read_table(table: Tensor, sparse: bool) -> Tensor:
    """Return an ``(n, d)`` parameter. With ``sparse``, read it by an embedding lookup, whose gradient is sparse."""
    return functional.embedding(torch.arange(len(table), device=table.device), table, sparse=True) if sparse else table


def protect_pretrained_tensors(model: nn.Module) -> None:
    """Make PyKEEN's own embeddings copy the tensor of a ``PretrainedInitializer``.

    They alias it, so the reset at the start of training would overwrite it with noise.
    """
    for module in model.modules():
        if type(module) is Embedding and isinstance(module.initializer, PretrainedInitializer):
            module.initializer = compose(module.initializer, torch.clone, name="pretrained")
            weight = get_torch_embedding(module).weight
            weight.data = weight.data.clone()
