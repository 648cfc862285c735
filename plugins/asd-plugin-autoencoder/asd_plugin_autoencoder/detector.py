"""The autoencoder as a detector."""

from typing import Literal

import numpy as np
from asd_torch import NetworkOptions
from pydantic import Field

from asd_host import Array, AsdError, Clip, Detector, Explanation, State, Training
from asd_plugin_autoencoder.explanation import locate


class Autoencoder(Detector):
    """Mean squared error with which a network trained on normal sound rebuilds a clip's frames."""

    scope = "type"
    holdout = "split"

    class Options(NetworkOptions):
        residual: bool = Field(
            default=False, description="Use residual blocks in place of the hidden layers."
        )
        standardise: bool = Field(
            default=True, description="Scale each band by its training mean and deviation."
        )
        conventions: Literal["torch", "keras"] = Field(
            default="torch",
            description="Whose initial weights, batch-norm settings and Adam epsilon to use.",
        )
        frames: int = Field(default=5, ge=1, le=1024, description="Frames in one input window.")
        width: int = Field(default=128, ge=1, le=4096, description="Units in a hidden layer.")
        depth: int = Field(
            default=4, ge=1, le=32, description="Layers or blocks on each side of the bottleneck."
        )
        bottleneck: int = Field(default=8, ge=1, le=4096, description="Units in the bottleneck.")
        epochs: int = Field(default=100, ge=1, description="Passes over the training windows.")
        batch_size: int = Field(default=512, ge=2, description="Windows in one step.")
        learning_rate: float = Field(default=1e-3, gt=0, description="Adam's learning rate.")

    options: Options

    def fit(self, training: Training) -> State:
        from asd_torch.layers import mean_squared_error
        from asd_torch.loop import Adam, train
        from asd_torch.runtime import seeded
        from asd_torch.weights import to_arrays
        from asd_torch.windows import Windows
        from torch import Tensor

        from asd_plugin_autoencoder.network import build

        options = self.options
        adam = Adam(options.learning_rate)
        if options.conventions == "keras":
            adam = Adam(options.learning_rate, epsilon=1e-7, epsilon_hat=True)
        with seeded(options, training.seed) as runtime:
            windows = Windows(
                (clip.data for clip in training.clips),
                frames=options.frames,
                runtime=runtime,
                standardise=options.standardise,
            )
            if len(windows) < 2:
                raise AsdError(
                    f"The training sound fills only one window of {options.frames} frames, and "
                    "batch norm needs two. Give more sound, or lower the option frames."
                )
            network = build(options.frames * len(windows.scaling.mean), options)

            def loss(batch: Tensor) -> Tensor:
                inputs = windows[batch]
                return mean_squared_error(network(inputs), inputs)

            losses = train(
                network,
                loss,
                examples=len(windows),
                batch_size=options.batch_size,
                epochs=options.epochs,
                adam=adam,
                runtime=runtime,
                progress=training.progress,
            )
        training.curve("loss", losses)
        scaling = windows.scaling
        return {"mean": scaling.mean, "deviation": scaling.deviation, **to_arrays(network)}

    def load(self, state: State) -> None:
        from asd_torch.weights import from_arrays
        from asd_torch.windows import Scaling

        from asd_plugin_autoencoder.network import build

        super().load(state)
        self._scaling = Scaling(state["mean"], state["deviation"])
        inputs = self.options.frames * len(state["mean"])
        self._network = from_arrays(lambda: build(inputs, self.options), state)

    def score(self, clip: Clip) -> float:
        return float(np.square(self._residual(clip), dtype=np.float64).mean())

    def explain(self, clip: Clip) -> Explanation | None:
        if clip.hertz is None:
            return None
        residual = self._residual(clip)
        # Each frame once: from the middle of its window, and at the ends from the outer windows.
        middle = self.options.frames // 2
        frames = np.concatenate(
            [residual[0, :middle], residual[:, middle], residual[-1, middle + 1 :]]
        )
        return locate(frames[: len(clip.data)], self._scaling.deviation, clip.hertz)

    def _residual(self, clip: Clip) -> Array:
        """Scaled input minus reconstruction, ``(windows, frames, dims)``."""
        from asd_torch.runtime import scoring
        from asd_torch.windows import cut

        frames = self.options.frames
        with scoring():
            batches = cut(self._scaling.apply(clip.data), frames)
            parts = [(batch - self._network(batch)).numpy() for batch in batches]
        return np.concatenate(parts).reshape(-1, frames, clip.data.shape[1])
