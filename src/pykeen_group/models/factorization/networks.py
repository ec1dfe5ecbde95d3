"""The interactions that score ``network(h, r) . t``. They are not linear in ``h``, so only tails are factorized."""
# ruff: noqa: D102

import torch
from pykeen.typing import LABEL_TAIL, Target
from torch import Tensor, nn

from .base import Factorization, append_column


class _TailFactorization(Factorization):
    def supports_side(self, side: Target, training: bool) -> bool:
        return side == LABEL_TAIL


class ConvEFactorization(_TailFactorization):
    """A convolution over the stacked images of ``h`` and ``r``. Each tail has a bias."""

    def encode_queries(self, side: Target, entities: Tensor, relations: Tensor) -> Tensor:
        shape = self.interaction.shape_info
        image_shape = (shape.input_channels, shape.image_height, shape.image_width)
        images = torch.cat([entities.unflatten(1, image_shape), relations.unflatten(1, image_shape)], dim=-2)
        return append_column(self.interaction.hr1d(self.interaction.hr2d(images).flatten(1)))

    def encode_candidates(self, side: Target, candidates: list[Tensor]) -> Tensor:
        return append_column(*candidates)


class ERMLPEFactorization(_TailFactorization):
    """A multilayer perceptron over the concatenation of ``h`` and ``r``."""

    def encode_queries(self, side: Target, entities: Tensor, relations: Tensor) -> Tensor:
        return self.interaction.mlp(torch.cat([entities, relations], dim=1))


class ProjEFactorization(_TailFactorization):
    """An activation of a weighted sum of ``h`` and ``r``. All scores share one bias."""

    def supports_side(self, side: Target, training: bool) -> bool:
        return side == LABEL_TAIL and type(self.interaction.outer_activation) is nn.Identity

    def encode_queries(self, side: Target, entities: Tensor, relations: Tensor) -> Tensor:
        interaction = self.interaction
        hidden = entities * interaction.d_e + relations * interaction.d_r + interaction.b_c
        return append_column(interaction.inner_activation(hidden), interaction.b_p)

    def encode_candidates(self, side: Target, candidates: Tensor) -> Tensor:
        return append_column(candidates)
