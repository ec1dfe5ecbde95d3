"""Which triples a model can score, given the triples that it was trained on."""

import torch
from pykeen.triples import CoreTriplesFactory
from torch import Tensor


class TrainingCoverage:
    """Boolean masks of the entities, the relations and the self-loops that occur in a training factory.

    An id without a training triple has an untrained vector. A self-loop is impossible if its relation has none in
    training: a translation model scores it highly only because the head is close to itself.
    """

    def __init__(self, training: CoreTriplesFactory) -> None:
        triples = training.mapped_triples.cpu()
        loops = triples[triples[:, 0] == triples[:, 2]]
        #: shape ``(num_entities,)``
        self.is_trained_entity = _build_mask(triples[:, ::2], training.num_entities)
        #: shape ``(real_num_relations,)``
        self.is_trained_relation = _build_mask(triples[:, 1], training.real_num_relations)
        #: shape ``(real_num_relations,)``
        self.has_self_loops = _build_mask(loops[:, 1], training.real_num_relations)

    def is_trained(self, triples: Tensor) -> Tensor:
        """Mark the triples, shape ``(n, 3)``, whose entities and relation all have a training triple."""
        return self.is_trained_entity[triples[:, ::2]].all(dim=1) & self.is_trained_relation[triples[:, 1]]

    def is_impossible(self, triples: Tensor) -> Tensor:
        """Mark the triples, shape ``(n, 3)``, that are self-loops of a relation without any in training."""
        return (triples[:, 0] == triples[:, 2]) & ~self.has_self_loops[triples[:, 1]]

    def mark_possible_targets(self, entities: Tensor, relations: Tensor) -> Tensor:
        """Mark the trained targets of ``(b,)`` queries, less impossible self-loops; shape ``(b, num_entities)``."""
        mask = self.is_trained_entity.repeat(len(entities), 1)
        mask[torch.arange(len(entities)), entities] &= self.has_self_loops[relations]
        return mask

    def list_impossible_loops(self, triples: Tensor) -> Tensor:
        """Return the impossible self-loops, shape ``(m, 3)``, among the head and tail queries of ``(n, 3)`` triples."""
        loops = torch.cat([triples[:, [0, 1, 0]], triples[:, [2, 1, 2]]])
        return loops[self.is_impossible(loops)]


def _build_mask(ids: Tensor, size: int) -> Tensor:
    return torch.zeros(size, dtype=torch.bool).index_fill_(0, ids.flatten(), value=True)
