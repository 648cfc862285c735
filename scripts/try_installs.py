"""Try each install of docs/install.md in a new environment outside the checkout: `make installs`.

It needs a package index for other people's packages, and takes some minutes. The git URLs see only
what is committed. uv makes the environments and puts in the host's declared dependencies, which
saves most of the time; pip then runs the documented command.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
DIST = ROOT / "dist"
GIT = f"git+{ROOT.as_uri()}"
PLUGINS = sorted(
    path.name.removeprefix("asd-plugin-") for path in ROOT.glob("plugins/asd-plugin-*")
)
SHORT_TRAINING = "epochs: 4, batch_size: 128, learning_rate: 0.01"
CHECK_OPTIONS = {
    "autoencoder": f"{{{SHORT_TRAINING}}}",
    "classifier": f"{{{SHORT_TRAINING}, frames: 5, bands: 12}}",
    "discriminative": "{epochs: 2, epoch_size: 128}",
    "semivae": "{epochs: 2}",
    "shortterm": "{window: 400}",  # The default window does without pyAudioAnalysis.
}
NEEDS_WEIGHTS = {"pretrained"}

IMPORT_EVERY_MODULE = """
import importlib, pkgutil, sys
package = importlib.import_module(sys.argv[1])
for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
    if not module.name.endswith("__main__"):
        importlib.import_module(module.name)
