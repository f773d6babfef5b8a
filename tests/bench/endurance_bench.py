#!/usr/bin/python3
"""Takes one daemon through years of all four kinds of stream, and shows whether anything keeps growing.

Usage: MILLWATCH_PROGRAM=build/millwatch tests/bench/endurance_bench.py [OPTION...]
It ends with 1 if a row or an event is not accounted for.
"""

import argparse
import contextlib
import importlib
import os
import sys
import tempfile
import time
from collections import Counter
from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "python"))
from cluster_bench import cpu_seconds, mebibytes  # noqa: E402
from plant import get  # noqa: E402
from rig import Daemon, copy_client_source, pip_install  # noqa: E402

START = pd.Timestamp("1980-01-07", tz="UTC")
# Low, so that they are reached early, and what still grows afterwards stands out.
BOUNDS = {"history_limit": "1MiB", "journal_limit": "16MiB", "checkpoint_every": "20s"}
INPUT_HISTORY = "4MiB"
FILES = {"db": "state.db", "wal": "state.db-wal", "journal": "journal*", "spools": "spool-*"}
SECONDS_BETWEEN_UPSETS = 20


def times_of(day, count):
    return pd.date_range(START + pd.Timedelta(days=day), periods=count, freq=pd.Timedelta(days=1) / count)


class Mill:
    """Eight loads move all tags. Each month, one steps, one creeps and one is lost."""

    settings = {"kind": "sensors", "stages": ["drift", "faults", "map"], "baseline": "8d"}
    settings |= {"input_history": INPUT_HISTORY}

    def __init__(self, tags=200):
        self.random = np.random.default_rng(1)
        self.names = [f"T{i:04}" for i in range(tags)]
        self.loadings = self.random.standard_normal((8, tags), np.float32)

    def healthy(self):
        noise = self.random.standard_normal((1440, len(self.names)), np.float32)
        return self.random.standard_normal((1440, 8), np.float32) @ self.loadings + noise / 2

    def send(self, feed, day):
        values = self.healthy()
        month, date = divmod(day, 30)
        tag = 3 * month % (len(self.names) - 2)
        if month > 0:
            values[:, tag] += 8 * (date in (1, 2))
            values[:, tag + 1] += (8 <= date < 14) * (date - 8 + np.arange(1440) / 1440) / 3
            values[:, tag + 2] = np.nan if date == 20 else values[:, tag + 2]
        feed.send_rows(values, times_of(day, 1440), self.names)
        return len(values)

    def views(self, day):
        return [("tag", {"name": self.names[day % len(self.names)]})]


