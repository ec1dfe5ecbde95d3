"""TransL's score function."""

from docdata import parse_docdata
from pykeen.nn.modules import NormBasedInteraction
from torch import Tensor

from ...nn.distance import compute_negated_norms
from ..arguments import validate_flags


@parse_docdata
class TransLInteraction(NormBasedInteraction[Tensor, Tensor, Tensor]):
    r"""TransL's score, :math:`-\|E(h, r) + r - t\|_2` or its square, where the head is given as its local connection.

    :param power_norm: Whether to square the distance, as the paper does.

    ---
    name: TransL
    citation:
        author: Cui
        year: 2020
        link: https://github.com/KGCompletion/TransL
    """

    def __init__(self, power_norm: bool = False) -> None:
        validate_flags(power_norm=power_norm)
        super().__init__(p=2, power_norm=power_norm)

    def forward(self, h: Tensor, r: Tensor, t: Tensor) -> Tensor:
        """Score broadcastable vectors of shape ``(*batch, d)``."""
        return self.score_differences(h + r - t)

    def score_differences(self, differences: Tensor) -> Tensor:
        """Score the vectors ``h + r - t``, of shape ``(*batch, d)``, into shape ``(*batch,)``."""
        return compute_negated_norms(differences, self.p, self.power_norm)
