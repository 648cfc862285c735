"""Each check, against a plugin that is broken in just that way."""

import random
import sys
from textwrap import dedent, indent

import numpy as np
import pytest
from click.testing import CliRunner

from asd_host import UsageError
from asd_host.cli import main
from asd_host.registry.plugins import Registry
from asd_host.testing import CheckFailed, checks

SOUND = """
import random
import numpy as np
from pydantic import Field
import asd_host

SHARED = {}

class Detector(asd_host.Detector):
    reads = "waveform"
    def fit(self, training):
        return {"level": np.mean([clip.data.std() for clip in training.clips])}
    def score(self, clip):
        return abs(float(clip.data.std()) - self.state["level"])

class Extractor(asd_host.Extractor):
    def extract(self, samples, rate):
        return samples.reshape(-1, 100).std(axis=1, keepdims=True)

class Fuser(asd_host.Fuser):
    def fuse(self, scores):
        return scores.mean()
"""


def write_plugin(folder, kind, body="", top="", name="trial"):
    """A sound component of this kind, with ``body`` overriding parts of it."""
    file = folder / f"{name}.py"
    file.write_text(
        f"{SOUND}\n{top}\n"
        f"class Mine({kind.capitalize()}):\n    'Described.'\n{indent(dedent(body), '    ')}\n"
        f"@asd_host.hookimpl\ndef asd_{kind}s():\n    return [Mine]\n"
    )
    return file


def checks_by_title(file, **keywords):
    return {check.title: check for check in checks(file.stem, local_files=[file], **keywords)}


DECLARED, DESCRIBED = "valid declarations", "described options"
OUTPUT, LIGHT = "finite output of the right shape", "light import"
READ_ONLY, SILENT, SHORT = "read-only input", "silent input", "short input"
SEED, ORDER = "same seed, same result", "order of clips irrelevant"
FRESH, GLOBAL = "state restored in a fresh process", "global random state untouched"
FAULT = "a planted fault scores higher"
CONSTANT, EXTREME = "constant members", "extreme members"

SCORE = "def score(self, clip):\n    "
FIT = "def fit(self, training):\n    "
EXTRACT = "def extract(self, samples, rate):\n    "
FUSE = "def fuse(self, scores):\n    "
EXPLAIN = "def explain(self, clip):\n    return asd_host.Explanation"
STANDARDISE = (
    f"{FIT}return {{'spread': np.ptp(training.normal, axis=0)}}\n"
    f"{FUSE}return (scores / self.state['spread']).mean()"
)

