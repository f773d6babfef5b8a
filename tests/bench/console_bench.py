#!/usr/bin/python3
"""Times the console's views on a large plant, and what open consoles cost /metrics and ingest.

Usage: MILLWATCH_PROGRAM=build/millwatch tests/bench/console_bench.py [OPTION...]
"""

import argparse
import concurrent.futures
import contextlib
import importlib
import multiprocessing
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "python"))
from plant import METERS, call, get  # noqa: E402
from rig import Daemon, copy_client_source, pip_install  # noqa: E402

TAGS = [f"T{i:04}" for i in range(2048)]
FLEET = [f"meter-{i}" for i in range(28165)]
OUTAGES = 4
# Early, as rows that are sent flat out would soon be ahead of the clock.
START = pd.Timestamp("2000-01-03", tz="UTC")


class Sensors:
    """Eight loads move all tags. The first creeps from the 30th day on."""

    def __init__(self):
        self.random = np.random.default_rng(1)
        self.loadings = self.random.normal(size=(8, len(TAGS))).astype(np.float32)
        self.noise = 0.5 * self.random.standard_normal((4099, len(TAGS)), np.float32)
        self.row = 0

    def send(self, feed, count):
        rows = np.arange(self.row, self.row + count)
        self.row += count
        values = self.random.standard_normal((count, 8), np.float32) @ self.loadings
        values += self.noise[self.random.integers(len(self.noise), size=count)]
        values[:, 0] += np.clip(rows / 1440 - 30, 0, 2).astype(np.float32) / 2
        feed.send_rows(values, START + pd.to_timedelta(rows, "min"), TAGS)


