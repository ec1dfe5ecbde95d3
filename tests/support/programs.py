"""Run Python programs in processes of their own."""

import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

lazy import numpy as np
lazy import torch

#: These take most of a process's start-up time, so the fork server imports them once. None of them imports PyKEEN.
PRELOADED_MODULES = [
    "matplotlib.figure",
    "optuna",
    "pandas",
    "pystow",
    "pytorch_lightning",
    "scipy.stats",
    "sklearn.linear_model",
    "sklearn.metrics",
    "sqlalchemy.orm",
    "torch._dynamo",
]
TIMEOUT_SECONDS = 600


class ForkedProgram:
    """A context manager that runs `code` in a fork of a process with `PRELOADED_MODULES`, and kills it on exit.

    `environment` replaces `os.environ` after those imports. All programs have the same seed for `hash`.
    """

    def __init__(self, code, *arguments, directory=".", environment=os.environ):
        self._directory = tempfile.TemporaryDirectory()
        self._log_paths = [Path(self._directory.name, name) for name in ("stdout", "stderr")]
        options = code, list(map(str, arguments)), Path(directory).absolute(), dict(environment), self._log_paths
        self.process = multiprocessing.get_context("forkserver").Process(target=_execute_code, args=options)

    def __enter__(self):
        for path in self._log_paths:
            path.touch()
        self.process.start()
        return self

    def __exit__(self, *_):
        self.process.kill()
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)  # the processes that the program started
        self.process.join()
        self._directory.cleanup()

    def wait_for_exit(self):
        """Return the `CompletedProcess`. After `TIMEOUT_SECONDS`, its `returncode` is None."""
        self.process.join(TIMEOUT_SECONDS)
        return subprocess.CompletedProcess([], self.process.exitcode, *(path.read_text() for path in self._log_paths))


def _execute_code(code, arguments, directory, environment, log_paths):
    assert "pykeen" not in sys.modules
    os.setpgid(0, 0)
    np.random.seed()  # noqa: NPY002
    torch.seed()
    for stream, path in zip((sys.stdout, sys.stderr), log_paths, strict=True):
        with path.open("a") as log:
            os.dup2(log.fileno(), stream.fileno())
    os.chdir(directory)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv = ["-c", *arguments]
    exec(code, {"__name__": "__main__"})


def run_forked(code, *arguments, exit_code=0, **options):
    """Run a `ForkedProgram` to its end, check its exit code, and return the `CompletedProcess`."""
    with ForkedProgram(code, *arguments, **options) as program:
        result = program.wait_for_exit()
    assert result.returncode == exit_code, result.stdout[-2000:] + result.stderr[-5000:]
    return result


def run_interpreter(code):
    """Run `code` in a new interpreter, for a test of what it imports, and return its standard output."""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=TIMEOUT_SECONDS)
    assert result.returncode == 0, result.stderr
    return result.stdout
