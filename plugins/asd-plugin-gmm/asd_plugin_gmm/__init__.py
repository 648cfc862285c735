"""A Gaussian mixture on stacked frames: section 3.3 of Ahmed, Nguyen and Courville, DCASE 2020."""

import numpy as np
from pydantic import Field

import asd_host
from asd_host.frames import stack_frames
from asd_plugin_gmm.mixture import Mixture

CONTRACT = 1

# Memory grows with the square of a stack's length: at this limit, 134 MB per matrix and component.
_MOST_DIMS = 4096


class GaussianMixture(asd_host.Detector):
    """Minus the mean log-likelihood of stacked frames under a Gaussian mixture."""

    scope = "type"
    holdout = "split"

    class Options(asd_host.Options):
        frames: int = Field(5, ge=1, description="Consecutive frames stacked into one point.")
        components: int = Field(10, ge=1, le=1024, description="Gaussians, of full covariance.")
        iterations: int = Field(20, ge=1, description="Most expectation-maximisation steps.")
        tolerance: float = Field(
            1e-3, ge=0, description="Stop once a step changes the mean log-likelihood by less."
        )
        regularisation: float = Field(1e-6, gt=0, description="Added to every variance.")

    options: Options

    def fit(self, training: asd_host.Training) -> asd_host.State:
        from asd_plugin_gmm.fitting import improve, initial_mixture

        options = self.options
        dims = training.clips[0].data.shape[1]
        if dims * options.frames > _MOST_DIMS:
            raise ValueError(
                f"{options.frames} frames of {dims} features make {dims * options.frames} "
                f"dimensions, and the limit is {_MOST_DIMS}: lower frames, or use fewer features"
            )
        clips = [stack_frames(clip.data, options.frames) for clip in training.clips]
        mixture = initial_mixture(
            clips,
            components=options.components,
            regularisation=options.regularisation,
            seed=training.seed,
        )
        curve: list[float] = []
        for done in range(1, options.iterations + 1):
            mixture, likelihood = improve(mixture, clips, regularisation=options.regularisation)
            curve.append(likelihood)
            training.progress(done, options.iterations)
            if done > 1 and abs(curve[-1] - curve[-2]) < options.tolerance:
                break
        training.curve("log-likelihood", curve)
        if len(mixture.weights) < options.components:
            training.note(
                f"The training frames fill only {len(mixture.weights)} "
                f"of {options.components} components."
            )
        return {"weights": mixture.weights, "means": mixture.means, "factors": mixture.factors}

    def load(self, state: asd_host.State) -> None:
        self._mixture = Mixture(state["weights"], state["means"], state["factors"])

    def score(self, clip: asd_host.Clip) -> float:
        """In nats per stack of frames."""
        rows = np.ascontiguousarray(stack_frames(clip.data, self.options.frames))
        log_density, _ = self._mixture.posterior(rows)
        return float(-log_density.mean())


@asd_host.hookimpl
def asd_detectors() -> list[type[asd_host.Detector]]:
    return [GaussianMixture]
