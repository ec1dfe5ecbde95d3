"""Early stopping that keeps the best epoch, and that resumes after an interruption.

PyKEEN's stopper keeps the last epoch if it never stops.
"""

import copy
import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, override

import numpy as np
import torch
from pykeen.models import Model
from pykeen.training import TrainingCallback, TrainingLoop
from pykeen.triples import CoreTriplesFactory
from pykeen.utils import set_random_seed
from torch import Tensor

from .._compat import set_completed_epochs, set_should_stop
from ..datasets.fingerprint import compute_fingerprint, convert_to_json
from ..errors import InputError
from .checkpoint import Checkpoint
from .config import Config

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class EarlyStopping:
    """When to stop training, and where to keep the checkpoint."""

    #: Returns the function that computes a model's validation metric, of which higher is better.
    build_validator: Callable[[Model], Callable[[], float]]
    #: The triples that the metric is computed on.
    validation: CoreTriplesFactory
    max_epochs_without_improvement: int
    checkpoint_path: Path | None = None


def get_best_epoch(history: list[float]) -> int:
    """Return the first epoch with the highest validation metric, counted from 1."""
    return int(np.argmax(history)) + 1


class EarlyStoppingCallback(TrainingCallback):
    """Validate after each epoch, keep the best weights, and write the checkpoint."""

    def __init__(self, options: EarlyStopping, model: Model, config: Config, training: CoreTriplesFactory) -> None:
        super().__init__()
        self.options = options
        self.history: list[float] = []
        self.best_weights: dict[str, Tensor] = {}
        self._compute_metric = options.build_validator(model)
        self._random_seed = config["random_seed"]
        # A resumed run may have another num_epochs, and nothing else.
        fixed_config = {**config, "training_kwargs": {**config["training_kwargs"], "num_epochs": None}}
        self._fingerprint = [compute_fingerprint(training, options.validation), convert_to_json(fixed_config)]

    @property
    def should_stop(self) -> bool:
        """Whether the best epoch is ``max_epochs_without_improvement`` epochs in the past."""
        if not self.history:
            return False
        return len(self.history) - get_best_epoch(self.history) >= self.options.max_epochs_without_improvement

    @override
    def post_epoch(self, epoch: int, epoch_loss: float, **kwargs: Any) -> None:
        self.history.append(self._compute_metric())
        if get_best_epoch(self.history) == epoch:
            self.best_weights = copy.deepcopy(self.model.state_dict())
        if self.options.checkpoint_path is not None:
            optimizer_states = {
                str(parameter_index): {name: torch.as_tensor(value) for name, value in state.items()}
                for parameter_index, state in self.optimizer.state_dict()["state"].items()
            }
            states = {"last": self.model.state_dict(), "best": self.best_weights, **optimizer_states}
            Checkpoint(self._fingerprint, self.history, states).save(self.options.checkpoint_path)
        set_should_stop(self.training_loop, self.should_stop)
        self._seed_next_epoch()

    def resume_training(self, loop: TrainingLoop) -> dict[str, Any]:
        """Restore the checkpoint into ``loop``, if there is one. Return the arguments that ``loop.train`` needs."""
        path = self.options.checkpoint_path
        if path is None or not path.exists():
            return {}
        fingerprint, self.history, states = Checkpoint.load(path)
        if fingerprint != self._fingerprint:
            raise InputError(
                f"{path} is an unfinished run with other triples or options. Repeat those to resume it, or delete it "
                "to start again."
            )
        self.best_weights = states.pop("best")
        loop.model.load_state_dict(states.pop("last"))
        optimizer_states = {int(parameter_index): state for parameter_index, state in states.items()}
        loop.optimizer.load_state_dict({**loop.optimizer.state_dict(), "state": optimizer_states})
        for parameter in loop.model.get_grad_params():
            loop.optimizer.state.setdefault(parameter, {})  # PyKEEN rejects an empty state, such as that of plain SGD
        set_completed_epochs(loop, len(self.history))
        if loop.lr_scheduler is not None:
            loop.lr_scheduler.step(epoch=len(self.history))
        self._seed_next_epoch()
        logger.warning("Resuming after epoch %d, from %s.", len(self.history), path)
        return {"continue_training": True} | ({"num_epochs": 0} if self.should_stop else {})

    def _seed_next_epoch(self) -> None:
        """Seed each epoch separately, so that a resumed run draws the same batches as an uninterrupted one."""
        set_random_seed(int(np.random.SeedSequence([self._random_seed, len(self.history)]).generate_state(1)[0]))
