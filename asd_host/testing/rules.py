"""The checks themselves. Each raises PluginError with what to change, or returns nothing."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, cast, get_args

import numpy as np

from asd_host.contract import Array, Scope
from asd_host.errors import PluginError
from asd_host.registry.guard import blame
from asd_host.testing.fresh import Fresh, in_fresh_process, require_light_import
from asd_host.testing.trials import EXAMPLES, FuserTrial, SoundTrial, Trial

_DECLARED: Mapping[str, tuple[object, ...]] = {
    "scope": get_args(Scope),
    "reads": ("waveform", "features"),
    "holdout": ("cross-fit", "split"),
    "needs_negatives": (False, True),
    "needs_labels": (False, True),
    "thread_safe": (False, True),
}
_LEAST_AUC = 0.9


class Rules:
    """The checks of one component. They share two fits and one fresh process."""

    def __init__(self, trial: Trial) -> None:
        self._trial = trial

    def by_title(self) -> dict[str, Callable[[], None]]:
        if isinstance(self._trial, FuserTrial):
            awkward = {"constant members": self._constant, "extreme members": self._extreme}
        else:
            awkward = {"silent input": self._silent, "short input": self._short}
        return {
            "valid declarations": self._declarations,
            "described options": self._described,
            "finite output of the right shape": self._output,
            "light import": self._light,
            "read-only input": self._read_only,
            **awkward,
            "same seed, same result": self._repeatable,
            "order of clips irrelevant": self._order,
            "state restored in a fresh process": self._restored,
            "global random state untouched": self._random_state,
            "a planted fault scores higher": self._fault,
        }

    def _declarations(self) -> None:
        cls = self._trial.cls
        for name, allowed in _DECLARED.items():
            if hasattr(cls, name) and getattr(cls, name) not in allowed:
                choice = " or ".join(map(repr, allowed))
                raise PluginError(f"{name} is {getattr(cls, name)!r}. Set it to {choice}.")
        if type(cls.revision) is not int:
            raise PluginError(f"revision is {cls.revision!r}. Set it to a whole number.")
        if not isinstance(cls.name, str) or cls.name != cls.name.lower():
            raise PluginError(f"name is {cls.name!r}. A manifest finds only lower-case text.")

    def _described(self) -> None:
        cls = self._trial.cls
        if not (cls.__doc__ or "").strip():
            raise PluginError(f"Give {cls.__name__} a docstring: users see its first line.")
        if bare := [name for name, f in cls.Options.model_fields.items() if not f.description]:
            raise PluginError(f'Add Field(description="...") to the options: {", ".join(bare)}.')
        with blame(f"{cls.__name__}.Options", "giving the JSON Schema that editors use"):
            cls.Options.model_json_schema()

    def _output(self) -> None:
        self._trial.run()

    def _light(self) -> None:
        require_light_import(self._fresh.imported)

    def _read_only(self) -> None:
        if self._trial.run().wrote:
            raise PluginError(
                "It changed an array that it was given, which other members share. Copy it first: "
                "array.copy(), or torch.tensor(array) in place of torch.from_numpy(array)."
            )

    def _silent(self) -> None:
        self._survives(cast(SoundTrial, self._trial).silent(), "Add a floor to logs and divisors.")

    def _short(self) -> None:
        self._survives(cast(SoundTrial, self._trial).short(), "Pad or repeat what is too short.")

    def _survives(self, inputs: Mapping[str, Array], advice: str) -> None:
        state = self._trial.run().state
        for what, array in inputs.items():
            try:
                self._trial.outputs(state, [array], what)
            except PluginError as error:
                raise PluginError(f"{error}\n{advice}") from error

    def _constant(self) -> None:
        self._fuses("a constant member", (1, 0, 1), "Give a spread of 0 a stand-in.")
        self._fuses("constant members only", (0, 0, 0), "Give a spread of 0 a stand-in.")

    def _extreme(self) -> None:
        advice = "Raw scores have any size: scale or clip them, or work with logarithms."
        self._fuses("members near 1e-30 and 1e30", (1e-30, 1, 1e30), advice)
        self._fuses("two held-out clips", (1, 1, 1), "A small machine has no more.", clips=2)
        huge = {f"scores of {size:g}": np.full(3, size) for size in (1e38, -1e38)}
        self._survives({**huge, "scores of both signs": np.array([1e38, -1e38, 0])}, advice)

    def _fuses(self, what: str, gains: Sequence[float], advice: str, clips: int = 20) -> None:
        trial = cast(FuserTrial, self._trial)
        trial.run()
        rows = [row * gains for row in trial.examples] + trial.examples
        try:
            trial.outputs(trial.fit(what, gains, clips), rows, f"after a fit on {what}")
        except PluginError as error:
            raise PluginError(f"{error}\n{advice}") from error

    def _repeatable(self) -> None:
        _agree(
            self._trial.run(0).outputs,
            self._trial.run(1).outputs,
            "Two runs with one seed differ",
            "Draw random numbers only in fit, and from np.random.default_rng(seed) or another "
            "generator made from the seed that fit is given.",
        )

    def _order(self) -> None:
        trial, run = self._trial, self._trial.run()
        _agree(
            run.outputs,
            trial.outputs(run.state, trial.examples[::-1])[::-1],
            "The results change with the order of the clips",
            "Keep nothing from one call to the next, and put a network in evaluation mode.",
        )

    def _restored(self) -> None:
        outputs = self._trial.run().outputs
        advice = "Return all that fit learns as its state: a module or class variable is lost."
        if self._fresh.failure:
            raise PluginError(f"In a fresh process, {self._fresh.failure}\n{advice}")
        _agree(outputs, self._fresh.outputs, "The results change in a fresh process", advice)

    def _random_state(self) -> None:
        # The second run: the first may import a library that draws numbers as it loads.
        self._trial.run(0)
        if touched := self._trial.run(1).touched:
            raise PluginError(
                f"It seeds or draws from the global generator of {' and '.join(touched)}, which "
                "other members share. Make your own, such as np.random.default_rng(seed), or work "
                "inside torch.random.fork_rng()."
            )

    def _fault(self) -> None:
        suspicion = self._trial.suspicion(self._trial.run().outputs)
        normal, faulty = suspicion[:EXAMPLES], suspicion[EXAMPLES:]
        auc = (np.sign(faulty[:, None] - normal).mean() + 1) / 2
        if auc >= _LEAST_AUC:
            return
        if self._trial.subject.kind == "extractor":
            advice = "Make sure that the features depend on the samples."
        elif auc <= 1 - _LEAST_AUC:
            advice = "Higher must mean more anomalous: negate the score."
        else:
            advice = "Make sure that the score depends on its input, and that training is enough."
        raise PluginError(
            f"A blatant fault gives an AUC of {auc:.2f}, below {_LEAST_AUC}: median "
            f"{np.median(faulty):.6g} with it, {np.median(normal):.6g} without. {advice}"
        )

    @cached_property
    def _fresh(self) -> Fresh:
        try:
            state = self._trial.run().state
        except PluginError:
            state = None  # other checks report this; the import can still be checked
        return in_fresh_process(self._trial.subject, state)


def _agree(first: Sequence[Any], second: Sequence[Any], finding: str, advice: str) -> None:
    for one, other in zip(first, second, strict=True):
        if np.shape(one) != np.shape(other):
            raise PluginError(f"{finding}: shape {np.shape(one)}, then {np.shape(other)}. {advice}")
        gap, size = np.abs(one - other).max(), np.abs(one).max()
        if gap > 1e-6 * size:
            raise PluginError(f"{finding}, by {gap:.3g} in {size:.6g}. {advice}")
