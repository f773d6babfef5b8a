"""What the client raises, and warns of."""

import inspect
import logging
import warnings

log = logging.getLogger("millwatch")


class Error(Exception):
    """The base of all that the client raises."""


class InputError(Error, ValueError):
    """An argument cannot be used, or could be misread. Nothing of the call was sent."""


class Refused(Error):
    """The daemon would not take data or a command."""

    def __init__(self, message: str, reason: str = "") -> None:
        super().__init__(message)
        self.reason = reason
        """For data, the daemon's word for the cause, such as `wrong_width`."""


class NoAnswer(Error, TimeoutError):
    """The daemon has been silent for longer than the patience, or stopped before it answered."""


class DataLost(Error):
    """The daemon has restarted without data that it had acknowledged."""


class MillwatchWarning(UserWarning):
    """Something is missing, though the work can go on."""


class DroppedRowsWarning(MillwatchWarning):
    """The daemon took a message, but not all of its rows."""


class MissedEventsWarning(MillwatchWarning):
    """Events cannot be fetched any more, or their numbers have started again."""


def warn(warning: MillwatchWarning) -> None:
    """Points at the line of the caller's own program."""
    level, frame = 1, inspect.currentframe()
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(warning, stacklevel=level)
