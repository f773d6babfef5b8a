"""Turns reports of changes into a value for each tag in each row. All times are in nanoseconds."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from millwatch._times import HOUR, SECOND

MOST_AHEAD = 60 * SECOND
MOST_FILLED_ROWS = 1000
UNITS = {"d": 24 * HOUR, "h": HOUR, "m": 60 * SECOND, "s": SECOND, "ms": 10**6, "us": 10**3}


class Sample(NamedTuple):
    tag: str
    time: int
    value: float
    quality: str


class Report(NamedTuple):
    """What the server had to say at one moment. An empty one shows that it lives."""

    # What tags were when the subscription began, stamped with their last change.
    states: list[Sample]
    changes: list[Sample]
    wall: int
    monotonic: int


def _duration(text: str) -> int:
    return round(sum(float(number) * UNITS[unit] for number, unit in re.findall(r"([\d.]+)\s*([a-z]+)", text.lower())))


class Holder:
    """Repeats each good value at the very start of each row, so that any real sample in the row wins."""

    def __init__(self) -> None:
        self._interval = self._lateness = 0
        self._held: dict[str, float] = {}
        # The newest stamp, and when it came by the monotonic clock.
        self._newest: tuple[int, int] | None = None
        # The starts of the first and the last row that were filled since the server was reached.
        self._first: int | None = None
        self._last: int | None = None
        self._reached_at: int | None = None

    def forget(self) -> None:
        self._held.clear()
        self._last = self._reached_at = None

    def take(self, report: Report, settings: Mapping[str, str]) -> Iterator[Sample]:
        interval = _duration(settings.get("interval", "1m"))
        if interval != self._interval:
            self._interval, self._first, self._last = interval, None, None
        self._lateness = _duration(settings["lateness"]) if "lateness" in settings else 2 * interval
        if self._reached_at is None:
            self._reached_at = report.monotonic
            if self._first is not None:
                # The source's time has gone on through the outage, whose rows stay empty.
                self._first = self._start_of(self._source_time(report))
        for sample in report.states:
            self._hold(sample)
        for sample in _in_order(report.changes):
            if sample.time <= report.wall + MOST_AHEAD:
                yield from self._see(sample.time, report.monotonic)
            yield sample
            self._hold(sample)
            yield from self._correct(sample)
        # A change has one row's time to show where the source is, as it may play a recording. Then the clocks tell.
        if self._last is not None or report.monotonic - self._reached_at >= self._interval:
            yield from self._fill(self._source_time(report))

    def _start_of(self, time: int) -> int:
        half = self._interval // 2
        return (time + half) // self._interval * self._interval - half

    def _source_time(self, report: Report) -> int:
        if self._newest is None:
            return report.wall
        stamp, came = self._newest
        return min(stamp + report.monotonic - came, report.wall)

    def _hold(self, sample: Sample) -> None:
        if sample.quality == "good":
            self._held[sample.tag] = sample.value
        else:
            self._held.pop(sample.tag, None)

    def _see(self, stamp: int, monotonic: int) -> Iterator[Sample]:
        if self._newest is None and self._last is not None and stamp < self._last - self._lateness:
            if stamp >= self._last - MOST_FILLED_ROWS * self._interval:
                return  # the rows have gone on by the clock, and a slow one must not stop them
            self._first = self._last = None  # a recording after all
        if self._newest is None or stamp > self._newest[0]:
            self._newest = stamp, monotonic
            yield from self._fill(stamp)

    def _fill(self, time: int) -> Iterator[Sample]:
        last = self._start_of(time)
        if self._last is None or last - self._last > MOST_FILLED_ROWS * self._interval:
            self._first = last = max(last, self._first or last)
            self._last = last - self._interval
        for start in range(self._last + self._interval, last + 1, self._interval):
            yield from (Sample(tag, start, value, "good") for tag, value in self._held.items())
            self._last = start

    def _correct(self, sample: Sample) -> Iterator[Sample]:
        """Of two values with one time, the daemon keeps the later to come."""
        if sample.quality == "good" and self._first is not None and self._last is not None:
            oldest = max(sample.time + 1, self._first, self._last - self._lateness)
            yield from (sample._replace(time=start) for start in range(self._last, oldest - 1, -self._interval))


def _in_order(samples: list[Sample]) -> list[Sample]:
    """By time, but each tag's as they came: its last is its present state, whatever the stamp."""
    newest: dict[str, int] = {}
    keys = []
    for sample in samples:
        newest[sample.tag] = max(sample.time, newest.get(sample.tag, sample.time))
        keys.append(newest[sample.tag])
    return [samples[i] for i in sorted(range(len(samples)), key=keys.__getitem__)]
