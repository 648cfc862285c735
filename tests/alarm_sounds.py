"""Simple simulated sounds, and alarms that are calibrated on given scores for them."""

import numpy as np
from scipy import signal

from asd_host.audio.statistics import signal_statistics
from asd_host.builtin import alarm
from asd_host.pipeline.alarm import NormalClips

RATE = 16000
TIME = np.arange(RATE) / RATE


def noise(seed):
    return np.random.default_rng(seed).normal(size=RATE)


def running(seed=99):
    return 0.02 * noise(seed) + 0.05 * np.sin(2 * np.pi * 500 * TIME)


def idling(seed=99):
    hum = 0.01 * np.sin(2 * np.pi * 120 * TIME)
    return 0.001 * signal.lfilter([1], [1, -0.9], noise(seed)) + hum


def room(seed=0):
    return 0.0002 * signal.lfilter([1], [1, -0.95], noise(seed))


def row(sound):
    return signal_statistics(sound, RATE)


def rows(sounds):
    return np.array([row(sound) for sound in sounds])


def calm(clips, seed=0):
    return np.random.default_rng(seed).normal(size=clips)


def calibrated(statistics, scores=None, rate=0.01, additions=None):
    scores = calm(len(statistics), 1) if scores is None else np.asarray(scores, float)
    additions = np.zeros(len(scores), int) if additions is None else np.asarray(additions)
    conditions = alarm.group(statistics, additions, 5).conditions
    outliers = alarm.find_outliers(scores[:, None], statistics, conditions, additions).mask
    normal = NormalClips(scores, statistics, conditions, additions, outliers, 5)
    return alarm.calibrate(normal, rate)
