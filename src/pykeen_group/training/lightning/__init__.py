"""Training under PyTorch Lightning, where the processes of DDP each take a shard of every batch."""

from importlib.util import find_spec

if find_spec("pytorch_lightning") is None:
    raise ModuleNotFoundError(
        'Training under Lightning needs an extra. In a clone, run: pip install ".[lightning]"', name="pytorch_lightning"
    )

from pykeen.contrib.lightning import lit_module_resolver

from .base import ShardedLitModule
from .modules import ShardedLCWALitModule, ShardedSLCWALitModule, SharedNegativesLitModule

__all__ = ["ShardedLCWALitModule", "ShardedLitModule", "ShardedSLCWALitModule", "SharedNegativesLitModule"]

for _module in (ShardedLCWALitModule, ShardedSLCWALitModule, SharedNegativesLitModule):
    lit_module_resolver.register(_module, raise_on_conflict=False)
