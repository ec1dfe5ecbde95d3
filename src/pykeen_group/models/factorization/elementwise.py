"""The interactions that combine an entity with a relation element by element. Each docstring gives the score."""
# ruff: noqa: D102

import torch
from pykeen.typing import LABEL_TAIL, Target
from torch import Tensor
from torch.fft import irfft, rfft

from ...nn.distance import LazyScoreMatrix
from .base import Factorization, append_column, flatten_vectors


class TransEFactorization(Factorization):
    """``-||h + r - t||``."""

    def encode_queries(self, side: Target, entities: Tensor, relations: Tensor) -> Tensor:
        return entities + relations if side == LABEL_TAIL else entities - relations


class UMFactorization(Factorization):
    """``-||h - t||``."""

    def encode_queries(self, side: Target, entities: Tensor, relations: list[Tensor]) -> Tensor:
        return entities


class TrilinearFactorization(Factorization):
    """``Re(sum(h * r * conj(t)))``: ComplEx and, over real numbers, DistMult and CP."""

    def encode_queries(self, side: Target, entities: Tensor, relations: Tensor) -> Tensor:
        return flatten_vectors(entities * (relations if side == LABEL_TAIL else relations.conj()))


class RotatEFactorization(TrilinearFactorization):
    """``-||h * r - t||`` for tails and, as in PyKEEN, ``-||h - t * conj(r)||`` for heads. They are equal if |r| = 1."""

    def build_matrix(self, queries: Tensor, candidates: Tensor) -> LazyScoreMatrix:
        return LazyScoreMatrix(queries, candidates)  # PyKEEN's interaction ignores its own p and power_norm


class SimplEFactorization(Factorization):
    """The mean of DistMult's scores for ``(h[0], r[0], t[0])`` and ``(h[1], r[1], t[1])``."""

    def encode_queries(self, side: Target, entities: list[Tensor], relations: list[Tensor]) -> Tensor:
        return torch.cat(entities, dim=1) * torch.cat(relations, dim=1) / 2

    def encode_candidates(self, side: Target, candidates: list[Tensor]) -> Tensor:
        return torch.cat(candidates, dim=1)


class DistMAFactorization(Factorization):
    """``h.r + r.t + h.t``."""

    def encode_queries(self, side: Target, entities: Tensor, relations: Tensor) -> Tensor:
        return append_column(entities + relations, torch.linalg.vecdot(entities, relations))

    def encode_candidates(self, side: Target, candidates: Tensor) -> Tensor:
        return append_column(candidates)


class TransFFactorization(DistMAFactorization):
    """``2 h.t + r.t - h.r``."""

    def encode_queries(self, side: Target, entities: Tensor, relations: Tensor) -> Tensor:
        relations = relations if side == LABEL_TAIL else -relations
        return append_column(2 * entities + relations, -torch.linalg.vecdot(entities, relations))


class HolEFactorization(Factorization):
    """``r . circular_correlation(h, t)``, which is ComplEx's score in the frequency domain."""

    def encode_queries(self, side: Target, entities: Tensor, relations: Tensor) -> Tensor:
        spectra = rfft(relations)
        return irfft(rfft(entities) * (spectra if side == LABEL_TAIL else spectra.conj()), n=entities.shape[1])


class QuatEFactorization(Factorization):
    """``-(h * r) . t``, which equals ``-h . (t * conj(r))``, with the Hamilton product of ``(d, 4)`` quaternions."""

    def encode_queries(self, side: Target, entities: Tensor, relations: Tensor) -> Tensor:
        # A quaternion is a pair (z, w) of complex numbers. Its conjugate is (conj(z), -w).
        entity_z, entity_w = torch.view_as_complex(entities.unflatten(-1, (2, 2))).unbind(dim=-1)
        z, w = torch.view_as_complex(relations.unflatten(-1, (2, 2))).unbind(dim=-1)
        if side != LABEL_TAIL:
            z = z.conj()
            w = -w
        product = [entity_z * z - entity_w * w.conj(), entity_z * w + entity_w * z.conj()]
        return -flatten_vectors(torch.stack(product, dim=-1))
