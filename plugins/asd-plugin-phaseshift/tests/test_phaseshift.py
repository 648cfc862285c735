import numpy as np
import pytest
from asd_plugin_phaseshift import PhaseShift
from hypothesis import given
from hypothesis import strategies as st

from asd_host import Clip, Machine
from asd_host.testing import checks

RATE = 1000
NOISE = np.random.default_rng(0).standard_normal(10 * RATE).astype(np.float32)


@pytest.mark.parametrize("check", checks("phaseshift"), ids=str)
def test_contract(check):
    check()


def score(sound, **options):
    clip = Clip(Machine("fan", "0"), RATE, sound.astype(np.float32))
    return PhaseShift(PhaseShift.Options(**options)).score(clip)


def equations_3_to_6(sound, start, length, delta):
    spectrum = np.fft.fft(sound[start : start + length].astype(float))
    shifted = np.fft.ifft(np.exp(-2j * np.pi * np.fft.fftfreq(length) * delta) * spectrum)
    return np.abs(shifted - sound[start - delta : start - delta + length]).sum()


@given(delta=st.integers(1, 4000), length=st.integers(2, 6000))
def test_the_score_is_the_papers_equations(delta, length):
    starts = (delta, len(NOISE) - length)
    expected = np.mean([equations_3_to_6(NOISE, start, length, delta) for start in starts])
    options = {"delta_seconds": delta / RATE, "snippet_seconds": length / RATE, "snippets": 2}
    assert score(NOISE, **options) == pytest.approx(expected)


@pytest.mark.parametrize(("samples", "length", "delta"), [(2500, 2400, 100), (150, 75, 75)])
def test_a_short_clip_shortens_the_snippet_and_then_the_shift(samples, length, delta):
    assert score(NOISE[:samples]) == pytest.approx(equations_3_to_6(NOISE, delta, length, delta))


def test_sound_that_repeats_with_the_snippet_scores_zero():
    assert score(np.tile(NOISE[:250], 40)) == 0
    assert score(np.tile(NOISE[:251], 40)) > 50
