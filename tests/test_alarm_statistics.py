"""Signal statistics, and the clips that they keep from being learned or scored."""

import numpy as np
import pytest
import soundfile
import soxr
from alarm_sounds import calibrated
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from asd_host.audio.statistics import (
    BANDWIDTH,
    GAPS,
    LEVEL,
    MEAN,
    PEAK,
    REPEATED,
    STATISTICS_SIZE,
    band_edges,
    signal_statistics,
)
from asd_host.builtin.alarm import screen

RATE = 16000
TIME = np.arange(2 * RATE) / RATE


def white(seed=0):
    return np.random.default_rng(seed).normal(size=len(TIME))


def machine(seed=0):
    return 0.01 * signal.lfilter([1], [1, -0.8], white(seed)) + 0.02 * np.sin(
        2 * np.pi * 300 * TIME
    )


def through(sound, rate):
    return soxr.resample(soxr.resample(sound, RATE, rate), rate, RATE)


def in_16_bits(sound):
    return np.round(sound * 32768) / 32768


def muffled(sound, order, hertz):
    return signal.sosfilt(signal.butter(order, hertz, fs=RATE, output="sos"), sound)


def statistics(*sounds):
    return np.array([signal_statistics(sound, RATE) for sound in sounds])


def fitted(sounds):
    rows = statistics(*sounds)
    scores = np.linspace(-1, 1, len(rows))
    return calibrated(rows, scores)


@pytest.fixture(scope="module")
def wide():
    return fitted(map(machine, range(6)))


@pytest.fixture(scope="module")
def narrow():
    return fitted(in_16_bits(through(machine(seed), 8000)) for seed in range(6))


def test_level_is_the_variance():
    (row,) = statistics(machine())
    assert row[LEVEL] == pytest.approx(10 * np.log10(machine().var()), abs=0.1)


def test_an_offset_changes_nothing():
    assert statistics(machine() + 0.5)[0] == pytest.approx(statistics(machine())[0], abs=0.05)


def test_bands_agree_with_welch():
    hertz, density = signal.welch(machine(), RATE, nperseg=512, noverlap=0)
    power = np.histogram(hertz, band_edges(RATE), weights=density * RATE / 512)[0]
    assert statistics(machine())[0][MEAN] == pytest.approx(10 * np.log10(power), abs=0.1)


def test_a_knock_shows_in_the_peaks_more_than_in_the_means():
    knocked = machine()
    knocked[8400:8500] += 0.1 * white(1)[:100]
    before, after = statistics(machine(), knocked)
    assert (after - before)[PEAK][-1] > 8 + (after - before)[MEAN][-1]


@given(
    length=st.integers(0, 3000),
    gain=st.sampled_from([0, 1e-30, 1e-6, 1, 32768]),
    rate=st.sampled_from([1000, 8000, 16000, 192000]),
)
def test_any_sound_has_finite_statistics_and_gives_an_alarm(length, gain, rate):
    row = signal_statistics(gain * white()[:length], rate)
    assert row.shape == (STATISTICS_SIZE,) and row.dtype == np.float32 and np.isfinite(row).all()
    alarm = calibrated(row[None])
    assert [alarm.refusal(row)] == screen(row[None])


@pytest.mark.parametrize("rate", [6000, 8000, 11025, 14000])
def test_bandwidth_is_that_of_the_lowest_rate_on_the_way(rate):
    (row,) = statistics(in_16_bits(through(machine(), rate)))
    assert row[BANDWIDTH] == pytest.approx(0.48 * rate, rel=0.02)


def test_a_tone_is_no_cutoff():
    (row,) = statistics(0.5 * np.sin(2 * np.pi * 3010 * TIME) + 1e-4 * white())
    assert row[BANDWIDTH] == RATE / 2


def test_gaps_are_measured():
    assert statistics(np.where(TIME < 0.8, 0.25, machine()))[0][GAPS] == pytest.approx(
        0.4, abs=0.02
    )


@pytest.mark.parametrize(
    ("sound", "reason"),
    [
        (0 * TIME, "silent: digital silence"),
        (0 * TIME + 0.3, "silent: digital silence"),
        (in_16_bits(2e-5 * white()) + 0.1, "silent: dead microphone"),
        (machine(9) * (TIME < 1), "silent: 48% of the sound"),
        (0.02 * white(3), "silent: only white noise"),
        (np.resize(machine(9)[:1024], len(TIME)), "frozen"),
        (np.where(TIME < 1, machine(9), np.resize(machine(9)[:4096], len(TIME))), "frozen"),
        (np.where(TIME > 1, machine(9), np.resize(machine(9)[:256], len(TIME))), "frozen"),
        (machine(9).clip(-0.02, 0.02), "clipped: 3"),
        (machine(9).clip(-1, 0.02), "clipped: 1"),
        (
            soxr.resample((40 * soxr.resample(machine(9), RATE, 44100)).clip(-1, 1), 44100, RATE),
            "clipped",
        ),
        (through(machine(9), 8000), "low bandwidth: the sound ends at 3.8 kHz"),
        (through(muffled(machine(9), 2, 800), 8000), "low bandwidth"),
        (through(in_16_bits(through(machine(9), 8000)), 48000), "low bandwidth"),
        (in_16_bits(4 * through(machine(9), 11025)), "low bandwidth"),
        (signal.resample_poly(signal.resample_poly(machine(9), 1, 2), 2, 1), "low bandwidth"),
    ],
)
def test_a_bad_signal_is_neither_scored_nor_learned(wide, sound, reason):
    assert str(wide.refusal(statistics(sound)[0])).startswith(reason)
    *others, last = screen(statistics(machine(0), machine(1), sound))
    assert others == [None, None] and str(last).startswith(reason)


