"""TransA's default initializers.

PyKEEN's default training is 5 epochs of Adam at a rate of 0.001. On a small graph that moves a coordinate by at most
0.1, which cannot undo a random start on the whole unit sphere. So all distances start near 0.
"""

from torch import Tensor, nn

_INITIAL_STD = 0.003


def initialize_entities_(table: Tensor, std: float = _INITIAL_STD) -> Tensor:
    """Fill an ``(n, d)`` table with normal vectors around one point of the unit sphere."""
    return nn.init.normal_(table, mean=table.shape[1] ** -0.5, std=std)


def initialize_relations_(table: Tensor, std: float = _INITIAL_STD) -> Tensor:
    """Fill an ``(n, d)`` table with normal vectors around 0."""
    return nn.init.normal_(table, std=std)