class Camera:
    """Each month, the particles swell, one sticks, and the lamp fails."""

    settings = {"kind": "images", "interval": "15m", "hop": "4h", "baseline": "4d", "polarity": "bright"}

    def __init__(self):
        self.random = np.random.default_rng(2)
        self.noise = self.random.integers(50, 56, (101, 240, 320), np.uint8)
        self.distance = np.hypot(*np.mgrid[-20:20, -20:20])

    def send(self, feed, day):
        date = day % 30 if day >= 30 else 0
        frames = self.noise[self.random.integers(len(self.noise), size=96)]
        for frame in frames:
            for top, left in self.random.integers((200, 280), size=(6, 2)):
                radius = self.random.uniform(9, 13) * (1.4 if date in (3, 4) else 1)
                frame[top : top + 40, left : left + 40][self.distance < radius] = 200
        if date == 12:
            frames[:, 100:140, day % 280 :][:, :, :40][:, self.distance < 12] = 200
        feed.send_images(frames // 16 if date == 22 else frames, times_of(day, len(frames)))
        return len(frames)

    def views(self, day):
        return []


class Vessel:
    """Bursts come from all over a plate. Every ten days, a crack at a new place has its turn."""

    settings = {"kind": "acoustic", "records": True, "sensors": "sensors.csv", "speed": 5000, "hop": "1h"}
    settings |= {"window": "2d", "silent_after": "0s"}
    PLACES = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    RATE = 2e6

    def __init__(self, millwatch):
        self.random = np.random.default_rng(3)
        self.instrument = millwatch.Instrument(self.RATE)
        self.noise = self.random.normal(0, 10, (101, 4, 2048)).astype(np.float32)
        age = np.clip(np.arange(-2048, 2048), 0, None)
        burst = (np.sin(age / 2) * np.exp(-age / 100)).astype(np.float32)
        self.delayed = np.lib.stride_tricks.sliding_window_view(burst, 2048)[::-1]

    def send(self, feed, day):
        sources = self.random.uniform(0.1, 0.9, (288, 2))
        if day % 10 < 2:
            sources[::4] = np.random.default_rng(day // 10).uniform(0.2, 0.8, 2)
        paths = np.linalg.norm(sources[:, None] - self.PLACES, axis=2)
        arrivals = 400 + np.rint(paths / self.settings["speed"] * self.RATE).astype(int)
        sizes = np.minimum(500 * (1 + self.random.pareto(1.2, (len(sources), 1, 1))), 30000).astype(np.float32)
        records = sizes * self.delayed[arrivals] + self.noise[self.random.integers(len(self.noise), size=len(sources))]
        feed.send_records(records.astype(np.int16), times_of(day, len(records)), self.instrument)
        return len(records)

    def views(self, day):
        return []


class Campus:
    """Each week, one meter wastes, one sticks and one is lost. Each month, one is replaced under a new name."""

    settings = {"kind": "meters", "interval": "1h", "temperature": "outdoors"}

    def __init__(self):
        self.random = np.random.default_rng(4)
        self.names = [f"meter-{i}" for i in range(300)]
        self.shapes = 3 + np.sin(np.arange(24)[:, None] * np.pi / 12 + self.random.uniform(0, 2, len(self.names)))

    def send(self, feed, day):
        if day % 30 == 29:
            self.names[-1] = f"meter-of-day-{day}"
        outdoors = 10 - 10 * np.cos(day * 2 * np.pi / 365) + self.random.normal(size=(24, 1))
        values = self.shapes * self.random.normal(1, 0.05, self.shapes.shape) + np.maximum(15 - outdoors, 0) / 20
        meter = 3 * (day // 7) % (len(self.names) - 3)
        if day > 60 and day % 7 < 3:
            values[:, meter : meter + 3] = values[:, meter : meter + 3] * [2, 0, np.nan] + [0, 1, 0]
        feed.send_rows(np.hstack([values, outdoors]), times_of(day, 24), [*self.names, "outdoors"])
        return len(values)

    def views(self, day):
        meter = {"name": self.names[day % (len(self.names) - 1)]}
        return [("ranking", {}), ("meter", meter), ("analytics", meter)]


class Operator:
    """Follows every event, opens the console's views, and handles the alarms."""

    def __init__(self, millwatch, daemon, plant):
        self.millwatch, self.daemon, self.plant = millwatch, daemon, plant
        self.console = millwatch.Console(daemon.control, who="anna", patience=60)
        self.events = self.console.events(since="0")
        self.counts, self.numbers, self.raised, self.newest = Counter(), Counter(), Counter(), {}

    def watch(self):
        for event in self.events.catch_up():
            topic = self.millwatch.topic_of(event)
            self.counts["events"] += 1
            self.counts["events out of turn"] += event.sequence != self.numbers[topic] + 1
            self.numbers[topic] = event.sequence
            if event.HasField("trend"):
                self.newest[event.stream] = event.time
            elif event.alarm.transition == self.millwatch.Alarm.RAISED:
                self.raised[event.stream, self.millwatch.Alarm.Kind.Name(event.alarm.kind)] += 1

    def look(self, day):
        name = list(self.plant)[day % len(self.plant)]
        views = [("alarms", {}), ("history", {}), ("stream", {}), *self.plant[name].views(day)]
        if number := self.numbers[f"alarm/{name}"]:
            views.append(("why", {"sequence": number}))
        for route, params in views:
            get(self.daemon, route, stream=name, **params)
        get(self.daemon, "status")
        self.daemon.get("/metrics")
        self.counts["views"] += len(views)

    def handle(self, day):
        states = self.millwatch.Alarm
        for alarm in self.console.alarms():
            if alarm.state not in (states.UNACKNOWLEDGED, states.RETURNED_UNACKNOWLEDGED):
                continue
            self.counts["commands"] += 1
            try:
                if alarm.active and alarm.number % 5 == 0:
                    self.console.shelve(alarm, why="being mended", duration=timedelta(seconds=5))
                else:
                    self.console.ack(alarm)
            except (self.millwatch.Refused, self.millwatch.InputError):
                self.counts["commands refused"] += 1  # the clock may have changed the alarm meanwhile
        # Between the faults, and often enough to make more models than `rollback` keeps.
        if day % 60 == 54:
            self.command("baseline", "rezero", "--stream", "mill", self.plant["mill"].names[-1])
        if day % 60 == 55:
            self.command("baseline", "relearn", "--stream", "camera")
        if day % 120 == 111:
            self.command("baseline", "relearn", "--stream", "mill")

    def command(self, *words):
        self.daemon.command(*words)
        self.counts["commands"] += 1


def upset(daemon, tenth, counts):
    """A restart hides leaks, and a reload builds the streams anew, so the tenths from 5 to 8 have neither."""
    if tenth <= 2 or tenth >= 9:
        kill = counts["SIGKILL"] <= counts["SIGTERM"]
        daemon.restart(kill)
        counts["SIGKILL" if kill else "SIGTERM"] += 1
    if tenth <= 4 or tenth >= 9:
        counts["reloads"] += 1
        for stream in daemon.settings["streams"].values():
            stream |= {"guidance": f"See sheet {counts['reloads']}", "off_delay": f"{counts['reloads'] % 2}h"}
        daemon.write_settings()
        daemon.command("reload")


def disk_mebibytes(folder, pattern):
    total = 0
    for file in folder.glob(pattern):
        with contextlib.suppress(FileNotFoundError):
            total += file.stat().st_size
    return total / 2**20


def sample(daemon):
    process = Path(f"/proc/{daemon.process.pid}")
    found = {("daemon", "MiB"): mebibytes([daemon.process])}
    found |= {("daemon", "fds"): len(os.listdir(process / "fd"))}
    found |= {("daemon", "threads"): len(os.listdir(process / "task"))}
    for name in daemon.settings["streams"]:
        for kind, pattern in FILES.items():
            found[name, kind] = disk_mebibytes(daemon.folder / "state/streams" / name, pattern)
    return found


def all_cpu_seconds(daemon):
    """Of this program, its children that have ended, and the running daemon."""
    return sum(os.times()[:4]) + cpu_seconds([daemon.process])


def live(daemon, plant, feeds, operator, days, pace):
    """Returns the rows that were sent to each stream, and a table by tenth of the run."""
    sent, table = Counter(), {}
    begun = last_upset = time.monotonic()
    for tenth, its_days in enumerate(np.array_split(range(days), 10), 1):
        samples, clock, cpu = [], time.monotonic(), all_cpu_seconds(daemon)
        for day in its_days.tolist():
            for name, source in plant.items():
                sent[name] += source.send(feeds[name], day)
            # Before the acknowledgements, so that messages are on their way.
            if time.monotonic() - last_upset > SECONDS_BETWEEN_UPSETS:
                last_upset = time.monotonic()
                upset(daemon, tenth, operator.counts)
            for feed in feeds.values():
                feed.drain()
            operator.watch()
            operator.look(day)
            operator.handle(day)
            samples.append(sample(daemon))
            time.sleep(max(begun + 60 * (day + 1) / pace - time.monotonic(), 0))
        cores = (all_cpu_seconds(daemon) - cpu) / (time.monotonic() - clock)
        frame = pd.DataFrame(samples)
        table[tenth] = {("run", "day"): day + 1, ("run", "cores"): cores}
        table[tenth] |= {("daemon", "least MiB"): frame["daemon", "MiB"].min(), **frame.max()}
        print(f"{tenth}/10 after {time.monotonic() - begun:.0f} s", file=sys.stderr, flush=True)
    return sent, pd.DataFrame(table)


def account(daemon, sent, operator):
    """Prints what became of each stream's rows, and says whether all were processed."""
    print(
        f"\n{'stream':<8}{'days':>6}{'sent':>10}{'received':>10}{'processed':>10}{'dropped':>9}{'waiting':>9}  raised"
    )
    whole = True
    for name, rows in sent.items():
        ends = ("received_total", "processed_total", "dropped_total", "waiting")
        received, processed, dropped, waiting = (int(daemon.metric(f"millwatch_rows_{e}", stream=name)) for e in ends)
        whole &= rows == received == processed and dropped == waiting == 0
        days = (operator.newest[name].seconds - START.timestamp()) / 86400
        raised = ", ".join(f"{n} {kind}" for (stream, kind), n in sorted(operator.raised.items()) if stream == name)
        print(f"{name:<8}{days:>6.0f}{rows:>10}{received:>10}{processed:>10}{dropped:>9}{waiting:>9}  {raised}")
    return whole


def client(folder, installed):
    if not installed:
        pip_install(copy_client_source(folder), folder / "site")
        sys.path.insert(0, str(folder / "site"))
    return importlib.import_module("millwatch")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--pace", type=float, default=100, help="simulated days a minute")
    parser.add_argument("--installed", action="store_true", help="use the millwatch package that Python has")
    options = parser.parse_args()
    days = round(options.minutes * options.pace)
    if not 10 <= days < (pd.Timestamp.now("UTC") - START).days:
        parser.error(f"that makes {days} days; it takes 10 or more, which must fit between {START.year} and now")
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as stack:
        folder = Path(name)
        millwatch = client(folder, options.installed)
        plant = {"mill": Mill(), "camera": Camera(), "vessel": Vessel(millwatch), "campus": Campus()}
        places = pd.DataFrame(Vessel.PLACES, index=range(1, 5), columns=["x_m", "y_m"])
        places.to_csv(folder / "sensors.csv", index_label="channel")
        streams = {name: source.settings | BOUNDS for name, source in plant.items()}
        daemon = stack.enter_context(Daemon({"streams": streams}, folder))
        feeds = {name: stack.enter_context(millwatch.Feed(name, daemon.ingest, patience=60)) for name in plant}
        operator = Operator(millwatch, daemon, plant)
        stack.enter_context(operator.events)
        sent, table = live(daemon, plant, feeds, operator, days, options.pace)
        for feed in feeds.values():
            feed.flush()
        operator.watch()
        print(", ".join(f"{key}: {value}" for key, value in (BOUNDS | {"input_history": INPUT_HISTORY}).items()))
        print("The most in each tenth, with files in MiB. Restarts are in 1, 2, 9 and 10; reloads also in 3 and 4.\n")
        print(table[table.any(axis=1)].to_string(float_format=lambda value: f"{round(value, 2):g}"))
        whole = account(daemon, sent, operator) and not operator.counts["events out of turn"]
        print("\n" + ", ".join(f"{count} {what}" for what, count in operator.counts.items()))
        print("Every row and event is accounted for." if whole else "NOT every row and event is accounted for.")
    return 0 if whole else 1


if __name__ == "__main__":
    sys.exit(main())
