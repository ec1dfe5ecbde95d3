"""GTransA's score function."""

from docdata import parse_docdata
from pykeen.nn.modules import NormBasedInteraction
from pykeen.utils import negative_norm
from torch import Tensor


@parse_docdata
class GTransAInteraction(NormBasedInteraction[Tensor, Tensor, Tensor]):
    r"""GTransA's score, :math:`-\|h + w \cdot r - t\|_p`.

    :param p: The order of the norm.

    ---
    name: GTransA
    citation:
        author: Su
        year: 2020
        link: https://dblp.org/search?q=Link+Prediction+between+Group+Entities+in+Knowledge+Graphs
    """

    def __init__(self, p: int = 2) -> None:
        super().__init__(p=p)

    def forward(self, h: Tensor, r: Tensor, t: Tensor, weight: Tensor | None = None) -> Tensor:
        """Score broadcastable vectors of shape ``(*batch, d)``, with weights of shape ``batch`` (by default, 1)."""
        translated = h + r if weight is None else h.addcmul(weight[..., None], r)
        return negative_norm(translated - t, p=self.p)
