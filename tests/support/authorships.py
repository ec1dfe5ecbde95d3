"""A tiny table of authorships, and the labelled edges of the factories that are built from it."""

import pandas as pd
import torch

COLUMNS = ["paper", "year", "venue", "author", "institution"]
AUTHORSHIPS = pd.DataFrame(
    [
        ("p1", 2000, "v", "ann", "U"),
        ("p1", 2000, "v", "ann", "V"),
        ("p2", 2000, "v", "ann", "U"),
        ("p2", 2000, "v", "U", "007"),
        ("p3", 2001, "w", "dee", "V"),
        ("p3", 2001, "w", "ann", "U"),
        ("p4", 2002, "w", "ann", "U"),
        ("p4", 2002, "w", "U", "007"),
        ("p4", 2002, "w", "dee", "V"),
        ("p4", 2002, "w", "eve", "new"),
    ],
    columns=COLUMNS,
)


def get_labelled_pairs(factory, relation):
    return {(h.partition(":")[2], t.partition(":")[2]) for h, r, t in factory.triples if r == relation}


def get_group_links(factory):
    return {tuple(factory.plain_labels(torch.from_numpy(link[::2]))) for link in factory.task.links}


def add_reverses(pairs):
    return {*pairs, *((tail, head) for head, tail in pairs)}
