from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from asd_host.audio.segments import Segmenter, choose_clip_seconds, choose_rate
from asd_host.errors import UnreadableRecording
from asd_host.pipeline.step import length_corrected

SEGMENTER = Segmenter(rate=100, channel=1, clip_seconds=1)


def spans(total, cuts=()):
    blocks = np.split(np.arange(total, dtype=np.float32), sorted(cuts))
    return list(SEGMENTER.cut(blocks))


@pytest.mark.parametrize(
    ("total", "expected"),
    [
        (50, [(0, 0.5)]),
        (150, [(0, 1.5)]),
        (151, [(0, 1), (0.51, 1.51)]),
        (305, [(0, 1), (1, 2), (2, 3)]),
        (350, [(0, 1), (1, 2), (2, 3), (2.5, 3.5)]),
    ],
)
def test_short_sound_is_one_clip_and_long_sound_is_windows(total, expected):
    assert [(span.start, span.end) for span in spans(total)] == expected


def test_sound_under_half_a_clip_is_refused():
    with pytest.raises(UnreadableRecording, match=r"too short: 0\.49 s"):
        spans(49)


@given(st.integers(50, 900), st.lists(st.integers(0, 900), max_size=8))
def test_clips_cover_the_sound_however_it_arrives(total, cuts):
    found = spans(total, cuts)
    assert [span.start for span in found] == [span.start for span in spans(total)]
    assert all(later.start <= earlier.end for earlier, later in pairwise(found))
    assert found[0].start == 0 and round(found[-1].end * 100) >= total - 10
    for span in found:
        assert span.samples.tolist() == list(range(round(span.start * 100), round(span.end * 100)))


@pytest.mark.parametrize(
    ("durations", "seconds"),
    [
        ([10] * 6, 10),
        ([2.5] * 120, 2.5),
        ([3600], 5),
        ([12], 2),
        ([30, 30, 30, 0.2], 5),
        ([10] * 30 + [3], 10),
        ([10] * 3 + [3] * 3, 6),
    ],
)
def test_clip_length_follows_the_training_recordings(durations, seconds):
    assert choose_clip_seconds(durations) == seconds


def test_the_rate_suits_the_machine_with_the_most_bandwidth():
    assert [choose_rate([[rate] * 3]) for rate in (8000, 16000, 48000)] == [8000, 16000, 16000]
    assert choose_rate([[8000] * 12, [16000] * 10]) == 16000


@given(st.floats(0.5, 0.95))
def test_the_length_correction_undoes_the_root_law(share):
    def score(length):
        return 3 / length**0.5 - 2

    halves = [score(share / 2)] * 2
    assert length_corrected(score(share), halves, share, median=score(1)) == pytest.approx(score(1))
