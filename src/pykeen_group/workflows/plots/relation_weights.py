"""A heat map of TransL's relation-to-relation weights."""

import numpy as np
import pandas as pd
from matplotlib.colors import CenteredNorm
from matplotlib.figure import Figure

from ...errors import InputError
from ...text import escape_control_characters

#: A long label, such as a path, is truncated to this many characters at each end.
_LABEL_END_LENGTH = 22


def plot_relation_weights(logits: np.ndarray, relations: pd.DataFrame) -> Figure:
    """Plot a submatrix of W.

    :param logits: shape ``(num_relations + 1, num_relations)``. W, whose last row is that of the entity itself.
    :param relations: The ``relation`` and ``direction`` of the rows and columns to plot, indexed by their id.
    """
    if relations.empty:
        raise InputError("There is nothing to plot. Choose at least one relation.")
    # A softmax is invariant to a shift of a whole column, so each column is centred on its median.
    centred = logits[np.ix_(relations.index, relations.index)] - np.median(logits[:-1, relations.index], axis=0)
    labels = [_format_label(relation, direction) for relation, direction in relations.itertuples(index=False)]

    height = 3 + 0.22 * len(labels) + 0.06 * max(map(len, labels))
    figure = Figure(figsize=(height + 1.5, height), layout="constrained")
    axes = figure.subplots()
    image = axes.imshow(centred, cmap="RdBu_r", norm=CenteredNorm())
    axes.set_xticks(range(len(labels)), labels, rotation=90, fontsize=8, parse_math=False)
    axes.set_yticks(range(len(labels)), labels, fontsize=8, parse_math=False)
    axes.set(title="Neighbour weights", xlabel="Relation of the query", ylabel="Relation to the neighbour")
    figure.colorbar(image, shrink=0.7, label="Log weight of one neighbour, relative to the median relation")
    return figure


def _format_label(relation: str, direction: str) -> str:
    label = escape_control_characters(relation)
    if len(label) > 2 * _LABEL_END_LENGTH:
        label = f"{label[:_LABEL_END_LENGTH]}…{label[-_LABEL_END_LENGTH:]}"
    return f"{label} (inverse)" if direction == "incoming" else label
