"""asd-host learns a machine's normal sound and raises an alarm when the sound changes."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from asd_host.errors import AsdError, Cause, PluginError, UnreadableRecording, UsageError

if TYPE_CHECKING:
    from asd_host.api.fits import fit
    from asd_host.api.models import Model, load_model
    from asd_host.api.runs import Run, run, validate
    from asd_host.api.scores import Scores
    from asd_host.api.watching import watch_folder, watch_stream
    from asd_host.builtin.watch.notices import Heartbeat
    from asd_host.contract import (
        Array,
        Calibration,
        Clip,
        Decoder,
        Detector,
        Explanation,
        Extractor,
        Fuser,
        Header,
        Labelled,
        Machine,
        Options,
        Scope,
        Sound,
        State,
        Training,
    )
    from asd_host.pipeline.conditions import Condition, Incident, Status
    from asd_host.pipeline.events import Event
    from asd_host.pipeline.verdicts import Verdict
    from asd_host.registry.hookspecs import hookimpl

# Imported on first use, so that neither a plugin nor `--help` pays for the whole host.
_LAZY = {
    "api.fits": ["fit"],
    "api.models": ["Model", "load_model"],
    "api.runs": ["Run", "run", "validate"],
    "api.scores": ["Scores"],
    "api.watching": ["watch_folder", "watch_stream"],
    "builtin.watch.notices": ["Heartbeat"],
    "contract": [
        *("Array", "Calibration", "Clip", "Decoder", "Detector", "Explanation", "Extractor"),
        *("Fuser", "Header", "Labelled", "Machine", "Options", "Scope", "Sound", "State"),
        "Training",
    ],
    "pipeline.conditions": ["Condition", "Incident", "Status"],
    "pipeline.events": ["Event"],
    "pipeline.verdicts": ["Verdict"],
    "registry.hookspecs": ["hookimpl"],
}

__all__ = [
    "Array",
    "AsdError",
    "Calibration",
    "Cause",
    "Clip",
    "Condition",
    "Decoder",
    "Detector",
    "Event",
    "Explanation",
    "Extractor",
    "Fuser",
    "Header",
    "Heartbeat",
    "Incident",
    "Labelled",
    "Machine",
    "Model",
    "Options",
    "PluginError",
    "Run",
    "Scope",
    "Scores",
    "Sound",
    "State",
    "Status",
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
            return globals().setdefault(name, getattr(import_module(f"{__name__}.{module}"), name))
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
