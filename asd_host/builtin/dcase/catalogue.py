"""The data sets, and the Zenodo records that hold their parts."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from asd_host.errors import UsageError, suggest


@dataclass(frozen=True)
class Part:
    """The files of a Zenodo record whose names start with ``prefix``, and where they go."""

    name: str
    record: int
    folder: str
    prefix: str = ""


def _dcase(development: int, additional: int, evaluation: int) -> tuple[Part, ...]:
    return (
        Part("development", development, "dev_data"),
        Part("additional", additional, "eval_data"),
        Part("evaluation", evaluation, "eval_data"),
    )


DATA_SETS: Mapping[str, tuple[Part, ...]] = {
    "dcase2020": (*_dcase(3678171, 3727685, 3841772), Part("labels", 3951620, "eval_data")),
    "dcase2021": _dcase(4562016, 4660992, 4884786),
    "dcase2022": _dcase(6355122, 6462969, 6586456),
    "dcase2023": _dcase(7882613, 7830345, 7860847),
    "dcase2024": _dcase(10902294, 11259435, 11363076),
    "dcase2025": _dcase(15097779, 15392814, 15519362),
    "mimii": tuple(Part(level, 3384388, level, level) for level in ("6_dB", "0_dB", "-6_dB")),
}


def choose_parts(data_set: str, wanted: Sequence[str]) -> list[Part]:
    """The parts named, all for "all", or the data set's first when none is named."""
    name = re.sub(r"[ _-]", "", data_set.lower())
    parts = DATA_SETS.get(name) or DATA_SETS.get(f"dcase{name}")
    if parts is None:
        raise UsageError(
            f'Unknown data set "{data_set}".{suggest(data_set, DATA_SETS)} '
            f"Choose from {', '.join(DATA_SETS)}."
        )
    known = [*(part.name for part in parts), "all"]
    for one in wanted:
        if one.lower() not in map(str.lower, known):
            raise UsageError(
                f'{data_set} has no part "{one}".{suggest(one, known)} '
                f"Choose from {', '.join(known)}."
            )
    chosen = {one.lower() for one in wanted or known[:1]}
    return [part for part in parts if chosen & {part.name.lower(), "all"}]
