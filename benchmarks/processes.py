"""Measure work in a process of its own, which isolates its peak memory."""

import logging
import multiprocessing
import os
import re
import subprocess
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path


def read_peak_memory():
    """Return this process's peak resident memory in GB, on Linux. `ru_maxrss` would include its parent's."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1e6


def call_in_process(function, *args, **kwargs):
    """Return the result of a call in a new process, and that process's peak resident memory in GB."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        return executor.submit(_call_and_measure, function, args, kwargs).result()


def suppress_warnings():
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")


def _call_and_measure(function, args, kwargs):
    suppress_warnings()
    result = function(*args, **kwargs)
    return result, read_peak_memory()


def measure_command(command, directory):
    """Return the seconds that a command takes from start to finish, and its peak resident memory in GB."""
    start = time.perf_counter()
    with subprocess.Popen(command, cwd=directory, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed:\n{output.decode()}")
    return time.perf_counter() - start, usage.ru_maxrss / 1e6
