"""GTransA's weight of a pair of groups."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from ...errors import InputError
from ...graph.index import GraphModule, Matches, PairIndex
from ...graph.membership import binarize_matrix
from ...labels import get_by_label
from ..arguments import validate_number


class WeightParts(NamedTuple):
    """The weight w(U, V), and its terms."""

    weight: float
    alpha: float
    beta: float
    #: ``|T_UV|``: the links from members of U to members of V.
    links_between: int
    #: ``|T_U|``: the links inside U that end in a head of those.
    links_in_head: int
    #: ``|T_V|``: the links inside V that end in a tail of those.
    links_in_tail: int
    #: ``|E_U|``: the individuals in U.
    head_size: int
    #: ``|E_V|``: the individuals in V.
    tail_size: int


def compute_weight_terms(counts: np.ndarray, delta: float) -> np.ndarray:
    """Return w, alpha and beta, shape ``(3, n)``, from the five counts of :class:`WeightParts`, shape ``(5, n)``."""
    between, in_head, in_tail, head_size, tail_size = np.log(np.maximum(counts, 1))
    scale = head_size + tail_size
    terms = np.stack([between, in_head + in_tail])
    # Between two groups of one member each, the group link is the member link.
    alpha, beta = np.divide(terms, scale, out=np.ones_like(terms), where=scale > 0) * (counts[0] > 0)
    return np.stack([delta * alpha + (1 - delta) * beta, alpha, beta])


class GroupWeights(GraphModule):
    """The weights of all pairs of groups. Only the pairs that have a member link are stored; the rest have weight 0.

    Construction takes four sparse matrix products. With m linked pairs, memory is O(m) and a lookup takes O(log m).

    >>> members = sparse.csr_array(([1, 1], ([0, 1], [2, 3])), shape=(4, 4))  # 0 is in U = 2, and 1 in V = 3
    >>> links = sparse.csr_array(([1], ([0], [1])), shape=(4, 4))
    >>> GroupWeights(members, links, {"U": 2, "V": 3}, delta=0.9)(torch.tensor([2, 3]), torch.tensor([3, 2]))
    tensor([1., 0.])

    :param members: shape ``(entities, entities)``. The binary matrix of individuals by their groups.
    :param links: shape ``(entities, entities)``. The binary matrix of the links between individuals.
    :param group_to_id: The groups' ids, by label.
    :param delta: The coefficient of alpha in the weight.
    """

    is_group: Tensor
    sizes: Tensor
    counts: Tensor
    values: Tensor

    def __init__(
        self, members: sparse.csr_array, links: sparse.csr_array, group_to_id: Mapping[str, int], delta: float
    ) -> None:
        super().__init__()
        validate_number("delta", delta, 0, 1)
        self.delta = delta
        self.group_to_id = dict(group_to_id)
        num_entities = members.shape[0]
        # Each individual's link counts, by the group at the other end.
        outgoing = links @ members
        incoming = links.T @ members
        from_own_group = incoming.multiply(members)
        between = (members.T @ outgoing).tocoo()
        if not between.nnz:
            raise InputError(
                "No training triple links two members of groups, so GTransA would have no weights. "
                "Name the relation between members in member_link_relation."
            )
        heads, tails = between.coords
        in_head = _gather_values(from_own_group.T @ binarize_matrix(outgoing), heads, tails)
        in_tail = _gather_values(binarize_matrix(incoming).T @ from_own_group, heads, tails)
        sizes = members.sum(axis=0)
        counts = np.stack([between.data, in_head, in_tail, sizes[heads], sizes[tails]])
        weights = torch.tensor(compute_weight_terms(counts, delta)[0], dtype=torch.get_default_dtype())

        # Row 2U holds the pairs (U, ...), and row 2V + 1 the pairs (..., V), so that either end finds them.
        heads, tails = (torch.from_numpy(ids).long() for ids in (heads, tails))
        rows = torch.cat([2 * heads, 2 * tails + 1])
        columns = torch.cat([tails, heads])
        self.index = PairIndex(rows, columns, num_entities)
        order = (rows * num_entities + columns).argsort() % len(heads)
        self.register_graph_buffers(
            is_group=torch.from_numpy(np.isin(np.arange(num_entities), list(group_to_id.values()))),
            sizes=torch.from_numpy(sizes),
            counts=torch.from_numpy(counts[:3].T).int()[order],
            values=weights[order],
        )

    def extra_repr(self) -> str:  # noqa: D102
        return f"groups={len(self.group_to_id)}, linked_pairs={len(self.values) // 2}, delta={self.delta}"

    def forward(self, heads: Tensor, tails: Tensor, reverse: Tensor | bool = False) -> Tensor:
        """Return w(head, tail) for ``(b,)`` entity ids, or w(tail, head) where ``reverse`` is set."""
        indices, is_present = self.index.find_pairs(2 * heads + reverse, tails)
        return self.values[indices] * is_present

    def find_linked_pairs(self, groups: Tensor, reverse: Tensor, candidates: Tensor | None) -> Matches:
        """Return the ``(n,)`` candidates (``None``: all entities) to which each of ``(b,)`` groups has member links.

        :param reverse: shape ``(b,)``. Where it is set, the links run from the candidate to the group.
        """
        if candidates is None or len(candidates) >= len(groups):
            return self.index.find_in_block(2 * groups + reverse, candidates)
        # A batch is sampled by link, so its groups have a higher degree than the uniformly sampled candidates.
        matches = self.index.find_in_block(torch.cat([2 * candidates + 1, 2 * candidates]), groups)
        selected = ((matches.rows >= len(candidates)) == reverse[matches.columns]).nonzero()[:, 0]
        return Matches(
            matches.columns[selected], matches.rows[selected] % len(candidates), matches.pair_indices[selected]
        )

    def parts(self, head: str | int, tail: str | int) -> WeightParts:
        """Return the weight of two groups, given by label or by entity id, with its parts."""
        ids = [
            get_by_label("group", end, self.group_to_id) if isinstance(end, str) else int(end) for end in (head, tail)
        ]
        pair = torch.tensor(ids, device=self.sizes.device)
        if not all(0 <= entity < len(self.is_group) and self.is_group[entity] for entity in ids):
            raise InputError(f"Only groups have a weight, and {head!r} and {tail!r} are not both groups.")
        index, is_present = self.index.find_pairs(2 * pair[:1], pair[1:])
        counts = (self.counts[index[0]] * is_present).tolist() + self.sizes[pair].tolist()
        return WeightParts(*compute_weight_terms(np.array(counts)[:, None], self.delta)[:, 0].tolist(), *counts)


def _gather_values(matrix: sparse.sparray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return the elements at ``(m,)`` rows and columns, shape ``(m,)``."""
    matrix = matrix.tocsr()
    matrix.sum_duplicates()  # sorts each row, so that a lookup is a binary search
    return matrix[rows, columns]
