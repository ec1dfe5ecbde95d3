"""The data loader of shared-negatives training."""

from collections.abc import Iterator
from typing import Any

import torch
from pykeen.models import Model
from pykeen.triples import CoreTriplesFactory
from pykeen.typing import COLUMN_HEAD, COLUMN_RELATION, COLUMN_TAIL, LABEL_HEAD, LABEL_TAIL, Target
from torch.utils.data import DataLoader, Dataset

from ..datasets.factory import get_group_task
from ..errors import InputError
from ..evaluation.vocabulary import align_factory
from ..graph.triples import add_inverse_triples
from ..models.adapters import get_training_hints, supports_matrix_scoring
from ..models.arguments import validate_count, validate_flags
from ..models.protocols import EpochCachingModel, TrainingHints
from ..models.translation import get_training_triples
from .batches import BatchCollator, SharedBatch
from .chunks import Chunking
from .options import NUM_NEGATIVES, SAME_KIND_SHARE, get_entity_types, validate_sampling_options
from .sampling import Sample, SharedNegativesSampler

#: The batches that are collated together read about this many triples, which bounds the memory of their lookups.
_TRIPLES_PER_COLLATION = 2**19
#: The columns of a triple that form its query, by the side that is predicted.
_QUERY_COLUMNS = {LABEL_HEAD: (COLUMN_TAIL, COLUMN_RELATION), LABEL_TAIL: (COLUMN_HEAD, COLUMN_RELATION)}


class SharedNegativesLoader(DataLoader[Any]):
    """A data loader that collates ``batch_size`` samples at a time, and yields their batches one by one.

    After the last batch, it clears what ``model`` has cached for the epoch.
    """

    sampler: SharedNegativesSampler
    collate_fn: BatchCollator

    def __init__(self, dataset: Dataset[Sample], *, model: Model, **kwargs: Any) -> None:
        super().__init__(dataset, **kwargs)
        self.model = model

    def __iter__(self) -> Iterator[SharedBatch]:  # type: ignore[override]
        for batches in super().__iter__():
            yield from batches
        if isinstance(self.model, EpochCachingModel):
            self.model.clear_epoch_cache()

    def __len__(self) -> int:
        return len(self.sampler)


class _SampleDataset(Dataset[Sample]):
    """A dataset that is indexed by its own items, since the sampler yields whole samples."""

    def __getitem__(self, sample: Sample) -> Sample:
        return sample


def shared_negatives_loader(
    model: Model,
    triples_factory: CoreTriplesFactory,
    *,
    batch_size: int,
    num_negatives: int = NUM_NEGATIVES,
    same_kind_share: float = SAME_KIND_SHARE,
    drop_single: bool = False,
    **kwargs: Any,
) -> SharedNegativesLoader:
    """Return the batches that :func:`shared_negatives_loss` takes, on the model's device, reshuffled for each epoch.

    :param num_negatives: As for :class:`SharedNegativesTrainingLoop`. Likewise ``same_kind_share``.
    :param drop_single: Whether to drop a batch of one triple, which batch normalisation does not support.
    :param kwargs: Further arguments of the ``DataLoader``. ``num_workers`` and ``pin_memory`` apply only on the CPU.
    """
    validate_count("batch_size", batch_size)
    validate_flags(drop_single=drop_single)
    validate_sampling_options(num_negatives, same_kind_share)
    _validate_precision(model)
    triples_factory = _match_model_ids(triples_factory, model)
    triples = get_training_triples(triples_factory).to(model.device)
    sides = (LABEL_TAIL,) if model.use_inverse_triples else (LABEL_HEAD, LABEL_TAIL)
    hints = get_training_hints(model)
    entity_types = torch.as_tensor(get_entity_types(model, triples_factory), device=model.device)
    sampler = SharedNegativesSampler(
        triples,
        sides=sides,
        batch_size=int(batch_size),
        num_negatives=num_negatives,
        entity_types=entity_types if same_kind_share else torch.zeros_like(entity_types),
        same_type_fraction=same_kind_share,
        group_by_relation=hints.relation_dependent_heads and LABEL_HEAD in sides,
        chunking=_choose_chunking(model, hints, sides, triples_factory.num_entities <= num_negatives),
        drop_single=drop_single,
    )
    if task := get_group_task(triples_factory):  # at distance 0, a group would be its own hardest negative
        self_loops = add_inverse_triples(triples_factory, torch.from_numpy(task.build_self_loops()))
        triples = torch.cat([triples, self_loops.to(model.device)])
    collator = BatchCollator(model, triples, sides, triples_factory.num_entities)
    # A lookup reads a batch's own triples, and those of its candidates.
    triples_per_batch = len(triples) * (1 / max(1, len(sampler)) + min(1, num_negatives / triples_factory.num_entities))
    if not triples.is_cpu:  # a forked worker cannot use the device, and there is nothing to transfer
        kwargs |= {"num_workers": 0, "pin_memory": False}
    # Each tensor in transit to or from a worker holds a file descriptor, of which a process often has only 1,024.
    batches_per_collation = 1 if kwargs.get("num_workers") else max(1, int(_TRIPLES_PER_COLLATION / triples_per_batch))
    return SharedNegativesLoader(
        _SampleDataset(), model=model, sampler=sampler, batch_size=batches_per_collation, collate_fn=collator, **kwargs
    )


def _validate_precision(model: Model) -> None:
    for parameter in model.parameters():
        if parameter.dtype in (torch.float16, torch.bfloat16):
            raise InputError(f"The shared-negatives step does not support {parameter.dtype}. Call model.float().")


def _choose_chunking(
    model: Model, hints: TrainingHints, sides: tuple[Target, ...], samples_all_entities: bool
) -> Chunking | None:
    """Return how to group the triples that share work, if any do."""
    if hints.group_by_head:
        return Chunking(((COLUMN_HEAD,),), target_count=4, min_size=0.5)
    if not hints.deduplicate_queries:
        return None
    # Without a matrix product, a row of all entities costs what it does under LCWA, which scores a query only once.
    if samples_all_entities and not supports_matrix_scoring(model):
        return Chunking((_QUERY_COLUMNS[LABEL_TAIL],), target_count=1, min_size=1)
    return Chunking(tuple(_QUERY_COLUMNS[side] for side in sides), target_count=8, min_size=4)


def _match_model_ids(factory: Any, model: Model) -> CoreTriplesFactory:
    """Return ``factory`` with the model's ids. Another factory may number labels, or inverse relations, differently."""
    factory = align_factory(factory, model)
    if factory.create_inverse_triples == model.use_inverse_triples:
        return factory
    return factory.clone_and_exchange_triples(factory.mapped_triples, create_inverse_triples=model.use_inverse_triples)
