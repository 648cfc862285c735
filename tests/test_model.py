import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

import asd_host
from asd_host.errors import DamagedFile
from asd_host.model.schema import FORMAT_VERSION
from asd_host.store import read_state, write_state

FORMAT_1 = Path(__file__).parent / "data" / "format-1"


@pytest.fixture
def edited(pump_model, tmp_path):
    def edit(change):
        path = shutil.copy(pump_model, tmp_path / "edited.h5")
        with h5py.File(path, "r+") as file:
            contents = read_state(file["contents"])
            change(file, contents)
            del file["contents"]
            write_state(file.create_group("contents"), contents)
        return path

    return edit


def use(path):
    noise = np.random.default_rng(0).normal(0, 0.02, 32000)
    return asd_host.load_model(path).score_samples(noise, 16000)


def test_a_model_of_format_1_gives_the_scores_that_it_always_gave():
    """Its files, of simulated sound, are never made again: a new format brings a migration."""
    expected = json.loads((FORMAT_1 / "scores.json").read_text())
    with asd_host.load_model(FORMAT_1 / "model.h5") as model:
        verdicts = {verdict.path.name: verdict for verdict in model.score(FORMAT_1)}
    assert verdicts.keys() == expected.keys()
    for name, then in expected.items():
        assert verdicts[name].score == pytest.approx(then["score"], abs=1e-2)
        assert verdicts[name].members == pytest.approx(then["members"], rel=1e-3, abs=1e-3)
        assert verdicts[name].alarm == then["alarm"]


def test_a_model_of_format_1_can_be_added_to(tmp_path):
    model = asd_host.fit(FORMAT_1 / "normal.flac", tmp_path / "new.h5", add=FORMAT_1 / "model.h5")
    assert [baseline.recordings for baseline in model.machines.values()] == [13]


def test_a_model_of_format_1_keeps_what_it_said_of_itself():
    with h5py.File(FORMAT_1 / "model.h5") as file:
        stored = json.loads(file["contents/@json"][:].tobytes())
    model = asd_host.load_model(FORMAT_1 / "model.h5")
    (baseline,), then = model.machines.values(), stored["machines"][0]["norms"]
    assert (baseline.clip_seconds, baseline.recordings, baseline.seconds) == (1, 12, 12)
    assert baseline.median_score == then["usual"]
    assert list(model.notes) == stored["notes"]


def test_a_model_of_format_1_without_its_training_gets_limits_from_its_summaries(tmp_path):
    with h5py.File(shutil.copy(FORMAT_1 / "model.h5", tmp_path), "r+") as file:
        stored = json.loads(file["contents/@json"][:].tobytes()) | {"keeps_training": False}
        del file["contents/@json"], file["machines/0/training"]
        write_state(file["contents"], stored)
    bare, whole = (
        asd_host.load_model(f / "model.h5").score(FORMAT_1) for f in (tmp_path, FORMAT_1)
    )
    assert [(v.score, v.kind) for v in bare] == [(v.score, v.kind) for v in whole]
    assert bare[0].threshold == pytest.approx(whole[0].threshold)


def test_every_older_format_has_a_fixture():
    fixtures = {path.name for path in FORMAT_1.parent.glob("format-*")}
    assert fixtures >= {f"format-{version}" for version in range(1, FORMAT_VERSION)}


def test_a_newer_format_says_so(edited):
    path = edited(lambda file, _: file.attrs.modify("format_version", 99))
    with pytest.raises(asd_host.UsageError, match=r"format 99, newer .* Upgrade"):
        use(path)


def test_a_missing_plugin_is_named(edited):
    path = edited(lambda _, contents: contents["manifest"]["fusion"].update(use="elsewhere"))
    with pytest.raises(asd_host.UsageError, match='plugin "elsewhere" is not installed'):
        use(path)


@pytest.mark.parametrize(
    ("entry", "message"),
    [({"revision": 99}, "fitted at revision 99"), ({"fingerprint": "abc"}, "fitted with abc")],
)
def test_an_incompatible_plugin_is_named(edited, entry, message):
    path = edited(lambda _, contents: contents["components"]["fuser mean"].update(entry))
    with pytest.raises(asd_host.UsageError, match=f'fuser "mean" was {message}'):
        use(path)


@pytest.mark.parametrize("name", ["fits", "fits/0", "machines/0/fuser"])
def test_a_link_to_another_file_is_not_followed(edited, pump_model, name):
    def link(file, _):
        del file[name]
        file[name] = h5py.ExternalLink(str(pump_model), name)

    with pytest.raises(DamagedFile, match="is a link"):
        use(edited(link))


def test_a_model_fitted_with_a_local_file_does_not_load_it(run_small, unruly, simulated):
    path = run_small(plugins=[unruly], detectors={"lot": {"use": "unruly"}}).model.path
    assert str(unruly).encode() not in path.read_bytes()
    with pytest.raises(asd_host.UsageError, match="not installed"):
        asd_host.load_model(path).score(simulated / "fan/test")
    model = asd_host.load_model(path, plugins=[unruly])
    assert len(model.score(simulated / "fan/test", jobs=0)) == 6


def test_what_is_no_model_is_refused_with_its_cause(asd, pump_model, simulated, tmp_path):
    sound = next(simulated.rglob("*.wav"))
    h5py.File(tmp_path / "other.h5", "w").close()
    (tmp_path / "half.h5").write_bytes(pump_model.read_bytes()[:20_000])
    for path, cause in [
        (sound, "is not a model"),
        (tmp_path / "absent.h5", "no model at"),
        (tmp_path / "other.h5", "not an asd-host model"),
        (tmp_path / "half.h5", "is damaged"),
    ]:
        result = asd("score", path, sound)
        assert result.exit_code in (1, 2)
        assert cause in result.stderr
