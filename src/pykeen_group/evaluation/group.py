"""The evaluation protocol for links between groups."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from pykeen.datasets import Dataset, get_dataset
from pykeen.evaluation import MetricResults, RankBasedEvaluator, RankBasedMetricResults
from pykeen.evaluation.ranks import Ranks
from pykeen.models import Model
from pykeen.typing import Target
from torch import Tensor

from .._compat import iter_rank_packs
from ..datasets.factory import find_training_factory, get_group_task
from ..errors import InputError
from ..graph.index import PairIndex
from ..graph.task import GroupTask
from ..graph.triples import TargetIndex, split_triples
from ..models.arguments import validate_flags
from ..models.protocols import SymmetricModel
from .indexed import SIDES, create_progress_bar, list_filter_triples
from .ranking import RankCounts, compute_rank_counts

#: The two prefixes of a metric's name. The first value of each is the default.
LINKS = ("new", "all")
RANKINGS = ("filtered", "raw")


class GroupMetricKey(NamedTuple):
    """The set of links, whether ranks are filtered, and then PyKEEN's key of a rank-based metric."""

    links: str
    ranking: str
    side: str
    rank_type: str
    metric: str


class GroupMetricResults(MetricResults[GroupMetricKey]):
    """Metrics by names such as ``mrr`` or ``all.raw.hits@10``. The default prefix is ``new.filtered``."""

    metrics = RankBasedMetricResults.metrics

    @classmethod
    def key_from_string(cls, s: str | None) -> GroupMetricKey:  # noqa: D102
        parts = s.split(".") if s else []
        links = parts.pop(0) if parts and parts[0] in LINKS else LINKS[0]
        ranking = parts.pop(0) if parts and parts[0] in RANKINGS else RANKINGS[0]
        return GroupMetricKey(links, ranking, *RankBasedMetricResults.key_from_string(".".join(parts) or None))

    def get_metric(self, name: str | GroupMetricKey) -> float:  # noqa: D102
        if self.string_or_key_to_key(name).links not in {key.links for key in self.data}:
            raise InputError("None of the evaluated links is new. Choose another split, or a metric like 'all.mrr'.")
        return super().get_metric(name)


class GroupRanks(NamedTuple):
    """The ranks of ``n`` links on one side."""

    #: shape ``(n,)``. The query group of each link.
    queries: Tensor
    ranks: Ranks


