"""The networks: 640-128x4-8-128x4-640 at the default options."""

from typing import TYPE_CHECKING

from asd_torch.layers import residual_stack
from torch import nn

if TYPE_CHECKING:
    from asd_plugin_autoencoder.detector import Autoencoder


def build(inputs: int, options: "Autoencoder.Options") -> nn.Module:
    """Map ``(windows, inputs)`` to their reconstruction."""
    stack = residual_stack if options.residual else _plain_stack
    network = nn.Sequential(
        stack(inputs, options.width, options.depth),
        _plain_stack(options.width, options.bottleneck, 1),
        stack(options.bottleneck, options.width, options.depth),
        nn.Linear(options.width, inputs),
    )
    return network.apply(_as_keras) if options.conventions == "keras" else network


def _plain_stack(inputs: int, width: int, depth: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for size in [inputs] + [width] * (depth - 1):
        # A bias here would get no gradient: batch norm subtracts it.
        layers += [nn.Linear(size, width, bias=False), nn.BatchNorm1d(width), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers)


def _as_keras(layer: nn.Module) -> None:
    if isinstance(layer, nn.Linear):
        nn.init.xavier_uniform_(layer.weight)
        if layer.bias is not None:
            nn.init.zeros_(layer.bias)
    elif isinstance(layer, nn.BatchNorm1d):
        layer.momentum, layer.eps = 0.01, 1e-3  # Keras calls this a momentum of 0.99.
