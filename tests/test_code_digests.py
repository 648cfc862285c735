"""Cache keys follow what code does, wherever that code lies."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

import asd_host
from asd_host.registry.digests import code_of

MEMBER = """
import asd_host

class Constant(asd_host.Detector):
    def score(self, clip):
        from {helper} import value
        return value + float(clip.data.std())

@asd_host.hookimpl
def asd_detectors():
    return [Constant]
"""


@pytest.fixture
def digest(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)

    def digest(root, **modules):
        for name, source in {"root": root, **modules}.items():
            file = tmp_path / f"{name.replace('__', '/').replace('INIT', '__init__')}.py"
            file.parent.mkdir(exist_ok=True)
            file.write_text(source)
        sys.path_importer_cache.clear()
        return code_of(tmp_path / "root.py").digest

    return digest


def test_comments_docstrings_and_layout_do_not_count(digest):
    plain = "def f(x):\n    return [x, 'a']\nLIMIT = 1\n"
    dressed = (
        '"""Module."""\n\n\ndef f(x):  # why\n  "Doc."\n  return [\n x, "a",\n]\nLIMIT=1\n"Doc."'
    )
    assert digest(plain) == digest(dressed)


def test_any_change_of_meaning_counts(digest):
    sources = [
        *("x = 1", "x = 1.0", "x = True", "x = '1'", "x = b'1'", "y = 1", "x = -1", "x = None"),
        *("x = [[1], 2]", "x = [1, [2]]", "x = [[1, 2]]", "x = a - b", "x = b - a", "x = ["),
        *("if a:\n b()\n c()", "if a:\n b()\nc()", "if a:\n b()\nelse:\n c()", "x = {**a}"),
    ]
    assert len(set(map(digest, sources))) == len(sources)


@pytest.mark.parametrize(
    ("root", "edited"),
    [
        ("import beside", "beside"),
        ("def f():\n    from beside import x", "beside"),
        ("import beside", "further"),
        ("from kit import part", "kit__part"),
        ("import kit.part", "kit__INIT"),
        ("import kit.part", "kit__other"),
        ("from loose.part import x", "loose__part"),
    ],
)
def test_every_module_that_is_imported_counts_at_any_depth(digest, root, edited):
    modules = {
        **dict.fromkeys(["further", "kit__INIT", "kit__other", "loose__part", "unused"], ""),
        "beside": "import further",
        "kit__part": "from . import other",
    }
    before = digest(root, **modules)
    assert digest(root, unused="x = 1") == before
    assert digest(root, **{edited: "x = 1"}) != before


def test_libraries_are_left_out(tmp_path):
    (tmp_path / "root.py").write_text("import json, numpy, absent\nfrom asd_host import frames")
    assert {name.partition(".")[0] for name in code_of(tmp_path / "root.py").files} == {
        "",
        "asd_host",
    }


@pytest.mark.parametrize("jobs", [0, 1])
def test_editing_a_local_plugins_sibling_gives_the_new_scores(run_small, tmp_path, jobs):
    """Also within one process and one second, where Python's own bytecode would be stale."""
    (plugin := tmp_path / "mine.py").write_text(MEMBER.format(helper="my_helper"))
    found = []
    for value in 1, 2:
        (tmp_path / "my_helper.py").write_text(f"value = {value}00")
        os.utime(tmp_path / "my_helper.py", (1e9, 1e9))
        run = run_small(plugins=[plugin], detectors={"a": {"use": "mine"}}, jobs=jobs)
        found.append(run.scores[0].members["a"])
    assert found[1] - found[0] == pytest.approx(100)


def test_an_installed_plugin_that_was_edited_since_its_import_is_not_run(install, run_small):
    file = install(
        "mine", MEMBER.format(helper="math").replace("import value", "import pi as value")
    )
    run_small(detectors={"a": {"use": "mine"}})
    time.sleep(0.02)
    file.write_text(file.read_text().replace("pi as", "e as"))
    with pytest.raises(asd_host.PluginError, match="edited after this process imported it"):
        run_small(detectors={"a": {"use": "mine"}})


def test_an_edit_of_the_host_redoes_the_stages_that_run_that_code(
    write_manifest, simulated, tmp_path
):
    host = tmp_path / "copy" / "asd_host"
    shutil.copytree(Path(asd_host.__file__).parent, host)
    script = (
        "import asd_host, json, sys\n"
        f"assert asd_host.__file__.startswith({str(host)!r})\n"
        "run = asd_host.run(sys.argv[1], data=sys.argv[2], cache='cache', jobs=0)\n"
        "print(json.dumps([stage for stage, tasks in run.work.items() if tasks]))"
    )

    def redone(**edits):
        for name, line in edits.items():
            with (host / f"{name.replace('__', '/')}.py").open("a") as file:
                file.write(f"\n{line}\n")
        words = [sys.executable, "-c", script, write_manifest(), simulated]
        return json.loads(subprocess.check_output(words, cwd=host.parent))

    stages = ["extracting", "fitting", "scoring"]
    assert redone() == stages
    harmless = {"audio__mono": "# why", "pipeline__fitting": "'Doc.'"}
    assert redone(**harmless, builtin__report__chart="X = 1", cli__terminal="X = 1") == []
    assert redone(pipeline__scoring="X = 1") == stages[2:]
    assert redone(neighbours="X = 1") == stages[1:]
    assert redone(builtin__formats__pcm="X = 1") == stages
    (host / "audio" / "added.py").touch()
    assert redone(audio__mono="import asd_host.audio.added") == stages
    assert redone(audio__added="X = 1") == stages
