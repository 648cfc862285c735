"""A plugin that misbehaves on request."""

import os
import signal
import time
from contextlib import suppress
from pathlib import Path

import numpy as np

import asd_host


class Trouble(asd_host.Options):
    how: str = "none"
    when: str = "score"
    mark: str = ""


def misbehave(options, when, value):
    if options.when != when:
        return value
    match options.how:
        case "raise":
            raise ZeroDivisionError("as asked")
        case "exit":
            raise SystemExit(0)
        case "refuse":
            raise asd_host.UnreadableRecording("as asked")
        case "nan":
            return value * np.float32("nan")
        case "shape":
            return np.zeros(3, np.float32)
        case "object":
            return {"model": object()}
        case "print":
            print("chatter")
        case "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        case "kill-once":
            with suppress(FileExistsError):
                Path(options.mark).touch(exist_ok=False)
                os.kill(os.getpid(), signal.SIGKILL)
        case "hang":
            Path(options.mark, str(os.getpid())).touch()
            time.sleep(120)
    return value


class Loudness(asd_host.Extractor):
    Options = Trouble

    def extract(self, samples, rate):
        return misbehave(self.options, "extract", samples.std(keepdims=True)[None])


class Lottery(asd_host.Detector):
    """Loudness, plus a number drawn from the seed."""

    Options = Trouble
    holdout = "split"

    def fit(self, training):
        training.curve("luck", [1, 3, 2])
        state = {
            "offset": np.random.default_rng(training.seed).random(),
            "heard": [str(clip.machine) for clip in training.clips],
        }
        return misbehave(self.options, "fit", state)

    def score(self, clip):
        return misbehave(self.options, "score", float(clip.data.mean()) + self.state["offset"])


class First(asd_host.Fuser):
    Options = Trouble

    def fuse(self, scores):
        return misbehave(self.options, "fuse", scores[0])


@asd_host.hookimpl
def asd_extractors():
    return [Loudness]


@asd_host.hookimpl
def asd_detectors():
    return [Lottery]


@asd_host.hookimpl
def asd_fusers():
    return [First]
