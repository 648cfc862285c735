"""The training clips' features, kept in a model so that `fit --add` needs no old recording."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
import xxhash

from asd_host.audio.decoding import Decoders
from asd_host.audio.segments import ClipData, Segmenter
from asd_host.contract import Array, Machine, State
from asd_host.manifest import Ensemble
from asd_host.model.schema import PlantedEntry, TrainingClipEntry
from asd_host.pipeline.alarm import Planted
from asd_host.pipeline.batches import Batch
from asd_host.pipeline.extraction import ClipTable, features_key, write_table
from asd_host.pipeline.features import FeatureWriter, pack, unpack
from asd_host.pipeline.feeding import Clips, Feeder
from asd_host.pipeline.probes import Probes
from asd_host.pipeline.selection import Selection
from asd_host.pipeline.survey import Source
from asd_host.recordings import Recording
from asd_host.store import Cache, create, key_of


def can_keep(ensemble: Ensemble, batches: Sequence[Batch], cache: Cache, limit: int) -> bool:
    if any(member.features is None for member in ensemble.members):
        return False
    keys = {features_key(batch, spec) for batch in batches for spec in ensemble.extractors}
    return sum(cache.size("features", key) for key in keys) <= limit


def keep(ensemble: Ensemble, selection: Selection, probes: Probes | None, cache: Cache) -> State:
    clips = selection.training.clips
    state: dict[str, object] = {
        "statistics": selection.statistics,
        "spans": np.array([(clip.start, clip.end) for clip in clips]),
        "clips": [
            TrainingClipEntry(
                name=clip.recording.name,
                domain=clip.recording.domain,
                attributes=dict(clip.recording.attributes),
                addition=clip.batch.addition,
            ).model_dump()
            for clip in clips
        ],
    }
    for index, spec in enumerate(ensemble.extractors):
        packed = pack([clip.data for clip in Clips(clips, Feeder(spec, None, cache))])
        state |= {f"{name}{index}": array for name, array in packed.items()}
        if probes:
            packed = pack([data.whole for data in probes.data(spec, cache)])
            state |= {f"planted_{name}{index}": array for name, array in packed.items()}
    if probes:
        planted, state["planted_statistics"] = probes.table(cache)
        state["planted"] = [PlantedEntry(**vars(each)).model_dump() for each in planted]
        state["parents"] = probes.parent_indices(clips)
    return state


def restore(
    ensemble: Ensemble, machine: Machine, segmenter: Segmenter, state: State, cache: Cache
) -> tuple[list[Batch], Probes | None]:
    """Put kept clips and probes into the cache, under keys made from their own content."""
    features = [
        unpack(state[f"frames{index}"], state[f"lengths{index}"])
        for index in range(len(ensemble.extractors))
    ]
    arrays = [value for _, value in sorted(state.items()) if isinstance(value, np.ndarray)]
    content = key_of([xxhash.xxh3_128_hexdigest(array.data) for array in arrays], state["clips"])
    clips = [TrainingClipEntry.model_validate(clip) for clip in state["clips"]]
    start, end = state["spans"].T
    batches = []
    places: dict[int, tuple[str, int]] = {}
    for addition, run in groupby(range(len(clips)), lambda row: clips[row].addition):
        rows = list(run)
        sources: list[Source] = []
        source_of = []
        for row in rows:
            clip = clips[row]
            if row == rows[0] or clip != clips[row - 1] or start[row] < end[row - 1]:
                recording = Recording(
                    Path(), clip.name, machine, "train", 0, clip.domain, clip.attributes
                )
                sources.append(Source(recording, key_of(content, row)))
            source_of.append(len(sources) - 1)
        batch = Batch(machine, "train", segmenter, tuple(sources), Decoders({}), addition)
        for spec, data in zip(ensemble.extractors, features, strict=True):
            _write(cache.path("features", features_key(batch, spec)), [data[row] for row in rows])
        statistics = state["statistics"][rows]
        table = ClipTable(
            np.array(source_of), start[rows], end[rows], statistics, [None] * len(sources)
        )
        write_table(batch, table, cache)
        batches.append(batch)
        places |= {row: (batch.key, place) for place, row in enumerate(rows)}
    if "planted" not in state:
        return batches, None
    probes = Probes(key_of(content), tuple(places.get(row, ("", 0)) for row in state["parents"]))
    for index, spec in enumerate(ensemble.extractors):
        arrays = unpack(state[f"planted_frames{index}"], state[f"planted_lengths{index}"])
        _write(probes.path(spec, cache), arrays)
    planted = [Planted(**dict(PlantedEntry.model_validate(each))) for each in state["planted"]]
    probes.write_table(planted, state["planted_statistics"], cache)
    return batches, probes


def _write(path: Path, features: Sequence[Array]) -> None:
    with create(path) as file:
        writer = FeatureWriter(file)
        for array in features:
            writer.add(ClipData(array))
        writer.flush()
