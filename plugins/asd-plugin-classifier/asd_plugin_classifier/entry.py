"""The ResNet's first layers, which see the picture at full size and would take half of a step."""

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, pad

# Pictures whose patches are cut at once: few enough to stay in the processor's cache.
_PICTURES_AT_ONCE = 32


class Entry(nn.Module):
    """With ``y = stem(x)``, computes ``shortcut(y) + branch(relu(norm(y)))``, but never ``y``.

    The stem is linear in a patch of only nine values. So the statistics that batch norm needs
    follow from the patches' mean and covariance, and both ``norm(stem(x))`` and
    ``shortcut(stem(x))`` are single convolutions of ``x``. Values and gradients are unchanged.
    """

    def __init__(self, channels: int, branch: nn.Module) -> None:
        super().__init__()
        self.stem = nn.Conv2d(1, channels, 3, padding=1, bias=False)
        self.norm = nn.BatchNorm2d(channels)
        self.shortcut = nn.Conv2d(channels, channels, 1, stride=2, bias=False)
        self.branch = branch

    def forward(self, pictures: Tensor) -> Tensor:
        with torch.autocast(pictures.device.type, enabled=False):
            kernels = self.stem.weight.flatten(1)
            mean, variance = self._statistics(pictures, kernels)
            scale = self.norm.weight * torch.rsqrt(variance + self.norm.eps)
            shift = self.norm.bias - scale * mean
            normed = _as_kernels(scale[:, None] * kernels)
            projected = _as_kernels(self.shortcut.weight.flatten(1) @ kernels)
        activated = conv2d(pictures, normed, shift, padding=1).relu_()
        return self.branch(activated).add_(conv2d(pictures, projected, stride=2, padding=1))

    def _statistics(self, pictures: Tensor, kernels: Tensor) -> tuple[Tensor, Tensor]:
        """Mean and variance of each channel of the stem's output, as batch norm keeps them."""
        running_mean, running_variance = map(self.norm.get_buffer, ("running_mean", "running_var"))
        if not self.training:
            return running_mean, running_variance
        patch_mean, covariance = _patch_moments(pictures)
        weights = kernels.double()  # A high-pass kernel cancels most of the covariance.
        mean = (weights @ patch_mean).to(kernels.dtype)
        variance = (weights @ covariance * weights).sum(dim=1).clamp_min(0).to(kernels.dtype)
        count, momentum = pictures.numel(), self.norm.momentum or 0.0
        running_mean.lerp_(mean.detach(), momentum)
        running_variance.lerp_(variance.detach() * count / (count - 1), momentum)
        return mean, variance


def _patch_moments(pictures: Tensor) -> tuple[Tensor, Tensor]:
    """Mean ``(9,)`` and covariance ``(9, 9)`` of the zero-padded 3 x 3 patches, in float64."""
    sums = pictures.new_zeros(9, dtype=torch.float64)
    products = pictures.new_zeros(9, 9, dtype=torch.float64)
    height, width = pictures.shape[2:]
    for some in pad(pictures[:, 0].float(), (1, 1, 1, 1)).split(_PICTURES_AT_ONCE):
        shifted = some.unfold(1, height, 1).unfold(2, width, 1)
        patches = shifted.permute(1, 2, 0, 3, 4).reshape(9, -1)
        sums += patches.sum(dim=1)
        products += patches @ patches.T
    mean = sums / pictures.numel()
    return mean, products / pictures.numel() - torch.outer(mean, mean)


def _as_kernels(rows: Tensor) -> Tensor:
    """``(channels, 9)`` as kernels whose strides make the convolution's output channels-last."""
    return rows.view(-1, 3, 3, 1).permute(0, 3, 1, 2)
