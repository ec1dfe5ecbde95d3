"""An ensemble of small networks, each fitted without one fold of the held-out triples."""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Protocol, cast

import numpy as np
import torch
from torch import Tensor, nn

from ...parallel import map_blocks
from .graph import hash_ids

NUM_FOLDS = 4
_HIDDEN_DIM = 64
#: Scales the output of ``relation_weights``, which therefore learn more slowly than the shared weights.
_RELATION_WEIGHT_SCALE = 0.05
_LEARNING_RATE = 0.01
_WEIGHT_DECAY = 0.05
_BATCH_SIZE = 64
_NUM_EPOCHS = 6
_MIN_STEPS = 30
_MAX_STEPS = 1200
#: A thread cannot be interrupted, so each of its tasks takes only this many steps.
_STEPS_PER_TASK = 100
#: With fewer examples, no gain could be told from noise.
_MIN_EXAMPLES = 32
_SHRINKAGE_FACTORS = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)
#: The ensemble is used only if its out-of-fold gain is this many standard errors above 0.
_MIN_Z_SCORE = 2.0


class Examples(Protocol):
    """A training set of ``n`` examples."""

    @property
    def folds(self) -> Tensor:
        """Shape ``(n,)``, on the CPU."""

    @property
    def relations(self) -> Tensor:
        """Shape ``(n,)``: directed relations."""

    def get_features(self, indices: Tensor) -> Tensor:
        """Return the features of the examples at ``indices``, shape ``(b, k, num_features)``."""

    def compute_losses(self, indices: Tensor, outputs: Tensor) -> Tensor:
        """Return the losses, shape ``(b,)``, of those examples for a network's ``outputs``, shape ``(b, k)``."""


def assign_folds(triples: Tensor) -> Tensor:
    """Return the fold of ``(n, 3)`` triples. It depends only on the unordered pair, so a reverse shares the fold."""
    low, high = np.sort(triples.numpy(force=True)[:, ::2]).T
    return torch.from_numpy(hash_ids(hash_ids(low) ^ high) * NUM_FOLDS >> 32)


