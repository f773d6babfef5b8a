#!/usr/bin/python3
"""Shows what ten times the tags, the streams or the window cost a daemon with streams of sensors.

Usage: MILLWATCH_PROGRAM=build/millwatch tests/bench/scaling_bench.py [--installed]
Times are the daemon's CPU seconds, so other work on the machine matters little.
"""

import argparse
import contextlib
import re
import sys
import tempfile
from pathlib import Path

import pandas as pd

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "python"))
from cluster_bench import cpu_seconds  # noqa: E402
from endurance_bench import Mill, client, disk_mebibytes, times_of  # noqa: E402
from rig import Daemon  # noqa: E402

BASE = {"tags": 200, "streams": 1, "window": 24, "hop": 6}
CASES = {
    "base": {},
    "10 x tags": {"tags": 2000},
    "10 x streams": {"streams": 10},
    "10 x window and hop": {"window": 240, "hop": 60},
    "10 x window, same hop": {"window": 240},
}
BASELINE_WINDOWS = 8
TIMED_DAYS = 20


def measure(millwatch, folder, tags, streams, window, hop):
    """The window and the hop are in hours."""
    window_days = window // 24
    baseline = BASELINE_WINDOWS * window_days
    stream = {"kind": "sensors", "stages": ["drift", "faults", "map"], "silent_after": "0s"}
    stream |= {"window": f"{window}h", "hop": f"{hop}h", "baseline": f"{baseline}d"}
    names = [f"s{i}" for i in range(streams)]
    mill = Mill(tags)
    with contextlib.ExitStack() as stack:
        daemon = stack.enter_context(Daemon({"streams": dict.fromkeys(names, stream)}, folder))
        feeds = [stack.enter_context(millwatch.Feed(name, daemon.ingest)) for name in names]

        def cost(first, days):
            before = cpu_seconds([daemon.process])
            for day in range(first, first + days):
                values = mill.healthy()
                for feed in feeds:
                    feed.send_rows(values, times_of(day, len(values)), mill.names)
                # Or the peak of memory would be that of the queues.
                for feed in feeds:
                    feed.drain()
            return cpu_seconds([daemon.process]) - before

        def memory(field):
            return (
                int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{daemon.process.pid}/status").read_text())[1]) / 1024
            )

        # A baseline's last rows wait out `lateness`, so the next day sets off the fit.
        cost(0, baseline)
        assert daemon.metric("millwatch_stage_seconds_total", stage="fit") == 0
        found = {"fit, s": cost(baseline, 1)}
        assert daemon.metric("millwatch_baseline_progress_ratio") == streams
        cost(baseline + 1, window_days)
        rows = 1440 * TIMED_DAYS * streams
        found["row, us"] = 1e6 * cost(baseline + 1 + window_days, TIMED_DAYS) / rows
        found |= {"peak MiB": memory("VmHWM"), "last MiB": memory("VmRSS")}
        assert daemon.metric("millwatch_rows_dropped_total") == 0
        # So that it does not depend on how full the journals happen to be.
        daemon.stop()
        return found | {"state_dir MiB": disk_mebibytes(folder, "state/streams/*/*")}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--installed", action="store_true", help="use the millwatch package that Python has")
    options = parser.parse_args()
    found = {}
    with tempfile.TemporaryDirectory() as name:
        millwatch = client(Path(name), options.installed)
        for case, changes in CASES.items():
            with tempfile.TemporaryDirectory(dir=name) as folder:
                found[case] = measure(millwatch, Path(folder), **BASE | changes)
    table = pd.DataFrame(found).T
    print("The base is {streams} stream of {tags} tags, with a window of {window}h and a hop of {hop}h.".format(**BASE))
    print(f"Each has a row a minute and all three stages, and a baseline of {BASELINE_WINDOWS} windows.\n")
    print(table.round(1), "\n\nAs multiples of the base:\n", (table / table.loc["base"])[1:].round(1), sep="")


if __name__ == "__main__":
    main()
