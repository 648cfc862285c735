"""No file is half read: sound behind a stale header, or appended, is read or refused."""

import re
import struct

import av
import numpy as np
import pytest
import soundfile

from asd_host.audio import read_blocks
from asd_host.errors import UnreadableRecording

RATE, SECONDS = 16000, 2
SOUND = np.random.default_rng(0).normal(0, 0.1, SECONDS * RATE).astype("f4")
PLAIN = {
    "wav": ("WAV", "PCM_16", None),
    "rifx": ("WAV", "PCM_16", "BIG"),
    "rf64": ("RF64", "PCM_16", None),
    "aiff": ("AIFF", "PCM_16", None),
    "aifc": ("AIFF", "FLOAT", None),
    "caf": ("CAF", "PCM_16", None),
    "w64": ("W64", "PCM_16", None),
    "au": ("AU", "PCM_16", None),
    "ulaw.wav": ("WAV", "ULAW", None),
    "ulaw.au": ("AU", "ULAW", None),
}
WRITTEN = PLAIN | {"flac": ("FLAC", "PCM_16", None), "ogg": ("OGG", "VORBIS", None)}
ENCODED = {
    "m4a": ("ipod", "aac", {}),
    "faststart.mp4": ("mp4", "aac", {"movflags": "faststart"}),
    "fragmented.mp4": ("mp4", "aac", {"movflags": "empty_moov", "frag_duration": "500000"}),
    "alac.caf": ("caf", "alac", {}),
    "mp3": ("mp3", "libmp3lame", {}),
    "bare.mp3": ("mp3", "libmp3lame", {"write_xing": "0", "id3v2_version": "0"}),
    "mp2": ("mp2", "mp2", {}),
    "aac": ("adts", "aac", {}),
    "opus": ("ogg", "libopus", {}),
    "flac.oga": ("ogg", "flac", {}),
    "webm": ("webm", "libopus", {}),
    "live.webm": ("webm", "libopus", {"live": "1"}),
    "live.mka": ("matroska", "flac", {"live": "1"}),
    "wma": ("asf", "wmav2", {}),
    "avi": ("avi", "pcm_s16le", {}),
    "ts": ("mpegts", "aac", {}),
    "mp2.ts": ("mpegts", "mp2", {}),
    "moved.ts": ("mpegts", "aac", {"mpegts_start_pid": "999"}),
    "m2ts": ("mpegts", "aac", {"mpegts_m2ts_mode": "1"}),
}
NAMES = [*WRITTEN, *ENCODED, "piped.wav", "piped.au", "amr"]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    path, files = tmp_path_factory.mktemp("whole") / "file", {}
    for name, (format, subtype, endian) in WRITTEN.items():
        soundfile.write(path, SOUND, RATE, subtype, endian, format)
        files[name] = path.read_bytes()
    for name, (container, codec, options) in ENCODED.items():
        with av.open(path, "w", format=container, options=options) as output:
            stream = output.add_stream(codec, rate=RATE, layout="mono")
            stream.cctx.bit_rate = 48_000
            frame = av.AudioFrame.from_ndarray(SOUND[None], "fltp", "mono")
            frame.sample_rate, frame.pts = RATE, 0
            output.mux(stream.encode(frame) + stream.encode(None))
        files[name] = path.read_bytes()
    files["piped.wav"] = files["wav"][:40] + b"\xff" * 4 + files["wav"][44:]
    files["piped.au"] = files["au"][:8] + b"\xff" * 4 + files["au"][12:]
    random = np.random.default_rng(0)  # Any 31 bytes are a frame of 20 ms at 12.2 kbit/s.
    files["amr"] = b"#!AMR\n" + b"".join(b"\x3c" + random.bytes(31) for _ in range(50 * SECONDS))
    return files


@pytest.fixture
def outcome(tmp_path):
    """The seconds that are read, or the refusal."""

    def outcome(data):
        (tmp_path / "file").write_bytes(data)
        try:
            return sum(map(len, read_blocks(tmp_path / "file", rate=RATE))) / RATE
        except UnreadableRecording as refusal:
            return str(refusal)

    return outcome


def is_whole_or_refused(result, seconds):
    if isinstance(result, str):
        advice = "separate files|split |export it again"
        return bool(re.match(f"(unfinished header|format changes|damaged): .*({advice})", result))
    return result == pytest.approx(seconds, abs=0.4)


@pytest.mark.parametrize("first", NAMES)
def test_an_appended_recording_is_read_or_refused(files, outcome, first):
    assert outcome(files[first]) == pytest.approx(SECONDS, abs=0.2)
    results = {second: outcome(files[first] + files[second]) for second in NAMES}
    assert not {k: v for k, v in results.items() if not is_whole_or_refused(v, 2 * SECONDS)}


