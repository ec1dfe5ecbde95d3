"""Add our components to PyKEEN's resolvers.

PyKEEN reads entry points for datasets alone, and does so while its own packages may be half imported. Loading our
dataset therefore only *requests* registration, which waits until those imports have finished. importlib binds each
finished subpackage to its parent with ``setattr``, and that is the signal to try again.
"""

import importlib
import sys
import warnings
from importlib.metadata import entry_points
from types import ModuleType
from typing import Any

lazy import click

from ._compat import is_initializing

#: Entry-point group -> the module and the name of the PyKEEN resolver that its components are added to.
_RESOLVERS = {
    "pykeen_group.models": ("pykeen.models", "model_resolver"),
    "pykeen_group.interactions": ("pykeen.nn.modules", "interaction_resolver"),
    "pykeen_group.losses": ("pykeen.losses", "loss_resolver"),
    "pykeen_group.training_loops": ("pykeen.training", "training_loop_resolver"),
    "pykeen_group.evaluators": ("pykeen.evaluation", "evaluator_resolver"),
}
_PACKAGES = ("pykeen", "pykeen_group")
#: Subpackages that read the resolvers during their import. No component imports them, so they never delay registration.
_FRONT_ENDS = {"__main__", "ablation", "cli", "contrib", "experiments", "hpo", "pipeline", "predict", "workflows"}

_started = False


class _WatchedPackage(ModuleType):
    """A package that requests registration whenever one of its subpackages finishes loading."""

    def __setattr__(self, name: str, value: object) -> None:
        super().__setattr__(name, value)
        if isinstance(value, ModuleType):
            request_registration()


def request_registration() -> None:
    """Register every component now, or as soon as the imports in progress have finished."""
    global _started
    if _started:
        return
    is_importing = _is_importing()
    for package in filter(None, map(sys.modules.get, _PACKAGES)):
        package.__class__ = _WatchedPackage if is_importing else ModuleType
    if not is_importing:
        _started = True
        _register_entry_points()
        if "pykeen.cli" in sys.modules:
            _wrap_optimize_command()


def _is_importing() -> bool:
    for name, module in list(sys.modules.items()):
        package, _, rest = name.partition(".")
        is_core = package in _PACKAGES and rest and rest.partition(".")[0] not in _FRONT_ENDS
        if is_core and is_initializing(module):
            return True
    return False


def _register_entry_points() -> None:
    for group, (module, resolver) in _RESOLVERS.items():
        for entry_point in entry_points(group=group):
            try:
                getattr(importlib.import_module(module), resolver).register(entry_point.load())
            except Exception as error:  # a broken plugin must not break `import pykeen`
                warnings.warn(f"pykeen-group could not register {entry_point.value}: {error!r}", stacklevel=1)


def _wrap_optimize_command() -> None:
    """Make ``pykeen optimize`` without ``--loss`` search one of our models with that model's own default loss.

    The option defaults to ``marginranking`` with a sampled margin, which a model cannot tell from an explicit choice.
    For ``loss=None``, ``hpo_pipeline`` takes the model's ``loss_default``, and records it in the study.
    """
    command = importlib.import_module("pykeen.hpo.cli").optimize
    normalize_name = importlib.import_module("pykeen.models").model_resolver.normalize
    model_names = {normalize_name(name) for name in entry_points(group="pykeen_group.models").names}
    run_command = command.callback

    def run_with_model_loss(*, model: str, loss: Any, **kwargs: Any) -> None:
        is_omitted = click.get_current_context().get_parameter_source("loss") is click.core.ParameterSource.DEFAULT
        run_command(model=model, loss=None if is_omitted and normalize_name(model) in model_names else loss, **kwargs)

    command.callback = run_with_model_loss
