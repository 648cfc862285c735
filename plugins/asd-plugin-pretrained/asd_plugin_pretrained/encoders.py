"""The supported architectures, each from samples to the frames of its last layer.

transformers pads AST's input to 10 s and Whisper's to 30 s. Here their position embeddings are cut
to the sound instead: no time goes on padding, and no frame attends to it.
"""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np
import torch
import transformers
from asd_torch.runtime import scoring
from torch import Tensor
from torch.nn.functional import gelu

from asd_host import Array


class Encoder(ABC):
    """A network, and the preprocessor that makes its input."""

    preprocessor_class: ClassVar[Any]
    prefixes: ClassVar[tuple[str, ...]] = ()
    """What the weights' names begin with in a checkpoint that holds more than the encoder."""

    def __init__(self, network: Any, preprocessor: Any) -> None:
        self.network, self.preprocessor = network, preprocessor
        self.rate: int = preprocessor.sampling_rate

    def __call__(self, samples: Array) -> Array:
        """``(frames, dims)``. Sound too long for the network goes through it in equal parts."""
        parts = np.array_split(samples.copy(), -(-len(samples) // self.longest()))
        # wav2vec 2.0 draws random numbers even where it does not use them.
        with scoring(), torch.random.fork_rng(devices=[]):
            return torch.cat([self.encode(part) for part in parts]).numpy()

    @staticmethod
    def network_class(config: Any) -> Any:
        return transformers.MODEL_MAPPING[type(config)]

    @abstractmethod
    def longest(self) -> int:
        """The most samples that `encode` takes."""

    @abstractmethod
    def encode(self, samples: Array) -> Tensor:
        """``(frames, dims)``, without the normalisation that follows the whole stack of layers."""

    def _input(self, samples: Array, **options: Any) -> Tensor:
        made = self.preprocessor(samples, sampling_rate=self.rate, return_tensors="pt", **options)
        return made[self.network.main_input_name]

    def _through_layers(self, hidden: Tensor) -> Tensor:
        for layer in self.network.layers:
            hidden = layer(hidden, None)
        return hidden[0]


class Ast(Encoder):
    """A frame is a column of patches side by side, from the lowest frequency to the highest."""

    preprocessor_class = transformers.ASTFeatureExtractor
    _WINDOW, _HOP = 400, 160

    def __init__(self, network: Any, preprocessor: Any) -> None:
        super().__init__(network, preprocessor)
        preprocessor.max_length = network.config.max_length

    def longest(self) -> int:
        return self._WINDOW + self._HOP * (self.network.config.max_length - 1)

    def encode(self, samples: Array) -> Tensor:
        embeddings = self.network.embeddings
        frames = 1 + (len(samples) - self._WINDOW) // self._HOP
        patches = embeddings.patch_embeddings(self._input(samples)[:, :frames])
        rows, _ = embeddings.get_shape(self.network.config)
        positions = embeddings.position_embeddings
        grid = positions[:, 2:].unflatten(1, (rows, -1))[:, :, : patches.shape[1] // rows]
        tokens = torch.cat([embeddings.cls_token, embeddings.distillation_token], dim=1)
        hidden = torch.cat([tokens + positions[:, :2], patches + grid.flatten(1, 2)], dim=1)
        by_row = torch.unflatten(self._through_layers(hidden)[2:], 0, (rows, -1))
        return by_row.transpose(0, 1).flatten(1)


class Whisper(Encoder):
    preprocessor_class = transformers.WhisperFeatureExtractor
    prefixes = ("model.encoder.", "encoder.")

    @staticmethod
    def network_class(config: Any) -> Any:
        from transformers.models.whisper.modeling_whisper import WhisperEncoder

        return WhisperEncoder

    def longest(self) -> int:
        return 2 * self.network.config.max_source_positions * self.preprocessor.hop_length

    def encode(self, samples: Array) -> Tensor:
        network, mel = self.network, self._input(samples, padding="longest", truncation=False)
        hidden = gelu(network.conv2(gelu(network.conv1(mel)))).transpose(1, 2)
        return self._through_layers(hidden + network.embed_positions.weight[: hidden.shape[1]])


class Wav2Vec(Encoder):
    """wav2vec 2.0 and its relatives, which read the waveform."""

    preprocessor_class = transformers.Wav2Vec2FeatureExtractor

    def __init__(self, network: Any, preprocessor: Any) -> None:
        super().__init__(network, preprocessor)
        network.adapter = None
        if network.config.do_stable_layer_norm:
            network.encoder.layer_norm = torch.nn.Identity()

    def longest(self) -> int:
        return 15 * self.rate  # It takes any length, but attention is quadratic.

    def encode(self, samples: Array) -> Tensor:
        return self.network(self._input(samples)).last_hidden_state[0]


ENCODERS: dict[str, type[Encoder]] = {
    "audio-spectrogram-transformer": Ast,
    "whisper": Whisper,
    "wav2vec2": Wav2Vec,
    "hubert": Wav2Vec,
    "wavlm": Wav2Vec,
}
"""By the ``model_type`` in a config."""
