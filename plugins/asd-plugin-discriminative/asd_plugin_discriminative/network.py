"""The embedding network: one branch for the spectrum and one for the spectrogram."""

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool1d

from asd_plugin_discriminative.features import BANDS, BINS

_UNIT_DB = 10.0
_DETAIL_DB, _DETAIL_BINS = 2.0, 41


class Network(nn.Module):
    """No layer has a bias, with which it could give every input the same embedding."""

    centre: Tensor

    def __init__(self, channels: int, dims: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(BINS))
        c = channels
        self.spectrum = nn.Sequential(
            nn.Conv1d(2, 2 * c, 16, stride=8, padding=4, bias=False),
            nn.ReLU(inplace=True),
            nn.Conv1d(2 * c, 2 * c, 8, stride=4, padding=2, bias=False),
            nn.ReLU(inplace=True),
            nn.Flatten(),
            nn.Linear(2 * c * BINS // 32, 2 * dims, bias=False),
            nn.BatchNorm1d(2 * dims, affine=False),
            nn.ReLU(inplace=True),
            nn.Linear(2 * dims, dims, bias=False),
        )
        self.spectrogram = nn.Sequential(
            *_halving(1, c), *_halving(c, 2 * c), *_halving(2 * c, 4 * c), *_halving(4 * c, 4 * c)
        )
        pooled = 2 * 4 * c * BANDS // 16
        self.head = nn.Sequential(
            nn.BatchNorm1d(pooled, affine=False), nn.Linear(pooled, dims, bias=False)
        )
        for layer in self.spectrogram:
            if isinstance(layer, nn.Conv2d):
                layer.weight.data = layer.weight.data.contiguous(memory_format=torch.channels_last)

    def forward(self, spectra: Tensor, windows: Tensor) -> Tensor:
        """Map decibels, ``(n, BINS)`` and ``(n, frames, BANDS)``, to ``(n, 2 * dims)``.

        One spectrum may stand for all of the windows.
        """
        levels = (spectra - self.centre) / _UNIT_DB
        steady = self.spectrum(torch.stack([levels, _detail(spectra)], dim=1))
        # Without each band's mean, this branch has to learn what the spectrum cannot show.
        changes = (windows - windows.mean(dim=1, keepdim=True)) / _UNIT_DB
        maps = self.spectrogram(changes[..., None].permute(0, 3, 1, 2))
        moving = self.head(torch.cat([maps.mean(dim=2), maps.amax(dim=2)], dim=1).flatten(1))
        return torch.cat([steady.expand(len(moving), -1), moving], dim=1)


def _detail(spectra: Tensor) -> Tensor:
    """Each bin's height above its neighbours, limited so that another machine's tone is one vote.

    A background changes the levels far more than it changes this pattern of resonances.
    """
    around = avg_pool1d(spectra, _DETAIL_BINS, 1, _DETAIL_BINS // 2, count_include_pad=False)
    return torch.tanh((spectra - around) / _DETAIL_DB)


def _halving(inputs: int, outputs: int) -> list[nn.Module]:
    return [
        nn.Conv2d(inputs, outputs, 3, stride=2, padding=1, bias=False),
        nn.BatchNorm2d(outputs, affine=False),
        nn.ReLU(inplace=True),
    ]
