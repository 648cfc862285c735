"""Files in, mono float32 samples at one rate out. See docs/audio.md."""

from asd_host.audio.encoding import wav_bytes
from asd_host.audio.mono import PASSBAND
from asd_host.audio.reading import read_blocks, read_header, read_span
from asd_host.contract import Header

__all__ = ["PASSBAND", "Header", "read_blocks", "read_header", "read_span", "wav_bytes"]
