"""Compare models on the held-out links of any network, as in Table 1 of the GTransA paper."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pykeen.models import Model
from pykeen.typing import LABEL_TAIL, DeviceHint
from pykeen.utils import NoRandomSeedNecessary
from tqdm.auto import tqdm

from ...datasets import GroupDataset, GroupTriplesFactory, Network
from ...datasets.group_dataset import load_network
from ...datasets.splits import HELD_OUT_FRACTION
from ...errors import InputError
from ...evaluation.group import GroupEvaluator
from ...io import NetworkSource
from ...models.group_pairs import GroupPairModel
from ...models.group_ranker import GroupRanker
from .bootstrap import RunRanks, summarize_ranks
from .rankers import BUILT_IN_RANKERS, HEURISTICS, RankerHint, fit_ranker, get_ranker_name

logger = logging.getLogger(__name__)

#: With fewer clusters of test links, a bootstrap interval is too narrow to name a winner.
MIN_CLUSTERS = 10
_SCORES_PER_BLOCK = 2**22


@dataclass(frozen=True, eq=False)
class Comparison:
    """The result of :func:`compare`."""

    #: A row for each ``model``, set of ``links`` and ``ranking``: ``mean_rank``, ``mrr``, ``hits_at_10``, the paired
    #: difference ``mrr_vs_best`` and, with TransA among the models, the relative difference ``mean_rank_vs_transa``.
    #: Each has a 95% interval in the columns that end in ``_low`` and ``_high``.
    table: pd.DataFrame
    dataset: GroupDataset

    def describe_split(self) -> str:
        """Return one line on what the models were trained and tested on, and on the links that they cannot score."""
        dataset = self.dataset
        split = f"A random {HELD_OUT_FRACTION:.0%} of the linked pairs for validation, and as many for testing"
        if dataset.train_until is not None:
            split = (
                f"Training until {dataset.train_until}, validation until {dataset.valid_until}, "
                f"testing until {dataset.until}"
            )
        counts = self.table.groupby("links")["num_links"].first()
        description = (
            f"{split}. Groups: {len(dataset.training.group_ids):,}, test links: {counts['all']:,}, "
            f"new ones: {counts.get('new', 0):,}."
        )
        if dataset.num_unscorable_links:
            description += f" Not scored, because a group is absent from training: {dataset.num_unscorable_links:,}."
        return description

    def describe_verdict(self) -> str:
        """Return a sentence that names the model with the best filtered MRR, or the models that tie for it.

        It is about the new links, if there are any. A model ties with the best if the 95% interval of their paired
        difference includes 0.
        """
        links = "new" if (self.table["links"] == "new").any() else "all"
        rows = self.table[(self.table["links"] == links) & (self.table["ranking"] == "filtered")]
        best, *others = rows.sort_values("mrr", ascending=False, kind="stable").to_dict("records")
        if not others:
            return f"{best['model']} has an MRR of {best['mrr']:.4f} on {links} links; no other model was run."
        if best["num_clusters"] < MIN_CLUSTERS:
            return f"No model can be called best: too few {links} links are independent ({best['num_clusters']})."
        if tied := [row for row in others if row["mrr_vs_best_high"] >= 0]:
            *names, last_name = (f"{row['model']} ({row['mrr']:.4f})" for row in [best, *tied])
            return (
                f"{', '.join(names)} and {last_name} tie for the best MRR on {links} links: the 95% interval of "
                f"{'each' if len(tied) > 1 else 'the'} difference from {best['model']} includes 0."
            )
        second = others[0]
        return (
            f"{best['model']} is best on {links} links, with an MRR of {best['mrr']:.4f} against {second['mrr']:.4f} "
            f"for {second['model']} (95% interval of the difference: {-second['mrr_vs_best_high']:+.4f} to "
            f"{-second['mrr_vs_best_low']:+.4f})."
        )


def compare(
    data: Network | NetworkSource,
    *,
    train_until: int | None = None,
    valid_until: int | None = None,
    until: int | None = None,
    models: RankerHint | Sequence[RankerHint] | None = None,
    seeds: int = 3,
    target: str | None = None,
    max_authors: int | None = None,
    device: DeviceHint = None,
    progress: bool = True,
) -> Comparison:
    """Train models on the earlier links between groups, and rank the later ones.

    ``data``, ``train_until``, ``valid_until``, ``until``, ``target`` and ``max_authors`` go to :class:`GroupDataset`.

    :param models: Names or ranker classes, as a list, or names separated by commas. By default, all built-in models.
    :param seeds: The number of runs of each model but the heuristics, which have no seed.
    :param device: By default, a GPU if there is one.
    :param progress: Whether to show progress bars.
    """
    rankers = _resolve_rankers(models)
    if seeds < 1:
        raise InputError(f"seeds must be at least 1, not {seeds}.")
    network = load_network(data)
    dataset = GroupDataset(
        network, train_until=train_until, valid_until=valid_until, until=until, target=target, max_authors=max_authors
    )
    if not dataset.testing.num_triples:
        held_out = "held-out link" if dataset.valid_until is None else f"link after {dataset.valid_until}"
        raise InputError(
            f"No {held_out} joins two groups of the training graph, so there is nothing to test on. "
            "Choose another split, or add data."
        )
    if "GTransA" in rankers and len(rankers) > 1 and not _has_member_links(dataset.training):
        logger.warning("GTransA is skipped: it needs links between people, and the training graph has none.")
        del rankers["GTransA"]

    evaluator = GroupEvaluator(dataset=dataset)
    runs = [(name, seed) for name, ranker in rankers.items() for seed in range(1 if ranker in HEURISTICS else seeds)]
    ranks: dict[tuple[str, str], dict[str, list[RunRanks]]] = defaultdict(lambda: defaultdict(list))
    link_counts = {}
    for name, seed in tqdm(runs, desc="Comparing", unit="run", leave=False, disable=not progress):
        model = fit_ranker(
            rankers[name], dataset, seed=seed, device=device, progress=progress, names=network.group_names
        )
        if not isinstance(model, Model):
            model = _RankerModel(ranker=model, triples_factory=dataset.training, random_seed=NoRandomSeedNecessary)
        for protocol, by_side in evaluator.rank(model, dataset.testing.mapped_triples, use_tqdm=False).items():
            ranks[protocol][name].append(by_side)
            link_counts[protocol] = len(by_side[LABEL_TAIL].queries) // (1 if dataset.training.schema.directed else 2)

    tables = {
        protocol: summarize_ranks(runs_by_model).set_index("model").assign(num_links=link_counts[protocol])
        for protocol, runs_by_model in ranks.items()
    }
    table = pd.concat(tables, names=["links", "ranking"]).reorder_levels(["model", "links", "ranking"])
    return Comparison(table.reset_index(), dataset)


def _resolve_rankers(models: RankerHint | Sequence[RankerHint] | None) -> dict[str, RankerHint]:
    """Return the distinct rankers by the names under which they are reported."""
    if models is None:
        models = BUILT_IN_RANKERS
    elif isinstance(models, str):
        models = models.split(",")
    elif isinstance(models, type):
        models = [models]
    rankers: dict[str, RankerHint] = {}
    for model in models:
        if not isinstance(model, str | type):
            raise InputError(f"models takes names and classes, not an instance of {type(model).__name__}.")
        ranker = get_ranker_name(model.strip()) if isinstance(model, str) else model
        name = get_ranker_name(ranker)
        if rankers.setdefault(name, ranker) != ranker:
            raise InputError(f"Two of the models are called {name}. Rename one class.")
    if not rankers:
        raise InputError("models is empty. Name at least one model.")
    return rankers


def _has_member_links(factory: GroupTriplesFactory) -> bool:
    heads, relations, _ = factory.mapped_triples.numpy().T
    is_member = np.asarray(factory.entity_kinds == factory.schema.member_kind)
    return bool((is_member[heads] & (relations == factory.task.relation)).any())


class _RankerModel(GroupPairModel):
    """Adapts a user's fitted :class:`GroupRanker` to the PyKEEN model that the evaluator takes."""

    def __init__(self, *, ranker: GroupRanker, triples_factory: GroupTriplesFactory, **kwargs: Any) -> None:
        super().__init__(triples_factory=triples_factory, **kwargs)
        self.ranker = ranker

    def score_groups(self, query_indices: np.ndarray, *, incoming: bool = False) -> np.ndarray:
        group_count = len(self.group_task.groups)
        if incoming and not self.is_symmetric:  # a ranker scores tails, so the scores of heads are its columns
            blocks = np.array_split(np.arange(group_count), 1 + group_count**2 // _SCORES_PER_BLOCK)
            return np.concatenate([self.score_groups(block)[:, query_indices] for block in blocks]).T
        scores = np.asarray(self.ranker.score_groups(query_indices))
        if scores.shape != (expected_shape := (len(query_indices), group_count)):
            name = type(self.ranker).__name__
            raise InputError(f"{name}.score_groups returned the shape {scores.shape}, not {expected_shape}.")
        return scores
