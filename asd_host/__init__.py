"""asd-host learns a machine's normal sound and raises an alarm when the sound changes."""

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

__all__ = [
    "Array",
    "AsdError",
    "Calibration",
    "Clip",
    "Detector",
    "Explanation",
    "Extractor",
    "Fuser",
    "Labelled",
    "Machine",
    "Options",
    "PluginError",
    "Scope",
    "State",
    "Training",
    "UnreadableRecording",
    "UsageError",
    "hookimpl",
]