@pytest.mark.parametrize("name", [*PLAIN, "flac", "m4a", "faststart.mp4", "webm", "wma", "avi"])
@pytest.mark.parametrize("silence", [0, 100_000])
@pytest.mark.parametrize("level", [3, 3000])
def test_samples_behind_the_stated_end(files, outcome, name, silence, level):
    behind = bytes(silence) + (level * SOUND[:1600] * 10).astype("<i2").tobytes()
    assert outcome(files[name] + behind).startswith("unfinished header: ")


@pytest.mark.parametrize("stated", [1000, 4096, 20000, SECONDS * RATE - 100])
def test_a_flac_that_states_too_few_samples(files, outcome, stated):
    data = files["flac"]
    assert outcome(data[:22] + struct.pack(">I", stated) + data[26:]).startswith("unfinished")


def test_an_mp3_whose_tag_states_too_few_frames(files, outcome):
    data = bytearray(files["mp3"])
    place = data.index(b"Info") + 8
    struct.pack_into(">II", data, place, *(n // 2 for n in struct.unpack_from(">II", data, place)))
    assert is_whole_or_refused(outcome(data), SECONDS)


@pytest.mark.parametrize("name", ["m4a", "faststart.mp4"])
def test_an_mp4_whose_index_lists_only_half(files, outcome, name):
    data = bytearray(files[name])
    struct.pack_into(">I", data, data.rindex(b"stsz") + 12, 16)
    struct.pack_into(">I", data, data.rindex(b"stsc") + 16, 16)
    assert outcome(data).startswith("unfinished header")


def test_an_mp4_with_a_further_media_box(files, outcome):
    media = files["aac"]
    data = files["m4a"] + struct.pack(">I", len(media) + 8) + b"mdat" + media
    assert outcome(data).startswith("unfinished header")


def test_an_mp4_that_was_trimmed_on_purpose(files, outcome):
    data = bytearray(files["m4a"])
    place = data.rindex(b"elst") + 12
    struct.pack_into(">I", data, place, struct.unpack_from(">I", data, place)[0] // 4)
    assert outcome(data) == pytest.approx(SECONDS / 4, abs=0.1)


def test_an_aiff_whose_frame_count_alone_is_stale(files, outcome):
    data = bytearray(files["aiff"])
    struct.pack_into(">I", data, data.index(b"COMM") + 10, 100)
    assert outcome(data) == SECONDS


def test_a_matroska_segment_that_ends_before_its_clusters(files, outcome):
    data = bytearray(files["webm"])
    size = data.index(b"\x18\x53\x80\x67") + 4
    struct.pack_into(">I", data, size + 4, data.index(b"\x1f\x43\xb6\x75") - size - 8)
    assert outcome(data).startswith("unfinished header")


PICTURE = np.random.default_rng(1).bytes(20_000)
APE = b"APETAGEX" + struct.pack("<III", 2000, len(PICTURE) + 32, 1)
TRAILERS = {
    "ID3v1": b"TAG" + b"x" * 125,
    "ID3v2": b"ID3\4\0\0\0\1\x1c\x20" + PICTURE,
    "APE": APE + b"\0\0\0\xa0" + bytes(8) + PICTURE + APE + b"\0\0\0\x80" + bytes(8),
    "APE footer": PICTURE + APE + bytes(12) + b"TAG" + b"x" * 125,
    "LIST": b"LIST" + struct.pack("<I", len(PICTURE)) + PICTURE,
    "Samsung": b"\0\0\1\x0a" + PICTURE + b"SEFH" + bytes(20) + b"SEFT",
    "text": b'{"gain": "high"}\n' * 100,
    "zeros": bytes(100_000),
}


@pytest.mark.parametrize("name", NAMES)
def test_metadata_behind_the_sound_is_no_reason_to_refuse(files, outcome, name):
    expected = outcome(files[name])
    trailers = {} if name.startswith("piped") else TRAILERS
    results = {kind: outcome(files[name] + trailer) for kind, trailer in trailers.items()}
    assert not {k: v for k, v in results.items() if v != pytest.approx(expected, abs=0.1)}


@pytest.mark.parametrize("padding", [b"", b"\0", b"\x80"])
def test_metadata_behind_an_odd_size(files, outcome, padding):
    data = files["wav"][:40] + struct.pack("<I", 2 * RATE + 1) + files["wav"][44 : 45 + 2 * RATE]
    assert outcome(data + padding + TRAILERS["LIST"]) == 1
