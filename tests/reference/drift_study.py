#!/usr/bin/env python3
"""Runs millwatch and another detector on the same simulated plants, and prints what each found and when.

Usage: drift_study.py MILLWATCH [--peer FILE.py] [--seeds 30] [--device cpu]

The peer module has Monitor(baseline_rows, window, hop), whose push(hop_rows) returns new alarms as
(kind, state, ranked column numbers, measure). A per-tag KS test shows how hard the plant is. Needs NumPy and SciPy.
"""

import argparse
import json
import re
import runpy
import subprocess
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from scipy import stats

WINDOW, HOP = 1440, 360
BASELINE, FAULT, END = 14 * WINDOW, 18 * WINDOW, 28 * WINDOW
START = np.datetime64("2025-03-01T00:00")
FAULTS = ("none", "mix", "drift", "state-drift", "step", "new-state")


def minute_of(time):
    return (np.asarray(time, "datetime64[m]") - START).astype(int)


def load(path):
    """A row for every minute, with NaN where there is no value."""
    with open(path, encoding="utf-8") as file:
        names, _units, *lines = (line.replace("Bad", "nan").rstrip().split(",") for line in file)
    rows = np.full((END, len(names) - 1), np.nan)
    rows[minute_of([line[0] for line in lines])] = np.array([line[1:] for line in lines], float)
    return names[1:], rows


def first_cause(alarm):
    return alarm["causes"][0]["name"] if alarm.get("causes") else None


def our_alarms(options, path):
    command = [options.millwatch, "analyze", "sensors", path, "--json", "--device", options.device]
    settings = ["--set", "baseline=14d", "--set", "stages=drift"]
    output = subprocess.run([*command, *settings], capture_output=True, text=True, check=True).stdout
    events = map(json.loads, output.splitlines())
    return [
        (minute_of(event["time"][:-1]), event["alarm"]["kind"] == "NEW_STATE", first_cause(event["alarm"]))
        for event in events
        if event.get("alarm", {}).get("transition") == "RAISED"
    ]


def peer_alarms(options, names, rows):
    monitor = runpy.run_path(options.peer)["Monitor"](rows[:BASELINE], WINDOW, HOP)
    return [
        (end, kind == "new-state", names[tags[0]])
        for end in range(BASELINE + HOP, END + 1, HOP)
        for kind, _state, tags, measure in monitor.push(rows[end - HOP : end])
        if measure != "revised"
    ]


def good(values):
    return values[~np.isnan(values)]


def ks_alarms(rows):
    """At 0.1% a window, shared between the tags."""
    return any(
        stats.ks_2samp(good(tag[:BASELINE]), good(tag[end - WINDOW : end])).pvalue < 0.001 / rows.shape[1]
        for end in range(BASELINE + WINDOW, END + 1, WINDOW)
        for tag in rows.T
    )


def outcome(alarms, fault, guilty):
    """Whether there was a false alarm, the delay in windows or NaN, and whether the first alarm blamed rightly."""
    onset = END if fault in ("none", "mix") else FAULT
    after = [alarm for alarm in alarms if alarm[0] > onset]
    right = [minute for minute, new, tag in after if (new if fault == "new-state" else tag == guilty and not new)]
    delay = (right[0] - onset) / WINDOW if right else np.nan
    return len(after) < len(alarms), delay, bool(right) and after[0][0] == right[0]


def run(options, fault, seed):
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        command = [options.millwatch, "demo", "--fault", fault, "--seed", str(seed), "--write", file.name]
        story = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        guilty = (re.findall(r"\b[A-Z]T-\d+", story) or [None])[-1]
        names, rows = load(file.name)
        results = {"millwatch": outcome(our_alarms(options, file.name), fault, guilty)}
    if options.peer:
        results["peer"] = outcome(peer_alarms(options, names, rows), fault, guilty)
    if fault in ("none", "mix"):
        results["KS"] = (ks_alarms(rows), np.nan, False)
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("millwatch")
    parser.add_argument("--peer")
    parser.add_argument("--seeds", type=int, default=30)
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)

    print(f"{'fault':<13}{'detector':<11}false  found  first  median delay  mean delay")
    with ProcessPoolExecutor() as pool:
        for fault in FAULTS:
            runs = list(pool.map(partial(run, options, fault), seeds))
            for detector in runs[0]:
                false, delay, first = np.array([results[detector] for results in runs]).T
                delay = delay[np.isfinite(delay)]
                delays = f"{np.median(delay):14.2f}{delay.mean():12.2f}" if delay.size else ""
                print(
                    f"{fault:<13}{detector:<11}{false.sum():5.0f}{delay.size:7}{first.sum():7.0f}{delays}", flush=True
                )


if __name__ == "__main__":
    main()