class _Network(nn.Module):
    """Two hidden layers, plus a bias and a linear model of the features for each relation. The output starts at 0."""

    def __init__(self, num_features: int, num_relations: int) -> None:
        super().__init__()
        self.input_layer = nn.Linear(num_features, _HIDDEN_DIM)
        self.relation_biases = nn.Parameter(torch.zeros(num_relations, _HIDDEN_DIM))
        self.relation_weights = nn.Parameter(torch.zeros(num_relations, num_features))
        self.hidden_layer = nn.Linear(_HIDDEN_DIM, _HIDDEN_DIM // 2)
        self.output_layer = nn.Linear(_HIDDEN_DIM // 2, 1)

    @torch.no_grad()
    def initialize_weights(self, generator: torch.Generator) -> None:
        for parameter in self.parameters():
            parameter.zero_()
        for weight in (self.input_layer.weight, self.hidden_layer.weight):
            weight.copy_(torch.randn(weight.shape, generator=generator) / (2 * weight.shape[1]) ** 0.5)

    def forward(self, features: Tensor, relations: Tensor) -> Tensor:
        """Map ``(b, k, num_features)`` features and ``(b,)`` relations to shape ``(b, k)``."""
        hidden = (self.input_layer(features) + self.relation_biases[relations, None]).relu_()
        # Not relu_: a layer's 3-D output is a view, and autograd copies the gradient of an in-place operation on one.
        outputs = self.output_layer(self.hidden_layer(hidden).relu())[..., 0]
        linear_term = self.relation_weights[relations, None] @ features.mT  # 5 times faster than its transpose
        return outputs + _RELATION_WEIGHT_SCALE * linear_term[:, 0]


class Ensemble(nn.Module):
    """The mean of :data:`NUM_FOLDS` networks, which is a correction to a logit. It is 0 until it is fitted.

    Network ``i`` is not fitted on fold ``i``, so its outputs on that fold are those of unseen triples.
    """

    means: Tensor
    inverse_scales: Tensor
    shrinkage: Tensor

    @torch.inference_mode(False)  # a parameter that is created in a caller's inference mode cannot be trained
    def __init__(self, num_features: int, num_relations: int) -> None:
        super().__init__()
        with torch.random.fork_rng(devices=[]):  # fit initialises the weights again, from its own generator
            self.networks = nn.ModuleList(_Network(num_features, num_relations) for _ in range(NUM_FOLDS))
        self.register_buffer("means", torch.zeros(num_features))
        self.register_buffer("inverse_scales", torch.ones(num_features))
        self.register_buffer("shrinkage", torch.zeros(()))

    def forward(self, features: Tensor, relations: Tensor, fold: int | None = None) -> Tensor:
        """Return the corrections, shape ``(b, k)``.

        :param features: shape ``(b, k, num_features)``.
        :param relations: shape ``(b,)``.
        :param fold: Use only the network that was not fitted on this fold.
        """
        features = self._standardize_features(features)
        networks = self.networks if fold is None else [self.networks[fold]]
        return self.shrinkage * torch.stack([network(features, relations) for network in networks]).mean(dim=0)

    def apply_out_of_fold(self, features: Tensor, relations: Tensor, folds: Tensor) -> Tensor:
        """As ``forward``, but each row by the network that was not fitted on its fold in ``folds``, shape ``(b,)``."""
        outputs = features.new_empty(features.shape[:2])
        for fold in folds.unique().tolist():
            outputs[folds == fold] = self(features[folds == fold], relations[folds == fold], fold)
        return outputs

    @torch.inference_mode(False)
    def fit(self, examples: Examples, is_feature_used: Tensor, generator: torch.Generator) -> None:
        """Fit the networks, and shrink their output by the factor that is best out of fold.

        :param is_feature_used: shape ``(num_features,)``.
        """
        self.shrinkage.zero_()
        if len(examples.folds) < _MIN_EXAMPLES:
            return
        sample = examples.get_features(torch.randperm(len(examples.folds), generator=generator)[:2048])
        scales, self.means = torch.std_mean(sample.float().flatten(end_dim=1), dim=0, correction=0)
        self.inverse_scales = is_feature_used.to(scales.device) * (scales > 0) / scales.clamp(min=0.2)
        trainers = []
        for fold, network in enumerate(self.networks):
            cast(_Network, network).initialize_weights(generator)
            batches = _sample_batches((examples.folds != fold).nonzero()[:, 0], generator)
            optimizer = torch.optim.AdamW(network.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)
            trainers.append(self._iter_training(network, optimizer, examples, batches))
        # A step with one candidate for each example, or on a GPU, is bound by Python, so threads would only contend.
        map_trainers = map_blocks if sample.is_cpu and sample.shape[1] > 1 else map
        while trainers:
            trainers = list(compress(trainers, map_trainers(lambda trainer: next(trainer, False), trainers)))
        gains = [
            self._compute_gains(network, examples, batch)
            for fold, network in enumerate(self.networks)
            for batch in (examples.folds == fold).nonzero()[:, 0].split(4 * _BATCH_SIZE)
        ]
        self.shrinkage.fill_(_choose_shrinkage(torch.cat(gains, dim=1)))

    @torch.no_grad()
    def _compute_gains(self, network: nn.Module, examples: Examples, indices: Tensor) -> Tensor:
        """Return each example's decrease in loss under each shrinkage factor, shape ``(num_factors, b)``."""
        outputs = self._apply_network(network, examples, indices)
        losses = torch.stack([examples.compute_losses(indices, factor * outputs) for factor in _SHRINKAGE_FACTORS])
        return losses[0] - losses

    def _standardize_features(self, features: Tensor) -> Tensor:
        return features.to(self.means.dtype, copy=True).sub_(self.means).mul_(self.inverse_scales)

    def _apply_network(self, network: nn.Module, examples: Examples, indices: Tensor) -> Tensor:
        return network(self._standardize_features(examples.get_features(indices)), examples.relations[indices])

    @torch.enable_grad()
    def _iter_training(
        self, network: nn.Module, optimizer: torch.optim.Optimizer, examples: Examples, batches: Sequence[Tensor]
    ) -> Iterator[bool]:
        """Train ``network`` on each batch of example indices, and yield ``True`` every ``_STEPS_PER_TASK`` steps."""
        if not batches:
            return
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimizer, _LEARNING_RATE, len(batches), pct_start=0.1, cycle_momentum=False
        )
        for step, batch in enumerate(batches, start=1):
            examples.compute_losses(batch, self._apply_network(network, examples, batch)).mean().backward()
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()
            if step % _STEPS_PER_TASK == 0:
                yield True


def _sample_batches(indices: Tensor, generator: torch.Generator) -> Sequence[Tensor]:
    """Return the batch of each training step, from a few shuffled epochs of the ``(n,)`` example indices."""
    if not len(indices):
        return []
    num_steps = min(max(_NUM_EPOCHS * len(indices) // _BATCH_SIZE, _MIN_STEPS), _MAX_STEPS)
    batch_size = min(_BATCH_SIZE, len(indices))
    num_epochs = -(-num_steps * batch_size // len(indices))
    order = torch.cat([indices[torch.randperm(len(indices), generator=generator)] for _ in range(num_epochs)])
    return order.split(batch_size)[:num_steps]


def _choose_shrinkage(gains: Tensor) -> float:
    """Return the factor with the highest of the ``(num_factors, n)`` gains, or 0 if that gain may be noise."""
    best = int(gains.sum(dim=1).argmax())
    standard_error = gains[best].norm()  # an upper bound on that of the sum
    return _SHRINKAGE_FACTORS[best] if gains[best].sum() > _MIN_Z_SCORE * standard_error else 0.0
