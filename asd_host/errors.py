"""Failures that a user can act on. The command line prints these without a traceback."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from enum import StrEnum


class AsdError(Exception):
    """The work could not be done. The message says what, where and what to do."""

    exit_status = 1


class UsageError(AsdError):
    """The call is wrong: a manifest, a path, a table, a model or a plugin's name."""

    exit_status = 2


class PluginError(AsdError):
    """A plugin failed to load, raised, or returned something that the contract forbids."""


class Cause(StrEnum):
    """Why a recording or a clip has no score. A status starts with one of these phrases."""

    CANNOT_OPEN = "cannot be opened"
    NOT_AUDIO = "not audio"
    NO_AUDIO_STREAM = "no audio stream"
    UNKNOWN_CODEC = "unknown codec"
    DECODER_FAILED = "decoder failed"
    NO_SAMPLES = "no samples"
    CUT_OFF = "cut off"
    UNFINISHED_HEADER = "unfinished header"
    DAMAGED = "damaged"
    FORMAT_CHANGES = "format changes"
    NOT_FINITE = "not finite"
    NO_SUCH_CHANNEL = "no such channel"
    SILENT_CHANNEL = "silent channel"
    OUT_OF_LIMITS = "out of limits"
    NOT_PCM = "not PCM"
    TOO_SHORT = "too short"
    SILENT = "silent"
    FROZEN = "frozen"
    CLIPPED = "clipped"
    LOW_BANDWIDTH = "low bandwidth"
    HIGH_BANDWIDTH = "high bandwidth"
    NO_MODEL = "no model"
    UNKNOWN_MACHINE = "unknown machine"


@dataclass(frozen=True)
class Refusal:
    """A cause for programs, and its detail for people."""

    cause: Cause
    detail: str

    def __str__(self) -> str:
        return f"{self.cause}: {self.detail}"


class UnreadableRecording(AsdError):
    """One recording gives no usable sound. The message is the reason alone, without the path."""

    exit_status = 3

    def __init__(self, detail: str, cause: Cause = Cause.DAMAGED) -> None:
        super().__init__(detail, cause)
        self.refusal = Refusal(cause, detail)

    def __str__(self) -> str:
        return str(self.refusal)


class DamagedFile(AsdError):
    """A model, or a file of the cache, is missing or fails its checks."""


def suggest(word: str, known: Iterable[str]) -> str:
    """Return ' Did you mean "x"?' for the closest known word, or '' when none is close."""
    by_folded = {name.casefold(): name for name in known}
    close = get_close_matches(word.casefold(), by_folded, n=1)
    return f' Did you mean "{by_folded[close[0]]}"?' if close else ""
