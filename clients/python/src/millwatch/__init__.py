"""The client of the millwatch daemon. `Feed` sends data to a stream."""

from millwatch._errors import (
    DataLost,
    DroppedRowsWarning,
    Error,
    InputError,
    MillwatchWarning,
    NoAnswer,
    Refused,
)
from millwatch._feed import Feed
from millwatch._metering import Metering
from millwatch._waveforms import Instrument

__all__ = [
    "DataLost",
    "DroppedRowsWarning",
    "Error",
    "Feed",
    "InputError",
    "Instrument",
    "Metering",
    "MillwatchWarning",
    "NoAnswer",
    "Refused",
]
