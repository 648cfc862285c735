"""The semi-VAE as a detector."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Annotated

import numpy as np
from asd_torch import NetworkOptions
from pydantic import Field

from asd_host import Array, Clip, Detector, State, Training
from asd_plugin_semivae.gaussian import Gaussian
from asd_plugin_semivae.stopping import first_maximum


class SemiVae(Detector):
    """How unlikely a clip's latent vectors are, in a variational autoencoder stopped early."""

    scope = "machine"
    holdout = "split"

    class Options(NetworkOptions):
        max_clips: int | None = Field(
            default=None,
            ge=1,
            description="Train on at most so many clips, drawn at random. The mini variant is 51.",
        )
        stop_early: bool = Field(
            default=True, description="Stop at SDML's first local maximum. false runs every epoch."
        )
        frames: int = Field(default=5, ge=1, le=1024, description="Frames in one input window.")
        hidden: tuple[Annotated[int, Field(ge=1, le=4096)], ...] = Field(
            default=(128, 128, 64, 64),
            min_length=1,
            max_length=32,
            description="Units in each layer of the encoder. The decoder mirrors them.",
        )
        latent: int = Field(default=30, ge=1, le=1024, description="Size of a latent vector.")
        epochs: int = Field(default=30, ge=1, description="Most passes over the training clips.")
        learning_rate: float = Field(default=1e-5, gt=0, description="Adam's learning rate.")

    options: Options

    def fit(self, training: Training) -> State:
        import torch
        from asd_torch.loop import Adam, train
        from asd_torch.runtime import Runtime, seeded
        from asd_torch.weights import to_arrays
        from asd_torch.windows import Windows

        from asd_plugin_semivae.network import Vae

        options = self.options
        sdml: list[float] = []
        kept: dict[str, object] = {}
        with seeded(options, training.seed) as runtime:
            # Unrounded, because the Gaussian must describe the latents that scoring will give.
            windows = Windows(
                self._draw(training.clips, training.seed),
                frames=options.frames,
                runtime=Runtime(runtime.device, torch.float32),
                standardise=False,
            )
            clips = [slice(*ends) for ends in pairwise(accumulate(windows.counts, initial=0))]
            dims = len(windows.scaling.mean)
            network = Vae(options.frames * dims, options.hidden, options.latent)

            def after_epoch(epoch: int) -> bool:
                latents = [network.latents(windows[clip]) for clip in clips]
                gaussian = Gaussian.fit(latents)
                likelihoods = [gaussian.log_likelihood(clip) for clip in latents]
                sdml.append(float(np.mean([clip.std() for clip in likelihoods])))
                if options.stop_early and first_maximum(sdml) is not None:
                    return True  # The maximum is the epoch before this one, which is kept.
                kept.update(
                    to_arrays(network),
                    dims=dims,
                    epoch=epoch,
                    latent_mean=gaussian.mean,
                    whitening=gaussian.whitening,
                    training_likelihood=float(np.concatenate(likelihoods).mean()),
                )
                return False

            losses = train(
                network,
                lambda batch: network.loss(windows[clips[int(batch)]].to(runtime.dtype)),
                examples=len(clips),
                batch_size=1,
                epochs=options.epochs,
                adam=Adam(options.learning_rate, betas=(0.9, 0.99)),
                runtime=runtime,
                shuffle=False,
                progress=training.progress,
                after_epoch=after_epoch,
            )
        training.curve("SDML", sdml)
        training.curve("loss", losses)
        if options.stop_early and first_maximum(sdml) is None:
            training.note(f"SDML had no local maximum in {len(sdml)} epochs. The last one is kept.")
        return kept

    def load(self, state: State) -> None:
        from asd_torch.weights import from_arrays

        from asd_plugin_semivae.network import Vae

        super().load(state)
        options = self.options
        inputs = options.frames * int(state["dims"])
        self._network = from_arrays(lambda: Vae(inputs, options.hidden, options.latent), state)
        self._gaussian = Gaussian(state["latent_mean"], state["whitening"])

    def score(self, clip: Clip) -> float:
        from asd_torch.runtime import scoring
        from asd_torch.windows import cut

        with scoring():
            batches = cut(clip.data, self.options.frames)
            latents = np.concatenate([self._network.latents(batch) for batch in batches])
        likelihood = self._gaussian.log_likelihood(latents).mean()
        return float(self.state["training_likelihood"] - likelihood)  # The paper's equation 1.

    def _draw(self, clips: Sequence[Clip], seed: int) -> Iterator[Array]:
        """The clips to train on, in recording order. The others are never read."""
        numbers = np.random.default_rng(seed).permutation(len(clips))[: self.options.max_clips]
        return (clips[number].data for number in sorted(numbers.tolist()))
