"""asd-host learns a machine's normal sound and raises an alarm when the sound changes."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from asd_host.contract import (
    Array,
    Calibration,
    Clip,
    Detector,
    Explanation,
    Extractor,
    Fuser,
    Labelled,
    Machine,
    Options,
    Scope,
    State,
    Training,
    hookimpl,
)
from asd_host.errors import AsdError, PluginError, UnreadableRecording, UsageError

if TYPE_CHECKING:
    from asd_host.alarm import Event
    from asd_host.api.fits import fit
    from asd_host.api.model import Model, load_model
    from asd_host.api.runs import Run, run, validate
    from asd_host.api.scores import Scores
    from asd_host.verdicts import Verdict
    from asd_host.watching.folder import watch_folder
    from asd_host.watching.stream import watch_stream

# Imported on first use, so that a plugin that imports the contract does not pay for the host.
_LAZY = {
    "alarm": ["Event"],
    "api.fits": ["fit"],
    "api.model": ["Model", "load_model"],
    "api.runs": ["Run", "run", "validate"],
    "api.scores": ["Scores"],
    "verdicts": ["Verdict"],
    "watching.folder": ["watch_folder"],
    "watching.stream": ["watch_stream"],
}

__all__ = [
    "Array",
    "AsdError",
    "Calibration",
    "Clip",
    "Detector",
    "Event",
    "Explanation",
    "Extractor",
    "Fuser",
    "Labelled",
    "Machine",
    "Model",
    "Options",
    "PluginError",
    "Run",
    "Scope",
    "Scores",
    "State",
    "Training",
    "UnreadableRecording",
    "UsageError",
    "Verdict",
    "fit",
    "hookimpl",
    "load_model",
    "run",
    "validate",
    "watch_folder",
    "watch_stream",
]


def __getattr__(name: str) -> Any:
    for module, names in _LAZY.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
