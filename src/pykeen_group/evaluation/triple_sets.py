"""Set operations on triples of ids, of shape ``(n, 3)`` and on the CPU."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor


def create_empty_triples() -> Tensor:
    """Return a tensor of shape ``(0, 3)``."""
    return torch.empty(0, 3, dtype=torch.long)


def sort_triples(triples: Tensor) -> Tensor:
    """Sort by head, relation and tail, so that a seeded computation does not depend on the row order."""
    return triples[torch.from_numpy(np.lexsort(triples.numpy().T[::-1]))]


def is_among(triples: Tensor, others: Tensor) -> Tensor:
    """Mark the rows of ``triples`` that are also rows of ``others``, shape ``(n,)``."""
    others = others[torch.isin(others[:, 0], triples[:, 0])]
    rows = pd.DataFrame(torch.cat([triples, others]).numpy())
    triple_ids = torch.tensor(rows.groupby([0, 1, 2], sort=False).ngroup().to_numpy())
    return torch.isin(triple_ids[: len(triples)], triple_ids[len(triples) :])
