"""Choose a torch device, and recognise its out-of-memory errors."""

import re

lazy import torch
lazy from pykeen.typing import DeviceHint

from .errors import InputError

#: Only CUDA has an exception class. These are the messages of the CPU allocator (POSIX, Windows) and of MPS.
_OUT_OF_MEMORY_MESSAGE = re.compile(r"can't allocate memory|not enough memory|out of memory|std::bad_alloc")


def choose_device(device: DeviceHint) -> torch.device:
    """Return ``device``, or by default a GPU if there is one. Unlike PyKEEN, never fall back to the CPU."""
    if device is None:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        probe = torch.zeros((), device=device)
        probe.item()
    except (RuntimeError, AssertionError, ImportError) as error:  # the exception class depends on the backend
        raise InputError(f"The device {device!r} is not available here. Choose 'cpu', or leave it out.") from error
    return probe.device


def is_out_of_memory(error: BaseException) -> bool:
    """Return whether ``error`` reports a failed allocation on any device."""
    return isinstance(error, MemoryError) or (
        isinstance(error, RuntimeError) and _OUT_OF_MEMORY_MESSAGE.search(str(error)) is not None
    )
