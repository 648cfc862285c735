"""Every file decodes to the right samples, or is refused with its true cause."""

import io
import os
import struct
import subprocess
import sys
import tracemalloc

import av
import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st

from asd_host import audio
from asd_host.audio import Header, read_blocks, read_header, read_span
from asd_host.audio.decoding import installed_suffixes
from asd_host.errors import UnreadableRecording, UsageError

# name: FFmpeg's container and encoder, and the container's options
ENCODED = {
    "m4a": ("ipod", "aac", {}),
    "faststart.mp4": ("mp4", "aac", {"movflags": "faststart"}),
    "alac.m4a": ("ipod", "alac", {}),
    "mp3": ("mp3", "libmp3lame", {}),
    "bare.mp3": ("mp3", "libmp3lame", {"write_xing": "0", "id3v2_version": "0"}),
    "aac": ("adts", "aac", {}),
    "opus": ("ogg", "libopus", {}),
    "webm": ("webm", "libopus", {}),
    "live.webm": ("webm", "libopus", {"live": "1"}),
    "wma": ("asf", "wmav2", {}),
    "avi": ("avi", "pcm_s16le", {}),
    "mts": ("mpegts", "ac3", {}),
}
# name: libsndfile's format and subtype
WRITTEN = {
    "wav": ("WAV", "PCM_16"),
    "ulaw.wav": ("WAV", "ULAW"),
    "rf64": ("RF64", "PCM_24"),
    "flac": ("FLAC", "PCM_16"),
    "aiff": ("AIFF", "PCM_24"),
    "caf": ("CAF", "PCM_16"),
    "w64": ("W64", "PCM_16"),
    "au": ("AU", "PCM_16"),
    "ogg": ("OGG", "VORBIS"),
}
NO_STATED_LENGTH = {"bare.mp3", "aac", "live.webm", "mts"}


def noise(frames, channels=1):
    return np.random.default_rng(0).uniform(-0.5, 0.5, (frames, channels))


def sweep(seconds, rate):
    """Two channels that differ, and never repeat: a shift in time shows."""
    time = np.arange(round(seconds * rate))[:, None] / rate
    return 0.3 * np.sin(2 * np.pi * (np.array([200, 1500]) + 20 * time) * time)


def written(frames, rate=16000, format="WAV", subtype="PCM_16", **options):
    buffer = io.BytesIO()
    soundfile.write(buffer, frames, rate, format=format, subtype=subtype, **options)
    return buffer.getvalue()


def encode(path, frames, rate, container, codec, options):
    layout = "mono" if frames.shape[1] == 1 else "stereo"
    with av.open(path, "w", format=container, options=options) as output:
        stream = output.add_stream(codec, rate=rate, layout=layout)
        stream.cctx.bit_rate = 128_000
        if codec == "aac":
            stream.cctx.options = {"aac_coder": "fast", "aac_pns": "0"}
        frame = av.AudioFrame.from_ndarray(frames.T.astype("f4", order="C"), "fltp", layout)
        frame.sample_rate, frame.pts = rate, 0
        output.mux(stream.encode(frame) + stream.encode(None))
    return path.read_bytes()


def read(path, rate=16000, channel=1):
    return np.concatenate(list(read_blocks(path, rate=rate, channel=channel)))


def cause(path, **options):
    with pytest.raises(UnreadableRecording) as refusal:
        read(path, **options)
    return str(refusal.value).partition(":")[0]


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    """Eight seconds of the sweep at 48 kHz, in every format."""
    folder, frames = tmp_path_factory.mktemp("formats"), sweep(8, 48000)
    for name, how in ENCODED.items():
        encode(folder / name, frames, 48000, *how)
    for name, how in WRITTEN.items():
        (folder / name).write_bytes(written(frames, 48000, *how))
    return folder


@pytest.fixture
def save(tmp_path):
    def save(data, name="recording.wav"):
        (tmp_path / name).write_bytes(data)
        return tmp_path / name

    return save


@pytest.fixture(autouse=True)
def _no_library_prints(capfd):
    yield
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("format", "subtype"),
    [("WAV", kind) for kind in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ALAW")]
    + [("WAVEX", "PCM_24"), ("WAVEX", "FLOAT"), ("RF64", "PCM_16"), ("W64", "PCM_24")]
    + [("FLAC", "PCM_S8"), ("FLAC", "PCM_16"), ("FLAC", "PCM_24"), ("AIFF", "PCM_S8")]
    + [("AIFF", "PCM_16"), ("CAF", "FLOAT"), ("AU", "PCM_32")],
)
@pytest.mark.parametrize("channels", [1, 3])
def test_lossless_samples_equal_libsndfiles(save, format, subtype, channels):
    path = save(written(noise(4001, channels), 16000, format, subtype))
    (block,) = read_blocks(path, rate=16000, channel=channels)
    assert block.dtype == np.float32 and block.flags.c_contiguous and block.flags.writeable
    assert np.array_equal(block, soundfile.read(path, dtype="float32", always_2d=True)[0][:, -1])
    assert read_header(path) == Header(16000, channels, len(block) / 16000)


