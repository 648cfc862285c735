"""The default's features and members. Simulated sound shows that they work, and not how well."""

import numpy as np
import pytest
import soundfile
import soxr
from scipy import signal

import asd_host
from asd_host import Clip, Machine, Training
from asd_host.builtin import DEFAULT_MANIFEST
from asd_host.builtin.members.spectrum import Detail, Impacts, Peaks, Spectrum
from asd_host.manifest import load_manifest
from asd_host.metrics import auc_pauc
from asd_host.registry.plugins import Registry
from asd_host.simulation import simulate

RATE, SECONDS = 16000, 2
TIME = np.arange(RATE * SECONDS) / RATE
EXTRACTORS = [Spectrum(), Detail(), Peaks(), Impacts()]
MEMBERS = {member.name: member for member in load_manifest(DEFAULT_MANIFEST, Registry()).members}


def takes(count, first=0, kind="motor", seconds=SECONDS, **keywords):
    return [simulate(kind, seed=first + i, seconds=seconds, **keywords) for i in range(count)]


def noise(seed=0):
    return np.random.default_rng(seed).standard_normal(len(TIME)).astype("f4")


def filtered(sound, low, high, kind="bandpass"):
    return signal.sosfilt(signal.butter(6, [low, high], kind, fs=RATE, output="sos"), sound)


def whine(sound, hertz=2345):
    return sound + 0.2 * sound.std() * np.sin(2 * np.pi * hertz * TIME)


def hiss(sound):
    return sound + 0.8 * sound.std() * filtered(noise(), 4000, 5000)


def knocks(sound):
    return sound + 3 * sound.std() * filtered(noise() * (TIME % 0.25 < 0.012), 2500, 3500)


def muffled(sound):
    """The same power from 500 to 1500 Hz, without the machine's tones and resonances."""
    lost, filler = filtered(sound, 500, 1500), filtered(noise(), 500, 1500)
    return filtered(sound, 500, 1500, "bandstop") + filler * lost.std() / filler.std()


def tonal(speed, seed):
    """Twelve harmonics of blade passing, at ``speed`` turns a second, over a fixed mains hum."""
    hertz = np.append(7 * speed * np.arange(1, 13), [100, 300])
    return noise(seed) + 0.4 * np.sin(2 * np.pi * np.outer(hertz, TIME)).sum(axis=0)


def faster(sound, factor):
    return soxr.resample(sound, RATE * factor, RATE)


class Member:
    """One of the default's members, fitted on sounds."""

    def __init__(self, name, sounds, **options):
        self.extractor, self.detector = MEMBERS[name].features.make(), MEMBERS[name].detector.make()
        self.detector.options = self.detector.options.model_copy(update=options)
        self.detector.load(self.detector.fit(Training(list(map(self.clip, sounds)))))

    def clip(self, sound):
        features = self.extractor.extract(sound.astype("f4"), RATE)
        return Clip(Machine("motor", ""), RATE, features, self.extractor.hertz(RATE))

    def scores(self, sounds):
        return np.array([self.detector.score(self.clip(sound)) for sound in sounds])


@pytest.fixture(scope="module")
def train():
    return takes(24)


@pytest.fixture(scope="module")
def normal():
    return takes(6, 100)


@pytest.fixture
def fit(tmp_path):
    def fit(sounds):
        (tmp_path / "normal").mkdir()
        for index, sound in enumerate(sounds):
            soundfile.write(tmp_path / "normal" / f"{index:03d}.wav", sound, RATE, "FLOAT")
        model = asd_host.fit(tmp_path / "normal", tmp_path / "model.h5", jobs=0)
        return lambda sounds: np.array([model.score_samples(s, RATE).score for s in sounds])

    return fit


@pytest.mark.parametrize("extractor", EXTRACTORS, ids=lambda extractor: extractor.name)
def test_features_ignore_gain_and_offset(extractor, normal):
    expected = extractor.extract(normal[0], RATE)
    for changed in (normal[0] * 1e-4, normal[0] * 3e4, normal[0] + 0.1):
        np.testing.assert_allclose(extractor.extract(changed, RATE), expected, atol=0.01)


