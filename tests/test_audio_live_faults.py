"""A stream survives bad samples, restarts and a failing input, and no codec is read as samples."""

import errno
import io
import os
import shutil
import subprocess
import threading

import av
import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import example, given
from hypothesis import strategies as st
from simulated_pipes import Trickle, read_at

from asd_host.errors import UnreadableRecording
from asd_host.simulation import simulate

RATE = 16000
SUBTYPES = {"u8": "PCM_U8", "s16le": "PCM_16", "s24le": "PCM_24", "s32le": "PCM_32"}
SUBTYPES["f32le"] = "FLOAT"
PUMP = simulate("pump", seconds=6, seed=1)
sizes = st.lists(st.integers(1, 3000), min_size=1, max_size=4).filter(lambda s: sum(s) > 20)


def blocks(stream, **options):
    defaults = {"source_rate": RATE, "channels": 1, "format": "s16le", "rate": RATE}
    return read_at(stream, **defaults | options)


def read(data, sizes=(1 << 16,), **options):
    return np.concatenate(list(blocks(Trickle(data, sizes), **options)))


def written(frames, container="RAW", subtype="PCM_16", endian=None, rate=RATE):
    buffer = io.BytesIO()
    soundfile.write(buffer, frames, rate, subtype, endian, container)
    return buffer.getvalue()


def raw(frames, format="s16le"):
    return written(frames, "RAW", SUBTYPES[format])


def tones(count, rate=RATE):
    time = np.arange(count) / rate
    noise = np.random.default_rng(0).normal(0, 1e-3, count)
    return 0.2 * np.sin(2 * np.pi * 997 * time) + 0.1 * np.sin(2 * np.pi * 3001 * time) + noise


@given(
    st.sampled_from([np.nan, np.inf, -np.inf, 1e30, -5e4, 100]),
    st.integers(600, 3800),
    st.integers(1, 20),
    sizes,
)
def test_a_short_run_of_bad_floats_is_mended_without_a_click(value, start, length, sizes):
    sound = tones(4000).astype("<f4")
    broken = sound.copy()
    broken[start : start + length] = value
    errors = read(broken.tobytes(), sizes, format="f32le") - sound
    assert np.abs(errors).max() < 0.01  # A straight line is out by up to 0.5.
    assert not errors[:start].any() and not errors[start + length :].any()


@given(st.sampled_from([np.nan, 1e30]), st.integers(0, 1000), st.integers(129, 3000), sizes)
def test_a_long_run_of_bad_floats_is_silence(value, start, length, sizes):
    sound = tones(4000).astype("<f4")
    broken = sound.copy()
    broken[start : start + length], sound[start : start + length] = value, 0
    assert np.array_equal(read(broken.tobytes(), sizes, format="f32le"), sound)


@pytest.mark.parametrize("place", [0, -1, slice(None, None, 3)])
def test_bad_floats_without_good_surroundings(place):
    sound = tones(2000).astype("<f4")
    sound[place] = np.nan
    samples = read(sound.tobytes(), format="f32le")
    assert len(samples) == 2000 and np.abs(samples).max() < 0.31


@given(sizes)
def test_floats_in_other_units_are_kept(sizes):
    sound = np.concatenate([np.zeros(999), 32768 * PUMP[:3000], np.zeros(999)]).astype("<f4")
    assert np.array_equal(read(sound.tobytes(), sizes, format="f32le"), sound)


HEADERS = [
    *(("WAV", subtype, None) for subtype in (*SUBTYPES.values(), "DOUBLE")),
    *[("WAVEX", "PCM_24", None), ("RF64", "PCM_16", None), ("WAV", "PCM_16", "BIG")],
    *[("AU", "PCM_16", None), ("AU", "FLOAT", None), ("AIFF", "PCM_24", None)],
    *[("AIFF", "PCM_16", "LITTLE"), ("CAF", "PCM_16", None), ("W64", "PCM_32", None)],
]
STEPS = np.random.default_rng(0).integers(-20, 20, (304, 3)) / 128
"""Exact in every format."""


