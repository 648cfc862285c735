"""The two networks. Each maps windows, ``(batch, frames * bands)``, to float32 logits."""

import torch
from asd_torch.layers import Residual, residual_stack
from torch import Tensor, nn

from asd_plugin_classifier.entry import Entry


class Network(nn.Module):
    """A body that embeds a window, and the linear layer that makes the logits."""

    def __init__(self, body: nn.Module, width: int, classes: int) -> None:
        super().__init__()
        self.body = body
        self.logits = nn.Linear(width, classes)

    def forward(self, windows: Tensor) -> Tensor:
        embedding = self.body(windows)
        with torch.autocast(windows.device.type, enabled=False):
            return self.logits(embedding.float())


def linear(inputs: int, width: int, blocks: int, classes: int) -> Network:
    """Residual blocks of linear layers."""
    return Network(residual_stack(inputs, width, blocks), width, classes)


def resnet(frames: int, channels: int, classes: int) -> Network:
    """A convolution, pre-activation blocks of stride 2, 2, 1 and 1, and a mean over the picture."""

    def activation() -> list[nn.Module]:
        return [nn.BatchNorm2d(channels), nn.ReLU(inplace=True)]

    def convolution(stride: int = 1) -> nn.Module:
        layer = nn.Conv2d(channels, channels, 3, stride, padding=1, bias=False)
        layer.weight.data = layer.weight.data.contiguous(memory_format=torch.channels_last)
        return layer

    def convolutions(stride: int) -> list[nn.Module]:
        return [convolution(stride), *activation(), convolution()]

    def block(stride: int, shortcut: nn.Module) -> nn.Module:
        return Residual(nn.Sequential(*activation(), *convolutions(stride)), shortcut)

    body = nn.Sequential(
        # Bands along the rows of the picture: oneDNN is five times slower on rows of 5 frames.
        nn.Unflatten(1, (1, frames, -1)),
        Entry(channels, nn.Sequential(*convolutions(2))),
        block(2, nn.Conv2d(channels, channels, 1, stride=2, bias=False)),
        block(1, nn.Identity()),
        block(1, nn.Identity()),
        *activation(),
        _MeanPool(),
    )
    return Network(body, channels, classes)


class _MeanPool(nn.Module):
    def forward(self, pictures: Tensor) -> Tensor:
        # In this order the gradient too is channels-last, and is not converted layer by layer.
        return pictures.permute(0, 2, 3, 1).mean(dim=(1, 2), dtype=torch.float32)
