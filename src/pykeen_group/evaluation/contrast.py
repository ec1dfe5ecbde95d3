"""Normalise a triple's score over the candidates of its query."""

from collections.abc import Sequence

import torch
from pykeen.models import Model
from pykeen.triples import CoreTriplesFactory
from pykeen.typing import LABEL_HEAD, LABEL_TAIL, Target
from torch import Tensor

from ..errors import InputError
from ..graph.triples import TargetIndex, split_triples
from ..models.adapters import predict_targets
from ..models.arguments import validate_number
from .ranking import choose_block_shape, validate_scores
from .vocabulary import Triples, find_vocabulary, map_to_model_ids


class Contrast:
    """The log-probability of a triple's target, among all entities that are not its query's targets in training.

    Cross-entropy trains only the differences among one query's scores, so raw scores have an arbitrary offset per
    query. This score is comparable across queries, at the cost of scoring all entities.

    :param training: The factory that the model was trained on.
    :param temperature: Divides the scores. Give the one that the model was trained with.
    :param sides: ``"tail"``, ``"head"`` or both, whose log-probabilities are then added.
    """

    def __init__(
        self, training: CoreTriplesFactory, temperature: float, sides: Sequence[Target] = (LABEL_TAIL,)
    ) -> None:
        validate_number("The contrast's temperature", temperature, 0, interval="()")
        if sorted(sides) not in ([LABEL_HEAD], [LABEL_TAIL], [LABEL_HEAD, LABEL_TAIL]):
            raise InputError(f"sides must be a list of 'head', 'tail' or both, not {sides!r}.")
        self.training = training
        self.temperature = temperature
        self.sides = list(sides)

    @torch.inference_mode()
    def score(self, model: Model, triples: Triples) -> Tensor:
        """Score a factory, or ``(n, 3)`` triples of the model's ids, in bounded memory. The shape is ``(n,)``."""
        vocabulary = find_vocabulary(model, self.training)
        training = map_to_model_ids(self.training, model, vocabulary)
        triples = map_to_model_ids(triples, model, vocabulary).to(model.device)
        if not len(triples):
            return torch.empty(0)
        return torch.stack([self._score_side(model, triples, training, side) for side in self.sides]).sum(dim=0).cpu()

    def _score_side(self, model: Model, triples: Tensor, training: Tensor, side: Target) -> Tensor:
        known = TargetIndex(training, side, model.num_entities, model.num_real_relations).to(model.device)
        row_count, column_count = choose_block_shape(model, model.num_entities)
        batch_size = max(1, row_count * column_count // model.num_entities)
        log_probabilities = torch.empty(len(triples), device=model.device)
        # Sorting lets a model share work among the queries of one relation.
        for batch in triples[:, 1].argsort(stable=True).split(batch_size):
            entities, relations, targets = split_triples(triples[batch], side)
            logits = predict_targets(model, triples[batch], side).float() / self.temperature
            target_logits = logits.gather(1, targets[:, None])
            logits[known.find_targets(entities, relations)[:2]] = -torch.inf
            logits.scatter_(1, targets[:, None], target_logits)
            log_probabilities[batch] = target_logits[:, 0] - logits.logsumexp(dim=1)
        validate_scores(model, log_probabilities)
        return log_probabilities
