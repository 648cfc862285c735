"""Recordings and live streams in, mono float32 samples at one rate out. See docs/audio.md."""

from asd_host.audio.decoder import Header
from asd_host.audio.encoding import flac_bytes, wav_bytes
from asd_host.audio.files import SUFFIXES, read_blocks, read_header, read_span
from asd_host.audio.live import read_pcm
from asd_host.audio.mono import PASSBAND
from asd_host.audio.pcm import PCM_FORMATS

__all__ = [
    "PASSBAND",
    "PCM_FORMATS",
    "SUFFIXES",
    "Header",
    "flac_bytes",
    "read_blocks",
    "read_header",
    "read_pcm",
    "read_span",
    "wav_bytes",
]
