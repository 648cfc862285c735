"""From scores to alarms: the threshold, the machine's state, and events in long sound.

This module is an ``asd_host.pipeline.alarm.AlarmMethod``.
"""

from asd_host.builtin.alarm.decision import Alarm, calibrate
from asd_host.builtin.alarm.grouping import group
from asd_host.builtin.alarm.screening import find_outliers, screen

load = Alarm.load

__all__ = ["Alarm", "calibrate", "find_outliers", "group", "load", "screen"]
