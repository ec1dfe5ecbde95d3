"""The ranges of a search, in the format of ``hpo_pipeline``, which skips a malformed range without an error."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

from ...errors import InputError
from ...labels import validate_labels

_NUMBER_KEYS = ("type", "low", "high", "log", "scale", "q", "step")
#: The keys that PyKEEN reads from a range, by its type.
_KEYS_BY_TYPE = {
    "int": (*_NUMBER_KEYS, "base"),
    "float": _NUMBER_KEYS,
    "bool": ("type",),
    "categorical": ("type", "choices"),
}
_SCALES_BY_TYPE = {"int": ("linear", "log", "power", "power_two"), "float": ("linear", "log")}


def validate_ranges(options: Mapping[str, Any]) -> None:
    """Reject a range in ``options`` that is malformed, or whose hyperparameter also has a fixed value there."""
    for key, ranges in options.items():
        if key.endswith("_kwargs_ranges"):
            for name, bounds in (ranges or {}).items():
                if name in options.get(key.removesuffix("_ranges"), {}):
                    raise InputError(f"{name} has both a fixed value and a range in {key}. Give one of the two.")
                _validate_range(f"{key}[{name!r}]", bounds)


def convert_log_scale(bounds: Mapping[str, Any]) -> Mapping[str, Any]:
    """Convert ``scale="log"``, which PyKEEN ignores, to ``log=True``."""
    return {**bounds, "scale": "linear", "log": True} if bounds.get("scale") == "log" else bounds


def _validate_range(description: str, bounds: Any) -> None:
    if not (isinstance(bounds, Mapping) and "type" in bounds):
        raise InputError(f"{description} must be like dict(type=float, low=0, high=1), not {bounds!r}.")
    type_name = str(getattr(bounds["type"], "__name__", bounds["type"]))
    validate_labels(f"type in {description}", [type_name], _KEYS_BY_TYPE)
    validate_labels(f"key in {description}", bounds, _KEYS_BY_TYPE[type_name])
    if type_name == "categorical" and not bounds.get("choices"):
        raise InputError(f"{description} is categorical, so it needs a list of choices.")
    if type_name in _SCALES_BY_TYPE:
        validate_labels(f"scale in {description}", [bounds.get("scale") or "linear"], _SCALES_BY_TYPE[type_name])
        low = bounds.get("low")
        high = bounds.get("high")
        if not (isinstance(low, Real) and isinstance(high, Real) and low <= high):
            raise InputError(f"{description} needs two numbers with low <= high, not {low!r} and {high!r}.")
        if convert_log_scale(bounds).get("log") is True and low <= 0:
            raise InputError(f"{description} has a log scale, so low must be above 0, not {low}.")
