"""Look up the representations of a whole training step at once."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeGuard

import torch
from pykeen.nn import Embedding, Representation
from pykeen.regularizers import LpRegularizer, NoRegularizer
from pykeen.utils import get_expected_norm
from torch import Tensor

from ..._compat import get_torch_embedding


class Lookup(NamedTuple):
    """A request for ``n`` rows from each of the representations."""

    representations: Sequence[Representation]
    #: shape ``(n,)`` or ``(n, 1)``, as PyKEEN would pass them: a normaliser may depend on the shape. ``None``: all.
    ids: Tensor | None


def look_up_representations(lookups: Sequence[Lookup]) -> list[Any]:
    """Return what calling the representations would, and update their regularisers likewise.

    Each result is a tensor of shape ``(n, *shape)``, or a list unless there is exactly one representation. An embedding
    is read once for all lookups, since the gradient of each read is as large as its table.
    """
    table_ids = defaultdict(list)
    for representations, ids in lookups:
        for representation in representations:
            if ids is not None and is_plain_table(representation):
                table_ids[representation].append(ids)
    table_rows: dict[Representation, Iterator[Tensor]] = {
        table: _read_rows(table, parts) for table, parts in table_ids.items()
    }

    def read_values(representation: Representation, ids: Tensor | None) -> Tensor:
        if ids is None:
            return representation(None)
        values = next(table_rows[representation]) if representation in table_rows else representation(ids)
        return values.flatten(0, ids.ndim - 1)

    results = [[read_values(item, ids) for item in representations] for representations, ids in lookups]
    return [values[0] if len(values) == 1 else values for values in results]


def is_plain_table(representation: Representation) -> TypeGuard[Embedding]:
    """Return whether calling ``representation`` returns rows of a table with dense gradients, unchanged."""
    return (
        type(representation) is Embedding
        and representation.normalizer is None
        and representation.dropout is None
        and not get_torch_embedding(representation).sparse
    )


def has_regularizer(representation: Representation) -> bool:
    """Return whether the vectors that are looked up add to the regularisation term."""
    return representation.regularizer is not None and type(representation.regularizer) is not NoRegularizer


def _read_rows(table: Embedding, parts: list[Tensor]) -> Iterator[Tensor]:
    """Yield the rows of each tensor of ids. The regulariser is updated in the order of consumption."""
    ids = torch.cat([part.flatten() for part in parts])
    sizes = [len(part) for part in parts]
    # The backward pass of index_select is three times faster than that of an embedding lookup.
    rows = get_torch_embedding(table).weight.index_select(0, ids).split(sizes)
    norms = _compute_regularizer_norms(table, ids)
    for index, (part, values) in enumerate(zip(parts, rows, strict=True)):
        shape = (*part.shape, *table.shape)
        values = torch.view_as_complex(values.view(*shape, 2)) if table.is_complex else values.view(shape)
        if table.regularizer is not None:
            table.regularizer.update(values if norms is None else norms.split(sizes)[index])
        yield values


def _compute_regularizer_norms(table: Embedding, ids: Tensor) -> Tensor | None:
    """For an L2 regulariser, return ``(n, 1)`` values that have the same term as the vectors of ``(n,)`` ids.

    The norm of a complex vector is several times slower than that of its real parts, and most ids are repeated.
    """
    regularizer = table.regularizer
    if type(regularizer) is not LpRegularizer or not regularizer.training:
        return None
    if regularizer.p != 2 or regularizer.dim != -1 or len(table.shape) != 1:
        return None
    weight = get_torch_embedding(table).weight
    if len(weight) < len(ids):
        norms = torch.linalg.vector_norm(weight, dim=1).index_select(0, ids)
    else:
        norms = torch.linalg.vector_norm(weight.index_select(0, ids), dim=1)
    scale = get_expected_norm(p=2, d=1) / get_expected_norm(p=2, d=table.shape[0]) if regularizer.normalize else 1
    return scale * norms[:, None]
