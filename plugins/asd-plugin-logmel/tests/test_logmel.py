import sys
from importlib import import_module
from unittest import mock

import librosa
import numpy as np
import pytest
import soundfile
from asd_plugin_logmel import LogMel
from asd_plugin_logmel.bank import mel_bank
from hypothesis import given
from hypothesis import strategies as st

from asd_host.testing import checks

pytestmark = pytest.mark.filterwarnings("ignore:n_fft=", "ignore:Empty filters")


@pytest.fixture(scope="module", autouse=True)
def _librosa_without_its_compiled_functions():
    """A first import compiles them for half a minute. The mel spectrogram calls none."""
    with mock.patch("numba.guvectorize", lambda *args, **keywords: lambda function: None):
        import_module("librosa.feature.spectral")


@pytest.mark.parametrize("check", checks("logmel"), ids=str)
def test_contract(check):
    check()


def assert_equals_librosa(samples, rate=16000, **options):
    samples = samples.astype(np.float32)
    recipe = {"n_fft": 1024, "hop_length": 512, "n_mels": 128, **options}
    mel = librosa.feature.melspectrogram(y=samples, sr=rate, pad_mode="reflect", **recipe)
    expected = 10 * np.log10(mel.T + sys.float_info.epsilon)
    features = LogMel(LogMel.Options(**options)).extract(samples, rate)
    np.testing.assert_allclose(features, expected, rtol=0, atol=1e-3, strict=True)


TIME = np.arange(48000) / 16000
NOISE = np.random.default_rng(0).standard_normal(len(TIME))
TONE = np.sin(2 * np.pi * 440 * TIME)
AWKWARD = {
    "silence": 0 * TIME,
    "constant": 0 * TIME + 0.5,
    "pure tone": TONE,
    "16-bit tone": np.round(32767 * TONE) / 32768,
    "tone on a bin": np.sin(2 * np.pi * 1000 * TIME),
    "half the rate": (-1.0) ** np.arange(len(TIME)),
    "sweep": np.sin(2 * np.pi * 1300 * TIME**2),
    "one click": TIME == 1,
    "clipped": np.clip(5 * NOISE, -1, 1),
    "very quiet": 1e-8 * NOISE,
    "integer scale": 9000 * NOISE,
    "offset over faint noise": 0.9 + 1e-5 * NOISE,
    "noise, silence, tone": np.concatenate([NOISE, 0 * TIME, TONE]),
    "shorter than the padding": NOISE[:100],
    "one sample": NOISE[:1],
}


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_sound_equals_librosa(name):
    assert_equals_librosa(AWKWARD[name])


def test_real_recordings_equal_librosa(shared_data):
    files = sorted(shared_data.glob("*/*/test/*.flac"))[::17]
    assert files
    for file in files:
        assert_equals_librosa(*soundfile.read(file))


def test_a_loud_tone_outside_the_bands_does_not_blur_them():
    assert_equals_librosa(TONE + 1e-6 * NOISE, fmin=3000)


@given(
    rate=st.sampled_from([8000, 16000, 22050, 48000]),
    n_fft=st.sampled_from([64, 400, 511, 1024, 4096]),
    hop_length=st.integers(40, 5000),
    n_mels=st.integers(1, 200),
    fmin=st.sampled_from([0, 50, 1200]),
    fmax=st.sampled_from([None, 3999]),
    length=st.integers(600, 20000),
    noise=st.floats(-6, 0),
)
def test_any_options_equal_librosa(length, noise, **options):
    assert_equals_librosa((TONE + 10**noise * NOISE)[:length], **options)


@pytest.mark.parametrize(("rate", "n_fft", "n_mels"), [(16000, 1024, 128), (44100, 511, 40)])
def test_the_bank_and_its_centres_are_librosas(rate, n_fft, n_mels):
    weights = mel_bank(rate, n_fft, n_mels, 0, rate / 2).weights
    expected = librosa.filters.mel(sr=rate, n_fft=n_fft, n_mels=n_mels)
    np.testing.assert_allclose(weights, expected.T, rtol=1e-6, atol=1e-12)
    hertz = LogMel(LogMel.Options(n_fft=n_fft, n_mels=n_mels)).hertz(rate)
    np.testing.assert_allclose(hertz, librosa.mel_frequencies(n_mels + 2, fmax=rate / 2)[1:-1])


@pytest.mark.parametrize("options", [{"fmax": 8000}, {"fmin": 4000}, {"fmin": 90, "fmax": 50}])
def test_bands_that_do_not_fit_the_rate_are_refused(options):
    with pytest.raises(ValueError, match="fmax to 4000 or less"):
        LogMel(LogMel.Options(**options)).extract(NOISE.astype(np.float32), 8000)