@pytest.mark.parametrize("extractor", EXTRACTORS[1:3], ids=lambda extractor: extractor.name)
@pytest.mark.parametrize("rate", [8000, 11025, 44100])
def test_a_tone_lies_at_its_frequency_at_any_rate(extractor, rate):
    sound = noise() + 2 * np.sin(2 * np.pi * 1234 / rate * np.arange(len(TIME)), dtype="f4")
    hertz = extractor.hertz(rate)[extractor.extract(sound, rate).argmax()]
    assert hertz == pytest.approx(1234, abs=1 / extractor.bands.frame_seconds)


def test_detail_follows_a_tones_height_and_ignores_a_smooth_filter():
    detail, sound = Detail(), noise()
    assert np.abs(detail.extract(sound, RATE)).mean() < 1

    def heights(gain):
        """Of a tone over the noise: by Welch's spectrum, and by the feature."""
        toned = sound + gain * np.sin(2 * np.pi * 1000 * TIME, dtype="f4")
        power = signal.welch(toned, nperseg=round(detail.bands.frame_seconds * RATE))[1]
        return 10 * np.log10(power.max() / np.median(power)), detail.extract(toned, RATE).max()

    for gain in 0.3, 1, 3:
        true, found = heights(gain)
        assert 0.8 * true < found < true  # the tone also lifts the mean of its neighbours
    tilted = signal.lfilter([1, 0.5], 1, sound).astype("f4")
    np.testing.assert_allclose(detail.extract(tilted, RATE), detail.extract(sound, RATE), atol=0.2)


def test_impacts_are_the_amplitude_that_bursts_add_and_ignore_a_single_click():
    """A tone has no scatter of its own, so the true value is known."""
    impacts = Impacts()
    band = np.abs(impacts.hertz(RATE) - 3000).argmin()
    tone = np.sin(2 * np.pi * impacts.hertz(RATE)[band] * TIME)

    def found(added, when):
        return impacts.extract((tone * (1 + added * when)).astype("f4"), RATE)[0, band]

    for added in 1, 3, 10:
        assert found(added, TIME % 1 < 0.1) == pytest.approx(20 * np.log10(added), abs=0.5)
    assert found(10, np.abs(TIME - 1) < 0.002) < -20


def test_broadband_follows_a_filter_and_passes_under_a_tone():
    extractor, taps = Spectrum(), [1, 0.5]
    plain = extractor.extract(noise(), RATE)[0]
    tilted = extractor.extract(signal.lfilter(taps, 1, noise()).astype("f4"), RATE)[0]
    _, response = signal.freqz(taps, worN=extractor.hertz(RATE), fs=RATE)
    assert np.ptp(tilted - plain - 20 * np.log10(abs(response))) < 0.6
    assert np.ptp(extractor.extract(whine(noise()).astype("f4"), RATE)[0] - plain) < 0.6


def test_a_buffer_that_is_filled_again_is_heard_again():
    buffer, expected = noise(0), Detail().extract(noise(1), RATE)
    Detail().extract(buffer, RATE)
    buffer[:] = noise(1)
    np.testing.assert_array_equal(Detail().extract(buffer, RATE), expected)


@pytest.mark.parametrize(
    ("name", "fault", "low", "high", "sign"),
    [
        ("tones", whine, 2320, 2370, 1),
        ("broadband", hiss, 3700, 5400, 1),
        ("peaks", hiss, 3700, 5400, 1),
        ("impacts", knocks, 2200, 3900, 1),
        ("signature", muffled, 400, 1700, -1),
    ],
)
def test_each_member_finds_its_fault_and_names_the_band(
    name, fault, low, high, sign, train, normal
):
    member, faulty = Member(name, train), list(map(fault, normal))
    assert member.scores(faulty).min() > member.scores(normal).max()
    for sound in faulty:
        found = member.detector.explain(member.clip(sound))
        assert low <= found.low_hz < found.high_hz <= high
        assert sign * found.change_db > 0


