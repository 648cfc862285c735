"""What a model makes of the sound that is about to be added to it as normal."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from asd_host.model.loaded import LoadedModel
from asd_host.pipeline.events import Kind
from asd_host.recordings import Recording

_RECORDINGS, _CLIPS = 20, 24
"""So many recordings of a machine are scored, and so many clips of each."""


def fault_notes(model: LoadedModel, recordings: Sequence[Recording]) -> Iterator[str]:
    by_machine = defaultdict(list)
    for recording in recordings:
        by_machine[recording.machine].append(recording)
    for machine, own in by_machine.items():
        scorer = model.scorer(machine)
        verdicts = [
            scorer.verdict(each, islice(scorer.segmenter.read(each.path, model.decoders), _CLIPS))
            for each in own[:: -(-len(own) // _RECORDINGS)]
        ]
        if faults := [verdict for verdict in verdicts if verdict.kind is Kind.FAULT]:
            worst = max(faults, key=lambda verdict: verdict.score)
            yield (
                f"{machine}: the added sound looks like a fault to the earlier model, in "
                f"{len(faults)} of {len(verdicts)} recordings tried ({worst.recording.name}: "
                f"{worst.finding}). Such sound now passes as normal, so be sure that the machine "
                "was healthy."
            )
