"""The variational autoencoder: 640-128-128-64-64-30 and back at the default options."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from asd_torch.layers import mean_squared_error
from torch import Tensor, nn

from asd_host import Array


class Vae(nn.Module):
    """Linear layers with ReLU and no batch norm."""

    def __init__(self, inputs: int, hidden: Sequence[int], latent: int) -> None:
        super().__init__()
        self.encoder = _stack([inputs, *hidden])
        # The mean and the log-variance are the two halves of one layer, each initialised apart.
        self.posterior = nn.Linear(hidden[-1], 2 * latent)
        for half in self.posterior.weight.data.chunk(2):
            nn.init.xavier_uniform_(half)
        self.decoder = _stack([latent, *reversed(hidden)]).append(nn.Linear(hidden[0], inputs))

    def forward(self, windows: Tensor) -> tuple[Tensor, Tensor]:
        """Mean and log-variance of each window's latent vector: float32 ``(windows, latent)``."""
        mean, log_variance = self.posterior(self.encoder(windows)).float().chunk(2, dim=1)
        return mean, log_variance

    def latents(self, windows: Tensor) -> Array:
        """The means alone, without gradients: float32 ``(windows, latent)``."""
        if windows.is_cpu and torch.backends.mkldnn.is_available():
            windows = windows.to_mkldnn()  # On AMD processors, nearly twice as fast as MKL.
        return self.posterior(self.encoder(windows)).to_dense().chunk(2, 1)[0].cpu().numpy().copy()

    def loss(self, windows: Tensor) -> Tensor:
        """Mean squared error of a sampled reconstruction, plus the mean KL divergence."""
        mean, log_variance = self(windows)
        sample = mean + torch.randn_like(mean) * (log_variance / 2).exp()
        divergence = (mean.square() + log_variance.exp() - log_variance - 1).mean() / 2
        return mean_squared_error(self.decoder(sample), windows) + divergence


def _stack(sizes: Sequence[int]) -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(sizes):
        layers += [nn.Linear(inputs, outputs), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers)
