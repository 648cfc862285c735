"""The classifiers' options. The defaults are the paper's."""

from asd_torch import NetworkOptions
from pydantic import Field, PositiveInt


class ClassifierOptions(NetworkOptions):
    """What both networks have, with the linear one's defaults."""

    frames: int = Field(default=256, ge=1, le=4096, description="Frames in one input window.")
    bands: int | None = Field(
        default=32, ge=1, description="How many of the highest bands to read. null is all."
    )
    standardise: bool = Field(
        default=True, description="Scale each band by its training mean and deviation."
    )
    l2: float = Field(
        default=0.5, ge=0, description="Penalty on the last layer's sum of squared weights."
    )
    temperature: float = Field(
        default=1000.0, gt=0, description="What the logits are divided by, at scoring only."
    )
    epochs: int = Field(default=50, ge=1, description="Passes over the training windows.")
    batch_size: int = Field(default=512, ge=2, description="Windows in one step.")
    learning_rate: float = Field(default=1e-4, gt=0, description="Adam's first learning rate.")
    milestones: tuple[PositiveInt, ...] = Field(
        default=(10, 30, 40), description="Epochs after which the learning rate is divided by 10."
    )

    def rate_after(self, epochs: int) -> float:
        """The learning rate once so many epochs are finished."""
        return self.learning_rate / 10 ** sum(epochs >= milestone for milestone in self.milestones)


class LinearOptions(ClassifierOptions):
    """Long windows of the highest bands."""

    width: int = Field(default=128, ge=1, le=4096, description="Units in a linear layer.")
    blocks: int = Field(default=4, ge=1, le=32, description="Residual blocks.")


class ResNetOptions(ClassifierOptions):
    """Short windows of all bands."""

    frames: int = Field(default=5, ge=1, le=4096, description="Frames in one input window.")
    bands: int | None = Field(
        default=None, ge=1, description="How many of the highest bands to read. null is all."
    )
    epochs: int = Field(default=10, ge=1, description="Passes over the training windows.")
    milestones: tuple[PositiveInt, ...] = Field(
        default=(), description="Epochs after which the learning rate is divided by 10."
    )
    channels: int = Field(default=16, ge=1, le=512, description="Channels of every convolution.")
