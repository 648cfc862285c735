"""Telling folders that name a machine ("pump1") from those that name an occasion ("day1")."""

import re
from functools import lru_cache

from asd_host.recordings import names

_MONTHS = (
    "jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|"
    "oct(ober)?|nov(ember)?|dec(ember)?"
)
_TIMES = (
    "(mon|tues|wednes|thurs|fri|satur|sun|to|yester)day|mon|tue|wed|thu|fri|sat|sun|"
    "day|night|morning|afternoon|evening|hour|week|weekend|month|year|shift|"
    "spring|summer|autumn|winter|early|late|before|after|old|new"
)
_BATCHES = (
    "session|take|run|batch|part|set|round|visit|trial|rec|recordings?|audio|sounds?|clips?|data|"
    "files?|wavs?|raw|extra|more|misc|other|sub|subfolder|nested|folder|dir|zoom|stereo|card"
)
_CONDITIONS = "idle|idling|low|medium|mid|high|full|half|slow|fast|load|loaded|speed|rpm|hz|duty"
_DATE = (
    r"\d{4}[-_.]\d\d?[-_.]\d\d?|\d\d?[-_.]\d\d?[-_.](19|20)\d\d|20\d\d[01]\d[0-3]\d|"
    r"20\d\d[-_.][01]\d"
)
_EDGE = r"(?<![^\W_])"
_DATED = re.compile(
    rf"{_EDGE}(({_DATE})([T _-]\d\d([-_.:h]?\d\d){{0,2}})?|(day|week|session)[ _-]?\d+)(?![^\W_])",
    re.I,
)
_OCCASION_WORD = re.compile(rf"{_MONTHS}|{_TIMES}|{_BATCHES}|{_CONDITIONS}|st|nd|rd|th|[a-z]", re.I)
_EQUIPMENT_WORD = re.compile(
    "(agitator|bearing|blower|boiler|centrifuge|chiller|compressor|conveyor|crusher|drill|dryer|"
    "engine|fan|gearbox|generator|grinder|lathe|mill|mixer|motor|press|pump|slider|spindle|"
    "transformer|turbine|valve)s?",
    re.I,
)
_LETTERS = re.compile(r"[^\W\d_]+")
_CODE = re.compile(r"(?![dwq])[a-z][ _-]?\d+", re.I)
"""A plant's tag for a machine, such as P-101 or M2. D, W and Q count days, weeks and quarters."""


@lru_cache(maxsize=4096)
def subject(folder: str) -> str:
    """What a folder's name says beyond a time, a batch or a speed: "" when it says nothing else."""
    rest = _DATED.sub("", folder).strip(" _-.")
    if _CODE.fullmatch(rest) or names.folder_id(rest):
        return rest
    occasional = all(
        _OCCASION_WORD.fullmatch(word)
        or word.lower() in names.SPLITS
        or word.lower() in names.LABELS
        for word in _LETTERS.findall(rest)
    )
    return "" if occasional else rest


def is_machine(folder: str) -> bool:
    """Whether a folder's name may be a machine's, rather than an occasion's or a fault's."""
    return bool(subject(folder)) and names.folder_label(folder) is None


def is_equipment(name: str) -> bool:
    """Whether a name is surely a machine's: a plant's tag, or one with a word such as "pump"."""
    words = _LETTERS.findall(name)
    return bool(_CODE.fullmatch(name)) or any(map(_EQUIPMENT_WORD.fullmatch, words))