# The check that must fail, the kind of component, what is wrong with it, and what the message says.
BROKEN = [
    (DECLARED, "detector", "scope = 'id'", "'machine' or 'type' or 'all'"),
    (DECLARED, "detector", "reads = 'audio'", "'waveform' or 'features'"),
    (DECLARED, "extractor", "revision = '2'", "whole number"),
    (DECLARED, "fuser", "name = 'Mine'", "lower-case"),
    (DESCRIBED, "detector", "class Options(asd_host.Options):\n    depth: int = 3", "depth"),
    (DESCRIBED, "fuser", "__doc__ = None", "docstring"),
    (OUTPUT, "detector", f"{SCORE}return np.nan", "not a finite score"),
    (OUTPUT, "detector", f"{SCORE}return clip.data[:3]", "not one number"),
    (OUTPUT, "detector", f"{FIT}return {{'model': object()}}", 'under "model"'),
    (OUTPUT, "detector", f"{FIT}np.stack([c.data for c in training.clips])", "1.5 to 2.5 s"),
    (OUTPUT, "detector", f"{FIT}self.x = 1; return {{}}\n{SCORE}return self.x", "self.state"),
    (OUTPUT, "detector", f"{EXPLAIN}(900, 100, 3)", "low_hz <= high_hz"),
    (OUTPUT, "detector", f"{EXPLAIN}(1, 9, 3, span=(0.5, 1.7))", "fractions"),
    (OUTPUT, "extractor", f"{EXTRACT}return samples", r"not \(frames, dims\)"),
    (OUTPUT, "extractor", f"{EXTRACT}return np.ones((3, 3))", "float32"),
    (OUTPUT, "extractor", "def hertz(self, rate):\n    return np.ones(7)", "each of the 1 dims"),
    (OUTPUT, "extractor", "def fingerprint(self):\n    return None", "must return text"),
    (OUTPUT, "fuser", f"{FUSE}return scores", "not one number"),
    (READ_ONLY, "extractor", f"{EXTRACT}samples *= 2", "work on a copy"),
    (READ_ONLY, "fuser", f"{FUSE}scores.sort()", "work on a copy"),
    (READ_ONLY, "detector", f"{SCORE}x = clip.data; x.setflags(write=1); x *= 2; return 1", "Copy"),
    (SILENT, "detector", f"{SCORE}return np.log(clip.data.std())", "(?s)silence.*floor"),
    (SILENT, "extractor", f"{EXTRACT}return np.log(super().extract(samples, rate))", "floor"),
    (SHORT, "detector", f"{SCORE}return clip.data[clip.rate]", "(?s)0.25 s.*Pad"),
    (SHORT, "detector", f"reads = 'features'\n{SCORE}return clip.data[1, 0]", "one frame"),
    (SHORT, "extractor", f"{EXTRACT}return samples[None, :]", "4000 dims, after 32000"),
    (SEED, "detector", f"{FIT}return {{'level': np.random.default_rng().random()}}", "seed"),
    (SEED, "detector", f"{FIT}return {{'level': np.random.random()}}", "seed"),
    (SEED, "extractor", f"{EXTRACT}return np.ones((random.randint(1, 99), 1), 'f')", "shape"),
    (ORDER, "detector", f"n = 0\n{SCORE}self.n += 1; return self.n", "Keep nothing"),
    (
        ORDER,
        "fuser",
        f"top = 0\n{FUSE}self.top = max(self.top, scores[0]); return self.top",
        "Keep",
    ),
    (FRESH, "detector", f"{FIT}SHARED[0] = 1; return {{}}\n{SCORE}return SHARED[0]", "KeyError"),
    (FRESH, "fuser", f"{FIT}SHARED[0] = 1; return {{}}\n{FUSE}return len(SHARED)", "change in"),
    (GLOBAL, "detector", f"{FIT}np.random.seed(training.seed); return {{'level': 0}}", "numpy"),
    (GLOBAL, "fuser", f"{FUSE}return 0 * random.random()", "generator of random"),
    (FAULT, "detector", f"{SCORE}return -super().score(clip)", "negate"),
    (FAULT, "detector", f"{SCORE}return 1.0", "AUC of 0.50"),
    (FAULT, "extractor", f"{EXTRACT}return np.ones((3, 3), 'f')", "depend on the samples"),
    (FAULT, "fuser", f"{FUSE}return -scores.mean()", "negate"),
    (CONSTANT, "fuser", STANDARDISE, "(?s)a constant member.*stand-in"),
    (EXTREME, "fuser", f"{FUSE}return np.exp(scores).sum()", "logarithms"),
]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("title", "kind", "body", "message"), BROKEN, ids=[f"{row[0]}: {row[3]}" for row in BROKEN]
)
def test_a_broken_plugin_is_caught(tmp_path, title, kind, body, message):
    check = checks_by_title(write_plugin(tmp_path, kind, body))[title]
    with pytest.raises(CheckFailed, match=message):
        check()


@pytest.mark.parametrize("kind", ["detector", "extractor", "fuser"])
def test_the_unbroken_plugin_passes_and_every_check_has_a_broken_one(tmp_path, kind):
    suite = checks_by_title(write_plugin(tmp_path, kind))
    for check in suite.values():
        check()
    assert set(suite) <= {LIGHT, *(row[0] for row in BROKEN)}


@pytest.mark.parametrize(
    ("top", "message"),
    [
        ("import matplotlib", "imports matplotlib"),
        ("import sys; sys.modules.update({f'big.part{n}': sys for n in range(600)})", "modules"),
    ],
)
def test_a_heavy_import_is_caught_even_if_this_process_has_it(tmp_path, top, message):
    file = write_plugin(tmp_path, "detector", f"{FIT}raise ValueError", top=top)
    try:
        with pytest.raises(CheckFailed, match=message):
            checks_by_title(file)[LIGHT]()
    finally:
        for number in range(600):
            sys.modules.pop(f"big.part{number}", None)


def test_seeding_torch_is_caught(tmp_path):
    pytest.importorskip("torch")
    body = f"{FIT}import torch; torch.manual_seed(training.seed); return {{'level': 0}}"
    with pytest.raises(CheckFailed, match="generator of torch"):
        checks_by_title(write_plugin(tmp_path, "detector", body))[GLOBAL]()


