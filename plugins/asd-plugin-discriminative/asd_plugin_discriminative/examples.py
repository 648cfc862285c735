"""Training examples: clips altered into further classes, set in a background, and mixed in pairs.

All of it is done on the features, so no waveform is kept. Each step keeps the flicker of noise
from frame to frame: a network that learnt on smoother sound takes real noise for an event.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from asd_host import Array
from asd_plugin_discriminative.features import BANDS, BINS, FRAMES, Features, frame_size

_NEPERS = math.log(10) / 10


@dataclass(frozen=True)
class Alteration:
    """A change that turns a machine into another one."""

    pitch: float = 1.0
    tempo: float = 1.0
    boost_db: float = 0.0
    boost_at: float = 0.0
    """The middle of the boosted range, as a fraction of half the rate."""


UNALTERED = (Alteration(),)
ALTERED = (
    *UNALTERED,
    *(Alteration(pitch=pitch) for pitch in (0.88, 0.95, 1.05, 1.12)),
    # Slowing down would repeat frames, which gives the class away.
    *(Alteration(tempo=tempo) for tempo in (1.2, 1.5)),
    *(Alteration(boost_db=6, boost_at=at) for at in (0.03, 0.1, 0.2, 0.35, 0.55, 0.8)),
)
_PITCH_JITTER, _GAIN_JITTER_DB, _BIN_JITTER_DB = 0.003, 1.0, 0.7
_BACKGROUND_DB = (-10.0, 5.0)
_COLOUR_DB = 3.0


@dataclass(frozen=True, eq=False)
class Sounds:
    """A batch in decibels."""

    spectra: Tensor
    """``(n, BINS)``."""
    windows: Tensor
    """``(n, FRAMES, BANDS)``."""

    def level(self) -> Tensor:
        """``(n,)``."""
        return (self.spectra * _NEPERS).logsumexp(dim=1) / _NEPERS

    def filtered(self, gains: Tensor) -> "Sounds":
        """Add decibels: ``(n, BINS)``, or ``(n, 1)`` for all bins alike."""
        by_band = gains.expand(-1, BINS).reshape(len(gains), BANDS, -1).mean(dim=2)
        return Sounds(self.spectra + gains, self.windows + by_band[:, None])

    def pitched(self, factors: Tensor) -> "Sounds":
        """Multiply every frequency by ``(n,)``."""
        bins, bands = _sources(BINS, factors), _sources(BANDS, factors).round().long()
        below = bins.long().clamp_max(BINS - 2)
        lower, upper = self.spectra.gather(1, below), self.spectra.gather(1, below + 1)
        windows = self.windows.gather(2, bands[:, None].expand_as(self.windows))
        return Sounds(lower.lerp_(upper, bins - below), windows)

    def reversed(self) -> "Sounds":
        return Sounds(self.spectra.flip(0), self.windows.flip(0))

    def mixed(self, other: "Sounds", cosines: Tensor) -> "Sounds":
        """Both at once. ``cosines`` say how far the two are in phase, in each frame and band."""
        spectra = _sum(self.spectra, other.spectra, cosines.new_zeros(()))
        return Sounds(spectra, _sum(self.windows, other.windows, cosines))


@dataclass(frozen=True, eq=False)
class Examples:
    """An endless supply. Class ``c`` under alteration ``a`` is class ``c * alterations + a``."""

    features: Sequence[Features]
    labels: Array
    """Each clip's class, from 0."""
    machines: Array
    """Each clip's machine, from 0."""
    rate: int
    alterations: Sequence[Alteration]
    background: float
    mixup: float
    random: np.random.Generator
    device: torch.device

    @property
    def classes(self) -> int:
        return (int(self.labels.max()) + 1) * len(self.alterations)

    def draw(self, clips: Array) -> tuple[Sounds, Tensor]:
        """A new example from each of these clips, and each class's share in it ``(n, classes)``."""
        count, random = len(clips), self.random
        chosen = random.integers(len(self.alterations), size=count)
        sounds = self._altered(clips, [self.alterations[index] for index in chosen])
        targets = np.zeros((count, self.classes), np.float32)
        targets[np.arange(count), self.labels[clips] * len(self.alterations) + chosen] = 1
        if self.mixup:
            share = np.where(random.random(count) < self.mixup, random.random(count), 1)[:, None]
            own, other = (10 * np.log10(np.maximum(part, 1e-30)) for part in (share, 1 - share))
            partners = sounds.reversed().filtered(self._put(other))
            sounds = sounds.filtered(self._put(own)).mixed(partners, self._cosines(count))
            targets = share * targets + (1 - share) * targets[::-1]
        if self.background:
            sounds = sounds.mixed(self._background(clips, sounds.level()), self._cosines(count))
        # A few clips are soon learnt by heart from the chance ripple of their spectra.
        ripple = self._put(_BIN_JITTER_DB * random.standard_normal((count, BINS), np.float32))
        return Sounds(sounds.spectra + ripple, sounds.windows), self._put(targets)

    def _altered(self, clips: Array, alterations: Sequence[Alteration]) -> Sounds:
        pitch, tempo, boost, at = np.array(
            [(a.pitch, a.tempo, a.boost_db, a.boost_at) for a in alterations]
        ).T
        pitch = pitch * self.random.normal(1, _PITCH_JITTER, len(clips))
        gain = self.random.normal(0, _GAIN_JITTER_DB, len(clips))
        away = (self._places() - self._put(np.sqrt(at))[:, None]) / 0.07
        gains = self._put(gain)[:, None] + self._put(boost)[:, None] / (1 + away**4)
        return self._cut(clips, tempo).pitched(self._put(pitch)).filtered(gains)

    def _background(self, clips: Array, levels: Tensor) -> Sounds:
        """Another machine, recoloured. A lone machine gets its own sound at a far-off pitch."""
        count, random = len(clips), self.random
        candidates = random.integers(len(self.features), size=(count, 8))
        foreign = self.machines[candidates] != self.machines[clips, None]
        others = candidates[np.arange(count), foreign.argmax(axis=1)]
        octaves = random.uniform(0.4, 1, count) * random.choice([-1, 1], count)
        pitch = np.where(foreign.any(axis=1), 1, 2**octaves)
        waves = torch.cos(math.pi * self._put(np.arange(1, 5))[:, None] * self._places())
        colours = self._put(random.normal(0, _COLOUR_DB, (count, 4))) @ waves
        sounds = self._cut(others, np.ones(count)).pitched(self._put(pitch)).filtered(colours)
        mixed = random.random(count) < self.background
        wanted = levels + self._put(np.where(mixed, random.uniform(*_BACKGROUND_DB, count), -300))
        return sounds.filtered((wanted - sounds.level())[:, None])

    def _cut(self, clips: Array, tempos: Array) -> Sounds:
        features = [self.features[clip] for clip in clips]
        room = [len(clip_features.spectrogram) for clip_features in features] - np.ceil(
            FRAMES * tempos
        ).astype(int)
        firsts = self.random.integers(np.maximum(room, 0) + 1)
        windows = list(map(Features.window, features, firsts, tempos))
        spectra = [clip_features.spectrum for clip_features in features]
        return Sounds(self._put(np.stack(spectra)), self._put(np.stack(windows)))

    def _cosines(self, count: int) -> Tensor:
        """Between unrelated sounds. Over n independent bins their variance is 1 / (2 n)."""
        independent = 0.75 * frame_size(self.rate) / 2 / BANDS  # A Hann window ties neighbours.
        even = self._put(self.random.random((count, FRAMES, BANDS), np.float32))
        return even.sub_(0.5).mul_(math.sqrt(12 / (2 * independent)))

    def _places(self) -> Tensor:
        """Each bin on a square-root scale from 0 to 1, on which filters are equally wide."""
        return torch.linspace(0, 1, BINS, device=self.device).sqrt()

    def _put(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self.device, torch.float32)


def _sources(parts: int, factors: Tensor) -> Tensor:
    """``(n, parts)``: where each part lay before a stretch from 0 Hz. The top one fills any gap."""
    middles = torch.arange(parts, device=factors.device) + 0.5
    return (middles / factors[:, None] - 0.5).clamp(0, parts - 1)


def _sum(first: Tensor, second: Tensor, cosines: Tensor) -> Tensor:
    """The law of cosines, in decibels. ``ratio`` is the smaller amplitude over the larger."""
    ratio = (first - second).abs_().mul_(-_NEPERS / 2).exp_()
    gain = ratio.add(cosines, alpha=2).mul_(ratio).add_(1).log_()
    return torch.maximum(first, second).add_(gain, alpha=1 / _NEPERS)
