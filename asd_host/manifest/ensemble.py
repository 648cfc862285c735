"""A checked manifest, with each ``use`` resolved to a class."""

import json
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Self, TypeVar, cast

from asd_host.contract import Component, Detector, Extractor, Fuser, Scope
from asd_host.errors import PluginError
from asd_host.manifest.schema import Manifest
from asd_host.registry.guard import blame
from asd_host.registry.origins import Origin
from asd_host.registry.plugins import Kind, load_plugin

C = TypeVar("C", bound=Component, covariant=True)


@dataclass(frozen=True)
class Spec(Generic[C]):
    """All that another process needs to make one component."""

    kind: Kind
    use: str
    options: str
    """As JSON, with every default filled in."""
    origin: Origin
    name: str = field(compare=False)
    """Its name in the manifest, for messages."""
    fingerprint: str = ""
    code: str = ""
    """The digest of the plugin's source. Set only where results are cached."""

    def __str__(self) -> str:
        role = {"extractor": "features", "detector": "member", "fuser": "fuser"}[self.kind]
        return f'{role} "{self.name}"' + ("" if self.name == self.use else f" ({self.use})")

    @property
    def cls(self) -> type[C]:
        plugin = load_plugin(self.origin)
        if self.code and plugin.code != self.code:
            raise PluginError(f'plugin "{self.origin.name}" was edited during the run. Run again.')
        return cast(type[C], plugin.find(self.kind, self.use))

    def identity(self) -> list[Any]:
        """What results depend on. The name is not part of it, so renaming redoes nothing."""
        return [self.use, self.cls.revision, self.options, self.code, self.fingerprint]

    def make(self) -> C:
        cls = self.cls
        with blame(str(self), "being created"):
            return cls(cls.Options.model_validate(json.loads(self.options)))


@dataclass(frozen=True)
class Member:
    detector: Spec[Detector]
    features: Spec[Extractor] | None
    """None where the detector reads the waveform."""
    repeats: int
    scope: Scope

    @property
    def name(self) -> str:
        return self.detector.name

    @property
    def thread_safe(self) -> bool:
        return self.detector.cls.thread_safe


@dataclass(frozen=True)
class Ensemble:
    manifest: Manifest
    """Resolved: every option and scope is spelt out."""
    members: tuple[Member, ...]
    fuser: Spec[Fuser]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(member.name for member in self.members)

    @property
    def extractors(self) -> tuple[Spec[Extractor], ...]:
        """Those that some member reads, each once."""
        return tuple(dict.fromkeys(m.features for m in self.members if m.features))

    @property
    def specs(self) -> tuple[Spec[Component], ...]:
        return (*self.extractors, *(member.detector for member in self.members), self.fuser)

    def fingerprinted(self) -> Self:
        """Ask the extractors what else they depend on. This may fetch weights, so it comes late."""
        prints = {}
        for spec in self.extractors:
            with blame(str(spec), "giving its fingerprint"):
                prints[spec] = replace(spec, fingerprint=str(spec.make().fingerprint()))
        members = (replace(m, features=m.features and prints[m.features]) for m in self.members)
        return replace(self, members=tuple(members))

    def keyed(self) -> Self:
        """With the fingerprints and the digests of code that cache keys need."""

        def keyed(spec: Spec[C]) -> Spec[C]:
            return replace(spec, code=load_plugin(spec.origin).current_code())

        members = (
            replace(m, detector=keyed(m.detector), features=m.features and keyed(m.features))
            for m in self.fingerprinted().members
        )
        return replace(self, members=tuple(members))
