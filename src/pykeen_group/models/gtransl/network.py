"""The network that scores a pair's features, and its adaptation to one graph."""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from .adam import minimize_with_adam
from .examples import Examples
from .loss import compute_positive_weights, compute_ranking_loss, sample_batches
from .prior import PriorNetwork

#: The linear weights are centred on this value, so that each feature favours a link until the data says otherwise.
_DIRECT_OFFSET = 0.05
#: The penalty on the linear weights, as a multiple of that on the hidden layer.
_DIRECT_PENALTY = 10
_BATCH_SIZE = 64
_LEARNING_RATE = 0.01
#: A fit makes this many passes over the examples, but takes at least ``_MIN_STEPS`` steps.
_NUM_EPOCHS = 2
_MIN_STEPS = 50
#: With positives of this total weight, the fitted ensemble gets half of its maximum weight against the prior.
_SHRINKAGE_WEIGHT = 100
#: The prior keeps its weight up to the first ratio of its loss to the ensemble's, and has none from the second.
_MIN_LOSS_RATIO = 1.15
_MAX_LOSS_RATIO = 1.3
#: The number of examples from which the input scales and the two losses are estimated.
_SCALE_EXAMPLES = 256


class PairNetwork(nn.Module):
    """``a * prior(x) + (1 - a) * (w . z + v . relu(W z + b))``, where ``z`` is ``x`` standardised.

    ``x`` is ``log(1 + features / unit)``. The second term is the mean of ``num_fits`` networks, stored as one.

    :param feature_names: The name of each feature, which aligns it with the prior's.
    :param mirror: The permutation that turns the features of (U, V) into those of (V, U).
    :param symmetric: Whether to add the hidden units of (V, U), so that both directions have the same score.
    :param pretrained: Whether to include the prior.
    """

    mirror: Tensor
    unit: Tensor
    mean: Tensor
    deviation: Tensor
    prior_weight: Tensor
    _is_prior_input: Tensor

    def __init__(
        self,
        feature_names: Sequence[str],
        mirror: Sequence[int],
        *,
        hidden_dim: int,
        num_fits: int,
        symmetric: bool,
        pretrained: bool,
    ) -> None:
        super().__init__()
        num_features = len(feature_names)
        self.hidden_dim = hidden_dim
        self.num_fits = num_fits
        self.symmetric = symmetric
        self.register_buffer("mirror", torch.tensor(mirror), persistent=False)
        self.register_buffer("unit", torch.ones(num_features))
        self.register_buffer("mean", torch.zeros(num_features))
        self.register_buffer("deviation", torch.ones(num_features))
        self.direct = nn.Parameter(torch.zeros(num_features))
        self.hidden = nn.Linear(num_features, num_fits * hidden_dim)
        self.output = nn.Parameter(torch.zeros(num_fits * hidden_dim))
        self.prior: PriorNetwork | None = None
        self.register_buffer("_is_prior_input", torch.zeros(num_features, dtype=torch.bool), persistent=False)
        if pretrained:
            self.prior, prior_units = PriorNetwork.load_pretrained(feature_names, mirror)
            self.register_buffer("prior_weight", torch.ones(()))
            self.unit = prior_units.nan_to_num(1)
            self._is_prior_input = ~prior_units.isnan()
        self.requires_grad_(False)  # only `fit` sets the weights, and no optimiser may decay them

    def forward(self, features: Tensor) -> Tensor:
        """Return the log rates, shape ``(...)``, of ``features``, shape ``(..., num_features)``."""
        inputs = (features / self.unit).log1p_()
        prior_scores = None if self.prior is None else self.prior(inputs)
        standardized = inputs.sub_(self.mean).div_(self.deviation)
        scores = self._score_layers(standardized, self.direct, self.hidden.weight, self.hidden.bias, self.output)
        return scores if prior_scores is None else torch.lerp(scores, prior_scores, self.prior_weight)

    def _score_layers(self, inputs: Tensor, direct: Tensor, weight: Tensor, bias: Tensor, output: Tensor) -> Tensor:
        """Return ``w . z + v . relu(W z + b)``, shape ``(...)``, for ``inputs``, shape ``(..., num_features)``."""
        direct = direct + _DIRECT_OFFSET
        if self.symmetric:
            weight = torch.cat([weight, weight[:, self.mirror]])
            bias = bias.repeat(2)
            output = output.repeat(2)
            direct = (direct + direct[self.mirror]) / 2
        return functional.linear(inputs, weight, bias).relu_() @ output + inputs @ direct

    def fit(self, examples: Examples, *, num_steps: int, penalty: float, min_prior_weight: float, seed: int) -> None:
        """Fit the ensemble, and weight the prior against it.

        The fits do not see the prior's scores. Their errors then differ from the prior's, and the mean ranks better.

        :param penalty: The strength of the L2 penalty. It is divided by the positives' total weight.
        :param min_prior_weight: The prior's weight falls from 1 towards this value as the positives grow in number.
        """
        features, weights, is_known = (torch.from_numpy(array).to(self.unit.device) for array in examples)
        generator = torch.Generator().manual_seed(seed)
        positive_weights = compute_positive_weights(weights, is_known)
        [sample] = sample_batches(positive_weights, 1, _SCALE_EXAMPLES, generator)
        self._estimate_scales(features[sample][weights[sample] > 0])
        inputs = (features / self.unit).log1p_().sub_(self.mean).div_(self.deviation)
        total_weight = float(positive_weights.sum())
        num_steps = min(num_steps, max(_MIN_STEPS, len(inputs) * _NUM_EPOCHS // _BATCH_SIZE))

        def compute_loss(parameters: Sequence[Tensor], batch: Tensor) -> Tensor:
            direct, weight, _, output = parameters
            norm = _DIRECT_PENALTY * direct.square().sum() + weight.square().sum() + output.square().sum()
            loss = compute_ranking_loss(self._score_layers(inputs[batch], *parameters), weights[batch], is_known[batch])
            return loss + penalty / total_weight * norm

        fits = [self._initialize_parameters(generator) for _ in range(self.num_fits)]
        for parameters in fits:
            batches = sample_batches(positive_weights, num_steps, _BATCH_SIZE, generator)
            minimize_with_adam(partial(compute_loss, parameters), parameters, batches, _LEARNING_RATE)
        direct, weight, bias, output = zip(*fits, strict=True)
        self.direct.copy_(torch.stack(direct).mean(dim=0))
        self.hidden.weight.copy_(torch.cat(weight))
        self.hidden.bias.copy_(torch.cat(bias))
        self.output.copy_(torch.cat(output) / self.num_fits)
        if self.prior is not None:
            prior_factor = self._compute_prior_factor(features[sample], weights[sample], is_known[sample])
            fitted_weight = (1 - min_prior_weight) * total_weight / (total_weight + _SHRINKAGE_WEIGHT)
            self.prior_weight.fill_(prior_factor * (1 - fitted_weight))

    def _compute_prior_factor(self, features: Tensor, weights: Tensor, is_known: Tensor) -> float:
        """Return 1 if the prior's loss on these :class:`Examples` is near the ensemble's, and down to 0 if not."""
        losses = []
        for prior_weight in (0, 1):
            self.prior_weight.fill_(prior_weight)
            losses.append(float(compute_ranking_loss(self(features), weights, is_known)))
        ratio = losses[1] / max(losses[0], 1e-6)
        return min(max((_MAX_LOSS_RATIO - ratio) / (_MAX_LOSS_RATIO - _MIN_LOSS_RATIO), 0), 1)

    def _initialize_parameters(self, generator: torch.Generator) -> list[Tensor]:
        """Return ``w``, ``W``, ``b`` and ``v`` for one fit."""
        num_features = self.hidden.in_features
        bound = num_features**-0.5
        parameters = (
            torch.zeros(num_features),
            torch.empty(self.hidden_dim, num_features).uniform_(-bound, bound, generator=generator),
            torch.empty(self.hidden_dim).uniform_(-bound, bound, generator=generator),
            torch.zeros(self.hidden_dim),
        )
        return [parameter.to(self.unit.device) for parameter in parameters]

    def _estimate_scales(self, features: Tensor) -> None:
        """Set the units that the prior leaves open, and the standardisation, from shape ``(n, num_features)``."""
        features = torch.cat([features, features[:, self.mirror]])
        prior_units = self.unit.where(self._is_prior_input, torch.nan)  # those of a loaded prior, not of the file
        prior_units = torch.fmax(prior_units, prior_units[self.mirror])
        self.unit = torch.where(prior_units.isnan(), estimate_units(features), prior_units)
        deviation, self.mean = torch.std_mean((features / self.unit).log1p(), dim=0)
        self.deviation = deviation + 0.1


def estimate_units(features: Tensor) -> Tensor:
    """Return each feature's typical non-zero value, shape ``(num_features,)``, from shape ``(n, num_features)``."""
    nonzero = features.where(features > 1e-6, torch.nan)
    # Old, decayed events would pull the median alone towards 0.
    return torch.maximum(nonzero.nanmedian(dim=0).values, 0.1 * nonzero.nanmean(dim=0)).nan_to_num(1)
