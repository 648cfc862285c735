"""What ships in the host's wheel besides the core. Each built-in can be read alone.

The core imports none of them. Members, decoders and commands register through the hooks, as any
plugin does. The alarm, the report and `watch` are wired in by the Python API.
"""

from pathlib import Path

DEFAULT_MANIFEST = Path(__file__).with_name("default.yaml")
