"""From normal clips to a trained network."""

from collections.abc import Hashable

import numpy as np
import torch
from asd_torch.loop import Adam, train
from asd_torch.runtime import seeded

from asd_host import AsdError, Machine, Training
from asd_plugin_discriminative.adacos import SubClusterAdaCos
from asd_plugin_discriminative.examples import ALTERED, UNALTERED, Examples
from asd_plugin_discriminative.features import BANDS, FRAMES, Features
from asd_plugin_discriminative.network import Network
from asd_plugin_discriminative.options import DiscriminativeOptions

_ENOUGH_CLASSES = 16
# Spectrograms take 2 GiB at most: 75 hours at 16 kHz. Of more, each clip gives a stretch.
_FRAMES_KEPT = (2 << 30) // (2 * BANDS)


def learn(training: Training, options: DiscriminativeOptions) -> Network:
    with seeded(options, training.seed) as runtime:
        examples = gather(training, options, runtime.device)
        clips = len(examples.features)
        network = Network(options.channels, options.dims)
        centre = (
            sum(clip_features.spectrum.astype(np.float64) for clip_features in examples.features)
            / clips
        )
        network.centre.copy_(torch.tensor(centre))
        adacos = SubClusterAdaCos(
            examples.classes, options.subclusters, 2 * options.dims, runtime.device
        )

        def loss(batch: torch.Tensor) -> torch.Tensor:
            with torch.autocast(runtime.device.type, enabled=False):
                sounds, targets = examples.draw(batch.cpu().numpy() % clips)
            return adacos(network(sounds.spectra, sounds.windows), targets)

        scales: list[float] = []
        losses = train(
            network,
            loss,
            examples=clips * -(-options.epoch_size // clips),
            batch_size=options.batch_size,
            epochs=options.epochs,
            adam=Adam(options.rate_after),
            runtime=runtime,
            progress=training.progress,
            after_epoch=lambda epoch: scales.append(float(adacos.scale)),
        )
    training.curve("loss", losses)
    training.curve("AdaCos scale", scales)
    return network


def gather(training: Training, options: DiscriminativeOptions, device: torch.device) -> Examples:
    """Read the clips, and settle which classes there are to tell apart."""
    if not training.clips:
        raise AsdError("There is nothing to train on. Give at least one normal recording.")
    random = np.random.default_rng(training.seed)
    frames = max(FRAMES, _FRAMES_KEPT // len(training.clips))
    classes: dict[Hashable, int] = {}
    machines: dict[Machine, int] = {}
    features, labels, owners = [], [], []
    for clip in training.clips:
        features.append(Features.of(clip.data, clip.rate).shortened(frames, random))
        attributes = frozenset(clip.attributes.items() if options.attributes else ())
        labels.append(classes.setdefault((clip.machine, attributes), len(classes)))
        owners.append(machines.setdefault(clip.machine, len(machines)))

    few = len(classes) < _ENOUGH_CLASSES
    altered = few if options.altered_classes == "auto" else options.altered_classes
    if len(classes) == 1 and not altered:
        raise AsdError(
            f"The embedding has only one class to learn, {next(iter(machines))}. Set the option "
            "altered_classes to auto, or train it on more machines."
        )
    examples = Examples(
        features,
        np.array(labels),
        np.array(owners),
        clip.rate,
        ALTERED if altered else UNALTERED,
        options.background,
        options.mixup,
        random,
        device,
    )
    if altered:
        training.note(
            f"Learning {examples.classes} classes: {len(classes)} from the data, and the rest made "
            "by pitch shift, time stretch and filtering."
        )
    return examples
