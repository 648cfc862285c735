import subprocess
import sys

import numpy as np
import pytest
import soundfile
from asd_plugin_shortterm import ShortTerm
from asd_plugin_shortterm.features import NAMES
from asd_plugin_shortterm.tables import STORED_FOR, from_pyaudioanalysis, tables_for
from hypothesis import given
from hypothesis import strategies as st
from pyAudioAnalysis.ShortTermFeatures import feature_extraction

from asd_host.testing import checks


@pytest.mark.parametrize("check", checks("shortterm"), ids=str)
def test_contract(check):
    check()


def extract(samples, rate=16000, **options):
    return ShortTerm(ShortTerm.Options(**options)).extract(samples.astype(np.float32), rate)


def assert_equals_pyaudioanalysis(samples, rate=16000, window=511, step=511):
    samples = samples.astype(np.float32).astype(np.float64)
    features = extract(samples, rate, window=window, step=step)
    expected, names = feature_extraction(samples, rate, window, step, deltas=False)
    assert tuple(names) == NAMES[:34]
    np.testing.assert_allclose(features[:, :34], expected.T, rtol=1e-6, atol=1e-7)

    frames = [samples[at : at + window] for at in range(0, len(samples) - window + 1, step)]
    raw = [(frame.mean(), frame.max(), frame.min(), frame.var()) for frame in frames]
    np.testing.assert_allclose(features[:, 34:], raw, rtol=1e-6, atol=1e-14 * abs(samples).max())


TIME = np.arange(16000) / 16000
NOISE = np.random.default_rng(0).standard_normal(len(TIME))
TONE = np.sin(2 * np.pi * 440 * TIME)
AWKWARD = {
    "silence": 0 * TIME,
    "constant": 0 * TIME + 0.5,
    "pure tone": TONE,
    "tone on a bin": np.sin(2 * np.pi * 16000 * 32 / 511 * TIME),
    "half the rate": (-1.0) ** np.arange(len(TIME)),
    "one click": TIME == 0.5,
    "exact zeros among the signs": np.tile([1, 0, -1, 0, 0, 1, -1, 0], 2000),
    "clipped": np.clip(5 * NOISE, -1, 1),
    "very quiet": 1e-8 * NOISE,
    "integer scale": np.round(9000 * NOISE),
    "offset over faint noise": 0.9 + 1e-5 * NOISE,
    "noise, silence, tone": np.concatenate([NOISE, 0 * TIME, TONE]),
    "one window": NOISE[:511],
    "a sample short of two windows": NOISE[:1021],
}


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_sound_equals_pyaudioanalysis(name):
    assert_equals_pyaudioanalysis(AWKWARD[name])


def test_real_recordings_equal_pyaudioanalysis(shared_data):
    files = sorted(shared_data.glob("*/*/test/*.flac"))[::40]
    assert files
    for file in files:
        assert_equals_pyaudioanalysis(*soundfile.read(file))


@given(
    rate=st.sampled_from([8000, 16000, 44100]),
    window=st.integers(240, 6000),
    step=st.integers(400, 3000),
    noise=st.floats(-4, 0),
)
def test_any_rate_window_and_step_equal_pyaudioanalysis(noise, **settings):
    assert_equals_pyaudioanalysis(TONE + 10**noise * NOISE, **settings)


def test_the_shortest_window_equals_pyaudioanalysis():
    assert_equals_pyaudioanalysis(NOISE[:2000], window=198, step=50)


def test_sound_shorter_than_a_window_is_repeated():
    np.testing.assert_array_equal(extract(NOISE[:73]), extract(np.tile(NOISE[:73], 7)))


@pytest.mark.parametrize(
    ("rate", "window", "message"), [(4000, 511, "audio.rate"), (48000, 198, "window to 236")]
)
def test_settings_that_pyaudioanalysis_cannot_serve_are_refused(rate, window, message):
    with pytest.raises(ValueError, match=message):
        extract(NOISE, rate, window=window)


def test_the_stored_tables_are_pyaudioanalysiss():
    """If not, run: python -m asd_plugin_shortterm.tables"""
    stored, own = tables_for(*STORED_FOR), from_pyaudioanalysis(*STORED_FOR)
    np.testing.assert_allclose(stored.mel, own.mel, rtol=1e-9)
    np.testing.assert_array_equal(stored.chroma, own.chroma)


def test_the_papers_settings_do_not_import_pyaudioanalysis():
    code = (
        "import sys, numpy, asd_plugin_shortterm as plugin;"
        "plugin.ShortTerm().extract(numpy.ones(999, 'float32'), 16000);"
        "assert 'pyAudioAnalysis' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
