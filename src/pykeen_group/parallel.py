"""Process blocks of work in threads. NumPy's and SciPy's index operations use one core each, but release the GIL."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import chain, islice

import numpy as np
import torch
from threadpoolctl import ThreadpoolController

#: Each thread holds a block in memory, and more threads mostly wait for the GIL.
_MAX_THREADS = 4
#: At most this many blocks are submitted ahead, so that an iterator's blocks are not all in memory at once.
_BUFFER_SIZE = 4 * _MAX_THREADS

_get_controller = cache(ThreadpoolController)
#: Held while a pool runs. The thread limits are global, so overlapping pools would restore each other's.
_pool_lock = threading.Lock()


def split_blocks(array: np.ndarray, size: int) -> list[np.ndarray]:
    """Split ``array`` along its first axis into blocks of ``size`` rows, and a last one that may be shorter."""
    return [array[start : start + size] for start in range(0, len(array), size)]


def map_blocks[Block, Result](function: Callable[[Block], Result], blocks: Iterable[Block]) -> list[Result]:
    """Apply ``function`` to each block, in threads that divide torch's cores among them. NumPy's BLAS uses one each.

    ``blocks`` is iterated in the calling thread, so it may draw from a random generator. While another call's
    threads run, the blocks are processed in the calling thread.
    """
    num_cores = torch.get_num_threads()
    blocks = iter(blocks)
    first_blocks = list(islice(blocks, min(num_cores, _MAX_THREADS)))
    num_threads = len(first_blocks)
    blocks = chain(first_blocks, blocks)
    if num_threads < 2 or not _pool_lock.acquire(blocking=False):
        return list(map(function, blocks))
    try:
        executor = ThreadPoolExecutor(num_threads, initializer=partial(torch.set_num_threads, num_cores // num_threads))
        with _get_controller().limit(limits=1, user_api="blas"), executor:
            return list(executor.map(_bind_torch_state(function), blocks, buffersize=_BUFFER_SIZE))
    finally:
        torch.set_num_threads(num_cores)
        _pool_lock.release()


def _bind_torch_state[Block, Result](function: Callable[[Block], Result]) -> Callable[[Block], Result]:
    """Return ``function`` with the calling thread's autograd modes and CUDA stream, which are thread-local."""
    is_inference_mode = torch.is_inference_mode_enabled()
    is_grad_enabled = torch.is_grad_enabled()
    stream = torch.cuda.current_stream() if torch.cuda.is_initialized() else None

    def call_function(block: Block) -> Result:
        with (
            torch.inference_mode(is_inference_mode),
            torch.set_grad_enabled(is_grad_enabled),
            torch.cuda.stream(stream),
        ):
            return function(block)

    return call_function
