"""Writing a new plugin's package, for `asd-host new-plugin`."""

from asd_host.scaffold.package import write_plugin

__all__ = ["write_plugin"]
