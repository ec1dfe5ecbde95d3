import threading
from contextlib import nullcontext

import pytest
import torch

from pykeen_group import parallel
from pykeen_group.parallel import map_blocks
from support.threads import use_cores


@pytest.mark.parametrize("core_count", [1, 2, 8])
@pytest.mark.parametrize("block_count", [0, 1, 3, 50])
def test_results_keep_the_order_of_the_blocks(core_count, block_count):
    with use_cores(core_count):
        assert map_blocks(str, iter(range(block_count))) == list(map(str, range(block_count)))
        assert torch.get_num_threads() == core_count


@pytest.mark.parametrize(("core_count", "block_count", "expected"), [(2, 1, 2), (2, 5, 1), (8, 2, 4), (8, 5, 2)])
def test_threads_divide_the_cores(core_count, block_count, expected):
    with use_cores(core_count):
        assert set(map_blocks(lambda _: torch.get_num_threads(), range(block_count))) == {expected}


@pytest.mark.parametrize("mode", [nullcontext, torch.no_grad, torch.inference_mode])
def test_threads_have_the_autograd_mode_of_the_caller(mode):
    def get_modes(_):
        return torch.is_grad_enabled(), torch.is_inference_mode_enabled()

    with use_cores(2), mode():
        assert set(map_blocks(get_modes, range(4))) == {get_modes(None)}


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_threads_have_the_cuda_stream_of_the_caller():
    stream = torch.cuda.Stream()
    with use_cores(2), torch.cuda.stream(stream):
        assert map_blocks(lambda _: torch.cuda.current_stream(), range(2)) == [stream, stream]


def test_an_error_stops_the_iteration_which_runs_in_the_calling_thread():
    iterating_threads = []

    def iter_blocks():
        for block in range(1000):
            iterating_threads.append(threading.current_thread())
            yield block

    with use_cores(2):
        with pytest.raises(ZeroDivisionError):
            map_blocks(lambda block: 1 / block, iter_blocks())
        assert torch.get_num_threads() == 2
    assert set(iterating_threads) == {threading.current_thread()}
    assert len(iterating_threads) <= parallel._BUFFER_SIZE + 1


def test_a_call_that_overlaps_another_starts_no_pool():
    def list_threads(_):
        return {threading.current_thread(), *map_blocks(lambda _: threading.current_thread(), range(4))}

    with use_cores(4):
        assert [len(threads) for threads in map_blocks(list_threads, range(2))] == [1, 1]
