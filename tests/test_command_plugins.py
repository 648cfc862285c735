"""Commands from other distributions, and their checks."""

import subprocess
import sys

import pytest

from asd_host.testing import CheckFailed, checks

GROUP = "asd_host.commands"
HELLO = '''
import click, asd_host

@click.command("hello")
@click.option("--fail", is_flag=True, help="Fail.")
def hello(fail):
    """Say hello."""
    if fail:
        raise asd_host.UsageError("as asked")
    click.echo("Hello.")

@asd_host.hookimpl
def asd_commands():
    return [hello]
'''


def test_a_command_is_listed_runs_and_has_its_errors_printed(install, asd):
    install("hello", HELLO, GROUP)
    assert "Say hello." in asd("--help").stdout
    assert "Say hello." in asd("plugins").stdout
    assert "command: asd-host hello" in asd("plugins", "hello").stdout
    assert asd("hello").stdout == "Hello.\n"
    failed = asd("hello", "--fail")
    assert (failed.exit_code, failed.stderr) == (2, "Error: as asked\n")
    assert 'Did you mean "hello"?' in asd("helo").stderr


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import absent", "No module named 'absent'"),
        ("raise SystemExit(0)", "SystemExit"),
        (HELLO.replace("[hello]", "[print]"), "not a click command"),
        (HELLO.replace('"hello"', '"other"'), 'no command named "hello"'),
    ],
)
def test_a_broken_command_breaks_only_itself(install, asd, write_manifest, source, cause):
    install("hello", source, GROUP)
    listed = asd("--help")
    assert listed.exit_code == 0 and "Cannot be loaded" in listed.stdout
    assert asd("validate", write_manifest()).exit_code == 0
    assert cause in asd("plugins").stdout
    for words in ["hello", "--fail", "x"], ["hello", "--help"]:
        called = asd(*words)
        assert called.exit_code == 1 and cause in called.stderr


def test_a_command_claimed_twice_names_both(install, asd):
    install("hello", HELLO, GROUP)
    install("hello", HELLO, GROUP, "other")
    assert "made (" in asd("hello").stderr and "other (" in asd("hello").stderr


def test_help_and_a_command_import_no_other_plugin(pump_model, simulated):
    sound = next(simulated.glob("pump/test/*"))
    script = f"""
import sys
from asd_host.cli import main
def loaded(*names):
    return [module for module in sys.modules if module.startswith(names)]
score = {["score", str(pump_model), str(sound)]!r}
main(score if sys.argv[1:] else ["--help"], standalone_mode=False)
assert not loaded("asd_plugin", "av", "soundfile", "asd_host.testing")
assert not (loaded("asd_host.builtin.dcase") if sys.argv[1:] else loaded("numpy", "pydantic"))
"""
    for words in [], ["score"]:
        subprocess.run([sys.executable, "-c", script, *words], check=True, capture_output=True)


@pytest.mark.parametrize(
    ("source", "group", "failing"),
    [
        (HELLO, GROUP, {}),
        (HELLO, "asd_host", {"valid declarations": r'under \[project.entry-points."asd_host.comm'}),
        (HELLO.replace('"""Say hello."""', ""), GROUP, {"described options": "docstring"}),
        (HELLO.replace(', help="Fail."', ""), GROUP, {"described options": "--fail"}),
        (HELLO + "import scipy.signal", GROUP, {"light import": "scipy.signal"}),
    ],
)
def test_each_check_fails_on_its_own_fault(install, source, group, failing):
    install("hello", source, group)
    suite = checks("hello")
    assert {check.title for check in suite} >= failing.keys()
    for check in suite:
        if check.title in failing:
            with pytest.raises(CheckFailed, match=failing[check.title]):
                check()
        else:
            check()