"""
SIMULATE = """
from importlib.util import find_spec
from pathlib import Path
from asd_host.simulation import write_dataset
assert not any(map(find_spec, ["torch", "librosa", "sklearn"]))
write_dataset(Path("sound"), kinds=["pump"], train=12, normal=1, faulty=1, seconds=2)
"""


class Environment:
    """A new virtual environment, and an empty folder to work in."""

    def __init__(self, scratch: Path, *, seeded: bool = True) -> None:
        # Each takes the place of the last, so that the bytecode of other packages is reused.
        self.home, self.work = scratch / "venv", scratch / "work"
        for folder in (self.home, self.work):
            shutil.rmtree(folder, ignore_errors=True)
        self.work.mkdir()
        self.variables = {
            **os.environ,
            "ASD_HOST_CACHE": str(self.work / "cache"),
            "PYTHONPATH": "",
            "PYTHONPYCACHEPREFIX": str(scratch / "bytecode"),
        }
        self.call(sys.executable, "-m", "venv", "--without-pip", self.home)
        if seeded:
            self.uv("--requirements", ROOT / "pyproject.toml")

    def call(self, *command: str | Path, **variables: str) -> None:
        environment = self.variables | variables
        done = subprocess.run(command, cwd=self.work, env=environment, capture_output=True)
        if done.returncode:
            output = (done.stdout + done.stderr).decode(errors="replace")
            sys.exit(f"{' '.join(map(str, command))}\n{output}")

    def run(self, program: str, *arguments: str | Path) -> None:
        self.call(self.home / "bin" / program, *arguments)

    def uv(self, *arguments: str | Path) -> None:
        self.call(sys.executable, "-m", "uv", "pip", "install", "--python", self.home, *arguments)

    def pip(self, *arguments: str | Path, **variables: str) -> None:
        self.call(sys.executable, "-m", "pip", "--python", self.home, *arguments, **variables)

    def install(self, *targets: str | Path) -> None:
        """Fails if pip looked for any of our distributions on an index."""
        log = self.work / "pip.log"
        options = ("--no-compile", "--constraint", ROOT / "constraints.txt", "--log", log)
        self.pip("install", *options, *targets)
        if asked := re.findall(r"search for versions of (asd.[\w-]+)", log.read_text()):
            sys.exit(f"pip looked for {asked[0]} on an index.")

    def try_host(self) -> None:
        self.run("python", "-c", SIMULATE)
        self.run("asd-host", "demo", "--jobs", "0")
        self.run("asd-host", "fit", "sound/pump/train", "--output", "pump.h5")
        self.run("asd-host", "score", "pump.h5", "sound/pump/test", "--report", "report.html")

    def try_plugin(self, name: str) -> None:
        self.run("python", "-c", IMPORT_EVERY_MODULE, f"asd_plugin_{name}")
        if name in NEEDS_WEIGHTS:
            self.run("asd-host", "plugins", name)
        else:
            self.run("asd-host", "check", name, "--options", CHECK_OPTIONS.get(name, ""))


def wheel(distribution: str) -> Path:
    (found,) = DIST.glob(f"{distribution.replace('-', '_')}-*.whl")
    return found


def uses_torch(name: str) -> bool:
    return '"asd-torch"' in (ROOT / f"plugins/asd-plugin-{name}/pyproject.toml").read_text()


def uploadable(scratch: Path) -> None:
    environment = Environment(scratch, seeded=False)
    environment.uv("twine")
    environment.run("twine", "check", "--strict", *sorted(DIST.glob("asd_*")))


def host_wheel(scratch: Path) -> None:
    environment = Environment(scratch, seeded=False)
    environment.uv(wheel("asd-host"))
    environment.run("python", "-c", IMPORT_EVERY_MODULE, "asd_host.cli")
    environment.run("asd-host", "new-plugin", "hum")
    environment.try_host()


def host_git(scratch: Path) -> None:
    environment = Environment(scratch)
    environment.install(GIT)
    environment.try_host()


def plugin_path(scratch: Path) -> None:
    environment = Environment(scratch)
    environment.install(ROOT, ROOT / "plugins/asd-plugin-phaseshift")
    environment.try_plugin("phaseshift")


def plugin_git(scratch: Path) -> None:
    environment = Environment(scratch)
    environment.install(GIT, f"{GIT}#subdirectory=plugins/asd-plugin-phaseshift")
    environment.try_plugin("phaseshift")


def plugin_sdist(scratch: Path) -> None:
    environment = Environment(scratch)
    environment.install(*DIST.glob("asd_host-*.tar.gz"), *DIST.glob("*_shortterm-*.tar.gz"))
    environment.run("asd-host", "check", "shortterm")


def published(scratch: Path) -> None:
    """The bare name, against an index that holds our wheels, and no other index."""
    index = scratch / "simple"
    for file in DIST.glob("asd_*.whl"):
        page = index / file.name.split("-")[0].replace("_", "-") / "index.html"
        page.parent.mkdir(parents=True)
        page.write_text(f'<!doctype html><a href="{file.as_uri()}">{file.name}</a>')
    environment, url = Environment(scratch), index.as_uri()
    environment.pip("install", "asd-plugin-phaseshift", PIP_INDEX_URL=url, PIP_EXTRA_INDEX_URL=url)
    environment.try_plugin("phaseshift")


def light_plugins(scratch: Path) -> None:
    for name in PLUGINS:
        if not uses_torch(name):
            environment = Environment(scratch)
            environment.install(wheel("asd-host"), wheel(f"asd-plugin-{name}"))
            environment.try_plugin(name)


def torch_plugins(scratch: Path) -> None:
    """PyTorch is installed once. The plugin with further dependencies comes last."""
    environment = Environment(scratch)
    for name in sorted(filter(uses_torch, PLUGINS), key=NEEDS_WEIGHTS.__contains__):
        environment.install(wheel("asd-host"), wheel("asd-torch"), wheel(f"asd-plugin-{name}"))
        environment.try_plugin(name)
        environment.pip("uninstall", "--yes", f"asd-plugin-{name}")


TRIALS: dict[str, Callable[[Path], None]] = {
    trial.__name__: trial
    for trial in (
        *(uploadable, host_wheel, host_git, plugin_path, plugin_git, plugin_sdist),
        *(published, light_plugins, torch_plugins),
    )
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(TRIALS):
        sys.exit(f"No trial {', '.join(unknown)}. Choose from {', '.join(TRIALS)}.")
    with tempfile.TemporaryDirectory(prefix="asd-installs-") as scratch:
        for title in sys.argv[1:] or TRIALS:
            TRIALS[title](Path(scratch))
            print(f"ok  {title}", flush=True)
