"""The YAML manifest: read, checked as a whole, and wired to the plugins that it names."""

from asd_host.manifest.ensemble import Ensemble, Member, Spec
from asd_host.manifest.loading import load_manifest, wire
from asd_host.manifest.schema import Manifest

__all__ = ["Ensemble", "Manifest", "Member", "Spec", "load_manifest", "wire"]
