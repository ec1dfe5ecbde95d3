"""An extension of TransL: a scale and a rotation for each relation."""

import torch
from torch import Tensor, nn

from ...errors import InputError
from ...nn.embedding import read_table

#: Multiplies the parameters, which acts as a learning-rate multiplier: they must move further than an embedding does.
TRANSFORM_GAIN = 10.0


class RelationTransform(nn.Module):
    """Scale each coordinate of a vector, rotate each pair of coordinates, or both. It starts as the identity.

    The scale factors are ``1 + TRANSFORM_GAIN * scales``, and the angles in radians ``TRANSFORM_GAIN * angles``.

    :param sparse: Whether gradients are sparse tensors, for optimisers that require them.
    """

    def __init__(self, num_relations: int, dimension: int, *, scale: bool, rotation: bool, sparse: bool) -> None:
        super().__init__()
        if rotation and dimension % 2:
            raise InputError(
                f"rotation=True rotates pairs of coordinates, so embedding_dim must be even, not {dimension}."
            )
        self.sparse = sparse
        self.is_identity = not (scale or rotation)
        self.scales = nn.Parameter(torch.zeros(num_relations, dimension)) if scale else None
        self.angles = nn.Parameter(torch.zeros(num_relations, dimension // 2)) if rotation else None

    def reset_parameters(self) -> None:
        """Reset to the identity."""
        for parameter in self.parameters():
            nn.init.zeros_(parameter)

    def forward(self, vectors: Tensor, relations: Tensor) -> Tensor:
        """Transform ``(b, d)`` vectors by ``(b,)`` relations, or all of them by one relation of shape ``(1,)``."""
        if self.scales is not None:
            vectors = vectors * self._compute_factors(self.scales, relations)
        return self._rotate_vectors(vectors, relations, TRANSFORM_GAIN)

    def apply_inverse(self, vectors: Tensor, relations: Tensor) -> Tensor:
        """Invert :meth:`forward`, with damping: a factor below 1 in magnitude multiplies instead of dividing."""
        vectors = self._rotate_vectors(vectors, relations, -TRANSFORM_GAIN)
        if self.scales is None:
            return vectors
        factors = self._compute_factors(self.scales, relations)
        return vectors * factors / factors.square().clamp_min(1)

    def _compute_factors(self, scales: Tensor, relations: Tensor) -> Tensor:
        return (1 + TRANSFORM_GAIN * read_table(scales, self.sparse)).index_select(0, relations)

    def _rotate_vectors(self, vectors: Tensor, relations: Tensor, gain: float) -> Tensor:
        if self.angles is None:
            return vectors
        angles = gain * read_table(self.angles, self.sparse)
        cosines, sines = (part.index_select(0, relations) for part in (angles.cos(), angles.sin()))
        x, y = vectors.chunk(2, dim=-1)
        return torch.cat([(x * cosines).addcmul(y, sines, value=-1), (y * cosines).addcmul(x, sines)], dim=-1)
