"""The ``discriminative`` detector: a learned embedding, and a bank of it for each machine."""

from collections import defaultdict

import numpy as np

from asd_host import Array, AsdError, Clip, Detector, Machine, State, Training
from asd_host.neighbours import CAPACITY, Bank, squared_distances, subsample
from asd_host.pooling import pool
from asd_plugin_discriminative.features import Features
from asd_plugin_discriminative.options import DiscriminativeOptions


class Discriminative(Detector):
    """Distance to the machine's normal clips, in an embedding trained to tell machines apart."""

    reads = "waveform"
    scope = "all"
    holdout = "split"

    class Options(DiscriminativeOptions):
        pass

    options: Options

    def fit(self, training: Training) -> State:
        from asd_torch.weights import to_arrays

        from asd_plugin_discriminative.learning import learn

        state = dict[str, object](to_arrays(learn(training, self.options)))
        # The references take the very path of a scored clip: on the CPU, in float32, and whole.
        self._open_network(state)
        vectors: dict[Machine, list[Array]] = defaultdict(list)
        domains: dict[Machine, list[str | None]] = defaultdict(list)
        for clip in training.clips:
            vectors[clip.machine].append(self.embed(clip))
            domains[clip.machine].append(clip.domain)
        for index, machine in enumerate(vectors):
            normal = np.stack(vectors[machine])
            weights = _balance(normal)
            bank = Bank.fit(
                normal * weights,
                metric="cosine",
                k=self.options.k,
                density=self.options.density,
                domains=domains[machine],
            )
            state |= {f"bank.{index}.{key}": value for key, value in bank.state.items()}
            state[f"weights.{index}"] = weights
        return state | {"machines": [[machine.type, machine.id] for machine in vectors]}

    def load(self, state: State) -> None:
        self._open_network(state)
        self._banks = {
            Machine(*machine): (
                Bank.from_state(_part(state, f"bank.{index}.")),
                state[f"weights.{index}"],
            )
            for index, machine in enumerate(state["machines"])
        }

    def score(self, clip: Clip) -> float:
        if clip.machine not in self._banks:
            raise AsdError(
                f"The embedding has no normal clips of {clip.machine} to compare with. "
                "Fit it again with normal recordings of that machine."
            )
        bank, weights = self._banks[clip.machine]
        return bank.distance(self.embed(clip) * weights)

    def embed(self, clip: Clip) -> Array:
        """``(2 * dims,)``: the spectrum branch's half, then the spectrogram branch's."""
        import torch
        from asd_torch.runtime import scoring

        features = Features.of(clip.data, clip.rate)
        with scoring():
            spectrum = torch.tensor(features.spectrum[None]).float()
            embeddings = self._network(spectrum, torch.tensor(features.windows()).float())
        return pool(embeddings.numpy(), "mean")

    def _open_network(self, state: State) -> None:
        from asd_torch.weights import from_arrays

        from asd_plugin_discriminative.network import Network

        options = self.options
        self._network = from_arrays(lambda: Network(options.channels, options.dims), state)


def _balance(normal: Array) -> Array:
    """A weight for each dimension, with which normal clips lie equally far apart in both branches.

    On steady sound the spectrogram branch gives only noise, which must not drown the other.
    """
    halves = np.split(normal[subsample(normal, CAPACITY)].astype(np.float64), 2, axis=1)
    # The nearest neighbour follows the clip itself, so other conditions do not count as noise.
    nearest = [np.sort(squared_distances(half, half))[:, :2].max(axis=1) for half in halves]
    gaps = np.sqrt(np.mean(nearest, axis=1)) + 1e-3 * np.linalg.norm(normal[0]) + 1e-12
    return np.repeat(gaps.min() / gaps, normal.shape[1] // 2).astype(np.float32)


def _part(state: State, prefix: str) -> State:
    return {key.removeprefix(prefix): state[key] for key in state if key.startswith(prefix)}
