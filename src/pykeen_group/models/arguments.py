"""Validate hyperparameters, and record a model's constructor arguments so that a saved model can be rebuilt."""

import inspect
import math
import re
from collections.abc import Collection, Mapping
from numbers import Integral, Real
from typing import Any, Self

from pykeen.models import ERModel
from pykeen.triples import TriplesFactory

from ..errors import InputError
from ..labels import validate_labels

#: The graph is saved separately, and the others affect only training.
_NOT_RECORDED = re.compile(r"triples_factory|(loss|regularizer|\w+_initializer|\w+_constrainer)(_kwargs)?")


def validate_flags(**flags: Any) -> None:
    """Reject a flag that is not a boolean, 0 or 1. The string ``"false"`` would otherwise count as true."""
    for name, value in flags.items():
        if value not in (True, False):
            raise InputError(f"{name} must be true or false, without quotes, not {value!r}.")


def validate_number(name: str, value: Any, low: float, high: float = math.inf, *, interval: str = "[]") -> None:
    """Reject a value that is not a finite number from ``low`` to ``high``.

    :param interval: Which bounds are included, in interval notation: ``"[]"``, ``"[)"``, ``"(]"`` or ``"()"``.
    """
    excluded = [bound for bound, bracket in zip((low, high), interval, strict=True) if bracket in "()"]
    if not (isinstance(value, Real) and math.isfinite(value) and low <= float(value) <= high) or value in excluded:
        bounds = f"{'above' if low in excluded else 'at least'} {low}"
        if math.isfinite(high):
            bounds += f" and {'below' if high in excluded else 'at most'} {high}"
        raise InputError(f"{name} must be a finite number{f', {bounds}' if math.isfinite(low) else ''}, not {value!r}.")


def validate_count(name: str, value: Any) -> None:
    """Reject a value that is not a positive integer."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise InputError(f"{name} must be an integer of at least 1, not {value!r}.")


class RecordsArguments:
    """A model mixin that rejects unknown arguments and invalid flags, and records the arguments that scores need."""

    #: Defaults are included, so that changing one does not change a saved model.
    arguments: dict[str, Any]
    #: The training factory's ``entity_to_id`` and ``relation_to_id``, if it has labels.
    label_maps: tuple[Mapping[str, int], Mapping[str, int]] | None = None
    #: One message for each argument that has no effect, but is accepted because PyKEEN's HPO samples it regardless.
    ignored_argument_messages: tuple[str, ...] = ()

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:  # noqa: D102
        accepted = collect_parameter_defaults(cls)
        validate_labels(f"argument of {cls.__name__}", kwargs, accepted)
        validate_flags(**{name: value for name, value in kwargs.items() if isinstance(accepted[name], bool)})
        parameters = inspect.signature(cls.__init__).parameters.values()
        defaults = {item.name: item.default for item in parameters if item.default is not item.empty}
        model = super().__new__(cls)
        model.arguments = {
            name: _convert_to_json_types(value)
            for name, value in (defaults | kwargs).items()
            if not _NOT_RECORDED.fullmatch(name)
        }
        if isinstance(factory := kwargs.get("triples_factory"), TriplesFactory):
            model.label_maps = factory.entity_to_id, factory.relation_to_id
        return model


def reject_ignored_arguments(model: object) -> None:
    """Raise an error if ``model`` was built with an argument that has no effect. For callers outside PyKEEN's HPO."""
    if isinstance(model, RecordsArguments) and model.ignored_argument_messages:
        raise InputError(model.ignored_argument_messages[0])


def collect_parameter_defaults(cls: type) -> dict[str, Any]:
    """Return the default of each constructor parameter, following ``**kwargs`` into the base classes."""
    defaults: dict[str, Any] = {}
    for base in cls.__mro__:
        # A subclass of ERModel sets the interaction and the representations itself.
        if "__init__" in vars(base) and (base is cls or base is not ERModel):
            _, *parameters = inspect.signature(vars(base)["__init__"]).parameters.values()
            named = [item for item in parameters if item.kind not in (item.VAR_POSITIONAL, item.VAR_KEYWORD)]
            defaults = {item.name: item.default for item in named} | defaults
            if not any(item.kind is item.VAR_KEYWORD for item in parameters):
                break
    return defaults


def _convert_to_json_types(value: Any) -> Any:
    """Copy arrays and collections into lists and dicts, recursively."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return {_convert_to_json_types(key): _convert_to_json_types(item) for key, item in value.items()}
    if isinstance(value, Collection) and not isinstance(value, str):
        return [_convert_to_json_types(item) for item in value]
    return value
