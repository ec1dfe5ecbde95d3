"""The tests run with one core each, which bypasses the thread pools."""

from contextlib import contextmanager

import torch


@contextmanager
def use_cores(count):
    original_count = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(original_count)
