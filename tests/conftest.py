"""Simulated recordings, models and manifests that the host's tests share."""

import importlib
import secrets
import shutil
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

import asd_host
from asd_host.cli import main
from asd_host.registry.origins import _scan
from asd_host.simulation import write_dataset

SMALL = {
    "features": {"bands": {"use": "spectrum"}},
    "detectors": {"near": {"use": "neighbour"}, "white": {"use": "signature"}},
}


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    """Two machines in the DCASE layout, each with 8 + 3 + 3 clips of 1 s. Not to be changed."""
    root = tmp_path_factory.mktemp("simulated")
    write_dataset(root, kinds=["fan", "pump"], train=8, normal=3, faulty=3, seconds=1)
    return root


@pytest.fixture
def own_data(simulated, tmp_path):
    """A copy that a test may change."""
    return shutil.copytree(simulated, tmp_path / "data")


@pytest.fixture(scope="session")
def pump_model(tmp_path_factory):
    """The path of the default, fitted on 30 clips of 2 s of a simulated pump."""
    root = tmp_path_factory.mktemp("fitted")
    write_dataset(root, kinds=["pump"], train=30, normal=0, faulty=0, seconds=2)
    with asd_host.fit(root, root / "pump.h5") as model:
        return model.path


@pytest.fixture
def write_manifest(tmp_path):
    """Write a quick manifest, with the given sections in place of its own."""

    def write(**sections):
        path = tmp_path / "manifest.yaml"
        path.write_text(yaml.safe_dump(SMALL | sections, sort_keys=False))
        return path

    return write


@pytest.fixture
def run_small(write_manifest, simulated, tmp_path):
    """Run such a manifest with a cache of this test's own."""

    def run(data=simulated, output="out", cache="cache", jobs=0, plugins=(), **sections):
        folders = {"output": tmp_path / output, "cache": tmp_path / cache}
        manifest = write_manifest(**sections)
        return asd_host.run(manifest, data=data, jobs=jobs, plugins=plugins, **folders)

    return run


@pytest.fixture(scope="session")
def unruly():
    return Path(__file__).parent / "data" / "unruly.py"


@pytest.fixture
def asd():
    """Call the command line in this process. A traceback fails the test."""

    def call(*words, **keywords):
        return CliRunner().invoke(main, [*map(str, words)], catch_exceptions=False, **keywords)

    return call


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Put a distribution with one entry point on the path, and return its module's file."""
    (site := tmp_path / "site").mkdir()
    monkeypatch.syspath_prepend(site)

    def install(name, source, group="asd_host", distribution="made"):
        module = f"{distribution}_{secrets.token_hex(4)}"
        (site / f"{module}.py").write_text(source)
        info = site / f"{distribution}-1.0.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Name: {distribution}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[{group}]\n{name} = {module}\n")
        importlib.invalidate_caches()
        _scan.cache_clear()  # the folder's mtime may not have moved on yet
        return site / f"{module}.py"

    return install
