"""Puts events that come live and from the history into one order, with each once."""

from collections import deque
from dataclasses import dataclass, field
from operator import attrgetter

from millwatch._cursor import Cursor, Topics, stream_of, topic_of
from millwatch._errors import MissedEventsWarning, log, warn
from millwatch.v1.control_pb2 import History, HistoryRequest, Status
from millwatch.v1.events_pb2 import Event, Heartbeat


@dataclass
class Step:
    """Something for the reader, and how the cursor moves when the reader gets it."""

    item: Event | MissedEventsWarning
    move: Cursor = field(default_factory=Cursor)


class Sequencer:
    def __init__(self, topics: Topics, since: Cursor | None, status: Status) -> None:
        self._topics = topics
        self._seen = Cursor(dict(status.heartbeat.latest)) if since is None else since
        # It lags `_seen` by the steps that wait, so that a cursor never covers what its reader has not had.
        self.given = self._seen.copy()
        self._steps: deque[Step] = deque()
        # By alarm, the time of its last event without a number.
        self._unstored: dict[str, int] = {}
        self.run = 0
        self.behind = False
        if since is None:
            self._start_with_standing(status)
        self.on_heartbeat(status.heartbeat)

    def take(self) -> Event | None:
        while self._steps:
            step = self._steps.popleft()
            self.given.numbers.update(step.move.numbers)
            self.given.stores.update(step.move.stores)
            if isinstance(step.item, Event):
                return step.item
            warn(step.item)
        return None

    def on_heartbeat(self, heartbeat: Heartbeat) -> None:
        for stream, store in heartbeat.stores.items():
            self._note_store(stream, store)
        if self.run != heartbeat.daemon_run:
            self.run = heartbeat.daemon_run
            self._check_numbers(heartbeat)
        self.behind |= any(
            topic in self._topics and number > self._seen.numbers.get(topic, 0)
            for topic, number in heartbeat.latest.items()
        )
        for event in heartbeat.unstored:
            self._on_unstored(event)

    def on_live(self, event: Event) -> None:
        topic = topic_of(event)
        if event.sequence == 0:
            self._on_unstored(event)
        elif topic in self._topics:
            expected = self._seen.numbers.get(topic, 0) + 1
            self.behind |= event.sequence > expected
            if event.sequence == expected and not self.behind:
                self._add(event, Cursor({topic: event.sequence}))

    def history_request(self) -> HistoryRequest:
        return HistoryRequest(after=self._seen.numbers, prefixes=self._topics.prefixes)

    def on_history(self, history: History) -> None:
        for event in history.events:
            topic = topic_of(event)
            if topic not in self._topics:
                self._seen.numbers[topic] = event.sequence
                continue
            if (lost := event.sequence - self._seen.numbers.get(topic, 0) - 1) > 0:
                text = f"{lost} of the events of {topic} are no longer stored; raise history_limit or history_age"
                self._add(MissedEventsWarning(text), Cursor({topic: event.sequence - 1}))
            self._add(event, Cursor({topic: event.sequence}))
        self.behind = history.more

    def _add(self, item: Event | MissedEventsWarning, move: Cursor) -> None:
        self._seen.numbers.update(move.numbers)
        self._seen.stores.update(move.stores)
        self._steps.append(Step(item, move))

    def _start_with_standing(self, status: Status) -> None:
        """The cursor stays before each of these until it is given, so a reader that stops among them loses none."""
        standing = [event for event in status.alarms if event.sequence != 0 and topic_of(event) in self._topics]
        for event in sorted(standing, key=attrgetter("sequence"), reverse=True):
            topic = topic_of(event)
            self._steps.appendleft(Step(event, Cursor({topic: self.given.numbers[topic]})))
            self.given.numbers[topic] = event.sequence - 1

    def _note_store(self, stream: str, store: int) -> None:
        known = self._seen.stores.get(stream, 0)
        if known == 0:
            self._seen.stores[stream] = self.given.stores[stream] = store
        elif known != store:
            topics = [topic for topic in self._seen.numbers if stream_of(topic) == stream]
            text = f"{stream} has started with a new store; its earlier alarms no longer stand"
            self._add(MissedEventsWarning(text), Cursor(dict.fromkeys(topics, 0), {stream: store}))

    def _check_numbers(self, heartbeat: Heartbeat) -> None:
        for topic, number in list(self._seen.numbers.items()):
            if stream_of(topic) not in heartbeat.stores:
                log.warning("the daemon has no stream for %s", topic)
            elif number > heartbeat.latest.get(topic, 0):
                text = f"the daemon has not reached {topic}={number}; that topic is given from its start"
                self._add(MissedEventsWarning(text), Cursor({topic: 0}))

    def _on_unstored(self, event: Event) -> None:
        time = event.time.ToNanoseconds()
        if topic_of(event) in self._topics and self._unstored.get(event.alarm.id) != time:
            self._unstored[event.alarm.id] = time
            self._steps.append(Step(event))
