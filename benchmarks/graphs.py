"""The real graphs that the benchmarks run on."""

import os
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from pykeen.datasets.base import EagerDataset
from pykeen.triples import TriplesFactory

from pykeen_group import GroupDataset, read_authorships

#: Knowledge graphs have no groups of their own, so GTransA takes them from some relations.
GROUPS = {
    "fb15k237": {
        "member_relation": "/people/person/nationality",
        "target_relation": "/location/location/adjoin_s./location/adjoining_relationship/adjoins",
        "member_link_relation": "/award/award_nominee/award_nominations./award/award_nomination/award_nominee",
    },
    "wn18rr": {"member_relation": "_instance_hypernym", "target_relation": "_has_part"},
}


def get_data_directory():
    if "PYKEEN_GROUP_DATA" not in os.environ:
        raise SystemExit("Set PYKEEN_GROUP_DATA to the directory that holds fb15k237/, wn18rr/ and management/.")
    return Path(os.environ["PYKEEN_GROUP_DATA"])


@cache
def load_graph(name, inverse=False):
    """Load a graph. Every test row is kept, also one that names an entity without training triples."""
    directory = get_data_directory() / name
    if (directory / "authorships.csv.gz").exists():
        return GroupDataset(read_authorships(directory / "authorships.csv.gz"), create_inverse_triples=inverse)
    tables = [
        pd.read_csv(directory / f"{part}.tsv.gz", sep="\t", header=None, dtype=str, keep_default_na=False)
        for part in ("train", "test", "valid")
    ]
    whole = pd.concat(tables)
    entities, relations = (pd.Index(sorted(set(whole[columns].to_numpy().ravel()))) for columns in ([0, 2], [1]))
    return EagerDataset(
        *(
            TriplesFactory(
                np.stack([ids.get_indexer(table[i]) for i, ids in enumerate((entities, relations, entities))], axis=1),
                entity_to_id={label: index for index, label in enumerate(entities)},
                relation_to_id={label: index for index, label in enumerate(relations)},
                create_inverse_triples=inverse and table is tables[0],
            )
            for table in tables
        )
    )
