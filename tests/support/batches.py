"""Helpers for batches with shared negatives."""

from pykeen_group.training import shared_negatives_loader


def sample_batches(model, factory, batch_size=32, **kwargs):
    return list(shared_negatives_loader(model, factory, batch_size=batch_size, **kwargs))


def corrupt_triples(batch, side):
    """Return the triples, shape (b, n, 3), that a side's candidates make."""
    triples = batch.triples[:, None].repeat(1, len(batch.candidates[side]), 1)
    triples[:, :, 0 if side == "head" else 2] = batch.candidates[side]
    return triples