def test_big_endian_wav(save):
    path = save(written(noise(4000), endian="BIG"))
    assert np.array_equal(read(path), soundfile.read(path, dtype="float32")[0])


@pytest.mark.parametrize("name", [*ENCODED, *WRITTEN])
def test_every_format_gives_the_chosen_channel(recordings, name):
    header = read_header(recordings / name)
    assert (header.rate, header.channels) == (48000, 2)
    assert header.seconds == pytest.approx(8, abs=0.3)
    for channel, hertz in ((1, 200), (2, 1500)):
        samples = read(recordings / name, channel=channel)
        assert len(samples) == pytest.approx(8 * 16000, abs=1600)
        second = samples[64000:80000]
        assert np.abs(np.fft.rfft(second)).argmax() == pytest.approx(hertz + 180, abs=22)
        assert second.std() == pytest.approx(0.3 / 2**0.5, rel=0.1)


@pytest.mark.parametrize("name", [*ENCODED, *WRITTEN])
def test_a_span_is_a_slice_of_the_whole(recordings, name):
    whole = read(recordings / name)
    for start, end in ((0, 0.5), (1.2345, 2), (6.0101, 7), (7.5, 99), (50, 51), (3, 3)):
        span = read_span(recordings / name, rate=16000, channel=1, start=start, end=end)
        expected = whole[round(start * 16000) : round(end * 16000)]
        if name.endswith("webm") and start > 4:  # Its timestamps are whole milliseconds.
            near = (whole[round(start * 16000) + shift :][: len(span)] for shift in range(-16, 17))
            whole_lengths = (part for part in near if len(part) == len(span))
            assert len(span) == pytest.approx(len(expected), abs=16)
            expected = min(whole_lengths, key=lambda part: np.abs(part - span).sum())
        assert span.shape == expected.shape
        np.testing.assert_allclose(span, expected, atol=1e-3)


@given(
    st.sampled_from([8000, 11025, 16000, 44100, 44101, 192000]),
    st.sampled_from([8000, 16000, 22050, 48000]),
    st.floats(-0.5, 3),
    st.floats(0, 1),
)
def test_a_span_is_a_slice_at_any_two_rates(tmp_path_factory, source_rate, rate, start, length):
    path = tmp_path_factory.getbasetemp() / f"span-{source_rate}.wav"
    if not path.exists():
        path.write_bytes(written(noise(round(2.5 * source_rate)), source_rate))
    first, last = (max(0, round(seconds * rate)) for seconds in (start, start + length))
    span = read_span(path, rate=rate, channel=1, start=start, end=start + length)
    np.testing.assert_allclose(span, read(path, rate)[first:last], atol=1e-4)


@pytest.mark.parametrize("format", ["WAV", "FLAC", "AIFF"])
def test_a_long_recording_comes_in_blocks_equal_to_resampling_at_once(save, format):
    path = save(written(noise(70 * 11025, 2), 11025, format))
    blocks = list(read_blocks(path, rate=16000))
    assert len(blocks) > 1
    whole = soxr.resample(soundfile.read(path, dtype="float32")[0][:, 0], 11025, 16000)
    np.testing.assert_allclose(np.concatenate(blocks), whole, atol=1e-6)


def test_a_short_recording_is_one_block_whatever_its_size(save):
    assert len(list(read_blocks(save(written(noise(30 * 8000, 8), 8000)), rate=16000))) == 1


