"""`asd-host new-plugin` and docs/plugins.md, followed as an author would."""

import csv
import dataclasses
import inspect
import os
import re
import site
import subprocess
import sysconfig
import venv
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from asd_host import contract
from asd_host.builtin import DEFAULT_MANIFEST
from asd_host.cli import main
from asd_host.manifest import load_manifest
from asd_host.registry import hookspecs
from asd_host.registry.plugins import Registry
from asd_host.simulation import simulate, write_dataset
from asd_host.testing import checks

PAGE = (Path(__file__).parent.parent / "docs" / "plugins.md").read_text("utf-8")
COMMANDS = re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)
DETECTOR, TEST = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)


def shell_in(folder):
    """Runs commands in a virtual environment that sees this one, and leaves it unchanged."""
    home = folder / ".venv"
    venv.create(home, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": home}))
    lines = (f"import site; site.addsitedir({path!r})\n" for path in site.getsitepackages())
    (packages / "outer.pth").write_text("".join(lines))
    for name, module in {"pip": "pip", "asd-host": "asd_host", "pytest": "pytest"}.items():
        (home / "bin" / name).write_text(f'#!/bin/sh\nexec python -P -m {module} "$@"\n')
        (home / "bin" / name).chmod(0o755)
    environment = {
        **os.environ,
        "PATH": f"{home / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "PIP_NO_INDEX": "1",
        "PIP_NO_BUILD_ISOLATION": "0",  # pip takes this as the value of build isolation
    }

    def shell(script, cwd=folder, **variables):
        done = subprocess.run(
            ["sh", "-ec", script],
            cwd=cwd,
            env=environment | variables,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return shell


def scored_rows(run):
    with (run / "scores.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert {row["status"] for row in rows} == {"ok"}
    return rows


def default_members():
    return set(load_manifest(DEFAULT_MANIFEST, Registry()).names)


def test_the_tutorial_ends_with_a_new_member_among_ours(tmp_path):
    start, check, simulated, real, local = COMMANDS
    shell, package = shell_in(tmp_path), tmp_path / "asd-plugin-kurtosis"
    shell(start)
    (package / "asd_plugin_kurtosis" / "__init__.py").write_text(DETECTOR)
    (package / "tests" / "test_page.py").write_text(TEST)

    assert "Bands from 0 Hz" in shell(check, package)
    assert "kurtosis" in shell(simulated, package)
    shell(real, package, DATA="simulated")
    assert "checks passed" in shell(local, package)
    assert "12 passed" in shell("pytest -q tests/test_page.py", package)

    rows = scored_rows(package / "runs" / "real")
    assert default_members() | {"kurtosis"} <= set(rows[0])
    assert len({row["kurtosis"] for row in rows}) == len(rows)


def test_the_tutorials_slip_fails_the_check_that_it_says(tmp_path):
    file = tmp_path / "slip.py"
    file.write_text(DETECTOR.replace(" + 1e-12", ""))
    (silent,) = (c for c in checks("slip", local_files=[file]) if c.title == "silent input")
    with pytest.warns(RuntimeWarning), pytest.raises(AssertionError, match="floor"):
        silent()


@pytest.mark.parametrize(
    ("kind", "name"), [("detector", "score"), ("extractor", "my-bands_2"), ("fuser", "null")]
)
def test_a_new_plugin_installs_passes_and_runs(tmp_path, kind, name):
    """Under names that are also a column of scores.csv, no Python name, and a YAML value."""
    shell = shell_in(tmp_path)
    write_dataset(tmp_path / "DIR", kinds=["pump"], train=6, normal=2, faulty=2, seconds=2)
    advice = shell(f"asd-host new-plugin {name} --kind {kind}").partition("Next:")[2]
    assert "All 12 checks passed" in shell(advice.replace("--output", "--jobs 0 --output"))
    assert "12 passed" in shell("pytest -q", tmp_path / f"asd-plugin-{name}")
    added = {"detector": {"my_score"}, "extractor": {name}, "fuser": set()}[kind]
    assert default_members() | added <= set(scored_rows(tmp_path / "runs" / name)[0])


def test_a_new_command_and_a_new_decoder_install_pass_and_work(tmp_path, pump_model):
    shell = shell_in(tmp_path)
    for name, kind, count in ("worst", "command", 3), ("smp", "decoder", 6):
        advice = shell(f"asd-host new-plugin {name} --kind {kind}").partition("Next:")[2]
        assert f"All {count} checks passed" in shell(advice)
        assert f"{count} passed" in shell("pytest -q", tmp_path / f"asd-plugin-{name}")
    (tmp_path / "new").mkdir()
    for name, fault in ("fine", None), ("leak", "leak"):
        sound = simulate("pump", seconds=2, seed=99, fault=fault)
        np.savetxt(tmp_path / "new" / f"{name}.smp", sound, header="rate 16000")
    assert "new/leak.smp  ok" in shell(f"asd-host worst {pump_model} new --top 1")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("My Plugin", 'Try "my-plugin"'),
        ("asd-plugin-hum", 'Try "hum"'),
        ("asd_plugin_hum", 'Try "hum"'),
        ("a.b", 'Try "a-b"'),
        ("../up", "cannot name"),
        ("2fast", "cannot name"),
        ("hum\n", "cannot name"),
        ("", "cannot name"),
        ("x" * 41, "up to 40"),
        ("mean", "already a plugin"),
        ("pretrained", "already a plugin"),
        ("mine", "exists already"),
    ],
)
def test_a_name_that_cannot_work_is_refused_and_nothing_changes(
    tmp_path, monkeypatch, name, message
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "asd-plugin-mine").mkdir()
    result = CliRunner().invoke(main, ["new-plugin", name])
    assert result.exit_code == 2
    assert message in result.stderr
    assert list(tmp_path.rglob("*")) == [tmp_path / "asd-plugin-mine"]


def test_a_failed_write_leaves_no_half_package(tmp_path, monkeypatch):
    def full(*arguments):
        raise OSError("No space left on device")

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Path, "write_text", full)
    result = CliRunner().invoke(main, ["new-plugin", "hum"])
    assert (result.exit_code, list(tmp_path.iterdir())) == (1, [])


