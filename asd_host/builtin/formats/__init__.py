"""The sound and video formats that the host reads by itself, and sound on a pipe.

The content picks the decoder. Each library is imported when a file first needs it.
"""

from contextlib import ExitStack
from typing import BinaryIO

from asd_host import Decoder, Sound, hookimpl
from asd_host.builtin.formats import wav
from asd_host.builtin.formats.endings import HEAD_BYTES, check_ending

CONTRACT = 1


class Wav(Decoder):
    """Uncompressed WAV, Broadcast WAV and RF64."""

    suffixes = ("wav", "wave", "bwf", "rf64")

    def open(self, file: BinaryIO, resources: ExitStack) -> Sound | None:
        return wav.open_wav(file) if wav.MAGIC.match(file.read(wav.MAGIC_BYTES)) else None


class Lossless(Decoder):
    """FLAC, AIFF, CAF, Wave64 and AU, through libsndfile."""

    suffixes = ("flac", "aif", "aiff", "aifc", "caf", "w64", "au")

    def open(self, file: BinaryIO, resources: ExitStack) -> Sound | None:
        # Not MP3 or Ogg: libsndfile's MP3 decoder prints, and it reads one link of a chain.
        head = file.read(HEAD_BYTES)
        if not head.startswith((b"fLaC", b"FORM", b"caff", b"riff", b".snd", b"RIFX")):
            return None
        from asd_host.builtin.formats.lossless import open_lossless

        check_ending(file, head)
        return open_lossless(file, resources)


class Compressed(Decoder):
    """Compressed sound and the sound track of video, through FFmpeg."""

    suffixes = (
        *("mp3", "mp2", "ogg", "oga", "opus", "m4a", "aac", "wma", "weba", "mka", "amr", "awb"),
        *("3ga", "3gp", "3gpp", "3g2", "mp4", "m4v", "mov", "webm", "mkv", "avi", "mts", "m2ts"),
    )

    def open(self, file: BinaryIO, resources: ExitStack) -> Sound | None:
        from asd_host.builtin.formats.containers import open_container

        head = file.read(HEAD_BYTES)
        check_ending(file, head)
        return open_container(file, head, resources)


@hookimpl
def asd_decoders() -> list[type[Decoder]]:
    return [Wav, Lossless, Compressed]
