"""Decoders from other distributions and from local files, and their checks."""

import shutil
import sys

import numpy as np
import pytest
import soundfile

import asd_host
from asd_host.audio import read_blocks
from asd_host.testing import CheckFailed, checks

GROUP = "asd_host.decoders"
RAW = '''
import numpy as np, asd_host

class Raw(asd_host.Decoder):
    """RAW!, the number of frames, and 16-bit samples at 16 kHz."""
    suffixes = ("r16",)
    def open(self, file, resources):
        if file.read(4) != b"RAW!":
            return None
        count, data = int.from_bytes(file.read(4), "little"), file.read()
        if len(data) != 2 * count:
            raise asd_host.UnreadableRecording("it is short", asd_host.Cause.CUT_OFF)
        frames = np.frombuffer(data, "<i2")[:, None]
        def blocks(first, length):
            for start in range(first, count, length):
                yield frames[start : start + length]
        return asd_host.Sound(asd_host.Header(16000, 1, count / 16000), blocks)

@asd_host.hookimpl
def asd_decoders():
    return [Raw]
'''


def as_raw(wav):
    samples = soundfile.read(wav, dtype="int16")[0]
    raw = wav.with_suffix(".r16")
    raw.write_bytes(b"RAW!" + len(samples).to_bytes(4, "little") + samples.tobytes())
    return raw


@pytest.fixture
def pair(simulated, tmp_path):
    """One recording as WAV, and in the plugin's format."""
    (tmp_path / "in").mkdir()
    wav = shutil.copy(next(simulated.glob("pump/test/*")), tmp_path / "in" / "a.wav")
    return wav, as_raw(wav)


def test_files_of_a_new_format_are_found_and_score_as_the_same_sound(install, pump_model, pair):
    assert len(asd_host.load_model(pump_model).score(pair[0].parent)) == 1
    install("r16", RAW, GROUP)
    raw, wav = asd_host.load_model(pump_model).score(pair[0].parent)
    assert (raw.path, raw.score) == (pair[1], wav.score)


def test_the_content_decides_whatever_the_suffix(install, pair, tmp_path):
    install("r16", RAW, GROUP)
    expected = next(read_blocks(pair[0], rate=16000))
    for source, name in (pair[0], "wav.r16"), (pair[1], "raw.wav"), (pair[1], "raw"):
        found = next(read_blocks(shutil.copy(source, tmp_path / name), rate=16000))
        np.testing.assert_array_equal(found, expected)


def test_a_decoder_is_not_imported_until_a_file_needs_it(install, pump_model, pair):
    module = install("r16", RAW, GROUP).stem
    model = asd_host.load_model(pump_model)
    model.score(pair[0])
    assert module not in sys.modules
    model.score(pair[1])
    assert module in sys.modules


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import absent", "No module named 'absent'"),
        (RAW.replace("file.read(4) !=", "1 / 0 !="), "ZeroDivisionError"),
        (RAW.replace("[:, None]", ""), "not (frames, channels)"),
        (RAW.replace("yield frames", "yield 1j * frames"), "not floats or integers"),
        (RAW.replace("Header(16000", "Header(16000.5"), "a whole rate"),
        (RAW.replace("asd_host.Sound(", "("), "not a Sound"),
    ],
)
def test_a_broken_decoder_refuses_only_its_own_files(install, pump_model, pair, source, cause):
    install("r16", source, GROUP)
    shutil.copy(pair[0], pair[0].with_name("b.r16"))
    pair[0].with_name("c.wav").write_text("no sound")
    raw, wav, misnamed, text = asd_host.load_model(pump_model).score(pair[0].parent)
    assert raw.status.startswith("decoder failed: made: ") and cause in raw.status
    assert (wav.status, misnamed.status) == ("ok", "ok")
    assert text.status.startswith("not audio")


def test_a_local_decoder_serves_a_run_and_its_edits_redo_only_its_files(run_small, own_data):
    def scores(run):
        return [verdict.score for verdict in run.scores]

    plugin = own_data.parent / "raw.py"
    plugin.write_text(RAW)
    before = run_small(own_data)
    assert not any(run_small(own_data, plugins=[plugin]).work.values())
    for wav in own_data.glob("pump/*/*.wav"):
        as_raw(wav)
        wav.unlink()
    assert scores(run_small(own_data, plugins=[plugin], jobs=2)) == scores(before)
    plugin.write_text(RAW.replace('"<i2")', '"<i2")[::-1]'))
    after = run_small(own_data, plugins=[plugin])
    assert after.work["fitting"] == before.work["fitting"] / 2
    assert scores(after)[:6] == scores(before)[:6] and scores(after) != scores(before)


DECLARED, DECLINED = "valid declarations", "other content declined"
STATED, SEEKS = "sound as its header states", "same sound from any frame"
CUT = "a cut file is refused or shorter"
LENGTH_CHECK = "len(data) != 2 * count"


@pytest.mark.parametrize(
    ("old", "new", "failing"),
    [
        ("", "", {}),
        ('("r16",)', '"r16"', {DECLARED: "without the dot"}),
        ('("r16",)', '("r16", "r17")', {DECLARED: "Add r17 = "}),
        ("import numpy", "import scipy.signal, numpy", {"light import": "scipy.signal"}),
        ("return None", "raise ValueError", {DECLINED: "Return None"}),
        ("count / 16000", "count / 8000", {STATED: "header states 2.00 s"}),
        ("range(first,", "range(0,", {SEEKS: "does not give the frames from"}),
        ("raise asd_host.Unr", "raise KeyError; asd_host.Unr", {CUT: "KeyError"}),
        (f"if {LENGTH_CHECK}", "data = data.ljust(2 * count)\n        if 0", {CUT: "Never pad"}),
    ],
)
def test_each_check_fails_on_its_own_fault(install, pair, old, new, failing):
    install("r16", RAW.replace(old, new), GROUP)
    suite = checks("r16", samples=[pair[1]])
    assert {check.title for check in suite} >= failing.keys()
    for check in suite:
        if check.title in failing:
            with pytest.raises(CheckFailed, match=failing[check.title]):
                check()
        elif check.title != "light import" or not old:
            check()
