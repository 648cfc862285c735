"""A pipe gives the samples of a file, however its bytes arrive."""

import io
import os
import struct

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st
from simulated_pipes import Trickle, read_at

from asd_host.builtin.formats.pcm import PCM_FORMATS
from asd_host.errors import UnreadableRecording, UsageError

SUBTYPES = dict(zip(PCM_FORMATS, ["PCM_16", "PCM_24", "PCM_32", "FLOAT", "PCM_U8"], strict=True))
FRAMES = np.random.default_rng(0).integers(-128, 128, (1001, 3)) / 128
"""Exact in every format."""


def written(frames, format, container="RAW", rate=8000):
    buffer = io.BytesIO()
    soundfile.write(buffer, frames, rate, SUBTYPES.get(format, format), format=container)
    return buffer.getvalue()


def read(stream, **options):
    stream = io.BytesIO(stream) if isinstance(stream, bytes) else stream
    defaults = {"source_rate": 8000, "channels": 3, "format": "s16le", "rate": 8000}
    return np.concatenate(list(read_at(stream, **defaults | options)))


sizes = st.lists(st.integers(1, 700), min_size=1, max_size=5)


@given(st.sampled_from(PCM_FORMATS), sizes, st.integers(1, 3))
def test_partial_reads_and_a_partial_last_frame(format, sizes, channel):
    stream = Trickle(written(FRAMES, format) + b"\1\2", sizes)
    assert np.array_equal(read(stream, format=format, channel=channel), FRAMES[:, channel - 1])


@given(sizes, st.sampled_from([4000, 16000, 22050]))
def test_resampling_equals_resampling_at_once(sizes, rate):
    samples = read(Trickle(written(FRAMES, "s16le"), sizes), rate=rate)
    expected = soxr.resample(FRAMES[:, 0].astype("f4"), 8000, rate)
    np.testing.assert_allclose(samples, expected, atol=1e-6)


@given(st.sampled_from(PCM_FORMATS), sizes, st.sampled_from([0, 1, 100, 2**31, 2**32 - 1]))
def test_a_wav_header_sets_the_layout_but_not_the_length(format, sizes, stated):
    data = bytearray(written(FRAMES, format, "WAV"))
    struct.pack_into("<I", data, data.index(b"data") + 4, stated)
    samples = read(Trickle(data, sizes), source_rate=44100, channels=1, format="u8")
    assert np.array_equal(samples, FRAMES[:, 0])


@given(st.sampled_from(PCM_FORMATS), sizes, st.sampled_from([b"", b"LIST\3\0\0\0abc\0"]))
def test_a_recorder_run_in_a_loop_leaves_no_clicks(format, sizes, trailer):
    data = written(FRAMES, format, "WAV") + trailer
    assert np.array_equal(read(Trickle(data * 3, sizes)), np.tile(FRAMES[:, 0], 3))


@pytest.mark.parametrize("partial", [b"", b"\1\2"])
def test_a_new_header_after_a_size_that_is_not_whole_frames(partial):
    data = written(FRAMES, "s16le", "WAV")
    first = data[:40] + struct.pack("<I", len(data) - 44 + 2) + data[44:] + partial
    assert np.array_equal(read(first + data), np.tile(FRAMES[:, 0], 2))


def test_arecords_24_bits_in_four_bytes():
    header = b"RIFF\0\0\0\0WAVEfmt \x10\0\0\0" + struct.pack("<HHIIHH", 1, 3, 8000, 96000, 12, 24)
    header += b"data\0\0\0\x80"
    assert np.array_equal(read(header + (FRAMES * 2**23).astype("<i4").tobytes()), FRAMES[:, 0])
    with pytest.raises(UnreadableRecording, match=r"^damaged"):
        read(header + (FRAMES * 2**31).astype("<i4").tobytes())


def test_samples_come_while_the_pipe_is_open():
    reading, writing = os.pipe()
    os.set_blocking(reading, False)  # So that waiting for more fails instead of hanging.
    with open(reading, "rb") as stream, open(writing, "wb", buffering=0) as recorder:  # noqa: PTH123
        blocks = read_at(stream, source_rate=8000, channels=3, format="s16le", rate=8000)
        for part in (FRAMES[:10], FRAMES[10:30]):
            recorder.write(written(part, "s16le"))
            assert np.array_equal(next(blocks), part[:, 0])


@pytest.mark.parametrize(
    ("data", "options", "expected"),
    [
        (b"", {}, "no samples"),
        (written(FRAMES[:0], "s16le", "WAV"), {}, "no samples"),
        (written(FRAMES, "s16le", "WAV")[:30], {}, "cut off"),
        (written(FRAMES * [0, 0, 1], "s16le"), {}, "silent channel"),
        (bytes(60), {"channel": 4}, "no such channel"),
        (bytes(60), {"channels": 0}, "out of limits"),
        (bytes(60), {"source_rate": 16}, "out of limits"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(data, options, expected):
    with pytest.raises(UnreadableRecording, match=f"^{expected}: "):
        read(data, **options)


def test_an_unknown_format_lists_the_known_ones():
    with pytest.raises(UsageError, match="s16le, s24le"):
        read(b"", format="S16_LE")
