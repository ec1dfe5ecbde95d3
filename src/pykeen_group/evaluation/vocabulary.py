"""Match a triples factory to a model by label, since each factory assigns ids of its own."""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from pykeen.models import Model
from pykeen.triples import CoreTriplesFactory, TriplesFactory
from torch import Tensor

from ..errors import InputError
from ..labels import build_unknown_label_error

#: A factory, or ids of shape ``(n, 3)`` as in the ``mapped_triples`` of the model's training factory.
type Triples = CoreTriplesFactory | Tensor


class Vocabulary(NamedTuple):
    """The ids that a model was trained with."""

    entity_to_id: Mapping[str, int]
    relation_to_id: Mapping[str, int]

    @classmethod
    def from_factory(cls, factory: TriplesFactory) -> Vocabulary:
        """Return the ids of ``factory``."""
        return cls(factory.entity_to_id, factory.relation_to_id)

    def map_factory(self, factory: TriplesFactory) -> Tensor:
        """Return the triples of ``factory`` in these ids, shape ``(n, 3)``. An unknown label is an error."""
        ids = factory.mapped_triples.cpu()
        if self == Vocabulary.from_factory(factory):
            return ids
        mapped = torch.empty_like(ids)
        mapped[:, ::2] = _translate_ids("entity", ids[:, ::2], factory.entity_id_to_label, self.entity_to_id)
        mapped[:, 1] = _translate_ids("relation", ids[:, 1], factory.relation_id_to_label, self.relation_to_id)
        return mapped


def find_vocabulary(model: Model, *sources: Triples | None) -> Vocabulary | None:
    """Return the labels that ``model`` recorded, or else those of the first labelled factory of the model's size."""
    if label_maps := getattr(model, "label_maps", None):
        return Vocabulary(*label_maps)
    sizes = model.num_entities, model.num_real_relations
    for source in sources:
        if isinstance(source, TriplesFactory) and (source.num_entities, source.real_num_relations) == sizes:
            return Vocabulary.from_factory(source)
    return None


def map_to_model_ids(triples: Triples, model: Model, vocabulary: Vocabulary | None) -> Tensor:
    """Return ``triples`` in the model's ids, shape ``(n, 3)``, on the CPU. Ids without labels are not changed."""
    if isinstance(triples, Tensor):
        return triples.cpu()
    if not isinstance(triples, TriplesFactory):
        return triples.mapped_triples.cpu()
    vocabulary = vocabulary or find_vocabulary(model, triples)
    if vocabulary is None:
        raise InputError(
            f"The factory's ids are not those of this {type(model).__name__}, which does not record its labels. "
            "Fit the classifier with the training factory as known."
        )
    return vocabulary.map_factory(triples)


def align_factory(factory: TriplesFactory, model: Model) -> TriplesFactory:
    """Return a factory of the same labelled triples with the ids that ``model`` recorded."""
    vocabulary = find_vocabulary(model)
    if vocabulary is None or not isinstance(factory, TriplesFactory):
        return factory
    if vocabulary == Vocabulary.from_factory(factory):
        return factory
    if type(factory) is not TriplesFactory:  # a subclass holds further data by id
        raise InputError(f"This {type(factory).__name__} has other ids than the model. Give the one it was trained on.")
    return TriplesFactory(vocabulary.map_factory(factory), *vocabulary, factory.create_inverse_triples)


def ensure_labels(factory: CoreTriplesFactory) -> TriplesFactory:
    """Return ``factory`` if it has labels, and else a copy that has its ids as labels."""
    if isinstance(factory, TriplesFactory):
        return factory
    sizes = factory.num_entities, factory.real_num_relations
    return factory.with_labels(*({str(index): index for index in range(size)} for size in sizes))


def _translate_ids(noun: str, ids: Tensor, id_to_label: Mapping[int, str], label_to_id: Mapping[str, int]) -> Tensor:
    distinct_ids, inverse = ids.unique(return_inverse=True)
    labels = [id_to_label[index] for index in distinct_ids.tolist()]
    for label in labels:
        if label not in label_to_id:
            raise build_unknown_label_error(noun, label, label_to_id)
    return ids.new_tensor([label_to_id[label] for label in labels])[inverse]
