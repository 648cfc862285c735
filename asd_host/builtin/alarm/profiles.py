"""The levels and spectra of normal sound, and how a clip stands against the nearest of them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from asd_host.audio.statistics import BANDS, LEVEL, MEAN, RATE, SPECTRA, band_edges
from asd_host.contract import Array, Explanation
from asd_host.pipeline.events import Kind

MOST_PROFILES = 16
GONE_DB = 15.0
"""A machine that is this much quieter has stopped, whatever sound is left."""

_LEVEL_MARGIN_DB = 3.0
_QUIET_DB = 6.0  # stopped, if what is left is another sound, quieter in most bands
_LOUDER_BAND_DB = 6.0
_PEAK_SCATTER_DB = 3.0


@dataclass(frozen=True)
class Profile:
    """A group of normal clips that sound alike, such as those of one operating condition."""

    level_db: float
    lowest_db: float
    highest_db: float
    spectra_db: tuple[float, ...]
    """The bands' mean levels, then their peak levels."""
    threshold_offset: float
    """How much higher than the threshold a clip like these may score."""


@dataclass(frozen=True, eq=False)
class _Table:
    """The profiles as arrays, with one row each."""

    spectra: Array
    shapes: Array
    lowest: Array
    highest: Array
    quietest: float
    usual: tuple[float, float]
    """Levels that suit every profile."""
    has_offsets: bool


@dataclass(frozen=True)
class Profiles:
    """Names a change of level or a stop, which a detector that ignores gain cannot detect."""

    groups: tuple[Profile, ...]
    margin_db: float
    """How far a level may lie outside those trained on."""
    tolerance_db: float
    """How far a normal clip's shape lies from the nearest profile's at most."""

    @classmethod
    def fit(cls, statistics: Array, offsets: Array) -> Self:
        """From the normal clips' ``(clips, STATISTICS_SIZE)`` and ``(clips,)``."""
        statistics = statistics.astype(np.float64)
        membership = _group(statistics[:, MEAN])
        groups = [
            _profile(statistics[own], offsets[own])
            for own in membership == np.unique(membership)[:, None]
        ]
        # Levels that lie far apart have not shown their whole range. A wide gap parts conditions.
        gaps = np.diff(np.sort(statistics[:, LEVEL]), prepend=-np.inf, append=np.inf)
        spacing = np.minimum(np.minimum(gaps[:-1], gaps[1:]), 2).mean()
        return cls(
            groups=tuple(groups),
            margin_db=_LEVEL_MARGIN_DB + 5 * float(spacing),
            tolerance_db=_tolerance(_shape(statistics[:, SPECTRA])),
        )

    @cached_property
    def _table(self) -> _Table:
        spectra = np.array([group.spectra_db for group in self.groups])
        lowest = np.array([group.lowest_db for group in self.groups]) - self.margin_db
        highest = np.array([group.highest_db for group in self.groups]) + self.margin_db
        quietest = min(group.lowest_db for group in self.groups)
        usual = float(lowest.max()), float(highest.min())
        has_offsets = any(group.threshold_offset for group in self.groups)
        return _Table(spectra, _shape(spectra), lowest, highest, quietest, usual, has_offsets)

    def threshold_offset(self, row: Array) -> float:
        """What to take off this clip's score, for a seldom-recorded operating condition."""
        if not self._table.has_offsets:
            return 0.0
        return self.groups[_distances(row[SPECTRA], self._table.spectra).argmin()].threshold_offset

    def state(self, row: Array, *, suspect: bool) -> Kind | None:
        """Name an unusual level. ``suspect`` says that the clip's score is over the threshold."""
        table, level = self._table, row.item(LEVEL)
        if table.usual[0] <= level <= table.usual[1]:
            return None
        distances = _distances(_shape(row[SPECTRA]), table.shapes)
        nearest = distances.min()
        alike = distances <= max(self.tolerance_db, 1.5 * nearest)
        if (alike & (table.lowest <= level) & (level <= table.highest)).any():
            return None

        drop = table.quietest - level
        if drop > GONE_DB:
            return Kind.STOPPED
        # A high score may come from a detector that responds to gain, so the shape decides.
        gain = level - self.groups[distances.argmin()].level_db
        if not suspect or nearest <= min(self.tolerance_db, abs(gain) / 2):
            return Kind.LEVEL
        rise = row[MEAN] - table.spectra[:, :BANDS].max(axis=0)
        hushed = rise.max() < _LOUDER_BAND_DB and np.median(rise) < -_QUIET_DB / 2
        return Kind.STOPPED if drop > _QUIET_DB and hushed else None

    def changeover(self, before: Array, row: Array, after: Array) -> bool:
        """Whether two clips differ, and the one between them is only a part of each."""
        low, high = np.sort([before[MEAN], after[MEAN]], axis=0)
        outside = row[MEAN] - row[MEAN].clip(low, high)
        return _rms(outside) < self.tolerance_db / 2 and _rms(high - low) > 1.5 * self.tolerance_db

    def level_change(self, row: Array) -> Explanation:
        """The level against that of the profile with the nearest shape."""
        nearest = self.groups[_distances(_shape(row[SPECTRA]), self._table.shapes).argmin()]
        return Explanation(0.0, row.item(RATE) / 2, row.item(LEVEL) - nearest.level_db)

    def stop_change(self, row: Array) -> Explanation:
        """The level against that of the quietest profile."""
        quietest = min(group.level_db for group in self.groups)
        return Explanation(0.0, row.item(RATE) / 2, row.item(LEVEL) - quietest)

    def band_change(self, row: Array) -> Explanation:
        """The run of bands that differs most from the nearest profile."""
        changes = row[SPECTRA] - self._table.spectra
        mean, peak = changes[np.vecdot(changes, changes).argmin()].reshape(2, BANDS)
        by_peaks = np.abs(peak).max() > np.abs(mean).max() + _PEAK_SCATTER_DB
        change = peak if by_peaks else mean
        worst = int(np.abs(change).argmax())
        outside = np.flatnonzero(change * np.sign(change[worst]) < abs(change[worst]) / 2)
        first = outside[outside < worst].max(initial=-1) + 1
        stop = outside[outside > worst].min(initial=BANDS)
        low, high = band_edges(row.item(RATE))[[first, stop]].tolist()
        size = float(change[first:stop].mean())
        return Explanation(low, high, size, "peak level" if by_peaks else "level")


