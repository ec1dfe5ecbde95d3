"""Compute a reranker's scores: the base log-probabilities, corrected at the candidates and normalised again."""

import torch
from torch import Tensor

from .base_scores import BaseScores
from .ensemble import Ensemble
from .features import Candidates, Evidence, FeatureExtractor


def rescore_targets(extractor: FeatureExtractor, scorer: Ensemble, evidence: Evidence) -> Tensor:
    """Return the log-probability of every target, shape ``(b, num_entities)``. It overwrites the base scores."""
    candidates = extractor.select_candidates(evidence)
    relations = torch.full_like(candidates.entities[:, 0], evidence.queries.relation)
    return _apply_corrections(evidence.base, candidates, scorer(candidates.features, relations))


def rescore_out_of_fold(
    extractor: FeatureExtractor, scorer: Ensemble, evidence: Evidence, rows: Tensor, folds: Tensor
) -> Tensor:
    """Return ``(n,)`` rows of :func:`rescore_targets`, each by the network that was not fitted on its fold."""
    candidates = Candidates(*(values[rows] for values in extractor.select_candidates(evidence)))
    relations = torch.full_like(candidates.entities[:, 0], evidence.queries.relation)
    corrections = scorer.apply_out_of_fold(candidates.features, relations, folds)
    return _apply_corrections(BaseScores(*(values[rows] for values in evidence.base)), candidates, corrections)


def _apply_corrections(base: BaseScores, candidates: Candidates, corrections: Tensor) -> Tensor:
    entities, is_valid, _ = candidates
    corrections = corrections * is_valid
    normalizers = base.masked.scatter_add_(1, entities, corrections).logsumexp(dim=1, keepdim=True)
    normalizers *= is_valid.any(dim=1, keepdim=True)
    return base.log_probabilities.scatter_add_(1, entities, corrections).sub_(normalizers)
