"""When a recording was made, from its name or its metadata."""

import struct
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from asd_host import UsageError
from asd_host.api.timing import Clock
from asd_host.audio import wav_bytes


def times(*names, order=None):
    return [time and time.isoformat() for time in Clock(order)([Path(name) for name in names])]


@pytest.mark.parametrize(
    ("name", "time"),
    [
        ("20260314_091500.WAV", "2026-03-14T09:15:00"),
        ("24F319055FDF2F5B_20260314_091500.WAV", "2026-03-14T09:15:00"),
        ("S4A01234_0+1_20260314$091500.wav", "2026-03-14T09:15:00"),
        ("5E90A4D4.WAV", "2020-04-10T16:54:44+00:00"),
        ("pump 2 2026-03-14T09-15-00Z.flac", "2026-03-14T09:15:00+00:00"),
        ("2026-03-14T09:15:00+02:00.wav", "2026-03-14T09:15:00+02:00"),
        ("2004.02.12.10.32.39", "2004-02-12T10:32:39"),
        ("Recording 2026-03-14 at 9.15.00 PM.m4a", "2026-03-14T21:15:00"),
        ("rec_20260314091500.wav", "2026-03-14T09:15:00"),
        ("14-Mar-2026 09h15.wav", "2026-03-14T09:15:00"),
        ("14.03.2026 09.15.wav", "2026-03-14T09:15:00"),
        ("2026/03/14/09-15-00.wav", "2026-03-14T09:15:00"),
        ("1773479700.wav", "2026-03-14T09:15:00+00:00"),
        ("2026-03-14_pump1_09-15-00.wav", "2026-03-14T09:15:00"),
        ("20260314_ch1_091500.wav", "2026-03-14T09:15:00"),
        ("09-15-00_2026-03-14.wav", "2026-03-14T09:15:00"),
        ("2026-03-14 (09-15-00).wav", "2026-03-14T09:15:00"),
        ("2026-03-14, 9.15.00\u202fPM.wav", "2026-03-14T21:15:00"),
        ("2026-03-14T09:15:00-0500.wav", "2026-03-14T09:15:00-05:00"),
        ("20260314_091500_UTC+2.wav", "2026-03-14T09:15:00+02:00"),
        ("20260314_091500-0100.wav", "2026-03-14T09:15:00"),
        ("pump_2026-03-14_1500rpm.wav", "2026-03-14T00:00:00"),
        ("2026-03-14_take_0012.wav", "2026-03-14T00:00:00"),
        ("2026-03-14.wav", "2026-03-14T00:00:00"),
    ],
)
def test_recorders_names(name, time):
    assert times(name) == [time]


@pytest.mark.parametrize(
    "name",
    ["ZOOM0001.WAV", "000123.wav", "00000042.wav", "normal_id_00_20260314.wav", "1200rpm_2.wav",
     "20261399_091500.wav", "2026-03-14/0001.wav", "take 12.wav", "SN1612345678_1.wav"],
)  # fmt: skip
def test_a_counter_is_no_date(name):
    assert times(name) == [None]


@given(
    st.datetimes(datetime(1990, 1, 1), datetime(2099, 1, 1)),
    st.sampled_from(["%Y%m%d_%H%M%S", "fan-3_%Y-%m-%d_%H-%M-%S", "%d%b%Y %H.%M.%S ch1"]),
)
def test_a_name_gives_back_the_time_that_made_it(time, pattern):
    assert times(f"{time:{pattern}}.wav") == [time.isoformat(timespec="seconds")]


def test_an_ambiguous_date_gets_a_message_and_an_option_but_no_guess():
    clock, name = Clock(), "03-04-2026_10-00.wav"
    assert clock([Path(name)] * 2) == [None, None]
    (note,) = clock.take_notes()
    assert "--date-order" in note and "2026-04-03" in note and "2026-03-04" in note
    assert times(name, order="DMY") == ["2026-04-03T10:00:00"]
    assert times(name, order="mdy") == ["2026-03-04T10:00:00"]
    with pytest.raises(UsageError, match="ymd, dmy, mdy"):
        Clock("myd")


def test_one_number_that_is_no_time_shows_that_the_others_are_counters():
    assert times("20260314_0059.wav", "20260314_0060.wav") == ["2026-03-14T00:00:00"] * 2


def test_names_in_one_folder_settle_each_others_order():
    found = times("a/03-04-2026_10-00.wav", "a/13-04-2026_10-00.wav", "b/03-04-2026_10-00.wav")
    assert found == ["2026-04-03T10:00:00", "2026-04-13T10:00:00", None]


@pytest.mark.parametrize(
    ("chunk", "content", "time"),
    [
        (b"bext", bytes(320) + b"2026-03-1409:15:00" + bytes(264), "2026-03-14T09:15:00"),
        (b"bext", bytes(320) + b"1970-01-0100:00:00" + bytes(264), None),
        (
            b"guan",
            b"GUANO|Version: 1.0\nTimestamp: 2026-03-14T09:15:00-05:00\n",
            "2026-03-14T09:15:00-05:00",
        ),
        (b"guan", b"GUANO|Version: 1.0\nTimestamp: soon\n", None),
        (
            b"LIST",
            b"INFOICMT....Recorded at 09:15:00 03/04/2026 (UTC+5:30) by",
            "2026-04-03T09:15:00+05:30",
        ),
    ],
)
def test_metadata(tmp_path, chunk, content, time):
    sound = wav_bytes(np.zeros(101, np.float32), 16000)
    (tmp_path / "a.wav").write_bytes(sound + chunk + struct.pack("<I", len(content)) + content)
    assert times(tmp_path / "a.wav") == [time]
