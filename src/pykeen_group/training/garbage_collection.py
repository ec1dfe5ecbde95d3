"""Keep the garbage collection that PyKEEN runs after each epoch from traversing every imported module."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def freeze_garbage_collector() -> Iterator[None]:
    """Exempt the existing objects from collection inside the block, unless the caller has frozen some already."""
    if gc.get_freeze_count():
        yield
        return
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()
