"""The options of shared-negatives training, under both PyKEEN's loop and Lightning."""

import numpy as np
from pykeen.losses import CrossEntropyLoss
from pykeen.models import Model
from pykeen.triples import CoreTriplesFactory

from ..datasets.factory import GroupTriplesFactory
from ..errors import InputError
from ..models.adapters import get_training_hints, supports_matrix_scoring
from ..models.arguments import validate_count, validate_number
from ..models.protocols import GroupAwareModel, RelationWeightingModel

NUM_NEGATIVES = 512
SAME_KIND_SHARE = 0.75
CONNECTION_RATE = 10.0
#: What ``pipeline()`` and ``pykeen train`` pass when the user has chosen no batch size.
PYKEEN_BATCH_SIZE = 256
_MAX_BATCH_SIZE = 8192
#: The automatic batch size gives an epoch about this many steps.
_STEPS_PER_EPOCH = 40
#: A dense step updates the whole entity table, so a batch has at least one triple per this many entities.
_ENTITIES_PER_TRIPLE = 10


def validate_sampling_options(num_negatives: int, same_kind_share: float) -> None:
    """Reject values that are out of range."""
    validate_count("num_negatives", num_negatives)
    validate_number("same_kind_share", same_kind_share, 0, 1)


def validate_options(
    model: Model,
    triples_factory: CoreTriplesFactory,
    *,
    num_negatives: int,
    temperature: float | None,
    same_kind_share: float,
    connection_rate: float,
) -> None:
    """Reject values that are out of range, or that would have no effect on this model and graph."""
    validate_sampling_options(num_negatives, same_kind_share)
    validate_number("connection_rate", connection_rate, 0)
    resolve_temperature(model, temperature)
    if connection_rate != CONNECTION_RATE and not isinstance(model, RelationWeightingModel):
        raise InputError(
            f"connection_rate has no effect on {type(model).__name__}, which has no connection logits. Remove it."
        )
    has_types = isinstance(triples_factory, GroupTriplesFactory) or get_entity_types(model, triples_factory).any()
    if same_kind_share not in (0, SAME_KIND_SHARE) and not has_types:
        raise InputError("same_kind_share has no effect without entity types. Remove it, or use a GroupDataset.")


def resolve_temperature(model: Model, temperature: float | None) -> float:
    """Return ``temperature`` after validating it, or by default the model's."""
    if temperature is None:
        return get_training_hints(model).temperature
    validate_number("temperature", temperature, 0, interval="()")
    if not isinstance(model.loss, CrossEntropyLoss):
        raise InputError(
            f"temperature has no effect with {type(model.loss).__name__}. Remove it, or use the loss 'crossentropy'."
        )
    return temperature


def get_entity_types(model: Model, triples_factory: CoreTriplesFactory) -> np.ndarray:
    """Return each entity's type id, shape ``(num_entities,)``: from the factory, from the model's groups, or 0."""
    entity_types = np.zeros(triples_factory.num_entities, dtype=np.int64)
    if isinstance(triples_factory, GroupTriplesFactory):
        entity_types[:] = triples_factory.entity_kinds.codes
    elif isinstance(model, GroupAwareModel) and model.group_task:
        entity_types[model.group_task.groups] = 1
    return entity_types


def compute_batch_size(model: Model, triples_factory: CoreTriplesFactory) -> int:
    """Return a batch size for the graph, or PyKEEN's default for a model that needs a vector per score."""
    if not supports_matrix_scoring(model):
        return PYKEEN_BATCH_SIZE
    num_triples = triples_factory.num_triples * (2 if model.use_inverse_triples else 1)
    size = max(num_triples / _STEPS_PER_EPOCH, triples_factory.num_entities / _ENTITIES_PER_TRIPLE)
    return int(np.clip(2 ** round(np.log2(size)), PYKEEN_BATCH_SIZE, _MAX_BATCH_SIZE))
