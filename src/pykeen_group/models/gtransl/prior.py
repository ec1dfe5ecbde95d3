"""The pretrained prior: a network whose weights belong to no group, so they transfer between graphs."""

import json
from collections.abc import Sequence
from importlib import resources
from typing import Self

import torch
from safetensors import safe_open
from torch import Tensor, nn
from torch.nn import functional

#: ``benchmarks/train_prior.py`` rebuilds this file.
PRIOR_FILE = resources.files(__package__) / "prior.safetensors"
_HIDDEN_DIMS = (64, 32)


class PriorNetwork(nn.Module):
    """``f(x) + f(mirror(x))``, where ``f`` is a perceptron with two hidden layers and a linear skip connection.

    :param mirror: The permutation that turns the features of (U, V) into those of (V, U).
    """

    mirror: Tensor

    def __init__(self, mirror: Sequence[int]) -> None:
        super().__init__()
        self.register_buffer("mirror", torch.tensor(mirror), persistent=False)
        self.direct = nn.Parameter(torch.zeros(len(mirror)))
        self.first = nn.Linear(len(mirror), _HIDDEN_DIMS[0])
        self.second = nn.Linear(*_HIDDEN_DIMS)
        self.output = nn.Linear(_HIDDEN_DIMS[1], 1)

    def forward(self, inputs: Tensor) -> Tensor:
        """Return the log rates, shape ``(...)``, of log-scaled ``inputs``, shape ``(..., num_features)``."""
        weight = torch.cat([self.first.weight, self.first.weight[:, self.mirror]])
        hidden = functional.linear(inputs, weight, self.first.bias.repeat(2)).relu_().unflatten(-1, (2, -1))
        outputs = self.output(self.second(hidden).relu_()).sum(dim=(-2, -1))
        return outputs + inputs @ (self.direct + self.direct[self.mirror])

    @classmethod
    def load_pretrained(cls, feature_names: Sequence[str], mirror: Sequence[int]) -> tuple[Self, Tensor]:
        """Read the shipped weights, and align their inputs with ``feature_names``.

        A feature that the graph lacks acts as 0, and one that the prior does not know gets the weight 0.

        :returns: The network, and each feature's unit, shape ``(num_features,)``, which is NaN for an unknown one.
        """
        with resources.as_file(PRIOR_FILE) as path, safe_open(path, framework="pt") as file:
            weights = file.get_tensors()
            known_names = json.loads(file.metadata()["features"])
        columns = [known_names.index(name) if name in known_names else -1 for name in feature_names]
        for key, padding in (("direct", 0), ("first.weight", 0), ("unit", torch.nan)):
            weights[key] = functional.pad(weights[key], (0, 1), value=padding)[..., columns]
        units = weights.pop("unit")
        network = cls(mirror)
        network.load_state_dict(weights)
        return network, units
