"""Helpers for the tests of the readers."""


def list_rows(frame):
    """Return the rows of ``frame`` as tuples, with ``None`` for a missing value."""
    return list(frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None))


def list_authorships(network):
    """Return the (paper, year, author, institution) tuples of ``network``."""
    return list_rows(network.authorships.drop(columns="venue"))
