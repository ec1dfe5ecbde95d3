"""The registry of models: the entry points of the group ``pykeen_group.models``, from any installed package."""

from functools import cache
from importlib.metadata import entry_points

from pykeen.models import Model, TransE, model_resolver

from ..labels import build_unknown_label_error
from .factorization.arguments import ARGUMENT_GETTERS
from .transh import UnitTransH

ENTRY_POINT_GROUP = "pykeen_group.models"


@cache
def get_registered_models() -> dict[str, type[Model]]:
    """Return the models of the entry points, and the baselines TransE and TransH, by class name."""
    classes = [entry_point.load() for entry_point in entry_points(group=ENTRY_POINT_GROUP)]
    return {model_class.__name__: model_class for model_class in (*classes, TransE, UnitTransH)}


def get_savable_models() -> dict[str, type[Model]]:
    """Return the models that can be saved and loaded, by class name.

    A saved model can name no other class, since some of PyKEEN's would read or download what an argument names.
    """
    return {model_class.__name__: model_class for model_class in ARGUMENT_GETTERS} | get_registered_models()


def get_model_class(model: str | type[Model]) -> type[Model]:
    """Return the class of a registered model or of one of PyKEEN's. Letter case is ignored."""
    if not isinstance(model, str):
        return model
    classes = {model_class.__name__: model_class for model_class in model_resolver} | get_registered_models()
    for name, model_class in classes.items():
        if model_resolver.normalize(name) == model_resolver.normalize(model):
            return model_class
    raise build_unknown_label_error("model", model, classes)