def test_the_callers_generators_are_put_back(tmp_path):
    body = f"{FIT}return {{'level': np.random.random() + random.random()}}"
    check = checks_by_title(write_plugin(tmp_path, "detector", body))[OUTPUT]
    before = random.getstate(), np.random.get_state()[1:3]
    check()
    np.testing.assert_equal((random.getstate(), np.random.get_state()[1:3]), before)


@pytest.mark.parametrize(("scope", "inside"), [("machine", 1), ("type", 2), ("all", 6)])
def test_training_follows_the_scope_and_all_checks_share_two_fits(tmp_path, scope, inside):
    body = (
        f"scope = {scope!r}\nreads = 'features'\nneeds_negatives = True\nseen = []\n"
        f"{FIT}self.seen.append(training); return super().fit(training)"
    )
    file = write_plugin(tmp_path, "detector", body)
    suite = checks_by_title(file)
    for title in (OUTPUT, READ_ONLY, SILENT, SHORT, SEED, ORDER, GLOBAL):
        suite[title]()
    training, _ = Registry([file]).find("detector", "trial").seen
    own, others = ({clip.machine for clip in c} for c in (training.clips, training.negatives))
    assert (len(own), len(others), len(own | others)) == (inside, 6 - inside, 6)
    assert training.clips[0].data.shape[1] == len(training.clips[0].hertz) == 128


def test_a_detector_can_be_fed_by_a_named_extractor(tmp_path):
    narrow = write_plugin(tmp_path, "extractor", name="narrow")
    body = f"reads = 'features'\n{SCORE}return clip.data.mean(axis=0).item()"
    file = write_plugin(tmp_path, "detector", body)
    with pytest.raises(CheckFailed):
        checks_by_title(file)[OUTPUT]()
    for check in checks("trial", features="narrow", local_files=[file, narrow]):
        check()


def test_each_component_gets_the_options_that_it_has(tmp_path):
    top = dedent("""
        class Other(Fuser):
            name = "other"
            class Options(asd_host.Options):
                sign: int = 1
            def fuse(self, scores):
                return self.options.sign * scores.mean()
        @asd_host.hookimpl
        def asd_fusers():
            return [Other]
    """)
    file = write_plugin(tmp_path, "detector", top=top)
    suite = checks("trial", {"sign": -1}, local_files=[file])
    detector, fuser = (check for check in suite if check.title == FAULT)
    assert str(fuser) == f"fuser trial: {FAULT}"
    detector()
    with pytest.raises(CheckFailed, match="negate"):
        fuser()
    assert {check.kind for check in checks("trial.other", local_files=[file])} == {"fuser"}
    with pytest.raises(UsageError, match=r"options\.sign"):
        checks("trial", {"sign": "minus"}, local_files=[file])


OPTIONS = "class Options(asd_host.Options):\n    gain: float = Field(1, description='Gain.')\n"
GAINED = f"{OPTIONS}{FUSE}return self.options.gain * scores.mean()"


def call(*arguments):
    return CliRunner().invoke(main, ["check", *map(str, arguments)])


def test_the_command_lists_each_result_and_fails_with_status_1(tmp_path):
    file = write_plugin(tmp_path, "fuser", GAINED)
    good = call("trial", "--plugin", file)
    assert (good.exit_code, good.stdout.count("  ok  ")) == (0, 12)
    bad = call("trial", "--plugin", file, "--options", "gain: -1e-3")
    assert bad.exit_code == 1
    assert f"FAIL  {FAULT}" in bad.stdout
    assert "1 of 12 checks failed" in bad.stderr


def test_the_command_gives_one_cause_once(tmp_path):
    file = write_plugin(tmp_path, "detector", f"{FIT}raise ValueError('no luck')")
    result = call("trial", "--plugin", file)
    assert result.stdout.count("ValueError: no luck") == 1
    assert f"ok    {LIGHT}" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["trail"], 'Did you mean "trial"?'),
        (["trial.none"], "Choose from: trial"),
        (["trial.py"], "asd-host check trial --plugin trial.py"),
        (["trial", "--options", "{gian: 2}"], 'Did you mean "gain"?'),
        (["trial", "--options", "{gain: 2, gain: 3}"], "given twice"),
        (["trial", "--options", "gain=2"], "write a mapping"),
        (["trial", "--options", "{gain: "], "not valid YAML"),
        (["trial", "--features", "trial"], "has no extractor"),
    ],
)
def test_a_wrong_call_has_status_2(tmp_path, arguments, message):
    result = call(*arguments, "--plugin", write_plugin(tmp_path, "fuser", GAINED))
    assert result.exit_code == 2
    assert message in result.stderr
