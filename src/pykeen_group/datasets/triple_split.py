"""A random split of triples without data leakage."""

from enum import IntEnum

import numpy as np
import pandas as pd
import torch
from pykeen.triples.splitting import split

from ..errors import InputError
from .redundancy import assign_fact_ids, find_redundant_relations


class Split(IntEnum):
    """The index of a split."""

    TRAINING = 0
    VALIDATION = 1
    TESTING = 2


def assign_splits(triples: np.ndarray, is_positive: np.ndarray, fraction: float, random_seed: int) -> np.ndarray:
    """Return the :class:`Split` of each triple, shape ``(n,)``.

    A triple stays with its reverse, and with its equivalents under an inverse or a duplicate relation. Training has a
    positive triple of every entity and relation, and a self-loop of every relation that has one.

    :param triples: shape ``(n, 3)``. Distinct triples.
    :param is_positive: shape ``(n,)``.
    :param fraction: The fraction of the facts for validation, and again for testing. It applies to positives and
        negatives alike, which preserves the class ratio that the probabilities depend on.
    """
    positives = triples[is_positive]
    relations = np.unique(positives[:, 1])
    # Keeping reverses together is harmless for an asymmetric relation, and covers a partly symmetric one.
    symmetric = pd.DataFrame({"relation": relations, "other": relations, "is_inverse": True})
    redundant_relations = pd.concat([find_redundant_relations(positives), symmetric])
    negative_fact_ids = assign_fact_ids(triples[~is_positive], redundant_relations)

    splits = np.empty(len(triples), dtype=int)
    splits[is_positive] = _split_positives(
        positives, assign_fact_ids(positives, redundant_relations), fraction, random_seed
    )
    splits[~is_positive] = _split_negatives(negative_fact_ids, fraction, random_seed)
    return splits


def _split_positives(triples: np.ndarray, fact_ids: np.ndarray, fraction: float, random_seed: int) -> np.ndarray:
    _, first_rows = np.unique(fact_ids, return_index=True)
    if len(first_rows) * fraction < 1:
        raise InputError(
            f"There are too few positive triples ({len(triples):,}) to hold out {fraction:.1%} of them. Add more, or "
            "train on all of them with --held-out 0."
        )
    representatives = triples[first_rows]
    try:
        ratios = [1 - 2 * fraction, fraction, fraction]
        parts = split(torch.from_numpy(representatives), ratios=ratios, random_state=random_seed)
    except ValueError as error:
        raise _build_sparsity_error(triples, fraction) from error
    index = pd.MultiIndex.from_arrays(representatives.T)
    fact_splits = np.empty(len(representatives), dtype=int)
    for split_index, part in zip(Split, parts, strict=True):
        fact_splits[index.get_indexer(pd.MultiIndex.from_arrays(part.numpy().T))] = split_index

    # PyKEEN's split covers every entity, but only the representatives' relations, and no self-loops.
    coverage_keys = 2 * triples[:, 1] + (triples[:, 0] == triples[:, 2])
    is_uncovered = ~np.isin(coverage_keys, coverage_keys[fact_splits[fact_ids] == Split.TRAINING])
    _, first_uncovered = np.unique(coverage_keys[is_uncovered], return_index=True)
    fact_splits[fact_ids[is_uncovered][first_uncovered]] = Split.TRAINING
    if len(np.unique(fact_splits)) < len(Split):
        raise _build_sparsity_error(triples, fraction)
    return fact_splits[fact_ids]


def _split_negatives(fact_ids: np.ndarray, fraction: float, random_seed: int) -> np.ndarray:
    fact_count = len(np.unique(fact_ids))
    held_out_count = int(fact_count * fraction)
    counts = [fact_count - 2 * held_out_count, held_out_count, held_out_count]
    return np.random.default_rng(random_seed).permutation(np.repeat(list(Split), counts))[fact_ids]


def _build_sparsity_error(triples: np.ndarray, fraction: float) -> InputError:
    return InputError(
        f"The graph is too sparse to split: training needs nearly all {len(triples):,} triples to cover each of the "
        f"{len(np.unique(triples[:, ::2])):,} entities. Hold out less than {fraction:g} (--held-out; 0 trains on all), "
        "add triples, or remove the entities that occur once."
    )
