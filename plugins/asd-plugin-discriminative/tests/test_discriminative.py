import numpy as np
import pytest
import torch
from asd_plugin_discriminative import Discriminative
from asd_plugin_discriminative.adacos import SubClusterAdaCos
from asd_plugin_discriminative.examples import ALTERED, Sounds
from asd_plugin_discriminative.features import BANDS, BINS, FRAMES, Features
from asd_plugin_discriminative.learning import gather
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import welch

from asd_host import AsdError, Clip, Machine, Training
from asd_host.testing import checks

RATE, CPU = 16000, torch.device("cpu")
FAN, PUMP = Machine("fan", "00"), Machine("pump", "00")
SMALL = {"channels": 2, "dims": 16, "epochs": 2, "epoch_size": 192, "batch_size": 32}
PLAIN = {"altered_classes": False, "background": 0, "mixup": 0}


@pytest.mark.parametrize("check", checks("discriminative", options=SMALL), ids=str)
def test_contract(check):
    check()


def hum(hertz, seed=0, samples=RATE, rate=RATE, harmonics=1):
    phases = 2 * np.pi * hertz * np.outer(np.arange(1, harmonics + 1), np.arange(samples)) / rate
    noise = np.random.default_rng(seed).normal(0, 0.02, samples)
    return (0.02 * np.sin(phases).sum(axis=0) + noise).astype(np.float32)


def clip(hertz, seed=0, machine=FAN, **known):
    return Clip(machine, RATE, hum(hertz, seed, harmonics=8), **known)


def sounds(samples):
    features = Features.of(samples, RATE)
    return Sounds(*(torch.tensor(a[None]).float() for a in (features.spectrum, features.window(0))))


def examples(clips, **options):
    return gather(Training(clips), Discriminative.Options(**options), CPU)


def fitted(clips, **options):
    longer = {"channels": 4, "epochs": 4, "epoch_size": 512, "learning_rate": 0.01}
    detector = Discriminative(Discriminative.Options(**SMALL | longer | options))
    detector.load(state := detector.fit(Training(clips)))
    return detector, state


