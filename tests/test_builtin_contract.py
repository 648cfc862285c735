"""Every component that the host carries keeps the contract, as any plugin must."""

from importlib.metadata import distribution

import pytest

from asd_host.testing import checks

BUILT_IN = sorted(distribution("asd-host").entry_points.select(group="asd_host").names)


@pytest.mark.parametrize("check", [check for name in BUILT_IN for check in checks(name)], ids=str)
def test_contract(check):
    check()