@given(st.sampled_from(HEADERS), st.sampled_from(HEADERS), st.data(), sizes)
def test_a_restart_at_any_byte_with_any_header(one, other, data, sizes):
    frames = [STEPS[:, : data.draw(st.integers(1, 3))] for _ in range(2)]
    first, second = written(frames[0], *one), written(frames[1], *other)
    width = {"PCM_U8": 1, "PCM_16": 2, "PCM_24": 3, "DOUBLE": 8}.get(one[1], 4)
    start = len(first) - frames[0].size * width
    cut = data.draw(st.integers(0, start) | st.integers(start, len(first)))
    kept = max(0, cut - start) // (width * frames[0].shape[1])
    samples = read(second + first[:cut] + second, sizes)
    if one != other and 0 < cut < 4:
        return  # Three bytes of a third kind of header cannot be told from samples.
    assert np.array_equal(samples, np.concatenate([STEPS, STEPS[:kept], STEPS])[:, 0])


def test_a_header_after_a_raw_start_and_another_rate():
    fast = soundfile.read(io.BytesIO(written(tones(4800, 48000), "WAV")), dtype="float32")[0]
    samples = read(raw(STEPS[:, 0]) + b"\1" + written(fast, "WAV", rate=48000), [5, 700])
    expected = np.concatenate([STEPS[:, 0], soxr.resample(fast, 48000, RATE)])
    np.testing.assert_allclose(samples, expected, atol=1e-6)


def test_a_restart_at_any_byte_of_the_metadata_behind_the_sound():
    data, trailer = written(STEPS, "WAV"), b"LIST\x0e\0\0\0INFOISFT\2\0\0\0a\0"
    for cut in range(len(trailer) + 1):
        assert np.array_equal(read(data + trailer[:cut] + data), np.tile(STEPS[:, 0], 2))


@given(
    st.sampled_from([("s16le", 1), ("s24le", 1), ("s24le", 2), ("s32le", 3), ("f32le", 2)]),
    st.sampled_from([0.003, 0.1, 1]),
    st.integers(1000, 3000),
    sizes,
)
@example(("f32le", 1), 1, 2000, [4096])
def test_a_raw_stream_restarted_in_mid_sample_is_realigned(slip, gain, cut, sizes):
    (format, extra), sound = slip, gain * PUMP[:6000].astype(float)
    data = raw(sound, format)
    width, exact = len(data) // len(sound), read(data, format=format)
    samples = read(data[: cut * width + extra] + data[cut * width :], sizes, format=format)
    assert len(exact) - 40 <= len(samples) <= len(exact)
    assert np.array_equal(samples[: cut - 40], exact[: cut - 40])
    assert np.array_equal(samples[cut - 5960 :], exact[cut + 40 :])
    assert np.abs(samples).max() <= np.abs(exact).max()


@pytest.mark.parametrize("extra", [1, 3])
def test_realigning_keeps_the_channels_apart(extra):
    data = raw(PUMP[:6000, None] * [1, 0.02])
    samples = read(data[: 8000 + extra] + data[8000:], channels=2)
    assert np.array_equal(samples[-3000:], read(data, channels=2)[-3000:])


@st.composite
def hard_signals(draw):
    random, count = np.random.default_rng(draw(st.integers(0, 999))), 1500
    hertz = draw(st.sampled_from([50, 1000, 2000, 4000, 8000]) | st.floats(10, 8000))
    tone = np.cos(2 * np.pi * hertz / RATE * np.arange(count))
    kinds = [tone, np.sign(tone), random.uniform(-1, 1, count), random.normal(0, 3, count)]
    kinds += [np.ones(count), random.normal(size=count) * (random.random(count) < 0.01)]
    gain = draw(st.sampled_from([0, 1e-4, 0.01, 0.5, 1]) | st.floats(0, 1))
    return (gain * kinds[draw(st.integers(0, len(kinds) - 1))]).clip(-1, 1)


@given(st.lists(hard_signals(), min_size=1, max_size=3), st.sampled_from([*SUBTYPES]), sizes)
def test_true_sound_is_never_realigned_or_taken_for_a_codec(signals, format, sizes):
    sound = np.concatenate(signals)
    expected = soundfile.read(io.BytesIO(written(sound, "WAV", SUBTYPES[format])), dtype="float32")
    assert np.array_equal(read(raw(sound, format), sizes, format=format), expected[0])


@pytest.mark.parametrize("sync", [b"\xff\xf1\x50\x80", b"\xff\xfb\x90\0", b"\x0b\x77", b"G@\0\x10"])
def test_samples_that_start_like_a_frame(sync):
    data = sync + raw(PUMP[:20000] / 1000)
    assert np.array_equal(read(data, [100]) * 32768, np.frombuffer(data, "<i2"))


