"""Keep a computation in the precision of its inputs."""

from contextlib import AbstractContextManager, nullcontext

import torch


def disable_autocast(device: torch.device) -> AbstractContextManager[object]:
    """Return a context without ``torch.autocast``. In half precision, the terms of an expanded distance cancel."""
    return torch.autocast(device.type, enabled=False) if torch.amp.is_autocast_available(device.type) else nullcontext()
