"""The detector's options. Reading them does not import torch."""

import math
from typing import Literal

from asd_torch import NetworkOptions
from pydantic import Field


class DiscriminativeOptions(NetworkOptions):
    """The classes, the network, its training and the search for neighbours."""

    attributes: bool = Field(
        default=True, description="Make a class of each machine's every set of DCASE attributes."
    )
    altered_classes: bool | Literal["auto"] = Field(
        default="auto",
        description="Add classes by pitch shift, time stretch and filtering. "
        "auto does so where the data has fewer than 16 classes.",
    )
    background: float = Field(
        default=0.9, ge=0, le=1, description="Share of examples with another machine behind them."
    )
    mixup: float = Field(
        default=0.5, ge=0, le=1, description="Share of examples that mix two clips and classes."
    )
    subclusters: int = Field(default=16, ge=1, le=256, description="Centres of each class.")
    channels: int = Field(
        default=16, ge=1, le=256, description="Channels of the first layer. Later ones have more."
    )
    dims: int = Field(default=128, ge=2, le=2048, description="Size of each branch's embedding.")
    epochs: int = Field(default=16, ge=1, description="Passes over the training clips.")
    epoch_size: int = Field(
        default=2048,
        ge=2,
        le=10_000_000,
        description="Fewest examples in an epoch. A smaller set is gone through several times.",
    )
    batch_size: int = Field(default=64, ge=2, le=4096, description="Examples in one step.")
    learning_rate: float = Field(
        default=1e-3, gt=0, description="Adam's first learning rate. It falls along a cosine."
    )
    k: int = Field(default=1, ge=1, description="Nearest clips whose distances are averaged.")
    density: bool = Field(
        default=False, description="Allow more distance where normal clips lie far apart."
    )

    def rate_after(self, epochs: int) -> float:
        """The learning rate once so many epochs are finished."""
        return self.learning_rate * (1 + math.cos(math.pi * epochs / self.epochs)) / 2
