"""Putting together the checks of a plugin."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from asd_host.errors import AsdError, UsageError
from asd_host.testing.command_rules import CommandRules
from asd_host.testing.decoder_rules import DecoderRules
from asd_host.testing.rules import Rules
from asd_host.testing.subject import Subject, subjects
from asd_host.testing.surroundings import one_thread
from asd_host.testing.trials import trial_of

# Errors from Python and numpy that have one usual cause in a plugin.
_ADVICE = {
    "read-only": "Input is read-only: work on a copy, or write x = x * 2 in place of x *= 2.",
    "object has no attribute": (
        "fit and score run on different instances: return what fit learns, and read self.state."
    ),
}


class CheckFailed(AssertionError):
    """A component breaks the contract. The message says what to change."""


@dataclass(frozen=True)
class Check:
    """One rule of the contract for one component. Calling it raises CheckFailed or passes."""

    kind: str
    use: str
    title: str
    _rule: Callable[[], None] = field(repr=False)

    def __call__(self) -> None:
        __tracebackhide__ = True
        try:
            with one_thread():
                self._rule()
        except AsdError as error:
            advice = [text for sign, text in _ADVICE.items() if sign in str(error).split("\n")[0]]
            raise CheckFailed("\n".join([str(error), *advice])) from None

    def __str__(self) -> str:
        return f"{self.kind} {self.use}: {self.title}"


def checks(
    name: str,
    options: Mapping[str, Any] | None = None,
    *,
    features: str | None = None,
    local_files: Sequence[Path] = (),
    samples: Sequence[Path] = (),
) -> list[Check]:
    """The checks of all that ``PLUGIN`` offers, or of the component that ``PLUGIN.NAME`` means.

    Each of the ``options`` goes to the components that have it. A detector that reads features
    gets a log spectrum of 128 bands, or the output of the extractor that ``features`` names.
    ``local_files`` are tried as plugins, as with ``--plugin``. ``samples`` are files for the
    plugin's decoders to read.
    """
    suites = [
        (subject.kind, subject.use, Rules(trial_of(subject)).by_title())
        for subject in subjects(name, options or {}, features, local_files)
    ]
    if "." not in name:
        whole = Subject(
            kind="decoder", use=name, local_files=tuple(Path(f).resolve() for f in local_files)
        )
        plugin = whole.plugin()
        if plugin.decoders:
            suites.append(
                ("decoder", name, DecoderRules(whole, list(map(Path, samples))).by_title())
            )
        elif samples:
            raise UsageError(f"{name} has no decoder to read the samples.")
        suites += [
            ("command", str(command.name), CommandRules(whole, command).by_title())
            for command in plugin.commands
        ]
    return [Check(kind, use, *rule) for kind, use, rules in suites for rule in rules.items()]
