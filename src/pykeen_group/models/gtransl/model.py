"""The GTransL model."""

from collections.abc import Mapping
from functools import cached_property, partial
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn import functional

from ...datasets.factory import GroupTriplesFactory
from ...errors import InputError
from ...labels import build_unknown_label_error
from ...parallel import map_blocks, split_blocks
from ..arguments import validate_count, validate_number
from ..group_pairs import GroupPairModel
from ..group_ranker import PairExplanations
from .examples import collect_examples
from .explanation import explain_pairs
from .features import LATEST_VERSION, OPTIONAL_FAMILIES, PairFeatures
from .from_factory import build_snapshot
from .network import PairNetwork
from .retrieval import RetrievalIndex
from .snapshot import iter_windows

#: The network always gets this many pairs, so that it stays in the CPU's cache and rounds alike in any batch.
_CHUNK_SIZE = 2**11
#: Features are computed for about this many pairs at once, but for enough queries to amortise reading the factors.
_BLOCK_PAIRS = 2**17
_MIN_BLOCK_QUERIES = 8
#: The number of query groups whose candidates are retrieved or scored together.
_CANDIDATE_BLOCK_QUERIES = 64
#: The shortlist for the top k partners has ``_BASE_CANDIDATES + _CANDIDATES_PER_RANK * k`` groups.
_BASE_CANDIDATES = 200
_CANDIDATES_PER_RANK = 5
#: A window holds out the links of this many horizons. A small graph has too few links in one.
_HORIZONS_PER_WINDOW = 2
#: The prior's minimum weight for undirected links from papers, on which it was trained, and for other links.
_PAPER_PRIOR_WEIGHT = 0.5
_OTHER_PRIOR_WEIGHT = 0.2


