"""PyKEEN's rank-based evaluation, from an index of the known triples."""

import logging
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import torch
from pykeen.evaluation import RankBasedEvaluator, RankBasedMetricResults
from pykeen.models import Model
from pykeen.triples.triples_factory import restrict_triples
from pykeen.typing import LABEL_HEAD, LABEL_TAIL, Target
from torch import Tensor
from tqdm.auto import tqdm

from .._compat import count_entities
from ..errors import InputError
from ..graph.triples import TargetIndex, validate_triple_ids
from ..models.arguments import validate_flags
from .ranking import compute_rank_counts, validate_scores

logger = logging.getLogger(__name__)

SIDES = (LABEL_HEAD, LABEL_TAIL)


class IndexedEvaluator(RankBasedEvaluator):
    """The ranks of PyKEEN's rank-based evaluator, from a sorted index and in bounded memory.

    :param candidates: The entity ids to rank against, by side: ``{"head": [...], "tail": [...]}``. An omitted side
        has all entities. A target is ranked even if it is not listed.
    :param kwargs: As for PyKEEN's ``RankBasedEvaluator``; ``filtered=False`` gives raw ranks.
    """

    def __init__(self, *, candidates: Mapping[Target, Collection[int]] | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        validate_flags(filtered=self.filtered, clear_on_finalize=self.clear_on_finalize)
        if candidates is not None and not (isinstance(candidates, Mapping) and set(candidates) <= set(SIDES)):
            raise InputError("candidates must map 'head', 'tail' or both to a list of entity ids.")
        self.candidates = dict(candidates or {})

    def evaluate(
        self,
        model: Model,
        mapped_triples: Tensor,
        batch_size: int | None = None,
        slice_size: int | None = None,
        device: torch.device | None = None,
        use_tqdm: bool = True,
        tqdm_kwargs: Mapping[str, Any] | None = None,
        restrict_entities_to: Collection[int] | None = None,
        restrict_relations_to: Collection[int] | None = None,
        do_time_consuming_checks: bool = True,
        additional_filter_triples: Tensor | list[Tensor] | None = None,
        pre_filtered_triples: bool = True,
        targets: Collection[Target] = SIDES,
    ) -> RankBasedMetricResults:
        """Rank ``(n, 3)`` triples. The arguments are PyKEEN's; ``batch_size`` and ``slice_size`` are not needed."""
        if not targets or not set(targets) <= set(SIDES):
            raise InputError(f"The targets must be 'head', 'tail' or both, not {targets}.")
        triples = restrict_triples(mapped_triples, entities=restrict_entities_to, relations=restrict_relations_to)
        if pre_filtered_triples and len(triples) < len(mapped_triples):
            raise InputError("Some triples lie outside the restriction. Pass pre_filtered_triples=False to drop them.")
        if not len(triples):
            raise InputError("There are no triples to evaluate.")
        if self.filtered and additional_filter_triples is None:
            logger.warning("Only the evaluated triples are filtered. Pass the others in additional_filter_triples.")
        model = model.to(device or model.device).eval()
        parts = [mapped_triples, *list_filter_triples(additional_filter_triples)] if self.filtered else [triples[:0]]
        known = torch.cat([part.to(model.device) for part in parts])
        triples = triples.to(model.device)

        self.clear()
        self.num_entities = count_entities(model, self.mode)
        for ids in (triples, known):
            validate_triple_ids(ids, self.num_entities, model.num_real_relations)
        with create_progress_bar(len(triples) * len(targets), use_tqdm, tqdm_kwargs) as bar:
            for side in targets:
                candidates = self._resolve_candidates(side, restrict_entities_to, self.num_entities, model.device)
                index = TargetIndex(known, side, self.num_entities, model.num_relations)
                [counts] = compute_rank_counts(
                    model, triples, side, [index], candidates, mode=self.mode, progress=bar.update
                )
                ranks = counts.to_ranks()
                for rank_type, values in ranks.items():
                    self.ranks[side, rank_type].append(values.cpu().numpy())
                self.num_candidates[side].append(ranks.number_of_options.cpu().numpy())
        return self.finalize()

    def process_scores_(
        self,
        hrt_batch: Tensor,
        target: Target,
        scores: Tensor,
        true_scores: Tensor | None = None,
        dense_positive_mask: Tensor | None = None,
    ) -> None:
        """Rank the ``(b, n)`` scores that one of PyKEEN's evaluation loops has computed and filtered."""
        if self.candidates:
            raise InputError("An evaluation loop scores all entities. To rank against candidates, call evaluate().")
        if true_scores is not None:
            validate_scores(None, true_scores)
        super().process_scores_(hrt_batch, target, scores, true_scores, dense_positive_mask)

    def _resolve_candidates(
        self, side: Target, restriction: Collection[int] | None, num_entities: int, device: torch.device
    ) -> Tensor | None:
        lists = [_convert_to_ids(ids).to(device) for ids in (self.candidates.get(side), restriction) if ids is not None]
        if not lists:
            return None
        ids = lists[0][torch.isin(lists[0], lists[-1])].unique()
        if not len(ids) or ids[0] < 0 or ids[-1] >= num_entities:
            raise InputError(f"The {side} candidates must be at least one entity id, from 0 to {num_entities - 1}.")
        return ids


def list_filter_triples(triples: Tensor | list[Tensor] | None) -> list[Tensor]:
    """Return the tensors of PyKEEN's ``additional_filter_triples``."""
    return [] if triples is None else [triples] if isinstance(triples, Tensor) else list(triples)


def create_progress_bar(total: int, use_tqdm: bool, tqdm_kwargs: Mapping[str, Any] | None) -> tqdm:
    """Return the progress bar of an evaluation."""
    defaults = {"desc": "Evaluating", "total": total, "unit": "rank", "unit_scale": True, "disable": not use_tqdm}
    return tqdm(**{**defaults, **(tqdm_kwargs or {})})


def _convert_to_ids(ids: Collection[int]) -> Tensor:
    array = ids.cpu().numpy() if isinstance(ids, Tensor) else np.array(list(ids))
    if array.size and array.dtype.kind not in "iu":
        raise InputError("The candidates must be entity ids. A factory's entities_to_ids gives them for labels.")
    return torch.from_numpy(array.astype(np.int64))
