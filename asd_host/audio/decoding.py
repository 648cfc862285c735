"""Opening a file with the decoder that accepts its content, and checking what that returns."""

import stat
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import BinaryIO, Self

import numpy as np

from asd_host.contract import Array, Header, Sound
from asd_host.errors import Cause, PluginError, UnreadableRecording
from asd_host.registry.origins import Origin
from asd_host.registry.plugins import Registry, load_plugin

MAX_CHANNELS = 256
MIN_INPUT_RATE, MAX_INPUT_RATE = 100, 1_536_000


@dataclass(frozen=True)
class OpenSound(Sound):
    origin: Origin
    """The plugin that decodes it."""


@dataclass(frozen=True, eq=False)
class Decoders:
    """The decoder plugins, none of which is imported until a file needs it."""

    by_suffix: Mapping[str, Sequence[Origin]]

    @classmethod
    def of(cls, registry: Registry | None = None) -> Self:
        return cls((registry or Registry()).decoders())

    @cached_property
    def suffixes(self) -> frozenset[str]:
        """Those that mark a file in a folder as a recording, in lower case and with the dot."""
        return frozenset(f".{suffix}" for suffix in self.by_suffix)

    @cached_property
    def origins(self) -> list[Origin]:
        """One for each plugin, those with the most suffixes first."""
        by_module: dict[object, list[Origin]] = {}
        for _, origins in sorted(self.by_suffix.items()):
            for origin in origins:
                by_module.setdefault(origin.module, []).append(origin)
        return [own[0] for own in sorted(by_module.values(), key=len, reverse=True)]

    @contextmanager
    def open(self, path: Path) -> Iterator[OpenSound]:
        """The decoders of the file's suffix are tried first, then all others."""
        try:
            status = path.stat()
            if not stat.S_ISREG(status.st_mode):  # Opening a pipe would wait for its writer.
                raise UnreadableRecording("it is a folder, a pipe or a device", Cause.CANNOT_OPEN)
            if not status.st_size:
                raise UnreadableRecording("the file is empty", Cause.NO_SAMPLES)
            with path.open("rb") as file, ExitStack() as resources:
                yield self._open(file, path.suffix[1:].lower(), resources)
        except OSError as error:
            raise UnreadableRecording(error.strerror or str(error), Cause.CANNOT_OPEN) from error

    def _open(self, file: BinaryIO, suffix: str, resources: ExitStack) -> OpenSound:
        named = {origin.module for origin in self.by_suffix.get(suffix, ())}
        failure = None
        for origin in sorted(self.origins, key=lambda o: (o.module not in named, not o.code)):
            try:
                if sound := open_with(origin, file, resources):
                    return sound
            except UnreadableRecording as error:
                if error.refusal.cause is not Cause.DECODER_FAILED:
                    raise
                # A broken plugin keeps no other from the file, and is blamed only for its own.
                if origin.module in named:
                    failure = failure or error
        raise failure or UnreadableRecording(
            "its content is in no known sound or video format", Cause.NOT_AUDIO
        )


@cache
def installed_suffixes() -> frozenset[str]:
    """For telling a recording's name from other text, cell by cell."""
    return Decoders.of().suffixes


def check_limits(rate: int, channels: int) -> None:
    """Refuse a rate or a channel count that no recorder makes, before it sizes any array."""
    if not 1 <= channels <= MAX_CHANNELS:
        raise UnreadableRecording(
            f"{channels:,} channels, where 1 to {MAX_CHANNELS} can be read", Cause.OUT_OF_LIMITS
        )
    if not MIN_INPUT_RATE <= rate <= MAX_INPUT_RATE:
        raise UnreadableRecording(
            f"a sample rate of {rate:,} Hz, where {MIN_INPUT_RATE:,} to {MAX_INPUT_RATE:,} Hz "
            "can be read",
            Cause.OUT_OF_LIMITS,
        )


def open_with(origin: Origin, file: BinaryIO, resources: ExitStack) -> OpenSound | None:
    """By the first of one plugin's decoders that accepts the file."""
    with _blamed(origin):
        for decoder in load_plugin(origin).decoders:
            file.seek(0)
            if (sound := decoder().open(file, resources)) is not None:
                return _checked(sound, origin)
    return None


def _checked(sound: Sound, origin: Origin) -> OpenSound:
    """``sound`` with a plain header, and with blocks that are checked as they come."""
    if not isinstance(sound, Sound):
        raise PluginError(f"open returned {type(sound).__name__}, not a Sound or None.")
    stated = sound.header
    header = Header(
        int(stated.rate), int(stated.channels), float(stated.seconds), bool(stated.closed)
    )
    if header != stated or not 0 <= header.seconds < np.inf:
        raise PluginError(f"open returned {stated}. Give a whole rate and a finite length.")
    check_limits(header.rate, header.channels)

    def blocks(first: int, length: int) -> Iterator[Array]:
        with _blamed(origin):
            for block in sound.blocks(first, length):
                if block.shape[1:] != (header.channels,) or not len(block):
                    raise PluginError(f"a block has shape {block.shape}, not (frames, channels).")
                if block.dtype.kind not in "fiu":
                    raise PluginError(f"a block holds {block.dtype}, not floats or integers.")
                yield block

    return OpenSound(header, blocks, origin)


@contextmanager
def _blamed(origin: Origin) -> Iterator[None]:
    """A decoder's failure refuses one file, and stops nothing else."""
    try:
        yield
    except (UnreadableRecording, OSError, MemoryError):
        raise
    except (Exception, SystemExit) as error:
        cause = error if isinstance(error, PluginError) else f"{type(error).__name__}: {error}"
        raise UnreadableRecording(
            f"{origin.distribution}: {cause}", Cause.DECODER_FAILED
        ) from error
