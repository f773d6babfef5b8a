"""Keeps what the server reports within a bound, and sends it on as fast as the daemon takes it."""

import itertools
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from millwatch._errors import Error, InputError, NoAnswer, Refused
from millwatch._feed import Feed
from millwatch._sender import FINAL_REASONS
from millwatch.opcua._holding import Holder, Report, Sample
from millwatch.opcua._trouble import Tally, WrongSettings

SAMPLES_AT_ONCE = 20_000
REPEAT_TROUBLE = 55.0


def _weight(news: Report | str) -> int:
    return 1 if isinstance(news, str) else max(len(news.states) + len(news.changes), 1)


class Relay:
    """`put` never waits. `run` does, and so needs a thread of its own."""

    def __init__(self, open_feed: Callable[[], Feed], link: str, bound: int, tally: Tally) -> None:
        self.units: dict[str, str] = {}
        self._open_feed, self._link, self._bound, self._tally = open_feed, link, bound, tally
        self._changed = threading.Condition()
        self._queue: deque[Report | str] = deque()
        self._kept = self._sending = 0
        # Each tag's last sample among those dropped. A tag that never changes would not be reported again.
        self._skipped: dict[str, Sample] | None = None
        self._ending = False
        self._holder = Holder()
        # The server's trouble as it is, and as the daemon last heard it.
        self._trouble, self._told, self._told_at = "", "", 0.0

    @property
    def backlog(self) -> int:
        """The samples that the daemon has not acknowledged."""
        return self._kept + self._sending

    def put(self, news: Report | str) -> None:
        """A text says why the server is lost, or is empty when it is reached."""
        with self._changed:
            self._queue.append(news)
            self._kept += _weight(news)
            if isinstance(news, str):
                self._trouble = news
            dropped = 0
            while self._kept > self._bound and len(self._queue) > 1:
                dropped += self._drop_oldest()
            self._changed.notify()
        if dropped:
            text = f"the buffer of {self._bound} samples is full, so the oldest are dropped"
            self._tally.add("samples dropped", f"{text}; see to the daemon, or raise --buffer", dropped)

    def end(self) -> None:
        """Makes `run` return once the daemon has stored it all."""
        with self._changed:
            self._ending = True
            self._changed.notify()

    def run(self) -> None:
        self._feed = self._open(first=True)
        while not self._ending or self._queue:
            with self._changed:
                self._changed.wait_for(lambda: self._queue or self._ending, 1)
                before = self._kept
                reports = self._take_reports()
                trouble = self._take_trouble() if not reports else None
                self._sending = before - self._kept
            samples = self._samples(reports)
            while some := list(itertools.islice(samples, SAMPLES_AT_ONCE)):
                self._deliver(partial(self._send, some))
            if trouble is not None:
                self._deliver(partial(Feed.send_link, name=self._link, trouble=trouble or None))
            self._sending = 0
        self._feed.close()

    def _pop(self) -> Report | str:
        self._kept -= _weight(self._queue[0])
        return self._queue.popleft()

    def _drop_oldest(self) -> int:
        news = self._pop()
        if self._skipped is None or isinstance(news, str):
            self._skipped = {}
        if isinstance(news, str):
            return 0
        self._skipped.update((sample.tag, sample) for sample in news.states + news.changes)
        return len(news.changes)

    def _take_reports(self) -> list[Report]:
        reports, kept = [], self._kept
        while self._queue and kept - self._kept < SAMPLES_AT_ONCE and isinstance(report := self._queue[0], Report):
            self._pop()
            if self._skipped is not None:
                self._holder.forget()
                report, self._skipped = report._replace(states=[*self._skipped.values(), *report.states]), None
            reports.append(report)
        return reports

    def _take_trouble(self) -> str | None:
        if self._queue:
            self._holder.forget()
            self._told, self._skipped = str(self._pop()), None
        elif self._told != self._trouble or (self._told and time.monotonic() - self._told_at >= REPEAT_TROUBLE):
            self._told = self._trouble
        else:
            return None
        self._told_at = time.monotonic()
        return self._told

    def _samples(self, reports: list[Report]) -> Iterator[Sample]:
        info = self._feed.info
        for report in reports:
            if info.kind == "sensors":
                yield from self._holder.take(report, info.settings)
            else:
                yield from (sample for sample in report.states if sample.quality != "bad")
                yield from report.changes

    def _send(self, samples: list[Sample], feed: Feed) -> None:
        tags, times, values, quality = zip(*samples, strict=True)
        units = {tag: self.units.get(tag, "") for tag in set(tags)}
        feed.send_samples(values, np.array(times, "M8[ns]"), tags, quality=quality, units=units)

    def _deliver(self, send: Callable[[Feed], None]) -> None:
        while True:
            try:
                send(self._feed)
                return self._feed.drain()
            except Error as error:
                if isinstance(error, InputError) or (isinstance(error, Refused) and error.reason not in FINAL_REASONS):
                    return self._tally.add("refusals", str(error))
                self._tally.add("broken feeds", f"{error}; the bridge starts its feed anew")
            self._feed.close()
            time.sleep(1)
            self._feed = self._open(first=False)

    def _open(self, first: bool) -> Feed:
        while True:
            try:
                feed = self._open_feed()
            except Error as error:
                if first and not isinstance(error, NoAnswer) and getattr(error, "reason", "") != "stream_failed":
                    raise WrongSettings(str(error)) from None
                self._tally.add("tries of the daemon", f"keeping up to {self._bound} samples: {error}")
                time.sleep(1)
                continue
            if feed.info.kind not in ("sensors", "meters"):
                feed.close()
                raise WrongSettings(f"that is a stream of {feed.info.kind}; name one of sensors or meters")
            self._tally.passed("tries of the daemon")
            return feed
