"""Simulated machines: repeatable, with faults that have the signature of the real ones."""

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from asd_host.errors import UsageError
from asd_host.simulation import MACHINES, simulate, write_dataset

FAULTS = [(kind, fault) for kind, faults in MACHINES.items() for fault in faults]


def decibels(sound):
    return 10 * np.log10(np.mean(np.square(sound, dtype=float)))


def band_levels(sound, rate=16000):
    """Decibels in third-octave bands from 20 Hz to 6.4 kHz."""
    power = np.abs(np.fft.rfft(sound.astype(float), norm="forward")) ** 2
    edges = np.searchsorted(np.fft.rfftfreq(len(sound), 1 / rate), 20 * 2 ** (np.arange(26) / 3))
    return 10 * np.log10(np.add.reduceat(power, edges)[:-1])


@given(
    st.sampled_from(FAULTS),
    st.integers(0, 50),
    st.floats(0, 3),
    st.sampled_from([1000, 8000, 16000, 44100]),
    st.integers(0, 2**40),
)
def test_any_take_is_repeatable_float32_within_full_scale(case, unit, seconds, rate, seed):
    arguments = {"fault": case[1], "unit": unit, "seconds": seconds, "rate": rate, "seed": seed}
    sound = simulate(case[0], **arguments)
    assert (sound.dtype, sound.shape) == (np.float32, (round(seconds * rate),))
    assert (np.abs(sound) < 1).all()
    assert np.array_equal(sound, simulate(case[0], **arguments))


@pytest.mark.parametrize("kind", MACHINES)
def test_takes_of_a_unit_are_independent_but_more_alike_than_units(kind):
    first, second = simulate(kind, seed=1), simulate(kind, seed=2)
    other = simulate(kind, unit=1, seed=1)
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.1
    between_takes, between_units = (band_levels(x) - band_levels(first) for x in (second, other))
    assert between_takes.std() < between_units.std()


@pytest.mark.parametrize(("kind", "fault"), FAULTS)
@pytest.mark.parametrize("unit", range(3))
def test_a_fault_changes_the_spectrum_and_hardly_the_loudness(kind, fault, unit):
    normal, faulty = simulate(kind, unit=unit), simulate(kind, unit=unit, fault=fault)
    assert abs(decibels(faulty) - decibels(normal)) < 1.5
    assert np.ptp(band_levels(faulty) - band_levels(normal)) > 2


@pytest.mark.parametrize(("kind", "fault"), FAULTS)
def test_severity_scales_a_fault_from_nothing(kind, fault):
    normal = simulate(kind, seconds=3)
    changes = [simulate(kind, fault=fault, seconds=3, severity=s) - normal for s in (0, 0.5, 1)]
    assert 0 == changes[0].std() < changes[1].std() < changes[2].std()


def test_bearing_impacts_repeat_a_few_times_a_turn():
    impacts = simulate("motor", fault="bearing") - simulate("motor")
    envelope = np.abs(np.fft.rfft(impacts**2))
    hertz = (200 + envelope[200:].argmax()) / 10
    assert 2.6 * 46 < hertz < 3.6 * 59


def test_the_spectrum_does_not_depend_on_the_rate():
    low, high = (band_levels(simulate("pump", seconds=60, rate=r), r) for r in (16000, 48000))
    assert np.abs(low - high).max() < 1


def test_a_long_take_is_steady():
    levels = [decibels(part) for part in simulate("fan", seconds=600).reshape(-1, 80000)]
    assert 0.1 < np.std(levels) < 0.6
    assert abs(np.mean(levels[:60]) - np.mean(levels[60:])) < 0.3


def test_unknown_names_are_refused():
    with pytest.raises(UsageError, match='Did you mean "pump"'):
        simulate("pumps")
    with pytest.raises(UsageError, match="imbalance or bearing"):
        simulate("fan", fault="leak")


def test_a_data_set_has_the_dcase_layout_and_no_clip_twice(tmp_path):
    write_dataset(tmp_path, kinds=["fan", "valve"], units=2, train=3, normal=2, faulty=1, seconds=1)
    files = sorted(tmp_path.rglob("*.wav"))
    assert len({path.read_bytes() for path in files}) == len(files) == 2 * 2 * 6
    assert files[0] == tmp_path / "fan/test/anomaly_id_00_00000000.wav"
    assert files[-1] == tmp_path / "valve/train/normal_id_01_00000002.wav"
    info = soundfile.info(files[0])
    assert (info.samplerate, info.frames, info.subtype) == (16000, 16000, "PCM_16")


def test_a_data_set_can_be_written_again_but_not_over_other_sound(tmp_path):
    counts = {"kinds": ["fan"], "train": 1, "normal": 0, "faulty": 0, "seconds": 1}
    write_dataset(tmp_path, **counts)
    write_dataset(tmp_path, **counts)
    (path,) = tmp_path.rglob("*.wav")
    before = path.read_bytes()
    with pytest.raises(UsageError, match="already there"):
        write_dataset(tmp_path, **counts, seed=1)
    assert path.read_bytes() == before
