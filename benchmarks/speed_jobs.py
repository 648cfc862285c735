"""The rows of the speed table. Each function prepares one side, and returns the work to time.

Each side runs in a process of its own, after its imports and one warm-up call, which spares the
peers librosa's compilation. Our side starts with an empty cache, and starts its workers on the
clock. The work may return a remark, such as the AUC that it reached.
"""

import os
import subprocess
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import peers_networks
import yaml
from speed_sounds import RATE, write_clips, write_hours

import asd_host
from asd_host.builtin import DEFAULT_MANIFEST

MIMII = Path(__file__).resolve().parents[2] / "shared" / "data" / "mimii"
COMMAND = [sys.executable, "-m", "asd_host"]
quietly = partial(subprocess.run, check=True, capture_output=True)


@dataclass(frozen=True)
class Places:
    sounds: Path
    """Simulated recordings, shared by all rows."""
    scratch: Path
    """Empty, for this side alone."""

    def clips(self, train, test=0):
        return write_clips(self.sounds, machines=1, train=train, test=test) / "fan"

    def run(self, data, **manifest):
        """The whole of `asd_host.run`: features, fits, scores, metrics, model and report."""
        path = self.scratch / "manifest.yaml"
        path.write_text(yaml.safe_dump({"holdout": False, **manifest}))
        run = asd_host.run
        return lambda: _auc(run(path, data=data, output=self.scratch).metrics.fused.mean.auc)


def _auc(value):
    return f"AUC {value:.3f}"


def _files(folder):
    return sorted(map(str, folder.glob("*.*")))


def _librosa_logmel(path):
    import librosa

    samples, rate = librosa.load(path, sr=None)
    power = librosa.feature.melspectrogram(
        y=samples, sr=rate, n_fft=1024, hop_length=512, n_mels=128, pad_mode="reflect"
    )
    return 10 * np.log10(power.T + 2.22e-16)


def _mimii(split, features):
    """By machine type: (file name, features)."""
    return {
        kind.name: [(Path(path).name, features(path)) for path in _files(kind / split)]
        for kind in sorted(MIMII.iterdir())
        if kind.is_dir()
    }


def _mean_auc(scored):
    """From (type, file name, score)."""
    from sklearn.metrics import roc_auc_score

    machines = {}
    for kind, name, score in scored:
        label, _, unit, _ = name.split("_")
        machines.setdefault((kind, unit), []).append((label == "anomaly", score))
    return _auc(np.mean([roc_auc_score(*np.transpose(rows)) for rows in machines.values()]))


def logmel_ours(places):
    from asd_host.audio.decoding import Decoders
    from asd_host.audio.segments import Segmenter
    from asd_host.builtin.layouts.for_training import find_normal
    from asd_host.manifest import wire
    from asd_host.pipeline.batches import make_batches
    from asd_host.pipeline.extraction import extraction_tasks
    from asd_host.pipeline.survey import survey
    from asd_host.registry.plugins import Registry
    from asd_host.store import Cache
    from asd_host.workers import Workers

    folder, cache = places.clips(2000), Cache.at()
    manifest = {"features": {"mel": {"use": "logmel"}}, "detectors": {"a": {"use": "neighbour"}}}
    extractors = wire(manifest, Registry(), "benchmark").extractors

    def work():
        with Workers() as workers:
            decoders = Decoders.of()
            sources = survey(find_normal(folder).recordings, decoders, cache, workers.progress)
            batches = list(make_batches(sources, Segmenter(RATE, 1, 10), decoders))
            workers.run("Extracting", extraction_tasks(batches, extractors, cache))

    return work


def logmel_peer(places):
    import h5py

    files = _files(places.clips(2000) / "train")
    _librosa_logmel(files[0])

    def work():
        with h5py.File(places.scratch / "mel.h5", "w") as store:
            for index, path in enumerate(files):
                store[str(index)] = _librosa_logmel(path)

    return work


def _each_clip(places, extract, dtype):
    import soundfile

    clips = [soundfile.read(path, dtype=dtype)[0] for path in _files(places.clips(50) / "train")]
    extract(clips[0])
    return lambda: f"sum {sum(extract(clip).sum(dtype=float) for clip in clips):.6g}"


def shortterm_ours(places):
    from asd_plugin_shortterm import ShortTerm
    from threadpoolctl import threadpool_limits

    threadpool_limits(1)  # as in a worker
    return _each_clip(places, lambda clip: ShortTerm().extract(clip, RATE)[:, :34], "float32")


