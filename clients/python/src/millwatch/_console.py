"""Follows a daemon's events, and handles its alarms."""

import difflib
import getpass
import os
from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from google.protobuf.timestamp_pb2 import Timestamp

from millwatch._control import Control
from millwatch._cursor import Cursor, Topics
from millwatch._errors import InputError, Refused
from millwatch._events import Events
from millwatch._sockets import KeyFile, Keys
from millwatch._times import SECOND, Span, read_spans, read_times
from millwatch.v1.commands_pb2 import Command
from millwatch.v1.control_pb2 import ControlRequest, Status
from millwatch.v1.events_pb2 import Action, Alarm, Event

MOST_AT_ONCE = 20_000
WAITING = (Alarm.UNACKNOWLEDGED, Alarm.RETURNED_UNACKNOWLEDGED)
LIT = (Alarm.UNACKNOWLEDGED, Alarm.ACKNOWLEDGED)
IN_SERVICE = (*WAITING, Alarm.ACKNOWLEDGED, Alarm.SHELVED)
# The states in which an incident's alarm is included. One that is named itself gets an answer either way.
TAKES = {
    Action.ACK: WAITING,
    Action.SHELVE: IN_SERVICE,
    Action.UNSHELVE: (Alarm.SHELVED,),
    Action.TAKE_OUT_OF_SERVICE: IN_SERVICE,
    Action.RETURN_TO_SERVICE: (Alarm.OUT_OF_SERVICE,),
}
MARKS = {"true": Action.MARK_TRUE, "nuisance": Action.MARK_NUISANCE}


