"""The missing equivalents of training triples, such as reverses, that a split gives no model a label for.

A random split keeps a triple with its equivalents. No validation triple is then the missing reverse of a training
triple, so whatever is fitted on validation takes such a triple for false. Its rule's confidence is the better estimate.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import pandas as pd
import torch
from torch import Tensor

from ...datasets.redundancy import find_redundant_relations, list_equivalent_triples
from ...evaluation.triple_sets import create_empty_triples, is_among

#: Rows of :func:`~pykeen_group.datasets.redundancy.find_redundant_relations`, in the types of JSON.
type Rules = Sequence[Mapping[str, Any]]


def find_unvalidated_rules(training: Tensor, validation: Tensor) -> Rules:
    """Return the rules of redundant relations in ``training`` that imply no ``validation`` triple, both ``(n, 3)``."""
    rules = find_redundant_relations(training.numpy())
    equivalents = torch.tensor(list_equivalent_triples(training.numpy(), rules))
    validated_relations = validation[is_among(validation, equivalents), 1]
    return rules[~rules["other"].isin(validated_relations.tolist())].to_dict("records")


class ImpliedTriples(NamedTuple):
    """``n`` distinct triples outside the training split, each with the confidence of its best rule."""

    #: Shape ``(n, 3)``.
    triples: Tensor
    #: Shape ``(n,)``.
    confidences: Tensor

    @classmethod
    def from_rules(cls, rules: Rules, training: Tensor) -> Self:
        """Apply ``rules`` to the ``(m, 3)`` training triples."""
        relations = training[:, 1]
        parts = [create_empty_triples()]
        confidences = [torch.empty(0, dtype=torch.double)]
        for rule in sorted(rules, key=lambda rule: -rule["confidence"]):
            premises = training[relations == rule["relation"]].numpy()
            parts.append(torch.tensor(list_equivalent_triples(premises, pd.DataFrame([rule]))))
            confidences.append(torch.full((len(premises),), rule["confidence"], dtype=torch.double))
        triples = torch.cat(parts)
        is_first = torch.tensor(~pd.DataFrame(triples.numpy()).duplicated().to_numpy(dtype=bool))
        is_kept = is_first & ~is_among(triples, training) & (triples[:, 0] != triples[:, 2])
        return cls(triples[is_kept], torch.cat(confidences)[is_kept])

    def find_confidences(self, triples: Tensor) -> Tensor:
        """Return the confidence of each of the ``(m, 3)`` triples, or 0 if it is not implied; shape ``(m,)``."""
        index = pd.MultiIndex.from_arrays(self.triples.numpy().T)
        indices = index.get_indexer(pd.MultiIndex.from_arrays(triples.numpy().T))
        return torch.cat([self.confidences, self.confidences.new_zeros(1)])[indices]