def test_memory_does_not_grow_with_the_recording(save):
    header = written(np.zeros((0, 32)), 48000)
    path = save(header)
    os.truncate(path, len(header) + 120 * 48000 * 64)  # 369 MB, sparse
    tracemalloc.start()
    count = sum(len(block) for block in read_blocks(path, rate=16000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 120 * 16000
    assert peak < 30e6


@pytest.mark.parametrize(("source_rate", "rate"), [(48000, 16000), (44100, 16000), (8000, 16000)])
def test_resampling_is_flat_in_the_passband(save, source_rate, rate):
    hertz = audio.PASSBAND * min(source_rate, rate) / 2
    tone = np.sin(2 * np.pi * hertz * np.arange(source_rate) / source_rate)
    samples = read(save(written(tone, source_rate, subtype="FLOAT")), rate)
    assert 20 * np.log10(samples[4000:12000].std() * 2**0.5) == pytest.approx(0, abs=0.02)


def test_sound_above_the_new_band_does_not_fold_into_it(save):
    tone = np.sin(2 * np.pi * 8100 * np.arange(48000) / 48000)
    assert read(save(written(tone, 48000, subtype="FLOAT")))[4000:12000].std() < 1e-5


def test_channels_that_cancel_are_not_mixed(save):
    frames = noise(1000) * [1, -1]
    np.testing.assert_allclose(read(save(written(frames))), frames[:, 0], atol=1e-4)


def test_mono_serves_any_channel_and_stereo_only_its_own(save):
    mono = save(written(noise(1000)))
    assert np.array_equal(read(mono, channel=5), read(mono))
    assert cause(save(written(noise(1000, 2))), channel=3) == "no such channel"
    with pytest.raises(UsageError, match="count from 1"):
        read(mono, channel=0)


@pytest.mark.parametrize("rest", [0.0, -1 / 32768])
@pytest.mark.parametrize("seconds", [1, 70])
def test_a_silent_channel_names_the_live_one(save, rest, seconds):
    frames = np.full((seconds * 1000, 3), rest)
    frames[500:600, 2:] = noise(100)
    with pytest.raises(UnreadableRecording, match=r"^silent channel.*channel 3 has.*--channel"):
        read(save(written(frames, 1000)), rate=1000)


def test_silence_everywhere_or_for_a_while_is_read(save):
    frames = np.zeros((70_000, 2))
    assert not read(save(written(frames, 1000)), rate=1000).any()
    frames[:, 1:], frames[-1, 0] = noise(70_000), 0.5
    assert read(save(written(frames, 1000)), rate=1000)[-1] == 0.5


@pytest.mark.parametrize("format", ["WAV", "CAF"])
@pytest.mark.parametrize(
    ("value", "expected"),
    [(np.nan, "not finite"), (-np.inf, "not finite"), (-1e20, "out of limits")],
)
def test_impossible_samples(save, format, value, expected):
    frames = noise(1000, 2)
    frames[700, 0] = value
    path = save(written(frames, 44100, format, "FLOAT"))
    assert cause(path) == expected
    assert np.isfinite(read(path, channel=2)).all()


def test_floats_above_full_scale_keep_their_level(save):
    assert read(save(written(np.array([0.0, 32767]), subtype="DOUBLE"))).tolist() == [0, 32767]
    assert cause(save(written(np.array([0, 1e300]), subtype="DOUBLE"))) == "out of limits"


@pytest.mark.parametrize("name", [n for n in (*ENCODED, *WRITTEN) if n not in NO_STATED_LENGTH])
@pytest.mark.parametrize("kept", [0.3, 0.9])
def test_a_truncated_file_is_cut_off(recordings, save, name, kept):
    data = (recordings / name).read_bytes()
    assert cause(save(data[: int(len(data) * kept)])) == "cut off"


@pytest.mark.parametrize("name", sorted(NO_STATED_LENGTH))
def test_a_stream_that_states_no_length_is_read_as_far_as_it_goes(recordings, save, name):
    data = (recordings / name).read_bytes()
    samples = read(save(data[: len(data) // 2 + 7]))
    assert len(samples) == pytest.approx(4 * 16000, abs=8000)
    np.testing.assert_allclose(samples[:-1600], read(recordings / name)[: len(samples) - 1600])


@pytest.mark.parametrize("name", ["flac", "m4a", "mp3", "opus", "ogg", "webm", "aac"])
def test_a_hole_is_damage(recordings, save, name):
    data = bytearray((recordings / name).read_bytes())
    middle, length = len(data) // 2, len(data) // 10
    data[middle : middle + length] = bytes(length)
    assert cause(save(data)) == "damaged"


def test_a_chained_ogg_is_read_to_its_end(save):
    links = [written(sweep(seconds, 16000), 16000, "OGG", "VORBIS") for seconds in (2, 3)]
    assert len(read(save(b"".join(links)))) == pytest.approx(5 * 16000, abs=1600)


def test_an_mp4_whose_recorder_died(recordings, save):
    data = bytearray((recordings / "m4a").read_bytes())
    box = data.index(b"mdat") - 4
    data[box : box + 4] = bytes(4)
    assert cause(save(data[: data.rindex(b"moov") - 4])) == "unfinished header"


@pytest.mark.parametrize("stated", [0, 0xFFFFFFFF, 0x80000000, 0x7FFFFFFF, 0x7FFFF000])
def test_an_unfinished_wav_gives_the_samples_that_are_there(save, stated):
    data = written(noise(5000, 2))
    expected = read(save(data))
    path = save(b"RIFF$\0\0\0" + data[8:40] + struct.pack("<I", stated) + data[44:] + b"\1")
    assert np.array_equal(read(path), expected)
    assert read_header(path).seconds == 5000 / 16000


def test_an_unfinished_rf64_gives_the_samples_that_are_there(save):
    data = written(noise(5000), format="RF64")
    expected = read(save(data))
    assert np.array_equal(read(save(data[:20] + bytes(24) + data[44:])), expected)


def test_a_wav_past_4_gib_is_read_beyond_its_wrapped_size(save):
    path = save(written(noise(16000)))
    os.truncate(path, path.stat().st_size + 2**32)
    assert read_header(path).seconds == 1 + 2**31 / 16000


def test_sound_behind_the_stated_end_is_not_dropped_in_silence(save):
    data = written(noise(48000))
    assert cause(save(data[:40] + struct.pack("<I", 16000) + data[44:])) == "unfinished header"
    assert cause(save(data + data)) == "unfinished header"
    data = written(noise(48000), subtype="IMA_ADPCM")
    size = data.index(b"data") + 4
    assert cause(save(data[:size] + bytes(4) + data[size + 4 :])) == "unfinished header"


def test_a_flac_that_states_no_length(save):
    data = bytearray(written(noise(20000), format="FLAC"))
    expected = read(save(data))
    data[22:26] = bytes(4)
    assert np.array_equal(read(save(data)), expected)
    assert read_header(save(data)).seconds == pytest.approx(1.25, abs=0.01)


@pytest.mark.parametrize(
    "trailer",
    [b"iXML" + struct.pack("<I", 90000) + b"<" * 90000, bytes(90000), b"TAG" + b"x" * 125],
    ids=["chunk", "padding", "tag"],
)
def test_metadata_is_not_sound(save, trailer):
    data = written(noise(1001), subtype="PCM_U8")  # An odd size, so it is padded.
    expected = read(save(data))
    assert np.array_equal(
        read(save(data[:12] + b"bext\3\0\0\0abc\0" + data[12:] + trailer)), expected
    )


def test_an_mp3_with_large_cover_art_and_a_closing_tag(recordings, save):
    data = (recordings / "bare.mp3").read_bytes()
    tagged = b"ID3\3\0\0\1\0\0\0" + bytes(1 << 21) + data + b"TAG" + b"x" * 125
    assert np.array_equal(read(save(tagged)), read(recordings / "bare.mp3"))


@pytest.mark.parametrize("name", ["m4a", "webm", "avi"])
def test_a_tag_that_is_not_utf_8(recordings, save, name):
    data = (recordings / name).read_bytes()
    assert b"Lavf" in data
    assert np.array_equal(read(save(data.replace(b"Lavf", b"L\xe4\xfff"))), read(recordings / name))


@pytest.mark.parametrize(("rate", "channels"), [(32000, 2), (48000, 1)])
@pytest.mark.parametrize("name", ["aac", "bare.mp3"])
def test_a_change_of_format_in_mid_stream(recordings, save, tmp_path, name, rate, channels):
    second = encode(tmp_path / "second", sweep(1, rate)[:, :channels], rate, *ENCODED[name])
    assert cause(save((recordings / name).read_bytes() + second)) == "format changes"


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"", "no samples"),
        (written(np.zeros(0)), "no samples"),
        (written(np.zeros(0)) + b"LIST\4\0\0\0INFO", "no samples"),
        (written(np.zeros(1), 48000), "no samples"),
        (written(np.zeros(9))[:30], "cut off"),
        (b"RIFF\0\0\0\0WAVE" + bytes(100), "damaged"),
        (b"fLaC" + b"x" * 100, "damaged"),
        (b"Pump 3 sounded rough on Monday.\n", "not audio"),
        (b"<!doctype html><title>404</title>", "not audio"),
        (bytes(100_000), "not audio"),
        (np.random.default_rng(0).bytes(100_000), "not audio"),
        (b"RIFF\0\0\0\0WAVE" + b"JUNK\0\0\0\0" * 20_000, "out of limits"),
        (written(np.zeros((9, 257))), "out of limits"),
        (written(np.zeros(9), 1), "out of limits"),
        (written(np.zeros(9), 2_000_000), "out of limits"),
        (written(np.zeros(9), 1, "FLAC"), "out of limits"),
        (written(np.zeros(9), 2_000_000, "AU"), "out of limits"),
    ],
    ids=lambda value: value if isinstance(value, str) else len(value),
)
def test_files_without_usable_sound(save, data, expected):
    assert cause(save(data)) == expected


def test_paths_that_are_not_files(tmp_path):
    os.mkfifo(tmp_path / "pipe.wav")
    (tmp_path / "loop.wav").symlink_to("loop.wav")
    for name in ("missing.wav", ".", "pipe.wav", "loop.wav"):
        assert cause(tmp_path / name) == "cannot be opened"


@pytest.mark.skipif(os.geteuid() == 0, reason="root may read any file")
def test_a_file_without_permission(save):
    path = save(written(noise(100)))
    path.chmod(0)
    with pytest.raises(UnreadableRecording, match="cannot be opened: Permission denied"):
        read(path)


@pytest.mark.parametrize("format", ["wav", "flac", "m4a"])
def test_the_name_plays_no_part(recordings, tmp_path, monkeypatch, format):
    monkeypatch.chdir(tmp_path)
    for name in ("泵, é 1.MP3", os.fsdecode(b"caf\xe9.raw"), "concat:a|b.m4a", "-", "%d.png"):
        (path := type(tmp_path)(name)).symlink_to(recordings / format)
        assert read_header(path) == read_header(recordings / format)


@pytest.mark.parametrize(
    "text",
    [
        "ffconcat version 1.0\nfile other.aac\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:8\n#EXTINF:8,\nother.aac\n#EXT-X-ENDLIST\n",
    ],
)
def test_a_playlist_in_disguise_is_not_followed(recordings, save, monkeypatch, text):
    monkeypatch.chdir(save((recordings / "aac").read_bytes(), "other.aac").parent)
    assert cause(save(text.encode(), "memo.m4a")) == "not audio"


@given(st.sampled_from([*ENCODED, *WRITTEN]), st.data())
def test_a_mangled_file_is_read_or_refused(recordings, name, data):
    content = bytearray((recordings / name).read_bytes())
    for place in data.draw(st.lists(st.integers(-300, 300), min_size=1, max_size=6)):
        content[place] = data.draw(st.integers(0, 255))
    (path := recordings / "mangled").write_bytes(content)
    try:
        assert np.isfinite(read(path)).all()
    except UnreadableRecording as refusal:
        assert ": " in str(refusal)


def test_no_file_is_left_open(recordings, save):
    broken = [save(b"fLaC" + b"x" * 99, "a"), save((recordings / "flac").read_bytes()[:9000], "b")]
    before = len(os.listdir("/dev/fd"))  # noqa: PTH208
    for name in ("wav", "flac", "m4a", "live.webm"):
        next(read_blocks(recordings / name, rate=16000))
    assert [cause(path) for path in broken] == ["damaged", "cut off"]
    assert len(os.listdir("/dev/fd")) == before  # noqa: PTH208


def test_encoding_rounds_to_16_bits_and_clips():
    data = audio.wav_bytes(np.array([0, 0.5, -1, 1, 3, -3, 0.6 / 32768], np.float32), 22050)
    samples, rate = soundfile.read(io.BytesIO(data), dtype="int16")
    assert (samples.tolist(), rate) == ([0, 16384, -32768, 32767, 32767, -32768, 1], 22050)


def test_reading_a_wav_imports_no_decoder(recordings):
    code = (
        "import sys, pathlib, asd_host.audio as a;"
        "list(a.read_blocks(pathlib.Path(sys.argv[1]), rate=48000));"
        "print(sorted({'av', 'soundfile', 'soxr'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, recordings / "wav"]) == b"[]\n"


def test_files_from_real_devices(shared_data):
    refused = {
        "android_video.mp4": "no audio stream",
        "cut_short.wav": "cut off",
        "header_only.wav": "no samples",
    }
    paths = [
        p for p in (shared_data / "formats").iterdir() if p.suffix.lower() in installed_suffixes()
    ]
    assert len(paths) == 20
    for path in paths:
        if path.name in refused:
            assert cause(path) == refused[path.name]
            continue
        header = read_header(path)
        samples = read(path, rate=header.rate)
        assert len(samples) / header.rate == pytest.approx(header.seconds, rel=0.05)
        if path.suffix.lower() in (".wav", ".flac", ".mp3", ".opus"):
            expected = soundfile.read(path, dtype="float32", always_2d=True)[0][:, 0]
            np.testing.assert_allclose(samples, expected, atol=2e-3)
