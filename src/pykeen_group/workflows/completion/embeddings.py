"""Tabulate and export a model's embeddings."""

import os
from pathlib import Path

import pandas as pd
import torch
from pykeen.models import Model

from ...errors import InputError
from ...io.writers import open_atomic_path, write_csv
from ...labels import get_by_label
from ...models.factorization.base import flatten_vectors
from .labelled_triples import TrainedLabels


@torch.inference_mode()
def tabulate_embeddings(model: Model, labels: TrainedLabels, embedding_type: str) -> pd.DataFrame:
    """Return the label and the vector of each trained ``"entity"`` or ``"relation"``, in the order of their ids."""
    attributes = {"entity": "entity_representations", "relation": "relation_representations"}
    representations = getattr(model.eval(), get_by_label("type of embedding", embedding_type, attributes), None)
    if not representations:
        raise InputError(f"{type(model).__name__} has no {embedding_type} embeddings. Use a model that learns some.")
    if embedding_type == "entity":
        table = pd.DataFrame({"entity": list(labels.entity_to_id)}, index=list(labels.entity_to_id.values()))
    else:
        table = labels.tabulate_relations()
    values = torch.cat([flatten_vectors(representation(None)) for representation in representations], dim=1)
    vectors = pd.DataFrame(values.numpy(force=True)).add_prefix("x")
    return table.sort_index().join(vectors).reset_index(drop=True)


def write_embeddings(table: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write ``table`` in the format that the suffix of ``path`` names."""
    match Path(path).suffix.lower():
        case ".tsv":
            write_csv(table, path, separator="\t")
        case ".parquet":
            with open_atomic_path(path) as temporary_path:
                table.to_parquet(temporary_path, index=False)
        case _:
            raise InputError(f"{path}: embeddings are written as Parquet or TSV. Use the suffix .parquet or .tsv.")
