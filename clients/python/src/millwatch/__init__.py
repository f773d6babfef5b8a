"""The client of the millwatch daemon. `Feed` sends data to a stream, and `Console` follows events and handles alarms.

The messages that they return are defined in `millwatch.v1`.
"""

from millwatch._console import Console
from millwatch._cursor import topic_of
from millwatch._errors import (
    DataLost,
    DroppedRowsWarning,
    Error,
    InputError,
    MillwatchWarning,
    MissedEventsWarning,
    NoAnswer,
    Refused,
)
from millwatch._events import Events
from millwatch._feed import Feed
from millwatch._metering import Metering
from millwatch._waveforms import Instrument
from millwatch.v1.events_pb2 import Alarm, Event

__all__ = [
    "Alarm",
    "Console",
    "DataLost",
    "DroppedRowsWarning",
    "Error",
    "Event",
    "Events",
    "Feed",
    "InputError",
    "Instrument",
    "Metering",
    "MillwatchWarning",
    "MissedEventsWarning",
    "NoAnswer",
    "Refused",
    "topic_of",
]
