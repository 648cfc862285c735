"""From scores to alarms: the threshold, the machine's state, and events in long sound."""

from asd_host.alarm.events import Event, Kind
from asd_host.alarm.grouping import duty_points, places
from asd_host.alarm.model import Alarm
from asd_host.alarm.screening import odd_clips, odd_passages, unfit_for_training
from asd_host.alarm.tracker import Tracker
from asd_host.alarm.vitals import VITALS_SIZE, measure_vitals

__all__ = [
    "VITALS_SIZE",
    "Alarm",
    "Event",
    "Kind",
    "Tracker",
    "duty_points",
    "measure_vitals",
    "odd_clips",
    "odd_passages",
    "places",
    "unfit_for_training",
]
