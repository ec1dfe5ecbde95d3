"""Negative sampling for a triple classifier."""

import torch
from pykeen.typing import LABEL_TAIL
from torch import Tensor

from ..graph.index import PairIndex
from ..graph.triples import TargetIndex

#: With more positives per negative than this, accepting every triple is a hard baseline to beat.
MAX_CLASS_RATIO = 2
#: The draws per triple among the entities of its relation, and then again among all entities.
_MAX_ATTEMPTS = 20


def sample_negatives(positives: Tensor, known: Tensor, num_entities: int, random_seed: int) -> Tensor:
    """Corrupt the head or the tail of each positive, and return at most one negative for each, shape ``(m, 3)``.

    The replacement is on the same side of another triple of the relation, since any other entity is too easy to
    reject; failing that, it is any entity of a known triple. A negative is never a known triple, nor a self-loop of a
    relation without any. A positive for which every draw fails, as in a complete graph, gets no negative.

    :param positives: shape ``(n, 3)``.
    :param known: shape ``(k, 3)``. The other positive triples.
    """
    generator = torch.Generator().manual_seed(random_seed)
    known = torch.cat([known, positives])
    known_index = TargetIndex(known, LABEL_TAIL, num_entities, int(known[:, 1].max()) + 1)
    loop_relations = known[known[:, 0] == known[:, 2], 1].unique()
    all_entities = known[:, ::2].unique()
    # The heads of relation r are in row 2r, and its tails in row 2r + 1.
    domains = PairIndex((2 * known[:, 1:2] + torch.arange(2)).flatten(), known[:, ::2].flatten(), num_entities)
    _, domain_entities = domains.get_pairs()

    negatives = []
    for attempt in range(2 * _MAX_ATTEMPTS):
        sides = torch.randint(2, (len(positives),), generator=generator)
        draws = torch.randint(2**62, (len(positives),), generator=generator)
        if attempt < _MAX_ATTEMPTS:
            starts, stops = domains.get_row_ranges(2 * positives[:, 1] + sides)
            replacements = domain_entities[starts + draws % (stops - starts)]
        else:
            replacements = all_entities[draws % len(all_entities)]
        corrupted = positives.scatter(1, 2 * sides[:, None], replacements[:, None])
        heads, relations, tails = corrupted.unbind(dim=1)
        _, is_known = known_index.find_pairs(known_index.get_query_keys(heads, relations), tails)
        is_rejected = is_known | ((heads == tails) & ~torch.isin(relations.contiguous(), loop_relations))
        negatives.append(corrupted[~is_rejected])
        positives = positives[is_rejected]
    return torch.cat(negatives)


def select_unmatched_positives(positives: Tensor, negatives: Tensor, random_seed: int) -> Tensor:
    """Return the positives, shape ``(m, 3)``, that each need a sampled negative to balance their relation.

    If the ratio of all positives to all negatives is within :data:`MAX_CLASS_RATIO`, the given mix is kept, and only
    a relation without any negative is balanced.

    :param positives: shape ``(n, 3)``, with ``n > 0``.
    :param negatives: shape ``(k, 3)``. The given negatives.
    """
    positive_counts = positives[:, 1].bincount()
    negative_counts = negatives[:, 1].bincount(minlength=len(positive_counts))[: len(positive_counts)]
    if not is_imbalanced(positives, negatives):
        return positives[negative_counts[positives[:, 1]] == 0]
    shuffled = positives[torch.randperm(len(positives), generator=torch.Generator().manual_seed(random_seed))]
    relations, order = shuffled[:, 1].sort(stable=True)
    index_in_relation = torch.arange(len(positives)) - torch.searchsorted(relations, relations)
    return shuffled[order[index_in_relation >= negative_counts[relations]]]


def is_imbalanced(positives: Tensor, negatives: Tensor) -> bool:
    """Return whether there are more than :data:`MAX_CLASS_RATIO` positives per negative."""
    return len(positives) > MAX_CLASS_RATIO * len(negatives)
