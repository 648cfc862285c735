"""The manual's examples run, and it names all that there is."""

import re
import shlex
import shutil
from importlib.metadata import distribution
from pathlib import Path

import pytest
import soundfile
from pydantic import BaseModel

import asd_host
from asd_host.manifest import Manifest
from asd_host.manifest.schema import DetectorUse, Use
from asd_host.simulation import simulate

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("plugins/*/README.md")]


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text()


def blocks(name, language):
    found = re.findall(rf"```{language}\n(.*?)```", page(name), re.DOTALL)
    assert found
    return found


@pytest.fixture
def desk(tmp_path, monkeypatch, simulated):
    """The folders that the examples speak of."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    sounds = {
        "normal/a.wav": simulate("pump", seconds=60),
        "confirmed/a.wav": simulate("pump", seconds=5, seed=1),
        "today/0900.wav": simulate("pump", seconds=15, seed=2, fault="leak"),
        "plant/pump-1/a.wav": simulate("pump", seconds=8),
        "plant/fan/a.wav": simulate("fan", seconds=8),
    }
    for name, sound in sounds.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(name, sound, 16000)
    Path("dev_data").symlink_to(simulated)
    shutil.copytree(ROOT / "manifests", "manifests")


def test_the_monitoring_pages_work_as_typed(desk, asd):
    printed = ""
    for line in "".join(blocks("monitoring", "sh") + blocks("watching", "sh")).splitlines():
        piped = Path("today/0900.wav").read_bytes() if "|" in line else None
        result = asd(*shlex.split(line.rpartition("asd-host ")[2]), input=piped)
        assert result.exit_code == 0, result.stderr
        printed += result.stdout
    assert "ALARM" in printed
    assert '"ongoing": true' in printed
    assert list(Path("events").iterdir())


def test_the_python_examples_run(desk, capsys):
    exec("".join(blocks("python", "python") + blocks("architecture", "python")), {})
    assert "fault 0.0 True" in capsys.readouterr().out


def test_the_example_manifest_is_valid(tmp_path):
    (tmp_path / "example.yaml").write_text(blocks("manifest", "yaml")[0])
    assert asd_host.validate(tmp_path / "example.yaml").names == ("ae", "shift")


def keys(model, prefix=""):
    for name, field in model.model_fields.items():
        if entry := {"features": Use, "detectors": DetectorUse}.get(prefix + name):
            yield from keys(entry, f"{name}.NAME.")
        elif isinstance(field.default, BaseModel):
            yield from keys(type(field.default), f"{name}.")
        else:
            yield prefix + name


def test_every_key_manifest_and_command_is_documented():
    names = [*keys(Manifest), *(path.name for path in ROOT.glob("manifests/*.yaml"))]
    assert [name for name in names if f"`{name}`" not in page("manifest")] == []
    commands = distribution("asd-host").entry_points.select(group="asd_host.commands").names
    assert len(commands) > 10
    assert [name for name in commands if f"`asd-host {name}" not in page("commands")] == []


@pytest.mark.parametrize("path", PAGES, ids=lambda path: str(path.relative_to(ROOT)))
def test_links_lead_somewhere(path):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text()):
        file = path.parent / (target or path.name)
        assert file.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-").lower() for h in headings]