@pytest.mark.parametrize(
    "sound",
    [
        pytest.param(through(machine(9), 44100), id="another rate"),
        pytest.param(machine(9) * (TIME > 0.1), id="a codec's leading zeros"),
        pytest.param(muffled(machine(9), 2, 1000), id="muffled"),
        pytest.param(muffled(machine(9), 4, 2000), id="very muffled"),
        pytest.param(machine(9) + 0.2 * through(white(1), 4000), id="a loud low noise"),
        pytest.param(machine(9) + 0.1 * white(1), id="a loud hiss"),
        pytest.param(machine(9) + 0.5 * np.sin(2 * np.pi * 500 * TIME), id="a loud steady tone"),
        pytest.param(machine(9).clip(-0.065, 0.065), id="a few clipped peaks"),
        pytest.param(60 * machine(9), id="physical units"),
        pytest.param(0.001 * white(1), id="stopped, with white noise left"),
        pytest.param(in_16_bits(0.003 * muffled(white(), 2, 200)), id="stopped"),
    ],
)
def test_a_change_of_the_sound_itself_is_scored(wide, sound):
    assert wide.refusal(statistics(sound)[0]) is None


def test_a_model_of_narrow_sound_says_so_and_refuses_wide_sound(narrow, wide):
    assert narrow.bandwidth_hz == pytest.approx(3840, abs=80)
    assert "ends at 3.8 kHz" in "".join(narrow.notes) and "ends at" not in "".join(wide.notes)
    phone = through(machine(9), 8000)
    same, whistling, full = statistics(
        phone, phone + 0.05 * np.sin(2 * np.pi * 6000 * TIME), machine()
    )
    assert narrow.refusal(same) is None and narrow.refusal(whistling) is None
    assert str(narrow.refusal(full)).startswith("high bandwidth")


@given(st.sampled_from([8000, 16000, 44100, 48000]), st.floats(0.004, 4.5), st.integers(0, 99))
def test_a_repeated_buffer_of_any_length_and_rate_is_found(rate, seconds, seed):
    take = np.concatenate([machine(seed + part) for part in range(3)])
    buffer = soxr.resample(take, RATE, rate)[: round(seconds * rate)]
    sound = soxr.resample(np.resize(buffer, 8 * rate), rate, RATE).astype("f4")[: 7 * RATE]
    assert signal_statistics(sound[-RATE:], RATE, sound)[REPEATED] > 0.5
    assert signal_statistics(take[-RATE:], RATE, take.astype("f4"))[REPEATED] == 0


@pytest.mark.parametrize(
    ("spoil", "word"),
    [
        (lambda seed: machine(seed).clip(-0.01, 0.01), "mostly clipped"),
        (lambda seed: 0.001 * white(seed), "only white noise"),
        (lambda seed: np.resize(machine(seed)[:999], len(TIME)), "mostly frozen"),
        (lambda seed: 0.01 * white(seed) + 0.01 * np.sin(2 * np.pi * 300 * TIME), None),
    ],
)
def test_a_fit_says_when_its_normal_sound_is_useless(spoil, word):
    said = [note for note in fitted(map(spoil, range(6))).notes if "The normal sound is" in note]
    assert [word in note for note in said] == [True] * bool(word)


def test_no_real_machine_passes_for_white_noise_or_a_frozen_driver(shared_data):
    for first in sorted(shared_data.glob("mimii/*/train/*_00000000.flac")):
        paths = sorted(first.parent.glob(first.name.replace("00000000", "*")))
        sounds = [soundfile.read(path)[0] for path in paths]
        alarm, noise = fitted(sounds), sounds[0].std() * white()
        frozen = [np.resize(sounds[0][:size], 5 * RATE) for size in (256, 4096, RATE)]
        causes = [alarm.refusal(row) for row in statistics(*sounds, noise, *frozen)]
        assert [each and each.cause for each in causes] == [None] * 6 + ["silent"] + ["frozen"] * 3


def test_a_dead_microphone_is_left_out_even_in_the_majority():
    dead = [in_16_bits(2e-5 * white(seed)) for seed in range(3)]
    assert all(screen(statistics(*dead)))
    assert [bool(why) for why in screen(statistics(machine(), *dead))] == [0, 1, 1, 1]


def test_a_faint_recording_is_no_dead_microphone():
    assert screen(statistics(*(1e-3 * machine(seed) for seed in range(3)))) == [None] * 3


def test_real_factory_sound_is_fit_and_a_phone_copy_is_not(shared_data):
    paths = sorted(shared_data.glob("mimii/pump/train/*id_00*"))
    sounds = [soundfile.read(path)[0] for path in paths]
    *real, copy = screen(statistics(*sounds, through(sounds[0], 8000)))
    assert real == [None] * 6 and str(copy).startswith("low bandwidth")