class Sink:
    """As a pipe is to an encoder: it cannot go back."""

    def __init__(self):
        self.data = bytearray()

    def write(self, data):
        self.data += data


def piped(container, codec, options=None, sound=PUMP):
    sink, rate = Sink(), 48000 if "ac3" in codec else RATE
    samples = soxr.resample(sound.astype("f4"), RATE, rate)[None]
    with av.open(sink, "w", format=container, options=options or {}) as output:
        stream = output.add_stream(codec, rate=rate, layout="mono")
        stream.cctx.bit_rate = 64_000
        if codec == "aac":
            stream.cctx.options = {"aac_coder": "fast"}
        frame = av.AudioFrame.from_ndarray(samples, "fltp", "mono")
        frame.sample_rate, frame.pts = rate, 0
        output.mux(stream.encode(frame) + stream.encode(None))
    return bytes(sink.data)


FRAMED = {
    "aac": ("adts", "aac"),
    "loas": ("latm", "aac"),
    "mp3": ("mp3", "libmp3lame"),
    "bare.mp3": ("mp3", "libmp3lame", {"id3v2_version": "0"}),
    "mp2": ("mp2", "mp2"),
    "ac3": ("ac3", "ac3"),
    "eac3": ("eac3", "eac3"),
    "ts": ("mpegts", "aac"),
}
HEADED = {
    "flac": ("flac", "flac"),
    "opus": ("ogg", "libopus"),
    "flac.oga": ("ogg", "flac"),
    "webm": ("webm", "libopus"),
    "flac.mka": ("matroska", "flac"),
    "mp4": ("mp4", "aac", {"movflags": "empty_moov", "frag_duration": "500000"}),
    "flv": ("flv", "aac"),
    "nut": ("nut", "mp2"),
    "wma": ("asf", "wmav2"),
    "ulaw.wav": ("wav", "pcm_mulaw"),
    "adpcm.wav": ("wav", "adpcm_ima_wav"),
    "ulaw.au": ("au", "pcm_mulaw"),
    "au": ("au", "pcm_s16be"),
    "aiff": ("aiff", "pcm_s16be"),
    "caf": ("caf", "pcm_s16be"),
    "w64": ("w64", "pcm_s16le"),
    "sox": ("sox", "pcm_s32le"),
}


@pytest.fixture(scope="module")
def streams():
    return {name: piped(*how) for name, how in (FRAMED | HEADED).items()}


def assert_is_the_pump(samples, seconds, slack=0.3):
    assert len(samples) / RATE == pytest.approx(seconds, abs=slack)
    assert np.abs(samples).max() < 2 * np.abs(PUMP).max()
    assert samples.std() == pytest.approx(PUMP.std(), rel=0.15)


@pytest.mark.parametrize("name", FRAMED | HEADED)
@pytest.mark.parametrize("size", [97, 1 << 16])
def test_a_compressed_stream_is_decoded(streams, name, size):
    assert_is_the_pump(read(streams[name], [size]), 6)


@pytest.mark.parametrize("name", FRAMED | HEADED)
def test_a_recorder_restarted_with_another_codec(streams, name):
    wav, data = written(PUMP, "WAV"), streams[name]
    assert_is_the_pump(read(wav[:-1] + data + data[:-99] + wav, [4096]), 24, slack=1.5)