def shortterm_peer(places):
    from pyAudioAnalysis.ShortTermFeatures import feature_extraction

    return _each_clip(
        places, lambda clip: feature_extraction(clip, RATE, 511, 511, deltas=False)[0], "float64"
    )


def _on_logmel(places, use, repeats=1, **options):
    member = {"use": use, "repeats": repeats, "options": options}
    return places.run(MIMII, features={"mel": {"use": "logmel"}}, detectors={"a": member})


def autoencoder_ours(places):
    return _on_logmel(places, "autoencoder", conventions="keras", standardise=False)


def autoencoder_peer(places):
    import keras  # noqa: F401

    train, test = (_mimii(split, _librosa_logmel) for split in ("train", "test"))

    def work():
        scored = []
        for kind, own in train.items():
            model = peers_networks.keras_baseline([mel for _, mel in own], 100, held_out=0)
            names, mels = zip(*test[kind], strict=True)
            scores = peers_networks.keras_scores(model, mels)
            scored += [(kind, *pair) for pair in zip(names, scores, strict=True)]
        return _mean_auc(scored)

    return work


def gmm_ours(places):
    return places.run(MIMII, features={"f": {"use": "shortterm"}}, detectors={"a": {"use": "gmm"}})


def gmm_peer(places):
    import soundfile
    from pyAudioAnalysis.ShortTermFeatures import feature_extraction
    from sklearn.mixture import GaussianMixture

    def features(path):
        samples = soundfile.read(path)[0]
        frames = samples[: len(samples) // 511 * 511].reshape(-1, 511)
        raw = [frames.mean(axis=1), frames.max(axis=1), frames.min(axis=1), frames.var(axis=1)]
        short, _ = feature_extraction(samples, RATE, 511, 511, deltas=False)
        return peers_networks.stack(np.vstack([short, *raw]).T)

    def work():
        train, test, scored = _mimii("train", features), _mimii("test", features), []
        for kind, own in train.items():
            mixture = GaussianMixture(10, max_iter=20, random_state=0)
            mixture.fit(np.concatenate([points for _, points in own]))
            scored += [(kind, name, -mixture.score(points)) for name, points in test[kind]]
        return _mean_auc(scored)

    return work


def _plain_classifier(train, epochs):
    import torch  # noqa: F401

    types = [[mel for _, mel in own] for own in _mimii("train", _librosa_logmel).values()]

    def work():
        for _ in range(2):
            train(types, epochs)

    return work


def linear_ours(places):
    return _on_logmel(places, "classifier.linear", repeats=2)


def linear_peer(places):
    return _plain_classifier(peers_networks.plain_linear, 50)


def resnet_ours(places):
    return _on_logmel(places, "classifier.resnet", repeats=2, epochs=5)


def resnet_peer(places):
    return _plain_classifier(peers_networks.plain_resnet, 5)


def semivae_ours(places):
    return _on_logmel(places, "semivae", stop_early=False)


def semivae_peer(places):
    import torch  # noqa: F401

    machines = {}
    for kind, own in _mimii("train", _librosa_logmel).items():
        for name, mel in own:
            machines.setdefault((kind, name.split("_")[2]), []).append(mel)

    def work():
        for clips in machines.values():
            peers_networks.plain_semivae(clips, 30)

    return work


def _fit_default(folder, output):
    return asd_host.fit(folder / "train", output / "model.h5", cache=output / "cache")


def default_ours(places, clips):
    folder = places.clips(clips // 2, clips // 2)
    _fit_default(places.clips(6), places.scratch / "warm")
    return lambda: f"{len(_fit_default(folder, places.scratch).score(folder / 'test'))} scores"


def _fit_pyod(folder):
    """At the sound's own rate: by default PyOD would resample to 22 kHz, and be slower."""
    from pyod.models.embedding import EmbeddingOD
    from pyod.utils.encoders.audio import AudioFeatureEncoder

    detector = EmbeddingOD.for_audio("balanced", encoder=AudioFeatureEncoder(sr=RATE))
    return detector.fit(_files(folder / "train"))


def default_peer(places, clips):
    folder = places.clips(clips // 2, clips // 2)
    _fit_pyod(places.clips(6))
    return lambda: f"{len(_fit_pyod(folder).decision_function(_files(folder / 'test')))} scores"


def _tuning_clips():
    """Eight members on 400 labelled clips, as one DCASE machine has."""
    labels = np.arange(400) % 2
    return np.random.default_rng(0).normal(size=(400, 8)) + 0.3 * labels[:, None], labels


def search_ours(places):
    import asd_plugin_exponential.search

    scores, labels = _tuning_clips()
    machine = asd_host.Labelled(asd_host.Machine("fan", "00"), scores, labels)
    calibration = asd_host.Calibration(tuple("abcdefgh"), scores, tuple(scores.T), (machine,))
    fuser = asd_plugin_exponential.Exponential()
    return lambda: f"best {fuser.fit(calibration)['tuned_figure']:.4f}"


def search_peer(places):
    from asd_plugin_exponential import Exponential
    from asd_plugin_exponential.search import draw_settings
    from sklearn.metrics import roc_auc_score

    (scores, labels), grids = _tuning_clips(), Exponential.Options()
    settings = draw_settings(
        grids.lambdas, grids.temperatures, count=2000, useful=np.ones(8, bool), seed=0
    )

    def merit(lambdas, temperatures):
        fused = (-lambdas * np.exp(-scores / temperatures)).sum(axis=1)
        return (roc_auc_score(labels, fused) + roc_auc_score(labels, fused, max_fpr=0.1)) / 2

    return lambda: f"best {max(map(merit, *settings)):.4f}"


def _five_times(command):
    quietly(command)

    def work():
        for _ in range(5):
            quietly(command)

    return work


def cold_ours(places):
    model = _fit_default(folder := places.clips(10, 10), places.scratch)
    return _five_times([*COMMAND, "score", model.path, _files(folder / "test")[0]])


def cold_peer(places):
    from pyod.utils.persistence import save

    save(_fit_pyod(folder := places.clips(10, 10)), model := places.scratch / "model.joblib")
    script = (
        "import sys; from pyod.utils.persistence import load; "
        "print(load(sys.argv[1], trusted=True).decision_function(sys.argv[2:]))"
    )
    return _five_times([sys.executable, "-c", script, model, _files(folder / "test")[0]])


def watch_ours(places):
    model, hour = _fit_default(places.clips(100), places.scratch), write_hours(places.sounds, 1)
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])

    def work():
        with hour.open("rb") as stream:
            quietly([*COMMAND, "watch", model.path, "-"], stdin=stream)

    return work


def _run_command(places, fuser):
    data = write_clips(places.sounds, machines=10, train=650, test=350)
    manifest = yaml.safe_load(DEFAULT_MANIFEST.read_text()) | {"fusion": {"use": fuser}}
    (path := places.scratch / f"{fuser}.yaml").write_text(yaml.safe_dump(manifest))
    cache = places.scratch.parent / "cache"  # the cold side's, which runs first

    def work():
        quietly([*COMMAND, "run", path, "--data", data, "--cache", cache], cwd=places.scratch)

    return work


@dataclass(frozen=True)
class Row:
    job: str
    against: str
    target: float
    ours: object
    peer: object
    """A function, or a number of seconds."""
    real: bool = False
    """It needs the real recordings."""


def _default(clips):
    sides = partial(default_ours, clips=clips), partial(default_peer, clips=clips)
    return Row(f"The default, fit and score, {clips:,} clips", "PyOD", 3, *sides)


_PLAIN = "plain PyTorch"
ROWS = {
    "logmel": Row("Log-mel of 2,000 files into the store", "librosa", 4, logmel_ours, logmel_peer),
    "shortterm": Row(
        "Short-term features of 50 clips", "pyAudioAnalysis", 25, shortterm_ours, shortterm_peer
    ),
    "autoencoder": Row(
        "Baseline autoencoder, 4 types", "Keras", 3, autoencoder_ours, autoencoder_peer, True
    ),
    "gmm": Row(
        "GMM, files to scores", "pyAudioAnalysis, scikit-learn", 5, gmm_ours, gmm_peer, True
    ),
    "linear": Row("Linear classifier, 2 repeats", _PLAIN, 2, linear_ours, linear_peer, True),
    "resnet": Row("ResNet, 2 repeats of 5 epochs", _PLAIN, 2, resnet_ours, resnet_peer, True),
    "semivae": Row("Semi-VAE, 12 machines", _PLAIN, 2, semivae_ours, semivae_peer, True),
    "small": _default(20),
    "large": _default(2000),
    "search": Row("2,000-setting fusion search", "roc_auc_score", 20, search_ours, search_peer),
    "cold": Row("One clip, cold process, 5 times", "PyOD", 3, cold_ours, cold_peer),
    "watch": Row("watch, an hour on one core", "real time", 200, watch_ours, 3600.0),
    "fuser": Row(
        "Another fuser on 10,000 clips",
        "the cold run",
        20,
        partial(_run_command, fuser="max"),
        partial(_run_command, fuser="mean"),
    ),
}
