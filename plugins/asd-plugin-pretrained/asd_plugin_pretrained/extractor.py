"""The ``pretrained`` extractor."""

from functools import cached_property
from pathlib import Path

import numpy as np
import soxr
from pydantic import Field, field_validator

import asd_host
from asd_host import Array, Extractor
from asd_host.pooling import Pooling, pool
from asd_plugin_pretrained.checkpoint import Checkpoint


class Pretrained(Extractor):
    """One layer of a frozen audio encoder: AST, Whisper, wav2vec 2.0, HuBERT or WavLM."""

    class Options(asd_host.Options):
        model: str = Field(
            default="MIT/ast-finetuned-audioset-10-10-0.4593",
            min_length=1,
            description="A folder, or a name on the Hugging Face Hub.",
        )
        revision: str = Field(
            default="main",
            pattern=r"^\w[\w.-]*(/\w[\w.-]*)*$",
            description="The branch, tag or full commit hash of a model on the Hub.",
        )
        layer: int | None = Field(
            default=None,
            ge=0,
            description="Transformer layers to go through. Default: half of them.",
        )
        pooling: Pooling | None = Field(
            default=None, description="Reduce a clip to one frame, which keeps the cache small."
        )

        @field_validator("model")
        @classmethod
        def _anchored(cls, model: str) -> str:
            """A saved model has to find its folder from any working directory."""
            try:
                path = Path(model).expanduser()
                is_folder = model.startswith((".", "~")) or path.is_dir()
            except (OSError, RuntimeError) as error:
                raise ValueError(f"not a usable path: {error}") from None
            return str(path.absolute()) if is_folder else model

    options: Options

    def extract(self, samples: Array, rate: int) -> Array:
        from asd_plugin_pretrained.loading import load

        encoder = load(self._checkpoint, self.options.layer)
        if rate != encoder.rate:
            samples = soxr.resample(samples, rate, encoder.rate)
        frames = encoder(samples)
        pooling = self.options.pooling
        return pool(frames, pooling)[np.newaxis] if pooling else frames

    def fingerprint(self) -> str:
        return self._checkpoint.identity

    @cached_property
    def _checkpoint(self) -> Checkpoint:
        model = self.options.model
        if Path(model).is_absolute():
            return Checkpoint.in_folder(Path(model))
        return Checkpoint.on_hub(model, self.options.revision)