def test_the_signature_is_there_at_another_speed_and_absent_from_noise(train, normal):
    member = Member("signature", train)
    assert member.scores(normal) == pytest.approx(0, abs=0.15)
    assert member.scores([noise()]) > 0.7
    for factor in (0.92, 0.98, 1.02, 1.08):
        assert member.scores(faster(sound, factor) for sound in normal).max() < 0.5


def test_a_known_tone_may_drift_a_little():
    member = Member("tones", [whine(noise(seed)) for seed in range(8)])
    known = whine(noise(9))
    same, drifted, new = member.scores([known, whine(noise(9), 2357), whine(known, 2500)])
    assert max(same, drifted) < new / 2


@pytest.mark.parametrize("trained", [[30], [15, 30, 45]])
def test_one_new_tone_counts_for_more_than_all_tones_moved_by_speed(trained):
    member = Member("tones", [tonal(speed, seed) for speed in trained for seed in range(4)])
    moved = member.scores(tonal(speed, 9) for speed in (22, 29.3, 31, 37, 55))
    assert (
        member.scores(whine(tonal(speed, 9), 2417) for speed in trained).min() > 1.5 * moved.max()
    )


def test_a_loud_new_tone_is_not_taken_for_a_change_of_speed():
    member = Member("tones", [tonal(30, seed) for seed in range(4)])
    tone = np.sin(2 * np.pi * 2417 * TIME)
    faint, *louder = member.scores(tonal(30, 9) + gain * tone for gain in (0.2, 1, 5, 25))
    assert min(louder) > 2 * faint


def test_a_leak_outranks_a_slight_change_of_speed_on_a_clean_tonal_machine(fit):
    scores = fit([tonal(30, seed) for seed in range(12)])
    leaks = (tonal(30, seed) + 0.8 * filtered(noise(seed + 9), 4000, 5000) for seed in (20, 21))
    assert scores(leaks).min() > scores(tonal(speed, 22) for speed in (29.8, 30.2)).max()


@pytest.mark.parametrize("name", MEMBERS)
def test_one_outlier_blinds_no_member(name, train, normal):
    """Not even to the faults that are nearer to it than to any normal clip."""
    faulty = [noise(seed) * (1 + 9 * (TIME % 0.25 < 0.012)) for seed in (1, 2)]
    faulty = list(map(whine, faulty))
    member = Member(name, [*train, noise()])
    assert member.scores(faulty).min() > 2 * member.scores(normal).max()


@pytest.mark.parametrize("outlier", [noise() * 1e-4, noise(), takes(1, kind="valve")[0]])
def test_the_default_finds_faults_after_six_clips_and_an_outlier(outlier, fit, train, normal):
    scores = fit([*train[:3], outlier, *train[3:6]])
    faulty = takes(3, 200, fault="bearing") + takes(3, 200, fault="imbalance")
    assert scores(faulty).min() > scores(normal).max() + 2


@pytest.mark.parametrize("name", ["signature", "impacts"])
def test_rare_duties_let_one_recording_of_an_operating_condition_count(name, train):
    def scores(rare_duties):
        member = Member(name, [*train, *takes(1, unit=1)], rare_duties=rare_duties)
        return member.scores(takes(6, 100, unit=1)).mean()

    assert scores(True) < scores(False)


def test_faults_rank_first_at_speeds_that_training_did_not_hear(fit, train, normal):
    scores, factors = fit(train), [0.96, 0.97, 0.98, 1.02, 1.03, 1.04]
    sounds = map(faster, normal + takes(6, 200, fault="bearing"), factors * 2)
    assert auc_pauc(scores(sounds), np.repeat([0, 1], 6))[0] > 0.95


def test_the_default_keeps_its_accuracy_on_a_real_compressor(shared_data, tmp_path):
    run = asd_host.run(DEFAULT_MANIFEST, data=shared_data / "compressor", output=tmp_path, jobs=0)
    assert run.metrics.to_json()["mean"]["auc"] > 0.92
