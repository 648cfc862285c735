"""The two networks. Each maps windows, ``(batch, frames * bands)``, to float32 logits."""

import torch
from asd_torch.layers import Residual, residual_stack
from torch import Tensor, nn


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

    def convolution(size: int, stride: int = 1, inputs: int = channels) -> nn.Module:
        return nn.Conv2d(inputs, channels, size, stride, padding=size // 2, bias=False)

    def block(stride: int) -> nn.Module:
        branch = [*activation(), convolution(3, stride), *activation(), convolution(3)]
        shortcut = nn.Identity() if stride == 1 else convolution(1, stride)
        return Residual(nn.Sequential(*branch), shortcut)

    body = nn.Sequential(
        # Bands along the rows of the picture: oneDNN is five times slower on rows of 5 frames.
        nn.Unflatten(1, (1, frames, -1)),
        convolution(3, inputs=1),
        *map(block, (2, 2, 1, 1)),
        *activation(),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
    )
    return Network(body.to(memory_format=torch.channels_last), channels, classes)  # type: ignore[call-overload]
