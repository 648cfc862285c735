"""The plugin contract as checks that run. `asd-host check` calls them, and so can a test::

@pytest.mark.parametrize("check", checks("myplugin"), ids=str)
def test_contract(check):
    check()
"""

from asd_host.testing.suite import Check, CheckFailed, checks

__all__ = ["Check", "CheckFailed", "checks"]
