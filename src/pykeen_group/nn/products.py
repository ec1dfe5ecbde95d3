"""Matrix products by the fastest kernel that torch has for them, outside autograd.

On the CPU, ``torch.mm`` calls MKL, which leaves AVX-512 unused on AMD processors. oneDNN, which torch also ships, uses
it on every processor that has it, and gives the same product in the same precision. With AVX2 the two are equally fast,
except that MKL slows down by a third on wide outputs, such as the scores of all entities.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.grad import conv2d_weight

from .._compat import apply_onednn_linear, has_onednn_linear

#: With fewer multiplications, oneDNN spends longer on preparing its kernel than it saves.
_MIN_OPERATIONS = 2**23
#: With a smaller batch of images, torch dispatches a single-threaded convolution to MKL.
_NUM_IMAGES = 16
#: From this row count, a product is fastest as a 1x1 convolution. Its weight gradient is fast only on multiples of it.
_CONVOLUTION_ROWS = 256
#: The smallest number of output columns for which oneDNN is faster, by the CPU's instruction set.
_MIN_WIDTHS = {"AVX512": 0, "AVX2": 4096} if has_onednn_linear() else {}
_MIN_WIDTH = _MIN_WIDTHS.get(torch.backends.cpu.get_cpu_capability(), math.inf)


def compute_row_products(left: Tensor, right: Tensor, bias: Tensor | None = None) -> Tensor:
    """Return ``left @ right.T + bias``, shape ``(b, n)``, for shapes ``(b, d)``, ``(n, d)`` and ``(n,)``."""
    if not _should_use_onednn(left, len(right)):
        return functional.linear(left, right, bias)
    if len(left) < _CONVOLUTION_ROWS:
        return apply_onednn_linear(left, right, bias)
    filters = right.contiguous()[:, :, None, None]
    product = torch.mkldnn_convolution(_view_as_images(left, 1), filters, bias, (0, 0), (1, 1), (1, 1), 1)
    return product.permute(0, 2, 3, 1).reshape(len(left), len(right))


def compute_biased_products(left: Tensor, right: Tensor, row_bias: Tensor, column_bias: Tensor) -> Tensor:
    """Return ``left @ right.T`` plus a ``(b,)`` bias for each row and an ``(n,)`` bias for each column."""
    if _should_use_onednn(left, len(right)):
        return compute_row_products(left, right, column_bias).add_(row_bias[:, None])
    # addmm copies its bias into the output first, so adding both biases there saves a pass.
    return torch.add(row_bias[:, None], column_bias).addmm_(left, right.T)


def compute_column_products(left: Tensor, right: Tensor) -> Tensor:
    """Return ``left.T @ right``, shape ``(n, d)``, for shapes ``(b, n)`` and ``(b, d)``.

    It is computed as the weight gradient of a 1x1 convolution, which transposes neither input.
    """
    aligned_rows = len(left) - len(left) % _CONVOLUTION_ROWS
    if not _should_use_onednn(left[:aligned_rows], right.shape[1]):
        return left.T @ right
    shape = (right.shape[1], left.shape[1])
    inputs = _view_as_images(left[:aligned_rows], _NUM_IMAGES)
    output_gradient = _view_as_images(right[:aligned_rows], _NUM_IMAGES)
    transposed = conv2d_weight(inputs, (*shape, 1, 1), output_gradient)
    return transposed.reshape(shape).T.contiguous().addmm_(left[aligned_rows:].T, right[aligned_rows:])


def warm_up_allocator() -> None:
    """Allocate and free 31 MB, which increases glibc's dynamic mmap threshold to that size.

    glibc unmaps a freed block above the threshold, so each step would otherwise take a page fault per 4 kB of scores.
    """
    torch.empty(31 * 2**20, dtype=torch.uint8)


def _should_use_onednn(left: Tensor, output_width: int) -> bool:
    is_supported = bool(torch.backends.mkldnn.enabled) and left.is_cpu and left.dtype == torch.float32
    return is_supported and output_width >= _MIN_WIDTH and left.numel() * output_width >= _MIN_OPERATIONS


def _view_as_images(matrix: Tensor, num_images: int) -> Tensor:
    """View a ``(b, d)`` matrix as channels-last images of shape ``(num_images, d, 1, b / num_images)``."""
    return matrix.contiguous().view(num_images, 1, -1, matrix.shape[1]).permute(0, 3, 1, 2)