def _profile(statistics: Array, offsets: Array) -> Profile:
    return Profile(
        level_db=float(round(statistics[:, LEVEL].mean(), 1)),
        lowest_db=float(round(statistics[:, LEVEL].min(), 1)),
        highest_db=float(round(statistics[:, LEVEL].max(), 1)),
        spectra_db=tuple(statistics[:, SPECTRA].mean(axis=0).round(1).tolist()),
        threshold_offset=float(np.median(offsets)),
    )


def _shape(spectra: Array) -> Array:
    """Spectra ``(..., 2 * BANDS)`` without their gain, scaled so that distances are RMS dB."""
    return (spectra - spectra.sum(axis=-1, keepdims=True) / (2 * BANDS)) / (2 * BANDS) ** 0.5


def _rms(decibels: Array) -> float:
    return float(np.sqrt(np.square(decibels).mean()))


def _distances(one: Array, many: Array) -> Array:
    differences = many - one
    return np.sqrt(np.vecdot(differences, differences))


def _group(spectra: Array) -> Array:
    """Number each clip by its nearest centre. Centres are picked farthest first."""
    membership = np.zeros(len(spectra), np.intp)
    nearest = _distances(spectra[0], spectra)
    for number in range(1, MOST_PROFILES):
        distances = _distances(spectra[nearest.argmax()], spectra)
        membership[distances < nearest] = number
        nearest = np.minimum(nearest, distances)
    return membership


def _tolerance(shapes: Array) -> float:
    """Half as much again as a clip's distance to its nearest neighbour usually reaches."""
    if len(shapes) < 2:
        return 2.0
    sample = shapes[:: -(-len(shapes) // (4 * MOST_PROFILES))]
    neighbours = [np.partition(_distances(shape, sample), 1)[1] for shape in sample]
    return max(1.0, 1.5 * float(np.quantile(neighbours, 0.9, method="lower")))
