"""Construct the components that a config names, and report a mistake in it as an input error."""

import inspect
import traceback
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from class_resolver import Resolver

from ..errors import InputError
from ..labels import build_unknown_label_error, validate_labels
from ..models.arguments import collect_parameter_defaults

#: These packages reject an argument's value with a built-in exception. From any other code, that is a defect.
_FRAMEWORK_PACKAGES = ("class_resolver", "pykeen", "torch")


def build_component[T](resolver: Resolver[T], config: Mapping[str, Any], name: str, **kwargs: Any) -> T:
    """Construct ``config[name]`` with the arguments in ``config[f"{name}_kwargs"]``, and with ``kwargs``."""
    hint = config.get(name)
    arguments = config.get(f"{name}_kwargs") or {}
    if isinstance(hint, resolver.base):
        return hint
    component_class = get_component_class(resolver, name, hint)
    try:
        return component_class(**{**kwargs, **arguments})
    except InputError:
        raise
    except (KeyError, TypeError, ValueError) as error:
        if not arguments:
            raise
        parameters = collect_parameter_defaults(component_class)
        validate_labels(f"argument of {component_class.__name__}", arguments, parameters)
        if not _is_framework_error(error, component_class):
            raise
        cause = " ".join(str(error).split())
        raise InputError(f"Cannot build {component_class.__name__} with {', '.join(arguments)}: {cause}") from error


def get_component_class[T](resolver: Resolver[T], name: str, hint: Any) -> type[T]:
    """Return the class that ``hint`` names for the component ``name``."""
    try:
        return resolver.lookup(hint)
    except KeyError, TypeError:
        raise build_unknown_label_error(name, hint, resolver.lookup_dict) from None


def validate_keywords(description: str, keywords: Iterable[str], function: Callable[..., Any]) -> None:
    """Reject a keyword that ``function`` does not accept, before the work that precedes its call."""
    parameters = inspect.signature(function).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        validate_labels(description, keywords, parameters)


def _is_framework_error(error: Exception, component_class: type) -> bool:
    """Return whether the component, or the innermost frame of ``error``, is in one of the framework packages."""
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    modules = component_class.__module__, frame.f_globals.get("__name__", "")
    return any(module.partition(".")[0] in _FRAMEWORK_PACKAGES for module in modules)
