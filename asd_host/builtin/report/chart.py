"""A small chart, laid out in pixels for the template to draw as SVG."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from asd_host.contract import Array

_MARGINS = 46, 10, 14, 38  # left, top, right, bottom


@dataclass(frozen=True)
class Mark:
    shape: str
    """"line", "dots" or "box"."""
    style: str
    """A class of the page's style sheet."""
    path: str
    title: str = ""


@dataclass
class Chart:
    title: str
    x_range: tuple[float, float]
    y_range: tuple[float, float]
    x_label: str = ""
    y_label: str = ""
    width: int = 300
    height: int = 250
    warp: Callable[[Array], Array] = lambda y: y
    """A rising function that y values pass through, for an axis that is not linear."""
    marks: list[Mark] = field(default_factory=list)
    legend: list[tuple[str, str]] = field(default_factory=list)
    x_ticks: list[tuple[float, str]] = field(default_factory=list)
    y_ticks: list[tuple[float, str]] = field(default_factory=list)
    image: str = ""
    """A data URL that fills the plot."""

    @property
    def frame(self) -> tuple[int, int, int, int]:
        """Left, top, right and bottom of the plot."""
        left, top, right, bottom = _MARGINS
        return left, top, self.width - right, self.height - bottom

    def x(self, values: Sequence[float] | Array) -> Array:
        return np.interp(values, _spread(self.x_range), self.frame[::2])

    def y(self, values: Sequence[float] | Array) -> Array:
        low, high = self.warp(np.array(self.y_range))
        warped = self.warp(np.asarray(values, float))
        return np.interp(warped, _spread((low, high)), self.frame[:0:-2])

    def line(
        self, x: Sequence[float] | Array, y: Sequence[float] | Array, style: str, title: str = ""
    ) -> None:
        points = dict.fromkeys(
            zip(self.x(x).round(1).tolist(), self.y(y).round(1).tolist(), strict=True)
        )
        self.marks.append(Mark("line", style, "M" + "L".join(f"{a} {b}" for a, b in points), title))

    def dots(self, x: Array, y: Array, style: str, title: str = "") -> None:
        """Dots that would cover each other are drawn once, so the page's size is bounded."""
        cells = dict.fromkeys(
            zip((self.x(x) / 2).round().tolist(), (self.y(y) / 2).round().tolist(), strict=True)
        )
        path = "".join(f"M{2 * a:.0f} {2 * b:.0f}h0" for a, b in cells)
        self.marks.append(Mark("dots", style, path, title))

    def box(
        self, x: tuple[float, float], y: tuple[float, float], style: str, title: str = ""
    ) -> None:
        (left, right), (bottom, top) = self.x(x), self.y(y)
        top, bottom = min(top, (top + bottom) / 2 - 1), max(bottom, (top + bottom) / 2 + 1)
        path = f"M{left:.1f} {top:.1f}H{right:.1f}V{bottom:.1f}H{left:.1f}Z"
        self.marks.append(Mark("box", style, path, title))

    def tick_x(
        self, values: Sequence[float] | None = None, text: Callable[[float], str] = "{:g}".format
    ) -> None:
        values = round_numbers(*self.x_range) if values is None else values
        self.x_ticks = list(zip(self.x(values).round(1).tolist(), map(text, values), strict=True))

    def tick_y(self, values: Sequence[float] | None = None) -> None:
        values = round_numbers(*self.y_range) if values is None else values
        for place, value in zip(self.y(values).round(1).tolist(), values, strict=True):
            if all(abs(place - taken) > 14 for taken, _ in self.y_ticks):
                self.y_ticks.append((place, f"{value:.4g}"))


def round_numbers(low: float, high: float, most: int = 6) -> list[float]:
    """Multiples of 1, 2 or 5 times a power of ten, between ``low`` and ``high``."""
    rough = (high - low) / most
    if not 0 < rough < math.inf:
        return [low]
    power = 10 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    return [
        n * step for n in range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
    ]


def _spread(limits: tuple[float, float]) -> tuple[float, float]:
    return limits if limits[1] > limits[0] else (limits[0] - 1, limits[0] + 1)