class GTransL(GroupPairModel):
    """A small network over the features of two groups' local connections, and of the links between their members.

    It is this package's own model, and from neither paper. A link's score is a rate, up to a constant factor, and
    any triple but a link between two groups scores -1.

    A training triple would leak into its own features, so the model does not learn from PyKEEN's batches. :meth:`fit`
    learns to predict later links from earlier snapshots, and the result is averaged with a pretrained prior.
    A training loop calls it once, at its start.

    :param horizon: The number of years to predict. Each training window holds out twice as many.
    :param num_windows: The maximum number of cut-off years to learn from or, without dates, of folds.
    :param hidden_dim: The number of hidden units in each fit.
    :param num_steps: The maximum number of optimiser steps in each fit.
    :param num_fits: The number of fits whose log scores are averaged.
    :param penalty: The strength of the L2 penalty on the fitted weights.
    :param pretrained: Whether to include the pretrained prior.
    :param without: Feature families to omit, separated by commas: members, embeddings, themes, attributes, names,
        recency.
    :param names: The groups' names by label, where the labels are not names themselves.
    :param feature_version: 1 selects the features of a model that was saved before the prior existed.

    ---
    name: GTransL
    citation:
        author: pykeen-group
        year: 2027
        link: docs/gtransl.md
    """

    hpo_default: ClassVar[Mapping[str, Any]] = {
        "hidden_dim": {"type": int, "low": 3, "high": 6, "scale": "power_two"},
        "num_windows": {"type": int, "low": 2, "high": 12},
        "penalty": {"type": float, "low": 1.0, "high": 100.0, "log": True},
    }
    legacy_arguments: ClassVar[Mapping[str, Any]] = {"num_fits": 1, "pretrained": False, "feature_version": 1}
    previous_defaults: ClassVar[Mapping[str, Any]] = {}

    #: Whether :meth:`fit` has run, or fitted weights have been loaded.
    is_fitted: Tensor

    def __init__(
        self,
        *,
        triples_factory: GroupTriplesFactory,
        horizon: int = 2,
        num_windows: int = 10,
        hidden_dim: int = 32,
        num_steps: int = 1000,
        num_fits: int = 2,
        penalty: float = 30.0,
        pretrained: bool = True,
        without: str | None = None,
        names: Mapping[str, str] | None = None,
        feature_version: int = LATEST_VERSION,
        **kwargs,
    ) -> None:
        validate_count("horizon", horizon)
        validate_count("num_windows", num_windows)
        validate_count("hidden_dim", hidden_dim)
        validate_count("num_steps", num_steps)
        validate_count("num_fits", num_fits)
        validate_number("penalty", penalty, 0)
        if feature_version != LATEST_VERSION and (pretrained or feature_version != 1):
            raise InputError(f"feature_version must be {LATEST_VERSION}, or 1 with pretrained=False.")
        super().__init__(triples_factory=triples_factory, **kwargs)
        self.horizon = horizon
        self.num_windows = num_windows
        self.num_steps = num_steps
        self.penalty = penalty
        self.seed = int(torch.randint(2**31, ()))
        self.without = _parse_families(without)
        self._build_features = partial(PairFeatures, without=self.without, version=feature_version)
        self.features = self._build_features(build_snapshot(triples_factory, names))
        self._entity_labels = triples_factory.entity_id_to_label
        self.network = PairNetwork(
            list(self.features.families),
            self.features.mirror,
            hidden_dim=hidden_dim,
            num_fits=num_fits,
            symmetric=self.is_symmetric,
            pretrained=pretrained,
        )
        self.register_buffer("is_fitted", torch.tensor(False))
        self.eval()

    def fit(self) -> Self:
        """Learn from the training factory. The result depends on the model's seed and arguments alone.

        If the history is too short to hold out any link, the pretrained prior ranks alone.
        """
        rng = np.random.default_rng(self.seed)
        windows = iter_windows(self.features.snapshot, _HORIZONS_PER_WINDOW * self.horizon, rng)
        examples = collect_examples(windows, self._build_features, self.num_windows, rng)
        if examples is not None:
            snapshot = self.features.snapshot
            is_like_pretraining = len(snapshot.participations) > 0 and not snapshot.directed
            self.network.fit(
                examples,
                num_steps=self.num_steps,
                penalty=self.penalty,
                min_prior_weight=_PAPER_PRIOR_WEIGHT if is_like_pretraining else _OTHER_PRIOR_WEIGHT,
                seed=self.seed,
            )
        elif self.network.prior is None:
            raise InputError("The history is too short to hold out any link to learn from. Use pretrained=True.")
        self.is_fitted.fill_(True)
        return self

    def _reset_parameters_(self) -> None:
        """Fit, since a training loop calls this at its start. A second fit would give the same weights."""
        if not self.is_fitted:
            self.fit()

    def score_groups(self, query_indices: np.ndarray, *, incoming: bool = False) -> np.ndarray:  # noqa: D102
        num_groups = self.features.snapshot.num_groups
        if not len(query_indices) or (self.training and torch.is_grad_enabled()):  # it ignores a loop's batches
            return np.zeros((len(query_indices), num_groups), dtype=np.float32)
        self._prepare_scoring()

        def score_block(queries: np.ndarray) -> np.ndarray:
            return self._score_features(
                self.features.compute_rows(queries).reshape(len(queries) * num_groups, -1), incoming
            )

        blocks = split_blocks(query_indices, max(_MIN_BLOCK_QUERIES, _BLOCK_PAIRS // num_groups))
        return np.concatenate(map_blocks(score_block, blocks)).reshape(-1, num_groups)

    def score_pairs(self, index_pairs: np.ndarray) -> np.ndarray:
        """Return the scores that :meth:`score_groups` gives to ``index_pairs``, shape ``(num_pairs, 2)``."""
        self._prepare_scoring()
        scores = np.empty(len(index_pairs), dtype=np.float32)

        def score_block(rows: np.ndarray) -> None:
            scores[rows] = self._score_features(self.features.compute_pairs(index_pairs[rows]))

        block_ids = np.unique(index_pairs[:, 0], return_inverse=True)[1] // _CANDIDATE_BLOCK_QUERIES
        query_blocks = pd.Series(block_ids).groupby(block_ids).indices.values()
        map_blocks(score_block, [block for rows in query_blocks for block in split_blocks(rows, _BLOCK_PAIRS)])
        return scores

    def retrieve_candidates(self, query_indices: np.ndarray, count: int, is_allowed: np.ndarray) -> np.ndarray:
        """Return a shortlist for the top ``count`` new partners, as a ``CandidateRetriever``."""
        num_candidates = _BASE_CANDIDATES + _CANDIDATES_PER_RANK * count
        if is_allowed.sum() <= num_candidates:
            return np.tile(np.flatnonzero(is_allowed), (len(query_indices), 1))
        retrieve_block = partial(self._retrieval_index.retrieve_candidates, count=num_candidates, is_allowed=is_allowed)
        return np.vstack(map_blocks(retrieve_block, split_blocks(query_indices, _CANDIDATE_BLOCK_QUERIES)))

    def explain_pairs(self, id_pairs: np.ndarray, names: pd.Series) -> PairExplanations:
        """Name the evidence for ``id_pairs``, shape ``(num_pairs, 2)``, as a ``PairExplainer``."""
        index_pairs = self.group_indices[id_pairs]
        return explain_pairs(self.features.matrices, index_pairs, self.group_task.groups, names, self._entity_labels)

    @cached_property
    def _retrieval_index(self) -> RetrievalIndex:
        return RetrievalIndex(self.features)

    def _prepare_scoring(self) -> None:
        """Reject an unfitted model, and compute the factors before any thread needs them."""
        if not self.is_fitted:
            raise InputError("This GTransL is not fitted. Call its fit() method, or train it with pipeline().")
        self.features.fill_caches()

    @torch.inference_mode()
    def _score_features(self, features: np.ndarray, incoming: bool = False) -> np.ndarray:
        """Return the rates of ``features``, shape ``(num_pairs, num_features)``, mirrored if ``incoming``."""
        columns = torch.from_numpy(features.T).to(self.device)
        if incoming and not self.is_symmetric:
            columns = columns[self.network.mirror]
        chunks = (
            functional.pad(x, (0, _CHUNK_SIZE - x.shape[1])).contiguous() for x in columns.split(_CHUNK_SIZE, dim=1)
        )
        return torch.cat([self.network(chunk.T).exp() for chunk in chunks])[: len(features)].cpu().numpy()


def _parse_families(without: str | None) -> list[str]:
    families = [name.strip() for name in (without.split(",") if isinstance(without, str) else without or []) if name]
    for family in families:
        if family not in OPTIONAL_FAMILIES:
            raise build_unknown_label_error("feature family", family, OPTIONAL_FAMILIES)
    return families