def quoted(text):
    return set(re.findall(r"`(\w+)[`(]", text))


def test_every_hook_and_name_of_the_contract_is_documented():
    source = inspect.getsource(contract) + inspect.getsource(hookspecs)
    defined = re.findall(r"^(?:class |def )?([A-Za-z]\w*)(?:\(|:| =)", source, re.MULTILINE)
    assert {"asd_fusers", "asd_commands", "Clip", "CONTRACT", "State"} <= set(defined)
    assert set(defined) - {"hookspec"} <= quoted(PAGE)


@pytest.mark.parametrize(
    "cls",
    [
        cls
        for cls in vars(contract).values()
        if inspect.isclass(cls) and cls.__module__ == contract.__name__
        if cls is not contract.Options
    ],
)
def test_each_class_has_a_table_of_exactly_its_members(cls):
    section = re.search(rf"### (?:Every )?`{cls.__name__}`\n(.*?)\n#", PAGE, re.DOTALL)[1]
    documented = quoted(" ".join(re.findall(r"^\|(.*?)\|", section, re.MULTILINE)))
    members = {*vars(cls), *inspect.get_annotations(cls)}
    if dataclasses.is_dataclass(cls):
        members = {field.name for field in dataclasses.fields(cls)}
    assert documented == {name for name in members if not name.startswith("_")}


def test_the_documented_building_blocks_exist():
    rows = re.findall(r"^\| `(asd_host\.\w+)` \|([^|]*)\|$", PAGE, re.MULTILINE)
    assert rows
    for module, offers in rows:
        assert quoted(offers) <= set(dir(import_module(module)))


def test_every_check_is_documented():
    for check in (
        checks("mean") + checks("neighbour") + checks("wav", samples=["x"]) + checks("demo")
    ):
        assert f"| {check.title} |" in PAGE
