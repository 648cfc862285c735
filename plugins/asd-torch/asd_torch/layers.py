"""Layers and losses that more than one plugin uses."""

from typing import Any

import torch
from torch import Tensor, nn


class Residual(nn.Module):
    """``shortcut(x) + branch(x)``."""

    def __init__(self, branch: nn.Module, shortcut: nn.Module) -> None:
        super().__init__()
        self.branch, self.shortcut = branch, shortcut

    def forward(self, x: Tensor) -> Tensor:
        return self.branch(x).add_(self.shortcut(x))


def residual_stack(inputs: int, width: int, blocks: int) -> nn.Sequential:
    """Pre-activation blocks of two linear layers each, then batch norm and ReLU.

    The first block takes its input as it comes, and projects it if the widths differ. No layer
    has a bias: the batch norm that follows would subtract it.
    """

    def activation() -> list[nn.Module]:
        return [nn.BatchNorm1d(width), nn.ReLU(inplace=True)]

    def linear(size: int) -> nn.Module:
        return nn.Linear(size, width, bias=False)

    def block(size: int, *before: nn.Module) -> nn.Module:
        branch = nn.Sequential(*before, linear(size), *activation(), linear(width))
        return Residual(branch, nn.Identity() if size == width else linear(size))

    rest = (block(width, *activation()) for _ in range(blocks - 1))
    return nn.Sequential(block(inputs), *rest, *activation())


def mean_squared_error(outputs: Tensor, targets: Tensor) -> Tensor:
    """A float32 scalar. Unlike ``mse_loss`` under autocast, it makes no float32 copies.

    ``targets`` gets no gradient.
    """
    return _MeanSquaredError.apply(outputs, targets)  # type: ignore[no-untyped-call]


class _MeanSquaredError(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, outputs: Tensor, targets: Tensor) -> Tensor:
        error = outputs - targets
        ctx.save_for_backward(error)
        # Row by row, so that rounding each norm to bfloat16 averages out.
        return torch.linalg.vector_norm(error, dim=-1).float().square().sum() / error.numel()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        (error,) = ctx.saved_tensors
        return error * (gradient * (2 / error.numel())), None
