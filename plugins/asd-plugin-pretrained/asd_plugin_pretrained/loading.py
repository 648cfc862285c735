"""From a checkpoint to an encoder. The files may be a stranger's: they give numbers, never code.

transformers is not shown the folder. Keys in a config can send it to a pickle, to an adapter, to a
quantiser or to an attention kernel on the Hub, so it gets only the architecture's own settings.
"""

import inspect
import json
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from safetensors.torch import load_file

from asd_host import UsageError
from asd_plugin_pretrained.checkpoint import CONFIG, PREPROCESSOR, WEIGHTS, Checkpoint
from asd_plugin_pretrained.encoders import ENCODERS, Encoder

# What serves training alone. Dither would make features random.
_OFF = {"dither": 0.0, "mask_time_prob": 0.0, "mask_feature_prob": 0.0}


# The host makes an extractor for each batch of recordings.
@lru_cache(maxsize=4)
def load(checkpoint: Checkpoint, layer: int | None) -> Encoder:
    """The encoder up to ``layer``, or up to its middle."""
    settings = _read_json(checkpoint, CONFIG)
    kind = str(settings.get("model_type"))
    if kind not in ENCODERS:
        raise UsageError(
            f'The model {checkpoint.name} has the model_type "{kind}". '
            f"Choose one of these: {', '.join(ENCODERS)}."
        )
    encoder = ENCODERS[kind]
    config = _configured(transformers.CONFIG_MAPPING[kind], settings)
    layers = config.num_hidden_layers
    if layer is not None and layer > layers:
        raise UsageError(
            f"The option layer is {layer}, but the model {checkpoint.name} has {layers} layers."
        )
    config.num_hidden_layers = (layers + 1) // 2 if layer is None else layer
    with _quietly(), torch.random.fork_rng(devices=[]):
        network, report = encoder.network_class(config).from_pretrained(
            None,
            config=config,
            state_dict=_read_weights(checkpoint, encoder.prefixes),
            dtype=torch.float32,
            ignore_mismatched_sizes=True,
            output_loading_info=True,
        )
        preprocessor = _configured(encoder.preprocessor_class, _read_json(checkpoint, PREPROCESSOR))
    # transformers fills these with random numbers, and goes on.
    if wrong := sorted([*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])]):
        raise UsageError(
            f"The weights of the model {checkpoint.name} do not fit its {CONFIG}: {len(wrong)} "
            f"are missing or of another shape, such as {wrong[0]}."
        )
    return encoder(network, preprocessor)


def _configured(cls: Any, settings: dict[str, Any]) -> Any:
    """An instance from those settings that ``cls`` adds to what every config has."""
    common = inspect.signature(transformers.PreTrainedConfig).parameters
    own = inspect.signature(cls).parameters.keys() - common.keys()
    return cls(**{key: value for key, value in (settings | _OFF).items() if key in own})


def _read_json(checkpoint: Checkpoint, name: str) -> dict[str, Any]:
    try:
        return dict(json.loads((checkpoint.folder / name).read_bytes()))
    except (ValueError, TypeError) as error:
        raise UsageError(f"{name} of the model {checkpoint.name} is damaged: {error}") from None


def _read_weights(checkpoint: Checkpoint, prefixes: tuple[str, ...]) -> dict[str, torch.Tensor]:
    """Copies, so that a file overwritten later does not change a running encoder."""
    try:
        weights = load_file(checkpoint.folder / WEIGHTS)
    except SafetensorError as error:
        raise UsageError(f"{WEIGHTS} of the model {checkpoint.name} is damaged: {error}") from None
    prefix = next((p for p in prefixes if any(key.startswith(p) for key in weights)), "")
    return {k.removeprefix(prefix): v.clone() for k, v in weights.items() if k.startswith(prefix)}


@contextmanager
def _quietly() -> Iterator[None]:
    """No progress bar, and no report on the heads and layers that are left out on purpose."""
    logging: Any = transformers.logging
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "At least one mel filter")  # As AST was trained.
            yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