def send_meters(feed, days):
    """Every meter loses its link four times on the last day."""
    random = np.random.default_rng(1)
    for day in range(days):
        values = random.uniform(1, 2, size=(24, len(FLEET))).astype(np.float32)
        if day == days - 1:
            values[np.arange(24) % (24 // OUTAGES) < 3] = np.nan
        feed.send_rows(values, pd.date_range(START + pd.Timedelta(days=day), periods=24, freq="h"), FLEET)
    feed.flush()


def views_of(daemon):
    """Name, page, what shows that it has loaded, and the routes that it asks with the seconds between."""
    alarm = get(daemon, "alarms", stream="mill")["events"][0]
    why = {"stream": "mill", "sequence": alarm["sequence"]}
    lost = {"stream": "campus", "sequence": 1}
    meter = {"stream": "campus", "name": FLEET[-1]}
    mill = [("stream", {"stream": "mill"}, 3), ("tag", {"stream": "mill", "name": TAGS[0]}, 5)]
    campus = [("stream", {"stream": "campus"}, 3), ("ranking", {"stream": "campus"}, 10)]
    return [
        ("overview", "", {}, ".alarm", [("alarms", {"count": 8}, 0)]),
        ("alarms", "alarms", {}, ".alarm", [("alarms", {}, 0)]),
        ("alarms, searched", "alarms", {"text": "28164"}, ".alarm", [("alarms", {"text": "28164"}, 0)]),
        ("history", "history", {}, ".alarm", [("history", {}, 0)]),
        ("history, searched", "history", {"text": "28164"}, ".alarm", [("history", {"text": "28164"}, 0)]),
        ("why, of a tag", "why", why, "canvas", [("why", why, 10)]),
        ("why, of a meter", "why", lost, "canvas", [("why", lost, 10)]),
        ("sensors", "stream", {"stream": "mill"}, "[aria-label^=T0000] canvas", mill),
        ("meters", "stream", {"stream": "campus"}, ".ranking a", campus),
        ("one meter", "meter", meter, "canvas", [("meter", meter, 60)]),
        ("its peers", "meter", meter, "h2 + div > table, h2 + div > .empty", [("analytics", meter, 600)]),
    ]


def time_views(daemon, views, folder, in_browser):
    """The daemon's cache has run out before each."""
    browser = importlib.import_module("browser").Browser(folder) if in_browser else None
    loaded = """const [selector, done] = arguments;
        const look = () => document.querySelector(selector) ? done(performance.now()) : requestAnimationFrame(look);
        look();"""
    print(f"{'view':<20}{'API, ms':>24}{'page, ms':>24}\n{'':<20}" + f"{'median':>16}{'worst':>8}" * 2)
    for name, page, params, selector, routes in views:
        api, pages = [], []
        for _ in range(5):
            time.sleep(1.1)
            start = time.perf_counter()
            assert all(call(daemon, route, **params)[0] == 200 for route, params, _ in routes)
            api.append(1000 * (time.perf_counter() - start))
        for _ in range(5 if browser else 0):
            browser.driver.get("about:blank")
            time.sleep(1.1)
            browser.driver.get(f"http://{daemon.http}/#/{page}?" + "&".join(f"{k}={v}" for k, v in params.items()))
            pages.append(browser.driver.execute_async_script(loaded, selector))
        print(
            f"{name:<20}" + "".join(f"{np.median(ms):>16.0f}{max(ms):>8.0f}" for ms in (api, pages) if ms), flush=True
        )
    if browser:
        browser.driver.quit()


def keep_open(daemon, views, count, stop, results):
    """Asks as so many consoles would, spread over the views, each of a meter or a tag with its own."""
    os.nice(5)  # they would be on other machines

    def ask(route, params, pause, offset):
        waits = []
        stop.wait(offset)
        while not stop.is_set():
            start = time.perf_counter()
            waits.append((call(daemon, route, **params)[0], time.perf_counter() - start))
            stop.wait(pause or 3600)
        return waits

    jobs = []
    for i in range(count):
        for route, params, pause in [("status", {}, 1), *views[i % len(views)][4]]:
            own = {"name": (TAGS if route == "tag" else FLEET)[i]} if "name" in params else {}
            jobs.append((route, {**params, **own}, pause, 3 * i / count))
    with concurrent.futures.ThreadPoolExecutor(len(jobs) or 1) as pool:
        results.put([wait for waits in pool.map(lambda job: ask(*job), jobs) for wait in waits])


@contextlib.contextmanager
def consoles(daemon, views, count):
    stop, results = multiprocessing.Event(), multiprocessing.Queue()
    process = multiprocessing.Process(target=keep_open, args=(daemon, views, count, stop, results))
    process.start()
    time.sleep(4)
    answers = []
    yield answers
    stop.set()
    answers += results.get()
    process.join()


def time_load(millwatch, daemon, views, sensors, seconds, rounds):
    print("\nconsoles   /metrics ms: median   95%   ack ms: median   95%   flat out, rows/s   asked  failed  95% ms")
    with millwatch.Feed("mill", daemon.ingest) as feed:
        for count in (0, 50) * rounds:
            scrapes, acks = [], []
            with consoles(daemon, views, count) as answers:
                end = time.monotonic() + seconds
                while time.monotonic() < end:
                    start = time.perf_counter()
                    sensors.send(feed, 1)
                    feed.drain()
                    acks.append(1000 * (time.perf_counter() - start))
                    start = time.perf_counter()
                    daemon.get("/metrics")
                    scrapes.append(1000 * (time.perf_counter() - start))
                    time.sleep(0.1)
                first, start = sensors.row, time.perf_counter()
                while time.perf_counter() - start < seconds:
                    sensors.send(feed, 360)
                feed.drain()
                rate = (sensors.row - first) / (time.perf_counter() - start)
            waits = [1000 * wait for _, wait in answers] or [0]
            print(
                f"{count:>8}{np.median(scrapes):>22.1f}{np.percentile(scrapes, 95):>6.0f}{np.median(acks):>17.1f}"
                f"{np.percentile(acks, 95):>6.0f}{rate:>19.0f}{len(answers):>8}"
                f"{sum(status != 200 for status, _ in answers):>8}{np.percentile(waits, 95):>8.0f}",
                flush=True,
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--meter-days", type=int, default=6, help="a week or more takes a GPU, for the peers")
    parser.add_argument("--seconds", type=float, default=10, help="of each measurement under load")
    parser.add_argument("--rounds", type=int, default=2, help="without consoles and then with them")
    parser.add_argument("--no-browser", action="store_true")
    parser.add_argument("--installed", action="store_true", help="use the millwatch package that Python has")
    options = parser.parse_args()
    mill = {"kind": "sensors", "interval": "1m", "stages": ["drift", "faults", "map"], "silent_after": "0s"}
    campus = {**METERS, "history_limit": "128MiB"}
    settings = {"device": options.device, "streams": {"mill": mill, "campus": campus}}
    with tempfile.TemporaryDirectory() as name, Daemon(settings, Path(name) / "daemon") as daemon:
        folder = Path(name)
        if not options.installed:
            pip_install(copy_client_source(folder), folder / "site")
            sys.path.insert(0, str(folder / "site"))
        millwatch = importlib.import_module("millwatch")
        sensors = Sensors()
        with millwatch.Feed("mill", daemon.ingest) as feed:
            for _ in range(34):
                sensors.send(feed, 1440)
        with millwatch.Feed("campus", daemon.ingest) as feed:
            send_meters(feed, options.meter_days)
        newest = get(daemon, "history", stream="campus", count=1)["events"][0]
        current = get(daemon, "alarms")["matching"]
        print(f"{len(TAGS)} tags, {len(FLEET)} meters, {newest['alarm']['number']} past alarms, {current} current")
        start = time.perf_counter()
        lines = call(daemon, "history.csv")[1].count("\n")
        print(f"The export of {lines - 1} events takes {time.perf_counter() - start:.1f} s\n")
        views = views_of(daemon)
        time_views(daemon, views, folder, not options.no_browser)
        time_load(millwatch, daemon, views, sensors, options.seconds, options.rounds)


if __name__ == "__main__":
    main()
