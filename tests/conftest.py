import gc
import multiprocessing
import os
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from support.programs import PRELOADED_MODULES

# Before PyKEEN loads: keep its dataset cache and checkpoints out of the user's home directory.
_home = tempfile.TemporaryDirectory()
os.environ["PYSTOW_HOME"] = _home.name
# The test graphs are tiny, so one thread for each test process is fastest.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# For forked programs, and for data loader workers, which start again in each epoch.
multiprocessing.set_forkserver_preload(PRELOADED_MODULES)


@pytest.fixture(scope="session")
def data_directory():
    if "PYKEEN_GROUP_DATA" not in os.environ:
        pytest.skip("PYKEEN_GROUP_DATA does not name a directory of real data")
    return Path(os.environ["PYKEEN_GROUP_DATA"])


@pytest.fixture(scope="session", autouse=True)
def _skip_garbage_collection_in_training():
    """PyKEEN collects garbage after every epoch, which takes longer than an epoch on a test graph."""
    gc.freeze()
    with pytest.MonkeyPatch.context() as patch:
        if training_loop := sys.modules.get("pykeen.training.training_loop"):
            patch.setattr(training_loop, "gc", SimpleNamespace(collect=lambda: 0))
        yield
    gc.unfreeze()
