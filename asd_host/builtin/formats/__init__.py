"""The sound and video formats that the host reads by itself, and sound on a pipe.

The content picks the decoder. Each library is imported when a file first needs it.
"""

from contextlib import ExitStack
from typing import BinaryIO

from asd_host import Decoder, Sound, hookimpl
from asd_host.builtin.formats.endings import HEAD_BYTES
from asd_host.builtin.formats.uncompressed import open_uncompressed

CONTRACT = 1


class Uncompressed(Decoder):
    """Plain samples in WAV, Broadcast WAV, RF64, Wave64, AIFF, CAF and AU."""

    suffixes = ("wav", "wave", "bwf", "rf64", "w64", "aif", "aiff", "aifc", "caf", "au")

    def open(self, file: BinaryIO, resources: ExitStack) -> Sound | None:
        return open_uncompressed(file)


class Flac(Decoder):
    """FLAC, through libsndfile."""

    suffixes = ("flac",)

    def open(self, file: BinaryIO, resources: ExitStack) -> Sound | None:
        # Not MP3 or Ogg: libsndfile's MP3 decoder prints, and it reads one link of a chain.
        if file.read(4) != b"fLaC":
            return None
        from asd_host.builtin.formats.flac import open_flac

        return open_flac(file, resources)


class Compressed(Decoder):
    """Compressed sound and the sound track of video, through FFmpeg."""

    suffixes = (
        *("mp3", "mp2", "ogg", "oga", "opus", "m4a", "aac", "wma", "weba", "mka", "amr", "awb"),
        *("3ga", "3gp", "3gpp", "3g2", "mp4", "m4v", "mov", "webm", "mkv", "avi", "mts", "m2ts"),
    )

    def open(self, file: BinaryIO, resources: ExitStack) -> Sound | None:
        from asd_host.builtin.formats.containers import open_container

        return open_container(file, file.read(HEAD_BYTES), resources)


@hookimpl
def asd_decoders() -> list[type[Decoder]]:
    return [Uncompressed, Flac, Compressed]