class GroupEvaluator(RankBasedEvaluator):
    """Rank each link between two groups on both sides, among all the other groups of the training graph.

    *New* links are those absent from training and validation, and are filtered by the links of all three sets. *All*
    links include the repeats, and are filtered by the other evaluated links. *Raw* ranks filter nothing.

    :param dataset: A :class:`~pykeen_group.GroupDataset`, or the name of one. It is needed only to evaluate one of
        PyKEEN's own models outside a pipeline, without the training triples in ``additional_filter_triples``.
    :param dataset_kwargs: The arguments of a dataset that is given by name.
    :param all_entities: Whether the candidates are all other entities, of any type, and not only the groups.
    :param kwargs: The metrics, as for PyKEEN's ``RankBasedEvaluator``.
    """

    metric_result_cls = GroupMetricResults  # type: ignore[assignment]

    def __init__(
        self,
        *,
        dataset: str | Dataset | None = None,
        dataset_kwargs: Mapping[str, Any] | None = None,
        all_entities: bool = False,
        **kwargs: Any,
    ) -> None:
        validate_flags(all_entities=all_entities)
        if not kwargs.get("filtered", True):
            raise InputError("filtered=False is not supported: raw ranks are always computed, as in 'raw.mrr'.")
        if dataset_kwargs and not isinstance(dataset, str | type):
            raise InputError("dataset_kwargs needs dataset to be the name of a dataset.")
        super().__init__(**kwargs)
        self.all_entities = all_entities
        self.dataset = None if dataset is None else get_dataset(dataset=dataset, dataset_kwargs=dataset_kwargs)

    def evaluate(  # type: ignore[override]
        self,
        model: Model,
        mapped_triples: Tensor,
        *,
        batch_size: int | None = None,
        slice_size: int | None = None,
        do_time_consuming_checks: bool = True,
        **kwargs: Any,
    ) -> GroupMetricResults:
        """Return the metrics of :meth:`rank`. PyKEEN always passes the sizes and the checks, which change no rank."""
        data: dict[GroupMetricKey | str, float] = {}
        for protocol, by_side in self.rank(model, mapped_triples, **kwargs).items():
            ranks = {
                (side, rank_type): [values.numpy()]
                for side, result in by_side.items()
                for rank_type, values in result.ranks.items()
            }
            candidate_counts = {side: [result.ranks.number_of_options.numpy()] for side, result in by_side.items()}
            results = RankBasedMetricResults.from_ranks(self.metrics, iter_rank_packs(ranks, candidate_counts))
            data.update({GroupMetricKey(*protocol, *key): value for key, value in results.data.items()})
        return GroupMetricResults(data)

    def rank(
        self,
        model: Model,
        mapped_triples: Tensor,
        *,
        additional_filter_triples: Tensor | list[Tensor] | None = None,
        targets: Collection[Target] = SIDES,
        device: torch.device | None = None,
        use_tqdm: bool = True,
        tqdm_kwargs: Mapping[str, Any] | None = None,
    ) -> dict[tuple[str, str], dict[Target, GroupRanks]]:
        """Rank the distinct links between groups in ``mapped_triples``, shape ``(n, 3)``, in sorted order.

        :param additional_filter_triples: shape ``(m, 3)`` each. Further known triples. The training and validation
            links of a :class:`~pykeen_group.GroupDataset` are known without it.
        :returns: The ranks by (links, ranking) and then by side. ``new`` is absent if no link is new.
        """
        filter_triples = list_filter_triples(additional_filter_triples)
        task = self._get_task(model, filter_triples)
        links = torch.from_numpy(np.unique(task.select_links(mapped_triples.cpu().numpy()), axis=0))
        if not len(links):
            raise InputError("No triple to evaluate links two groups of the training graph. Choose another split.")
        known_links, is_new = self._find_known_links(task, links, filter_triples)

        model = model.to(device or model.device).eval()
        candidates = None if self.all_entities else torch.from_numpy(task.groups).to(model.device)
        self_loops = torch.from_numpy(task.build_self_loops())
        parts = [triples.to(model.device) for triples in (self_loops, links, known_links)]
        nested_filters = [torch.cat(parts[:stop]) for stop in (1, 2, 3)]
        results: dict[tuple[str, str], dict[Target, GroupRanks]] = defaultdict(dict)
        reverse_indices = _find_reverse_indices(model, links, known_links, task)
        side_counts: list[RankCounts] = []
        num_scored_sides = len(targets) if reverse_indices is None else 1
        with create_progress_bar(len(links) * num_scored_sides, use_tqdm, tqdm_kwargs) as bar:
            for side in targets:
                if side_counts and reverse_indices is not None:
                    side_counts = [RankCounts(*(values[reverse_indices] for values in each)) for each in side_counts]
                else:
                    filters = [TargetIndex(x, side, model.num_entities, model.num_relations) for x in nested_filters]
                    side_counts = compute_rank_counts(
                        model, links.to(model.device), side, filters, candidates, mode=self.mode, progress=bar.update
                    )
                raw, by_evaluated, by_known = side_counts
                queries = split_triples(links, side)[0]
                for name, rows, filtered in [("new", is_new, by_known), ("all", torch.ones_like(is_new), by_evaluated)]:
                    for ranking, counts in zip(RANKINGS, (filtered, raw), strict=True):
                        ranks = RankCounts(*(values.cpu()[rows] for values in counts)).to_ranks()
                        results[name, ranking][side] = GroupRanks(queries[rows], ranks)
        return {key: by_side for key, by_side in results.items() if key[0] == "all" or is_new.any()}

    def _get_task(self, model: Model, filter_triples: list[Tensor]) -> GroupTask:
        """Return the task of the dataset, of the model, or of the training triples among ``filter_triples``."""
        model_task = getattr(model, "group_task", None)
        factory = next(filter(None, map(find_training_factory, filter_triples)), None)
        if self.dataset is not None:
            task = get_group_task(self.dataset.training)
        elif model_task is None and factory is not None:
            task = factory.task
        else:
            task = model_task
        if task is None:
            raise InputError(
                f"The group evaluator cannot tell the groups from this {type(model).__name__}. "
                "Pass a GroupDataset as evaluator_kwargs=dict(dataset=...), in Python or in an experiment's config."
            )
        if self.dataset is not None and (
            self.dataset.num_entities != model.num_entities
            or (model_task is not None and not np.array_equal(model_task.links, task.links))
            or (factory is not None and factory.entity_to_id != self.dataset.entity_to_id)
        ):
            raise InputError("The evaluator's dataset is not the one that the model was built on. Pass that one.")
        return task

    def _find_known_links(self, task: GroupTask, links: Tensor, filter_triples: list[Tensor]) -> tuple[Tensor, Tensor]:
        """Return all known links, shape ``(m, 3)``, and which of ``links``, shape ``(n, 3)``, are new.

        A set of triples that contains all of ``links`` is the split that they come from, so it precedes none of them.
        """
        training = torch.from_numpy(task.links)
        validation = torch.from_numpy(task.validation_links)
        parts = [validation, *(torch.from_numpy(task.select_links(part.cpu().numpy())) for part in filter_triples)]
        earlier = [training, *(part for part in parts if not _is_in(links, part, task).all())]
        if self.dataset is not None and torch.equal(links, self.dataset.testing.mapped_triples):
            earlier.append(validation)  # even if every test link repeats a validation link
        return torch.cat([training, *parts]), ~_is_in(links, torch.cat(earlier), task)


def _find_reverse_indices(model: Model, links: Tensor, known_links: Tensor, task: GroupTask) -> Tensor | None:
    """Return the index of each link's reverse if its rank on one side is the reverse's on the other, or else ``None``.

    :param links: shape ``(n, 3)``. Sorted.
    :param known_links: shape ``(m, 3)``.
    """
    if not (isinstance(model, SymmetricModel) and model.is_symmetric):
        return None
    if not all(_is_in(triples.flip(1), triples, task).all() for triples in (links, known_links)):
        return None
    return links[:, 2].argsort(stable=True)


def _is_in(links: Tensor, others: Tensor, task: GroupTask) -> Tensor:
    """Return whether each of ``links``, shape ``(n, 3)``, is among ``others``, shape ``(m, 3)``."""
    heads, _, tails = links.T
    other_heads, _, other_tails = others.T
    return PairIndex(other_heads, other_tails, int(task.groups[-1]) + 1).find_pairs(heads, tails)[1]
