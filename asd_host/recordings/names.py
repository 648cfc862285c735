"""What the names of files and folders say."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from asd_host.audio.decoding import installed_suffixes
from asd_host.recordings.inventory import Split

DOMAINS = ("source", "target")
SPLITS: Mapping[str, Split] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val"), "validation"),
    **dict.fromkeys(("test", "testing", "source_test", "target_test"), "test"),
}
SUPPLEMENTAL = "supplemental"
ANOMALOUS = "marked as anomalous, so never trained on"

_FAULT_WORDS = frozenset(
    {"anomaly", "anomalies", "anomalous", "abnormal", "faulty", "fault", "faults"}
    | {"broken", "defect", "defective", "damaged"}
)
_NORMAL_WORDS = frozenset({"normal", "healthy"})
LABELS: Mapping[str, int] = {
    **dict.fromkeys((*_FAULT_WORDS, "bad", "ng", "nok"), 1),
    **dict.fromkeys((*_NORMAL_WORDS, "good", "ok"), 0),
}
"""Words that are a label when they stand alone, as a folder's name or in a table's cell."""

_ANY_LABEL_WORD = re.compile("|".join(sorted(_FAULT_WORDS | _NORMAL_WORDS)))
_NEGATIONS = frozenset({"no", "non", "not", "without"})
_TOPICS = frozenset({"detection", "detector", "diagnosis", "simulator"})
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_]+")
_BY_ID = re.compile(r"(?:(normal|anomaly)_)?id_([0-9]+)_.", re.I | re.A | re.S)
_BY_SECTION = re.compile(
    r"section_([0-9]+)_(?:(source|target)_)?(?:(?:train|test)_)?(?:(normal|anomaly)_)?"
    r"[0-9]+(?:_(.*))?",
    re.I | re.A | re.S,
)
_ID_FOLDER = re.compile(r"id_([0-9]+)", re.I | re.A)


class DcaseName(NamedTuple):
    """The parts of a DCASE file name."""

    id: str
    sectioned: bool
    """True for "section_NN" (2021 on), False for "id_NN" (2020)."""
    label: int | None = None
    domain: str | None = None
    attributes: str = ""


def stem(name: str) -> str:
    """A file's name without its suffix. Attributes hold dots, as in "vel_1.5", which stay."""
    base, dot, suffix = name.rpartition(".")
    return base if dot and suffix.isalnum() and (suffix[0].isalpha() or suffix == "3gp") else name


def parse_dcase(name: str) -> DcaseName | None:
    """Read a file name of any DCASE year, labelled or not."""
    if match := _BY_ID.match(name):
        return DcaseName(match[2], False, LABELS.get((match[1] or "").lower()))
    if match := _BY_SECTION.match(stem(name)):
        section, domain, label, rest = match.groups("")
        return DcaseName(section, True, LABELS.get(label.lower()), domain.lower() or None, rest)
    return None


def is_file_name(text: str) -> bool:
    """Whether a table's cell names a recording: by its suffix, or as DCASE does."""
    if text[text.rfind(".") :].lower() in installed_suffixes():
        return True
    return parse_dcase(text) is not None and re.fullmatch(r"[\w.-]+", text) is not None


def parse_attributes(text: str) -> dict[str, str]:
    """Read "vel_8_loc_G" as pairs. What is not made of pairs is kept whole, as "condition"."""
    if text.lower() in ("", "test", "noattribute", "noattributes"):
        return {}
    words = text.split("_")
    pairs = dict(zip(words[::2], words[1::2], strict=False))
    return pairs if 2 * len(pairs) == len(words) else {"condition": text}


def folder_id(name: str) -> str | None:
    """The machine id in the name of a MIMII folder, "id_00"."""
    match = _ID_FOLDER.fullmatch(name)
    return match[1] if match else None


def file_label(name: str) -> int | None:
    """The label that a file's name gives: DCASE's, or a word as in "pump_faulty_3.wav"."""
    parsed = parse_dcase(name)
    if parsed and parsed.label is not None:
        return parsed.label
    return _label_in_words(stem(name))


@lru_cache(maxsize=4096)
def folder_label(name: str) -> int | None:
    return LABELS.get(name.lower(), _label_in_words(name))


def path_label(folders: Sequence[str], name: str) -> int | None:
    """The label of a file to score, wherever it lies.

    Of the folders above it, only its own and those below a nearby test folder count: a higher one
    called "anomaly" is more likely a project.
    """
    parsed = parse_dcase(name)
    if parsed and parsed.label is not None:
        return parsed.label
    marks = [file_label(name), *(LABELS.get(folder.lower()) for folder in folders[-1:])]
    for depth in (2, 3):
        if len(folders) >= depth and folders[-depth].lower() in SPLITS:
            marks += map(folder_label, folders[1 - depth :])
    return worst(marks)


def worst(labels: Iterable[int | None]) -> int | None:
    """Where marks disagree, anomalous wins: a fault must never be learnt as normal."""
    return max((label for label in labels if label is not None), default=None)


def _label_in_words(text: str) -> int | None:
    if not _ANY_LABEL_WORD.search(text.lower()):
        return None
    words = ["", *(word.lower() for word in _WORD.findall(text)), ""]
    labels = []
    for before, word, after in zip(words, words[1:], words[2:], strict=False):
        if (word in _FAULT_WORDS or word in _NORMAL_WORDS) and after not in _TOPICS:
            negated = before in _NEGATIONS or after == "free"
            labels.append(LABELS[word] ^ negated)
    return worst(labels)


def levelled(level: str, kind: str) -> str:
    """MIMII holds each machine at three noise levels, which must not share a model: "6_dB_fan"."""
    return level if level.endswith(f"_{kind}") else f"{level}_{kind}"


def sectioned_year(sections: Collection[str]) -> int:
    """2022 and later years name their files alike, but only 2022 has sections other than 00."""
    return 2022 if any(section.strip("0") for section in sections) else 2023
