"""Adam without ``torch.optim``, whose first use imports torch's compiler. That takes longer than a small fit."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

_BETA_1 = 0.9
_BETA_2 = 0.999
_EPSILON = 1e-8


@torch.no_grad()
def minimize_with_adam(
    compute_loss: Callable[[Tensor], Tensor], parameters: Sequence[Tensor], batches: Tensor, learning_rate: float
) -> None:
    """Take one step per batch, at a learning rate that decays linearly to 0. The parameters end up frozen.

    :param batches: shape ``(num_steps, batch_size)``. Each row is passed to ``compute_loss``.
    """
    means = [torch.zeros_like(parameter.requires_grad_()) for parameter in parameters]
    squares = [torch.zeros_like(parameter) for parameter in parameters]
    for step, batch in enumerate(batches, 1):
        with torch.enable_grad():
            gradients = torch.autograd.grad(compute_loss(batch), parameters)
        step_size = learning_rate * (1 - (step - 1) / len(batches)) / (1 - _BETA_1**step)
        for parameter, gradient, mean, square in zip(parameters, gradients, means, squares, strict=True):
            mean.lerp_(gradient, 1 - _BETA_1)
            square.lerp_(gradient.square(), 1 - _BETA_2)
            parameter.addcdiv_(mean, (square / (1 - _BETA_2**step)).sqrt_().add_(_EPSILON), value=-step_size)
    for parameter in parameters:
        parameter.requires_grad_(False)
