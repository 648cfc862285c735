"""Failures that a user can act on. The command line prints these without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class AsdError(Exception):
    """The work could not be done. The message says what, where and what to do."""

    exit_status = 1


class UsageError(AsdError):
    """The call is wrong: a manifest, a path, a table, a model or a plugin's name."""

    exit_status = 2


class PluginError(AsdError):
    """A plugin failed to load, raised, or returned something that the contract forbids."""


class UnreadableRecording(AsdError):
    """One recording gives no usable sound. The message is the cause alone, without the path."""

    exit_status = 3


class DamagedFile(AsdError):
    """A model, or a file of the cache, is missing or fails its checks."""


def suggest(word: str, known: Iterable[str]) -> str:
    """Return ' Did you mean "x"?' for the closest known word, or '' when none is close."""
    by_folded = {name.casefold(): name for name in known}
    close = get_close_matches(word.casefold(), by_folded, n=1)
    return f' Did you mean "{by_folded[close[0]]}"?' if close else ""
