"""Follows a daemon's events, through its restarts too."""

import math
import time
import weakref
from collections.abc import Iterator

import zmq

from millwatch._control import Control, unless_error
from millwatch._cursor import Cursor, Topics
from millwatch._errors import Error, NoAnswer, log
from millwatch._sequencer import Sequencer
from millwatch._sockets import connect, receive
from millwatch.v1.control_pb2 import ControlRequest, Status
from millwatch.v1.events_pb2 import Event, Heartbeat

DEAD_AFTER = 3.0
SHORT_WAIT = 0.5
MOST_PER_READ = 10000


class Events:
    """A daemon's events, each once and in order within its topic. `Console.events` makes it.

    Iterating waits for the next event for ever. What the live socket loses is fetched from the daemon's history.
    """

    def __init__(
        self, control: Control, status: Status, topics: Topics, since: Cursor | None, patience: float | None
    ) -> None:
        self._control, self._topics = control, topics
        self._patience = math.inf if patience is None else patience
        self._sequencer = Sequencer(topics, since, status)
        self._heard_at = time.monotonic()
        self._lost = False
        self._subscribe(status)

    @property
    def cursor(self) -> str:
        """Where to go on from after the events that have been given. `since` and `millwatch watch --since` take it."""
        return str(self._sequencer.given)

    @property
    def connected(self) -> bool:
        """False once a wait has found the daemon silent for three seconds, until it is back."""
        return not self._lost

    def poll(self, timeout: float | None = None) -> Event | None:
        """The next event, or None if none has come in so many seconds. Asking a silent daemon can add a few."""
        self._expect_open()
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        over = False
        while (event := self._sequencer.take()) is None and not over:
            self._read(min(deadline - time.monotonic(), SHORT_WAIT))
            over = time.monotonic() >= deadline
        return event

    def catch_up(self) -> Iterator[Event]:
        """The events up to this moment, without waiting for more. Raises NoAnswer if the daemon is away."""
        self._expect_open()
        # The numbers are those of one run and one store.
        status = self._control.status()
        if status.heartbeat.daemon_run != self._sequencer.run:
            self._subscribe_again(status)
        self._on_heartbeat(status.heartbeat)
        while True:
            yield from iter(self._sequencer.take, None)
            if not self._sequencer.behind:
                return
            self._sequencer.on_history(self._control.ask(self._history_request(), self._sequencer.run).history)

    def close(self) -> None:
        self._release()

    def __iter__(self) -> "Events":
        return self

    def __next__(self) -> Event:
        while (event := self.poll(SHORT_WAIT)) is None:
            pass
        return event

    def __enter__(self) -> "Events":
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _expect_open(self) -> None:
        if self._socket.closed:
            raise Error("these events are closed; call Console.events with their cursor to go on")

    def _subscribe(self, status: Status) -> None:
        self._socket = connect(zmq.SUB, _reachable(status.events_endpoint, self._control.endpoint), self._control.keys)
        self._release = weakref.finalize(self, self._socket.close)
        for prefix in ("heartbeat", *self._topics.prefixes):
            self._socket.setsockopt(zmq.SUBSCRIBE, prefix.encode())

    def _subscribe_again(self, status: Status) -> None:
        self._release()
        self._subscribe(status)

    def _on_heartbeat(self, heartbeat: Heartbeat) -> None:
        self._heard_at = time.monotonic()
        if self._lost:
            self._lost = False
            log.warning("the daemon is back")
        self._sequencer.on_heartbeat(heartbeat)

    def _history_request(self) -> ControlRequest:
        return ControlRequest(history=self._sequencer.history_request())

    def _read(self, wait: float) -> None:
        restarted = self._read_live(0 if self._sequencer.behind and not self._lost else wait)
        if restarted or time.monotonic() - self._heard_at > DEAD_AFTER:
            self._ask_how_things_stand(DEAD_AFTER if restarted else SHORT_WAIT)
        if self._sequencer.behind and not self._lost:
            if (reply := self._control.try_ask(self._history_request(), DEAD_AFTER)) is not None:
                self._sequencer.on_history(unless_error(reply).history)

    def _read_live(self, wait: float) -> bool:
        """Whether a heartbeat of another run came. That may have waited in a queue, so the daemon must be asked."""
        for i in range(MOST_PER_READ):
            frames = receive(self._socket, wait if i == 0 else 0)
            if len(frames) != 2:
                break
            if frames[0] != b"heartbeat":
                self._sequencer.on_live(Event.FromString(frames[1]))
            elif (heartbeat := Heartbeat.FromString(frames[1])).daemon_run == self._sequencer.run:
                self._on_heartbeat(heartbeat)
            else:
                return True
        return False

    def _ask_how_things_stand(self, wait: float) -> None:
        if (status := self._control.try_status(wait)) is not None:
            self._subscribe_again(status)
            return self._on_heartbeat(status.heartbeat)
        if not self._lost:
            self._lost = True
            log.error("the daemon has stopped answering; no alarms can arrive")
        if time.monotonic() - self._heard_at >= self._patience:
            raise NoAnswer(f"no answer from {self._control.endpoint} for {self._patience:g} s; no alarms can arrive")


def _reachable(events: str, control: str) -> str:
    """A daemon that listens on all its addresses is reached at the host that answered."""
    if events.startswith(("tcp://0.0.0.0:", "tcp://[::]:")) and control.startswith("tcp://"):
        return f"{control.rpartition(':')[0]}:{events.rpartition(':')[2]}"
    return events
