"""The ``--set`` option, which overrides one entry of a training config."""

import json
from typing import Any

import click

#: The components that ``--set NAME=VALUE`` replaces. Any other key without a dot is an argument of the model.
_COMPONENTS = ("loss", "regularizer", "optimizer", "lr_scheduler", "training_loop", "negative_sampler")
#: The keys that have an option of their own.
_OPTIONS_BY_KEY = {"model": "--model", "epochs": "--epochs", "seed": "--seed", "model.random_seed": "--seed"}
_PYTHON_LITERALS = {"True": True, "False": False, "None": None}


def _parse_overrides(ctx: click.Context, param: click.Parameter, pairs: tuple[str, ...]) -> dict[str, Any]:
    """Convert ``model.embedding_dim=64`` to ``{"model_kwargs": {"embedding_dim": 64}}``."""
    overrides: dict[str, Any] = {}
    for pair in pairs:
        key, _, text = map(str.strip, pair.partition("="))
        component, _, name = key.rpartition(".")
        if not (name and text):
            raise click.BadParameter(f"write KEY=VALUE, such as model.embedding_dim=64, not {pair!r}.")
        if key in _OPTIONS_BY_KEY:
            raise click.BadParameter(f"{key} has its own option. Use {_OPTIONS_BY_KEY[key]}.")
        target = overrides
        if key not in _COMPONENTS:
            target = overrides.setdefault(f"{component.removesuffix('_kwargs') or 'model'}_kwargs", {})
        if name in target:
            raise click.BadParameter(f"{key} is set twice. Remove one of its values.")
        target[name] = _parse_value(text)
    return overrides


def _parse_value(text: str) -> Any:
    if text in _PYTHON_LITERALS:
        return _PYTHON_LITERALS[text]
    for parse in (json.loads, float):  # JSON has no number such as .5
        try:
            return parse(text)
        except ValueError:
            continue
    return text


set_option = click.option(
    "--set",
    "overrides",
    multiple=True,
    metavar="KEY=VALUE",
    callback=_parse_overrides,
    help="Set a component or a hyperparameter, such as loss=softplus or model.embedding_dim=64. Repeatable.",
)
