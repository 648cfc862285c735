"""What every distribution declares and carries. `make installs` tries them in new environments."""

import ast
import re
import shlex
import sys
import tarfile
import tomllib
import zipfile
from functools import cache
from importlib import metadata
from pathlib import Path

import pytest
from hatchling.builders.sdist import SdistBuilder
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parent.parent
FOLDERS = [ROOT, *sorted(path.parent for path in ROOT.glob("plugins/*/pyproject.toml"))]
PROJECTS = {
    folder: tomllib.loads((folder / "pyproject.toml").read_text("utf-8"))["project"]
    for folder in FOLDERS
}
OURS = {project["name"]: project for project in PROJECTS.values()}

each_distribution = pytest.mark.parametrize("folder", FOLDERS, ids=list(OURS))
providers = cache(metadata.packages_distributions)


def package_of(folder):
    return folder / PROJECTS[folder]["name"].replace("-", "_")


def names(requirements):
    return {canonicalize_name(Requirement(text).name) for text in requirements}


@each_distribution
def test_the_wheel_built_from_the_source_distribution_is_complete(folder, tmp_path):
    (source,) = SdistBuilder(str(folder)).build(directory=str(tmp_path))
    with tarfile.open(source) as archive:
        archive.extractall(tmp_path / "source", filter="data")
    (unpacked,) = (tmp_path / "source").iterdir()
    (built,) = WheelBuilder(str(unpacked)).build(directory=str(tmp_path), versions=["standard"])

    package = package_of(folder)
    with zipfile.ZipFile(built) as wheel:
        (info,) = {name.split("/")[0] for name in wheel.namelist()} - {package.name}
        carried = {name for name in wheel.namelist() if not name.startswith(info)}
        assert wheel.read(f"{info}/licenses/LICENSE") == (ROOT / "LICENSE").read_bytes()
        about = metadata.PathDistribution(zipfile.Path(wheel, f"{info}/")).metadata
    files = (path for path in package.rglob("*.*") if "__pycache__" not in path.parts)
    assert carried == {path.relative_to(folder).as_posix() for path in files}
    assert f"{package.name}/py.typed" in carried
    assert about["Version"] == OURS["asd-host"]["version"]
    assert (about["License-Expression"], about["Requires-Python"]) == ("Apache-2.0", ">=3.11")
    assert all(about[key] for key in ("Summary", "Description", "Author", "Keywords"))
    assert "Typing :: Typed" in about.get_all("Classifier")


@each_distribution
def test_every_import_is_declared(folder):
    project, package = PROJECTS[folder], package_of(folder)
    for_dask = project.get("optional-dependencies", {}).get("dask", [])
    declared = {project["name"], *names([*project["dependencies"], *for_dask])}
    imported = set()
    for file in package.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.partition(".")[0])
    undeclared = [
        module
        for module in imported - sys.stdlib_module_names
        if not declared & set(map(canonicalize_name, [module, *providers().get(module, [])]))
    ]
    assert not undeclared


def test_no_documented_install_looks_for_one_of_ours_on_an_index():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("plugins/*/README.md")]
    commands = [
        command
        for page in pages
        for command in re.findall(
            r"pip install ([^`\n]+)",
            page.read_text("utf-8").replace("\\\n", " ").partition("\n## Publishing")[0],
        )
        if "--no-deps" not in command
    ]
    assert len(commands) > 10
    for command in commands:
        given = set()
        for word in shlex.split(command, comments=False):
            if word == "#":
                break
            assert canonicalize_name(word.partition("[")[0]) not in OURS, command
            if word.startswith(("plugins/*", "dist/*")):
                given |= set(OURS) - ({"asd-host"} if word.startswith("plugins") else set())
            elif named := re.search(r"asd[-_](host|torch|plugin[-_][a-z]+)(?!.*asd[-_])", word):
                given.add(canonicalize_name(named[0]))
            elif re.fullmatch(r"\.(\[.*\])?|git\+[^#]+", word):
                given.add("asd-host")
        needed = {name for one in given for name in names(OURS[one]["dependencies"])}
        assert needed & set(OURS) <= given, command
