import subprocess
import sys

import pytest

import asd_host
from asd_host.registry import plugins
from asd_host.registry.plugins import Registry

HOOK = "import asd_host\n@asd_host.hookimpl\ndef asd_detectors():\n    return [{}]\n"


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import not_installed_anywhere", "No module named 'not_installed_anywhere'"),
        ("raise SystemExit(4)", "SystemExit"),
        ("CONTRACT = 2", "written for plugin contract 2"),
        (HOOK.format("").replace("detectors", "detector"), "unknown hook 'asd_detector'"),
        (HOOK.format("int"), "not a Detector subclass"),
        (HOOK.format("asd_host.Detector"), "lacks score()"),
        ("", "offers no component"),
    ],
)
def test_a_broken_plugin_stops_only_what_names_it(install, asd, write_manifest, source, cause):
    install("broken", source)
    assert asd("validate", write_manifest()).exit_code == 0
    named = asd("validate", write_manifest(detectors={"a": {"use": "broken"}}))
    assert named.exit_code == 2
    assert cause in named.stderr
    assert cause in asd("plugins", "broken").stderr


def test_the_list_goes_on_past_a_broken_plugin(install, asd):
    install("broken", "1 / 0")
    listing = asd("plugins")
    assert listing.exit_code == 0
    assert "ZeroDivisionError" in listing.stdout
    assert "spectrum" in listing.stdout


def test_a_name_claimed_twice_names_both(install):
    install("mean", "")
    with pytest.raises(asd_host.PluginError, match=r"claimed by made .* and asd-host"):
        Registry().plugin("mean")


def test_a_missing_plugin_of_ours_comes_with_a_command_that_uses_no_index(monkeypatch):
    monkeypatch.setattr(plugins, "installed", lambda group: {})
    command = r"pip install \. plugins/asd-torch plugins/asd-plugin-semivae"
    with pytest.raises(asd_host.UsageError, match=command):
        Registry().plugin("semivae")


def test_plugins_shows_options_and_defaults(asd):
    shown = asd("plugins", "neighbour").stdout
    assert "use: neighbour  (detector" in shown
    assert 'metric: "euclidean"  [euclidean | cosine]' in shown


def test_a_local_file_is_a_plugin_only_by_the_option(asd, write_manifest, unruly, monkeypatch):
    monkeypatch.chdir(unruly.parent)
    manifest = write_manifest(detectors={"a": {"use": "unruly"}})
    assert asd("validate", manifest).exit_code == 2
    assert asd("validate", manifest, "--plugin", unruly).exit_code == 0


def test_help_plugins_and_a_phase_shift_run_import_nothing_heavy(
    write_manifest, simulated, tmp_path
):
    manifest = write_manifest(features={}, detectors={"shift": {"use": "phaseshift"}})
    run = ["run", str(manifest), "--data", str(simulated), "--output", str(tmp_path), "--jobs", "0"]
    script = (
        "import sys; from asd_host.cli import main\n"
        f"for words in ['--help'], ['plugins'], {run!r}: main(words, standalone_mode=False)\n"
        "assert not {'torch', 'librosa', 'sklearn', 'transformers'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
    assert (tmp_path / "scores.csv").exists()