class Console:
    """Reads from a daemon, and gives it an operator's commands. It keeps no connection, and needs no closing."""

    def __init__(
        self,
        endpoint: str | None = None,
        *,
        who: str | None = None,
        key: KeyFile | None = None,
        server_key: KeyFile | None = None,
        patience: float = 10.0,
    ) -> None:
        """
        Args:
            endpoint: The daemon's `listen.control`, or else $MILLWATCH_CONTROL, or else tcp://127.0.0.1:5572.
            who: Your name for the history, or else your login name.
            key: Your .key file, or else $MILLWATCH_KEY.
            server_key: The daemon's .pub file, or else $MILLWATCH_SERVER_KEY.
            patience: The seconds that a call waits for a sign of life.
        """
        endpoint = endpoint or os.environ.get("MILLWATCH_CONTROL") or "tcp://127.0.0.1:5572"
        self._control = Control(endpoint, Keys.read(key, server_key), patience)
        self._who = who or _login_name()

    def events(
        self,
        topics: Iterable[str] = ("alarm", "trend", "result", "action"),
        *,
        since: str | None = None,
        patience: float | None = None,
    ) -> Events:
        """Starts to follow events.

        Args:
            topics: Kinds such as "alarm" or "shadow", and single topics such as "trend/separator".
            since: An earlier `Events.cursor`, or "0" for all that is stored. Without it, the current alarms come first.
            patience: After so many seconds of silence, and 3 at least, waiting raises NoAnswer. Without it, never.
        """
        cursor = None if since is None else Cursor.parse(since)
        status = self._control.status()
        return Events(self._control, status, Topics(topics, list(status.streams)), cursor, patience)

    def alarms(self, stream: str | None = None) -> list[Alarm]:
        """Those that are not back to normal, with what needs an operator most first."""
        status = self._control.status()
        if stream is not None and stream not in status.streams:
            raise InputError(f"there is no stream {stream!r}{_nearest(stream, status.streams)}")
        return sorted((event.alarm for event in status.alarms if stream in (None, event.stream)), key=_urgency)

    def ack(self, *alarms: Alarm | str, why: str = "") -> list[str]:
        """Takes alarms, their ids or the names of incidents. Returns the daemon's words once all is stored."""
        return self._handle(self._control.status(), alarms, Action.ACK, why)

    def shelve(
        self, *alarms: Alarm | str, why: str, duration: Span | None = None, until: datetime | None = None
    ) -> list[str]:
        """Keeps them quiet for a duration by the daemon's clock, or until a time that has a zone."""
        if (duration is None) == (until is None):
            raise InputError("say how long, with either duration or until")
        if until is not None and getattr(until, "tzinfo", None) is None:
            raise InputError("until must be a datetime with a zone, as from datetime.now().astimezone()")
        status = self._control.status()
        if until is None:
            end = status.heartbeat.time.ToNanoseconds() + int(read_spans(duration, "duration")[0])
        else:
            end = int(read_times(until, None, 1, "shelving")[0])
        return self._handle(status, alarms, Action.SHELVE, why, Timestamp(seconds=end // SECOND, nanos=end % SECOND))

    def unshelve(self, *alarms: Alarm | str, why: str = "") -> list[str]:
        """Ends the quiet early."""
        return self._handle(self._control.status(), alarms, Action.UNSHELVE, why)

    def take_out_of_service(self, *alarms: Alarm | str, why: str) -> list[str]:
        """Keeps them quiet until further notice."""
        return self._handle(self._control.status(), alarms, Action.TAKE_OUT_OF_SERVICE, why)

    def return_to_service(self, *alarms: Alarm | str, why: str = "") -> list[str]:
        """Ends that."""
        return self._handle(self._control.status(), alarms, Action.RETURN_TO_SERVICE, why)

    def mark(self, alarm: Alarm, verdict: Literal["true", "nuisance"], *, why: str = "") -> str:
        """Judges one raising of an alarm for `millwatch alarms report`. It may have cleared since."""
        if not isinstance(alarm, Alarm):
            raise InputError(f"give an Alarm from alarms() or from an event, as an id may stand for many: {alarm!r}")
        if verdict not in MARKS:
            raise InputError(f"{verdict!r} is no verdict; use 'true' or 'nuisance'")
        action = Action(verb=MARKS[verdict], who=self._who, why=why, target=alarm.id, number=alarm.number)
        request = ControlRequest(command=Command(stream=alarm.id.partition("/")[0], action=action))
        return self._control.ask(request, self._control.status().heartbeat.daemon_run).done

    def _handle(
        self, status: Status, alarms: Iterable[Alarm | str], verb: Action.Verb, why: str, until: Timestamp | None = None
    ) -> list[str]:
        answers: list[str] = []
        refusals: list[Refused] = []
        for stream, ids in _batches(status.alarms, _targets(alarms, status.alarms), verb):
            action = Action(verb=verb, who=self._who, why=why, target=ids[0])
            request = ControlRequest(command=Command(stream=stream, action=action, until=until, more_targets=ids[1:]))
            try:
                done = self._control.ask(request, status.heartbeat.daemon_run).done
                answers += done.split(".\n")
            except Refused as refusal:
                refusals.append(refusal)  # one that has just cleared must not hold up the rest
        if refusals:
            for other in [*refusals[1:], *answers]:
                refusals[0].add_note(f"Also: {other}")
            raise refusals[0]
        return answers


def _targets(alarms: Iterable[Alarm | str], current: Iterable[Event]) -> set[str]:
    numbers = {event.alarm.id: event.alarm.number for event in current}
    known = numbers.keys() | {event.alarm.incident for event in current}
    targets = set()
    for alarm in alarms:
        name = alarm.id if isinstance(alarm, Alarm) else alarm
        if not isinstance(name, str) or not name:
            raise InputError(f"give alarms, their ids or the names of incidents, and not {alarm!r}")
        if name not in known:
            raise InputError(f"there is no alarm or incident {name!r} now{_nearest(name, known)}")
        # Whoever saw the earlier one has not seen this one.
        if isinstance(alarm, Alarm) and numbers.get(name) != alarm.number:
            raise InputError(f"{name} has cleared and been raised anew since; take it from alarms(), or give its id")
        targets.add(name)
    return targets


def _batches(current: Iterable[Event], targets: set[str], verb: Action.Verb) -> list[tuple[str, list[str]]]:
    """Streams with ids. Each command is a commit, so those that are not named one by one go together."""
    batches = []
    included: dict[str, list[str]] = {}
    for event in current:
        if event.alarm.id in targets:
            batches.append((event.stream, [event.alarm.id]))
        elif event.alarm.incident in targets and event.alarm.state in TAKES[verb]:
            included.setdefault(event.stream, []).append(event.alarm.id)
    for stream, ids in included.items():
        batches += [(stream, ids[start : start + MOST_AT_ONCE]) for start in range(0, len(ids), MOST_AT_ONCE)]
    return batches


def _urgency(alarm: Alarm) -> tuple[bool, bool, int, int]:
    return alarm.state not in LIT, alarm.state not in WAITING, -alarm.priority, alarm.raised.ToNanoseconds()


def _nearest(name: str, known: Iterable[str]) -> str:
    return "".join(f"; the nearest is {near!r}" for near in difflib.get_close_matches(name, known, n=1, cutoff=0))


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "unknown user"
