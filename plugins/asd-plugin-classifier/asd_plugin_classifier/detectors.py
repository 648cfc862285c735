"""Two networks, each trained for machine type or for one type against all others."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, ClassVar

from asd_host import Array, AsdError, Clip, Detector, Machine, Scope, State, Training
from asd_plugin_classifier.options import ClassifierOptions, LinearOptions, ResNetOptions

if TYPE_CHECKING:
    from asd_plugin_classifier.networks import Network

# The classes of a one-against-all network.
_OWN, _OTHERS = "own", "others"


class Classifier(Detector):
    """Scores minus the probability of the clip's own class (the paper's equation 2)."""

    scope: ClassVar[Scope] = "all"
    holdout = "split"
    options: ClassifierOptions

    @abstractmethod
    def build(self, bands: int, classes: int) -> "Network":
        """An untrained network."""

    def check(self, machines: Sequence[Machine]) -> None:
        types = sorted({machine.type for machine in machines})
        if len(types) < 2:
            raise ValueError(
                "a classifier learns to tell machine types apart, so it needs at least two, but "
                f"the data has only {', '.join(types) or 'none'}. Add recordings of another type, "
                "or remove this member"
            )

    def fit(self, training: Training) -> State:
        import torch
        from asd_torch.loop import Adam, train
        from asd_torch.runtime import seeded
        from asd_torch.weights import to_arrays
        from asd_torch.windows import Windows
        from torch.nn.functional import cross_entropy

        options = self.options
        names: list[str] = []

        def features() -> Iterator[Array]:
            for clip in training.clips:
                names.append(self._class_of(clip))
                yield self._bands(clip)
            for clip in training.negatives if self.needs_negatives else ():
                names.append(_OTHERS)
                yield self._bands(clip)

        with seeded(options, training.seed) as runtime:
            windows = Windows(
                features(), frames=options.frames, runtime=runtime, standardise=options.standardise
            )
            classes = sorted(set(names))
            if len(classes) < 2:
                raise AsdError(
                    "This classifier has only one class to learn. Give it recordings of at least "
                    f"two machine types, and leave its scope at {self.scope}."
                )
            if windows.repeated:
                training.note(
                    f"{windows.repeated} of {len(names)} training clips are shorter than "
                    f"{options.frames} frames. Each was repeated to fill one window."
                )
            labels = windows.spread(torch.tensor([classes.index(name) for name in names]))
            network = self.build(len(windows.scaling.mean), len(classes))

            def loss(batch: torch.Tensor) -> torch.Tensor:
                penalty = options.l2 * network.logits.weight.square().sum()
                return cross_entropy(network(windows[batch]), labels[batch]) + penalty

            losses = train(
                network,
                loss,
                examples=len(windows),
                batch_size=options.batch_size,
                epochs=options.epochs,
                adam=Adam(options.rate_after),
                runtime=runtime,
                progress=training.progress,
            )
        training.curve("loss", losses)
        return {
            "classes": classes,
            "mean": windows.scaling.mean,
            "deviation": windows.scaling.deviation,
            **to_arrays(network),
        }

    def load(self, state: State) -> None:
        from asd_torch.weights import from_arrays
        from asd_torch.windows import Scaling

        super().load(state)
        self._scaling = Scaling(state["mean"], state["deviation"])
        self._network = from_arrays(
            lambda: self.build(len(state["mean"]), len(state["classes"])), state
        )

    def score(self, clip: Clip) -> float:
        import torch
        from asd_torch.runtime import scoring
        from asd_torch.windows import cut

        classes, own = list(self.state["classes"]), self._class_of(clip)
        if own not in classes:
            raise AsdError(
                f'The classifier was trained on {", ".join(classes)}, not on "{own}". '
                "Fit it again with normal recordings of that type."
            )
        with scoring():
            batches = cut(self._scaling.apply(self._bands(clip)), self.options.frames)
            logits = torch.cat([self._network(batch) for batch in batches])
            # At a temperature of 1000, float32 would round different clips to one score.
            probabilities = (logits.double() / self.options.temperature).softmax(dim=1)
            return -float(probabilities[:, classes.index(own)].mean())

    def _class_of(self, clip: Clip) -> str:
        return _OWN if self.needs_negatives else clip.machine.type

    def _bands(self, clip: Clip) -> Array:
        wanted, present = self.options.bands, clip.data.shape[1]
        if wanted is not None and wanted > present:
            raise AsdError(
                f"The option bands is {wanted}, but the features have only {present}. "
                "Lower it, or set it to null for all bands."
            )
        return clip.data if wanted is None else clip.data[:, -wanted:]


class Linear(Classifier):
    """Doubt of a linear residual network that a clip is of its own machine type."""

    name = "linear"

    class Options(LinearOptions):
        pass

    options: Options

    def build(self, bands: int, classes: int) -> "Network":
        from asd_plugin_classifier.networks import linear

        options = self.options
        return linear(options.frames * bands, options.width, options.blocks, classes)


class ResNet(Classifier):
    """Doubt of a convolutional ResNet that a clip is of its own machine type."""

    name = "resnet"

    class Options(ResNetOptions):
        pass

    options: Options

    def build(self, bands: int, classes: int) -> "Network":
        from asd_plugin_classifier.networks import resnet

        return resnet(self.options.frames, self.options.channels, classes)


class LinearBinary(Linear):
    """Doubt of a linear residual network trained on one machine type against all others."""

    name = "linear-binary"
    scope = "type"
    needs_negatives = True


class ResNetBinary(ResNet):
    """Doubt of a convolutional ResNet trained on one machine type against all others."""

    name = "resnet-binary"
    scope = "type"
    needs_negatives = True
