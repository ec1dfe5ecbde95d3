"""Find the factorization of a model's interaction."""

from pykeen.models import ERModel
from pykeen.nn import modules
from pykeen.nn.modules import Interaction

from . import elementwise, matrices, networks
from .base import Factorization

#: An entry makes every ``ERModel`` with exactly that class of interaction train and rank by matrix product.
FACTORIZATIONS: dict[type[Interaction], type[Factorization]] = {
    modules.ComplExInteraction: elementwise.TrilinearFactorization,
    modules.ConvEInteraction: networks.ConvEFactorization,
    modules.CPInteraction: elementwise.TrilinearFactorization,
    modules.DistMAInteraction: elementwise.DistMAFactorization,
    modules.DistMultInteraction: elementwise.TrilinearFactorization,
    modules.ERMLPEInteraction: networks.ERMLPEFactorization,
    modules.HolEInteraction: elementwise.HolEFactorization,
    modules.ProjEInteraction: networks.ProjEFactorization,
    modules.QuatEInteraction: elementwise.QuatEFactorization,
    modules.RESCALInteraction: matrices.RESCALFactorization,
    modules.RotatEInteraction: elementwise.RotatEFactorization,
    modules.SimplEInteraction: elementwise.SimplEFactorization,
    modules.TransEInteraction: elementwise.TransEFactorization,
    modules.TransFInteraction: elementwise.TransFFactorization,
    modules.TuckERInteraction: matrices.TuckERFactorization,
    modules.UMInteraction: elementwise.UMFactorization,
}


def find_factorization(model: ERModel) -> Factorization | None:
    """Return the factorization of the model's interaction, if it has one and the representations match it."""
    interaction = model.interaction
    if type(interaction) is modules.ClampedInteraction and interaction.clamp_score is None:  # as in SimplE
        interaction = interaction.base
    factorization = FACTORIZATIONS.get(type(interaction))
    if factorization is None or "forward" in vars(interaction):
        return None
    # PyKEEN checks no dtype, and with skip_checks no shape.
    representations = [*model.entity_representations, *model.relation_representations]
    actual = [(len(item.shape), getattr(item, "is_complex", False)) for item in representations]
    shapes = [*interaction.entity_shape, *interaction.relation_shape]
    return factorization(interaction) if actual == [(len(shape), interaction.is_complex) for shape in shapes] else None