@pytest.mark.parametrize(("rate", "size"), [(8000, 4096), (16000, 4096), (44100, 12288)])
def test_the_spectrum_is_welch_s(rate, size):
    sound = hum(1000, samples=2 * rate, rate=rate)
    density = welch(sound, nperseg=size, detrend=False, return_onesided=False)[1]
    expected = 10 * np.log10(density[1 : size // 2 + 1].reshape(BINS, -1).mean(axis=1))
    np.testing.assert_allclose(Features.of(sound, rate).spectrum, expected, atol=0.04)


@given(st.integers(1, 1000))
def test_the_windows_cover_every_frame(frames):
    numbered = np.arange(frames, dtype=np.float16)[:, None].repeat(BANDS, axis=1)
    windows = Features(np.zeros(BINS), numbered).windows()
    assert windows.shape[1:] == (FRAMES, BANDS)
    assert len(np.unique(windows)) == frames


def test_mixing_and_shifting_views_is_like_doing_so_to_the_waveforms():
    first, second = hum(1000, 1, 20 * RATE), hum(3000, 2, 20 * RATE)
    mixed = sounds(first).mixed(sounds(second).filtered(torch.tensor([[6.02]])), torch.zeros(()))
    expected = sounds(first + 2 * second)
    assert (mixed.spectra - expected.spectra).abs().mean() < 0.3
    assert abs(mixed.windows.mean() - expected.windows.mean()) < 0.4
    assert abs(mixed.level() - expected.level()) < 0.05

    shifted, expected = sounds(second).pitched(torch.tensor([1.12])), sounds(hum(3360))
    assert abs(shifted.spectra.argmax() - expected.spectra.argmax()) <= 1
    assert shifted.windows.mean(dim=1).argmax() == expected.windows.mean(dim=1).argmax()


@pytest.mark.parametrize("rate", [16000, 48000])
def test_examples_flicker_as_much_as_real_noise(rate):
    clips = [Clip(FAN, rate, hum(0, seed, 3 * rate, rate)) for seed in range(8)]
    drawn, _ = examples(clips).draw(np.arange(32) % 8)
    real = Features.of(clips[0].data, rate).spectrogram.std(axis=0, dtype=float).mean()
    assert float(drawn.windows.std(dim=1).mean()) == pytest.approx(real, rel=0.07)


def test_adacos_follows_its_equations():
    random = np.random.default_rng(0)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        adacos = SubClusterAdaCos(3, 4, 8, CPU)
    centres, scale = adacos.centres.numpy(), np.sqrt(2) * np.log(3 * 4 - 1)
    for spread, shares in [(5, 1), (0.05, 0.01)]:  # Above and below the angle's limit.
        targets = random.dirichlet([shares] * 3, 9)
        points = targets @ centres[:, 0] + random.normal(0, spread, (9, 8))
        cosines = np.array([centres @ point / np.linalg.norm(point) for point in points])
        angle = np.median((targets * np.arccos(cosines.max(axis=2))).sum(axis=1))
        assert (angle > np.pi / 4) == (spread > 1)
        scale = np.log(np.exp(scale * cosines).sum() / 9) / np.cos(min(np.pi / 4, angle))
        odds = np.exp(scale * cosines).sum(axis=2)
        expected = -(targets * np.log(odds / odds.sum(axis=1, keepdims=True))).sum() / 9
        loss = adacos(torch.tensor(points), torch.tensor(targets).float())
        assert (float(loss), float(adacos.scale)) == pytest.approx((expected, scale), rel=1e-4)


def test_mixup_s_targets_are_the_shares_of_the_power():
    clips = [Clip(m, RATE, 20 * hum(hertz)) for m, hertz in [(FAN, 1000), (PUMP, 3000)]]
    drawn, targets = examples(clips, **PLAIN | {"mixup": 1}).draw(np.repeat([0, 1], 32))
    power = 10 ** (drawn.spectra / 10)
    low, high = power[:, 250:262].sum(dim=1), power[:, 756:780].sum(dim=1)
    assert targets.sum(dim=1) == pytest.approx(1)
    assert targets[:, 0].std() > 0.2
    assert (low / (low + high) - targets[:, 0]).abs().mean() < 0.08


def test_a_background_is_another_machine_and_leaves_the_class_alone():
    clips = [Clip(m, RATE, hum(hertz)) for m, hertz in [(FAN, 1000), (PUMP, 3000)]]
    for share in (0, 1):
        drawn, targets = examples(clips, **PLAIN | {"background": share}).draw(np.zeros(32, int))
        height = drawn.spectra[:, 760:776].amax(dim=1) - drawn.spectra[:, 790:850].mean(dim=1)
        assert (height > 8).float().mean() == pytest.approx(share, abs=0.15)
        assert targets[:, 0].all()


def test_classes_come_from_machines_and_attributes_and_are_made_only_when_few():
    clips = [
        clip(200, machine=machine, attributes={"vel": str(speed)})
        for machine in (FAN, PUMP)
        for speed in range(8)
    ]
    assert examples(clips).classes == 16
    assert examples(clips[1:]).classes == 15 * len(ALTERED)
    assert examples(clips, attributes=False, altered_classes=False).classes == 2
    with pytest.raises(AsdError, match="only one class to learn, fan/00"):
        examples(clips[:1], altered_classes=False)


def test_a_lone_machine_s_changed_harmonics_are_found():
    detector, _ = fitted([clip(200, seed) for seed in range(6)])
    normal, faulty = ([detector.score(clip(f, seed)) for seed in range(6, 12)] for f in (200, 212))
    assert min(faulty) > 1.5 * max(normal)
    with pytest.raises(AsdError, match="no normal clips of pump/00"):
        detector.score(clip(200, machine=PUMP))


def test_three_target_clips_make_their_domain_normal_but_not_another_machine():
    source = [clip(200, seed, domain="source") for seed in range(20)]
    target = [clip(260, seed, domain="target", attributes={"vel": "9"}) for seed in range(20, 23)]
    pump = [clip(330, seed, PUMP) for seed in range(23, 29)]
    detector, state = fitted(source + target + pump, **PLAIN, epochs=2)
    assert state["bank.0.domain_starts"] == [20]
    scores = {f: [detector.score(clip(f, seed)) for seed in range(30, 34)] for f in (200, 260, 330)}
    assert min(scores[330]) > 1.5 * max(scores[200] + scores[260])