@pytest.mark.parametrize("name", [*FRAMED, "flac"])
@pytest.mark.parametrize("size", [97, 1 << 16])
def test_frames_joined_midway_are_decoded(streams, name, size):
    data = streams[name]
    assert_is_the_pump(read(data[len(data) // 3 + 1 :], [size]), 4, slack=1)


@pytest.mark.parametrize("name", ["opus", "webm", "mp4", "flv", "nut"])
@pytest.mark.parametrize("size", [97, 1 << 16])
def test_a_container_joined_after_its_header_gives_no_sample(streams, name, size):
    with pytest.raises(UnreadableRecording, match=r"^not PCM: .*ffmpeg"):
        next(blocks(Trickle(streams[name][2001:], [size])))


@pytest.mark.parametrize("name", FRAMED)
def test_compressed_silence_is_silence(name):
    assert np.abs(read(piped(*FRAMED[name][:2], sound=np.zeros(RATE)))).max() < 1e-3


@pytest.mark.parametrize("name", FRAMED | HEADED)
def test_decoding_does_not_wait_for_the_end(streams, name):
    stream = Trickle(streams[name], [512])
    next(blocks(stream))
    assert stream.data.tell() < 0.6 * len(streams[name])


@pytest.mark.parametrize("error", [OSError(errno.EBADF, "Bad file"), ValueError("closed file")])
@pytest.mark.parametrize("name", ["au", "aac"])
def test_a_failing_input_is_refused_after_its_sound(streams, error, name):
    class Failing(io.BytesIO):
        def read1(self, count):
            if data := super().read1(count):
                return data
            raise error

    samples = []
    with pytest.raises(UnreadableRecording, match=r"^cut off: the input failed"):
        samples.extend(blocks(Failing(streams[name])))
    assert_is_the_pump(np.concatenate(samples), 6)


@pytest.mark.parametrize("buffering", [0, -1])
def test_a_non_blocking_input_with_nothing_to_read_has_not_ended(buffering):
    reading, writing = os.pipe()
    os.set_blocking(reading, False)
    late = threading.Timer(0.05, lambda: (os.write(writing, raw(STEPS[:, 0])), os.close(writing)))
    late.start()
    with os.fdopen(reading, "rb", buffering) as stream:
        assert np.array_equal(np.concatenate(list(blocks(stream))), STEPS[:, 0])
    with pytest.raises(UnreadableRecording, match=r"^cut off"):
        next(blocks(stream))


@pytest.mark.parametrize("name", HEADED)
def test_a_restart_inside_the_header_of_a_container(streams, name):
    wav = written(PUMP[:RATE], "WAV")
    for cut in (20, 45, 100, 300):
        assert_is_the_pump(read(wav + streams[name][:cut] + wav), 2)


def test_an_mp4_with_its_index_at_the_end_is_refused_also_after_other_sound():
    with av.open(buffer := io.BytesIO(), "w", format="mp4") as output:
        stream = output.add_stream("alac", rate=RATE, layout="mono")
        frame = av.AudioFrame.from_ndarray(PUMP.astype("f4")[None], "fltp", "mono")
        frame.sample_rate, frame.pts = RATE, 0
        output.mux(stream.encode(frame) + stream.encode(None))
    with pytest.raises(UnreadableRecording, match=r"^not PCM"):
        read(written(PUMP, "WAV") + buffer.getvalue())


@pytest.mark.parametrize("name", ["aac", "mp3", "ts", "opus", "webm"])
def test_samples_after_a_codec_without_a_header_are_refused(streams, name):
    samples = []
    with pytest.raises(UnreadableRecording, match=r"^not PCM"):
        samples.extend(blocks(io.BytesIO(streams[name] + raw(np.tile(PUMP, 4)))))
    assert_is_the_pump(np.concatenate(samples), 6)


@pytest.mark.skipif(not shutil.which("sox"), reason="SoX is not installed")
@pytest.mark.parametrize("kind", ["wav", "au", "aiff", "aifc", "caf", "w64", "sox", "flac"])
def test_what_sox_writes_to_a_pipe(kind):
    data = raw(PUMP[:RATE])
    command = f"sox -V1 -t raw -r {RATE} -e signed -b 16 - -t {kind} -".split()
    output = subprocess.run(command, input=data, capture_output=True, check=True).stdout
    assert np.array_equal(read(output * 2, [999]), read(data * 2))


@pytest.mark.parametrize("size", [7, 4096])
def test_a_tag_with_a_picture_after_samples(streams, size):
    tag = b"ID3\4\0\0\0\1\x1c\x20APIC" + np.random.default_rng(0).bytes(19_996)
    assert_is_the_pump(read(raw(PUMP[:999]) + tag + streams["bare.mp3"], [size]), 6)


def test_a_stream_that_ends_in_the_first_bytes_of_a_header():
    data = written(STEPS, "WAV")
    for cut in range(4, 44):
        assert np.array_equal(read(data + data[:cut]), STEPS[:, 0])


@pytest.mark.parametrize("name", ["mp3", "flac", "flac.oga", "mp4"])
@pytest.mark.parametrize("cut", [0, 345, 8500])
def test_a_restart_before_the_first_whole_frame(name, cut):
    data = piped(*(FRAMED | HEADED)[name], sound=PUMP[: 2 * RATE])
    assert 4 <= len(read(data + data[:cut] + data)) / RATE < 5.3
