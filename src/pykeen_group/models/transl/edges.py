"""The index of edges by their two entities, which the neighbourhood and the link terms share."""

from torch import Tensor

from ...graph.index import PairIndex


class EdgeIndex(PairIndex):
    """The relations between each head and tail of ``(n, 3)`` triples, with the complexity of :class:`PairIndex`.

    >>> import torch
    >>> index = EdgeIndex(torch.tensor([[0, 4, 1], [0, 2, 1], [1, 3, 0]]), num_entities=2, num_relations=5)
    >>> index.find_relations(heads=torch.tensor([1, 0]), tails=torch.tensor([1, 1]))
    (tensor([1, 1]), tensor([2, 4]))
    """

    def __init__(self, triples: Tensor, num_entities: int, num_relations: int) -> None:
        heads, relations, tails = triples.unbind(dim=1)
        super().__init__(tails.add(heads, alpha=num_entities), relations, num_relations)
        self.num_entities = num_entities
        self.num_relations = num_relations

    def find_relations(self, heads: Tensor, tails: Tensor) -> tuple[Tensor, Tensor]:
        """For each edge from ``(b,)`` heads to their ``(b,)`` tails, return the index of its pair and its relation."""
        return self.find_in_block(heads * self.num_entities + tails)[:2]

    def contains_triples(self, heads: Tensor, relations: Tensor, tails: Tensor) -> Tensor:
        """Return whether each triple is an edge. All shapes are ``(b,)``."""
        return self.find_pairs(heads * self.num_entities + tails, relations)[1]

    def get_triples(self) -> tuple[Tensor, Tensor, Tensor]:
        """Return the heads, the relations and the tails of the distinct edges, each of shape ``(n,)``."""
        pairs, relations = self.get_pairs()
        return pairs // self.num_entities, relations, pairs % self.num_entities
