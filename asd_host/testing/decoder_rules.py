"""The checks of a plugin's decoders, which are tried in turn as the host tries them."""

import re
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from asd_host.audio.decoding import open_with
from asd_host.contract import Array, Header
from asd_host.errors import Cause, PluginError, UnreadableRecording
from asd_host.registry.origins import Group
from asd_host.testing.entry_points import require_entry_point
from asd_host.testing.fresh import in_fresh_process, require_light_import
from asd_host.testing.subject import Subject

_BLOCK = 1 << 16
_FOREIGN = {
    "random bytes": np.random.default_rng(0).bytes(5000),
    "a note": b"Pump 3, after the service.\n",
    "one byte": b"\0",
}


class DecoderRules:
    def __init__(self, subject: Subject, samples: Sequence[Path]) -> None:
        self._subject, self._plugin, self._samples = subject, subject.plugin(), samples

    def by_title(self) -> dict[str, Callable[[], None]]:
        rules: dict[str, Callable[[], None]] = {
            "valid declarations": self._declarations,
            "light import": self._light,
            "other content declined": self._declines,
        }
        with_sample = {
            "sound as its header states": self._as_stated,
            "same sound from any frame": self._seeks,
            "a cut file is refused or shorter": self._cut,
        }
        if self._samples:
            rules |= {title: partial(self._each, rule) for title, rule in with_sample.items()}
        return rules

    def _each(self, rule: Callable[[Path], None]) -> None:
        for sample in self._samples:
            rule(sample)

    def _declarations(self) -> None:
        for cls in self._plugin.decoders:
            if not (cls.__doc__ or "").strip():
                raise PluginError(f"Give {cls.__name__} a docstring: users see its first line.")
            suffixes = () if isinstance(cls.suffixes, str) else cls.suffixes
            if not suffixes or not all(re.fullmatch(r"[a-z0-9_-]+", each) for each in suffixes):
                raise PluginError(
                    f"suffixes is {cls.suffixes!r}. List them in lower case and without the dot, "
                    'as in ("dat",).'
                )
            for suffix in suffixes:
                require_entry_point(Group.DECODERS, suffix, self._plugin.origin)

    def _light(self) -> None:
        require_light_import(in_fresh_process(self._subject, None).imported)

    def _declines(self) -> None:
        for what, content in _FOREIGN.items():
            try:
                declined = self._decode_bytes(content) is None
            except UnreadableRecording as error:
                raise PluginError(f"On {what}: {error}. Return None for other formats.") from None
            if not declined:
                raise PluginError(f"It takes {what} for sound. Return None for other formats.")

    def _as_stated(self, sample: Path) -> None:
        header, frames = self._whole(sample)
        if not np.isfinite(frames).all():
            raise PluginError(f"{sample} gives NaN or infinite samples.")
        seconds = len(frames) / header.rate
        if abs(seconds - header.seconds) > max(0.1, 0.05 * seconds):
            raise PluginError(
                f"{sample} gives {seconds:.2f} s, and its header states {header.seconds:.2f} s."
            )

    def _seeks(self, sample: Path) -> None:
        header, frames = self._whole(sample)
        first = min(len(frames) // 3, header.rate)
        for start, length in (0, 257), (first, _BLOCK), (len(frames), _BLOCK):
            decoded = self._decode(sample, start, length)
            if decoded is None or not np.array_equal(decoded[1], frames[start:]):
                raise PluginError(
                    f"blocks({start}, {length}) on {sample} does not give the frames from "
                    f"{start} to the end."
                )

    def _cut(self, sample: Path) -> None:
        content, frames = sample.read_bytes(), self._whole(sample)[1]
        for size in sorted({min(20, len(content) // 2), len(content) // 2}):
            try:
                decoded = self._decode_bytes(content[:size])
            except UnreadableRecording as error:
                if error.refusal.cause is Cause.DECODER_FAILED:
                    raise PluginError(
                        f"On the first {size:,} bytes of {sample}: {error}. Raise "
                        "UnreadableRecording with the cause."
                    ) from None
                continue
            if decoded and len(decoded[1]) >= len(frames):
                raise PluginError(f"Half of {sample} gives all its frames. Never pad a cut file.")

    def _whole(self, sample: Path) -> tuple[Header, Array]:
        if (decoded := self._decode(sample)) is None:
            raise PluginError(f"open returned None for {sample}.")
        return decoded

    def _decode_bytes(self, content: bytes) -> tuple[Header, Array] | None:
        with TemporaryDirectory(prefix="asd-check-") as folder:
            Path(folder, "file").write_bytes(content)
            return self._decode(Path(folder, "file"))

    def _decode(
        self, path: Path, first: int = 0, length: int = _BLOCK
    ) -> tuple[Header, Array] | None:
        with path.open("rb") as file, ExitStack() as resources:
            if (sound := open_with(self._plugin.origin, file, resources)) is None:
                return None
            blocks = [block.copy() for block in sound.blocks(first, length)]
        return sound.header, np.concatenate(blocks or [np.empty((0, sound.header.channels))])
