"""The networks' peers: the DCASE 2020 baseline in Keras, and plain PyTorch loops.

Clips are log-mel arrays, ``(frames, 128)``. Each peer imports its own framework, so the Keras one
runs where torch is absent. The PyTorch loops train the same networks as the plugins, in
float32, with ``torch.optim.Adam``.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Clips = Sequence[NDArray[Any]]


def stack(clip: NDArray[Any], frames: int = 5) -> NDArray[Any]:
    """Join consecutive frames: ``(windows, frames * bands)``."""
    count = len(clip) - frames + 1
    return np.concatenate([clip[first : first + count] for first in range(frames)], axis=1)


def keras_baseline(clips: Clips, epochs: int, *, held_out: float = 0.1, seed: int = 0) -> Any:
    """Train on one machine type's clips. ``held_out=0`` takes the steps of ``holdout: false``."""
    import keras

    keras.utils.set_random_seed(seed)
    windows = np.concatenate([stack(clip) for clip in clips])
    model = keras.Sequential([keras.Input((windows.shape[1],))])
    for units in [128] * 4 + [8] + [128] * 4:
        model.add(keras.layers.Dense(units))
        model.add(keras.layers.BatchNormalization())
        model.add(keras.layers.Activation("relu"))
    model.add(keras.layers.Dense(windows.shape[1]))
    model.compile(optimizer="adam", loss="mean_squared_error")
    model.fit(windows, windows, batch_size=512, epochs=epochs, validation_split=held_out, verbose=0)
    return model


def keras_scores(model: Any, clips: Clips) -> list[float]:
    """Each clip's mean squared reconstruction error."""
    return [float(np.mean((x - model.predict_on_batch(x)) ** 2)) for x in map(stack, clips)]


def plain_linear(types: Sequence[Clips], epochs: int) -> Any:
    """Train the linear classifier on the clips of each machine type."""
    from asd_plugin_classifier.networks import linear

    top = [[clip[:, -32:] for clip in clips] for clips in types]
    return _classify(linear(256 * 32, 128, 4, len(types)), top, 256, epochs, [10, 30, 40])


def plain_resnet(types: Sequence[Clips], epochs: int) -> Any:
    """Train the ResNet classifier, written layer by layer."""
    from asd_plugin_classifier.networks import Network
    from asd_torch.layers import Residual
    from torch import nn

    def activation() -> list[nn.Module]:
        return [nn.BatchNorm2d(16), nn.ReLU(inplace=True)]

    def block(stride: int) -> nn.Module:
        first, second = (nn.Conv2d(16, 16, 3, step, padding=1, bias=False) for step in (stride, 1))
        shortcut = nn.Identity() if stride == 1 else nn.Conv2d(16, 16, 1, stride, bias=False)
        return Residual(nn.Sequential(*activation(), first, *activation(), second), shortcut)

    body = nn.Sequential(
        nn.Unflatten(1, (1, 5, 128)),
        nn.Conv2d(1, 16, 3, padding=1, bias=False),
        *map(block, (2, 2, 1, 1)),
        *activation(),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
    )
    return _classify(Network(body, 16, len(types)), types, 5, epochs, [])


def _classify(
    model: Any, types: Sequence[Clips], frames: int, epochs: int, milestones: list[int]
) -> Any:
    import torch
    from torch.utils.data import DataLoader, TensorDataset

    every_frame = np.concatenate([clip for clips in types for clip in clips])
    mean, deviation = every_frame.mean(axis=0), every_frame.std(axis=0)
    windows = [
        np.concatenate([stack((clip - mean) / deviation, frames) for clip in clips])
        for clips in types
    ]
    labels = np.repeat(np.arange(len(types)), [len(part) for part in windows])
    dataset = TensorDataset(torch.from_numpy(np.concatenate(windows)), torch.from_numpy(labels))
    loader = DataLoader(dataset, batch_size=512, shuffle=True)
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-4)
    scheduler = torch.optim.lr_scheduler.MultiStepLR(optimizer, milestones)
    criterion = torch.nn.CrossEntropyLoss()
    for _ in range(epochs):
        for inputs, targets in loader:
            optimizer.zero_grad()
            loss = criterion(model(inputs), targets) + 0.5 * model.logits.weight.pow(2).sum()
            loss.backward()
            optimizer.step()
        scheduler.step()
    return model.eval()


def plain_semivae(clips: Clips, epochs: int) -> list[float]:
    """Train on one machine's clips for all the epochs (``stop_early: false``). Return the SDML."""
    import torch
    from asd_plugin_semivae.network import Vae

    batches = [torch.from_numpy(stack(clip)) for clip in clips]
    model = Vae(640, (128, 128, 64, 64), 30)
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-5, betas=(0.9, 0.99))
    criterion = torch.nn.MSELoss()
    sdml = []
    for _ in range(epochs):
        for inputs in batches:
            optimizer.zero_grad()
            mean, log_variance = model(inputs)
            sample = mean + torch.randn_like(mean) * torch.exp(0.5 * log_variance)
            divergence = -0.5 * torch.mean(1 + log_variance - mean.pow(2) - log_variance.exp())
            loss = criterion(model.decoder(sample), inputs) + divergence
            loss.backward()
            optimizer.step()
        with torch.no_grad():
            latents = [model(inputs)[0].double() for inputs in batches]
        every = torch.cat(latents)
        covariance = every.T.cov() + 1e-6 * torch.eye(30)
        gaussian = torch.distributions.MultivariateNormal(every.mean(dim=0), covariance)
        sdml.append(float(np.mean([gaussian.log_prob(clip).std() for clip in latents])))
    return sdml
