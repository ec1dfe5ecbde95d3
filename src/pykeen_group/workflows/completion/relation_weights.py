"""Select the relations whose neighbour weights are plotted."""

import numpy as np
import pandas as pd
from pykeen.models import Model
lazy from matplotlib.figure import Figure

from ...errors import InputError
from ...models.protocols import RelationWeightingModel
from .labelled_triples import Label, TrainedLabels
from .queries import build_unsupported_error
lazy from ..plots.relation_weights import plot_relation_weights

_DEFAULT_PLOTTED_RELATIONS = 12


def plot_weights(model: Model, labels: TrainedLabels, relations: Label | list[Label] | None, top: int | None) -> Figure:
    """Implement :meth:`.TrainedModel.plot_relation_weights`."""
    if not isinstance(model, RelationWeightingModel):
        raise build_unsupported_error("This plot", model)
    if relations is None:
        counts = pd.Series(labels.factory.mapped_triples[:, 1].cpu().numpy()).value_counts()
        ids = counts.nlargest(_DEFAULT_PLOTTED_RELATIONS if top is None else top).index.tolist()
    elif top is not None:
        raise InputError("top has no effect with relations. Give one of the two.")
    else:
        requested = np.array(relations, dtype=object).flat
        ids = [labels.get_id("relation", label) for label in requested]
    table = labels.tabulate_relations()
    is_shown = table["relation"].map(labels.relation_to_id).isin(ids)
    return plot_relation_weights(model.connection_logits.detach().cpu().numpy(), table[is_shown])
