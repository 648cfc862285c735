"""Every component that the host carries keeps the contract, as any plugin must."""

from importlib.metadata import distribution

import pytest
import soundfile

from asd_host.simulation import simulate
from asd_host.testing import checks

BUILT_IN = sorted(distribution("asd-host").entry_points.select(group="asd_host").names)


@pytest.mark.parametrize("check", [check for name in BUILT_IN for check in checks(name)], ids=str)
def test_contract(check):
    check()


def test_the_commands_keep_the_contract():
    points = distribution("asd-host").entry_points.select(group="asd_host.commands")
    suite = [check for name in {p.value: p.name for p in points}.values() for check in checks(name)]
    assert {check.use for check in suite} == points.names
    for check in suite:
        check()


def test_the_decoders_keep_the_contract(tmp_path):
    samples = [tmp_path / f"sample.{suffix}" for suffix in ("wav", "flac", "aiff", "ogg")]
    for path in samples:
        soundfile.write(path, simulate("fan", seconds=3), 16000)
    suite = checks("wav", samples=samples)
    assert len(suite) == 6
    for check in suite:
        check()
