"""From scores to verdicts. docs/alarms.md describes the method, and the evidence for each part.

``operating`` groups the normal clips into operating conditions, ``limits`` says how far normal
values go, ``decision`` reads a clip against both, and ``stretches`` joins clips into events.
This module is an ``asd_host.pipeline.alarm.AlarmMethod``.
"""

from asd_host.builtin.alarm.decision import Alarm as calibrate
from asd_host.builtin.alarm.hearing import measure_hearing, plant
from asd_host.builtin.alarm.operating import group, usual
from asd_host.builtin.alarm.screening import find_outliers, screen

__all__ = ["calibrate", "find_outliers", "group", "measure_hearing", "plant", "screen", "usual"]
